#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "cli/commands/commands.h"
#include "cli/commands/features.h"
#include "cli/show/text.h"
#include "fuzz/generator.h"
#include "graph/formats/bytes/files.h"
#include "graph/formats/notation.h"
#include "graph/traversal.h"
#include "reference/pass.h"

namespace copyproof::cli {
namespace {

using Counts = std::map<std::string, std::uint64_t>;

// What the graphs exercise: the verdict on deleting each copy alone, and the rule that decides it.
class Survey {
 public:
  explicit Survey(ProverSettings settings) : prover_(std::move(settings)) {}

  void Add(const Graph& graph) {
    ProofSession session(prover_, graph);
    for (const NodeId copy : TensorMoves(graph)) {
      const Verdict verdict = session.Judge(PlanDeletion(graph, copy));
      ++verdicts_[std::string(ToString(verdict.outcome))];
      if (verdict.counterexample) ++obligations_[std::string(ToString(verdict.counterexample->obligation))];
    }
    for (const RuleSet rules : {RuleSet::kBasic, RuleSet::kGe, RuleSet::kMaximal}) {
      Graph optimized = graph;
      for (const Decision& decision : TensorMoveDeletePass(optimized, {.rules = rules}).RunAll()) {
        ++rules_[rules][std::string(decision.rule)];
      }
    }
  }

  void Report(Context& context) const {
    context.json().Set("verdicts", Section(context, "deleting each copy alone", verdicts_));
    context.json().Set("obligations", Section(context, "obligations that refute", obligations_));
    Json rules = Json::Object();
    for (const auto& [set, counts] : rules_) {
      rules.Set(ToString(set), Section(context, fmt::format("deciding rules of {}", ToString(set)), counts));
    }
    context.json().Set("rules", std::move(rules));
  }

 private:
  static Json Section(Context& context, std::string_view title, const Counts& counts) {
    Json object = Json::Object();
    context.Print(fmt::format("\n{}\n", title));
    for (const auto& [name, count] : counts) {
      context.Print(fmt::format("{:>9}  {}\n", count, name));
      object.Set(name, count);
    }
    return object;
  }

  Prover prover_;
  Counts verdicts_;
  Counts obligations_;
  std::map<RuleSet, Counts> rules_;
};

class GenerateGraphs : public Command {
 public:
  Usage Describe() override {
    return {
        .name = "generate",
        .summary = "Write random valid graphs, the same ones for one seed on every machine",
        .arguments =
            {{"-o,--output", &folder_, "The folder to write them into", "DIR", /*required=*/true},
             {"--seed", &seed_, "Which graphs", "S"},
             {"--count", &count_, "How many", "N"},
             {"--nodes", &nodes_, "Nodes a graph, besides Data and NetOutput; 0 means 3 to 12", "N"},
             {"--profile", &profile_, "What they may hold", "NAME", false, {"full", "functional", "values"}},
             {"--racy", &racy_, "Leave some conflicting accesses unordered"},
             {"--with", &with_, "Allow a feature that is off by default, such as parts or write-backs",
              "FEATURE"},
             {"--without", &without_, "Leave this feature out, such as loops or oddities", "FEATURE"},
             {"--no-stats", &no_stats_, "Do not count the rules and obligations that fire"}},
        .examples = {"copyproof generate --seed 1 --count 100 -o graphs",
                     "copyproof generate --nodes 1000 --without loops --no-stats -o large"},
        .reads_graphs = false};
  }

  Exit Run(Context& context) override {
    const Profile profile = MakeProfile();
    MakeFolder(folder_);

    Survey survey(context.prover_settings());
    Progress progress(context.console(), "generating");
    std::vector<std::string> files;
    for (std::uint64_t index = 0; index < count_; ++index) {
      const Graph graph = Generate(seed_, index, profile);
      files.push_back(std::filesystem::path(folder_) / fmt::format("{}-{:05}.graph", seed_, index));
      OrStop(WriteAtomically(files.back(), PrintNotation(graph)));
      if (!no_stats_) survey.Add(graph);
      progress.Count(index + 1, count_);
    }
    context.Print(fmt::format("wrote {} to {}\n", Counted(count_, "graph"), Printable(folder_)));
    context.json().Set("files", files);
    if (!no_stats_ && count_ > 0) survey.Report(context);
    return Exit::kSuccess;
  }

 private:
  Profile MakeProfile() const {
    if (nodes_ > kMaxGeneratedNodes) {
      throw Stop(fmt::format("--nodes {} is too many: the limit is {}", nodes_, kMaxGeneratedNodes));
    }
    Profile profile = ProfileNamed(profile_, with_, without_);
    if (racy_ && profile.values)
      throw Stop("--racy cannot go with --profile values, whose programs have no races");
    profile.racy = racy_;
    if (nodes_ > 0) profile.min_nodes = profile.max_nodes = static_cast<std::uint32_t>(nodes_);
    return profile;
  }

  std::string folder_;
  std::uint64_t seed_ = 1;
  std::uint64_t count_ = 1;
  std::uint64_t nodes_ = 0;
  std::string profile_ = "full";
  bool racy_ = false;
  std::vector<std::string> with_;
  std::vector<std::string> without_;
  bool no_stats_ = false;
};

}  // namespace

std::unique_ptr<Command> GenerateCommand() { return std::make_unique<GenerateGraphs>(); }

}  // namespace copyproof::cli
