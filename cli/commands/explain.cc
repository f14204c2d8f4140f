#include <optional>
#include <set>

#include <fmt/format.h>

#include "cli/commands/commands.h"
#include "cli/commands/proof_flags.h"
#include "cli/show/explanation.h"
#include "cli/show/text.h"

namespace copyproof::cli {
namespace {

class ExplainCopies : public Command {
 public:
  Usage Describe() override {
    return {.name = "explain",
            .summary = "Say why each TensorMove is still there, and what would free it",
            .arguments = proof_flags_.After(
                {{"IN", &in_, "The graph, in any format; - is standard input", "", /*required=*/true},
                 {"COPY", &wanted_, "Explain only these copies"},
                 scope_flag_.Describe(),
                 {"--html", &html_, "Also write a page with a picture of each copy", "FILE"}}),
            .examples = {"copyproof explain dump.txt --html copies.html",
                         "copyproof explain dump.txt TensorMove_17"}};
  }

  Exit Run(Context& context) override {
    std::optional<Page> page;
    if (!html_.empty()) page.emplace(html_, "Copies in " + Printable(in_));
    Progress progress(context.console(), "reading");
    const Document document = ReadFirstGraph(in_, context);
    const NameIndex names(document.graph);
    const std::vector<NodeId> copies = Chosen(names);

    Prover prover(proof_flags_.Settings(context, IsGeFile(document)));
    const Explanation explanation = explain::Explain(
        document.graph, copies, prover,
        [&](std::string_view activity, std::size_t done, std::size_t total) {
          if (done == 0) progress.Begin(std::string(activity));
          progress.Count(done, total);
        },
        scope_flag_.scope());
    const Coverage coverage = wanted_.empty() ? CoverageOf(document.graph, scope_flag_.scope()) : Coverage();
    WarnOfRace(explanation.race, in_, context);
    progress.Begin("writing");
    const std::string advice = document.from_torchair ? TorchairAdvice(explanation) : "";
    if (context.flags().json) {
      SetExplanation(context.json(), explanation, coverage, names);
    } else {
      context.Print(ExplanationText(explanation, coverage, names, context.console()));
      if (!advice.empty()) context.Print(advice + "\n");
    }
    if (page) {
      AddExplanation(*page, explanation, coverage, names);
      if (!advice.empty()) page->AddSummary(advice);
      page->Write(context);
    }
    proof_flags_.Finish(prover, context);
    return Exit::kSuccess;
  }

 private:
  std::vector<NodeId> Chosen(const NameIndex& names) const {
    const Graph& graph = names.graph();
    std::vector<NodeId> copies = explain::CopiesIn(graph, scope_flag_.scope());
    if (wanted_.empty()) return copies;
    std::set<std::string_view> missing(wanted_.begin(), wanted_.end());
    std::erase_if(copies, [&](NodeId copy) { return !missing.contains(graph.node(copy).name); });
    for (const NodeId copy : copies) missing.erase(graph.node(copy).name);
    if (missing.empty()) return copies;
    const std::string_view name = *missing.begin();
    const NodeId id = names.Find(name);
    if (id == kNone) throw Stop(fmt::format("{}: no node is named '{}'", in_, name));
    const bool all = scope_flag_.scope() == explain::Scope::kAllCopies;
    throw Stop(fmt::format("{}: '{}' is no {}copy; its type is {}{}", in_, name, all ? "" : "TensorMove ",
                           graph.node(id).type,
                           IsCopy(graph.role(id)) ? "; to explain it, add --copies all" : ""));
  }

  std::string in_;
  std::vector<std::string> wanted_;
  std::string html_;
  ScopeFlag scope_flag_;
  ProofFlags proof_flags_;
};

}  // namespace

std::unique_ptr<Command> ExplainCommand() { return std::make_unique<ExplainCopies>(); }

}  // namespace copyproof::cli
