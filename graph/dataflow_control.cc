// Each result lies in a *region*: the outermost, a loop, or one side of a predicate. A node runs only if all
// that it waits for does, so it lies in the innermost of their regions. An Exit leaves its loop. A Merge
// leaves a predicate only if it has an operand from every side. So `j` still runs on one side of `p` alone,
// and nothing may count on what `a` writes:
//
//   s = Switch(x, p); t = Switch(s:0, q); j = Merge(t:0, t:1); a = Assign(inout v, g) after j
//
// Whatever fits none of this lies in the doubtful region, which nothing leaves.
#include "graph/dataflow_control.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "graph/traversal.h"

namespace copyproof {
namespace {

class Regions {
 public:
  explicit Regions(const Graph& graph) : graph_(graph), of_node_(graph.node_limit(), kOutermost) {}

  // Takes the nodes in topological order. Gives whether this one governs what waits for it.
  bool Add(NodeId id) {
    const Construct construct = graph_.construct(id);
    Id region = construct == Construct::kMerge ? Merged(id) : Awaited(id);
    if (construct == Construct::kEnter) region = Inner(region, {}, kNone);
    if (construct == Construct::kExit) region = regions_[region].outside_loop;
    of_node_[id] = region;
    return region != kOutermost || construct == Construct::kSwitch;
  }

 private:
  using Id = std::uint32_t;
  static constexpr Id kOutermost = 0;
  static constexpr Id kDoubtful = 1;
  static constexpr std::uint32_t kDeepest = 64;  // Keeps the time linear.
  struct Region {
    Id outer;
    Id outside_loop;
    std::uint32_t depth = 0;
    Port predicate;  // Unconnected for a loop.
    std::uint32_t sides = 2;
  };

  Id Inner(Id outer, Port predicate, std::uint32_t side) {
    const Region around = regions_[outer];
    if (outer == kDoubtful || around.depth == kDeepest) return kDoubtful;
    const auto [entry, added] = ids_.try_emplace({outer, predicate, side}, regions_.size());
    const Id outside_loop = !predicate.connected() ? outer
                            : outer == kOutermost  ? kDoubtful
                                                   : around.outside_loop;
    if (added) regions_.push_back({outer, outside_loop, around.depth + 1, predicate});
    return entry->second;
  }

  // The index is kNone for a control edge. GE lowers a Switch to one node for each side, which has no result
  // and takes the predicate first.
  Id Of(Port port) {
    const NodeId id = port.node;
    if (graph_.construct(id) != Construct::kSwitch) return of_node_[id];
    const bool lowered = graph_.result_count(id) == 0;
    if (graph_.operand_count(id) == 0) return kDoubtful;
    const Port predicate = graph_.source({id, lowered ? 0 : graph_.operand_count(id) - 1});
    // A LoopCond has one operand and one side.
    const std::uint32_t side = lowered ? id : graph_.operand_count(id) == 1 ? 0 : port.index;
    if (!predicate.connected() || side == kNone) return kDoubtful;
    const Id inner = Inner(of_node_[id], predicate, side);
    regions_[inner].sides = std::max(regions_[inner].sides, graph_.result_count(id));
    return inner;
  }

  Id Innermost(Id a, Id b) const {
    if (regions_[a].depth < regions_[b].depth) std::swap(a, b);
    Id around = a;
    while (regions_[around].depth > regions_[b].depth) around = regions_[around].outer;
    return around == b ? a : kDoubtful;
  }

  Id Awaited(NodeId id) {
    Id region = kOutermost;
    for (const NodeId from : graph_.control_in(id)) region = Innermost(region, Of({from, kNone}));
    for (Use use = {id, 0}; use.index < graph_.operand_count(id); ++use.index) {
      if (graph_.source(use).connected()) region = Innermost(region, Of(graph_.source(use)));
    }
    return region;
  }

  Id Merged(NodeId merge) {
    std::set<Id> inputs;
    bool heads_loop = false;  // GE cuts the back edge, and leaves its operand unconnected.
    for (Use use = {merge, 0}; use.index < graph_.operand_count(merge); ++use.index) {
      const Port source = graph_.source(use);
      const bool back = !source.connected() || IsBackEdge(graph_, source.node, merge);
      heads_loop = heads_loop || back;
      if (!back) inputs.insert(Of(source));
    }
    if (inputs.empty() || inputs.contains(kDoubtful)) return kDoubtful;
    if (inputs.size() == 1) return heads_loop && inputs.contains(kOutermost) ? kDoubtful : *inputs.begin();
    const Region& first = regions_[*inputs.begin()];
    const bool every_side = std::ranges::all_of(inputs, [&](Id id) {
      const Region& region = regions_[id];
      return region.outer == first.outer && region.predicate == first.predicate &&
             region.sides <= inputs.size();
    });
    return every_side && !heads_loop ? first.outer : kDoubtful;
  }

  const Graph& graph_;
  std::vector<Id> of_node_;  // Of its results, unless it is a Switch.
  std::vector<Region> regions_ = {{kOutermost, kOutermost}, {kDoubtful, kDoubtful}};
  std::map<std::tuple<Id, Port, std::uint32_t>, Id> ids_;  // By outer region, predicate and side.
};

}  // namespace

std::vector<bool> FindGoverningNodes(const Graph& graph, std::span<const NodeId> order) {
  Regions regions(graph);
  std::vector<bool> governs(graph.node_limit());
  for (const NodeId id : order) governs[id] = regions.Add(id);
  return governs;
}

}  // namespace copyproof
