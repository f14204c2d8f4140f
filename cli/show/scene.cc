#include "cli/show/scene.h"

#include <algorithm>
#include <map>
#include <set>

namespace copyproof::cli {
namespace {

constexpr int kOuterLevels = 3;           // Wrappers shown around a node.
constexpr std::size_t kMostProposed = 8;  // Edges.
constexpr std::size_t kNearest = 9;       // Nodes shown for context.
constexpr std::size_t kLongestWay = 8;    // A longer way to a node of the story is left out.
constexpr std::size_t kSearchLimit = 96;  // Nodes that the search reaches.
constexpr std::uint32_t kWidest = 12;     // Consumers of one result, or ports of one node, that it looks at.

// A bounded breadth-first search from a copy, along the edges that carry its source or its destination.
class Surroundings {
 public:
  Surroundings(const Graph& graph, const Buffers& buffers, NodeId copy)
      : graph_(graph), buffers_(buffers), ends_(buffers.At(copy)) {
    Reach(copy, kNone);
    for (std::size_t next = 0; next < order_.size() && order_.size() < kSearchLimit; ++next)
      Expand(order_[next]);
  }

  const std::vector<NodeId>& nearest_first() const { return order_; }

  // From `id` back to the copy. Empty if the search did not get there.
  std::vector<NodeId> WayFrom(NodeId id) const {
    std::vector<NodeId> way;
    for (; came_from_.contains(id); id = came_from_.at(id)) way.push_back(id);
    return way;
  }

 private:
  bool Carries(Port port) const { return std::ranges::count(ends_, buffers_.Of(port)) > 0; }

  void Reach(NodeId id, NodeId from) {
    if (id != kNone && came_from_.emplace(id, from).second) order_.push_back(id);
  }

  void Expand(NodeId id) {
    for (std::uint32_t k = 0; k < std::min(graph_.operand_count(id), kWidest); ++k) {
      if (const Port source = graph_.source({id, k}); Carries(source)) Reach(source.node, id);
    }
    for (std::uint32_t k = 0; k < std::min(graph_.result_count(id), kWidest); ++k) {
      if (Carries({id, k})) ExpandResult({id, k});
    }
    if (graph_.role(id) == Role::kParameter || graph_.role(id) == Role::kReturn)
      Reach(graph_.wrapper_of(id), id);
    for (const BodyId body : graph_.bodies(id)) {
      const auto parameters = graph_.parameters(body);
      for (const NodeId parameter : parameters.first(std::min<std::size_t>(parameters.size(), kWidest))) {
        if (graph_.result_count(parameter) > 0 && Carries({parameter, 0})) Reach(parameter, id);
      }
    }
  }

  void ExpandResult(Port port) {
    std::uint32_t seen = 0;
    for (const Use use : graph_.uses(port)) {
      if (++seen > kWidest) break;
      Reach(use.node, port.node);
    }
    for (const BodyId body : graph_.bodies(port.node))
      Reach(graph_.returned(body, port.index).node, port.node);
  }

  const Graph& graph_;
  const Buffers& buffers_;
  const std::vector<std::uint32_t> ends_;
  std::vector<NodeId> order_;
  std::map<NodeId, NodeId> came_from_;
};

}  // namespace

Scene Neighbourhood(const Graph& graph, const Buffers& buffers, NodeId copy, const Story& story,
                    const std::vector<ControlEdge>& proposed) {
  Scene scene{.copy = copy, .proposed = proposed};
  scene.proposed.resize(std::min(proposed.size(), kMostProposed));
  for (const Story::Step& step : story.steps) scene.steps.push_back(step.node);
  std::vector<NodeId> wanted = scene.steps;
  for (const ControlEdge edge : scene.proposed) wanted.insert(wanted.end(), {edge.from, edge.to});

  std::set<NodeId> shown;
  const auto show = [&](NodeId id) {
    for (int level = 0; level <= kOuterLevels && graph.contains(id); ++level, id = graph.wrapper_of(id))
      shown.insert(id);
  };
  std::ranges::for_each(wanted, show);
  if (graph.contains(copy) && IsCopy(graph.role(copy))) {
    const Surroundings around(graph, buffers, copy);
    for (const NodeId id : wanted) {
      if (const auto way = around.WayFrom(id); way.size() <= kLongestWay) std::ranges::for_each(way, show);
    }
    const std::vector<NodeId>& nearest = around.nearest_first();
    std::for_each_n(nearest.begin(), std::min(nearest.size(), kNearest), show);
  }
  scene.nodes.assign(shown.begin(), shown.end());
  return scene;
}

}  // namespace copyproof::cli
