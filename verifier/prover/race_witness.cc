#include "verifier/prover/race_witness.h"

#include <algorithm>

#include "verifier/prover/cone/pieces.h"
#include "verifier/prover/exact/bounded.h"
#include "verifier/prover/exact/contents.h"
#include "verifier/prover/exact/induction.h"

namespace copyproof::prover {
namespace {

// A race only adorns a verdict, so Z3 gets little room.
constexpr std::size_t kMostGroupsTried = 16;
constexpr std::size_t kMostVerticesTried = 64;
constexpr std::uint64_t kShareOfBudget = 20;

Race Named(const Analysis& analysis, const UnorderedPair& pair) {
  const auto name = [&](const Access& access) {
    return analysis.graph.node(analysis.order.node(access.event)).name;
  };
  return {name(pair.write), name(pair.other)};
}

// An operator's write makes contents that nothing else has. An unordered reader of the same buffer can run
// just before it or just after it, and sees different contents. A copy could bring what is there already, or
// read for nobody, and behind an If the two accesses could be to different buffers, or with parts to
// different elements.
std::optional<Race> FindPlainRace(Analysis& analysis, const std::vector<VertexId>& group) {
  const auto one_buffer = [&](VertexId id) {
    const NodeId node = analysis.flow.vertex(id).port.node;
    return analysis.flow.sources().size(id) <= 1 && (node == kNone || !analysis.graph.node(node).part);
  };
  if (!std::ranges::all_of(group, one_buffer)) return std::nullopt;
  const std::optional<UnorderedPair> pair = FindUnorderedPair(analysis, group, [&](const Access& access) {
    return analysis.graph.role(analysis.order.node(access.event)) == Role::kOperator;
  });
  if (!pair) return std::nullopt;
  // Two stores race only if somebody looks afterwards.
  if (pair->other.filled == kNone) return Named(analysis, *pair);
  return pair->write.filled == kNone ? std::optional(Named(analysis, {pair->other, pair->write}))
                                     : std::nullopt;
}

bool Conflicts(const Step& writer, const Step& other, Elements& elements, const z3::model& model) {
  // A model cannot evaluate what depends on an offset through a quantifier, so that counts as a conflict.
  const auto may_hold = [&](const Formula& formula) { return !(!formula).Holds(model); };
  for (std::size_t k = 0; k < writer.writes.size(); ++k) {
    const Tensor& written = writer.writes[k].tensor;
    if (writer.kind == Step::Kind::kCopy && elements.SameList(written, writer.reads[k].tensor).Holds(model))
      continue;
    const auto on_it = [&](const Step::Port& port) { return may_hold(elements.Meet(written, port.tensor)); };
    if (std::ranges::any_of(other.reads, on_it) || std::ranges::any_of(other.writes, on_it)) return true;
  }
  return false;
}

// Asks for two schedules that differ, and names two conflicting steps that they run in opposite orders.
RaceSearch AskForTwoSchedules(Engine& engine, const Graph& graph) {
  Budget budget(engine.settings.budget / kShareOfBudget);
  if (FindUnknownPart(graph) != kNone) return {Answer::kOutOfBudget};
  const auto pair = UnrolledPair::Make(engine, graph, graph, *Match(graph, graph), kInductionTrips, budget);
  if (!pair) return {Answer::kOutOfBudget};
  const Unrolling& unrolling = pair->before;
  const Solver::Scope scope(engine.solver);
  const FreeSchedule one(unrolling, pair->vocabulary.variables, engine.solver);
  const FreeSchedule other(unrolling, pair->vocabulary.variables, engine.solver);
  Elements elements(engine, pair->vocabulary, budget);
  const Place place = AnyPlace(pair->vocabulary);
  engine.solver.Assert(pair->vocabulary.offsets_fit);
  const auto observe = [&](const FreeSchedule& schedule) {
    return Contents(unrolling, schedule.order(), pair->vocabulary, elements, engine.solver, budget)
        .Observe(unrolling, place);
  };
  const std::vector<Observation> observed = observe(one);
  engine.solver.Assert(Differ(observed, observe(other)));
  if (const Answer answer = engine.solver.Check(budget); answer != Answer::kSat) return {answer};
  const z3::model model = engine.solver.model();
  for (std::size_t a = 0; a < unrolling.steps.size(); ++a) {
    for (std::size_t b = 0; b < unrolling.steps.size(); ++b) {
      const Step& writer = unrolling.steps[a];
      const Step& rival = unrolling.steps[b];
      if (one.Before(a, b).Holds(model) != other.Before(a, b).Holds(model) &&
          (writer.guard & rival.guard).Holds(model) && Conflicts(writer, rival, elements, model)) {
        return {Answer::kSat, {graph.node(writer.node).name, graph.node(rival.node).name}};
      }
    }
  }
  if (budget.left() == 0) return {Answer::kOutOfBudget};
  throw InternalError("two schedules differ, though they order all conflicting steps alike");
}

// Schedules that differ in a sample differ in the graph (cone/pieces.cc).
RaceSearch AskZ3(Workspace& workspace, Analysis& analysis, VertexId seed, const UnorderedPair& pair) {
  const Extent sample = {
      .kind = Extent::Kind::kSample, .readers = 1, .hops = 2, .is_spent = [&](NodeId copy) {
        return IsSpent(analysis, copy);
      }};
  for (const Extent& extent : {Extent{}, sample}) {
    Cone cone(analysis, kMostVerticesTried, extent);
    cone.AddVertex(seed);
    for (const NodeId id : {analysis.order.node(pair.write.event), analysis.order.node(pair.other.event)}) {
      if (IsPlainCopy(analysis.graph, id)) cone.AddPortsOf(id);
    }
    if (cone.too_large() || cone.Approximation() != nullptr) continue;
    RaceSearch search = AskForTwoSchedules(workspace.engine(), cone.CutOut().graph);
    if (search.answer == Answer::kSat || (search.answer == Answer::kUnsat && cone.can_prove())) return search;
  }
  return {Answer::kOutOfBudget, Named(analysis, pair)};
}

}  // namespace

RaceSearch ConfirmRace(Workspace& workspace, Analysis& analysis, const std::vector<VertexId>& group,
                       const UnorderedPair& pair) {
  if (std::optional<Race> race = FindPlainRace(analysis, group)) return {Answer::kSat, *std::move(race)};
  return AskZ3(workspace, analysis, group.front(), pair);
}

std::optional<Race> FindRace(Workspace& workspace, Analysis& analysis) {
  std::vector<std::pair<VertexId, UnorderedPair>> suspected;
  for (const VertexId seed : MayRace(analysis)) {
    if (analysis.flow.beyond(seed) != nullptr) continue;
    analysis.seen_vertices.Clear();
    const std::vector<VertexId> group = analysis.flow.Component(seed, analysis.seen_vertices);
    if (std::optional<Race> race = FindPlainRace(analysis, group)) return race;
    if (suspected.size() < kMostGroupsTried)
      suspected.emplace_back(seed, FindUnorderedPair(analysis, group).value());
  }
  for (const auto& [seed, pair] : suspected) {
    if (RaceSearch search = AskZ3(workspace, analysis, seed, pair); search.answer == Answer::kSat)
      return std::move(search.race);
  }
  return std::nullopt;
}

}  // namespace copyproof::prover
