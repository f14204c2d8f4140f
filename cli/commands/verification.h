// One run of verify: it reports each verdict and error in every form, and keeps what holds of them all.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "cli/commands/proof_flags.h"
#include "cli/commands/trial.h"
#include "cli/show/assumptions.h"
#include "cli/show/ci_reports.h"

namespace copyproof::cli {

class Verification {
 public:
  // `page` is null without --html.
  Verification(Context& context, ProofFlags& flags, std::set<Obligation> waived, Progress& progress,
               Page* page)
      : context_(context), flags_(flags), waived_(std::move(waived)), progress_(progress), page_(page) {}

  Context& context() const { return context_; }
  Progress& progress() const { return progress_; }
  ProverSettings Settings(bool from_ge);
  // Queries are numbered as they come, so --dump-smt takes one job.
  unsigned JobsFor(const ProverSettings& settings) const { return settings.on_query ? 1 : context_.jobs(); }

  void Account(const Trial& trial);  // Once for each.
  // `title` is empty if the run has only this result.
  void Report(const Trial& trial, const Trial::Result& result, const std::string& title, Json& json);
  // Something that should have been judged, and was not. `ConcludeFolder` tells it.
  void NoteError(const std::string& title, const std::string& file, const std::string& message);
  void NotePassedOver(const std::string& file, const std::string& why);
  void Say(const std::string& line);  // Printable text, for the terminal and the page.

  // Tells the errors, and sets the overall verdict.
  void ConcludeFolder();
  // Tells the assumptions of all the verdicts, so that each piece of advice is given once.
  void Conclude();

  Exit worst() const { return worst_; }
  const std::vector<std::string>& errors() const { return errors_; }
  const std::vector<CiResult>& results() const { return results_; }

 private:
  Context& context_;
  ProofFlags& flags_;
  std::set<Obligation> waived_;
  Progress& progress_;
  Page* page_;
  Assumptions assumes_;
  ProverStatistics statistics_;
  Exit worst_ = Exit::kSuccess;
  std::optional<Confirmation> confirmation_ = Confirmation{.accepted = true};  // Or the first abstention.
  std::vector<std::string> errors_;
  std::vector<CiResult> results_;
};

// For a pair or a folder that could not be judged.
CiResult ErrorResult(const std::string& name, const std::string& file, const std::string& message);

}  // namespace copyproof::cli
