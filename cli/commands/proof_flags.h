// What optimize, verify and explain share: the prover's flags, and the warnings about their input.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cli/command.h"
#include "explain/explanation.h"
#include "verifier/prover.h"

namespace copyproof::cli {

class ProofFlags {
 public:
  std::vector<Argument> After(std::vector<Argument> arguments);  // The command's own, and then these.

  // Makes the folder of --dump-smt. This object must outlive the prover. `from_ge`: some input is GE's file.
  ProverSettings Settings(const Context& context, bool from_ge);
  bool strict() const { return strict_; }

  // Puts the prover's counts in the JSON. Stops if a query could not be written.
  void Finish(const ProverStatistics& counts, Context& context) const;
  void Finish(const Prover& prover, Context& context) const { Finish(prover.statistics(), context); }

 private:
  std::string smt_folder_;
  bool no_memo_ = false;
  bool strict_ = false;
  std::uint64_t queries_ = 0;
  Expected<void> dumped_;
};

// --copies, of optimize and explain.
class ScopeFlag {
 public:
  Argument Describe();
  explain::Scope scope() const;

 private:
  std::string copies_ = "tensormove";
};

inline bool IsGeFile(const Document& document) { return document.format != Format::kNotation; }

void WarnOfRace(const std::optional<Race>& race, std::string_view file, Context& context);

// Donations and pairs change verdicts, so this warns if the file is silent about them.
Document ReadFirstGraph(const std::string& file, Context& context);

}  // namespace copyproof::cli
