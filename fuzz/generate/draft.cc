#include "fuzz/generate/draft.h"

#include <algorithm>
#include <charconv>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "graph/formats/notation/defaults.h"
#include "graph/traversal.h"

namespace copyproof {
namespace {

std::uint32_t TrailingNumber(std::string_view name) {
  name.remove_prefix(name.find_last_not_of("0123456789") + 1);
  std::uint32_t number = 0;
  std::from_chars(name.data(), name.data() + name.size(), number);
  return number;
}

std::size_t PlaceInWrapper(const Draft& draft, BodyId body) {
  const std::vector<BodyId>& bodies = draft.items[draft.scopes[body].body.wrapper].bodies;
  return std::ranges::find(bodies, body) - bodies.begin();
}

// Returns the new id of each item; kNone for one that is removed, or lies within one that is.
std::vector<NodeId> AddNodes(const Draft& draft, Graph& graph) {
  struct Pending {
    NodeId item;
    BodyId into;
  };
  std::vector<Pending> stack;
  const auto open = [&](BodyId scope, BodyId into) {
    graph.SetBodyName(into, draft.scopes[scope].body.name);
    graph.body_attributes(into) = draft.scopes[scope].body.attributes;
    const std::vector<NodeId>& items = draft.scopes[scope].items;
    for (const bool returns : {true, false}) {
      for (auto id = items.rbegin(); id != items.rend(); ++id) {
        const Draft::Item& item = draft.items[*id];
        if (item.removed || item.body != scope) continue;
        if ((item.node.type == "NetOutput") == returns) stack.push_back({*id, into});
      }
    }
  };
  std::vector<NodeId> ids(draft.items.size(), kNone);
  open(kRoot, kRoot);
  while (!stack.empty()) {
    const auto [id, into] = stack.back();
    stack.pop_back();
    const Draft::Item& item = draft.items[id];
    ids[id] = graph.AddNode(into, item.node);
    for (std::size_t k = 0; k < item.bodies.size(); ++k) graph.AddBody(ids[id]);
    for (std::size_t k = item.bodies.size(); k-- > 0;) open(item.bodies[k], graph.bodies(ids[id])[k]);
  }
  return ids;
}

// Empty if the port dangles.
std::optional<Port> Resolve(const Draft& draft, Port port) {
  for (std::size_t hops = 0; hops <= draft.items.size(); ++hops) {
    if (!port.connected()) return port;
    const Draft::Item& item = draft.items[port.node];
    if (!item.removed) return port.index < item.node.results.size() ? std::optional(port) : std::nullopt;
    if (port.index >= item.forward.size()) break;
    port = item.forward[port.index];
  }
  return std::nullopt;
}

bool AddEdges(const Draft& draft, const std::vector<NodeId>& ids, Graph& graph) {
  for (NodeId id = 0; id < ids.size(); ++id) {
    if (ids[id] == kNone) continue;
    const Draft::Item& item = draft.items[id];
    for (std::uint32_t k = 0; k < item.sources.size(); ++k) {
      const std::optional<Port> source = Resolve(draft, item.sources[k]);
      if (!source || (source->connected() && ids[source->node] == kNone)) return false;
      if (source->connected()) graph.Connect({ids[id], k}, {ids[source->node], source->index});
    }
    for (const NodeId from : item.after) {
      if (ids[from] != kNone) graph.AddControl({ids[from], ids[id]});
    }
  }
  return true;
}

Options OptionsThatFit(const Draft& draft, const Graph& graph) {
  std::set<std::uint32_t> inputs;
  std::uint32_t outputs = 0;
  for (const NodeId id : graph.NodesIn(kRoot)) {
    inputs.insert(graph.node(id).index);
    if (graph.node(id).type == "NetOutput") outputs = graph.operand_count(id);
  }
  Reuse reuse = draft.reuse;
  std::erase_if(reuse.donated, [&](std::uint32_t input) { return !inputs.contains(input); });
  std::erase_if(reuse.pairs,
                [&](auto pair) { return !inputs.contains(pair.first) || pair.second >= outputs; });
  Options options = draft.options;
  reuse.WriteTo(options);
  return options;
}

}  // namespace

Draft::Draft(const Graph& graph)
    : items(graph.node_limit()),
      scopes(graph.body_limit()),
      options(graph.options()),
      reuse(graph.reuse()),
      operators(graph.shared_operators()) {
  for (BodyId body = 0; body < graph.body_limit(); ++body)
    scopes[body] = {graph.body(body), graph.NodesIn(body)};
  for (NodeId id = 0; id < graph.node_limit(); ++id) {
    Item& item = items[id];
    item = {.node = graph.node(id), .body = graph.body_of(id), .removed = !graph.contains(id)};
    for (std::uint32_t k = 0; k < graph.operand_count(id); ++k) item.sources.push_back(graph.source({id, k}));
    item.after.assign(graph.control_in(id).begin(), graph.control_in(id).end());
    item.bodies.assign(graph.bodies(id).begin(), graph.bodies(id).end());
    next_number = std::max(next_number, std::uint64_t{TrailingNumber(item.node.name)} + 1);
  }
}

std::string Draft::FreshName(std::string_view prefix) { return fmt::format("{}{}", prefix, next_number++); }

NodeId Draft::Add(BodyId body, std::string_view prefix, std::string type, std::vector<Port> sources,
                  std::uint32_t results) {
  const auto id = static_cast<NodeId>(items.size());
  items.push_back({.node = {.name = FreshName(prefix), .type = std::move(type)}, .body = body});
  items[id].node.results.resize(results);
  SetSources(id, std::move(sources));
  scopes[body].items.push_back(id);
  return id;
}

NodeId Draft::AddData(BodyId body, std::uint32_t index) {
  const NodeId id = Add(body, body == kRoot ? "x" : "d", "Data", {});
  items[id].node.index = index;
  return id;
}

NodeId Draft::AddReturn(BodyId body, std::vector<Port> sources) {
  const NodeId id = Add(body, "out", "NetOutput", std::move(sources), 0);
  items[id].node.name = PlainReturnName(body);
  const NodeId wrapper = scopes[body].body.wrapper;
  if (wrapper == kNone || !formats::ReturnsByPosition(&items[wrapper].node, PlaceInWrapper(*this, body)))
    return id;
  for (std::uint32_t k = 0; k < items[id].sources.size(); ++k) items[id].node.operands[k].returns = k;
  return id;
}

std::string Draft::PlainReturnName(BodyId body) const {
  if (body == kRoot) return formats::DefaultReturnName(nullptr, 0);
  return formats::DefaultReturnName(&items[scopes[body].body.wrapper].node, PlaceInWrapper(*this, body));
}

BodyId Draft::AddBody(NodeId wrapper) {
  items[wrapper].bodies.push_back(static_cast<BodyId>(scopes.size()));
  scopes.push_back({.body = {.wrapper = wrapper}});
  return items[wrapper].bodies.back();
}

void Draft::SetSources(NodeId id, std::vector<Port> sources) {
  items[id].node.operands.resize(sources.size());
  items[id].sources = std::move(sources);
}

void Draft::Remove(NodeId id, std::vector<Port> forward) {
  items[id].removed = true;
  items[id].forward = std::move(forward);
}

void Draft::MoveTo(NodeId id, BodyId body) {
  items[id].body = body;
  scopes[body].items.push_back(id);
}

void Draft::EraseOperand(Use use) {
  Item& item = items[use.node];
  item.sources.erase(item.sources.begin() + use.index);
  item.node.operands.erase(item.node.operands.begin() + use.index);
  for (Result& result : item.node.results) {
    if (result.alias == use.index) {
      result.alias = kNone;
      result.alias_marker = {};
    } else if (result.alias != kNone && result.alias > use.index) {
      --result.alias;
    }
  }
}

void Draft::EraseResult(Port port) {
  std::vector<Result>& results = items[port.node].node.results;
  results.erase(results.begin() + port.index);
  for (const NodeId id : scopes[items[port.node].body].items) {
    for (Port& source : items[id].sources) {
      if (source.node != port.node || source.index < port.index) continue;
      source.index = source.index == port.index ? kNone : source.index - 1;
    }
  }
}

std::optional<Graph> Draft::Build() const {
  Graph graph;
  if (operators) graph.SetOperators(operators);
  if (!AddEdges(*this, AddNodes(*this, graph), graph)) return std::nullopt;
  graph.SetOptions(OptionsThatFit(*this, graph));
  if (!graph.Finish()) return std::nullopt;
  return graph;
}

Graph Sorted(const Graph& graph) {
  Draft draft(graph);
  for (Draft::Scope& scope : draft.scopes) scope.items.clear();
  for (const NodeId id : TopologicalOrder(graph)) draft.scopes[graph.body_of(id)].items.push_back(id);
  return draft.Build().value();
}

}  // namespace copyproof
