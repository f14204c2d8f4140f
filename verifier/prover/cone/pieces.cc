// Copies can link every layer of a model into one cone. Two kinds of piece stand in for it. Both are closed
// under aliasing and pairing, so they hold every write to their buffers.
//
// A *sample* can only refute. It leaves out readers, and a failure that shows at fewer readers is still one.
// It follows the copies that feed its buffers upstream, so its readers see what they see in the whole graph.
// It stops at a copy that is *spent*, as `a` is here: only `b` sees what `a` brings, the same in both graphs.
//
//   a = TensorMove(x); b = Update(inout a)           a = TensorMove(_); b = Update(inout a)
//   h = TensorMove(b); r = Relu(h); s = Abs(b)   ->  h = TensorMove(b); r = Relu(h)
//   m = TensorMove(b); w = Update(inout m)           m = TensorMove(b); w = Update(inout m)
//
// The *aliases* of the changed buffers can only prove. Each copy at their rim counts as an operator: one that
// leads out, such as `h`, as a reader whose read must stay the same, and one that leads in, such as `a`, as a
// write of contents that nothing else has. If these buffers do not race, the match moves no step (races.h).
// Then each copy that leads out moves the same in both graphs, so nothing outside can tell them apart, and
// each copy that leads in brings the same. That rests on `read`, so it fails if that is waived.
//
// Any cone may leave out the branches that exclude the copy. A path through one of those is the same in both
// graphs, unless a loop can take both branches, or a pair places a result outside them on every path
// (corpus/cases/regressions/moved-placement-shows-on-other-branch.graph).
#include "verifier/prover/cone/pieces.h"

#include <algorithm>
#include <utility>

namespace copyproof::prover {

bool IsSpent(Analysis& analysis, NodeId copy) {
  const Graph& graph = analysis.graph;
  const Port result = {copy, 0};
  if (!IsFresh(graph, result) || analysis.flow.IsFilled(analysis.flow.of(result))) return false;
  NodeId writer = kNone;
  for (const Use use : graph.uses(result)) {
    if (graph.role(use.node) != Role::kOperator) return false;
    for (std::uint32_t k = 0; k < graph.result_count(use.node); ++k) {
      if (graph.aliased_operand({use.node, k}) == use.index) writer = use.node;
    }
  }
  const auto uses = graph.uses(result);
  return writer != kNone && std::all_of(uses.begin(), uses.end(), [&](Use use) {
           return use.node == writer ||
                  (analysis.order.Before(analysis.order.start(use.node), analysis.order.start(writer)) &&
                   OnlyReads(graph, use));
         });
}

BodyId BranchToKeep(const Analysis& analysis, NodeId copy) {
  const Graph& graph = analysis.graph;
  BodyId kept = graph.body_of(copy);
  for (BodyId body = kept; body != kRoot; body = analysis.nesting.parent(body)) {
    const NodeId wrapper = graph.body(body).wrapper;
    if (graph.role(wrapper) == Role::kLoop || !analysis.nesting.HasOwnName(wrapper))
      kept = analysis.nesting.parent(body);
  }
  return kept;
}

Pieces::Pieces(Analysis& analysis, Change change, const ProverSettings& settings)
    : analysis_(analysis), change_(std::move(change)), settings_(settings), may_place_(change_.adds_pair) {
  const Graph& graph = analysis.graph;
  const bool pairs = change_.adds_pair || !graph.reuse().pairs.empty();
  for (const NodeId copy : {change_.copy, change_.earlier}) {
    for (std::uint32_t k = 0; pairs && copy != kNone && k < graph.result_count(copy); ++k)
      may_place_ = may_place_ || analysis.flow.vertex(analysis.flow.of(Port{copy, k})).reaches_output();
  }
  const bool apart = change_.earlier != kNone &&
                     analysis.nesting.Exclusive(graph.body_of(change_.earlier), graph.body_of(change_.copy));
  if (!pairs && !apart) branch_ = BranchToKeep(analysis, change_.copy);
}

Cone Pieces::Grow(Extent extent, std::size_t most) const {
  extent.branch = branch_;
  Cone cone(analysis_, most, std::move(extent));
  change_.seed(cone);
  return cone;
}

// A copy that the change places in an input is no longer spent: that input's readers see what it brings.
Extent Pieces::Sample(std::uint32_t readers, std::uint32_t hops) const {
  return {.kind = Extent::Kind::kSample,
          .readers = readers,
          .hops = hops,
          .copy = change_.copy,
          .is_spent = [this](NodeId copy) { return !may_place_ && IsSpent(analysis_, copy); }};
}

std::optional<Verdict> Pieces::Settle(const Ask& ask, std::size_t most) const {
  if (const Cone whole = Whole(settings_.small_cone); !whole.too_large() && whole.Approximation() == nullptr)
    return std::nullopt;
  for (const Extent& extent : {Sample(2, 1), Extent{.kind = Extent::Kind::kAliases}, Sample(6, 3)}) {
    if (extent.kind == Extent::Kind::kAliases && settings_.waived.contains(Obligation::kRead)) continue;
    Cone piece = Grow(extent, most);
    if (piece.too_large() || piece.Approximation() != nullptr) continue;
    if (!piece.IsPartial()) break;
    std::optional<Verdict> verdict = ask(piece);
    if (!verdict) continue;
    if (verdict->outcome == (piece.can_prove() ? Outcome::kProved : Outcome::kRefuted)) return verdict;
    if (verdict->cause == Cause::kBudget) break;  // The whole cone gets the one further try.
  }
  return std::nullopt;
}

}  // namespace copyproof::prover
