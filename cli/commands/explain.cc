#include <optional>
#include <set>

#include <fmt/format.h>

#include "cli/commands/commands.h"
#include "cli/commands/proof_flags.h"
#include "cli/show/explanation.h"
#include "cli/show/text.h"
#include "explain/explanation.h"
#include "graph/traversal.h"

namespace copyproof::cli {
namespace {

class ExplainCopies : public Command {
 public:
  Usage Describe() override {
    return {.name = "explain",
            .summary = "Say why each TensorMove is still there, and what would free it",
            .arguments = proof_flags_.After(
                {{"IN", &in_, "The graph, in any format; - is standard input", "", /*required=*/true},
                 {"COPY", &wanted_, "Explain only these TensorMoves"},
                 {"--html", &html_, "Also write a page with a picture of each copy", "FILE"}}),
            .examples = {"copyproof explain dump.txt --html copies.html",
                         "copyproof explain dump.txt TensorMove_17"}};
  }

  Expected<Exit> Run(Context& context) override {
    if (const auto writable = CheckPageOutput(html_); !writable) return tl::unexpected(writable.error());
    std::optional<BrokenPipeDelay> until_the_page_is_written;
    if (!html_.empty()) until_the_page_is_written.emplace();
    Progress progress(context.console(), "reading");
    const Expected<Document> document = context.Read(in_);
    if (!document) return tl::unexpected(document.error());
    WarnOfMissingOptions(*document, in_, context);
    const NameIndex names(document->graph);
    const Expected<std::vector<NodeId>> copies = Chosen(names);
    if (!copies) return tl::unexpected(copies.error());
    const Expected<ProverSettings> settings = proof_flags_.Settings(context, IsGeFile(*document));
    if (!settings) return tl::unexpected(settings.error());

    Prover prover(*settings);
    const Buffers buffers(document->graph);
    const Explanation explanation = Explain(names, buffers, *copies, prover, progress);
    WarnOfRace(explanation.race, in_, context);
    progress.Begin("writing");
    const std::string advice = document->from_torchair ? TorchairAdvice(explanation) : "";
    if (context.flags().json) {
      SetExplanation(context.json(), explanation, names);
    } else {
      context.Print(ExplanationText(explanation, names, context.console()));
      if (!advice.empty()) context.Print(advice + "\n");
    }
    if (!html_.empty()) {
      Page page("Copies in " + Printable(in_));
      AddExplanation(page, explanation, names, buffers);
      if (!advice.empty()) page.AddSummary(advice);
      if (const auto written = page.Write(html_, context); !written) return tl::unexpected(written.error());
    }
    return proof_flags_.Finish(prover, context).map([] { return Exit::kSuccess; });
  }

 private:
  Expected<std::vector<NodeId>> Chosen(const NameIndex& names) const {
    const Graph& graph = names.graph();
    std::vector<NodeId> copies = TensorMoves(graph);
    if (wanted_.empty()) return copies;
    const std::set<std::string_view> wanted(wanted_.begin(), wanted_.end());
    std::erase_if(copies, [&](NodeId copy) { return !wanted.contains(graph.node(copy).name); });
    std::set<std::string_view> missing = wanted;
    for (const NodeId copy : copies) missing.erase(graph.node(copy).name);
    if (missing.empty()) return copies;
    const std::string_view name = *missing.begin();
    const NodeId id = names.Find(name);
    if (id == kNone) return Fail(fmt::format("{}: no node is named '{}'", in_, name));
    return Fail(
        fmt::format("{}: '{}' is no TensorMove copy; its type is {}", in_, name, graph.node(id).type));
  }

  std::string in_;
  std::vector<std::string> wanted_;
  std::string html_;
  ProofFlags proof_flags_;
};

}  // namespace

std::unique_ptr<Command> ExplainCommand() { return std::make_unique<ExplainCopies>(); }

}  // namespace copyproof::cli
