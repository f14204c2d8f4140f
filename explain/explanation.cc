#include "explain/explanation.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <mutex>

#include "explain/copy_judge.h"
#include "explain/groups.h"
#include "explain/panel.h"
#include "explain/plans.h"
#include "explain/survey.h"
#include "graph/traversal.h"

namespace copyproof::explain {
namespace {

constexpr std::size_t kRivalsInLargeCrowd = 2;
// Each plan walks the whole graph. So beyond the first few groups, all of them together get this many nodes.
constexpr std::size_t kFreePlans = 8;
constexpr std::size_t kMostPlannedNodes = 1000000;

// Each prover analyses the whole graph and fills a memo of its own, so it must have enough to do.
std::size_t SeatsFor(const Graph& graph, std::size_t copies) {
  constexpr std::size_t kMostSeats = 8;
  constexpr std::size_t kMostAnalysedNodes = 200000;
  const std::size_t affordable =
      std::clamp<std::size_t>(kMostAnalysedNodes / (graph.node_limit() + 1), 2, kMostSeats);
  return std::clamp<std::size_t>(static_cast<std::size_t>(std::sqrt(copies)) / 4, 1, affordable);
}

void SortLargestFirst(std::vector<ExplainedCopy>& copies) {
  const auto weight = [](const ExplainedCopy& entry) { return std::pair(entry.bytes, kNone - entry.copy); };
  if (!std::ranges::is_sorted(copies, std::greater(), weight))
    std::ranges::sort(copies, std::greater(), weight);
}

void GatherAssumptions(Explanation& explanation) {
  for (const ExplainedCopy& entry : explanation.copies)
    explanation.assumes.insert(entry.assumes.begin(), entry.assumes.end());
}

class Explainer {
 public:
  Explainer(const Graph& graph, const Settings& settings, Panel& panel)
      : graph_(graph), settings_(settings), panel_(panel) {}

  Explanation Explain(const std::vector<NodeId>& copies) && {
    result_.copies.reserve(copies.size());
    for (const NodeId copy : copies) result_.copies.push_back({copy, CopyBytes(graph_, copy)});
    SortLargestFirst(result_.copies);
    for (ExplainedCopy& entry : result_.copies) entries_[entry.copy] = &entry;

    Announce("running the rule sets");
    SurveyAndRunRules();
    JudgeCopies();
    Announce("looking for copies that exclude each other");
    FindExclusions();
    judges_.clear();
    result_.groups = GroupCopies(graph_, result_.copies);
    Announce("proving that copies can go together");
    ProvePlans();
    GatherAssumptions(result_);
    result_.statistics = panel_.Statistics();
    return std::move(result_);
  }

 private:
  void Announce(std::string_view activity, std::size_t done = 0, std::size_t total = 0) const {
    if (settings_.on_progress) settings_.on_progress(activity, done, total);
  }

  void SurveyAndRunRules() {
    constexpr std::array kSlowestFirst = {RuleSet::kMaximal, RuleSet::kGe, RuleSet::kBasic};
    ParallelFor(kSlowestFirst.size() + 1, panel_.jobs(), [&](std::size_t k) {
      if (k == 0) {
        survey_.emplace(graph_, settings_.scope);
      } else {
        RunRules(kSlowestFirst.at(k - 1));
      }
    });
  }

  void RunRules(RuleSet rules) {
    const auto column = static_cast<std::size_t>(rules);
    Graph scratch = graph_;
    const bool all_copies = rules == RuleSet::kMaximal && settings_.scope == Scope::kAllCopies;
    NodeId turn = 0;
    for (Decision& decision :
         TensorMoveDeletePass(scratch, {.rules = rules, .all_copies = all_copies}).RunAll()) {
      if (rules == RuleSet::kMaximal && decision.fate == Fate::kDeleted) turns_[decision.copy] = turn++;
      if (ExplainedCopy* entry = entries_[decision.copy]) entry->decisions.at(column) = std::move(decision);
    }
    for (ExplainedCopy& entry : result_.copies) {
      if (entry.decisions.at(column).copy != kNone) continue;
      entry.decisions.at(column) = {
          .copy = entry.copy, .rule = "not-considered", .reason = "these rules consider only TensorMoves"};
    }
  }

  void JudgeCopies() {
    for (std::size_t seat = 0; seat < panel_.seats(); ++seat)
      judges_.emplace_back(*survey_, panel_.prover(seat), panel_.seats());
    std::mutex callbacks;
    std::size_t begun = 0;
    // The last question is about the graph as a whole.
    panel_.Deal(result_.copies.size() + 1, [&](std::size_t seat, std::size_t k) {
      if (k == result_.copies.size()) {
        result_.race = judges_[seat].FindRace();
        return;
      }
      std::unique_lock lock(callbacks);
      Announce("judging copies", begun++, result_.copies.size());
      lock.unlock();
      judges_[seat].Judge(result_.copies[k]);
      lock.lock();
      if (settings_.on_judged) settings_.on_judged(result_.copies[k]);
    });
  }

  // Two copies can exclude each other only through a buffer that both touch.
  std::vector<std::pair<NodeId, NodeId>> PossibleRivals() const {
    const auto stays = [&](NodeId copy) { return turns_[copy] == kNone; };
    std::set<std::pair<NodeId, NodeId>> pairs;
    std::vector<NodeId> crowd;
    for (const auto& [buffer, copies] : survey_->crowds()) {
      crowd = copies;
      std::erase_if(crowd,
                    [&](NodeId id) { return entries_[id] && entries_[id]->status != Status::kRemovable; });
      // Copies that `maximal` deletes together do not exclude each other, and are the likeliest rivals of
      // those that it keeps.
      std::ranges::sort(crowd, {}, [&](NodeId id) { return std::pair(stays(id), id); });
      const std::size_t rivals = crowd.size() <= kSmallCrowd ? crowd.size() : kRivalsInLargeCrowd;
      for (const NodeId copy : crowd) {
        if (!stays(copy)) continue;
        for (const NodeId rival : std::span(crowd).first(rivals)) {
          if (rival != copy && (entries_[copy] || entries_[rival])) pairs.insert(std::minmax(copy, rival));
        }
      }
    }
    return {pairs.begin(), pairs.end()};
  }

  void FindExclusions() {
    const std::vector<std::pair<NodeId, NodeId>> pairs = PossibleRivals();
    std::vector<char> exclude(pairs.size());  // Threads cannot share a vector<bool>.
    panel_.Deal(pairs.size(), [&](std::size_t seat, std::size_t k) {
      const auto removable = [&](NodeId copy) { return entries_[copy] || judges_[seat].IsRemovable(copy); };
      const auto [a, b] = pairs[k];
      exclude[k] = removable(a) && removable(b) && judges_[seat].Exclude(a, b);
    });
    for (std::size_t k = 0; k < pairs.size(); ++k) {
      const auto [a, b] = pairs[k];
      if (exclude[k] && entries_[a]) entries_[a]->excludes.push_back(b);
      if (exclude[k] && entries_[b]) entries_[b]->excludes.push_back(a);
    }
  }

  // First those that `maximal` deletes, in its order, as they are likely to go together.
  Candidates CandidatesWith(Status status) const {
    Candidates candidates;
    for (const ExplainedCopy& entry : result_.copies) {
      if (entry.status == status) candidates.push_back(&entry);
    }
    std::ranges::sort(candidates, {},
                      [&](const ExplainedCopy* entry) { return std::pair(turns_[entry->copy], entry); });
    return candidates;
  }

  void ProvePlans() {
    std::vector<std::pair<std::optional<Plan>*, Candidates>> wanted;
    Candidates all = CandidatesWith(Status::kRemovable);
    wanted.emplace_back(&result_.together, all);
    if (const Candidates remediable = CandidatesWith(Status::kRemediable); remediable.size() > 1) {
      all.insert(all.end(), remediable.begin(), remediable.end());
      wanted.emplace_back(&result_.with_remedies, std::move(all));
    }
    const std::size_t most = std::max(kFreePlans, kMostPlannedNodes / (graph_.node_limit() + 1));
    for (std::size_t planned = 0; Group & group : result_.groups) {
      if (result_.copies[group.members.front()].status != Status::kRemediable) continue;
      if (group.members.size() > 1 && ++planned > most) continue;
      Candidates& members = wanted.emplace_back(&group.remedy, Candidates()).second;
      for (const std::size_t member : group.members) members.push_back(&result_.copies[member]);
    }
    panel_.Deal(wanted.size(), [&](std::size_t seat, std::size_t k) {
      *wanted[k].first = ProvePlan(graph_, survey_->buffers(), panel_.prover(seat), wanted[k].second);
    });
  }

  const Graph& graph_;
  const Settings& settings_;
  Panel& panel_;
  Explanation result_;
  // By node: its entry, if it was asked about; and when `maximal` deletes it, or kNone.
  std::vector<ExplainedCopy*> entries_ = std::vector<ExplainedCopy*>(graph_.node_limit());
  std::vector<NodeId> turns_ = std::vector<NodeId>(graph_.node_limit(), kNone);
  std::optional<Survey> survey_;
  std::deque<CopyJudge> judges_;  // By seat.
};

}  // namespace

std::vector<NodeId> CopiesIn(const Graph& graph, Scope scope) {
  return scope == Scope::kAllCopies ? Copies(graph) : TensorMoves(graph);
}

Explanation Explain(const Graph& graph, const std::vector<NodeId>& copies, const Settings& settings) {
  Panel panel(SeatsFor(graph, copies.size()), settings.prover, settings.jobs);
  return Explainer(graph, settings, panel).Explain(copies);
}

Explanation Explain(const Graph& graph, const std::vector<NodeId>& copies, Prover& prover,
                    const OnProgress& on_progress, Scope scope) {
  Panel panel(prover);
  return Explainer(graph, {.scope = scope, .on_progress = on_progress}, panel).Explain(copies);
}

Explanation Summarize(const Graph& graph, std::vector<ExplainedCopy> copies) {
  Explanation explanation{.copies = std::move(copies)};
  SortLargestFirst(explanation.copies);
  explanation.groups = GroupCopies(graph, explanation.copies);
  GatherAssumptions(explanation);
  return explanation;
}

}  // namespace copyproof::explain
