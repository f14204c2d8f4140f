// A *cell* is a block of elements that fare alike, so the checker never looks at an element. Near a part,
// each cell has `grain_` elements, which divides each size, each offset, each unbroken run that a view takes
// and each stride between such runs. So every list is made of whole cells. Any other buffer is one cell.
//   x = Data(0) -> float[4, 1000]; v = Slice(x) at 1000 strides [2000, 1] -> float[2, 1000]    # cells 1, 3
#include <numeric>
#include <ranges>

#include "graph/parts.h"
#include "verifier/checker/internal.h"

namespace copyproof::checker {
namespace {

Window KnownWindow(const Graph& graph, NodeId view) {
  const std::optional<Window> window = WindowOf(graph, view);
  if (window && window->lowest_offset == window->highest_offset) return *window;
  throw Abstention(Reason::kBeyondModel, "the part that '{}' takes is not known", graph.node(view).name);
}

}  // namespace

Cells::Cells(const Line& line, Work& work) : work_(work) {
  for (const Graph* graph : line.graph) {
    for (const NodeId id : graph->has_parts() ? graph->Nodes() : std::vector<NodeId>()) {
      for (Port port = {id, 0}; port.index < graph->result_count(id); ++port.index) {
        if (graph->size(port).near_parts) grain_ = std::gcd(grain_, graph->size(port).elements.value_or(0));
      }
      if (!graph->node(id).part) continue;
      const Window window = KnownWindow(*graph, id);
      std::int64_t run = 1;
      bool broken = false;
      for (const Axis& axis : window.axes | std::views::reverse) {
        if (axis.count == 1) continue;
        broken = broken || axis.stride != run;
        broken ? grain_ = std::gcd(grain_, axis.stride) : run *= axis.count;
      }
      grain_ = std::gcd(grain_, std::gcd(run, window.lowest_offset));
    }
  }
  grain_ = std::max<std::int64_t>(grain_, 1);
}

std::size_t Cells::Count(const TensorSize& size) const {
  return size.near_parts ? std::max<std::int64_t>(size.elements.value_or(0) / grain_, 1) : 1;
}

List Cells::NewBuffer(std::size_t count) {
  const Term first = limit();
  const List list = Make(count, [&](std::size_t place) { return first + place; });
  buffer_of.resize(first + count, first);
  return list;
}

List Cells::View(const Graph& graph, NodeId view, List operand) {
  const Window window = KnownWindow(graph, view);
  const std::int64_t size = graph.size(Port{view, 0}).elements.value_or(0);
  if (size == 0 || graph.size(Use{view, 0}).elements != std::ssize(operand) * grain_)
    throw Abstention(Reason::kBeyondModel, "the sizes at '{}' do not fit together", graph.node(view).name);
  return Make(size / grain_, [&](std::int64_t cell) {
    std::int64_t element = window.lowest_offset;
    for (std::int64_t place = cell * grain_; const Axis& axis : window.axes | std::views::reverse)
      element += std::exchange(place, place / axis.count) % axis.count * axis.stride;
    return operand[element / grain_];
  });
}

}  // namespace copyproof::checker
