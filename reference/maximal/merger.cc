#include "reference/maximal/merger.h"

#include <algorithm>
#include <optional>
#include <set>

#include "reference/analysis/lists.h"
#include "reference/maximal/climb.h"

namespace copyproof::maximal {

Merger::Merger(Analysis& analysis, NodeId copy)
    : analysis_(analysis),
      aliases_(analysis.aliases),
      copy_(copy),
      source_(analysis.graph.source({copy, 0})),
      lasting_(aliases_.LastingOf(result())) {
  const std::uint32_t output = aliases_.first_output(result());
  if (output == kNone || analysis.graph.reuse().pairs.empty()) return;
  aliases_.AnyOrigin(
      source_,
      [&](Port origin) {
        if (aliases_.LastingIfFirstOutput(origin, output) != aliases_.LastingOf(origin))
          displaced_.push_back(origin);
        return false;
      },
      [&](Port anchor) { return aliases_.first_output(anchor) <= output; });
  std::ranges::sort(displaced_);
}

LastingId Merger::LastingAfter(Port origin) const {
  if (!std::ranges::binary_search(displaced_, origin)) return aliases_.LastingOf(origin);
  return aliases_.LastingIfFirstOutput(origin, aliases_.first_output(result()));
}

Port Merger::Anchor(Port port, Side side) {
  const Port anchor = aliases_.Anchor(port);
  return side == Side::kAfter && anchor == result() ? aliases_.Anchor(source_) : anchor;
}

LastingId Merger::SoleLastingAfter(Port port) {
  constexpr int kMostOrigins = 32;
  int origins = 0;
  std::optional<std::uint32_t> sole;
  bool through = false;
  const auto differs = [&](Port origin) {
    through = through || origin == result();
    if (origin == result()) return false;
    if (!sole) sole = LastingAfter(origin);
    return *sole == kNone || *sole != LastingAfter(origin) || ++origins > kMostOrigins;
  };
  if (aliases_.AnyOrigin(port, differs)) return kNone;
  return through && aliases_.AnyOrigin(source_, differs) ? kNone : sole.value_or(kNone);
}

Merger::Span Merger::SpanOf(Port port, Side side) {
  constexpr std::size_t kMostViews = 32;
  const Graph& graph = analysis_.graph;
  Span span{Anchor(port, side)};
  while (graph.node(span.base.node).part && graph.source({span.base.node, 0}).connected() &&
         span.views.size() < kMostViews) {
    span.views.push_back(span.base.node);
    span.base = Anchor(graph.source({span.base.node, 0}), side);
  }
  return span;
}

bool Merger::AreOneList(Port base, Port other_base, Side side, NodeId loop) {
  if (base == other_base && (loop == kNone || !analysis_.order.InWrapper(base.node, loop))) return true;
  const auto all_of_lasting = [&](Port port) {
    if (!aliases_.IsOrigin(port) && analysis_.graph.size(port).near_parts) return kNone;
    return side == Side::kBefore ? aliases_.SoleLasting(port) : SoleLastingAfter(port);
  };
  const LastingId lasting = all_of_lasting(base);
  return lasting != kNone && lasting == all_of_lasting(other_base);
}

// A view in `loop` may choose another offset on each trip.
std::size_t Merger::CommonViews(const Span& a, const Span& b, NodeId loop) const {
  const auto one_run = [&](NodeId view, NodeId other) {
    return view == other && (loop == kNone || !analysis_.order.InWrapper(view, loop));
  };
  return std::mismatch(a.views.rbegin(), a.views.rend(), b.views.rbegin(), b.views.rend(), one_run).first -
         a.views.rbegin();
}

bool Merger::AlwaysShared(Port a, Port b, Side side) {
  if (Anchor(a, side) == Anchor(b, side)) return true;
  const Span first = SpanOf(a, side);
  const Span second = SpanOf(b, side);
  return AreOneList(first.base, second.base, side, kNone) &&
         analysis::IsSameList(analysis_.graph, first.views, second.views, CommonViews(first, second, kNone));
}

bool Merger::AlwaysContains(Port outer, Port inner, Side side, NodeId loop) {
  if (!outer.connected() || !inner.connected()) return false;
  const Span whole = SpanOf(outer, side);
  const Span part = SpanOf(inner, side);
  if (!AreOneList(whole.base, part.base, side, loop)) return false;
  const std::size_t common = CommonViews(whole, part, loop);
  for (std::size_t views = common; views <= part.views.size(); ++views) {
    if (analysis::IsSameList(analysis_.graph, whole.views, analysis::Views(part.views).last(views), common))
      return true;
  }
  return false;
}

bool Merger::NearRebinding() const {
  return !analysis_.near_rebinding.empty() && analysis_.near_rebinding[analysis_.graph.port_number(result())];
}

NodeId Merger::FindAboveSource(const std::function<bool(NodeId)>& is_wanted) {
  const Graph& graph = analysis_.graph;
  if (!NearParts() && !NearRebinding()) return kNone;
  std::set<Port> seen;
  for (std::vector<Port> open = {source_}; !open.empty();) {
    Port port = open.back();
    open.pop_back();
    if (!port.connected()) continue;
    // A slot that the body does not return is no anchor.
    if (!NearRebinding()) port = aliases_.Anchor(port);
    if (!seen.insert(port).second) continue;
    if ((graph.node(port.node).part || graph.rebinds(port.node)) && is_wanted(port.node)) return port.node;
    for (const Use feed : analysis_.flow.feeds(port)) open.push_back(graph.source(feed));
  }
  return kNone;
}

// No path runs both `r` and `w`:
//   m = TensorMove(f); i = If(x, f, m) { a = Data(1); r = Neg(a) } { b = Data(2); w = Scale(inout b) }
bool Merger::OnSomePath(const Access& first, const Access& second, NodeId loop, const Test& test,
                        Paths paths) {
  if (loop == kNone && analysis_.order.Exclusive(first.event, second.event)) return false;
  return Climb(analysis_, *this, first, second, loop, test, paths);
}

bool Merger::SharingChanges(const Access& first, const Access& second, NodeId loop) {
  return OnSomePath(first, second, loop, [](const BufferPair& pair) { return pair.changes(); });
}

}  // namespace copyproof::maximal
