#include "reference/analysis/aliases.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "graph/traversal.h"

namespace copyproof::analysis {

Aliases::Aliases(const Graph& graph, const BufferFlow& flow)
    : graph_(graph), flow_(flow), ports_(graph.port_limit()), exposing_(graph.use_limit()) {
  origins_in_.reserve(graph.lasting_buffers().size());
  for (LastingId id = 0; id < graph.lasting_buffers().size(); ++id) origins_in_.push_back(flow.ports_of(id));
  ForEachPort(graph, [&](Port port) {
    const auto feeds = flow.feeds(port);
    // A Merge can lie on a cycle. No copy that touches its buffers is deleted.
    const bool handed_on = feeds.size() == 1 && graph.source(feeds[0]).connected() &&
                           !IsMerge(graph, port.node) && !graph.node(port.node).part;
    links(port).above = handed_on ? graph.source(feeds[0]) : port;
  });
  for (const NodeId id : graph.Nodes()) {
    for (std::uint32_t k = 0; k < graph.operand_count(id); ++k) {
      if (MayWrite({id, k})) Expose({id, k}, true);
    }
  }
  for (std::uint32_t output = 0; output < graph.output_count(); ++output) {
    const Use use{graph.return_node(kRoot), output};
    Expose(use, false);
    ReachOutputs(graph.source(use), output, false);
  }
}

Port Aliases::Anchor(Port port) {
  while (links(port).above != port) port = links(port).above = links(links(port).above).above;
  return port;
}

LastingId Aliases::LastingIfFirstOutput(Port origin, std::uint32_t output) const {
  const std::uint32_t own = graph_.lasting(origin);
  return own == kNone ? flow_.paired_with(output) : own;
}

LastingId Aliases::SoleLasting(Port port) {
  const Port start = Anchor(port);
  if (IsOrigin(start)) return LastingOf(start);
  std::optional<std::uint32_t> sole;
  const auto differs = [&](LastingId lasting) {
    sole = sole.value_or(lasting) == lasting ? lasting : kNone;
    return sole == kNone;
  };
  const bool several = AnyOrigin(
      start, [&](Port origin) { return differs(LastingOf(origin)); },
      [&](Port anchor) {
        const auto known = sole_lasting_.find(graph_.port_number(anchor));
        if (known != sole_lasting_.end()) differs(known->second);
        return known != sole_lasting_.end() || sole == kNone;
      });
  return sole_lasting_[graph_.port_number(start)] = several ? kNone : sole.value_or(kNone);
}

Use Aliases::CopiedBack(Use slot) {
  const Use returned = graph_.returned(graph_.bodies(slot.node)[1], slot.index);
  if (returned.node == kNone || graph_.rebinds(slot.node)) return {};
  const Port from = graph_.source(returned);
  const Port to = graph_.source(slot);
  return from.connected() && to.connected() && Anchor(from) == Anchor(to) ? Use{} : returned;
}

bool Aliases::MayWrite(Use use) {
  const Role role = graph_.role(use.node);
  if (role == Role::kLoop) return CopiedBack(use).node != kNone;
  if (role == Role::kOperator) return graph_.writes(use) || !flow_.handed_to(use).empty();
  return IsCopy(role) && !flow_.handed_to(use).empty();
}

// Each use is listed once and each port marked once, whatever the number of calls.
void Aliases::Expose(Use use, bool written) {
  for (open_uses_.assign(1, use); !open_uses_.empty();) {
    const Use at = open_uses_.back();
    open_uses_.pop_back();
    const Port source = graph_.source(at);
    if (!source.connected()) continue;
    PortLinks& port = links(source);
    const bool news = port.exposing.empty() || (written && !port.written_below);
    if (!exposing_[graph_.use_number(at)]) port.exposing.push_back(at);
    exposing_[graph_.use_number(at)] = true;
    port.written_below |= written;
    if (news) open_uses_.insert(open_uses_.end(), flow_.feeds(source).begin(), flow_.feeds(source).end());
  }
}

void Aliases::ReachOutputs(Port port, std::uint32_t first, bool with_others) {
  for (std::vector<Port> open = {port}; !open.empty();) {
    const Port at = open.back();
    open.pop_back();
    if (!at.connected()) continue;
    PortLinks& reached = links(at);
    const std::uint32_t old_first = reached.first_output;
    const bool several = reached.several_outputs || with_others || (old_first != kNone && old_first != first);
    if (old_first <= first && several == reached.several_outputs) continue;
    const LastingId old_lasting = LastingOf(at);
    reached.first_output = std::min(old_first, first);
    reached.several_outputs = several;
    if (IsOrigin(at) && LastingOf(at) != old_lasting) {
      if (LastingOf(at) != kNone) origins_in_[LastingOf(at)].push_back(at);
      sole_lasting_ = decltype(sole_lasting_)();
    }
    for (const Use feed : flow_.feeds(at)) open.push_back(graph_.source(feed));
  }
}

void Aliases::FollowDeletion(NodeId copy) {
  const Port result{copy, 0};
  const Port source = graph_.source({copy, 0});
  if (IsOrigin(result) && LastingOf(result) != kNone && LastingOf(result) != SoleLasting(source)) {
    sole_lasting_ = decltype(sole_lasting_)();
  }
  PortLinks& gone = links(result);
  gone.above = source;
  if (gone.first_output != kNone) ReachOutputs(source, gone.first_output, gone.several_outputs);
  if (gone.exposing.empty()) return;
  Expose({copy, 0}, gone.written_below);
  std::vector<Use>& exposing = links(source).exposing;
  if (exposing.back() == Use{copy, 0}) exposing.pop_back();
  exposing.insert(exposing.end(), gone.exposing.begin(), gone.exposing.end());
  gone.exposing = std::vector<Use>();
}

}  // namespace copyproof::analysis
