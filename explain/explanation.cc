#include "explain/explanation.h"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "graph/traversal.h"

namespace copyproof::cli {
namespace {

// All pairs are tried among this many copies on one buffer. Among more, each is tried against a few.
constexpr std::size_t kSmallCrowd = 16;
constexpr std::size_t kRivalsInLargeCrowd = 2;

class Explainer {
 public:
  Explainer(const NameIndex& names, const Buffers& buffers, Prover& prover)
      : graph_(names.graph()),
        buffers_(buffers),
        session_(prover, graph_),
        layout_(graph_),
        effects_(names, buffers),
        remedies_(names, session_) {}

  Explanation Explain(const std::vector<NodeId>& copies, Progress& progress) {
    Explanation explanation;
    for (const NodeId copy : copies) explanation.copies.push_back({copy, CopyBytes(graph_, copy)});
    std::ranges::sort(explanation.copies, std::greater(),
                      [](const ExplainedCopy& entry) { return std::pair(entry.bytes, kNone - entry.copy); });
    for (ExplainedCopy& entry : explanation.copies) entries_.emplace(entry.copy, &entry);

    progress.Begin("running the rule sets");
    for (const RuleSet rules : kRuleSets) RunRules(rules);
    progress.Begin("judging copies");
    explanation.race = session_.FindRace();
    for (std::size_t k = 0; k < copies.size(); ++k) {
      progress.Count(k, copies.size());
      Judge(explanation.copies[k]);
    }
    progress.Begin("looking for copies that exclude each other");
    FindExclusions();

    for (const ExplainedCopy& entry : explanation.copies) {
      explanation.assumes.insert(entry.assumes.begin(), entry.assumes.end());
      explanation.totals.at(static_cast<std::size_t>(entry.status)).Add(entry.bytes);
      for (std::size_t k = 0; k < kRuleSets.size(); ++k) {
        if (entry.decisions.at(k).fate == Fate::kDeleted) explanation.deleted.at(k).Add(entry.bytes);
      }
    }
    return explanation;
  }

 private:
  // Null for a copy that was not asked about.
  ExplainedCopy* EntryOf(NodeId copy) const {
    const auto found = entries_.find(copy);
    return found == entries_.end() ? nullptr : found->second;
  }

  void RunRules(RuleSet rules) {
    Graph scratch = graph_;
    for (Decision& decision : TensorMoveDeletePass(scratch, {.rules = rules}).RunAll()) {
      if (rules == RuleSet::kMaximal) go_together_[decision.copy] = decision.fate == Fate::kDeleted;
      if (ExplainedCopy* entry = EntryOf(decision.copy)) {
        entry->decisions.at(static_cast<std::size_t>(rules)) = std::move(decision);
      }
    }
  }

  void Judge(ExplainedCopy& entry) {
    entry.verdict = session_.Judge(PlanDeletion(graph_, entry.copy));
    entry.effects = effects_.Behind(entry.copy, entry.verdict);
    const Node& node = graph_.node(entry.copy);
    if (!node.pinned && !graph_.converts(entry.copy)) entry.put_back = layout_.NewConflict(entry.copy);
    if (node.pinned) {
      entry.status = Status::kProtected;
    } else if (graph_.converts(entry.copy) || entry.put_back) {
      entry.status = Status::kNeeded;
    } else if (entry.verdict.counterexample) {
      entry.remedies = remedies_.Find(entry.copy, *entry.verdict.counterexample);
      entry.status = entry.remedies.proved.empty() ? Status::kNeeded : Status::kRemediable;
    } else {
      entry.status = entry.verdict.outcome == Outcome::kProved ? Status::kRemovable : Status::kUnknown;
    }
    removable_[entry.copy] = entry.status == Status::kRemovable;
    entry.assumes = entry.remedies.assumes;
    entry.assumes.merge(AssumptionsOf(entry.verdict));
  }

  bool IsRemovable(NodeId copy) {
    const auto [known, added] = removable_.try_emplace(copy);
    if (added) {
      known->second = !layout_.NewConflict(copy) &&
                      session_.Judge(PlanDeletion(graph_, copy)).outcome == Outcome::kProved;
    }
    return known->second;
  }

  // Two copies can exclude each other only through a buffer that both touch.
  void FindExclusions() {
    std::map<std::uint32_t, std::vector<NodeId>> crowds;
    for (const NodeId copy : TensorMoves(graph_)) {
      if (const auto known = removable_.find(copy); known != removable_.end() && !known->second) continue;
      for (const std::uint32_t buffer : buffers_.At(copy)) crowds[buffer].push_back(copy);
    }
    std::set<std::pair<NodeId, NodeId>> pairs;
    for (auto& [buffer, crowd] : crowds) {
      // Copies that `maximal` deletes together do not exclude each other, and are the likeliest rivals of
      // those that it keeps.
      std::ranges::sort(crowd, {}, [&](NodeId id) { return std::pair(!go_together_[id], id); });
      const std::size_t rivals = crowd.size() <= kSmallCrowd ? crowd.size() : kRivalsInLargeCrowd;
      for (const NodeId copy : crowd) {
        if (go_together_[copy]) continue;
        for (const NodeId rival : std::span(crowd).first(rivals)) {
          if (rival != copy && (EntryOf(copy) || EntryOf(rival))) pairs.insert(std::minmax(copy, rival));
        }
      }
    }
    for (const auto& [a, b] : pairs) {
      if (!IsRemovable(a) || !IsRemovable(b) || session_.JudgeAfter(a, b).outcome != Outcome::kRefuted)
        continue;
      if (ExplainedCopy* entry = EntryOf(a)) entry->excludes.push_back(b);
      if (ExplainedCopy* entry = EntryOf(b)) entry->excludes.push_back(a);
    }
  }

  const Graph& graph_;
  const Buffers& buffers_;
  ProofSession session_;
  Layout layout_;
  EffectIndex effects_;
  RemedySearch remedies_;
  std::unordered_map<NodeId, ExplainedCopy*> entries_;
  std::unordered_map<NodeId, bool> go_together_;
  std::unordered_map<NodeId, bool> removable_;
};

}  // namespace

Explanation Explain(const NameIndex& names, const Buffers& buffers, const std::vector<NodeId>& copies,
                    Prover& prover, Progress& progress) {
  return Explainer(names, buffers, prover).Explain(copies, progress);
}

}  // namespace copyproof::cli
