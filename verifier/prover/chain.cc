// Refinement is transitive, so a pair of graphs is proved along a chain:
//
//   the first graph
//   -> with the second's new control edges, which only take schedules away
//   -> with the missing copies deleted, one proved step at a time
//   -> without the missing whole views and unused readers, which change no buffer and no contents
//   -> the second graph, once its inserted copies are cleared, if it has the same data edges and no less
//      order.
//
// The steps are for speed and for blame. Where the chain breaks, the verdict comes from the two ends.
#include "verifier/prover/chain.h"

#include <algorithm>
#include <set>
#include <tuple>

#include <fmt/format.h>

#include "graph/traversal.h"
#include "verifier/prover/analysis/structure.h"
#include "verifier/prover/end_to_end.h"
#include "verifier/prover/exact/exact.h"
#include "verifier/prover/session.h"
#include "verifier/prover/wrong_deletions.h"

namespace copyproof::prover {
namespace {

// A control edge from a node behind a Switch decides whether its target runs. With `pf` and `pt` on the two
// sides of one, `a = Neg(x) after pf` runs on one side, and `a = Neg(x) after pf, pt` on neither.
const std::string* LoneConditionalEdge(const Graph& graph, const BeyondModel& beyond, const Graph& other,
                                       const std::vector<NodeId>& twins) {
  if (beyond.empty()) return nullptr;
  for (const NodeId to : graph.Nodes()) {
    for (const NodeId from : graph.control_in(to)) {
      const std::string* cause = beyond.Spread(graph, {from, to});
      if (cause == nullptr) continue;
      if (twins[from] == kNone || twins[to] == kNone || !other.HasControl({twins[from], twins[to]}))
        return cause;
    }
  }
  return nullptr;
}

class Verification {
 public:
  Verification(Workspace& workspace, const Graph& before, const Graph& after, Matching matching)
      : workspace_(workspace),
        before_(before),
        after_(after),
        matching_(std::move(matching)),
        stepped_(before) {}

  Verdict Run() {
    std::optional<Verdict> early = DecideWithoutSteps();
    if (!early || early->outcome != Outcome::kProved) {
      AddNewEdges(stepped_);
      DeleteMissingCopies();
    }
    const bool told =
        wrong_ && wrong_->confirmed() && (wrong_->confirmed_alone() || !early || !early->counterexample);
    if (told) early = Refuted(*wrong_->confirmed());
    Verdict verdict = early ? *std::move(early) : DecideAfterSteps();
    if (verdict.counterexample && verdict.counterexample->copy.empty())
      verdict.counterexample->copy = Culprit(verdict);
    if (wrong_ && verdict.outcome != Outcome::kProved) verdict.wrong = std::move(*wrong_).Take();
    if (ListsAssumptions(workspace_.settings)) {
      AssumeAroundRewiring();
      AssumeOfKernels();
    }
    verdict.assumes.assign(assumes_.begin(), assumes_.end());
    verdict.warnings = std::move(matching_.warnings);
    return Conclude(std::move(verdict), workspace_.settings);
  }

 private:
  std::optional<Verdict> DecideWithoutSteps() {
    if (auto verdict = JudgeStructure(before_, after_, matching_, workspace_.settings)) return verdict;
    if (const auto cause = ChangedApproximation()) return BeyondTheModel(*cause);
    if (SecondGraphAdmitsLess()) return ends().Decide();
    return std::nullopt;
  }

  Verdict DecideAfterSteps() {
    DropIdleNodes();
    if (!stuck_ && OnlyCopiesAreLeft() && SecondGraphFollows()) return Proved();
    Verdict from_steps = EndToEnd(workspace_, stepped_, after_, Match(stepped_, after_).value()).Decide();
    if (from_steps.outcome == Outcome::kProved || !edited_) return from_steps;
    Verdict verdict = ends().Decide();
    // The shorter comparison knows better why it could not decide.
    return verdict.outcome == Outcome::kUnknown && from_steps.outcome == Outcome::kUnknown ? from_steps
                                                                                           : verdict;
  }

  EndToEnd& ends() {
    if (!ends_) ends_.emplace(workspace_, before_, after_, matching_);
    return *ends_;
  }

  // An edge or an attribute may have moved a node into or out of what the model describes.
  std::optional<std::string> ChangedApproximation() const {
    const BeyondModel was(before_);
    const BeyondModel is(after_);
    for (const NodeId id : before_.Nodes()) {
      const NodeId twin = matching_.in_after[id];
      if (twin == kNone && !IsCopy(before_.role(id)) && was.OfNode(id) != nullptr) return *was.OfNode(id);
      if (twin == kNone || (was.OfNode(id) == nullptr) == (is.OfNode(twin) == nullptr)) continue;
      return *(was.OfNode(id) != nullptr ? was.OfNode(id) : is.OfNode(twin));
    }
    if (const std::string* cause = LoneConditionalEdge(before_, was, after_, matching_.in_after))
      return *cause;
    if (const std::string* cause = LoneConditionalEdge(after_, is, before_, matching_.in_before))
      return *cause;
    const NodeId copy = NewConversion(before_, after_, matching_);
    if (copy == kNone) return std::nullopt;
    return fmt::format("{} '{}' converts in the second graph only, or for a new consumer",
                       after_.node(copy).type, after_.node(copy).name);
  }

  // The steps know only the first graph's types.
  bool SecondGraphAdmitsLess() const {
    for (const NodeId id : before_.Nodes()) {
      for (std::uint32_t k = 0; before_.role(id) == Role::kOperator && matching_.in_after[id] != kNone &&
                                k < before_.operand_count(id);
           ++k) {
        if (before_.admits_result({id, k}) && !after_.admits_result({matching_.in_after[id], k})) return true;
      }
    }
    return false;
  }

  // What the steps have not listed: the buffers of operands that change in some other way.
  void AssumeAroundRewiring() {
    Session session(workspace_, stepped_);
    const std::set<NodeId> relocated(matching_.relocated.begin(), matching_.relocated.end());
    std::vector<Assumption> assumes;
    for (const NodeId id : stepped_.Nodes()) {
      const NodeId twin = matching_.in_after[id];
      const std::uint32_t shared = twin == kNone ? 0 : after_.operand_count(twin);
      for (std::uint32_t k = 0; k < stepped_.operand_count(id); ++k) {
        Port source = k < shared ? after_.source({twin, k}) : Port{};
        if (source.connected()) source.node = matching_.in_before[source.node];
        if (source == stepped_.source({id, k}) && !relocated.contains(id)) continue;
        session.assumptions().AddTo(assumes, session.analysis().flow.of(Use{id, k}), false);
        if (source.connected() && source.index < stepped_.result_count(source.node))
          session.assumptions().AddTo(assumes, session.analysis().flow.of(source), false);
      }
    }
    assumes_.insert(assumes.begin(), assumes.end());
  }

  void AssumeOfKernels() {
    for (const NodeId id : matching_.relocated) {
      if (before_.role(id) == Role::kOperator)
        assumes_.insert({Assumption::Kind::kBothForms, before_.node(id).type});
    }
    for (const NodeId id : matching_.retyped)
      assumes_.insert({Assumption::Kind::kUnstatedType, before_.node(id).name});
    for (const auto& [graph, twins] :
         {std::tie(before_, matching_.in_after), std::tie(after_, matching_.in_before)}) {
      for (const NodeId id : graph.Nodes()) {
        if (twins[id] == kNone && graph.role(id) == Role::kOperator && !graph.elementwise(id))
          assumes_.insert({Assumption::Kind::kNoSideEffect, std::string(EffectiveType(graph.node(id)))});
      }
    }
  }

  // For a copy of the first graph. It adds none if they would close a cycle.
  void AddNewEdges(Graph& graph) {
    graph.Checkpoint();
    for (const NodeId id : after_.Nodes()) {
      for (const NodeId from : after_.control_in(id)) {
        const ControlEdge edge = {matching_.in_before[from], matching_.in_before[id]};
        if (edge.from == kNone || edge.to == kNone || graph.HasControl(edge)) continue;
        graph.AddControl(edge);
        edited_ = true;
      }
    }
    if (!edited_ || TopologicalOrder(graph).size() == graph.Nodes().size()) {
      graph.Keep();
    } else {
      graph.Undo();
    }
  }

  WrongDeletions& wrong() {
    if (wrong_) return *wrong_;
    Graph ordered = before_;
    AddNewEdges(ordered);
    return wrong_.emplace(workspace_, std::move(ordered), after_, matching_, ends());
  }

  void DeleteMissingCopies() {
    std::vector<NodeId> missing = TopologicalOrder(before_);
    std::erase_if(missing, [&](NodeId id) {
      return matching_.in_after[id] != kNone ||
             (!IsCopy(before_.role(id)) && before_.role(id) != Role::kNoOp);
    });
    Session session(workspace_, stepped_);
    for (std::size_t done = 0; done < missing.size(); ++done) {
      if (workspace_.settings.on_progress) workspace_.settings.on_progress(done, missing.size());
      const Deletion deletion = PlanDeletion(stepped_, missing[done]);
      // Once the verdict is known, a step only serves to clear a copy of blame.
      const auto effort =
          wrong_ && wrong_->confirmed() ? Session::Effort::kSmallCone : Session::Effort::kCone;
      const Verdict step = session.Judge(deletion, {.follow = true, .effort = effort});
      assumes_.insert(step.assumes.begin(), step.assumes.end());
      if (step.outcome == Outcome::kProved) {
        if (rewired_ == kNone && !SecondGraphHas(deletion.edges)) rewired_ = deletion.copy;
        Apply(deletion, stepped_);
        edited_ = true;
        continue;
      }
      stuck_ = true;
      if (wrong().Consider(deletion.copy, step) && suspect_ == kNone) suspect_ = deletion.copy;
    }
  }

  void DropIdleNodes() {
    std::vector<NodeId> idle = stepped_.Nodes();
    const auto stays = [&](NodeId id) {
      return matching_.in_after[id] != kNone || IsCopy(stepped_.role(id)) ||
             stepped_.role(id) == Role::kNoOp || stepped_.node(id).part;
    };
    if (std::ranges::all_of(idle, stays)) return;
    idle = TopologicalOrder(stepped_);
    std::erase_if(idle, stays);
    for (auto id = idle.rbegin(); id != idle.rend(); ++id) {
      bool used = false;
      for (std::uint32_t k = stepped_.role(*id) == Role::kView ? 1 : 0; k < stepped_.result_count(*id); ++k)
        used = used || !stepped_.uses({*id, k}).empty();
      const bool unconnected = stepped_.role(*id) == Role::kView && !stepped_.source({*id, 0}).connected();
      if (used || unconnected || stepped_.role(*id) == Role::kConstant) continue;
      Apply(PlanDeletion(stepped_, *id), stepped_);
      edited_ = true;
    }
  }

  // An unused constant stays in both graphs, as it has a lasting buffer.
  bool OnlyCopiesAreLeft() const {
    const auto unused_constant = [](const Graph& graph, NodeId id) {
      return graph.role(id) == Role::kConstant &&
             (graph.result_count(id) == 0 || (graph.result_count(id) == 1 && graph.uses({id, 0}).empty()));
    };
    return matching_.relocated.empty() &&
           std::ranges::all_of(
               stepped_.Nodes(),
               [&](NodeId id) { return matching_.in_after[id] != kNone || unused_constant(stepped_, id); }) &&
           std::ranges::all_of(after_.Nodes(), [&](NodeId id) {
             return matching_.in_before[id] != kNone || after_.role(id) == Role::kCopy ||
                    after_.role(id) == Role::kNoOp;
           });
  }

  bool SecondGraphHas(const std::vector<ControlEdge>& edges) const {
    return std::ranges::all_of(edges, [&](ControlEdge edge) {
      const ControlEdge twin = {matching_.in_after[edge.from], matching_.in_after[edge.to]};
      return twin.from == kNone || twin.to == kNone || after_.HasControl(twin);
    });
  }

  // The last link of the chain, held against the second graph's real edges.
  bool SecondGraphFollows() {
    Session session(workspace_, after_);
    std::vector<Port> origins(after_.port_limit());  // Each port, or what an inserted copy took it from.
    for (const NodeId id : TopologicalOrder(after_)) {
      const bool inserted = matching_.in_before[id] == kNone && after_.role(id) == Role::kCopy;
      if (inserted && !session.ClearInsertion(id)) {
        inserted_ = id;
        return false;
      }
      for (std::uint32_t k = 0; k < after_.result_count(id); ++k) {
        origins[after_.port_number({id, k})] =
            inserted ? origins[after_.port_number(after_.source({id, k}))] : Port{matching_.in_before[id], k};
      }
    }
    for (const NodeId id : stepped_.Nodes()) {
      if (stepped_.role(id) == Role::kVariable || stepped_.role(id) == Role::kConstant) continue;
      const NodeId twin = matching_.in_after[id];
      for (std::uint32_t k = 0; k < std::min(stepped_.operand_count(id), after_.operand_count(twin)); ++k) {
        const Port source = after_.source({twin, k});
        if (stepped_.source({id, k}) != (source.connected() ? origins[after_.port_number(source)] : Port{}))
          return false;
      }
    }
    Order new_order(after_, Nesting(after_));
    return Order(stepped_, Nesting(stepped_)).LostIn(new_order, matching_.in_after).empty();
  }

  std::string Culprit(const Verdict& verdict) const {
    if (verdict.counterexample->obligation == Obligation::kOrder)
      return CopyThatOrdered(*verdict.counterexample);
    if (suspect_ != kNone) return before_.node(suspect_).name;
    if (inserted_ != kNone) return after_.node(inserted_).name;
    return rewired_ == kNone ? std::string() : before_.node(rewired_).name;
  }

  // A missing copy that stood directly after the earlier node, on the way to the later one.
  std::string CopyThatOrdered(const Counterexample& lost) const {
    for (const NodeId id : before_.Nodes()) {
      if (matching_.in_after[id] != kNone) continue;
      bool follows = false;
      bool precedes = false;
      const auto missing_or = [&](NodeId other, const std::string& name) {
        return before_.node(other).name == name || matching_.in_after[other] == kNone;
      };
      ForEachPredecessor(before_, id,
                         [&](NodeId from) { follows = follows || before_.node(from).name == lost.other; });
      ForEachSuccessor(before_, id, [&](NodeId to) { precedes = precedes || missing_or(to, lost.at.node); });
      if (follows && precedes) return before_.node(id).name;
    }
    return {};
  }

  Workspace& workspace_;
  const Graph& before_;
  const Graph& after_;
  Matching matching_;
  Graph stepped_;  // Refines `before_` at all times, and has its ids.
  bool edited_ = false;
  std::set<Assumption> assumes_;
  std::optional<EndToEnd> ends_;
  std::optional<WrongDeletions> wrong_;
  bool stuck_ = false;       // Some missing copy's step was not proved.
  NodeId suspect_ = kNone;   // The first such copy that the second graph is not seen to make up for.
  NodeId inserted_ = kNone;  // The first inserted copy that was not cleared.
  NodeId rewired_ = kNone;   // The first deleted copy whose order the second graph does not restate.
};

}  // namespace

Verdict ProveAlongChain(Workspace& workspace, const Graph& before, const Graph& after, Matching matching) {
  return Verification(workspace, before, after, std::move(matching)).Run();
}

}  // namespace copyproof::prover
