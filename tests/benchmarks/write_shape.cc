// write_shape SHAPE UNITS FILE writes a benchmark graph, in the format of the file's extension, and prints
// its number of nodes.
#include <charconv>
#include <string_view>
#include <vector>

#include <fmt/format.h>

#include "graph/formats/io.h"
#include "tests/benchmarks/shapes.h"

int main(int argc, char** argv) {
  using copyproof::benchmarks::Shape;
  const std::vector<std::string_view> words(argv + 1, argv + argc);
  const Shape* shape = words.size() == 3 ? copyproof::benchmarks::FindShape(words[0]) : nullptr;
  int units = 0;
  if (shape != nullptr) std::from_chars(words[1].data(), words[1].data() + words[1].size(), units);
  if (units <= 0) {
    fmt::print(stderr, "usage: write_shape SHAPE UNITS FILE\nshapes:");
    for (const Shape& known : copyproof::benchmarks::Shapes()) fmt::print(stderr, " {}", known.name);
    fmt::print(stderr, "\n");
    return 2;
  }
  const copyproof::Document document{shape->Make(units)};
  if (const auto written = copyproof::WriteFile(document, words[2]); !written) {
    fmt::print(stderr, "{}\n", written.error().message);
    return 2;
  }
  fmt::print("{}\n", document.graph.node_limit());
  return 0;
}
