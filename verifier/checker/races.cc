// Fact 5. An action counts on every buffer that its reference can give, whatever the path.
#include <algorithm>
#include <numeric>
#include <optional>

#include "verifier/checker/internal.h"

namespace copyproof::checker {
namespace {

// Only x races here, but a move links it to p, so it is changed if m goes:
//   p = TensorMove(x); w = Scale(inout x); m = TensorMove(p); r = Exp(m)
std::vector<bool> ChangedBuffers(const Actions& actions, Terms& terms) {
  // Sets of linked buffers, each led by its lowest. The changed ones are those linked to kNowhere.
  std::vector<Term> leader(actions.next_buffer.back());
  std::iota(leader.begin(), leader.end(), 0);
  const auto find = [&](Term buffer) {
    while (leader[buffer] != buffer) buffer = leader[buffer] = leader[leader[buffer]];
    return buffer;
  };
  for (const Action& action : actions.list) {
    const bool same = action.from[kA] == action.from[kB] && action.to[kA] == action.to[kB];
    if (same && action.kind != Action::Kind::kMove) continue;
    Term first = same ? kNone : kNowhere;
    for (const Term reference : {action.from[kA], action.from[kB], action.to[kA], action.to[kB]}) {
      terms.ForEachLeaf(reference, [&](Term buffer) {
        if (buffer == kNowhere) return;
        if (first == kNone) first = buffer;
        const auto [low, high] = std::minmax({find(first), find(buffer)});
        leader[high] = low;
      });
    }
  }
  std::vector<bool> changed(leader.size());
  for (Term buffer = kNowhere + 1; buffer < leader.size(); ++buffer)
    changed[buffer] = find(buffer) == kNowhere;
  return changed;
}

// Order is transitive, so it is enough that each action follows the last write, and each write the reads
// since.
std::optional<Edge> FindRace(const Actions& actions, Side side, const std::vector<bool>& among, Order& order,
                             Terms& terms) {
  struct Reading {
    StepId step;
    std::uint32_t earlier;
  };
  std::vector<Reading> readings;
  std::vector<std::uint32_t> last_reading(among.size(), kNone);
  std::vector<StepId> last_write(among.size(), kNone);
  std::optional<Edge> race;
  for (const Action& action : actions.list) {
    if (race) break;
    const auto follow = [&](StepId earlier) {
      if (!race && earlier != kNone && !order.Leads(earlier, action.step)) race = {earlier, action.step};
    };
    const auto access = [&](Term buffer, bool writes) {
      if (buffer == kNowhere || !among[buffer]) return;
      follow(last_write[buffer]);
      std::uint32_t& last = last_reading[buffer];
      if (writes) {
        for (; last != kNone; last = readings[last].earlier) follow(readings[last].step);
        last_write[buffer] = action.step;
      } else {
        readings.push_back({action.step, std::exchange(last, readings.size())});
      }
    };
    terms.ForEachLeaf(action.from[side], [&](Term buffer) { access(buffer, false); });
    terms.ForEachLeaf(action.to[side], [&](Term buffer) { access(buffer, true); });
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
  if (!FindRace(actions, kB, std::vector(actions.next_buffer.back(), true), in_b, terms)) return;
  const std::vector<bool> changed = ChangedBuffers(actions, terms);
  if (const auto race = FindRace(actions, kB, changed, in_b, terms)) throw abstain(*race, "");
  Order in_a = RunOrder(line, kA, work);
  if (const auto race = FindRace(actions, kA, changed, in_a, terms))
    throw abstain(*race, " in the first graph");
  const auto [from, to] = in_a.LostIn(
      in_b, [&](StepId id) { return !line.steps[id].in(kB) || line.steps[id].role == Role::kNoOp; });
  if (from != kNone)
    throw Abstention(Reason::kRace, "{} no longer waits for {}, in a graph that may race", line.Name(to),
                     line.Name(from));
}

}  // namespace copyproof::checker
