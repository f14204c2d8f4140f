#include "fuzz/differential/links.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "graph/matching.h"
#include "reference/analysis/flow.h"

namespace copyproof {
namespace {

using Links = std::set<std::string_view>;

// A write that none of GE's markers shows: it is known from the operator table, or from `writes`.
constexpr std::string_view kUnmarked = "unmarked-write";

// How a result comes by the buffer of an operand.
std::string_view LinkInto(const Graph& graph, Port port) {
  Role role = graph.role(port.node);
  if (role == Role::kParameter) role = graph.role(graph.wrapper_of(port.node));
  if (role == Role::kView) return "view";
  if (role == Role::kCall) return "call";
  if (role == Role::kLoop) return "loop";
  if (role == Role::kBranch) return "branch";
  const Result& result = graph.node(port.node).results[port.index];
  if (result.alias == kNone) return kUnmarked;
  return result.alias_marker == AliasMarker::kReuseInput ? "reuse" : "";
}

// Results as vertices. An edge joins two that can be one buffer, and a loop marks one.
class Sharing {
 public:
  // `deleted` is sorted.
  Sharing(const Graph& graph, const std::vector<NodeId>& deleted)
      : graph_(graph), edges_(graph.port_limit()) {
    const BufferFlow flow(graph);
    ForEachPort(graph, [&](Port port) {
      for (const Use feed : flow.feeds(port)) Join(port, graph.source(feed), LinkInto(graph, port));
      if (graph.role(port.node) == Role::kLoop) JoinReturned(port);
      for (const Use use : graph.uses(port)) {
        if (graph.writes(use)) Mark(port, graph.node(use.node).clobbers ? "clobber" : kUnmarked);
      }
    });
    for (LastingId buffer = 0; buffer < graph.lasting_buffers().size(); ++buffer) {
      JoinLasting(flow.ports_of(buffer), deleted);
    }
    for (const auto& [input, output] : graph.reuse().pairs) {
      for (const Port port : flow.ports_of(graph.lasting_input(input))) Mark(port, "paired-input");
      Mark(graph.source({graph.return_node(kRoot), output}), "paired-output");
    }
  }

  void Join(Port a, Port b, std::string_view link) {
    if (!a.connected() || !b.connected()) return;
    edges_[graph_.port_number(a)].push_back({b, link});
    edges_[graph_.port_number(b)].push_back({a, link});
  }

  Links LinksFrom(std::vector<Port> open) const {
    Links links;
    std::vector<bool> reached(edges_.size());
    std::erase(open, Port{});
    while (!open.empty()) {
      const std::uint32_t number = graph_.port_number(open.back());
      open.pop_back();
      if (reached[number]) continue;
      reached[number] = true;
      for (const auto& [other, link] : edges_[number]) {
        open.push_back(other);
        if (!link.empty()) links.insert(link);
      }
    }
    return links;
  }

 private:
  void Mark(Port port, std::string_view link) { Join(port, port, link); }

  void JoinReturned(Port slot) {
    for (const BodyId body : graph_.bodies(slot.node)) {
      const Use returned = graph_.returned(body, slot.index);
      if (returned.node != kNone) Join(slot, graph_.source(returned), "loop");
    }
  }

  void JoinLasting(std::span<const Port> ports, const std::vector<NodeId>& deleted) {
    bool has_node = false;
    for (const Port port : ports) {
      Join(port, ports.front(), "");
      if (graph_.role(port.node) == Role::kConstant) {
        Mark(port, "constant");
      } else if (!graph_.store(port).empty()) {
        Mark(port, std::ranges::binary_search(deleted, port.node) ? "own-store" : "store");
      } else if (std::exchange(has_node, true)) {
        Mark(port, "twin");
      }
    }
  }

  const Graph& graph_;
  std::vector<std::vector<std::pair<Port, std::string_view>>> edges_;
};

}  // namespace

bool IsAboutBuffers(Obligation obligation) {
  return obligation != Obligation::kOrder && obligation != Obligation::kProtected &&
         obligation != Obligation::kLayout;
}

Links LinksOf(const Graph& before, const Graph& after, const Counterexample& counterexample) {
  const Expected<Matching> matching = Match(before, after);
  if (!matching || !IsAboutBuffers(counterexample.obligation)) return {};
  std::vector<NodeId> deleted = before.Nodes();
  std::erase_if(deleted, [&](NodeId id) { return matching->in_after[id] != kNone; });
  Sharing sharing(before, deleted);
  std::vector<Port> sources;
  std::vector<Port> destinations;
  for (const NodeId id : deleted) {
    const bool blamed = counterexample.copy.empty() || before.node(id).name == counterexample.copy;
    for (std::uint32_t k = 0; k < before.result_count(id); ++k) {
      if (blamed) {
        sources.push_back(before.source({id, k}));
        destinations.push_back({id, k});
      } else {
        sharing.Join({id, k}, before.source({id, k}), "");
      }
    }
  }
  // Tracing a source up through views, and following a result down through them, are separate code in any
  // pass.
  Links links = sharing.LinksFrom(std::move(sources));
  if (links.erase("view") != 0) links.insert("source-view");
  links.merge(sharing.LinksFrom(std::move(destinations)));
  if (links.erase("view") != 0) links.insert("result-view");
  return links;
}

}  // namespace copyproof
