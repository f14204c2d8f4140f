#include "reference/layout/symbols.h"

#include <numeric>
#include <string>
#include <unordered_map>
#include <utility>

#include "graph/attribute_names.h"

namespace copyproof {
namespace {

// The body of an unknown-shape wrapper in a root or a dynamic graph gets its addresses at run time.
bool SharesAddressesWithWrapper(const Graph& graph, BodyId body) {
  const NodeId wrapper = graph.body(body).wrapper;
  if (wrapper == kNone) return false;
  if (!graph.node(wrapper).attributes.IsTrue(attr::kUnknownShape)) return true;
  const BodyId outer = graph.body_of(wrapper);
  return outer != kRoot && !graph.body(outer).attributes.IsTrue(attr::kDynamicGraph);
}

bool IsSliceOfOperand(const Node& node) {
  return node.attributes.IsTrue(attr::kOutputReuseInput) &&
         (node.attributes.IsTrue(attr::kNoPaddingContinuousInput) ||
          node.attributes.IsTrue(attr::kNoPaddingContinuousOutput));
}

}  // namespace

std::uint32_t ge::AliasedOperand(const Graph& graph, Port port) {
  const Node& node = graph.node(port.node);
  std::uint32_t operand = node.results[port.index].alias;
  if (IsWhile(graph, port.node) || (port.index == 0 && HandsOnFirstOperand(node))) operand = port.index;
  if (operand == kNone && IsSliceOfOperand(node)) operand = 0;
  return operand < node.operands.size() ? operand : kNone;
}

// One test for each tie of `JoinByName`. A store's marker ties even where an alias overrides the store.
bool ChangesOtherTies(const Graph& graph, const Deletion& deletion) {
  const Node& copy = graph.node(deletion.copy);
  const auto names_ref_data = [](const Result& result) {
    return result.store_marker == StoreMarker::kRefVarSrcVarName;
  };
  const auto binds_ref_data = [&](ControlEdge edge) {
    return graph.role(edge.from) == Role::kParameter && ge::Is(graph, edge.to, Construct::kRefData);
  };
  return std::ranges::any_of(copy.results, names_ref_data) ||
         copy.attributes.Get<std::string>(attr::kNextIterationNode) != nullptr ||
         std::ranges::any_of(deletion.edges, binds_ref_data);
}

AddressSymbols::AddressSymbols(const Graph& graph)
    : graph_(graph), anchors_(graph.port_limit() + graph.use_limit()), parent_(anchors_.size()) {
  std::iota(parent_.begin(), parent_.end(), 0);
  next_ = parent_;
  for (const NodeId id : graph.Nodes()) {
    JoinOwnPorts(id);
    JoinAcrossBodies(id);
  }
  for (BodyId body = 0; body < graph.body_limit(); ++body) JoinByName(body);
}

void AddressSymbols::JoinOwnPorts(NodeId id) {
  const bool merges = ge::JoinsOperands(graph_.node(id));
  for (std::uint32_t k = 0; k < graph_.operand_count(id); ++k) {
    const Anchor operand = Anchor::Of(Use{id, k});
    anchors_[Number(operand)] = operand;
    if (const Port source = graph_.source({id, k}); source.connected()) Merge(Anchor::Of(source), operand);
    if (merges) Merge(Anchor::Of(Use{id, 0}), operand);
  }
  for (std::uint32_t k = 0; k < graph_.result_count(id); ++k) {
    const Anchor result = Anchor::Of(Port{id, k});
    anchors_[Number(result)] = result;
    const std::uint32_t operand = ge::AliasedOperand(graph_, {id, k});
    if (operand != kNone) Merge(Anchor::Of(Use{id, operand}), result);
  }
}

void AddressSymbols::JoinAcrossBodies(NodeId id) {
  const BodyId body = graph_.body_of(id);
  if (!SharesAddressesWithWrapper(graph_, body)) return;
  const NodeId wrapper = graph_.wrapper_of(id);
  if (graph_.role(id) == Role::kParameter && graph_.result_count(id) > 0) {
    Merge(Anchor::Of(Use{wrapper, graph_.node(id).index}), Anchor::Of(Port{id, 0}));
  }
  if (graph_.role(id) != Role::kReturn) return;
  for (std::uint32_t k = 0; k < graph_.result_count(wrapper); ++k) {
    const Use returned = graph_.returned(body, k);
    if (returned.node != kNone) Merge(Anchor::Of(Port{wrapper, k}), Anchor::Of(returned));
  }
}

void AddressSymbols::JoinByName(BodyId body) {
  const std::vector<NodeId> nodes = graph_.NodesIn(body);
  std::unordered_map<std::string_view, Port> named;
  for (const NodeId id : nodes) {
    const Node& node = graph_.node(id);
    const bool ref_data = ge::Is(graph_, id, Construct::kRefData);
    if (node.results.empty() || !(ref_data || ge::Is(graph_, id, Construct::kNextIteration))) continue;
    named.emplace(node.name, Port{id, 0});
    if (!ref_data) continue;
    const auto before = graph_.control_in(id);
    const auto data = std::ranges::find_if(before, [&](NodeId from) {
      return graph_.role(from) == Role::kParameter && graph_.result_count(from) > 0;
    });
    if (data != before.end()) Merge(Anchor::Of(Port{*data, 0}), Anchor::Of(Port{id, 0}));
  }
  if (named.empty()) return;
  const auto join = [&](const std::string& name, Anchor anchor) {
    if (const auto found = named.find(name); found != named.end()) Merge(Anchor::Of(found->second), anchor);
  };
  for (const NodeId id : nodes) {
    const Node& node = graph_.node(id);
    for (std::uint32_t k = 0; k < node.results.size(); ++k) {
      const Result& result = node.results[k];
      if (result.store_marker == StoreMarker::kRefVarSrcVarName) join(result.store, Anchor::Of(Port{id, k}));
    }
    const auto* next_iteration = node.attributes.Get<std::string>(attr::kNextIterationNode);
    if (next_iteration != nullptr && !node.operands.empty()) join(*next_iteration, Anchor::Of(Use{id, 0}));
  }
}

std::uint32_t AddressSymbols::Number(Anchor anchor) const {
  return anchor.is_result ? graph_.port_number({anchor.node, anchor.index})
                          : graph_.port_limit() + graph_.use_number({anchor.node, anchor.index});
}

std::uint32_t AddressSymbols::SymbolOf(Anchor anchor) {
  std::uint32_t at = Number(anchor);
  while (parent_[at] != at) at = parent_[at] = parent_[parent_[at]];
  return at;
}

std::uint32_t AddressSymbols::Merge(Anchor a, Anchor b) {
  const std::uint32_t kept = SymbolOf(a);
  const std::uint32_t absorbed = SymbolOf(b);
  parent_[absorbed] = kept;
  std::swap(next_[kept], next_[absorbed]);
  return kept;
}

std::vector<Anchor> AddressSymbols::Members(Anchor member) const {
  std::vector<Anchor> members;
  const std::uint32_t first = Number(member);
  std::uint32_t at = first;
  do {
    if (graph_.contains(anchors_[at].node)) members.push_back(anchors_[at]);
    at = next_[at];
  } while (at != first);
  return members;
}

}  // namespace copyproof
