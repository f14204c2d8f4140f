#include "graph/size_resolver.h"

#include <algorithm>
#include <numeric>

#include <fmt/format.h>

#include "graph/parts.h"
#include "graph/traversal.h"

namespace copyproof {
namespace {

class Sets {
 public:
  explicit Sets(std::size_t size) : parents_(size) { std::iota(parents_.begin(), parents_.end(), 0); }
  std::uint32_t Find(std::uint32_t item) {
    while (parents_[item] != item) item = parents_[item] = parents_[parents_[item]];
    return item;
  }
  void Unite(std::uint32_t a, std::uint32_t b) { parents_[Find(a)] = Find(b); }

 private:
  std::vector<std::uint32_t> parents_;
};

// How far below and above its first element a view reaches. Empty if that does not fit.
std::optional<std::pair<std::int64_t, std::int64_t>> Reach(const std::vector<std::int64_t>& shape,
                                                           const std::vector<std::int64_t>& strides) {
  std::int64_t below = 0;
  std::int64_t above = 0;
  for (std::size_t k = 0; k < shape.size(); ++k) {
    std::int64_t span = 0;
    if (__builtin_mul_overflow(shape[k] - 1, strides[k], &span) || span > kMostElements ||
        span < -kMostElements)
      return std::nullopt;
    (span < 0 ? below : above) += span;
    if (above - below > kMostElements) return std::nullopt;
  }
  return std::pair(below, above);
}

bool IsKnown(const TensorType& type) {
  return type.shape &&
         std::ranges::none_of(*type.shape, [](std::int64_t dimension) { return dimension < 0; });
}

std::optional<std::string> Misfit(const Node& view, std::optional<std::int64_t> operand) {
  const TensorType& type = view.results[0].type;
  const auto& [offset, strides] = *view.part;
  const bool unknown_rank = !type.shape || type.shape == std::vector<std::int64_t>{-2};
  if (strides && !unknown_rank && strides->size() != type.shape->size())
    return fmt::format("it has {} strides, and its shape has {} dimensions", strides->size(),
                       type.shape->size());
  if (offset && (*offset < 0 || *offset > kMostElements))
    return fmt::format("its offset {} is outside its operand", *offset);
  if (!strides || !IsKnown(type) || type.Elements() == 0) return std::nullopt;
  const auto reach = Reach(*type.shape, *strides);
  if (!reach) return "its strides overflow: they reach further than 2^60 elements";
  const auto [below, above] = *reach;
  const std::int64_t first = offset.value_or(-below);
  if (first + below < 0) return fmt::format("it leaves its operand: it lists element {}", first + below);
  if (!operand || first + above < *operand) return std::nullopt;
  return fmt::format("it leaves its operand: {} element {}, and the operand has {}",
                     offset ? "it lists" : "at its lowest offset it lists", first + above, *operand);
}

}  // namespace

// Items are the ports, then the operands, then the lasting buffers.
class SizeResolver {
 public:
  explicit SizeResolver(Graph& graph)
      : graph_(graph),
        same_size_(Item(graph.lasting_buffers().size())),
        sizes_(Item(graph.lasting_buffers().size())) {}

  static void Forget(Graph& graph) {
    graph.sizes_.clear();
    graph.use_sizes_.clear();
  }

  std::optional<Invalid> Run() {
    const std::vector<NodeId> nodes = graph_.Nodes();
    for (const NodeId id : nodes) TiePorts(id);
    for (const auto& [input, output] : graph_.reuse().pairs)
      same_size_.Unite(Item(graph_.lasting_input(input)), Item(Use{graph_.return_node(kRoot), output}));
    for (const NodeId id : nodes) NoteStatedSizes(id);
    Publish(nodes);
    for (const NodeId id : nodes) {
      if (auto cause = Fault(id))
        return Invalid{id, fmt::format("node '{}': {}", graph_.node(id).name, *cause)};
    }
    return std::nullopt;
  }

 private:
  std::uint32_t Item(Port port) const { return graph_.port_number(port); }
  std::uint32_t Item(Use use) const { return graph_.port_limit() + graph_.use_number(use); }
  std::uint32_t Item(std::size_t buffer) const { return graph_.port_limit() + graph_.use_limit() + buffer; }

  void TiePorts(NodeId id) {
    for (Use use = {id, 0}; use.index < graph_.operand_count(id); ++use.index) {
      if (graph_.source(use).connected()) same_size_.Unite(Item(use), Item(graph_.source(use)));
      if (graph_.role(id) != Role::kLoop) continue;
      const Use returned = graph_.returned(graph_.bodies(id)[1], use.index);
      if (returned.node != kNone) same_size_.Unite(Item(use), Item(returned));
    }
    for (Port port = {id, 0}; port.index < graph_.result_count(id) && !graph_.node(id).part; ++port.index) {
      ForEachFeed(graph_, port, [&](Use feed) { same_size_.Unite(Item(port), Item(feed)); });
      if (IsCopy(graph_.role(id))) same_size_.Unite(Item(port), Item(Use{id, graph_.copied_operand(port)}));
      if (graph_.lasting(port) != kNone) same_size_.Unite(Item(port), Item(graph_.lasting(port)));
    }
  }

  std::optional<std::int64_t> Stated(Port port) const {
    const Node& node = graph_.node(port.node);
    const TensorType& type = node.results[port.index].type;
    return type.IsStated() || node.part || !node.description.pointer ? type.Elements() : std::nullopt;
  }

  void NoteStatedSizes(NodeId id) {
    for (Port port = {id, 0}; port.index < graph_.result_count(id); ++port.index) {
      const std::optional<std::int64_t> stated = Stated(port);
      if (!stated) continue;
      TensorSize& size = sizes_[same_size_.Find(Item(port))];
      size.conflict = size.conflict || (size.elements && size.elements != stated);
      size.elements = stated;
    }
  }

  void Publish(const std::vector<NodeId>& nodes) {
    Sets linked = same_size_;
    for (const NodeId id : nodes) {
      if (graph_.node(id).part) linked.Unite(Item(Port{id, 0}), Item(Use{id, 0}));
    }
    std::vector<TensorSize> families(sizes_.size());
    for (const NodeId id : nodes) {
      if (graph_.node(id).part) families[linked.Find(Item(Port{id, 0}))].near_parts = true;
    }
    for (std::uint32_t item = 0; item < sizes_.size(); ++item)
      families[linked.Find(item)].conflict |= sizes_[item].conflict;
    const auto size_of = [&](std::uint32_t item) {
      const TensorSize& own = sizes_[same_size_.Find(item)];
      const TensorSize& family = families[linked.Find(item)];
      return TensorSize{own.conflict ? std::nullopt : own.elements, family.near_parts, family.conflict};
    };
    graph_.sizes_.resize(graph_.port_limit() + 1);
    graph_.use_sizes_.resize(graph_.use_limit());
    for (std::uint32_t k = 0; k < graph_.port_limit(); ++k) graph_.sizes_[k] = size_of(k);
    for (std::uint32_t k = 0; k < graph_.use_limit(); ++k)
      graph_.use_sizes_[k] = size_of(graph_.port_limit() + k);
  }

  std::optional<std::string> Fault(NodeId id) const {
    const Node& node = graph_.node(id);
    for (std::uint32_t k = 0; k < node.results.size(); ++k) {
      const TensorType& type = node.results[k].type;
      if (graph_.size(Port{id, k}).near_parts && IsKnown(type) &&
          type.Elements().value_or(kMostElements + 1) > kMostElements)
        return "its size overflows: a tensor with parts has at most 2^60 elements";
    }
    if (!node.part) return std::nullopt;
    const Port source = graph_.source({id, 0});
    const std::optional<std::int64_t> stated = source.connected() ? Stated(source) : std::nullopt;
    return Misfit(node, stated ? stated : graph_.size(Use{id, 0}).elements);
  }

  Graph& graph_;
  Sets same_size_;
  std::vector<TensorSize> sizes_;  // By the item that stands for a set.
};

std::optional<Invalid> ResolveSizes(Graph& graph) {
  SizeResolver::Forget(graph);
  const bool parts =
      std::ranges::any_of(graph.Nodes(), [&](NodeId id) { return graph.node(id).part.has_value(); });
  return parts ? SizeResolver(graph).Run() : std::nullopt;
}

std::optional<Window> WindowOf(const Graph& graph, NodeId view) {
  const Node& node = graph.node(view);
  const TensorType& type = node.results[0].type;
  const std::optional<std::int64_t> operand = graph.size(Use{view, 0}).elements;
  if (!node.part->strides || !IsKnown(type) || !operand) return std::nullopt;
  if (type.Elements() == 0) return Window{.axes = {{0, 0}}};
  Window window;
  for (std::size_t k = 0; k < type.shape->size(); ++k)
    window.axes.push_back({(*type.shape)[k], (*node.part->strides)[k]});
  const auto [below, above] = Reach(*type.shape, *node.part->strides).value();
  window.lowest_offset = node.part->offset.value_or(-below);
  window.highest_offset = node.part->offset.value_or(*operand - 1 - above);
  return window;
}

}  // namespace copyproof
