#include "verifier/prover/session.h"

#include <algorithm>
#include <set>
#include <stdexcept>

#include "graph/traversal.h"
#include "verifier/prover/analysis/races.h"
#include "verifier/prover/analysis/structure.h"
#include "verifier/prover/end_to_end.h"
#include "verifier/prover/exact/exact.h"
#include "verifier/prover/hazards/hazards.h"
#include "verifier/prover/race_witness.h"

namespace copyproof {

using prover::Cone;
using prover::Direction;
using prover::EventEdge;

namespace {

void Blame(Verdict& verdict, const Graph& graph, NodeId copy) {
  if (verdict.counterexample) verdict.counterexample->copy = graph.node(copy).name;
}

void FinishOrThrow(Graph& graph) {
  if (const auto finished = graph.Finish(); !finished) throw std::invalid_argument(finished.error().message);
}

Graph After(const Graph& graph, const Deletion& deletion) {
  Graph after = graph;
  Apply(deletion, after);
  FinishOrThrow(after);
  return after;
}

// Edges to the root's NetOutput are left out of a cut, where they would order nothing.
std::vector<ControlEdge> InCut(const std::vector<ControlEdge>& edges, const Cone::Cut& cut) {
  std::vector<ControlEdge> mapped;
  for (const auto& [from, to] : edges) {
    if (cut.ids.contains(from) && cut.ids.contains(to)) mapped.push_back({cut.ids.at(from), cut.ids.at(to)});
  }
  return mapped;
}

}  // namespace

ProofSession::State::Tools& ProofSession::State::tools() {
  if (!tools_) tools_ = std::make_unique<Tools>(graph_);
  return *tools_;
}

prover::Assumptions& ProofSession::State::assumptions() {
  Tools& made = tools();
  if (!made.assumptions) made.assumptions.emplace(engine_, made.analysis);
  return *made.assumptions;
}

// A race that the deletion's own edges end is not assumed.
std::vector<Assumption> ProofSession::State::AssumedBy(const Deletion& deletion) {
  const auto list = [&](bool on_trial) {
    std::vector<Assumption> assumes;
    for (std::uint32_t k = 0; k < graph_.result_count(deletion.copy); ++k) {
      assumptions().AddTo(assumes, analysis().flow.of(Use{deletion.copy, k}), on_trial);
      assumptions().AddTo(assumes, analysis().flow.of(Port{deletion.copy, k}), on_trial);
    }
    return assumes;
  };
  std::vector<Assumption> assumes = list(false);
  if (assumes.empty() || deletion.edges.empty()) return assumes;
  const std::vector<EventEdge> added = AddToOrder(deletion.edges);
  assumes = list(true);
  RemoveFromOrder(added);
  return assumes;
}

Verdict ProofSession::State::WithDistinctInputs(Verdict verdict, NodeId copy) {
  if (verdict.outcome != Outcome::kProved || !prover::ListsAssumptions(engine_.settings)) return verdict;
  if (auto distinct = assumptions().DistinctInputs(copy)) verdict.assumes.push_back(*std::move(distinct));
  return verdict;
}

const std::string* ProofSession::State::Approximation(NodeId copy) {
  const prover::Analysis& known = analysis();
  const std::string* cause = known.beyond.OfNode(copy);
  for (std::uint32_t k = 0; cause == nullptr && k < graph_.result_count(copy); ++k) {
    cause = known.flow.beyond(known.flow.of(Use{copy, k}));
    if (cause == nullptr) cause = known.flow.beyond(known.flow.of(Port{copy, k}));
  }
  return cause;
}

bool ProofSession::State::IsHazardFree(const std::optional<prover::Slice>& slice) {
  const bool cleared = slice && prover::IsHazardFree(engine_, *slice);
  if (cleared) ++engine_.statistics.hazard_proofs;
  return cleared;
}

// Most deletions are safe without the help of their new edges, and what is learnt that way can be kept.
bool ProofSession::State::ClearsTierOne(const Deletion& deletion) {
  if (graph_.role(deletion.copy) == Role::kNoOp) return IsHazardFree(prover::Slice{});  // It has no buffers.
  if (IsHazardFree(tools().slicer.Cut(deletion.copy, Direction::kDeletion))) return true;
  if (deletion.edges.empty()) return false;
  const std::vector<EventEdge> added = AddToOrder(deletion.edges);
  const std::optional<prover::Slice> slice = tools().slicer.CutOnTrial(deletion.copy);
  RemoveFromOrder(added);
  return IsHazardFree(slice);
}

// The deletion's edges are checked here, not taken on trust: they must hold all that `PlanDeletion`
// describes. An edge beside a data edge is implied unless it enters a call, whose body waits only for control
// edges.
bool ProofSession::State::KeepsOrder(const Deletion& deletion) const {
  const NodeId copy = deletion.copy;
  const std::set<ControlEdge> added(deletion.edges.begin(), deletion.edges.end());
  bool kept = true;
  const auto require = [&](NodeId from, NodeId to) {
    if (!kept || added.contains({from, to}) || graph_.HasControl({from, to})) return;
    kept = false;
    for (std::uint32_t k = 0; graph_.role(to) != Role::kCall && k < graph_.operand_count(to) && !kept; ++k) {
      Port source = graph_.source({to, k});
      if (source.node == copy) source = graph_.source({copy, source.index});
      kept = source.node == from;
    }
  };
  for (const NodeId from : graph_.control_in(copy))
    ForEachSuccessor(graph_, copy, [&](NodeId to) { require(from, to); });
  for (std::uint32_t k = 0; k < graph_.operand_count(copy); ++k) {
    const Port source = graph_.source({copy, k});
    if (!source.connected()) continue;
    for (const NodeId to : graph_.control_out(copy)) require(source.node, to);
    for (Port result = {copy, 0}; result.index < graph_.result_count(copy); ++result.index) {
      if (result.index == k) continue;
      for (const Use use : graph_.uses(result)) require(source.node, use.node);
    }
  }
  return kept;
}

std::vector<EventEdge> ProofSession::State::AddToOrder(const std::vector<ControlEdge>& edges) {
  prover::Order& order = analysis().order;
  std::vector<EventEdge> added;
  for (const auto& [from, to] : edges) {
    if (IsMerge(graph_, to)) continue;
    const EventEdge edge = {order.end(from), order.start(to)};
    if (!order.TryAdd(edge)) {
      RemoveFromOrder(added);
      throw std::invalid_argument("the edge from '" + graph_.node(from).name + "' to '" +
                                  graph_.node(to).name + "' closes a cycle");
    }
    added.push_back(edge);
  }
  return added;
}

void ProofSession::State::RemoveFromOrder(const std::vector<EventEdge>& edges) {
  for (auto edge = edges.rbegin(); edge != edges.rend(); ++edge) analysis().order.Remove(*edge);
}

Cone ProofSession::State::ConeOf(const Deletion& deletion) {
  Cone cone(analysis(), prover::LargestCone(engine_));
  cone.AddCopy(deletion.copy);
  for (const ControlEdge edge : deletion.edges) cone.AddEndsOf(edge);
  return cone;
}

// Empty if the cone alone does not settle it. Where a deletion loses order, the cut would restate that order.
std::optional<Verdict> ProofSession::State::JudgeCone(const Deletion& deletion, bool keeps_order) {
  if (!keeps_order) return std::nullopt;
  Cone cone = ConeOf(deletion);
  if (const std::string* cause = cone.Approximation()) return prover::ReachesBeyondTheModel(*cause);
  if (cone.too_large()) return prover::OutOfBudget(engine_);
  const Cone::Cut cut = cone.CutOut();
  Verdict verdict = prover::DecideCut(
      engine_, cut, After(cut.graph, {cut.ids.at(deletion.copy), InCut(deletion.edges, cut)}));
  if (verdict.outcome == Outcome::kProved && !prover::MayRace(analysis(), cone.vertices()).empty())
    return std::nullopt;
  return verdict;
}

Verdict ProofSession::State::Decide(const Deletion& deletion, bool keeps_order, bool local) {
  if (auto broken = prover::MustStay(graph_, deletion.copy)) return prover::Refuted(*std::move(broken));
  if (const std::string* cause = Approximation(deletion.copy)) return prover::BeyondTheModel(*cause);
  for (const ControlEdge edge : deletion.edges) {
    if (const std::string* cause = analysis().beyond.Spread(graph_, edge))
      return prover::BeyondTheModel(*cause);
  }
  if (keeps_order && ClearsTierOne(deletion)) return prover::Proved();
  if (std::optional<Verdict> verdict = JudgeCone(deletion, keeps_order)) return *std::move(verdict);
  if (local) return prover::Unknown(Cause::kBudget, "the copy's own buffers do not settle it");
  const Graph after = After(graph_, deletion);
  if (auto broken = prover::BreaksStructure(graph_, after, Match(graph_, after).value()))
    return prover::Refuted(*broken);
  return prover::EndToEnd(engine_, graph_, after).Decide();
}

Verdict ProofSession::State::Judge(const Deletion& deletion, Mode mode) {
  const NodeId copy = deletion.copy;
  if (!graph_.contains(copy) || (graph_.role(copy) != Role::kCopy && graph_.role(copy) != Role::kNoOp)) {
    throw std::invalid_argument("only a copy or a NoOp of the graph can be deleted");
  }
  const bool keeps_order = KeepsOrder(deletion);
  Verdict verdict = Decide(deletion, keeps_order, mode.local);
  Blame(verdict, graph_, copy);
  if (prover::ListsAssumptions(engine_.settings)) verdict.assumes = AssumedBy(deletion);
  if (mode.strict) verdict = prover::Conclude(std::move(verdict), engine_.settings);
  if (verdict.outcome != Outcome::kProved || !mode.follow) return verdict;

  bool plain = keeps_order;
  for (std::uint32_t k = 0; k < graph_.result_count(copy); ++k) {
    plain = plain && prover::IsFresh(graph_, {copy, k}) && graph_.source({copy, k}).connected();
  }
  if (plain) {
    AddToOrder(deletion.edges);
    for (std::uint32_t k = 0; tools().assumptions && k < graph_.result_count(copy); ++k)
      assumptions().Merge(analysis().flow.of(Use{copy, k}), analysis().flow.of(Port{copy, k}));
    tools().slicer.Merge(copy);
  } else {
    tools_.reset();
  }
  return verdict;
}

bool ProofSession::State::ClearInsertion(NodeId copy) {
  if (Approximation(copy) != nullptr || !IsHazardFree(tools().slicer.Cut(copy, Direction::kInsertion)))
    return false;
  tools().slicer.Merge(copy);
  return true;
}

// Makes the change on the cut-out cone if the cone does not race, since only then does its proof carry over.
// Else it makes it on a copy of the whole graph.
template <typename Change>
Verdict ProofSession::State::JudgeChanged(NodeId copy, Cone& cone, Change change) {
  const auto judge = [&](Cone::Cut& cut, bool& races) {
    const NodeId id = change(cut);
    FinishOrThrow(cut.graph);
    State changed(engine_, cut.graph);
    races = !prover::MayRace(changed.analysis()).empty();
    Verdict verdict =
        changed.Judge(PlanDeletion(cut.graph, id), {.follow = false, .local = false, .strict = true});
    prover::RenumberOutputs(cut, verdict);
    return verdict;
  };
  if (const std::string* cause = Approximation(copy)) return prover::BeyondTheModel(*cause);
  bool races = false;
  if (cone.Approximation() == nullptr && !cone.too_large()) {
    Cone::Cut cut = cone.CutOut();
    Verdict verdict = judge(cut, races);
    if (verdict.outcome != Outcome::kProved || !races) return verdict;
  }
  Cone::Cut whole = Cone::Whole(graph_);
  return judge(whole, races);
}

Verdict ProofSession::State::JudgeSupposing(NodeId copy, const Supposition& supposition) {
  const prover::Flow& flow = analysis().flow;
  Cone cone = ConeOf({copy, supposition.edges});
  for (const std::uint32_t input : supposition.reuse.donated) cone.AddVertex(flow.of_input(input));
  for (const auto& [input, output] : supposition.reuse.pairs) {
    if (output >= graph_.output_count())
      throw std::invalid_argument("a supposed pair names no output of the graph");
    cone.AddVertex(flow.of_input(input));
    cone.AddVertex(flow.of(Use{graph_.return_node(kRoot), output}));
  }
  return JudgeChanged(copy, cone, [&](Cone::Cut& cut) {
    for (const ControlEdge edge : InCut(supposition.edges, cut)) cut.graph.AddControl(edge);
    Reuse reuse = cut.graph.reuse();
    reuse.donated.insert(supposition.reuse.donated.begin(), supposition.reuse.donated.end());
    for (const auto& [input, output] : supposition.reuse.pairs) {
      reuse.pairs.emplace(input, std::ranges::lower_bound(cut.outputs, output) - cut.outputs.begin());
    }
    Options options;
    reuse.WriteTo(options);
    cut.graph.SetOptions(std::move(options));
    return cut.ids.at(copy);
  });
}

Verdict ProofSession::State::JudgeAfter(NodeId first, NodeId second) {
  Cone cone = ConeOf({second});
  cone.AddCopy(first);
  return JudgeChanged(second, cone, [&](Cone::Cut& cut) {
    Apply(PlanDeletion(cut.graph, cut.ids.at(first)), cut.graph);
    return cut.ids.at(second);
  });
}

ProofSession::ProofSession(Prover& prover, const Graph& graph)
    : state_(std::make_unique<State>(*prover.engine_, graph)) {}

ProofSession::~ProofSession() = default;

Verdict ProofSession::Judge(const Deletion& deletion) {
  return state_->WithDistinctInputs(
      state_->Judge(deletion, {.follow = false, .local = false, .strict = true}), deletion.copy);
}

Verdict ProofSession::Step(const Deletion& deletion) {
  return state_->Judge(deletion, {.follow = true, .local = false, .strict = true});
}

Verdict ProofSession::JudgeSupposing(NodeId copy, const Supposition& supposition) {
  return state_->WithDistinctInputs(state_->JudgeSupposing(copy, supposition), copy);
}

Verdict ProofSession::JudgeAfter(NodeId first, NodeId second) { return state_->JudgeAfter(first, second); }

std::optional<Race> ProofSession::FindRace() {
  return prover::FindRace(state_->engine(), state_->analysis());
}

}  // namespace copyproof
