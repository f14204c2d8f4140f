#include "fuzz/differential/links.h"

#include <algorithm>
#include <map>
#include <utility>
#include <variant>
#include <vector>

#include "verifier/matching.h"

namespace copyproof {
namespace {

using Links = std::set<std::string_view>;

// A write that none of GE's markers shows: it is known from the operator table, or from `writes`.
constexpr std::string_view kUnmarked = "unmarked-write";

std::string_view AliasLink(Role role, const Result& result) {
  if (role == Role::kView) return "view";
  if (result.alias == kNone) return kUnmarked;
  return result.alias_marker == AliasMarker::kReuseInput ? "reuse" : "";
}

std::string_view WrapperLink(Role role) {
  if (role == Role::kCall) return "call";
  return role == Role::kLoop ? "loop" : "branch";
}

// Results as vertices. An edge joins two that can be one buffer, and a loop marks one.
class Sharing {
 public:
  // `deleted` is sorted.
  Sharing(const Graph& graph, const std::vector<NodeId>& deleted)
      : graph_(graph), edges_(graph.port_limit()) {
    for (const NodeId id : graph.Nodes()) {
      const bool gone = std::ranges::binary_search(deleted, id);
      for (std::uint32_t k = 0; k < graph.result_count(id); ++k) {
        AddAliases({id, k});
        AddStorage({id, k}, gone);
      }
      for (std::uint32_t k = 0; k < graph.operand_count(id); ++k) {
        if (graph.writes({id, k})) Mark(graph.source({id, k}), graph.clobbers(id) ? "clobber" : kUnmarked);
      }
    }
    for (const auto& [input, output] : graph.reuse().pairs) {
      Mark(storage_[input].first, "paired-input");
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

  void AddAliases(Port port) {
    const Node& node = graph_.node(port.node);
    const Role role = graph_.role(port.node);
    if (const std::uint32_t operand = graph_.aliased_operand(port); operand != kNone) {
      Join(port, graph_.source({port.node, operand}), AliasLink(role, node.results[port.index]));
    }
    if (role == Role::kParameter) {
      const NodeId wrapper = graph_.wrapper_of(port.node);
      Join(port, graph_.source({wrapper, node.index}), WrapperLink(graph_.role(wrapper)));
    }
    if (role == Role::kLoop) Join(port, graph_.source({port.node, port.index}), "loop");
    for (const BodyId body : graph_.bodies(port.node)) {
      const Use returned = graph_.returned(body, port.index);
      if (returned.node != kNone) Join(port, graph_.source(returned), WrapperLink(role));
    }
  }

  void AddStorage(Port port, bool gone) {
    const std::string_view store = graph_.store(port);
    const Role role = graph_.role(port.node);
    if (role == Role::kConstant) Mark(port, "constant");
    if (store.empty() && role != Role::kInput && role != Role::kVariable) return;
    const NodeId input = role == Role::kInput ? port.node : graph_.InputNamed(store);
    const std::string_view name = store.empty() ? graph_.node(port.node).name : store;
    const bool numbered = input != kNone && graph_.node(input).index != kNone;
    Storage& storage = storage_[numbered ? StorageName(graph_.node(input).index) : StorageName(name)];
    if (!storage.first.connected()) storage.first = port;
    Join(port, storage.first, "");
    if (!store.empty()) {
      Mark(port, gone ? "own-store" : "store");
    } else if (std::exchange(storage.has_node, true)) {
      Mark(port, "twin");
    }
  }

  using StorageName = std::variant<std::uint32_t, std::string_view>;  // Of an input or a variable.
  struct Storage {
    Port first;
    bool has_node = false;
  };

  const Graph& graph_;
  std::vector<std::vector<std::pair<Port, std::string_view>>> edges_;
  std::map<StorageName, Storage> storage_;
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
