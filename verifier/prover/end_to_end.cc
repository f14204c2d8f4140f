// Outside the cone of the differences, both graphs have the same buffers with the same accesses. What remains
// is their order:
//  - If the second graph keeps all order, and the cone does not race, the cone's proof carries over
//    (races.h).
//  - Otherwise every group that may race in either graph joins the cone. The rest computes the same under
//    every schedule of each graph, and the same in both if some one schedule suits both.
//  - If none does, everything joins the cone.
#include "verifier/prover/end_to_end.h"

#include <algorithm>
#include <cmath>

#include "graph/traversal.h"
#include "verifier/prover/analysis/races.h"
#include "verifier/prover/analysis/structure.h"
#include "verifier/prover/cone/pieces.h"

namespace copyproof::prover {

std::size_t LargestCone(const ProverSettings& settings) {
  return 2 * static_cast<std::size_t>(std::sqrt(static_cast<double>(settings.budget)));
}

// Schedules know no edge into a Merge, so only `order` keeps `r` before `w` here:
//   r = Relu(f); g = Merge(x) after r; w = Update(inout f) after g
std::optional<Verdict> JudgeStructure(const Graph& before, const Graph& after, const Matching& matching,
                                      const ProverSettings& settings) {
  std::set<Obligation> waived = settings.waived;
  if (waived.contains(Obligation::kOrder) &&
      std::ranges::any_of(before.Nodes(), [&](NodeId id) { return IsMerge(before, id); }))
    waived.erase(Obligation::kOrder);
  std::optional<Counterexample> broken = BreaksStructure(before, after, matching, waived);
  if (!broken) return std::nullopt;
  if (!settings.waived.contains(broken->obligation)) return Refuted(*std::move(broken));
  return BeyondTheModel("order is lost in a graph with a Merge");
}

Verdict DecideCut(Workspace& workspace, const Cone::Cut& before, const Graph& after, Depth depth) {
  // The change itself can make a paired output come through a part, or through a loop that rebinds.
  if (!after.reuse().pairs.empty()) {
    const BeyondModel beyond(after);
    for (const auto& [input, output] : after.reuse().pairs) {
      if (const std::string* cause = beyond.OfUse({after.return_node(kRoot), output}))
        return BeyondTheModel(*cause);
    }
  }
  Verdict verdict = DecideExactly(workspace.engine(), workspace.verdicts, before.graph, after, depth);
  before.Renumber(verdict);
  return verdict;
}

EndToEnd::EndToEnd(Workspace& workspace, const Graph& before, const Graph& after, Matching matching)
    : workspace_(workspace), matching_(std::move(matching)), before_(before), after_(after) {}

void EndToEnd::AddDifferences(Cone& old_cone, Cone& new_cone) const {
  const Graph& before = before_.graph;
  const Graph& after = after_.graph;
  for (const NodeId id : after.Nodes()) {
    if (matching_.in_before[id] == kNone) new_cone.AddPortsOf(id);
  }
  for (const NodeId id : matching_.relocated) old_cone.AddPortsOf(id);
  for (const NodeId id : before.Nodes()) {
    const NodeId twin = matching_.in_after[id];
    if (twin == kNone) old_cone.AddPortsOf(id);
    if (twin == kNone || before.role(id) == Role::kVariable || before.role(id) == Role::kConstant) continue;
    for (std::uint32_t k = 0; k < std::min(before.operand_count(id), after.operand_count(twin)); ++k) {
      Port source = before.source({id, k});
      const bool gone = source.connected() && matching_.in_after[source.node] == kNone;
      if (source.connected()) source.node = matching_.in_after[source.node];
      if (gone || source != after.source({twin, k})) old_cone.AddVertex(before_.flow.of(Use{id, k}));
    }
  }
}

Verdict EndToEnd::DecideCones(Cone& old_cone, Cone& new_cone) {
  Cone::Align(old_cone, new_cone, matching_);
  for (const Cone* cone : {&old_cone, &new_cone}) {
    if (const std::string* cause = cone->Approximation()) return ReachesBeyondTheModel(*cause);
  }
  if (old_cone.too_large() || new_cone.too_large()) return OutOfBudget(workspace_.settings);
  return DecideCut(workspace_, old_cone.CutOut(), new_cone.CutOut().graph, Depth::kFull);
}

// With the same consumers in both graphs, what the copy brings is seen in the same places.
bool EndToEnd::IsSpentInBoth(NodeId copy) {
  const NodeId twin = copy == kNone ? kNone : matching_.in_after[copy];
  if (twin == kNone || !IsSpent(before_, copy) || !IsSpent(after_, twin)) return false;
  const auto uses = before_.graph.uses({copy, 0});
  return uses.size() == after_.graph.uses({twin, 0}).size() &&
         std::all_of(uses.begin(), uses.end(), [&](Use use) {
           const NodeId user = matching_.in_after[use.node];
           return user != kNone && use.index < after_.graph.operand_count(user) &&
                  after_.graph.source({user, use.index}) == Port{twin, 0};
         });
}

// A sample with all its readers (cone/pieces.cc): it stops short of what is beyond the model.
std::optional<Outcome> EndToEnd::JudgeAround(NodeId copy, std::size_t most) {
  Extent old_extent = {.kind = Extent::Kind::kSample,
                       .is_spent = [&](NodeId id) { return IsSpentInBoth(id); }};
  Extent new_extent = {.kind = Extent::Kind::kSample,
                       .is_spent = [&](NodeId id) { return IsSpentInBoth(matching_.in_before[id]); }};
  if (const BodyId kept = BranchToKeep(before_, copy); kept != kRoot && before_.graph.reuse().pairs.empty()) {
    const NodeId wrapper = before_.graph.body(kept).wrapper;
    const auto siblings = before_.graph.bodies(wrapper);
    old_extent.branch = kept;
    new_extent.branch = after_.graph.bodies(
        matching_.in_after[wrapper])[std::ranges::find(siblings, kept) - siblings.begin()];
  }
  Cone old_cone(before_, most, std::move(old_extent));
  Cone new_cone(after_, most, std::move(new_extent));
  old_cone.AddPortsOf(copy);
  const Outcome outcome = DecideCones(old_cone, new_cone).outcome;
  if (old_cone.too_large() || new_cone.too_large()) return std::nullopt;
  return outcome == Outcome::kProved && old_cone.skipped_readers() ? Outcome::kUnknown : outcome;
}

Verdict EndToEnd::Decide() {
  Cone old_cone(before_, LargestCone(workspace_.settings));
  Cone new_cone(after_, LargestCone(workspace_.settings));
  AddDifferences(old_cone, new_cone);
  Cone::Align(old_cone, new_cone, matching_);
  const std::vector<EventEdge> lost = before_.order.LostIn(after_.order, matching_.in_after);
  if (lost.empty() && MayRace(before_, old_cone.vertices()).empty()) return DecideCones(old_cone, new_cone);

  Cone old_whole = old_cone;
  Cone new_whole = new_cone;
  for (const VertexId id : MayRace(before_)) old_whole.AddVertex(id);
  for (const VertexId id : MayRace(after_)) new_whole.AddVertex(id);
  Order both = after_.order;
  if (!std::ranges::all_of(lost, [&](EventEdge edge) { return both.TryAdd(edge); })) {
    for (const NodeId id : before_.graph.Nodes()) old_whole.AddPortsOf(id);
  }
  Verdict verdict = DecideCones(old_whole, new_whole);
  if (verdict.outcome != Outcome::kUnknown) return verdict;
  // The races may be too many to decide, and yet the differences alone fail.
  Verdict local = DecideCones(old_cone, new_cone);
  return local.outcome == Outcome::kRefuted ? local : verdict;
}

}  // namespace copyproof::prover
