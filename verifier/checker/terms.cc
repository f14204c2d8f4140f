#include <algorithm>
#include <numeric>
#include <queue>

#include "verifier/checker/internal.h"

namespace copyproof::checker {
namespace {
constexpr std::uint64_t kEntryCost = 8;  // An entry in a table takes memory as well as time.
}  // namespace

std::size_t Terms::Hash::operator()(const Key& key) const {
  return std::accumulate(key.begin(), key.end(), std::size_t{0},
                         [](std::size_t hash, Term term) { return hash * 1000003 + term; });
}

Term Terms::Fork(std::uint32_t choice, Term yes, Term no) {
  if (yes == no) return yes;
  work_.Spend(kEntryCost);
  const auto [entry, added] = fork_ids_.try_emplace({choice, yes, no, 0}, kFirstFork + forks_.size());
  if (added) forks_.push_back({choice, yes, no});
  return entry->second;
}

// The answer of `IfEqual` if it takes no more work, else kNone.
Term Terms::Known(const Key& question) const {
  const auto [a, b, same, other] = question;
  if (a == b || same == other) return same;
  if (IsLeaf(a) && IsLeaf(b)) return other;
  const auto found = answers_.find(question);
  return found == answers_.end() ? kNone : found->second;
}

template <typename Several>
std::tuple<std::uint32_t, Several, Several> Terms::Split(const Several& terms) const {
  std::tuple split(std::uint32_t{0}, terms, terms);
  auto& [choice, yes, no] = split;
  for (const Term term : terms) choice = std::max(choice, Top(term).choice);
  for (std::size_t k = 0; k < terms.size(); ++k) {
    if (const Branching top = Top(terms[k]); top.choice == choice)
      std::tie(yes[k], no[k]) = std::pair(top.yes, top.no);
  }
  return split;
}

Term Terms::IfEqual(Term a, Term b, Term same, Term other) {
  const Key whole = {a, b, same, other};
  if (const Term answer = Known(whole); answer != kNone) return answer;
  for (std::vector<Key> open = {whole}; !open.empty();) {
    work_.Spend(kEntryCost);
    const Key question = open.back();
    const auto [choice, yes, no] = Split(question);
    const Term if_yes = Known(yes);
    const Term if_no = Known(no);
    if (if_yes == kNone || if_no == kNone) {
      open.push_back(if_yes == kNone ? yes : no);
    } else {
      answers_.emplace(question, Fork(choice, if_yes, if_no));
      open.pop_back();
    }
  }
  return Known(whole);
}

Term Terms::Same(List a, List b) {
  Term same = a.size() == b.size() ? 1 : 0;
  for (std::size_t k = 0; k < a.size() && same != 0 && a.data() != b.data(); ++k) {
    work_.Spend(1);
    same = IfEqual(a[k], b[k], same, 0);
  }
  return same;
}

std::set<std::vector<Term>> Terms::Cases(std::vector<Term> terms, std::uint32_t first_choice) {
  std::set<std::vector<Term>> cases;
  // The newest forks first, so that what two ways lead to is mostly split once.
  for (std::set<std::vector<Term>> open = {std::move(terms)}; !open.empty();) {
    auto each = open.extract(std::prev(open.end()));
    work_.Spend(kEntryCost + each.value().size());
    const auto [choice, yes, no] = Split(each.value());
    choice < first_choice ? void(cases.insert(std::move(each))) : open.insert({yes, no});
  }
  return cases;
}

std::vector<Term> Terms::Parts(Term term) {
  std::vector<Term> parts;
  std::priority_queue<Term> open;
  for (open.push(term); !open.empty();) {
    work_.Spend(1);
    const Term part = open.top();
    open.pop();
    if (!parts.empty() && parts.back() == part) continue;
    parts.push_back(part);
    if (IsLeaf(part)) continue;
    open.push(Top(part).yes);
    open.push(Top(part).no);
  }
  std::ranges::reverse(parts);
  return parts;
}

Term Terms::Map(Term term, const std::function<Term(Term)>& replace) {
  if (IsLeaf(term)) return replace(term);
  const std::vector<Term> parts = Parts(term);
  std::vector<Term> mapped;
  mapped.reserve(parts.size());
  const auto of = [&](Term part) { return mapped[std::ranges::lower_bound(parts, part) - parts.begin()]; };
  for (const Term part : parts) {
    const auto [choice, yes, no] = Top(part);
    mapped.push_back(IsLeaf(part) ? replace(part) : IfEqual(Fork(choice, 1, 0), 1, of(yes), of(no)));
  }
  return mapped.back();
}

}  // namespace copyproof::checker
