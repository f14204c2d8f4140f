#include "verifier/prover/races.h"

#include <algorithm>
#include <ranges>

#include "verifier/prover/bounded.h"
#include "verifier/prover/cone.h"
#include "verifier/prover/contents.h"
#include "verifier/prover/induction.h"

namespace copyproof::prover {
namespace {

constexpr std::size_t kMostGroupsTried = 16;
constexpr std::size_t kMostVerticesTried = 256;

// Sweeps the accesses in rank order. One that precedes a write need not be looked at again: whatever follows
// that write follows it too, and whatever excludes that write follows it or excludes it. Trips are barriers,
// so one trip speaks for all.
bool GroupMayRace(Analysis& analysis, const std::vector<VertexId>& group) {
  if (analysis.flow.beyond(group.front()) != nullptr) return true;
  if (std::ranges::none_of(group, [&](VertexId id) { return analysis.flow.vertex(id).written; }))
    return false;
  std::vector<Access> accesses;
  for (const VertexId id : group) {
    for (const Access access : analysis.flow.accesses()[id]) {
      if (analysis.flow.active(access.event)) accesses.push_back(access);
    }
  }
  std::ranges::sort(accesses, {}, [&](const Access& access) {
    return std::pair(analysis.order.rank(access.event), access.write);
  });
  std::vector<Access> open_reads;
  std::vector<Access> open_writes;
  bool races = false;
  for (const Access& access : accesses) {
    const auto superseded = [&](const Access& open) {
      if (analysis.nesting.Exclusive(open.body, access.body)) return false;
      races = races || (open.event != access.event && !analysis.order.Before(open.event, access.event));
      return access.write;
    };
    std::erase_if(open_writes, superseded);
    if (access.write) std::erase_if(open_reads, superseded);
    if (races) return true;
    (access.write ? open_writes : open_reads).push_back(access);
  }
  return false;
}

template <typename Vertices>
std::vector<VertexId> RacingGroups(Analysis& analysis, const Vertices& vertices) {
  std::vector<VertexId> racing;
  analysis.seen_vertices.Clear();
  for (const VertexId id : vertices) {
    const std::vector<VertexId> group = analysis.flow.Component(id, analysis.seen_vertices);
    if (!group.empty() && GroupMayRace(analysis, group)) racing.push_back(id);
  }
  return racing;
}

bool Conflicts(const Step& writer, const Step& other, const z3::model& model) {
  for (std::size_t k = 0; k < writer.writes.size(); ++k) {
    const Buffer& written = writer.writes[k].buffer;
    if (writer.kind == Step::Kind::kCopy && SameBuffer(written, writer.reads[k].buffer).Holds(model))
      continue;
    const auto on_it = [&](const Step::Port& port) { return SameBuffer(written, port.buffer).Holds(model); };
    if (std::ranges::any_of(other.reads, on_it) || std::ranges::any_of(other.writes, on_it)) return true;
  }
  return false;
}

// Asks for two schedules that differ, and names two conflicting steps that they run in opposite orders.
std::optional<Race> FindRaceIn(Prover::Engine& engine, const Graph& graph) {
  Budget budget(engine.settings.budget);
  const auto pair = UnrolledPair::Make(engine, graph, graph, *Match(graph, graph), kInductionTrips, budget);
  if (!pair) return std::nullopt;
  const Unrolling& unrolling = pair->before;
  const Solver::Scope scope(engine.solver);
  const FreeSchedule one(unrolling, pair->vocabulary.variables, engine.solver);
  const FreeSchedule other(unrolling, pair->vocabulary.variables, engine.solver);
  const auto observe = [&](const FreeSchedule& schedule) {
    Contents contents(unrolling, schedule.order(), pair->vocabulary, engine.solver, budget);
    return Observe(unrolling, contents, pair->vocabulary);
  };
  const std::vector<Observation> observed = observe(one);
  engine.solver.Assert(Differ(observed, observe(other)));
  if (engine.solver.Check(budget) != Answer::kSat) return std::nullopt;
  const z3::model model = engine.solver.model();
  for (std::size_t a = 0; a < unrolling.steps.size(); ++a) {
    for (std::size_t b = 0; b < unrolling.steps.size(); ++b) {
      const Step& writer = unrolling.steps[a];
      const Step& rival = unrolling.steps[b];
      if (one.Before(a, b).Holds(model) != other.Before(a, b).Holds(model) &&
          (writer.guard & rival.guard).Holds(model) && Conflicts(writer, rival, model)) {
        return Race{graph.node(writer.node).name, graph.node(rival.node).name};
      }
    }
  }
  throw InternalError("two schedules differ, though they order all conflicting steps alike");
}

}  // namespace

std::vector<VertexId> MayRace(Analysis& analysis, const std::set<VertexId>& vertices) {
  return RacingGroups(analysis, vertices);
}

std::vector<VertexId> MayRace(Analysis& analysis) {
  return RacingGroups(analysis, std::views::iota(VertexId{0}, analysis.flow.size()));
}

std::optional<Race> FindRace(Prover::Engine& engine, Analysis& analysis) {
  std::size_t tried = 0;
  for (const VertexId seed : MayRace(analysis)) {
    if (analysis.flow.beyond(seed) != nullptr) continue;
    if (++tried > kMostGroupsTried) break;
    Cone cone(analysis, kMostVerticesTried);
    cone.AddVertex(seed);
    if (cone.too_large() || cone.Approximation() != nullptr) continue;
    if (auto race = FindRaceIn(engine, cone.CutOut().graph)) return race;
  }
  return std::nullopt;
}

}  // namespace copyproof::prover
