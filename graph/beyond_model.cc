#include "graph/beyond_model.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>

#include <fmt/format.h>

#include "graph/attribute_names.h"
#include "graph/dataflow_control.h"
#include "graph/traversal.h"

namespace copyproof {
namespace {

bool IsDataflowControl(Construct construct) {
  return construct == Construct::kSwitch || construct == Construct::kMerge ||
         construct == Construct::kEnter || construct == Construct::kExit ||
         construct == Construct::kNextIteration;
}

bool SlicesOneBuffer(const Graph& graph, NodeId id) {
  const Attributes& attributes = graph.node(id).attributes;
  const bool packed = attributes.IsTrue(attr::kNoPaddingContinuousInput) ||
                      attributes.IsTrue(attr::kNoPaddingContinuousOutput);
  return graph.construct(id) == Construct::kSlices ||
         (packed && (attributes.IsTrue(attr::kOutputReuseInput) || attributes.IsTrue(attr::kNoTask)));
}

bool ReturnsEveryResult(const Graph& graph, NodeId wrapper) {
  for (std::uint32_t k = 0; k < graph.result_count(wrapper); ++k) {
    for (const BodyId body : graph.bodies(wrapper)) {
      if (graph.returned(body, k).node == kNone && !graph.uses({wrapper, k}).empty()) return false;
    }
  }
  return true;
}

bool IsMistyped(const Attributes& attributes, std::string_view flag) {
  return attributes.Find(flag) != nullptr && attributes.Get<bool>(flag) == nullptr;
}

// GE binds a body's RefData by a control edge from a Data, and we by its index.
bool IsBoundTwice(const Graph& graph, NodeId id) {
  return graph.construct(id) == Construct::kRefData && graph.role(id) == Role::kParameter &&
         std::ranges::any_of(graph.control_in(id), [&](NodeId from) {
           return graph.role(from) == Role::kParameter && graph.node(from).index != graph.node(id).index;
         });
}

// The flag of the graph that holds a loop says that it rebinds. Any other flag on it leaves that in doubt.
bool MayBeDynamic(const Graph& graph, NodeId loop) {
  const auto dynamic = [&](BodyId body) {
    const Attributes& attributes = graph.body(body).attributes;
    return attributes.IsTrue(attr::kDynamicGraph) || IsMistyped(attributes, attr::kDynamicGraph);
  };
  return dynamic(graph.body_of(loop)) || std::ranges::any_of(graph.bodies(loop), dynamic) ||
         graph.node(loop).attributes.IsTrue(attr::kUnknownShape);
}

// Each of these gives a clause about the node, or nothing.
std::optional<std::string> DoubtfulAttribute(const Attributes& attributes) {
  if (attributes.entries().empty()) return std::nullopt;
  if (const auto* told = attributes.Get<std::string>(attr::kBeyondModel)) return *told;
  for (const std::string_view flag :
       {attr::kNoPaddingContinuousInput, attr::kNoPaddingContinuousOutput, attr::kOutputReuseInput,
        attr::kNoTask, attr::kReference, attr::kUnknownShape}) {
    if (IsMistyped(attributes, flag))
      return fmt::format("has an attribute {} that is neither true nor false", flag);
  }
  return std::nullopt;
}

std::optional<std::string> UnknownStructure(const Graph& graph, NodeId id) {
  const Role role = graph.role(id);
  const Construct construct = graph.construct(id);
  if (IsBoundTwice(graph, id))
    return "stands for one operand by its index, and for another by a control edge";
  if (SlicesOneBuffer(graph, id)) return "joins tensors as slices of one buffer";
  if (role == Role::kBranch && construct != Construct::kBranch)
    return "runs its bodies in a way that the model does not describe";
  if ((role == Role::kCall || role == Role::kBranch) && !ReturnsEveryResult(graph, id))
    return "has a result that a body does not return";
  if (role == Role::kLoop && !graph.rebinds(id) && MayBeDynamic(graph, id))
    return "may be a dynamic loop, so it is not known whether it rebinds its slots";
  if (graph.node(id).part && graph.size(Port{id, 0}).conflict)
    return "takes a part of a tensor that is tied to one that may have another element count or width";
  if (role != Role::kOperator) return std::nullopt;
  if (IsData(construct)) return "is bound to no operand of its wrapper";
  if (construct == Construct::kCall || construct == Construct::kBranch || construct == Construct::kLoop)
    return "has no bodies in this file";
  const bool view = graph.effect(id) != nullptr && graph.effect(id)->kind == OperatorKind::kView;
  if (construct == Construct::kVariable || construct == Construct::kConstant ||
      (view && graph.operand_count(id) > 0))
    return fmt::format("wraps a {}, and may share its buffer", EffectiveType(graph.node(id)));
  return std::nullopt;
}

std::optional<std::string> UnreadMarker(const Graph& graph, NodeId id) {
  const Node& node = graph.node(id);
  const Role role = graph.role(id);
  if (role == Role::kOperator || role == Role::kWriteBack || role == Role::kReturn) return std::nullopt;
  const bool marked = node.clobbers || std::ranges::any_of(node.operands, &Operand::writes);
  if (marked && !node.operands.empty())
    return "is marked as overwriting an operand, which the model reads on operators only";
  for (std::uint32_t k = 0; k < node.results.size() && role != Role::kCopy; ++k) {
    const std::uint32_t alias = node.results[k].alias;
    const std::uint32_t read = role == Role::kLoop ? k : graph.aliased_operand({id, k});
    if (alias != kNone && alias != read && graph.source({id, alias}).connected())
      return fmt::format(
          "marks result {} as operand {}'s buffer, which the model does not read on such a node", k, alias);
  }
  return std::nullopt;
}

std::optional<std::string> UnexplainedWrite(const Graph& graph, NodeId id) {
  const Node& node = graph.node(id);
  const OperatorEffect* effect = graph.effect(id);
  const bool ordinary = graph.role(id) == Role::kOperator || IsCopy(graph.role(id));
  if (!ordinary || (effect != nullptr && !effect->built_in && !effect->handle)) return std::nullopt;
  const auto advise = [&](std::string_view sign, std::string_view declaration) {
    return fmt::format("{}; if you know what it does, declare that with --effects, as in '{}: {}'", sign,
                       EffectiveType(node), declaration);
  };
  if (effect != nullptr && effect->handle)
    return advise("works on state behind a resource handle", "writes 0");
  bool aliases = false;
  bool writes = false;
  bool doubts = false;
  for (std::uint32_t k = 0; k < node.results.size(); ++k)
    aliases = aliases || graph.aliased_operand({id, k}) != kNone;
  for (std::uint32_t k = 0; k < node.operands.size(); ++k) {
    writes = writes || graph.writes({id, k});
    doubts = doubts || graph.may_write({id, k});
  }
  if (node.attributes.IsTrue(attr::kOutputReuseInput) && !node.operands.empty())
    return advise("has a result inside its operand's buffer (_output_reuse_input)", "inout 0");
  if (node.attributes.IsTrue(attr::kReference) && !aliases && !node.operands.empty())
    return advise("is marked 'reference', and does not say which result is which operand", "inout 0");
  if (effect == nullptr && !node.operands.empty() && node.results.empty() && !writes)
    return advise("has operands and no result, so it most likely writes one", "writes 0");
  const auto returns = [](const WrittenPort& port) { return port.dynamic && port.result != kNone; };
  if (doubts && std::ranges::any_of(effect->writes, returns))
    return "returns a list of its operands, and has no port names that say which; mark each with 'inout'";
  return std::nullopt;
}

bool DefeatsPlacement(const Graph& graph, NodeId id) { return graph.node(id).part || graph.rebinds(id); }

// A wrapper's results come when the walk has left its bodies.
std::vector<Port> PortsAfterTheirFeeds(const Graph& graph) {
  std::vector<Port> ports;
  std::vector<NodeId> open;
  const auto close_down_to = [&](NodeId wrapper) {
    for (; !open.empty() && open.back() != wrapper; open.pop_back()) {
      for (std::uint32_t k = 0; k < graph.result_count(open.back()); ++k) ports.push_back({open.back(), k});
    }
  };
  for (const NodeId id : TopologicalOrder(graph)) {
    close_down_to(graph.wrapper_of(id));
    open.push_back(id);
  }
  close_down_to(kNone);
  return ports;
}

std::string Naming(const Node& node, std::string_view clause) {
  return fmt::format("{} '{}' {}", node.type, node.name, clause);
}

}  // namespace

BeyondModel::BeyondModel(const Graph& graph)
    : nodes_(graph.node_limit(), kNone), root_return_(graph.return_node(kRoot)) {
  MarkDataflowControl(graph);
  for (const NodeId id : graph.Nodes()) {
    std::optional<std::string> clause = DoubtfulAttribute(graph.node(id).attributes);
    if (!clause) clause = UnknownStructure(graph, id);
    if (!clause) clause = UnreadMarker(graph, id);
    if (!clause) clause = UnexplainedWrite(graph, id);
    if (clause) nodes_[id] = AddCause(Naming(graph.node(id), *clause));
    MarkDoubtfulOperands(graph, id);
  }
  // Unbound Data may be any operand of its wrapper, or of a wrapper further out, if it is used at all.
  for (const NodeId id : graph.Nodes()) {
    const bool unbound = nodes_[id] != kNone && graph.role(id) == Role::kOperator &&
                         graph.body_of(id) != kRoot && IsData(graph.construct(id));
    if (unbound && graph.result_count(id) > 0 && !graph.uses({id, 0}).empty())
      nodes_[graph.wrapper_of(id)] = nodes_[id];
  }
  MarkStrayStores(graph);
  // A wrapper's id is below those of the nodes in its bodies.
  for (const NodeId id : graph.Nodes()) {
    if (nodes_[id] == kNone && graph.body_of(id) != kRoot) nodes_[id] = nodes_[graph.wrapper_of(id)];
  }
  MarkOverlappingPairs(graph);
  MarkUnplaceablePairs(graph);
}

const std::string* BeyondModel::OfUse(Use use) const {
  if (const auto found = uses_.find(use); found != uses_.end()) return Cause(found->second);
  return use.node == root_return_ ? nullptr : OfNode(use.node);
}

void BeyondModel::MarkDoubtfulOperands(const Graph& graph, NodeId id) {
  std::uint32_t cause = kNone;
  for (Use use = {id, 0}; use.index < graph.operand_count(id); ++use.index) {
    if (!graph.may_write(use)) continue;
    if (cause == kNone) {
      cause = AddCause(Naming(graph.node(id),
                              "writes a list of its operands, and has no port names that say where the list "
                              "ends; mark each with 'writes'"));
    }
    uses_[use] = cause;
  }
}

std::uint32_t BeyondModel::AddCause(std::string cause) {
  causes_.push_back(std::move(cause));
  return static_cast<std::uint32_t>(causes_.size() - 1);
}

// The model runs each node once, so a node that may run more or less often is marked.
void BeyondModel::MarkDataflowControl(const Graph& graph) {
  for (const NodeId id : graph.Nodes()) {
    if (IsDataflowControl(graph.construct(id)))
      nodes_[id] = AddCause(Naming(graph.node(id), "is Switch/Merge-style control flow"));
  }
  if (causes_.empty()) return;
  const std::vector<NodeId> order = TopologicalOrder(graph);
  leads_to_control_.resize(graph.node_limit());
  for (auto id = order.rbegin(); id != order.rend(); ++id) {
    ForEachSuccessor(graph, *id, [&](NodeId to) {
      if (nodes_[to] != kNone || leads_to_control_[to]) leads_to_control_[*id] = true;
    });
  }
  governs_ = FindGoverningNodes(graph, order);
  merge_before_.assign(graph.node_limit(), kNone);
  for (const NodeId id : order) {
    ForEachPredecessor(graph, id, [&](NodeId from) {
      if (governs_[from] && nodes_[id] == kNone && id != root_return_) nodes_[id] = nodes_[from];
    });
    const auto inherit = [&](NodeId from) {
      const std::uint32_t cause = IsMerge(graph, from) ? nodes_[from] : merge_before_[from];
      if (cause != kNone) merge_before_[id] = cause;
    };
    ForEachPredecessor(graph, id, inherit);
    if (const NodeId wrapper = graph.wrapper_of(id); wrapper != kNone) {
      inherit(wrapper);
      if (leads_to_control_[wrapper]) leads_to_control_[id] = true;
    }
  }
}

const std::string* BeyondModel::Spread(const Graph& graph, ControlEdge edge) const {
  const bool spreads = !governs_.empty() && governs_[edge.from];
  return spreads && edge.to != graph.return_node(kRoot) ? OfNode(edge.from) : nullptr;
}

// The model knows stores by the results of operators and copies, into variables and the root's inputs. Any
// other node that names a buffer is marked, with all that goes by that name and all that is stored under it.
void BeyondModel::MarkStrayStores(const Graph& graph) {
  std::map<std::string_view, std::uint32_t> causes;
  std::set<std::pair<BodyId, std::string_view>> stores;
  std::set<std::string_view> stored_names;
  const auto stray = [&](std::string_view name, NodeId id, std::string_view what) {
    const std::uint32_t cause = nodes_[id] = AddCause(Naming(graph.node(id), what));
    causes.emplace(name, cause);
    if (graph.lasting_of(id) != kNone) causes.emplace(graph.node(id).name, cause);
  };
  const auto names_another = [&](std::string_view name, NodeId id) {
    if (name.empty() || (name == graph.node(id).name && graph.lasting_of(id) != kNone)) return;
    stray(name, id,
          fmt::format("names '{}' as its buffer, which the model does not read on such a node", name));
  };
  for (const NodeId id : graph.Nodes()) {
    const Node& node = graph.node(id);
    const Role role = graph.role(id);
    for (const Result& result : node.results) {
      if (result.store.empty()) continue;
      stores.emplace(graph.body_of(id), result.store);
      stored_names.insert(result.store);
      if (IsWrapper(role)) {
        stray(result.store, id, "has bodies, and a result that is stored into a variable");
      } else if (role != Role::kOperator && !IsCopy(role)) {
        names_another(result.store, id);
      }
    }
    if (graph.construct(id) == Construct::kVariable && nodes_[id] != kNone && role != Role::kVariable)
      causes.emplace(node.name, nodes_[id]);
    const auto* source = node.attributes.Get<std::string>(attr::kRefVarSource);
    if (source != nullptr && std::ranges::count(node.results, *source, &Result::store) == 0)
      names_another(*source, id);
  }
  if (stores.empty() && causes.empty()) return;
  for (const NodeId id : graph.Nodes()) {
    const std::string& name = graph.node(id).name;
    const bool data = graph.body_of(id) != kRoot && graph.construct(id) == Construct::kRefData;
    if (data && stores.contains({graph.body_of(id), name}))
      stray(name, id, "is in a body, and is stored into");
    if (graph.role(id) == Role::kConstant && stored_names.contains(name))
      stray(name, id, "is a constant, and is stored into");
  }
  if (causes.empty()) return;
  for (const NodeId id : graph.Nodes()) {
    const auto mark = [&](std::string_view name) {
      if (const auto found = causes.find(name); found != causes.end()) nodes_[id] = found->second;
    };
    mark(graph.node(id).name);
    for (const Result& result : graph.node(id).results) mark(result.store);
  }
}

void BeyondModel::MarkOverlappingPairs(const Graph& graph) {
  std::map<std::uint32_t, int> pairs_of_input;
  std::map<std::uint32_t, int> pairs_of_output;
  for (const auto& [input, output] : graph.reuse().pairs) {
    ++pairs_of_input[input];
    ++pairs_of_output[output];
  }
  std::map<std::uint32_t, std::uint32_t> cause_of_input;
  for (const auto& [input, output] : graph.reuse().pairs) {
    if (pairs_of_input[input] == 1 && pairs_of_output[output] == 1) continue;
    uses_[{root_return_, output}] = cause_of_input[input] =
        AddCause(pairs_of_input[input] > 1 ? fmt::format("input {} is in more than one pair", input)
                                           : fmt::format("output {} is in more than one pair", output));
  }
  MarkInputs(graph, cause_of_input);
}

void BeyondModel::MarkInputs(const Graph& graph,
                             const std::map<std::uint32_t, std::uint32_t>& cause_of_input) {
  if (cause_of_input.empty()) return;
  for (const NodeId id : graph.NodesIn(kRoot)) {
    const auto found = cause_of_input.find(graph.node(id).index);
    if (graph.role(id) == Role::kInput && found != cause_of_input.end()) nodes_[id] = found->second;
  }
}

// A pair gives an output's producer the input's address. That says nothing for a part of the producer's
// result, or for a producer that runs on every trip. The pair is marked at both its ends.
void BeyondModel::MarkUnplaceablePairs(const Graph& graph) {
  if (graph.reuse().pairs.empty()) return;
  const std::vector<NodeId> nodes = graph.Nodes();
  if (std::ranges::none_of(nodes, [&](NodeId id) { return DefeatsPlacement(graph, id); })) return;
  std::vector<NodeId> obstacles(graph.port_limit(), kNone);  // The nearest that a port can come through.
  const auto obstacle_of = [&](Use use) {
    return graph.source(use).connected() ? obstacles[graph.port_number(graph.source(use))] : kNone;
  };
  for (const Port port : PortsAfterTheirFeeds(graph)) {
    NodeId& obstacle = obstacles[graph.port_number(port)];
    if (DefeatsPlacement(graph, port.node)) obstacle = port.node;
    ForEachFeed(graph, port, [&](Use feed) { obstacle = obstacle != kNone ? obstacle : obstacle_of(feed); });
  }
  std::map<std::uint32_t, std::uint32_t> cause_of_input;
  for (const auto& [input, output] : graph.reuse().pairs) {
    const NodeId obstacle = obstacle_of({root_return_, output});
    if (obstacle == kNone) continue;
    uses_[{root_return_, output}] = cause_of_input[input] =
        AddCause(fmt::format("output {} is paired with input {}, and can come through {} '{}'", output, input,
                             graph.node(obstacle).type, graph.node(obstacle).name));
  }
  MarkInputs(graph, cause_of_input);
}

}  // namespace copyproof
