#include "explain/rewiring.h"

#include <algorithm>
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

// The results whose contents an operand has, the nearest first. A pass may take it round a view of the whole,
// and from a write-back to either of its operands, and that is no rewiring.
std::vector<Port> Sources(const Graph& graph, Use use) {
  constexpr std::size_t kMostSources = 64;
  std::vector<Port> sources = {SourceBehindCopies(graph, use)};
  for (std::size_t next = 0; next < sources.size() && sources.size() < kMostSources; ++next) {
    const NodeId id = sources[next].node;
    if (id == kNone) continue;
    if (graph.role(id) == Role::kWriteBack) sources.push_back(SourceBehindCopies(graph, {id, 1}));
    if (graph.role(id) == Role::kWriteBack || (graph.role(id) == Role::kView && !graph.node(id).part))
      sources.push_back(SourceBehindCopies(graph, {id, 0}));
  }
  return sources;
}

Rewiring::Producer ProducerOf(const Graph& graph, Port port) {
  return port.connected() ? Rewiring::Producer{graph.node(port.node).name, port.index} : Rewiring::Producer{};
}

// The operands whose contents `port` hands on as they are, on the failing path as far as branches go.
std::vector<Use> HandedOnFrom(const Graph& graph, const BufferFlow& flow, Port port,
                              const Counterexample& failure) {
  const Role role = graph.role(port.node);
  if (role == Role::kOperator) return {};
  if (role == Role::kWriteBack) return {{port.node, 1}};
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
    const std::vector<Port> was = Sources(graph, use);
    const std::vector<Port> is = Sources(after, {twin, use.index});
    const auto kept = std::ranges::find_first_of(was, is, [&](Port a, Port b) {
      if (!a.connected() || !b.connected()) return a.connected() == b.connected();
      return b == Port{matching.in_after[a.node], a.index};
    });
    if (kept == was.end())
      return Rewiring{graph.node(use.node).name, use.index, ProducerOf(graph, was.front()),
                      ProducerOf(after, is.front())};
    if (!kept->connected()) continue;
    for (const Use further : HandedOnFrom(graph, flow, *kept, failure)) pending.push_back(further);
  }
  return std::nullopt;
}

}  // namespace copyproof::explain
