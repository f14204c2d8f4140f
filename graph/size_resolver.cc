#include "graph/size_resolver.h"

#include <algorithm>
#include <numeric>

#include <fmt/format.h>

#include "graph/parts.h"
#include "graph/stated_type.h"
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
  if (offset && (*offset < 0 || *offset > operand.value_or(kMostElements)))
    return fmt::format("its offset {} is outside its operand", *offset);
  if (!strides || unknown_rank || std::ranges::count(*type.shape, 0) > 0) return std::nullopt;
  std::vector<std::int64_t> least = *type.shape;
  for (std::int64_t& dimension : least) dimension = std::max<std::int64_t>(dimension, 1);
  const auto reach = Reach(least, *strides);
  if (!reach) return "its strides overflow: they reach further than 2^60 elements";
  const auto [below, above] = *reach;
  const std::int64_t first = offset.value_or(-below);
  if (first + below < 0) return fmt::format("it leaves its operand: it lists element {}", first + below);
  if (!operand || first + above < *operand) return std::nullopt;
  return fmt::format("it leaves its operand: {} element {}, and the operand has {}",
                     offset ? "it lists" : "at its lowest offset it lists", first + above, *operand);
}

std::optional<std::int64_t> Stated(const Graph& graph, Port port) {
  const Node& node = graph.node(port.node);
  const TensorType& type = node.results[port.index].type;
  return type.IsStated() || node.part || !node.description.pointer ? type.Elements() : std::nullopt;
}

std::optional<std::string> Fault(const Graph& graph, NodeId id) {
  const Node& node = graph.node(id);
  for (std::uint32_t k = 0; k < node.results.size(); ++k) {
    const TensorType& type = node.results[k].type;
    if (graph.size(Port{id, k}).near_parts && IsKnown(type) &&
        type.Elements().value_or(kMostElements + 1) > kMostElements)
      return "its size overflows: a tensor with parts has at most 2^60 elements";
  }
  if (!node.part) return std::nullopt;
  // Where sizes conflict, the one above the operand's copies still holds. Deleting a copy would show it.
  Port source = graph.source({id, 0});
  while (source.connected() && graph.size(source).conflict && graph.role(source.node) == Role::kCopy &&
         !Stated(graph, source))
    source = graph.source({source.node, graph.copied_operand(source)});
  const std::optional<std::int64_t> stated = source.connected() ? Stated(graph, source) : std::nullopt;
  return Misfit(node, stated ? stated : graph.size(Use{id, 0}).elements);
}

}  // namespace

class SizeResolver {
 public:
  explicit SizeResolver(std::initializer_list<Graph*> graphs) {
    for (Graph* graph : graphs) {
      all_.push_back({*graph, graph->Nodes(), count_});
      count_ = all_.back().Of(graph->lasting_buffers().size());
    }
    same_size_ = same_width_ = Sets(count_);
  }

  static void Forget(Graph& graph) {
    graph.sizes_.clear();
    graph.use_sizes_.clear();
  }

  // What a node makes has one size in both graphs. A copy or a whole view may have been given another
  // operand.
  void TieTwins(const Matching& matching) {
    const Items& a = all_.at(0);
    const Items& b = all_.at(1);
    for (const NodeId id : a.nodes) {
      const NodeId twin = matching.in_after[id];
      if (twin == kNone) continue;
      const auto results = std::min(a.graph.result_count(id), b.graph.result_count(twin));
      const bool makes = a.graph.role(id) == Role::kOperator || a.graph.node(id).part;
      for (std::uint32_t k = 0; makes && k < results; ++k)
        same_size_.Unite(a.Of(Port{id, k}), b.Of(Port{twin, k}));
      for (std::uint32_t k = 0; k < std::min(a.graph.operand_count(id), b.graph.operand_count(twin)); ++k) {
        if (!a.graph.source({id, k}).connected() && !b.graph.source({twin, k}).connected())
          same_size_.Unite(a.Of(Use{id, k}), b.Of(Use{twin, k}));
      }
    }
    for (LastingId id = 0; id < matching.lasting_in_after.size(); ++id) {
      if (const LastingId twin = matching.lasting_in_after[id]; twin != kNone)
        same_size_.Unite(a.Of(id), b.Of(twin));
    }
  }

  std::optional<Invalid> Run() {
    for (const Items& items : all_) TiePorts(items);
    const std::vector<std::uint32_t> doubtful = TieJoins();
    std::vector<TensorSize> sizes = StatedSizes();
    for (const std::uint32_t item : doubtful) {
      TensorSize& size = sizes[same_size_.Find(item)];
      size.conflict = size.conflict || size.elements;
    }
    NoteUnequalWidths(sizes);
    Publish(sizes);
    for (const Items& items : all_) {
      for (const NodeId id : items.nodes) {
        // Each graph of a pair was read as it stands, and its views of conflicting sizes are beyond the
        // model.
        if (all_.size() > 1 && items.graph.node(id).part && items.graph.size(Port{id, 0}).conflict) continue;
        if (auto cause = Fault(items.graph, id))
          return Invalid{id, fmt::format("node '{}': {}", items.graph.node(id).name, *cause)};
      }
    }
    return std::nullopt;
  }

 private:
  // Numbers a graph's ports, then its operands, then its lasting buffers.
  struct Items {
    Graph& graph;
    std::vector<NodeId> nodes;
    std::uint32_t first;

    std::uint32_t Of(Port port) const { return first + graph.port_number(port); }
    std::uint32_t Of(Use use) const { return first + graph.port_limit() + graph.use_number(use); }
    std::uint32_t Of(std::size_t buffer) const {
      return first + graph.port_limit() + graph.use_limit() + buffer;
    }
  };

  // One of several tensors that a port can be: the result of a branch, or a slot of a loop that rebinds.
  struct Join {
    std::uint32_t port, feed;
    bool loop;
  };

  void TiePorts(const Items& items) {
    const Graph& graph = items.graph;
    const auto tie = [&](auto a, auto b) {
      same_size_.Unite(items.Of(a), items.Of(b));
      same_width_.Unite(items.Of(a), items.Of(b));
    };
    for (const NodeId id : items.nodes) {
      const Role role = graph.role(id);
      for (Use use = {id, 0}; use.index < graph.operand_count(id); ++use.index) {
        if (graph.source(use).connected()) tie(use, graph.source(use));
        if (role != Role::kLoop || graph.rebinds(id)) continue;
        const Use returned = graph.returned(graph.bodies(id)[1], use.index);
        if (returned.node != kNone) tie(use, returned);
      }
      const bool slot = graph.rebinds(role == Role::kParameter ? graph.wrapper_of(id) : id);
      for (Port port = {id, 0}; port.index < graph.result_count(id); ++port.index) {
        ForEachFeed(graph, port, [&](Use feed) {
          same_width_.Unite(items.Of(port), items.Of(feed));
          if (slot || role == Role::kBranch) return joins_.push_back({items.Of(port), items.Of(feed), slot});
          if (!graph.node(id).part) tie(port, feed);
        });
        if (graph.lasting(port) != kNone) tie(port, graph.lasting(port));
        if (!IsCopy(role)) continue;
        const Use source = {id, graph.copied_operand(port)};
        graph.converts(id) ? same_size_.Unite(items.Of(port), items.Of(source)) : tie(port, source);
      }
    }
    for (const auto& [input, output] : graph.reuse().pairs)
      tie(graph.lasting_input(input), Use{graph.return_node(kRoot), output});
  }

  // A join is given one size with all its feeds. That is in doubt if a feed has no size of its own, unless a
  // branch's result states one. This slot grows, although only one size is stated:
  //   x = Data(0) -> float[4]; l = While(x) rebinds { } { d = Data(0); g = Concat(d, d); return g }
  std::vector<std::uint32_t> TieJoins() {
    if (joins_.empty()) return {};
    const std::vector<TensorSize> own = StatedSizes();
    std::vector<bool> joined(count_);
    for (const Join& join : joins_) joined[same_size_.Find(join.port)] = true;
    std::vector<std::uint32_t> doubtful;
    for (const auto& [port, feed, loop] : joins_) {
      const std::uint32_t set = same_size_.Find(feed);
      if (!own[set].elements && !joined[set] && (loop || !own[same_size_.Find(port)].elements))
        doubtful.push_back(port);
    }
    for (const Join& join : joins_) same_size_.Unite(join.port, join.feed);
    return doubtful;
  }

  template <typename Visit>
  void ForEachPort(Visit visit) const {
    for (const Items& items : all_) {
      for (const NodeId id : items.nodes) {
        for (Port port = {id, 0}; port.index < items.graph.result_count(id); ++port.index)
          visit(items.graph, port, items.Of(port));
      }
    }
  }

  // By the item that stands for a set. An edited graph still knows the sizes that its deleted nodes stated.
  std::vector<TensorSize> StatedSizes() {
    std::vector<TensorSize> sizes(count_);
    const auto note = [&](std::uint32_t item, std::optional<std::int64_t> stated) {
      if (!stated) return;
      TensorSize& size = sizes[same_size_.Find(item)];
      size.conflict = size.conflict || (size.elements && size.elements != stated);
      size.elements = stated;
    };
    ForEachPort([&](const Graph& graph, Port port, std::uint32_t item) {
      note(item, Stated(graph, port));
      note(item, graph.size(port).elements);
    });
    for (const Items& items : all_) {
      for (const NodeId id : items.nodes) {
        for (Use use = {id, 0}; use.index < items.graph.operand_count(id); ++use.index)
          note(items.Of(use), items.graph.size(use).elements);
      }
    }
    return sizes;
  }

  // Offsets count elements, so elements 4 to 7 of `Cast(reuse f) -> float16[8]` lie in 2 and 3 of a float f.
  void NoteUnequalWidths(std::vector<TensorSize>& sizes) {
    std::vector<std::optional<std::uint64_t>> widths(count_);
    ForEachPort([&](const Graph& graph, Port port, std::uint32_t item) {
      const TensorType* type = StatedType(graph.node(port.node), port.index);
      const auto bits = type == nullptr ? std::nullopt : TensorType{type->dtype, {{8}}}.Bytes();
      std::optional<std::uint64_t>& known = widths[same_width_.Find(item)];
      if (bits && known && bits != known) sizes[same_size_.Find(item)].conflict = true;
      if (bits) known = bits;
    });
  }

  void Publish(const std::vector<TensorSize>& sizes) {
    Sets linked = same_size_;
    std::vector<std::uint32_t> parts;
    for (const Items& items : all_) {
      for (const NodeId id : items.nodes) {
        if (items.graph.node(id).part)
          linked.Unite(parts.emplace_back(items.Of(Port{id, 0})), items.Of(Use{id, 0}));
      }
    }
    std::vector<TensorSize> families(count_);
    for (const std::uint32_t part : parts) families[linked.Find(part)].near_parts = true;
    for (std::uint32_t item = 0; item < count_; ++item)
      families[linked.Find(item)].conflict |= sizes[item].conflict;
    const auto size_of = [&](std::uint32_t item) {
      const TensorSize& own = sizes[same_size_.Find(item)];
      const TensorSize& family = families[linked.Find(item)];
      return TensorSize{own.conflict ? std::nullopt : own.elements, family.near_parts, family.conflict};
    };
    for (const auto& [graph, nodes, first] : all_) {
      graph.sizes_.resize(graph.port_limit() + 1);
      graph.use_sizes_.resize(graph.use_limit());
      for (std::uint32_t k = 0; k < graph.port_limit(); ++k) graph.sizes_[k] = size_of(first + k);
      for (std::uint32_t k = 0; k < graph.use_limit(); ++k)
        graph.use_sizes_[k] = size_of(first + graph.port_limit() + k);
    }
  }

  std::vector<Items> all_;
  std::uint32_t count_ = 0;
  Sets same_size_{0};
  Sets same_width_{0};
  std::vector<Join> joins_;
};

std::optional<Invalid> ResolveSizes(Graph& graph) {
  SizeResolver::Forget(graph);
  const bool parts =
      std::ranges::any_of(graph.Nodes(), [&](NodeId id) { return graph.node(id).part.has_value(); });
  return parts ? SizeResolver({&graph}).Run() : std::nullopt;
}

std::optional<Invalid> ResolveSizesTogether(Graph& before, Graph& after, const Matching& matching) {
  SizeResolver resolver({&before, &after});
  resolver.TieTwins(matching);
  return resolver.Run();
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
