#include "explain/groups.h"

#include <algorithm>
#include <limits>
#include <map>
#include <set>
#include <tuple>
#include <unordered_map>

namespace copyproof::explain {
namespace {

// What the members of a group have in common, as a string. It holds no name, size or place.
class Likeness {
 public:
  explicit Likeness(const Graph& graph) : graph_(graph) {}

  const std::string& Of(const ExplainedCopy& entry) {
    key_.clear();
    AddNeighbourhood(entry.copy);
    AddVerdict(entry);
    AddRemedies(entry.remedies);
    for (const Decision& decision : entry.decisions) Add(decision.fate, decision.rule);
    for (const Effect& effect : entry.effects) Add(effect.kind, effect.type, effect.origin);
    return key_;
  }

 private:
  template <typename... Traits>
  void Add(const Traits&... traits) {
    (AddOne(traits), ...);
  }

  template <typename Trait>
  void AddOne(const Trait& trait) {
    if constexpr (std::is_convertible_v<Trait, std::string_view>) {
      AddOne(trait.size());
      key_ += trait;
    } else {
      key_ += std::to_string(static_cast<std::uint64_t>(trait));
      key_ += ' ';
    }
  }

  // A number for the set of types that use a result. It is kept, as thousands of copies may share a source.
  std::size_t UsersOf(Port port) {
    const auto [known, added] = users_.try_emplace(graph_.port_number(port));
    if (!added) return known->second;
    std::set<std::string_view> types;
    for (const Use use : graph_.uses(port)) types.insert(EffectiveType(graph_.node(use.node)));
    return known->second = type_sets_.try_emplace(std::move(types), type_sets_.size()).first->second;
  }

  void AddNeighbourhood(NodeId copy) {
    Add(EffectiveType(graph_.node(copy)), graph_.operand_count(copy));
    for (std::uint32_t k = 0; k < graph_.operand_count(copy); ++k) {
      const Port source = graph_.source({copy, k});
      Add(source.connected());
      if (source.connected())
        Add(graph_.role(source.node), EffectiveType(graph_.node(source.node)), UsersOf(source));
    }
    for (std::uint32_t k = 0; k < graph_.result_count(copy); ++k) Add(UsersOf({copy, k}));
  }

  void AddVerdict(const ExplainedCopy& entry) {
    const Verdict& verdict = entry.verdict;
    Add(entry.status, verdict.outcome, entry.put_back.has_value(), entry.excludes.empty());
    if (verdict.cause) Add(*verdict.cause);
    if (const auto& failure = verdict.counterexample) Add(failure->obligation, failure->frequency);
    Add(std::ranges::any_of(entry.assumes, [](const Assumption& assumed) {
      return assumed.kind == Assumption::Kind::kRace || assumed.kind == Assumption::Kind::kPossibleRace;
    }));
  }

  void AddRemedies(const Remedies& remedies) {
    Add(remedies.after_deleting != kNone, remedies.hand_over.has_value(), remedies.doubted.has_value(),
        remedies.dead_end.has_value(), remedies.gave_up, remedies.proved.empty());
    if (!remedies.proved.empty())
      Add(remedies.proved.back().edges.empty(), remedies.proved.back().reuse.donated.empty());
  }

  const Graph& graph_;
  std::string key_;
  std::unordered_map<std::uint32_t, std::size_t> users_;  // By port.
  std::map<std::set<std::string_view>, std::size_t> type_sets_;
};

}  // namespace

std::vector<Group> GroupCopies(const Graph& graph, const std::vector<ExplainedCopy>& copies) {
  struct Weighed {
    Group group;
    std::uint64_t bytes = 0;
  };
  std::vector<Weighed> found;
  Likeness likeness(graph);
  std::unordered_map<std::string, std::size_t> places;
  for (std::size_t k = 0; k < copies.size(); ++k) {
    const auto [place, added] = places.try_emplace(likeness.Of(copies[k]), found.size());
    auto& [group, bytes] = added ? found.emplace_back() : found[place->second];
    group.members.push_back(k);
    bytes += std::min(copies[k].bytes.value_or(0), std::numeric_limits<std::uint64_t>::max() - bytes);
  }
  std::ranges::sort(found, std::greater(), [](const Weighed& weighed) {
    return std::tuple(weighed.bytes, weighed.group.members.size(), kNone - weighed.group.members.front());
  });
  std::vector<Group> groups;
  groups.reserve(found.size());
  for (Weighed& weighed : found) groups.push_back(std::move(weighed.group));
  return groups;
}

}  // namespace copyproof::explain
