#include "fuzz/reduce/simplifications.h"

#include <algorithm>
#include <map>
#include <string>
#include <utility>

#include "graph/parts.h"
#include "graph/traversal.h"

namespace copyproof {
namespace {

bool IsSource(Role role) {
  return role == Role::kInput || role == Role::kParameter || role == Role::kVariable ||
         role == Role::kConstant;
}

bool HasConsumer(const Graph& graph, NodeId id, const std::function<bool(NodeId)>& counts) {
  for (std::uint32_t k = 0; k < graph.result_count(id); ++k) {
    for (const Use use : graph.uses({id, k})) {
      if (counts(use.node)) return true;
    }
  }
  return false;
}

// For each body, the tensor that stands in for any other: its first Data.
std::vector<Port> Anchors(const Graph& graph) {
  std::vector<Port> anchors(graph.body_limit());
  for (const NodeId id : graph.Nodes()) {
    const bool data = graph.role(id) == Role::kInput || graph.role(id) == Role::kParameter;
    Port& anchor = anchors[graph.body_of(id)];
    if (data && graph.result_count(id) > 0 && !anchor.connected()) anchor = {id, 0};
  }
  return anchors;
}

// Where each result's consumers would go without the node. Empty if that would leave one unconnected.
std::vector<Port> PassedThrough(const Graph& graph, NodeId id, std::uint32_t otherwise) {
  std::vector<Port> forward;
  for (std::uint32_t k = 0; k < graph.result_count(id) && otherwise < graph.operand_count(id); ++k) {
    std::uint32_t operand = graph.aliased_operand({id, k});
    if (graph.role(id) == Role::kCopy || graph.role(id) == Role::kLoop) operand = k;
    forward.push_back(graph.source({id, operand == kNone ? otherwise : operand}));
    if (!forward.back().connected()) return {};
  }
  return forward;
}

bool IsStandIn(const Graph& graph, NodeId id, Port anchor) {
  return graph.node(id).type == "Transpose" && graph.operand_count(id) == 1 &&
         graph.source({id, 0}) == anchor;
}

void MakeStandIn(NodeId id, Port anchor, Draft& draft) {
  Draft::Item& item = draft.items[id];
  item.node = {
      .name = item.node.name, .type = "Transpose", .results = std::vector<Result>(item.node.results.size())};
  item.bodies.clear();
  draft.SetSources(id, {anchor});
}

void DropOutput(Use use, Draft& draft) {
  draft.EraseOperand(use);
  for (const auto& [input, output] : std::exchange(draft.reuse.pairs, {})) {
    if (output != use.index) draft.reuse.pairs.emplace(input, output > use.index ? output - 1 : output);
  }
}

// Keeps the order that went through the node, and was worth keeping.
void Bypass(const Graph& graph, NodeId id, std::vector<Port> forward, Draft& draft) {
  ForEachPredecessor(graph, id, [&](NodeId from) {
    if (IsSource(graph.role(from)) && graph.role(from) != Role::kParameter && graph.control_in(from).empty())
      return;
    const bool forwarded = forward.size() == 1 && forward[0].node == from && !graph.HasControl({from, id});
    ForEachSuccessor(graph, id, [&](NodeId to) {
      if (!forwarded || graph.HasControl({id, to})) draft.items[to].after.push_back(from);
    });
  });
  draft.Remove(id, std::move(forward));
}

void DropReturned(const Graph& graph, BodyId body, std::uint32_t result, Draft& draft) {
  const NodeId end = graph.return_node(body);
  if (end == kNone) return;
  if (const Use use = graph.returned(body, result); use.node != kNone) draft.EraseOperand(use);
  for (Operand& operand : draft.items[end].node.operands) {
    if (operand.returns != kNone && operand.returns > result) --operand.returns;
  }
}

void DropOperand(const Graph& graph, Use use, Draft& draft) {
  const Role role = graph.role(use.node);
  if (role == Role::kReturn && graph.body_of(use.node) == kRoot) return DropOutput(use, draft);
  draft.EraseOperand(use);
  if ((role == Role::kCopy || role == Role::kLoop) && use.index < graph.result_count(use.node)) {
    draft.EraseResult({use.node, use.index});
  }
  if (role == Role::kLoop) DropReturned(graph, graph.bodies(use.node)[1], use.index, draft);
  for (const BodyId body : graph.bodies(use.node)) {
    std::vector<Port> other;
    for (const NodeId id : graph.parameters(body)) {
      if (graph.node(id).index != use.index && other.empty()) other = {{id, 0}};
    }
    for (const NodeId id : graph.parameters(body)) {
      if (graph.node(id).index == use.index) draft.Remove(id, other);
      if (graph.node(id).index > use.index) --draft.items[id].node.index;
    }
  }
}

bool MayDropOperand(const Graph& graph, Use use) {
  const Role role = graph.role(use.node);
  if (IsSource(role)) return true;
  if (role == Role::kReturn && graph.body_of(use.node) != kRoot) return false;
  if (role == Role::kView || role == Role::kBranch) return use.index > 0;
  return graph.operand_count(use.node) > 1;
}

void DropResult(const Graph& graph, Port port, Draft& draft) {
  for (const Use use : graph.uses(port))
    draft.items[use.node].sources[use.index].index = port.index == 0 ? 1 : 0;
  draft.EraseResult(port);
  for (const BodyId body : graph.bodies(port.node)) DropReturned(graph, body, port.index, draft);
}

std::string PlainestOperator(const Node& node) {
  const bool unary = node.operands.size() == 1;
  if (node.clobbers) return "HcomAllReduce";
  if (!node.results.empty() && node.results[0].alias != kNone) {
    if (node.results[0].alias != 0) return "Update";  // Assign would write operand 0 too.
    return unary ? "InplaceRelu" : "Assign";
  }
  if (std::ranges::any_of(node.operands, &Operand::writes)) return "Update";
  return unary ? "Transpose" : "MatMul";
}

std::string PlainestType(const Graph& graph, NodeId id) {
  const bool unary = graph.operand_count(id) == 1;
  switch (graph.role(id)) {
    case Role::kWriteBack:
      return "Assign";
    case Role::kInput:
    case Role::kParameter:
      return "Data";
    case Role::kVariable:
    case Role::kConstant:
      return "Variable";
    case Role::kView:
      return graph.node(id).part ? "Slice" : "Reshape";
    case Role::kCopy:
      return unary ? "TensorMove" : "IdentityN";
    case Role::kCall:
      return "PartitionedCall";
    case Role::kBranch:
      return graph.bodies(id).size() == 2 ? "If" : "Case";
    case Role::kLoop:
      return "While";
    case Role::kOperator:
      return PlainestOperator(graph.node(id));
    default:
      return graph.node(id).type;
  }
}

// The node with one marker, attribute or type less, in every way.
std::vector<Node> PlainerNodes(const Graph& graph, NodeId id) {
  const Node& node = graph.node(id);
  std::vector<Node> plainer;
  const auto vary = [&](const auto& change) {
    change(plainer.emplace_back(node));
    if (plainer.back() == node) plainer.pop_back();
  };
  // A write that lost its marker and stayed, by the operator table, would fool a pass for a new reason.
  const OperatorEffect* effect = graph.effect(id);
  const bool writes_by_type = effect != nullptr && (effect->clobbers || !effect->writes.empty() ||
                                                    effect->kind == OperatorKind::kAssign);
  const auto unmark = [&](const auto& change) {
    vary([&](Node& n) {
      change(n);
      if (writes_by_type && n != node) n.type = PlainestOperator(n);
    });
  };
  vary([](Node& n) { n.pinned = false; });
  unmark([](Node& n) { n.clobbers = false; });
  vary([](Node& n) { n.converts = false; });
  vary([](Node& n) { n.rebinds = false; });
  if (node.part) {
    vary([](Node& n) {
      n.part.reset();
      n.type = "Reshape";
    });
    if (const auto window = WindowOf(graph, id))
      vary([&](Node& n) { n.part->offset = window->lowest_offset; });
  }
  for (std::size_t k = 0; k < node.operands.size(); ++k) {
    if (node.operands[k].writes) unmark([&](Node& n) { n.operands[k].writes = false; });
  }
  vary([](Node& n) { n.attributes = {}; });
  for (const auto& entry : node.attributes.entries()) vary([&](Node& n) { n.attributes.Erase(entry.first); });
  vary([](Node& n) { std::ranges::for_each(n.operands, [](Operand& o) { o.special_size = false; }); });
  vary([](Node& n) { std::ranges::for_each(n.results, [](Result& r) { r.type = {}; }); });
  for (std::size_t k = 0; k < node.results.size(); ++k) {
    unmark([&](Node& n) { n.results[k].alias = kNone; });
    vary([&](Node& n) { n.results[k].store.clear(); });
    vary([&](Node& n) { n.results[k].alias_marker = {}; });
    vary([&](Node& n) { n.results[k].store_marker = {}; });
  }
  if (node.clobbers && node.results.size() == 1 && !node.operands.empty()) {
    unmark([](Node& n) {
      n.clobbers = false;
      n.results[0].alias = 0;
    });
  }
  vary([&](Node& n) { n.type = PlainestType(graph, id); });
  return plainer;
}

class Lister {
 public:
  explicit Lister(const Graph& graph) : graph_(graph), anchors_(Anchors(graph)) {}

  std::vector<Simplification> List() {
    const std::vector<NodeId> nodes = graph_.Nodes();
    for (const auto list : {&Lister::Removals, &Lister::Bodies, &Lister::Ports, &Lister::Edges,
                            &Lister::Sources, &Lister::Markers}) {
      for (auto id = nodes.rbegin(); id != nodes.rend(); ++id) (this->*list)(*id);
    }
    Settings();
    return std::move(steps_);
  }

 private:
  void Removals(NodeId id) {
    if (graph_.role(id) == Role::kReturn) return;
    const auto remove = [&](std::vector<Port> forward) {
      steps_.emplace_back([&graph = graph_, id, forward = std::move(forward)](Draft& draft) {
        Bypass(graph, id, forward, draft);
      });
    };
    if (!HasConsumer(graph_, id, [](NodeId) { return true; })) return remove({});
    std::vector<Port> last;
    for (std::uint32_t k = 0; k < std::min(graph_.operand_count(id), 3U); ++k) {
      const std::vector<Port> forward = PassedThrough(graph_, id, k);
      if (!forward.empty() && forward != last) remove(last = forward);
    }
    const Port anchor = anchors_[graph_.body_of(id)];
    if (anchor.connected() && anchor.node != id) remove(std::vector(graph_.result_count(id), anchor));
  }

  void Bodies(NodeId id) {
    const std::span<const BodyId> bodies = graph_.bodies(id);
    for (std::size_t k = 0; k < bodies.size(); ++k) {
      steps_.emplace_back([&graph = graph_, body = bodies[k]](Draft& draft) { Unwrap(graph, body, draft); });
      if (graph_.role(id) != Role::kBranch || bodies.size() < 3) continue;
      steps_.emplace_back([id, body = bodies[k]](Draft& draft) { std::erase(draft.items[id].bodies, body); });
    }
    const Role role = graph_.role(id);
    const Port anchor = anchors_[graph_.body_of(id)];
    if (anchor.connected() && (IsWrapper(role) || role == Role::kVariable || role == Role::kConstant)) {
      steps_.emplace_back([id, anchor](Draft& draft) { MakeStandIn(id, anchor, draft); });
    }
  }

  void Ports(NodeId id) {
    for (std::uint32_t k = graph_.operand_count(id); k-- > 0;) {
      if (!MayDropOperand(graph_, {id, k})) continue;
      steps_.emplace_back([&graph = graph_, id, k](Draft& draft) { DropOperand(graph, {id, k}, draft); });
    }
    if (graph_.role(id) == Role::kCopy || graph_.role(id) == Role::kLoop || graph_.result_count(id) < 2)
      return;
    for (std::uint32_t k = graph_.result_count(id); k-- > 0;) {
      steps_.emplace_back([&graph = graph_, id, k](Draft& draft) { DropResult(graph, {id, k}, draft); });
    }
  }

  void Edges(NodeId id) {
    if (graph_.control_in(id).size() > 2)
      steps_.emplace_back([id](Draft& draft) { draft.items[id].after.clear(); });
    for (const NodeId from : graph_.control_in(id)) {
      steps_.emplace_back([id, from](Draft& draft) { std::erase(draft.items[id].after, from); });
    }
  }

  void Sources(NodeId id) {
    const Port anchor = anchors_[graph_.body_of(id)];
    for (std::uint32_t k = 0; k < graph_.operand_count(id) && !IsSource(graph_.role(id)); ++k) {
      const auto connect = [&](Port port) {
        steps_.emplace_back([id, k, port](Draft& draft) { draft.items[id].sources[k] = port; });
      };
      const Port source = graph_.source({id, k});
      if (anchor.connected() && source != anchor) connect(anchor);
      if (!source.connected() || IsSource(graph_.role(source.node)) || IsMerge(graph_, source.node)) continue;
      const std::vector<Port> further = PassedThrough(graph_, source.node, 0);
      if (!further.empty() && further[source.index] != anchor) connect(further[source.index]);
    }
  }

  void Markers(NodeId id) {
    for (Node& node : PlainerNodes(graph_, id)) {
      steps_.emplace_back([id, node = std::move(node)](Draft& draft) { draft.items[id].node = node; });
    }
  }

  void Settings() {
    for (const auto& pair : graph_.reuse().pairs) {
      steps_.emplace_back([pair](Draft& draft) { draft.reuse.pairs.erase(pair); });
    }
    for (const std::uint32_t input : graph_.reuse().donated) {
      steps_.emplace_back([input](Draft& draft) { draft.reuse.donated.erase(input); });
    }
    for (const auto& option : graph_.options()) {
      if (option.first == kPairOption || option.first == kDonateOption) continue;
      steps_.emplace_back([key = option.first](Draft& draft) { draft.options.erase(key); });
    }
    for (BodyId body = 0; body < graph_.body_limit(); ++body) {
      if (graph_.body(body).attributes.entries().empty()) continue;
      steps_.emplace_back([body](Draft& draft) { draft.scopes[body].body.attributes = {}; });
    }
  }

  const Graph& graph_;
  std::vector<Port> anchors_;
  std::vector<Simplification> steps_;
};

std::string_view NamePrefix(const Graph& graph, NodeId id) {
  constexpr std::string_view kByRole[] = {"x", "d", "s", "k", "v", "m", "f", "n", "c", "c", "c", "out", "w"};
  bool writes = graph.result_count(id) > 0 && graph.aliased_operand({id, 0}) != kNone;
  for (std::uint32_t k = 0; k < graph.operand_count(id); ++k) writes = writes || graph.writes({id, k});
  if (graph.role(id) == Role::kOperator && writes) return "w";
  return kByRole[static_cast<std::size_t>(graph.role(id))];
}

void RenumberInputs(const Graph& graph, Draft& draft) {
  std::map<std::uint32_t, std::uint32_t> numbers;
  for (const NodeId id : graph.NodesIn(kRoot)) {
    std::uint32_t& index = draft.items[id].node.index;
    if (graph.role(id) == Role::kInput && index != kNone)
      index = numbers.emplace(index, numbers.size()).first->second;
  }
  draft.reuse = {};
  for (const std::uint32_t input : graph.reuse().donated) draft.reuse.donated.insert(numbers[input]);
  for (const auto& [input, output] : graph.reuse().pairs) draft.reuse.pairs.emplace(numbers[input], output);
}

}  // namespace

std::vector<Simplification> Simplifications(const Graph& graph) { return Lister(graph).List(); }

bool RemoveMany(const Graph& graph, std::span<const NodeId> nodes, bool bypass, Draft& draft) {
  const std::vector<Port> anchors = Anchors(graph);
  const NodeId end = graph.return_node(kRoot);
  std::vector<bool> doomed(graph.node_limit());
  for (const NodeId id : nodes)
    doomed[id] = graph.role(id) != Role::kReturn && anchors[graph.body_of(id)].node != id;
  bool changed = false;
  for (std::uint32_t k = graph.output_count(); k-- > 0 && !bypass;) {
    const Port source = graph.source({end, k});
    if (!source.connected() || !doomed[source.node] || draft.items[end].sources.size() == 1) continue;
    DropOutput({end, k}, draft);
    changed = true;
  }
  const auto stays = [&](NodeId consumer) { return bypass || !doomed[consumer]; };
  for (const NodeId id : nodes) {
    if (!doomed[id]) continue;
    const Port anchor = anchors[graph.body_of(id)];
    std::vector<Port> forward = bypass ? PassedThrough(graph, id, 0) : std::vector<Port>();
    if (!forward.empty() || !HasConsumer(graph, id, stays)) {
      draft.Remove(id, std::move(forward));
    } else if (!bypass && anchor.connected() && !IsSource(graph.role(id)) && !IsStandIn(graph, id, anchor)) {
      MakeStandIn(id, anchor, draft);
    } else {
      continue;
    }
    changed = true;
  }
  return changed;
}

void Unwrap(const Graph& graph, BodyId body, Draft& draft) {
  const NodeId wrapper = graph.body(body).wrapper;
  const BodyId outer = graph.body_of(wrapper);
  std::map<std::string, NodeId> taken;
  for (const NodeId id : graph.NodesIn(outer)) taken.emplace(graph.node(id).name, id);
  for (const NodeId id : graph.NodesIn(body)) {
    Draft::Item& item = draft.items[id];
    const auto namesake = taken.find(item.node.name);
    if (graph.role(id) == Role::kParameter) {
      draft.Remove(id, {graph.source({wrapper, item.node.index})});
    } else if (graph.role(id) == Role::kReturn) {
      draft.Remove(id);
    } else if (namesake != taken.end() && graph.role(id) == Role::kVariable) {
      draft.Remove(id, {{namesake->second, 0}});
    } else {
      if (namesake != taken.end()) item.node.name = draft.FreshName(item.node.name);
      draft.MoveTo(id, outer);
      for (const NodeId from : graph.control_in(wrapper)) item.after.push_back(from);
      ForEachSuccessor(graph, wrapper, [&](NodeId to) { draft.items[to].after.push_back(id); });
    }
  }
  std::vector<Port> results;
  for (std::uint32_t k = 0; k < graph.result_count(wrapper); ++k) {
    const Use returned = graph.role(wrapper) == Role::kLoop ? Use{wrapper, k} : graph.returned(body, k);
    results.push_back(returned.node == kNone ? Port{} : graph.source(returned));
  }
  Bypass(graph, wrapper, std::move(results), draft);
}

Graph Renamed(const Graph& original) {
  const Graph graph = Sorted(original);
  Draft draft(graph);
  std::map<std::string_view, std::uint32_t> counts;
  const auto fresh = [&](std::string_view prefix) {
    return std::string(prefix) + std::to_string(counts[prefix]++);
  };
  std::map<std::string, std::string> variables;
  const auto variable = [&](const std::string& name) {
    const auto [found, is_new] = variables.try_emplace(name);
    return is_new ? found->second = fresh("s") : found->second;
  };
  for (const NodeId id : graph.Nodes()) {
    std::string& name = draft.items[id].node.name;
    const bool storage = graph.role(id) == Role::kVariable || graph.role(id) == Role::kConstant;
    name = storage ? variable(name) : fresh(NamePrefix(graph, id));
    if (graph.role(id) == Role::kReturn) name = draft.PlainReturnName(graph.body_of(id));
    std::ranges::sort(draft.items[id].after);
  }
  for (Draft::Item& item : draft.items) {
    for (Result& result : item.node.results) {
      if (result.store.empty()) continue;
      const NodeId input = graph.InputNamed(result.store);
      result.store = input == kNone ? variable(result.store) : draft.items[input].node.name;
    }
  }
  for (Draft::Scope& scope : draft.scopes) scope.body.name.clear();
  RenumberInputs(graph, draft);
  return draft.Build().value();
}

}  // namespace copyproof
