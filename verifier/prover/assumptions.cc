#include "verifier/prover/assumptions.h"

#include <algorithm>

#include "graph/operand_types.h"
#include "verifier/prover/race_witness.h"

namespace copyproof::prover {

Assumptions::Assumptions(Workspace& workspace, Analysis& analysis)
    : workspace_(workspace),
      analysis_(analysis),
      leaders_(analysis.flow.size()),
      searched_(analysis.flow.size()) {
  const Flow& flow = analysis.flow;
  const auto rank = [&](EventId event) { return analysis.order.rank(event); };
  analysis.seen_vertices.Clear();
  for (VertexId seed = 0; seed < flow.size(); ++seed) {
    LastingId input = kNone;
    EventId last_write = kNone;
    for (const VertexId id : flow.Component(seed, analysis.seen_vertices)) {
      leaders_[id] = seed;
      const LastingId buffer = flow.lasting(id);
      if (buffer != kNone && analysis.graph.lasting_buffers()[buffer].kind == LastingBuffer::Kind::kInput)
        input = buffer;
      for (const Access write : flow.accesses(true)[id]) {
        if (last_write == kNone || rank(write.event) > rank(last_write)) last_write = write.event;
      }
    }
    searched_[seed] = last_write == kNone;
    if (input == kNone) continue;
    groups_[seed].input = input;
    if (last_write != kNone) input_writes_.emplace_back(last_write, input);
  }
  std::ranges::sort(input_writes_, std::greater(), [&](const auto& write) { return rank(write.first); });
  if (workspace.settings.doubt_unknown_types) NoteDoubtfulNodes();
}

void Assumptions::NoteDoubtfulNodes() {
  const Graph& graph = analysis_.graph;
  for (const NodeId id : graph.Nodes()) {
    const bool unknown = graph.role(id) == Role::kOperator && graph.effect(id) == nullptr;
    if (!unknown && (graph.role(id) != Role::kWriteBack || !MayBroadcastOrCast(graph, id))) continue;
    const Assumption assumption =
        unknown ? Assumption{Assumption::Kind::kOperatorType, std::string(EffectiveType(graph.node(id)))}
                : Assumption{Assumption::Kind::kUnstatedType, graph.node(id).name};
    const auto note = [&](VertexId vertex) { groups_[Leader(vertex)].of_nodes.insert(assumption); };
    for (std::uint32_t k = 0; k < graph.operand_count(id); ++k) note(analysis_.flow.of(Use{id, k}));
    for (std::uint32_t k = 0; k < graph.result_count(id); ++k) note(analysis_.flow.of(Port{id, k}));
  }
}

VertexId Assumptions::Leader(VertexId id) {
  while (leaders_[id] != id) id = leaders_[id] = leaders_[leaders_[id]];
  return id;
}

bool Assumptions::StillUnordered(const UnorderedPair& pair) {
  const auto& [write, other] = pair;
  return analysis_.flow.active(write.event) && analysis_.flow.active(other.event) &&
         !analysis_.order.Before(write.event, other.event) &&
         !analysis_.order.Before(other.event, write.event);
}

std::optional<Assumptions::KnownRace> Assumptions::FindRaceOn(VertexId id) {
  if (analysis_.flow.beyond(id) != nullptr) return std::nullopt;
  analysis_.seen_vertices.Clear();
  const std::vector<VertexId> group = analysis_.flow.Component(id, analysis_.seen_vertices);
  const std::optional<UnorderedPair> pair = FindUnorderedPair(analysis_, group);
  if (!pair) return std::nullopt;
  const auto [answer, race] = ConfirmRace(workspace_, analysis_, group, *pair);
  if (answer == Answer::kUnsat) return KnownRace{*pair};
  const auto kind = answer == Answer::kSat ? Assumption::Kind::kRace : Assumption::Kind::kPossibleRace;
  return KnownRace{*pair, Assumption{kind, race.writer, race.other}};
}

void Assumptions::AddTo(std::vector<Assumption>& assumes, VertexId id, bool on_trial) {
  const VertexId leader = Leader(id);
  std::optional<KnownRace> race;
  if (const auto found = groups_.find(leader); found != groups_.end()) {
    assumes.insert(assumes.end(), found->second.of_nodes.begin(), found->second.of_nodes.end());
    race = found->second.race;
  }
  if (!searched_[leader] || (race && !StillUnordered(race->pair))) {
    race = FindRaceOn(id);
    if (!on_trial) searched_[leader] = true;
    if (!on_trial && (race || groups_.contains(leader))) groups_[leader].race = race;
  }
  if (race && race->assumption) assumes.push_back(*race->assumption);
}

// Either the other input is written while the copy would have held the old contents, or the write to the copy
// would reach it.
std::optional<Assumption> Assumptions::DistinctInputs(NodeId copy) {
  const Graph& graph = analysis_.graph;
  if (graph.result_count(copy) == 0) return std::nullopt;
  const auto group = groups_.find(Leader(analysis_.flow.of(Use{copy, 0})));
  if (group == groups_.end() || group->second.input == kNone) return std::nullopt;
  const std::vector<LastingBuffer>& buffers = graph.lasting_buffers();
  const LastingId source = group->second.input;
  const auto distinct_from = [&](LastingId other) {
    return Assumption{Assumption::Kind::kDistinctInputs, buffers[source].name, buffers[other].name};
  };
  for (const auto& [write, input] : input_writes_) {
    if (input != source && !analysis_.order.Before(write, analysis_.order.start(copy)))
      return distinct_from(input);
  }
  if (!analysis_.flow.vertex(analysis_.flow.of(Port{copy, 0})).written) return std::nullopt;
  for (LastingId other = 0; other < buffers.size(); ++other) {
    if (other != source && buffers[other].kind == LastingBuffer::Kind::kInput) return distinct_from(other);
  }
  return std::nullopt;
}

void Assumptions::Merge(VertexId a, VertexId b) {
  const VertexId kept = Leader(a);
  const VertexId joined = Leader(b);
  if (kept == joined) return;
  leaders_[joined] = kept;
  searched_[kept] = searched_[kept] && searched_[joined];
  auto other = groups_.extract(joined);
  if (!other) return;
  Group& group = groups_[kept];
  group.of_nodes.merge(other.mapped().of_nodes);
  if (group.input == kNone) group.input = other.mapped().input;
  if (other.mapped().race && !(group.race && group.race->assumption))
    group.race = std::move(other.mapped().race);
}

Verdict Conclude(Verdict verdict, const ProverSettings& settings) {
  std::vector<Assumption>& assumes = verdict.assumes;
  std::ranges::sort(assumes);
  assumes.erase(std::unique(assumes.begin(), assumes.end()), assumes.end());
  const bool trusts = !assumes.empty() && assumes.front().kind < Assumption::Kind::kDistinctInputs;
  if (settings.strict && trusts && verdict.outcome == Outcome::kProved) {
    verdict.outcome = Outcome::kUnknown;
    verdict.cause = Cause::kAssumption;
    verdict.reason = "a strict proof takes nothing on trust: " + ToString(assumes.front());
  }
  return verdict;
}

}  // namespace copyproof::prover
