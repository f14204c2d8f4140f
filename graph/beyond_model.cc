#include "graph/beyond_model.h"

#include <map>
#include <optional>
#include <set>

#include <fmt/format.h>

#include "graph/attribute_names.h"
#include "graph/traversal.h"

namespace copyproof {
namespace {

// GE spells the variants of a control-flow type with a prefix, or hides the type behind FrameworkOp.
std::string_view BaseType(const Node& node) {
  const auto* original = node.attributes.Get<std::string>(attr::kOriginalType);
  std::string_view type = node.type == "FrameworkOp" && original != nullptr ? *original : node.type;
  for (const std::string_view prefix : {"_", "Ref", "Stream", "Stateless"}) {
    if (type.starts_with(prefix)) type.remove_prefix(prefix.size());
  }
  return type;
}

bool EndsDataflowControl(std::string_view type) { return type == "Merge" || type == "Exit"; }

bool IsDataflowControl(std::string_view type) {
  return EndsDataflowControl(type) || type == "Switch" || type == "SwitchN" || type == "Enter" ||
         type == "NextIteration" || type == "LoopCond";
}

bool SlicesOneBuffer(const Node& node) {
  const Attributes& attributes = node.attributes;
  const bool packed = attributes.IsTrue(attr::kNoPaddingContinuousInput) ||
                      attributes.IsTrue(attr::kNoPaddingContinuousOutput);
  return node.type == "PhonyConcat" || node.type == "PhonySplit" ||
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

std::optional<std::string> OwnCause(const Graph& graph, NodeId id) {
  const Node& node = graph.node(id);
  const Role role = graph.role(id);
  const auto cause = [&](std::string_view what) {
    return fmt::format("{} '{}' {}", node.type, node.name, what);
  };
  if (SlicesOneBuffer(node)) return cause("joins tensors as slices of one buffer");
  if (role == Role::kBranch && BaseType(node) != "If" && BaseType(node) != "Case") {
    return cause("runs its bodies in a way that the model does not describe");
  }
  if ((role == Role::kCall || role == Role::kBranch) && !ReturnsEveryResult(graph, id)) {
    return cause("has a result that a body does not return");
  }
  if (role == Role::kOperator &&
      (BaseType(node) == "Data" || node.type == "AippData" || node.type == "AnnData")) {
    return cause("is bound to no operand of its wrapper");
  }
  return std::nullopt;
}

}  // namespace

BeyondModel::BeyondModel(const Graph& graph)
    : nodes_(graph.node_limit(), kNone), root_return_(graph.return_node(kRoot)) {
  MarkDataflowControl(graph);
  for (const NodeId id : graph.Nodes()) {
    if (auto cause = OwnCause(graph, id)) nodes_[id] = AddCause(*std::move(cause));
  }
  // Unbound Data may be any operand of its wrapper, or of a wrapper further out, if it is used at all.
  for (const NodeId id : graph.Nodes()) {
    const bool unbound = nodes_[id] != kNone && graph.role(id) == Role::kOperator &&
                         graph.body_of(id) != kRoot && graph.node(id).type.ends_with("Data");
    if (unbound && graph.result_count(id) > 0 && !graph.uses({id, 0}).empty())
      nodes_[graph.wrapper_of(id)] = nodes_[id];
  }
  MarkStrayStores(graph);
  // A wrapper's id is below those of the nodes in its bodies.
  for (const NodeId id : graph.Nodes()) {
    if (nodes_[id] == kNone && graph.body_of(id) != kRoot) nodes_[id] = nodes_[graph.wrapper_of(id)];
  }
  MarkOverlappingPairs(graph);
}

const std::string* BeyondModel::OfUse(Use use) const {
  if (use.node != root_return_) return OfNode(use.node);
  return use.index < outputs_.size() ? Cause(outputs_[use.index]) : nullptr;
}

std::uint32_t BeyondModel::AddCause(std::string cause) {
  causes_.push_back(std::move(cause));
  return static_cast<std::uint32_t>(causes_.size() - 1);
}

// A node may run any number of times if it follows a Switch or an Enter with no Merge or Exit in between.
// With nesting, the same goes for any node between two control-flow nodes.
void BeyondModel::MarkDataflowControl(const Graph& graph) {
  for (const NodeId id : graph.Nodes()) {
    const Node& node = graph.node(id);
    if (IsDataflowControl(BaseType(node))) {
      nodes_[id] = AddCause(fmt::format("{} '{}' is Switch/Merge-style control flow", node.type, node.name));
    }
  }
  if (causes_.empty()) return;
  const std::vector<NodeId> order = TopologicalOrder(graph);
  leads_to_control_.resize(graph.node_limit());
  for (auto id = order.rbegin(); id != order.rend(); ++id) {
    ForEachSuccessor(graph, *id, [&](NodeId to) {
      if (nodes_[to] != kNone || leads_to_control_[to]) leads_to_control_[*id] = true;
    });
  }
  for (const NodeId id : order) {
    if (nodes_[id] != kNone || id == root_return_) continue;
    ForEachPredecessor(graph, id, [&](NodeId from) {
      const bool inside = leads_to_control_[id] || !EndsDataflowControl(BaseType(graph.node(from)));
      if (nodes_[from] != kNone && inside) nodes_[id] = nodes_[from];
    });
  }
  merge_before_.assign(graph.node_limit(), kNone);
  runs_conditionally_.resize(graph.node_limit());
  for (const NodeId id : order) {
    runs_conditionally_[id] = nodes_[id] != kNone && !EndsDataflowControl(BaseType(graph.node(id)));
    const auto inherit = [&](NodeId from) {
      const std::uint32_t cause = IsMerge(graph.node(from)) ? nodes_[from] : merge_before_[from];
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
  const bool spreads = !runs_conditionally_.empty() && runs_conditionally_[edge.from];
  return spreads && edge.to != graph.return_node(kRoot) ? OfNode(edge.from) : nullptr;
}

// The model knows stores by operators and copies, into variables and the root's inputs. Any other store marks
// all that goes by its name, and all that is stored under it.
void BeyondModel::MarkStrayStores(const Graph& graph) {
  std::map<std::string_view, std::uint32_t> causes;
  std::set<std::pair<BodyId, std::string_view>> stores;
  const auto stray = [&](std::string_view name, NodeId id, std::string_view what) {
    causes.emplace(name, AddCause(fmt::format("{} '{}' {}", graph.node(id).type, graph.node(id).name, what)));
  };
  for (const NodeId id : graph.Nodes()) {
    for (const Result& result : graph.node(id).results) {
      if (result.store.empty()) continue;
      stores.emplace(graph.body_of(id), result.store);
      if (IsWrapper(graph.role(id)))
        stray(result.store, id, "has bodies, and a result that is stored into a variable");
    }
  }
  if (stores.empty()) return;
  for (const NodeId id : graph.Nodes()) {
    const std::string& name = graph.node(id).name;
    const bool data = graph.body_of(id) != kRoot && graph.node(id).type == "RefData";
    if (data && stores.contains({graph.body_of(id), name}))
      stray(name, id, "is in a body, and is stored into");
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
    outputs_.resize(graph.output_count(), kNone);
    outputs_[output] = cause_of_input[input] =
        AddCause(pairs_of_input[input] > 1 ? fmt::format("input {} is in more than one pair", input)
                                           : fmt::format("output {} is in more than one pair", output));
  }
  if (cause_of_input.empty()) return;
  for (const NodeId id : graph.NodesIn(kRoot)) {
    const auto found = cause_of_input.find(graph.node(id).index);
    if (graph.role(id) == Role::kInput && found != cause_of_input.end()) nodes_[id] = found->second;
  }
}

}  // namespace copyproof
