// write_shape SHAPE UNITS FILE [--drop REGEX] writes a benchmark graph, in the format of the file's
// extension, and prints its number of nodes. --drop leaves out the copies whose names match, safe or not,
// which makes the second graph for `verify`.
#include <charconv>
#include <regex>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "graph/deletion.h"
#include "graph/formats/io.h"
#include "graph/traversal.h"
#include "tests/benchmarks/shapes.h"

namespace copyproof::benchmarks {
namespace {

void DropCopies(Graph& graph, const std::regex& names) {
  for (const NodeId copy : TensorMoves(graph)) {
    if (std::regex_search(graph.node(copy).name, names)) Apply(PlanDeletion(graph, copy), graph);
  }
}

int WriteShape(const std::vector<std::string>& words) {
  const bool drops = words.size() == 5 && words[3] == "--drop";
  const Shape* shape = words.size() == 3 || drops ? FindShape(words[0]) : nullptr;
  int units = 0;
  if (shape != nullptr) std::from_chars(words[1].data(), words[1].data() + words[1].size(), units);
  if (units <= 0) {
    fmt::print(stderr, "usage: write_shape SHAPE UNITS FILE [--drop REGEX]\nshapes:");
    for (const Shape& known : Shapes()) fmt::print(stderr, " {}", known.name);
    fmt::print(stderr, "\n");
    return 2;
  }
  Document document{shape->Make(units)};
  try {
    if (drops) DropCopies(document.graph, std::regex(words[4]));
  } catch (const std::regex_error& error) {
    fmt::print(stderr, "--drop '{}': {}\n", words[4], error.what());
    return 2;
  }
  if (const auto written = WriteFile(document, words[2]); !written) {
    fmt::print(stderr, "{}\n", written.error().message);
    return 2;
  }
  fmt::print("{}\n", document.graph.Nodes().size());
  return 0;
}

}  // namespace
}  // namespace copyproof::benchmarks

int main(int argc, char** argv) { return copyproof::benchmarks::WriteShape({argv + 1, argv + argc}); }
