#include "explain/remedies.h"

#include <algorithm>
#include <utility>

#include "graph/traversal.h"

namespace copyproof::explain {
namespace {

// Verdicts that the search for one copy's remedy may ask for.
constexpr int kMostAttempts = 32;
// Pairs of steps, from one failing schedule, that it thinks of ordering.
constexpr std::size_t kMostOrders = 64;
// Up to this many consumers of a copy's source, edges are found, and needless ones dropped, one by one.
constexpr std::size_t kFewReaders = 8;
// Nobody would add more edges than this to free one copy.
constexpr std::size_t kMostReaders = 256;

std::size_t FanOut(const Graph& graph, NodeId copy) {
  const Port source = graph.source({copy, 0});
  return source.connected() ? graph.uses(source).size() : 0;
}

// Whether the tensor can come through a view with `at` or a loop that rebinds. A pair on such an output is
// beyond the model.
bool DefeatsPlacement(const Graph& graph, Port tensor) {
  std::set<Port> seen;
  for (std::vector<Port> open = {tensor}; !open.empty();) {
    const Port port = open.back();
    open.pop_back();
    if (!port.connected() || !seen.insert(port).second) continue;
    if (graph.node(port.node).part || graph.rebinds(port.node)) return true;
    ForEachFeed(graph, port, [&](Use feed) { open.push_back(graph.source(feed)); });
  }
  return false;
}

std::set<Assumption> AssumptionsOf(const Verdict& verdict) {
  return {verdict.assumes.begin(), verdict.assumes.end()};
}

}  // namespace

Remedies RemedySearch::Find(NodeId copy, const Counterexample& failure,
                            const std::vector<NodeId>& removable) {
  Remedies remedies;
  for (const NodeId first : removable) {
    const Verdict verdict = session_.JudgeAfter(first, copy);
    if (verdict.outcome != Outcome::kProved) continue;
    remedies = {.after_deleting = first, .assumes = AssumptionsOf(verdict)};
    break;
  }
  hand_overs_.Find(copy, remedies);
  Remedies supposed = FindSuppositions(copy, failure);
  if (!remedies.any()) {
    supposed.gave_up = supposed.gave_up || (remedies.gave_up && supposed.proved.empty());
    return supposed;
  }
  if (!supposed.proved.empty()) remedies.assumes.merge(supposed.assumes);
  remedies.proved = std::move(supposed.proved);
  remedies.gave_up = false;
  return remedies;
}

Remedies RemedySearch::FindSuppositions(NodeId copy, const Counterexample& failure) {
  if (failure.obligation == Obligation::kRead && failure.frequency != Frequency::kEverySchedule &&
      FanOut(graph_, copy) > kMostReaders) {
    return {.gave_up = true};
  }
  Remedies remedies = Search(copy, failure);
  if (remedies.proved.empty()) return remedies;
  Supposition& remedy = remedies.proved.front();
  if (remedy.edges.size() <= 2 * kFewReaders) DropNeedlessEdges(copy, remedy, remedies.assumes);
  const std::optional<Supposition> pair = PairInPlaceOfDonation(copy, remedy);
  if (!pair) return remedies;
  if (const Verdict verdict = session_.JudgeSupposing(copy, *pair); verdict.outcome == Outcome::kProved) {
    remedies.assumes.merge(AssumptionsOf(verdict));
    remedies.proved.insert(remedies.proved.begin(), *pair);
  }
  return remedies;
}

// Depth first: rule out the counterexample, ask again, and go on with the next one.
Remedies RemedySearch::Search(NodeId copy, const Counterexample& failure) {
  Remedies none;
  std::vector<Supposition> pending = Extensions(copy, {}, failure);
  std::ranges::reverse(pending);
  for (int attempt = 0; attempt < kMostAttempts && !pending.empty(); ++attempt) {
    const Supposition guess = std::move(pending.back());
    pending.pop_back();
    const Verdict verdict = session_.JudgeSupposing(copy, guess);
    if (verdict.outcome == Outcome::kProved) return {.proved = {guess}, .assumes = AssumptionsOf(verdict)};
    if (verdict.cause == Cause::kAssumption) {
      if (!none.doubted) none = {.assumes = AssumptionsOf(verdict), .doubted = guess};
      continue;
    }
    if (!verdict.counterexample) {
      none.gave_up = true;
      continue;
    }
    const std::vector<Supposition> next = Extensions(copy, guess, *verdict.counterexample);
    if (next.empty() && !none.dead_end) none.dead_end = {guess, *verdict.counterexample};
    pending.insert(pending.end(), next.rbegin(), next.rend());
  }
  none.gave_up = none.gave_up || !pending.empty();
  return none;
}

// The likeliest first.
std::vector<Supposition> RemedySearch::Extensions(NodeId copy, const Supposition& so_far,
                                                  const Counterexample& failure) {
  std::vector<Supposition> extensions;
  const auto extend = [&](const Edges& edges) {
    if (!edges.empty()) std::ranges::copy(edges, std::back_inserter(extensions.emplace_back(so_far).edges));
  };
  const Edges orders = WantedOrders(copy, failure);
  if (so_far.edges.empty() && !orders.empty()) extend(AllReadersBefore(copy, orders.front().to));
  for (const auto [first, second] : orders) extend(EdgesFor(first, second, so_far.edges));
  if (const std::uint32_t input = InputToDonate(failure);
      input != kNone && !so_far.reuse.donated.contains(input))
    extensions.emplace_back(so_far).reuse.donated.insert(input);
  return extensions;
}

// kNone unless the failure is about an input that is neither donated nor paired. The caller looks at a paired
// one again, as an output, so its donation would excuse nothing.
std::uint32_t RemedySearch::InputToDonate(const Counterexample& failure) const {
  if (failure.obligation != Obligation::kState && failure.obligation != Obligation::kOutputAlias)
    return kNone;
  const NodeId id =
      graph_.InputNamed(failure.obligation == Obligation::kState ? failure.at.node : failure.other);
  if (id == kNone) return kNone;
  const LastingBuffer& buffer = graph_.lasting_buffers()[graph_.lasting_of(id)];
  return buffer.is_state() ? buffer.input : kNone;
}

// A short cut where there are many. They are in one body, so in each body all the edges end at one node, and
// cannot close a cycle together.
RemedySearch::Edges RemedySearch::AllReadersBefore(NodeId copy, NodeId writer) {
  if (const std::size_t readers = FanOut(graph_, copy); readers <= kFewReaders || readers > kMostReaders)
    return {};
  std::set<ControlEdge> edges;
  for (const Use use : graph_.uses(graph_.source({copy, 0}))) {
    if (use.node == copy) continue;
    for (const ControlEdge edge : EdgesFor(use.node, writer, {})) edges.insert(edge);
  }
  return {edges.begin(), edges.end()};
}

// Orders that the failing schedule goes against, between nodes of any bodies.
RemedySearch::Edges RemedySearch::WantedOrders(NodeId copy, const Counterexample& failure) const {
  // An edge only rules schedules out.
  if (failure.frequency == Frequency::kEverySchedule) return {};
  std::vector<NodeId> steps;
  for (const Moment& moment : failure.schedule) steps.push_back(names_.Find(moment.node, copy));
  const NodeId overwriter = failure.overwriter ? names_.Find(failure.overwriter->node, copy) : kNone;

  // What the overwriter overtook comes first, the nearest step first: that is the weakest edge.
  Edges orders;
  for (const bool by_overwriter : {true, false}) {
    for (std::size_t earlier = 0; earlier < steps.size(); ++earlier) {
      if ((steps[earlier] == overwriter) != by_overwriter) continue;
      for (std::size_t later = earlier + 1; later < steps.size() && orders.size() < kMostOrders; ++later) {
        const ControlEdge order = {steps[later], steps[earlier]};
        if (std::ranges::count(orders, order) == 0) orders.push_back(order);
      }
    }
  }
  return orders;
}

// The edges, beyond `supposed`, that make `first` run before `second`. Each joins two nodes of one body, and
// together they close no cycle. Empty if there are none such, or if the order holds already.
RemedySearch::Edges RemedySearch::EdgesFor(NodeId first, NodeId second, const Edges& supposed) {
  if (first == kNone || second == kNone) return {};
  Edges edges;
  for (; !order_.InBody(second, graph_.body_of(first)); first = graph_.wrapper_of(first)) {
    // A call's successors wait only for its NetOutput.
    const NodeId end = graph_.return_node(graph_.body_of(first));
    if (graph_.role(graph_.wrapper_of(first)) == Role::kCall && end != kNone && end != first)
      edges.push_back({first, end});
  }
  while (graph_.body_of(second) != graph_.body_of(first)) second = graph_.wrapper_of(second);
  if (graph_.role(first) == Role::kReturn) return {};
  edges.push_back({first, second});

  // Each is in a body of its own, so they cannot close a cycle with one another.
  if (std::ranges::any_of(edges, [&](ControlEdge edge) { return Leads(edge.to, edge.from, supposed); }))
    return {};
  std::erase_if(edges, [&](ControlEdge edge) {
    if (graph_.role(edge.to) != Role::kCall) return Leads(edge.from, edge.to, supposed);
    // A call's body waits only for control edges.
    return graph_.HasControl(edge) || std::ranges::count(supposed, edge) > 0;
  });
  return edges;
}

// `Order::Leads`, between nodes of one body, on a path that may also take the supposed edges.
bool RemedySearch::Leads(NodeId from, NodeId to, const Edges& supposed) {
  std::vector<NodeId> reached = {from};
  for (std::size_t k = 0; k < reached.size(); ++k) {
    if (order_.Leads(reached[k], to)) return true;
    for (const ControlEdge edge : supposed) {
      if (graph_.body_of(edge.to) == graph_.body_of(to) && std::ranges::count(reached, edge.to) == 0 &&
          order_.Leads(reached[k], edge.from))
        reached.push_back(edge.to);
    }
  }
  return false;
}

void RemedySearch::DropNeedlessEdges(NodeId copy, Supposition& remedy, std::set<Assumption>& assumes) {
  for (std::size_t k = 0; k < remedy.edges.size() && remedy.edges.size() + remedy.reuse.donated.size() > 1;) {
    Supposition smaller = remedy;
    smaller.edges.erase(smaller.edges.begin() + static_cast<std::ptrdiff_t>(k));
    if (const Verdict verdict = session_.JudgeSupposing(copy, smaller); verdict.outcome == Outcome::kProved) {
      assumes = AssumptionsOf(verdict);
      remedy = std::move(smaller);
    } else {
      ++k;
    }
  }
}

// A pair changes what the graph computes, since it places a result in the input's buffer, and a proof under
// the pair does not notice. So one is offered only where it does what the proved donation does: it puts this
// very copy's result, which is the output on every path, in the input's buffer. A write-back's result is
// never placed.
std::optional<Supposition> RemedySearch::PairInPlaceOfDonation(NodeId copy, Supposition remedy) {
  const Port source = graph_.source({copy, 0});
  if (remedy.reuse.donated.size() != 1 || !source.connected() || graph_.role(copy) != Role::kCopy)
    return std::nullopt;
  const std::uint32_t output = aliases_.first_output({copy, 0});
  if (output == kNone || flow_.paired_with(output) != kNone) return std::nullopt;
  const Port returned = graph_.source({graph_.return_node(kRoot), output});
  if (aliases_.Anchor(returned) != aliases_.Anchor({copy, 0})) return std::nullopt;
  const std::uint32_t input = *remedy.reuse.donated.begin();
  const NodeId origin = aliases_.Anchor(source).node;
  if (graph_.role(origin) != Role::kInput || graph_.node(origin).index != input) return std::nullopt;
  if (DefeatsPlacement(graph_, returned) || DefeatsPlacement(graph_, source)) return std::nullopt;
  remedy.reuse = {.pairs = {{input, output}}};
  return remedy;
}

}  // namespace copyproof::explain
