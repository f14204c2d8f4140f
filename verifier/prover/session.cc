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

namespace copyproof::prover {

namespace {

// In ports or nodes. A larger piece would cost nearly what the whole cone does.
constexpr std::size_t kLargestPiece = 1024;
constexpr std::size_t kSmallEffort = 64;
constexpr std::size_t kShortSlice = 128;  // In steps of its search.

void Blame(Verdict& verdict, const Graph& graph, NodeId copy) {
  if (verdict.counterexample) verdict.counterexample->copy = graph.node(copy).name;
}

void FinishOrThrow(Graph& graph) {
  if (const auto finished = graph.Finish(); !finished) throw std::invalid_argument(finished.error().message);
}

Graph After(const Graph& graph, const Deletion& deletion) {
  Graph after = graph;
  after.FreezeEffects();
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

// A pair gives its two ends one size, which matters in a graph with parts. With "0,0", y has four elements:
//   x = Data(0) -> float[4]; y = Data(1); p = Slice(x) at 0 strides [1] -> float[2]
//   m = TensorMove(y); return m
bool MayResize(const Graph& graph, std::uint32_t input, std::uint32_t output) {
  const LastingId buffer = graph.lasting_input(input);
  if (!graph.has_parts() || buffer == kNone) return false;
  const NodeId data = graph.lasting_buffers()[buffer].node;
  if (data == kNone || graph.result_count(data) == 0) return true;
  const TensorSize in = graph.size(Port{data, 0});
  const TensorSize out = graph.size(Use{graph.return_node(kRoot), output});
  return in.near_parts || out.near_parts || in.elements != out.elements;
}

}  // namespace

Session::Tools& Session::tools() {
  if (!tools_) tools_ = std::make_unique<Tools>(graph_);
  return *tools_;
}

Assumptions& Session::assumptions() {
  Tools& made = tools();
  if (!made.assumptions) made.assumptions.emplace(workspace_, made.analysis);
  return *made.assumptions;
}

// A race that the deletion's own edges end is not assumed.
std::vector<Assumption> Session::AssumedBy(const Deletion& deletion) {
  const auto list = [&](bool on_trial) {
    std::vector<Assumption> assumes;
    for (const VertexId id : VerticesOf(deletion.copy)) assumptions().AddTo(assumes, id, on_trial);
    return assumes;
  };
  std::vector<Assumption> assumes = list(false);
  if (assumes.empty() || deletion.edges.empty()) return assumes;
  const std::vector<EventEdge> added = AddToOrder(deletion.edges);
  assumes = list(true);
  RemoveFromOrder(added);
  return assumes;
}

Verdict Session::WithDistinctInputs(Verdict verdict, NodeId copy) {
  if (verdict.outcome != Outcome::kProved || !ListsAssumptions(workspace_.settings)) return verdict;
  if (auto distinct = assumptions().DistinctInputs(copy)) verdict.assumes.push_back(*std::move(distinct));
  return verdict;
}

const std::string* Session::Approximation(NodeId copy) {
  const std::string* cause = analysis().beyond.OfNode(copy);
  for (const VertexId id : VerticesOf(copy)) cause = cause != nullptr ? cause : analysis().flow.beyond(id);
  return cause;
}

std::vector<VertexId> Session::VerticesOf(NodeId id) {
  std::vector<VertexId> vertices;
  for (std::uint32_t k = 0; k < graph_.operand_count(id); ++k) {
    vertices.push_back(analysis().flow.of(Use{id, k}));
    if (k < graph_.result_count(id)) vertices.push_back(analysis().flow.of(Port{id, k}));
  }
  return vertices;
}

bool Session::Clears(const std::optional<Slice>& slice) {
  const bool cleared = slice && IsHazardFree(workspace_.engine(), workspace_.hazards, *slice);
  if (cleared) ++workspace_.statistics.hazard_proofs;
  return cleared;
}

// Most deletions are safe without the help of their new edges, and what is learnt that way can be kept.
bool Session::ClearsTierOne(const Deletion& deletion, std::size_t most_steps) {
  if (graph_.role(deletion.copy) == Role::kNoOp) return Clears(Slice{});  // It has no buffers.
  if (Clears(tools().slicer.Cut(deletion.copy, Direction::kDeletion, most_steps))) return true;
  if (deletion.edges.empty()) return false;
  const std::vector<EventEdge> added = AddToOrder(deletion.edges);
  const std::optional<Slice> slice = tools().slicer.CutOnTrial(deletion.copy, most_steps);
  RemoveFromOrder(added);
  return Clears(slice);
}

// The deletion's edges are checked here, not taken on trust: they must hold all that `PlanDeletion`
// describes. An edge beside a data edge is implied unless it enters a call, whose body waits only for control
// edges.
bool Session::KeepsOrder(const Deletion& deletion) const {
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

std::vector<EventEdge> Session::AddToOrder(const std::vector<ControlEdge>& edges) {
  Order& order = analysis().order;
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

void Session::RemoveFromOrder(const std::vector<EventEdge>& edges) {
  for (auto edge = edges.rbegin(); edge != edges.rend(); ++edge) analysis().order.Remove(*edge);
}

void Session::AddToCone(const Deletion& deletion, Cone& cone) {
  cone.AddCopy(deletion.copy);
  for (const ControlEdge edge : deletion.edges) cone.AddEndsOf(edge);
}

Verdict Session::DecideOn(Cone& cone, const Deletion& deletion, Depth depth) {
  const Cone::Cut cut = cone.CutOut();
  const Graph after = After(cut.graph, {cut.ids.at(deletion.copy), InCut(deletion.edges, cut)});
  return DecideCut(workspace_, cut, after, depth);
}

// For a deletion that keeps all order, and whose cone races: the races that it could disturb join it
// (races.h).
Verdict Session::JudgeWithRaces(const Deletion& deletion) {
  const RaceSpans spans(analysis());
  Cone cone(analysis(), LargestCone(workspace_.settings));
  AddToCone(deletion, cone);
  while (!cone.too_large()) {
    const std::vector<VertexId> seeds = spans.Meeting(cone.vertices());
    if (seeds.empty()) break;
    for (const VertexId id : seeds) cone.AddVertex(id);
  }
  if (const std::string* cause = cone.Approximation()) return ReachesBeyondTheModel(*cause);
  return cone.too_large() ? OutOfBudget(workspace_.settings) : DecideOn(cone, deletion, Depth::kFull);
}

// Empty if the cone alone does not settle it.
std::optional<Verdict> Session::JudgeCone(const Deletion& deletion, Effort effort) {
  const auto ask = [&](Cone& cone) -> std::optional<Verdict> {
    Verdict verdict = DecideOn(cone, deletion,
                               cone.is_piece() || effort == Effort::kPiece ? Depth::kShallow : Depth::kFull);
    if (verdict.outcome == Outcome::kProved &&
        (!cone.can_prove() || !MayRace(analysis(), cone.vertices()).empty()))
      return std::nullopt;
    return verdict;
  };
  const Pieces pieces(analysis(),
                      {.copy = deletion.copy, .seed = [&](Cone& cone) { AddToCone(deletion, cone); }},
                      workspace_.settings);
  const std::size_t most = effort == Effort::kSmallCone ? kSmallEffort : LargestCone(workspace_.settings);
  if (auto verdict = pieces.Settle(ask, std::min(most, kLargestPiece))) return verdict;
  Cone cone = pieces.Whole(most);
  if (const std::string* cause = cone.Approximation()) return ReachesBeyondTheModel(*cause);
  return cone.too_large() ? OutOfBudget(workspace_.settings) : ask(cone);
}

Verdict Session::Decide(const Deletion& deletion, bool keeps_order, Effort effort) {
  if (auto broken = MustStay(graph_, deletion.copy, workspace_.settings.waived))
    return Refuted(*std::move(broken));
  if (const std::string* cause = Approximation(deletion.copy)) return BeyondTheModel(*cause);
  for (const ControlEdge edge : deletion.edges) {
    if (const std::string* cause = analysis().beyond.Spread(graph_, edge)) return BeyondTheModel(*cause);
  }
  if (keeps_order && ClearsTierOne(deletion, kShortSlice)) return Proved();
  // Among thousands of readers, a few show a failure sooner than a slice lists them all.
  if (keeps_order && tools().slicer.stopped() && effort != Effort::kSmallCone) {
    std::optional<Verdict> verdict = JudgeCone(deletion, Effort::kSmallCone);
    if (verdict && verdict->outcome != Outcome::kUnknown) return *std::move(verdict);
    if (ClearsTierOne(deletion, SIZE_MAX)) return Proved();
  }
  // Where a deletion loses order, the cut would restate that order.
  if (auto verdict = keeps_order ? JudgeCone(deletion, effort) : std::nullopt) return *std::move(verdict);
  if (effort != Effort::kWholeGraph)
    return Unknown(Cause::kBudget, "the copy's own buffers do not settle it");
  if (keeps_order) return JudgeWithRaces(deletion);
  const Graph after = After(graph_, deletion);
  Matching matching = Match(graph_, after).value();
  if (auto verdict = JudgeStructure(graph_, after, matching, workspace_.settings)) return *std::move(verdict);
  return EndToEnd(workspace_, graph_, after, std::move(matching)).Decide();
}

Verdict Session::Judge(const Deletion& deletion, Mode mode) {
  const NodeId copy = deletion.copy;
  if (!graph_.contains(copy) || (!IsCopy(graph_.role(copy)) && graph_.role(copy) != Role::kNoOp)) {
    throw std::invalid_argument("only a copy or a NoOp of the graph can be deleted");
  }
  return WithinMemory([&] { return JudgeAndFollow(deletion, mode); });
}

Verdict Session::JudgeAndFollow(const Deletion& deletion, Mode mode) {
  const NodeId copy = deletion.copy;
  const bool keeps_order = KeepsOrder(deletion);
  Verdict verdict = Decide(deletion, keeps_order, mode.effort);
  Blame(verdict, graph_, copy);
  if (ListsAssumptions(workspace_.settings)) verdict.assumes = AssumedBy(deletion);
  if (mode.strict) verdict = Conclude(std::move(verdict), workspace_.settings);
  if (verdict.outcome != Outcome::kProved || !mode.follow) return verdict;

  bool plain = keeps_order && std::ranges::none_of(VerticesOf(copy),
                                                   [&](VertexId id) { return analysis().flow.rebound(id); });
  for (std::uint32_t k = 0; k < graph_.result_count(copy); ++k) {
    plain = plain && IsFresh(graph_, {copy, k}) && graph_.source({copy, k}).connected();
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

bool Session::ClearInsertion(NodeId copy) {
  if (Approximation(copy) != nullptr || !Clears(tools().slicer.Cut(copy, Direction::kInsertion)))
    return false;
  tools().slicer.Merge(copy);
  return true;
}

// Makes the change on a cut-out cone if the cone does not race, since only then does its proof carry over.
// Else it makes it on a copy of the whole graph. So it does if the change `resizes` tensors, as a cone keeps
// the sizes that it had.
Verdict Session::JudgeChanged(const Pieces::Change& change, bool resizes,
                              const std::function<void(Cone::Cut&)>& edit) {
  bool races = false;
  const auto judge = [&](Cone::Cut cut, Effort effort = Effort::kWholeGraph) {
    if (!resizes) cut.graph.FreezeEffects();
    edit(cut);
    FinishOrThrow(cut.graph);
    Session changed(workspace_, cut.graph);
    races = !MayRace(changed.analysis()).empty();
    Verdict verdict = changed.Judge(PlanDeletion(cut.graph, cut.ids.at(change.copy)),
                                    {.follow = false, .effort = effort, .strict = true});
    cut.Renumber(verdict);
    return verdict;
  };
  const auto ask = [&](Cone& cone) -> std::optional<Verdict> {
    Verdict verdict = judge(cone.CutOut(), cone.is_piece() ? Effort::kPiece : Effort::kWholeGraph);
    if (verdict.outcome == Outcome::kProved && (races || !cone.can_prove())) return std::nullopt;
    return verdict;
  };
  return WithinMemory([&] {
    if (const std::string* cause = Approximation(change.copy)) return BeyondTheModel(*cause);
    if (resizes) return judge(Cone::Whole(graph_));
    const Pieces pieces(analysis(), change, workspace_.settings);
    const std::size_t most = LargestCone(workspace_.settings);
    std::optional<Verdict> verdict = pieces.Settle(ask, std::min(most, kLargestPiece));
    if (verdict) return *std::move(verdict);
    if (Cone cone = pieces.Whole(most); cone.Approximation() == nullptr && !cone.too_large())
      verdict = ask(cone);
    return verdict ? *std::move(verdict) : judge(Cone::Whole(graph_));
  });
}

Verdict Session::JudgeSupposing(NodeId copy, const Supposition& supposition) {
  bool resizes = false;
  for (const auto& [input, output] : supposition.reuse.pairs) {
    if (output >= graph_.output_count())
      throw std::invalid_argument("a supposed pair names no output of the graph");
    resizes = resizes || MayResize(graph_, input, output);
  }
  const auto seed = [&](Cone& cone) {
    const Flow& flow = analysis().flow;
    AddToCone({copy, supposition.edges}, cone);
    for (const std::uint32_t input : supposition.reuse.donated) cone.AddVertex(flow.of_input(input));
    for (const auto& [input, output] : supposition.reuse.pairs) {
      cone.AddVertex(flow.of_input(input));
      cone.AddVertex(flow.of(Use{graph_.return_node(kRoot), output}));
    }
  };
  const Pieces::Change change = {.copy = copy, .adds_pair = !supposition.reuse.pairs.empty(), .seed = seed};
  return JudgeChanged(change, resizes, [&](Cone::Cut& cut) {
    for (const ControlEdge edge : InCut(supposition.edges, cut)) cut.graph.AddControl(edge);
    Reuse reuse = cut.graph.reuse();
    reuse.donated.insert(supposition.reuse.donated.begin(), supposition.reuse.donated.end());
    for (const auto& [input, output] : supposition.reuse.pairs) {
      reuse.pairs.emplace(input, std::ranges::lower_bound(cut.outputs, output) - cut.outputs.begin());
    }
    Options options;
    reuse.WriteTo(options);
    cut.graph.SetOptions(std::move(options));
  });
}

Verdict Session::JudgeAfter(NodeId first, NodeId second) {
  const auto seed = [&](Cone& cone) {
    cone.AddCopy(second);
    cone.AddCopy(first);
  };
  return JudgeChanged({.copy = second, .earlier = first, .seed = seed}, /*resizes=*/false,
                      [&](Cone::Cut& cut) { Apply(PlanDeletion(cut.graph, cut.ids.at(first)), cut.graph); });
}

std::optional<Race> Session::FindRace() {
  std::optional<Race> race;
  if (!workspace_.WithinMemory([&] { race = prover::FindRace(workspace_, analysis()); })) tools_.reset();
  return race;
}

// The analyses may be half way through a change, and are made anew. That takes time with the size of the
// graph, so it is done only so often.
Verdict Session::WithinMemory(const std::function<Verdict()>& judge) {
  constexpr int kMostShortages = 8;
  Verdict verdict = OutOfMemory();
  if (shortages_ == kMostShortages) return verdict;
  if (!workspace_.WithinMemory([&] { verdict = judge(); })) tools_.reset();
  if (verdict.cause == Cause::kMemory) ++shortages_;
  return verdict;
}

}  // namespace copyproof::prover
