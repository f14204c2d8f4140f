#include "cli/commands/verification.h"

#include <fmt/format.h>

#include "cli/show/judgement.h"
#include "cli/show/summary.h"
#include "cli/show/text.h"

namespace copyproof::cli {
namespace {

std::string WaiverLine(const std::vector<std::string>& waived) {
  return fmt::format("Waived, and so not judged: {}.", Listed(waived, waived.size()));
}

CiResult ResultOf(const Judgement& judgement, const NameIndex& names, const std::string& name,
                  const std::string& file) {
  const Verdict& verdict = judgement.verdict;
  CiResult result = {.name = name,
                     .file = file == "-" ? "" : file,
                     .message = JudgementText(judgement, names) + AssumptionsText(AssumptionsOf(verdict))};
  if (!judgement.waived.empty()) result.message += WaiverLine(judgement.waived);
  if (verdict.outcome == Outcome::kProved) return result;
  result.status =
      verdict.outcome == Outcome::kRefuted ? CiResult::Status::kFailed : CiResult::Status::kUnknown;
  result.rule =
      verdict.counterexample ? ToString(verdict.counterexample->obligation) : ToString(verdict.outcome);
  return result;
}

}  // namespace

CiResult ErrorResult(const std::string& name, const std::string& file, const std::string& message) {
  return {name, file == "-" ? "" : file, CiResult::Status::kUnknown, "not-judged", Printable(message)};
}

ProverSettings Verification::Settings(bool from_ge) {
  ProverSettings settings = flags_.Settings(context_, from_ge);
  settings.waived = waived_;
  settings.on_progress = [&](std::size_t done, std::size_t total) { progress_.Count(done, total); };
  return settings;
}

void Verification::Account(const Trial& trial) {
  statistics_.solver_calls += trial.statistics().solver_calls;
  statistics_.memo_hits += trial.statistics().memo_hits;
}

void Verification::Report(const Trial& trial, const Trial::Result& result, const std::string& title,
                          Json& json) {
  Judgement judgement = result.judgement;
  judgement.waived = NamesOf(waived_);
  ShowJudgement(judgement, trial.names(), title.empty() ? "" : Printable(title) + ": ", context_, json,
                page_);
  results_.push_back(ResultOf(judgement, trial.names(),
                              title.empty() ? trial.before_path() + " → " + result.path : title,
                              result.path));
  const Verdict& verdict = judgement.verdict;
  assumes_.merge(AssumptionsOf(verdict));
  worst_ = Worst(worst_, ExitFor(verdict.outcome));
  if (confirmation_ && confirmation_->accepted) confirmation_ = verdict.confirmation;
}

void Verification::NoteError(const std::string& title, const std::string& file, const std::string& message) {
  errors_.push_back(fmt::format("{}: {}", title, message));
  results_.push_back(ErrorResult(title, file, message));
  worst_ = Worst(worst_, Exit::kError);
}

void Verification::NotePassedOver(const std::string& file, const std::string& why) {
  Say(Printable(fmt::format("passed over {}: {}", file, why)));
  results_.push_back({file, file, CiResult::Status::kSkipped, "", Printable("passed over: " + why)});
}

void Verification::Say(const std::string& line) {
  context_.Print(line + "\n");
  if (page_ != nullptr) page_->AddSummary(line);
}

void Verification::ConcludeFolder() {
  for (const std::string& error : errors_) {
    context_.Complain(error);
    if (page_ != nullptr) page_->AddSummary(Printable(error));
  }
  for (const Outcome outcome : {Outcome::kProved, Outcome::kRefuted, Outcome::kUnknown}) {
    if (ExitFor(outcome) == worst_) context_.json().Set("verdict", ToString(outcome));
  }
  if (!errors_.empty()) context_.json().Set("error", errors_.front());
  SetConfirmation(context_.json(), errors_.empty() ? confirmation_ : std::nullopt);
}

void Verification::Conclude() {
  for (const std::string& line : AssumptionLines(assumes_)) Say(line);
  if (!waived_.empty()) Say(WaiverLine(NamesOf(waived_)));
  SetAssumptions(context_.json(), assumes_);
  context_.json().Set("waived", NamesOf(waived_));
  flags_.Finish(statistics_, context_);
}

}  // namespace copyproof::cli
