// Fact 5. An action counts on every cell that its reference can give.
#include <algorithm>
#include <numeric>
#include <optional>

#include "verifier/checker/internal.h"

namespace copyproof::checker {
namespace {

// Only x races here, but a move links it to p, so it is changed if m goes:
//   p = TensorMove(x); w = Scale(inout x); m = TensorMove(p); r = Exp(m)
std::vector<bool> ChangedCells(const Actions& actions, Terms& terms) {
  // Sets of linked cells, each led by its lowest. The changed ones are those linked to kNowhere.
  std::vector<Term> leader(actions.next_cell.back());
  std::iota(leader.begin(), leader.end(), 0);
  const auto find = [&](Term cell) {
    while (leader[cell] != cell) cell = leader[cell] = leader[leader[cell]];
    return cell;
  };
  for (const Action& action : actions.list) {
    const bool same = action.from[kA] == action.from[kB] && action.to[kA] == action.to[kB];
    if (same && action.kind != Action::Kind::kMove) continue;
    Term first = same ? kNone : kNowhere;
    for (const Term reference : {action.from[kA], action.from[kB], action.to[kA], action.to[kB]}) {
      terms.ForEachLeaf(reference, [&](Term cell) {
        if (cell == kNowhere) return;
        if (first == kNone) first = cell;
        const auto [low, high] = std::minmax({find(first), find(cell)});
        leader[high] = low;
      });
    }
  }
  std::vector<bool> changed(leader.size());
  for (Term cell = kNowhere + 1; cell < leader.size(); ++cell)
    changed[cell] = actions.renames || find(cell) == kNowhere;  // No move links a cell to its new name.
  return changed;
}

// Order is transitive, so an action need not look behind a write that follows all before it. Two references
// that give a cell on different paths do not race. A choice is made anew on each trip, but trips are in
// order.
std::optional<Edge> FindRace(const Actions& actions, Side side, const std::vector<bool>& among, Order& order,
                             Terms& terms, Work& work) {
  struct Access {
    StepId step;
    Term reference;
    bool follows_all;
    Both<std::uint32_t> earlier;  // On its cell: the last write before it, and the last access.
  };
  std::vector<Access> accesses;
  std::vector<Both<std::uint32_t>> last(among.size(), {kNone, kNone});
  std::optional<Edge> race;
  const auto access = [&](StepId step, Term reference, bool writes) {
    terms.ForEachLeaf(reference, [&](Term cell) {
      if (cell == kNowhere || !among[cell]) return;
      bool follows_all = writes;
      const std::size_t rivals = writes ? 1 : 0;
      for (std::uint32_t k = last[cell][rivals]; k != kNone && !race; k = accesses[k].earlier[rivals]) {
        work.Spend(1);
        const bool follows = order.Leads(accesses[k].step, step);
        if (follows && accesses[k].follows_all) break;
        if (follows) continue;
        follows_all = false;
        if (terms.IfEqual(reference, cell, terms.IfEqual(accesses[k].reference, cell, 1, 0), 0) != 0)
          race = {accesses[k].step, step};
      }
      accesses.push_back({step, reference, follows_all, last[cell]});
      std::fill(last[cell].begin() + (writes ? 0 : 1), last[cell].end(), accesses.size() - 1);
    });
  };
  for (auto action = actions.list.begin(); action != actions.list.end() && !race; ++action) {
    access(action->step, action->from[side], false);
    access(action->step, action->to[side], true);
  }
  return race;
}

}  // namespace

void CheckRaces(const Line& line, const Actions& actions, Terms& terms, Work& work) {
  const auto abstain = [&](Edge race, std::string_view where) {
    return Abstention(Reason::kRace, "{} and {} may race{}", line.Name(race.first), line.Name(race.second),
                      where);
  };
  Order in_b = RunOrder(line, kB, work);
  if (!FindRace(actions, kB, std::vector(actions.next_cell.back(), true), in_b, terms, work)) return;
  const std::vector<bool> changed = ChangedCells(actions, terms);
  if (const auto race = FindRace(actions, kB, changed, in_b, terms, work)) throw abstain(*race, "");
  Order in_a = RunOrder(line, kA, work);
  if (const auto race = FindRace(actions, kA, changed, in_a, terms, work))
    throw abstain(*race, " in the first graph");
  const auto [from, to] = in_a.LostIn(
      in_b, [&](StepId id) { return !line.steps[id].in(kB) || line.steps[id].role == Role::kNoOp; });
  if (from != kNone)
    throw Abstention(Reason::kRace, "{} no longer waits for {}, in a graph that may race", line.Name(to),
                     line.Name(from));
}

}  // namespace copyproof::checker
