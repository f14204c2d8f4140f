#include "reference/layout/demands.h"

#include <string>
#include <vector>

#include "graph/attribute_names.h"

namespace copyproof {
namespace {

constexpr std::int64_t kHbm = 2;
constexpr std::int64_t kDdr = 4;

bool HoldsFixedAddresses(const Graph& graph, NodeId id) {
  const Node& node = graph.node(id);
  if (ge::IsStreamSwitch(node)) return true;
  const auto* library = node.attributes.Get<std::string>(attr::kKernelLibrary);
  if (library == nullptr) return false;
  if (*library == "ops_kernel_info_hccl") return !FeatureMemoryMoves(graph, graph.body_of(id));
  // A custom operator may be registered as refreshable, which no file records.
  return *library == "DNN_VM_CUSTOM_OP_STORE";
}

DemandSet If(bool condition, Demand demand) { return condition ? SetOf({demand}) : 0; }

DemandSet BlockOfResults(const Node& node) {
  if (node.results.size() <= 1) return 0;
  return If(node.attributes.IsTrue(attr::kContinuousOutput), Demand::kContinuousResult) |
         If(node.attributes.IsTrue(attr::kNoPaddingContinuousOutput), Demand::kUnpaddedResult);
}

DemandSet BlockOfOperands(const Node& node) {
  if (node.operands.size() <= 1) return 0;
  return If(node.attributes.IsTrue(attr::kContinuousInput), Demand::kContinuousOperand) |
         If(node.attributes.IsTrue(attr::kNoPaddingContinuousInput), Demand::kUnpaddedOperand);
}

DemandSet DemandsOfResult(const Graph& graph, NodeId id, bool in_own_graph) {
  return If(in_own_graph && ge::IsDataLike(graph, id), Demand::kUserInput) |
         If(ge::Is(graph, id, Construct::kConstant), Demand::kConstant) |
         If(ge::Is(graph, id, Construct::kVariable), Demand::kVariable) | BlockOfResults(graph.node(id));
}

DemandSet DemandsOfOperand(const Graph& graph, NodeId id, bool in_own_graph) {
  return If(in_own_graph && ge::Is(graph, id, Construct::kOutput), Demand::kUserOutput) |
         BlockOfOperands(graph.node(id));
}

}  // namespace

DemandSet DemandsOf(const Graph& graph, Anchor anchor, BodyId own) {
  const Node& node = graph.node(anchor.node);
  const bool in_own_graph = own == kNone || graph.body_of(anchor.node) == own;
  const DemandSet demands = (anchor.is_result ? DemandsOfResult(graph, anchor.node, in_own_graph)
                                              : DemandsOfOperand(graph, anchor.node, in_own_graph)) |
                            If(HoldsFixedAddresses(graph, anchor.node), Demand::kFixedAddress) |
                            If(SpecialMemoryType(graph, anchor) != 0, Demand::kSpecialMemory);
  const DemandSet far_side = anchor.is_result ? If(BlockOfOperands(node) != 0, Demand::kResultOfJoiner)
                                              : If(BlockOfResults(node) != 0, Demand::kOperandOfSplitter);
  if (demands != 0 || own == kNone) return demands | far_side;
  const bool aliases = anchor.is_result && (graph.role(anchor.node) == Role::kParameter ||
                                            ge::AliasedOperand(graph, {anchor.node, anchor.index}) != kNone);
  return If(!aliases, Demand::kPlain) | far_side;
}

std::string_view Describe(Demand demand) {
  switch (demand) {
    case Demand::kUserInput:
      return "is an input of the graph";
    case Demand::kUserOutput:
      return "hands the tensor out of the graph";
    case Demand::kConstant:
      return "is a constant";
    case Demand::kVariable:
      return "is a variable";
    case Demand::kFixedAddress:
      return "needs an address that never changes";
    case Demand::kContinuousOperand:
      return "needs its operands side by side";
    case Demand::kContinuousResult:
      return "lays its results side by side";
    case Demand::kUnpaddedOperand:
      return "needs its operands side by side without padding";
    case Demand::kUnpaddedResult:
      return "lays its results side by side without padding";
    case Demand::kSpecialMemory:
      return "needs a special type of memory";
    case Demand::kPlain:
    case Demand::kResultOfJoiner:
    case Demand::kOperandOfSplitter:
      break;
  }
  return "uses memory that can move";
}

std::int64_t SpecialMemoryType(const Graph& graph, Anchor anchor) {
  const auto* types = graph.node(anchor.node)
                          .attributes.Get<std::vector<std::int64_t>>(
                              anchor.is_result ? attr::kOutputMemoryType : attr::kInputMemoryType);
  if (types == nullptr || anchor.index >= types->size()) return 0;
  const std::int64_t type = (*types)[anchor.index];
  return type == kHbm || type == kDdr ? 0 : type;
}

bool IsStatic(const Body& body) {
  return !body.attributes.IsTrue(attr::kDynamicGraph) && !body.attributes.IsTrue(attr::kDynamicPartitioned);
}

bool FeatureMemoryMoves(const Graph& graph, BodyId own) {
  return HasOption(graph, "ge.featureBaseRefreshable", "1") ||
         (IsStatic(graph.body(own)) && graph.body(kRoot).attributes.IsTrue(attr::kDynamicGraph));
}

bool HasOption(const Graph& graph, std::string_view key, std::string_view value) {
  const auto found = graph.options().find(key);
  return found != graph.options().end() && found->second == value;
}

}  // namespace copyproof
