#include "reference/maximal/access.h"

#include <algorithm>
#include <utility>

namespace copyproof::maximal {

using Kind = Access::Kind;

bool IsWritten(const Graph& graph, Port origin) {
  return graph.role(origin.node) == Role::kOperator || graph.role(origin.node) == Role::kCopy;
}

Access WriteOf(const Graph& graph, Port result) {
  const bool copies = IsCopy(graph.role(result.node));
  return {Kind::kWrite, result.node,
          result.node,  result.index,
          result,       copies ? graph.source({result.node, graph.copied_operand(result)}) : Port{}};
}

Access ReadBy(const Graph& graph, NodeId copy, std::uint32_t index) {
  return {Kind::kCopyRead, copy, copy, index, graph.source({copy, graph.copied_operand({copy, index})}),
          {copy, index}};
}

Access FinalStateOf(const Analysis& analysis, LastingId lasting) {
  return {.kind = Kind::kFinal, .event = analysis.order.Last(), .index = lasting};
}

AccessWalker::AccessWalker(Analysis& analysis)
    : analysis_(analysis), graph_(analysis.graph), marks_(graph_.port_limit()) {}

void AccessWalker::Start(Scope scope) {
  scope_ = std::move(scope);
  if (++walk_ != 0) return;
  std::ranges::fill(marks_, Marks{});
  walk_ = 1;
}

// Breadth first, since the nearest accesses are the likeliest to end the walk.
bool AccessWalker::Down(Port port, const AccessVisitor& visit) {
  open_.assign(1, port);
  for (std::size_t k = 0; k < open_.size(); ++k) {
    const Port at = open_[k];
    if (std::exchange(marks_[graph_.port_number(at)].down, walk_) == walk_) continue;
    if (scope_.prune && scope_.prune(at)) continue;
    if (AtPort(at, visit)) return true;
  }
  return false;
}

bool AccessWalker::Up(Port port, const AccessVisitor& visit, std::vector<Port>& lasting_origins,
                      const Shortcut& shortcut) {
  above_.assign(1, port);
  for (std::size_t k = 0; k < above_.size(); ++k) {
    const Port at = above_[k];
    if (!at.connected() || std::exchange(marks_[graph_.port_number(at)].up, walk_) == walk_) continue;
    if (Down(at, visit)) return true;
    if (shortcut && shortcut(at)) continue;
    for (const Use feed : analysis_.flow.feeds(at)) above_.push_back(graph_.source(feed));
    if (analysis_.aliases.IsOrigin(at) && analysis_.aliases.LastingOf(at) != kNone)
      lasting_origins.push_back(at);
  }
  return false;
}

bool AccessWalker::AtOrigin(Port origin, LastingId lasting, const AccessVisitor& visit) {
  if (!analysis_.aliases.LiesIn(origin, lasting)) return false;
  return (IsWritten(graph_, origin) && visit(WriteOf(graph_, origin))) || Down(origin, visit);
}

bool AccessWalker::AtLasting(LastingId lasting, const AccessVisitor& visit) {
  return visit(FinalStateOf(analysis_, lasting)) ||
         std::ranges::any_of(analysis_.aliases.origins_in(lasting),
                             [&](Port origin) { return AtOrigin(origin, lasting, visit); });
}

bool AccessWalker::AtPort(Port port, const AccessVisitor& visit) {
  if (scope_.exposing_only) {
    return std::ranges::any_of(analysis_.aliases.exposing_uses(port),
                               [&](Use use) { return graph_.contains(use.node) && AtUse(use, port, visit); });
  }
  const Use latest = LatestUse(port);
  if (latest.node != kNone && AtUse(latest, port, visit)) return true;
  for (const Use use : graph_.uses(port)) {
    if (use != latest && AtUse(use, port, visit)) return true;
  }
  return false;
}

// Of a port's many uses, the one that runs last conflicts with a write if any does. Trying it first keeps
// each of n copies of one tensor from looking at all the others.
Use AccessWalker::LatestUse(Port port) {
  constexpr std::uint32_t kManyUses = 16;
  if (graph_.uses(port).size() < kManyUses) return {};
  Use& latest = latest_uses_[graph_.port_number(port)];
  if (latest.node != kNone && graph_.contains(latest.node)) return latest;
  latest = *graph_.uses(port).begin();
  for (const Use use : graph_.uses(port)) {
    if (analysis_.order.rank(use.node) > analysis_.order.rank(latest.node)) latest = use;
  }
  return latest;
}

bool AccessWalker::AtUse(Use use, Port source, const AccessVisitor& visit) {
  HandOn(use);
  const auto results = analysis_.flow.handed_to(use);
  const auto at_operand = [&](Kind kind) { return visit({kind, use.node, use.node, use.index, source}); };
  const auto at_results = [&] {
    return std::ranges::any_of(results, [&](Port result) { return visit(WriteOf(graph_, result)); });
  };
  switch (graph_.role(use.node)) {
    case Role::kOperator:
      return at_operand(Kind::kRead) || (graph_.writes(use) && at_operand(Kind::kClobber)) || at_results();
    case Role::kCopy:
      return visit(ReadBy(graph_, use.node, use.index)) || at_results();
    case Role::kWriteBack:
      return use.index == 0 ? at_results() : visit(ReadBy(graph_, use.node));
    case Role::kView:
      return use.index != 0 && at_operand(Kind::kRead);
    case Role::kBranch:
      return use.index == 0 && at_operand(Kind::kRead);
    case Role::kLoop:
      return !graph_.rebinds(use.node) && AtSlot(use, source, visit);
    case Role::kReturn:
      return AtReturn(use, source, visit);
    default:
      return false;
  }
}

bool AccessWalker::AtSlot(Use slot, Port source, const AccessVisitor& visit) {
  const Event copy_back = analysis_.order.ExitOf(slot.node);
  const Use returned = analysis_.aliases.CopiedBack(slot);
  if (returned.node == kNone) return visit({Kind::kHold, copy_back, slot.node, slot.index, source});
  return visit({Kind::kWrite, copy_back, slot.node, slot.index, source, graph_.source(returned)});
}

bool AccessWalker::AtReturn(Use use, Port source, const AccessVisitor& visit) {
  const BodyId body = graph_.body_of(use.node);
  const Event end = analysis_.order.EndOf(body);
  if (body == kRoot) return visit({Kind::kOutput, end, use.node, use.index, source});
  const NodeId loop = graph_.wrapper_of(use.node);
  if (graph_.role(loop) != Role::kLoop) return false;
  if (body == graph_.bodies(loop)[0]) return visit({Kind::kRead, end, loop, use.index, source});
  const Use slot{loop, graph_.node(use.node).operands[use.index].returns};
  if (slot.index == kNone || analysis_.aliases.CopiedBack(slot).node == kNone) return false;
  return visit({Kind::kCopyRead, end, loop, slot.index, source, graph_.source(slot)});
}

// Opens the results that take on the buffer at `use`, but for the Data of branches that exclude the location.
// Where the branches are many, those of the location's own are found sooner.
void AccessWalker::HandOn(Use use) {
  const std::span<const Port> results = analysis_.flow.handed_to(use);
  const BodyId own = graph_.role(use.node) == Role::kBranch && scope_.location != kNone
                         ? analysis_.order.BodyAround(scope_.location, use.node)
                         : kNone;
  if (own != kNone && graph_.parameters(own).size() < results.size()) {
    for (const NodeId data : graph_.parameters(own)) {
      if (graph_.node(data).index != use.index) continue;
      for (std::uint32_t k = 0; k < graph_.result_count(data); ++k) open_.push_back({data, k});
    }
    return;
  }
  for (const Port result : results) {
    const bool excluded = scope_.location != kNone && graph_.role(result.node) == Role::kParameter &&
                          analysis_.order.Exclusive(result.node, scope_.location);
    if (!excluded) open_.push_back(result);
  }
}

}  // namespace copyproof::maximal
