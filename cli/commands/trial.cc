#include "cli/commands/trial.h"

#include <fmt/format.h>

#include "cli/commands/comparison.h"
#include "cli/commands/proof_flags.h"

namespace copyproof::cli {

void Trial::ReadBefore(const std::string& path) {
  progress_.Begin("reading");
  before_path_ = path;
  before_ = ReadFirstGraph(path, of_before_);
  names_.emplace(before_.graph);
}

void Trial::Judge(const std::string& path, const std::function<ProverSettings(bool)>& settings) {
  progress_.Begin("reading");
  const Document after = ReadAfter(path, before_, context_);
  if (!prover_) {
    prover_.emplace(settings(IsGeFile(before_) || IsGeFile(after)));
    progress_.Begin("looking for races");
    WarnOfRace(ProofSession(*prover_, before_.graph).FindRace(), before_path_, of_before_);
  }
  progress_.Begin("proving");
  results_.push_back({path, Compare(*names_, after.graph, path, *prover_)});
  for (const std::string& warning : results_.back().judgement.verdict.warnings)
    context_.Warn(fmt::format("{}: {}", path, warning));
}

}  // namespace copyproof::cli
