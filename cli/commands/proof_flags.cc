#include "cli/commands/proof_flags.h"

#include <fmt/format.h>

#include "graph/formats/bytes/files.h"
#include "graph/traversal.h"

namespace copyproof::cli {

std::vector<Argument> ProofFlags::After(std::vector<Argument> arguments) {
  arguments.push_back(
      {"--strict", &strict_, "Take no proof that assumes a race or an unknown operator type"});
  arguments.push_back(
      {"--dump-smt", &smt_folder_, "Write each query to Z3 as an SMT-LIB file in DIR", "DIR"});
  arguments.push_back({"--no-memo", &no_memo_, "Ask Z3 again, even where it has answered the same query"});
  return arguments;
}

ProverSettings ProofFlags::Settings(const Context& context, bool from_ge) {
  ProverSettings settings = context.prover_settings();
  settings.memo = !no_memo_;
  settings.list_assumptions = true;
  settings.doubt_unknown_types = from_ge;
  settings.strict = strict_;
  if (smt_folder_.empty()) return settings;
  MakeFolder(smt_folder_);
  settings.on_query = [this](std::string_view script) {
    if (dumped_)
      dumped_ = WriteAtomically(fmt::format("{}/query-{:06}.smt2", smt_folder_, ++queries_), script);
  };
  return settings;
}

void ProofFlags::Finish(const ProverStatistics& counts, Context& context) const {
  context.json().Set("prover",
                     Json::Object({{"solver_calls", counts.solver_calls}, {"memo_hits", counts.memo_hits}}));
  OrStop(dumped_);
}

Argument ScopeFlag::Describe() {
  return {.name = "--copies",
          .target = &copies_,
          .help = "With all, maximal also takes write-backs, Identity and the rest",
          .value_name = "WHICH",
          .choices = {"tensormove", "all"}};
}

explain::Scope ScopeFlag::scope() const {
  return copies_ == "all" ? explain::Scope::kAllCopies : explain::Scope::kTensorMoves;
}

void WarnOfRace(const std::optional<Race>& race, std::string_view file, Context& context) {
  if (!race) return;
  context.Warn(fmt::format("{} races already: '{}' writes a buffer that '{}' uses, and no edge orders them",
                           file, race->writer, race->other));
}

Document ReadFirstGraph(const std::string& file, Context& context) {
  Document document = context.Read(file);
  if (document.options_recorded || !context.flags().options.empty() || Copies(document.graph).empty())
    return document;
  const std::string advice =
      document.from_torchair
          ? fmt::format(
                "torchair sets {} for inputs that the model changes in place, and logs it at level INFO "
                "under 'local compile options': pass that with --option",
                kPairOption)
          : "pass them with --option, or dump with DUMP_GE_GRAPH=2";
  context.Warn(fmt::format("{} does not record its options, so no input counts as donated or paired; {}",
                           file, advice));
  return document;
}

}  // namespace copyproof::cli
