#include "explain/rewiring.h"

#include <set>
#include <vector>

#include "reference/analysis/flow.h"

namespace copyproof::explain {
namespace {

Port SourceBehindCopies(const Graph& graph, Use use) {
  Port port = graph.source(use);
  while (port.connected() && graph.role(port.node) == Role::kCopy)
    port = graph.source({port.node, port.index});
  return port;
}

Rewiring::Producer ProducerOf(const Graph& graph, Port port) {
  return port.connected() ? Rewiring::Producer{graph.node(port.node).name, port.index} : Rewiring::Producer{};
}

// The operands whose contents `port` hands on as they are, on the failing path as far as branches go.
std::vector<Use> HandedOnFrom(const Graph& graph, const BufferFlow& flow, Port port,
                              const Counterexample& failure) {
  const Role role = graph.role(port.node);
  if (role == Role::kOperator) return {};
  const auto bodies = graph.bodies(port.node);
  std::vector<Use> uses;
  if (role != Role::kBranch) uses.assign(flow.feeds(port).begin(), flow.feeds(port).end());
  if (role == Role::kLoop) uses.push_back(graph.returned(bodies.back(), port.index));
  for (const PathChoice& choice : failure.path) {
    if (role == Role::kBranch && choice.wrapper.node == graph.node(port.node).name &&
        choice.value < bodies.size())
      uses.push_back(graph.returned(bodies[choice.value], port.index));
  }
  return uses;
}

}  // namespace

std::optional<Rewiring> FindRewiring(const Counterexample& failure, const NameIndex& before,
                                     const Graph& after, const Matching& matching) {
  const bool reads = failure.obligation == Obligation::kRead && failure.at.phase == Phase::kRun;
  if (!reads && failure.obligation != Obligation::kOutput) return std::nullopt;
  const Graph& graph = before.graph();
  const NodeId at =
      reads ? before.Find(failure.at.node, before.Find(failure.copy)) : graph.return_node(kRoot);
  std::vector<Use> pending = {{at, failure.port}};
  const BufferFlow flow(graph);
  std::set<Use> visited;
  for (std::size_t next = 0; next < pending.size(); ++next) {
    const Use use = pending[next];
    if (use.node == kNone || use.index >= graph.operand_count(use.node) || !visited.insert(use).second)
      continue;
    const NodeId twin = matching.in_after[use.node];
    if (twin == kNone || use.index >= after.operand_count(twin)) continue;
    const Port was = SourceBehindCopies(graph, use);
    const Port is = SourceBehindCopies(after, {twin, use.index});
    if (was.connected() ? is != Port{matching.in_after[was.node], was.index} : is.connected())
      return Rewiring{graph.node(use.node).name, use.index, ProducerOf(graph, was), ProducerOf(after, is)};
    if (!was.connected()) continue;
    for (const Use further : HandedOnFrom(graph, flow, was, failure)) pending.push_back(further);
  }
  return std::nullopt;
}

}  // namespace copyproof::explain
