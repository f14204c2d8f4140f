#include "explain/explanation.h"

#include <algorithm>
#include <limits>
#include <map>
#include <unordered_map>

#include "explain/effects.h"
#include "explain/remedies.h"
#include "graph/traversal.h"
#include "reference/layout/layout.h"

namespace copyproof::explain {
namespace {

// All pairs are tried among this many copies on one buffer. Among more, each is tried against a few.
constexpr std::size_t kSmallCrowd = 16;
constexpr std::size_t kRivalsInLargeCrowd = 2;

// The size that is stated of the tensor, or of one that it is the whole of or a plain copy of.
std::optional<std::uint64_t> NearestBytes(const Graph& graph, Port port) {
  constexpr int kLongestChain = 64;
  for (int steps = 0; port.connected() && steps < kLongestChain; ++steps) {
    if (const auto bytes = graph.node(port.node).results[port.index].type.Bytes()) return bytes;
    const std::uint32_t operand =
        graph.role(port.node) == Role::kCopy ? port.index : graph.aliased_operand(port);
    if (operand == kNone || graph.node(port.node).part || graph.converts(port.node)) break;
    port = graph.source({port.node, operand});
  }
  return std::nullopt;
}

class Explainer {
 public:
  Explainer(const Graph& graph, Prover& prover, Scope scope)
      : graph_(graph),
        scope_(scope),
        session_(prover, graph),
        remedies_(names_, buffers_.flow(), prover, session_) {
    for (const NodeId copy : CopiesIn(graph, scope)) {
      for (const std::uint32_t buffer : buffers_.At(copy)) copies_at_[buffer].push_back(copy);
    }
  }

  Explanation Explain(const std::vector<NodeId>& copies, const OnProgress& progress) {
    Explanation explanation;
    for (const NodeId copy : copies) explanation.copies.push_back({copy, CopyBytes(graph_, copy)});
    std::ranges::sort(explanation.copies, std::greater(),
                      [](const ExplainedCopy& entry) { return std::pair(entry.bytes, kNone - entry.copy); });
    for (ExplainedCopy& entry : explanation.copies) entries_.emplace(entry.copy, &entry);

    progress("running the rule sets", 0, 0);
    for (const RuleSet rules : {RuleSet::kBasic, RuleSet::kGe, RuleSet::kMaximal}) RunRules(rules);
    explanation.race = session_.FindRace();
    for (std::size_t done = 0; ExplainedCopy & entry : explanation.copies) {
      progress("judging copies", done++, copies.size());
      Judge(entry);
      explanation.assumes.insert(entry.assumes.begin(), entry.assumes.end());
    }
    progress("looking for copies that exclude each other", 0, 0);
    FindExclusions();
    return explanation;
  }

 private:
  // Null for a copy that was not asked about.
  ExplainedCopy* EntryOf(NodeId copy) const {
    const auto found = entries_.find(copy);
    return found == entries_.end() ? nullptr : found->second;
  }

  void RunRules(RuleSet rules) {
    for (const auto& [copy, entry] : entries_) {
      entry->decisions.at(static_cast<std::size_t>(rules)) = {
          .copy = copy, .rule = "not-considered", .reason = "these rules consider only TensorMoves"};
    }
    Graph scratch = graph_;
    const bool all_copies = rules == RuleSet::kMaximal && scope_ == Scope::kAllCopies;
    for (Decision& decision :
         TensorMoveDeletePass(scratch, {.rules = rules, .all_copies = all_copies}).RunAll()) {
      if (rules == RuleSet::kMaximal) go_together_[decision.copy] = decision.fate == Fate::kDeleted;
      if (ExplainedCopy* entry = EntryOf(decision.copy)) {
        entry->decisions.at(static_cast<std::size_t>(rules)) = std::move(decision);
      }
    }
  }

  void Judge(ExplainedCopy& entry) {
    entry.verdict = session_.Judge(PlanDeletion(graph_, entry.copy));
    entry.effects = effects_.Behind(entry.copy, entry.verdict);
    if (graph_.node(entry.copy).pinned) {
      entry.status = Status::kProtected;
    } else if (graph_.converts(entry.copy)) {
      entry.status = Status::kNeeded;
    } else if (const std::optional<LayoutConflict> conflict = layout_.NewConflict(entry.copy)) {
      entry.put_back = Describe(graph_, *conflict);
      entry.status = Status::kNeeded;
    } else if (entry.verdict.counterexample) {
      entry.remedies =
          remedies_.Find(entry.copy, *entry.verdict.counterexample, RemovableAtSource(entry.copy));
      entry.status = entry.remedies.any() ? Status::kRemediable : Status::kNeeded;
    } else {
      entry.status = entry.verdict.outcome == Outcome::kProved ? Status::kRemovable : Status::kUnknown;
    }
    removable_[entry.copy] = entry.status == Status::kRemovable;
    entry.assumes = entry.remedies.assumes;
    entry.assumes.insert(entry.verdict.assumes.begin(), entry.verdict.assumes.end());
  }

  bool IsRemovable(NodeId copy) {
    const auto [known, added] = removable_.try_emplace(copy);
    if (added) {
      known->second = !layout_.NewConflict(copy) &&
                      session_.Judge(PlanDeletion(graph_, copy)).outcome == Outcome::kProved;
    }
    return known->second;
  }

  // A write-back does nothing once the copy that parted its source from its destination is gone:
  //   m = TensorMove(x); s = Scatter(inout m); a = Assign(inout x, s)
  std::vector<NodeId> RemovableAtSource(NodeId copy) {
    if (graph_.role(copy) != Role::kWriteBack) return {};
    const auto crowd = copies_at_.find(buffers_.Of(graph_.source({copy, 1})));
    if (crowd == copies_at_.end()) return {};
    std::vector<NodeId> others(
        crowd->second.begin(),
        crowd->second.begin() + std::min<std::ptrdiff_t>(std::ssize(crowd->second), kSmallCrowd));
    std::erase_if(others, [&](NodeId other) { return other == copy || !IsRemovable(other); });
    return others;
  }

  // Two copies can exclude each other only through a buffer that both touch.
  void FindExclusions() {
    std::set<std::pair<NodeId, NodeId>> pairs;
    for (auto& [buffer, crowd] : copies_at_) {
      std::erase_if(crowd, [&](NodeId copy) { return removable_.contains(copy) && !removable_[copy]; });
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
  const Scope scope_;
  ProofSession session_;
  const NameIndex names_{graph_};
  const Buffers buffers_{graph_};
  Layout layout_{graph_};
  EffectIndex effects_{names_, buffers_};
  RemedySearch remedies_;
  std::map<std::uint32_t, std::vector<NodeId>> copies_at_;  // By buffer.
  std::unordered_map<NodeId, ExplainedCopy*> entries_;
  std::unordered_map<NodeId, bool> go_together_;
  std::unordered_map<NodeId, bool> removable_;
};

}  // namespace

std::vector<NodeId> CopiesIn(const Graph& graph, Scope scope) {
  return scope == Scope::kAllCopies ? Copies(graph) : TensorMoves(graph);
}

Explanation Explain(const Graph& graph, const std::vector<NodeId>& copies, Prover& prover,
                    const OnProgress& on_progress, Scope scope) {
  return Explainer(graph, prover, scope).Explain(copies, on_progress ? on_progress : [](auto...) {});
}

std::optional<std::uint64_t> CopyBytes(const Graph& graph, NodeId copy) {
  std::uint64_t total = 0;
  for (Port result = {copy, 0}; result.index < graph.result_count(copy); ++result.index) {
    std::optional<std::uint64_t> bytes = NearestBytes(graph, result);
    if (!bytes) bytes = NearestBytes(graph, graph.source({copy, graph.copied_operand(result)}));
    if (!bytes) return std::nullopt;
    total += std::min(*bytes, std::numeric_limits<std::uint64_t>::max() - total);
  }
  return total;
}

}  // namespace copyproof::explain
