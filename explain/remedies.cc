#include "explain/remedies.h"

#include <algorithm>
#include <utility>

namespace copyproof::cli {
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

// The result whose buffer `port` is on every path, one step up. Unconnected if there is none.
Port Upstream(const Graph& graph, Port port) {
  Use use = {port.node, graph.aliased_operand(port)};
  if (graph.role(port.node) == Role::kLoop) use.index = port.index;
  if (graph.role(port.node) == Role::kCall) use = graph.returned(graph.bodies(port.node).front(), port.index);
  if (graph.role(port.node) == Role::kParameter)
    use = {graph.wrapper_of(port.node), graph.node(port.node).index};
  return use.node != kNone && use.index < graph.operand_count(use.node) ? graph.source(use) : Port{};
}

}  // namespace

RemedySearch::RemedySearch(const NameIndex& names, ProofSession& session)
    : names_(names), graph_(names.graph()), session_(session), ordering_(graph_) {
  FindOutputsOfCopies();
}

void RemedySearch::FindOutputsOfCopies() {
  std::set<std::uint32_t> paired_outputs;
  for (const auto& [input, output] : graph_.reuse().pairs) paired_outputs.insert(output);
  std::vector<bool> walked(graph_.port_limit());
  for (std::uint32_t output = 0; output < graph_.output_count(); ++output) {
    for (Port port = graph_.source({graph_.return_node(kRoot), output});
         port.connected() && !walked[graph_.port_number(port)]; port = Upstream(graph_, port)) {
      walked[graph_.port_number(port)] = true;
      if (graph_.role(port.node) == Role::kCopy && !paired_outputs.contains(output))
        output_of_[port.node] = output;
    }
  }
}

bool RemedySearch::Frees(NodeId copy, const Supposition& supposition) {
  return session_.JudgeSupposing(copy, supposition).outcome == Outcome::kProved;
}

Remedies RemedySearch::Find(NodeId copy, const Counterexample& failure) {
  if (failure.obligation == Obligation::kRead && failure.frequency != Frequency::kEverySchedule &&
      FanOut(graph_, copy) > kMostReaders) {
    return {.gave_up = true};
  }
  Remedies remedies = Search(copy, failure);
  if (remedies.proved.empty()) return remedies;
  Supposition& remedy = remedies.proved.front();
  const std::size_t edges = remedy.edges.size();
  if (edges <= 2 * kFewReaders) DropNeedlessEdges(copy, remedy);
  if (remedy.edges.size() != edges) remedies.assumes = AssumptionsOf(session_.JudgeSupposing(copy, remedy));
  if (const std::optional<Supposition> pair = PairInPlaceOfDonation(copy, remedy)) {
    remedies.assumes.merge(AssumptionsOf(session_.JudgeSupposing(copy, *pair)));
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
    if (verdict.outcome == Outcome::kProved) return {{guess}, AssumptionsOf(verdict)};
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
                                                  const Counterexample& failure) const {
  std::vector<Supposition> extensions;
  const auto extend = [&](const std::vector<ControlEdge>& edges) {
    if (!edges.empty()) std::ranges::copy(edges, std::back_inserter(extensions.emplace_back(so_far).edges));
  };
  const std::vector<ControlEdge> orders = WantedOrders(copy, failure);
  if (so_far.edges.empty() && !orders.empty()) extend(AllReadersBefore(copy, orders.front().to));
  for (const auto [first, second] : orders) extend(ordering_.EdgesFor(first, second, so_far.edges));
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
std::vector<ControlEdge> RemedySearch::AllReadersBefore(NodeId copy, NodeId writer) const {
  if (const std::size_t readers = FanOut(graph_, copy); readers <= kFewReaders || readers > kMostReaders)
    return {};
  std::set<ControlEdge> edges;
  for (const Use use : graph_.uses(graph_.source({copy, 0}))) {
    if (use.node == copy) continue;
    for (const ControlEdge edge : ordering_.EdgesFor(use.node, writer, {})) edges.insert(edge);
  }
  return {edges.begin(), edges.end()};
}

// Orders that the failing schedule goes against, between nodes of any bodies.
std::vector<ControlEdge> RemedySearch::WantedOrders(NodeId copy, const Counterexample& failure) const {
  // An edge only rules schedules out.
  if (failure.frequency == Frequency::kEverySchedule) return {};
  std::vector<NodeId> steps;
  for (const Moment& moment : failure.schedule) steps.push_back(names_.Find(moment.node, copy));
  const NodeId overwriter = failure.overwriter ? names_.Find(failure.overwriter->node, copy) : kNone;

  // What the overwriter overtook comes first, the nearest step first: that is the weakest edge.
  std::vector<ControlEdge> orders;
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

void RemedySearch::DropNeedlessEdges(NodeId copy, Supposition& remedy) {
  for (std::size_t k = 0; k < remedy.edges.size() && remedy.edges.size() + remedy.reuse.donated.size() > 1;) {
    Supposition smaller = remedy;
    smaller.edges.erase(smaller.edges.begin() + static_cast<std::ptrdiff_t>(k));
    if (Frees(copy, smaller)) {
      remedy = std::move(smaller);
    } else {
      ++k;
    }
  }
}

// A pair changes what the graph computes, since it places a result in the input's buffer, and a proof under
// the pair does not notice. So one is offered only where it does what the proved donation does: it puts this
// very copy's result, which is the output on every path, in the input's buffer.
std::optional<Supposition> RemedySearch::PairInPlaceOfDonation(NodeId copy, Supposition remedy) {
  const auto output = output_of_.find(copy);
  if (output == output_of_.end() || remedy.reuse.donated.size() != 1) return std::nullopt;
  const std::uint32_t input = *remedy.reuse.donated.begin();
  Port source = graph_.source({copy, 0});
  while (source.connected() && graph_.role(source.node) != Role::kInput) source = Upstream(graph_, source);
  if (!source.connected() || graph_.node(source.node).index != input) return std::nullopt;
  remedy.reuse = {.pairs = {{input, output->second}}};
  return Frees(copy, remedy) ? std::optional(remedy) : std::nullopt;
}

}  // namespace copyproof::cli
