// `Graph::Finish`: gives each node its effects, and refuses a graph that has no meaning.
#include <algorithm>
#include <initializer_list>
#include <optional>
#include <unordered_set>

#include <fmt/format.h>

#include "graph/graph.h"
#include "graph/traversal.h"

namespace copyproof {
namespace {

bool IsOneOf(std::string_view type, std::initializer_list<std::string_view> types) {
  return std::ranges::find(types, type) != types.end();
}

// A wrapper that fits no row of the model is held as a branch, and `BeyondModel` marks it.
Role WrapperRole(std::string_view type, std::size_t bodies) {
  if (IsOneOf(type, {"PartitionedCall", "StatefulPartitionedCall"}) && bodies == 1) return Role::kCall;
  if (IsOneOf(type, {"While", "_While", "StatelessWhile"}) && bodies == 2) return Role::kLoop;
  return Role::kBranch;
}

Role PlainRole(const Node& node, bool in_root, const OperatorEffect* effect) {
  if (IsOneOf(node.type, {"Data", "RefData", "AippData", "AnnData"})) {
    if (in_root) return Role::kInput;
    return node.index == kNone ? Role::kOperator : Role::kParameter;
  }
  if (node.type == "NetOutput") return Role::kReturn;
  if (IsOneOf(node.type, {"Variable", "VariableV2"})) return Role::kVariable;
  if (IsOneOf(node.type, {"Const", "Constant", "ConstPlaceHolder", "FileConstant"})) return Role::kConstant;
  if (node.type == "NoOp" && node.operands.empty() && node.results.empty()) return Role::kNoOp;
  if (effect == nullptr || node.operands.empty()) return Role::kOperator;
  if (effect->kind == OperatorKind::kView) return Role::kView;
  const bool copies = effect->kind == OperatorKind::kCopy && node.operands.size() == node.results.size();
  return copies ? Role::kCopy : Role::kOperator;
}

std::uint32_t AliasedOperand(Role role, const Node& node, std::uint32_t result,
                             const OperatorEffect* effect) {
  if (role == Role::kView) return 0;
  if (role != Role::kOperator && role != Role::kCopy) return kNone;
  if (node.results[result].alias != kNone) return node.results[result].alias;
  return effect != nullptr && result < effect->in_place.size() ? effect->in_place[result] : kNone;
}

}  // namespace

class Finisher {
 public:
  explicit Finisher(Graph& graph) : graph_(graph) {}

  std::optional<Invalid> Run() {
    graph_.inputs_by_name_.clear();
    for (Graph::BodyLinks& body : graph_.bodies_) {
      body.parameters.clear();
      body.returned.clear();
      body.return_node = kNone;
    }
    for (const NodeId id : graph_.Nodes()) {
      ResolveEffects(id);
      if (auto fault = CheckNode(id)) return fault;
    }
    for (BodyId body = 0; body < graph_.body_limit(); ++body) {
      if (auto fault = CheckNames(body)) return fault;
    }
    if (auto fault = CheckCycles()) return fault;
    return CheckOptions();
  }

 private:
  Invalid At(NodeId id, std::string_view cause) const {
    return {id, fmt::format("node '{}': {}", graph_.node(id).name, cause)};
  }

  void ResolveEffects(NodeId id) {
    const Node& node = graph_.node(id);
    const OperatorEffect* effect = graph_.operators().Find(node.type);
    Graph::NodeLinks& links = graph_.links_[id];
    links.role = links.bodies.empty() ? PlainRole(node, links.body == kRoot, effect)
                                      : WrapperRole(node.type, links.bodies.size());
    links.elementwise = effect != nullptr && effect->elementwise;
    links.clobbers =
        links.role == Role::kOperator && (node.clobbers || (effect != nullptr && effect->clobbers));
    for (std::uint32_t k = 0; k < node.results.size(); ++k) {
      graph_.results_[links.first_result + k].aliased_operand = AliasedOperand(links.role, node, k, effect);
    }
    if (links.role == Role::kInput) graph_.inputs_by_name_.emplace(node.name, id);
    if (links.role == Role::kParameter) graph_.bodies_[links.body].parameters.push_back(id);
  }

  std::optional<Invalid> CheckNode(NodeId id) {
    const Node& node = graph_.node(id);
    if (node.name.empty()) return Invalid{id, fmt::format("a node of type '{}' has no name", node.type)};
    if (node.type.empty()) return At(id, "it has no type");
    if (auto fault = CheckEdges(id)) return fault;
    for (std::uint32_t k = 0; k < node.results.size(); ++k) {
      for (const std::uint32_t operand : {graph_.aliased_operand({id, k}), node.results[k].alias}) {
        if (operand != kNone && operand >= node.operands.size()) {
          return At(id, fmt::format("result {} aliases operand {}, which is out of range", k, operand));
        }
      }
    }
    const Role role = graph_.role(id);
    if (role == Role::kParameter && node.index >= graph_.operand_count(graph_.wrapper_of(id))) {
      return At(id, fmt::format("operand {} of '{}' is out of range", node.index,
                                graph_.node(graph_.wrapper_of(id)).name));
    }
    if (role == Role::kBranch && node.operands.empty())
      return At(id, "it has bodies but no operand to select one");
    if (role == Role::kLoop && node.results.size() > node.operands.size()) {
      return At(id, "a While cannot have more results than operands");
    }
    return role == Role::kReturn ? BindReturn(id) : std::nullopt;
  }

  std::optional<Invalid> CheckEdges(NodeId id) const {
    std::optional<Invalid> fault;
    ForEachPredecessor(graph_, id, [&](NodeId from) {
      if (graph_.body_of(from) != graph_.body_of(id)) {
        fault = At(id, fmt::format("its edge from '{}' crosses into another body", graph_.node(from).name));
      }
    });
    return fault;
  }

  std::optional<Invalid> BindReturn(NodeId id) {
    Graph::BodyLinks& body = graph_.bodies_[graph_.body_of(id)];
    if (body.return_node != kNone) {
      return At(id,
                fmt::format("its graph has a NetOutput already, '{}'", graph_.node(body.return_node).name));
    }
    body.return_node = id;
    for (std::uint32_t k = 0; k < graph_.result_count(id); ++k) {
      if (!graph_.uses({id, k}).empty()) return At(id, "a NetOutput cannot feed another node");
    }
    const NodeId wrapper = body.body.wrapper;
    if (wrapper == kNone) return std::nullopt;
    const bool loop = graph_.role(wrapper) == Role::kLoop;
    if (loop && graph_.bodies(wrapper)[0] == graph_.body_of(id)) return std::nullopt;  // The condition.
    body.returned.assign(loop ? graph_.operand_count(wrapper) : graph_.result_count(wrapper), kNone);
    for (std::uint32_t k = 0; k < graph_.operand_count(id); ++k) {
      const std::uint32_t result = graph_.node(id).operands[k].returns;
      if (result == kNone) continue;
      if (result >= body.returned.size()) {
        return At(id, fmt::format("result {} of '{}' is out of range", result, graph_.node(wrapper).name));
      }
      if (body.returned[result] != kNone) return At(id, fmt::format("it returns result {} twice", result));
      body.returned[result] = k;
    }
    return std::nullopt;
  }

  std::optional<Invalid> CheckNames(BodyId body) const {
    const std::vector<NodeId> nodes = graph_.NodesIn(body);
    std::unordered_set<std::string_view> names(nodes.size());
    for (const NodeId id : nodes) {
      if (!names.insert(graph_.node(id).name).second) return At(id, "the name is used twice in one graph");
    }
    return std::nullopt;
  }

  // Every node that the sort leaves out waits for another such node, so walking back from one finds a cycle.
  std::optional<Invalid> CheckCycles() const {
    std::vector<bool> sorted(graph_.node_limit());
    for (const NodeId id : TopologicalOrder(graph_)) sorted[id] = true;
    const std::vector<NodeId> nodes = graph_.Nodes();
    const auto left_out = std::ranges::find_if(nodes, [&](NodeId id) { return !sorted[id]; });
    if (left_out == nodes.end()) return std::nullopt;
    std::vector<NodeId> waits_for(graph_.node_limit(), kNone);
    NodeId at = *left_out;
    for (; waits_for[at] == kNone; at = waits_for[at]) {
      ForEachPredecessor(graph_, at, [&](NodeId from) {
        if (!sorted[from] && !IsBackEdge(graph_, from, at)) waits_for[at] = from;
      });
    }
    return At(at, fmt::format("it lies on a cycle, through '{}'", graph_.node(waits_for[at]).name));
  }

  std::optional<Invalid> CheckOptions() {
    auto reuse = Reuse::Parse(graph_.options());
    if (!reuse) return Invalid{kNone, reuse.error().message};
    std::unordered_set<std::uint32_t> inputs;
    for (const auto& [name, id] : graph_.inputs_by_name_) inputs.insert(graph_.node(id).index);
    const auto out_of_range = [](std::string_view option, std::string_view what, std::uint32_t index) {
      return Invalid{kNone, fmt::format("option {}: {} {} is out of range: the graph has no such {}", option,
                                        what, index, what)};
    };
    for (const std::uint32_t input : reuse->donated) {
      if (!inputs.contains(input)) return out_of_range(kDonateOption, "input", input);
    }
    for (const auto& [input, output] : reuse->pairs) {
      if (!inputs.contains(input)) return out_of_range(kPairOption, "input", input);
      if (output >= graph_.output_count()) return out_of_range(kPairOption, "output", output);
    }
    graph_.reuse_ = *std::move(reuse);
    return std::nullopt;
  }

  Graph& graph_;
};

tl::expected<void, Invalid> Graph::Finish() {
  if (auto fault = Finisher(*this).Run()) return tl::unexpected(*std::move(fault));
  return {};
}

}  // namespace copyproof
