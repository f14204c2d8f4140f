#include "explain/plans.h"

#include <algorithm>
#include <optional>
#include <set>
#include <unordered_map>

#include "explain/hand_over.h"
#include "reference/analysis/order.h"
#include "reference/layout/layout.h"

namespace copyproof::explain {
namespace {

// A step that fails costs far more than one that is proved. An attempt may have this many failures, and one
// more for each success; one that used up its budget counts for many.
constexpr int kFreeFailures = 64;
constexpr int kFailuresPerBudget = 16;
// Copies of one buffer are mostly rivals for it.
constexpr int kMostFailuresAtSource = 2;

// Of a copy's alternatives, the one that asks least of the user.
enum class Need : std::uint8_t { kNothing, kDeletion, kSupposition, kHandOver };

Need NeedOf(const ExplainedCopy& entry) {
  if (entry.status == Status::kRemovable) return Need::kNothing;
  if (entry.remedies.after_deleting != kNone) return Need::kDeletion;
  return entry.remedies.proved.empty() ? Need::kHandOver : Need::kSupposition;
}

// A donation rather than its pair. Pairs change what a graph computes, and a proof under them cannot tell.
const Supposition& SuppositionOf(const ExplainedCopy& entry) { return entry.remedies.proved.back(); }

// The copy's own verdict, or its remedy's, is the proof.
Plan PlanOfOne(const ExplainedCopy& entry) {
  Plan plan{.freed = {entry.copy}, .assumes = entry.assumes};
  const Need need = NeedOf(entry);
  if (need == Need::kDeletion) plan.deleted_first = {entry.remedies.after_deleting};
  if (need == Need::kSupposition) plan.supposition = SuppositionOf(entry);
  if (need == Need::kHandOver) plan.hand_overs = {*entry.remedies.hand_over};
  return plan;
}

// Makes all the candidates' remedies on a graph of its own, and then deletes as many of them as it can prove.
class Attempt {
 public:
  Attempt(const Graph& graph, const Buffers& buffers, Prover& prover, const Candidates& candidates)
      : original_(graph), buffers_(buffers), prover_(prover), candidates_(candidates), graph_(graph) {}

  Plan Run() && {
    if (!Suppose()) return {};
    HandOverResults();
    ProofSession session(prover_, graph_);
    Layout layout(graph_);
    for (const ExplainedCopy* entry : candidates_) {
      if (graph_.contains(entry->copy) && IsWorthTrying(*entry)) Free(*entry, session, layout);
      if (graph_.contains(entry->copy)) continue;
      plan_.freed.push_back(entry->copy);
      plan_.assumes.insert(entry->assumes.begin(), entry->assumes.end());
    }
    return std::move(plan_);
  }

 private:
  bool Suppose() {
    std::optional<analysis::Order> order;
    Reuse& added = plan_.supposition.reuse;
    for (const ExplainedCopy* entry : candidates_) {
      if (NeedOf(*entry) != Need::kSupposition) continue;
      const Supposition& remedy = SuppositionOf(*entry);
      added.donated.insert(remedy.reuse.donated.begin(), remedy.reuse.donated.end());
      for (const ControlEdge edge : remedy.edges) {
        if (!order) order.emplace(graph_);
        // The edges of two remedies can close a cycle.
        if (graph_.HasControl(edge) || order->Leads(edge.to, edge.from)) continue;
        graph_.AddControl(edge);
        order->AddControl(edge);
        plan_.supposition.edges.push_back(edge);
      }
    }
    if (added.donated.empty() && plan_.supposition.edges.empty()) return true;
    Reuse reuse = graph_.reuse();
    reuse.donated.insert(added.donated.begin(), added.donated.end());
    Options options = graph_.options();
    reuse.WriteTo(options);
    graph_.SetOptions(std::move(options));
    return graph_.Finish().has_value();
  }

  // All or none, since each proof walks the whole graph.
  void HandOverResults() {
    std::vector<std::pair<NodeId, HandOver>> copies;
    std::set<Port> results;
    for (const ExplainedCopy* entry : candidates_) {
      if (NeedOf(*entry) == Need::kHandOver && results.insert(entry->remedies.hand_over->result).second)
        copies.emplace_back(entry->copy, *entry->remedies.hand_over);
    }
    std::optional<Graph> edited = copies.empty() ? std::nullopt : HandedOver(graph_, copies);
    if (!edited) return;
    const Expected<Verdict> verdict = prover_.Verify(graph_, *edited);
    if (!verdict || verdict->outcome != Outcome::kProved) return;
    plan_.assumes.insert(verdict->assumes.begin(), verdict->assumes.end());
    for (auto& [copy, hand_over] : copies) plan_.hand_overs.push_back(std::move(hand_over));
    graph_ = *std::move(edited);
  }

  int& FailuresAtSource(NodeId copy) {
    const bool copies = original_.result_count(copy) > 0;
    return failures_at_[buffers_.Of(copies ? original_.source({copy, original_.copied_operand({copy, 0})})
                                           : Port{})];
  }

  bool IsWorthTrying(const ExplainedCopy& entry) {
    return NeedOf(entry) != Need::kHandOver && failures_left_ > 0 &&
           FailuresAtSource(entry.copy) < kMostFailuresAtSource &&
           std::ranges::all_of(entry.excludes, [&](NodeId rival) { return graph_.contains(rival); });
  }

  void Free(const ExplainedCopy& entry, ProofSession& session, Layout& layout) {
    if (const NodeId first = entry.remedies.after_deleting; graph_.contains(first)) {
      if (!Delete(first, session, layout)) return;
      plan_.deleted_first.push_back(first);
    }
    Delete(entry.copy, session, layout);
  }

  bool Delete(NodeId copy, ProofSession& session, Layout& layout) {
    if (layout.NewConflict(copy)) return false;
    const Deletion deletion = PlanDeletion(graph_, copy);
    const Verdict verdict = session.Step(deletion);
    if (verdict.outcome != Outcome::kProved) {
      ++FailuresAtSource(copy);
      failures_left_ -= verdict.cause == Cause::kBudget ? kFailuresPerBudget : 1;
      return false;
    }
    ++failures_left_;
    plan_.assumes.insert(verdict.assumes.begin(), verdict.assumes.end());
    layout.NoteDeletion(copy);
    Apply(deletion, graph_);
    return true;
  }

  const Graph& original_;
  const Buffers& buffers_;  // Of the original.
  Prover& prover_;
  const Candidates& candidates_;
  Graph graph_;
  Plan plan_;
  int failures_left_ = kFreeFailures;
  std::unordered_map<Symbol, int> failures_at_;
};

}  // namespace

// A remedy that freed nothing is taken out, and the smaller plan proved anew.
Plan ProvePlan(const Graph& graph, const Buffers& buffers, Prover& prover, Candidates candidates) {
  while (candidates.size() > 1) {
    Plan plan = Attempt(graph, buffers, prover, candidates).Run();
    if (plan.freed.empty()) break;
    std::ranges::sort(plan.freed);
    const auto stays = [&](const ExplainedCopy* entry) {
      return !std::ranges::binary_search(plan.freed, entry->copy);
    };
    const auto wasted = [&](const ExplainedCopy* entry) {
      return NeedOf(*entry) != Need::kNothing && stays(entry);
    };
    if (std::ranges::none_of(candidates, wasted)) return plan;
    std::erase_if(candidates, stays);
  }
  return candidates.empty() ? Plan() : PlanOfOne(*candidates.front());
}

}  // namespace copyproof::explain
