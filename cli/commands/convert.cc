#include <fmt/format.h>

#include "cli/commands/commands.h"
#include "cli/show/picture.h"
#include "cli/show/text.h"
#include "graph/formats/bytes/files.h"

namespace copyproof::cli {
namespace {

// Graphviz can take minutes beyond this, for a picture that nobody could read.
constexpr std::size_t kLargestSvg = 3000;

class Convert : public Command {
 public:
  Usage Describe() override {
    return {
        .name = "convert",
        .summary = "Write a graph in another format, or draw it",
        .arguments = {{"IN", &in_, "The graph, in any format; - is standard input", "", /*required=*/true},
                      {"-o,--output", &out_, "The file to write: .graph, .txt, .air, .dot or .svg", "OUT",
                       /*required=*/true}},
        .examples = {"copyproof convert dump.txt -o dump.graph",
                     "copyproof convert small.graph -o small.svg"},
        .proves = false};
  }

  Exit Run(Context& context) override {
    const std::string extension = LowerCase(std::filesystem::path(out_).extension());
    const bool picture = extension == ".dot" || extension == ".svg";
    picture ? CheckWritable(out_) : context.CheckGraphOutput(out_, ", .dot or .svg");

    Progress progress(context.console(), "reading");
    Document document = context.Read(in_);
    document.write_overrides = true;
    progress.Begin("writing");
    picture ? OrStop(WriteAtomically(out_, Draw(document.graph, extension == ".svg")))
            : context.Write(document, out_);
    context.json().Set("output", out_);
    context.json().Set("nodes", document.graph.Nodes().size());
    return Exit::kSuccess;
  }

 private:
  std::string Draw(const Graph& graph, bool svg) const {
    if (!svg) return DrawGraph(graph);
    if (graph.node_limit() > kLargestSvg) {
      throw Stop(
          fmt::format("{}: {} nodes are too many for one picture (the limit is {}); write a .dot file, or "
                      "see each copy's neighbourhood with 'copyproof explain --html'",
                      in_, graph.node_limit(), kLargestSvg));
    }
    return OrStop(RenderSvg(DrawGraph(graph)));
  }

  std::string in_;
  std::string out_;
};

}  // namespace

std::unique_ptr<Command> ConvertCommand() { return std::make_unique<Convert>(); }

}  // namespace copyproof::cli
