#include "fuzz/generate/parts.h"

#include <algorithm>
#include <array>
#include <map>
#include <utility>
#include <vector>

#include "graph/parts.h"
#include "graph/traversal.h"

namespace copyproof {
namespace {

using Shape = std::vector<std::int64_t>;

std::int64_t Elements(const Shape& shape) { return TensorType{.shape = shape}.Elements().value(); }

// By port number, the ports that must have as many elements.
std::vector<std::vector<Port>> Ties(const Graph& graph) {
  std::vector<std::vector<Port>> ties(graph.port_limit());
  const auto tie = [&](Port a, Port b) {
    if (!a.connected() || !b.connected()) return;
    ties[graph.port_number(a)].push_back(b);
    ties[graph.port_number(b)].push_back(a);
  };
  std::vector<Port> lasting(graph.lasting_buffers().size());
  const auto tie_to_lasting = [&](Port port, LastingId buffer) {
    if (buffer != kNone && port.connected()) tie(port, std::exchange(lasting[buffer], port));
  };
  for (const NodeId id : graph.Nodes()) {
    const Role role = graph.role(id);
    for (Port port = {id, 0}; port.index < graph.result_count(id) && !graph.node(id).part; ++port.index) {
      ForEachFeed(graph, port, [&](Use feed) { tie(port, graph.source(feed)); });
      if (IsCopy(role)) tie(port, graph.source({id, graph.copied_operand(port)}));
      tie_to_lasting(port, graph.lasting(port));
      // Other types could make it a write-back.
      if (graph.node(id).type == "Assign" && graph.operand_count(id) == 2) tie(port, graph.source({id, 1}));
      if (role != Role::kLoop) continue;
      const Use returned = graph.returned(graph.bodies(id)[1], port.index);
      if (returned.node != kNone) tie(port, graph.source(returned));
    }
  }
  for (const auto& [input, output] : graph.reuse().pairs)
    tie_to_lasting(graph.source({graph.return_node(kRoot), output}), graph.lasting_input(input));
  return ties;
}

// Tensors have a dozen elements at most, so that parts often meet and the interpreter can follow each
// element. In some graphs, each of those then stands for a long row.
class Fitter {
 public:
  Fitter(const Graph& graph, Choices& choices, const Mix& mix)
      : graph_(graph),
        choices_(choices),
        mix_(mix),
        draft_(graph),
        ties_(Ties(graph)),
        shapes_(graph.port_limit()),
        whole_(choices.Pick(std::array{4, 4, 6, 8, 12})),
        row_(!mix.has(Feature::kRunTimeOffsets) && choices.Percent(15) ? 1 << 28 : 1) {}

  Graph Run() {
    for (const NodeId id : TopologicalOrder(graph_)) {
      if (graph_.node(id).part) Fit(id);
    }
    return draft_.Build().value();
  }

 private:
  void Fit(NodeId view) {
    const Port source = graph_.source({view, 0});
    const std::int64_t operand = source.connected() ? Elements(ShapeOf(source, whole_)) : whole_;
    const std::array counts = {operand / 2, operand / 2,     operand,
                               operand - 1, std::int64_t{2}, std::int64_t{1}};
    const Shape shape = ShapeOf({view, 0}, std::max(choices_.Pick(counts), std::int64_t{1}));
    // Two views of the same part are as telling as two that nearly are.
    std::vector<Part>& earlier = parts_[{operand, shape}];
    Part part = !earlier.empty() && choices_.Percent(35) ? choices_.Pick(earlier)
                                                         : earlier.emplace_back(DrawPart(operand, shape));
    if (row_ > 1) {
      *part.offset *= row_;
      for (std::int64_t& stride : *part.strides) stride *= row_;
      part.strides->push_back(1);
    }
    if (mix_.Draw(Feature::kRunTimeOffsets, 15)) {
      part.offset.reset();
      if (choices_.Percent(15)) part.strides.reset();
    }
    draft_.items[view].node.part = std::move(part);
  }

  // The port's shape. If it has none yet, it gets one of `elements`, and so does all that is tied to it.
  Shape ShapeOf(Port port, std::int64_t elements) {
    if (const Shape& known = shapes_[graph_.port_number(port)]; !known.empty()) return known;
    const std::int64_t rows = choices_.Between(2, 4);
    const Shape shape = elements % rows == 0 ? Shape{rows, elements / rows} : Shape{elements};
    TensorType type = {"float", shape};
    if (row_ > 1) type.shape->push_back(row_);
    for (std::vector<Port> open = {port}; !open.empty();) {
      const Port next = open.back();
      open.pop_back();
      const std::uint32_t number = graph_.port_number(next);
      if (!std::exchange(shapes_[number], shape).empty()) continue;
      draft_.items[next.node].node.results[next.index].type = type;
      open.insert(open.end(), ties_[number].begin(), ties_[number].end());
    }
    return shape;
  }

  Part DrawPart(std::int64_t operand, const Shape& shape) {
    // Strides of zero always fit, so this ends.
    for (int tries = 0;; ++tries) {
      const Shape strides = tries < 8 ? DrawStrides(shape) : Shape(shape.size());
      std::int64_t lowest = 0;
      std::int64_t highest = operand - 1;
      for (std::size_t k = 0; k < shape.size(); ++k)
        (strides[k] < 0 ? lowest : highest) -= (shape[k] - 1) * strides[k];
      if (lowest > highest) continue;
      const std::int64_t any = lowest + choices_.Below(highest - lowest + 1);
      return {choices_.Pick(std::array{lowest, highest, any}), strides};
    }
  }

  // A block, the same transposed, or any small strides.
  Shape DrawStrides(const Shape& shape) {
    const std::size_t way = choices_.Weighted(std::array{5U, 1U, 4U});
    Shape strides(shape.size(), 1);
    if (shape.size() == 2 && way < 2) strides[way] = shape[1 - way];
    if (way < 2) return strides;
    for (std::int64_t& stride : strides) stride = choices_.Pick(std::array{1, 1, 2, 2, 3, 4, 0, -1, -2});
    return strides;
  }

  const Graph& graph_;
  Choices& choices_;
  const Mix& mix_;
  Draft draft_;
  std::vector<std::vector<Port>> ties_;
  std::vector<Shape> shapes_;  // By port number, without the rows. Empty until it is drawn.
  std::map<std::pair<std::int64_t, Shape>, std::vector<Part>> parts_;  // By the operand's size and the shape.
  std::int64_t whole_;
  std::int64_t row_;
};

}  // namespace

bool HasVaguePart(const Graph& graph) {
  return std::ranges::any_of(graph.Nodes(),
                             [&](NodeId id) { return graph.node(id).part && !WindowOf(graph, id); });
}

Graph WithFittingParts(const Graph& graph, Choices& choices, const Mix& mix) {
  return graph.has_parts() ? Fitter(graph, choices, mix).Run() : graph;
}

}  // namespace copyproof
