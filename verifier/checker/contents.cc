// Fact 4. Both graphs run along the line, and each cell holds a term. Its leaves are *symbols*, each of
// which stands for some contents, so equal terms mean equal contents on every path. At first cell c holds
// symbol c.
//
// A loop is run once, from a state that stands for the start of every trip. The references that it carries
// are divided into those that are *steady*, which hold what they held before the loop, and *classes*, whose
// members all hold the same: a new symbol. That is so at the first trip if the members of each class were
// equal before the loop. It is so at the next if they are equal again after the copy-back, and the steady
// ones are as they were. No other symbol or choice outlives its trip, so different trips are never confused.
// We start with all steady, divide further wherever this fails, and run the line again until it fails
// nowhere.
//   l = While(x, y) { } { a = Data(0); b = Data(1); n = Neg(a); return n, b }    # {A.x, B.x}; y is steady
#include <algorithm>
#include <numeric>
#include <tuple>

#include "verifier/checker/internal.h"

namespace copyproof::checker {
namespace {

class Runner {
 public:
  Runner(const Line& line, const Actions& actions, Terms& terms, Work& work)
      : line_(line), actions_(actions), terms_(terms), work_(work) {
    for (const auto& [loop, references] : actions.carried) {
      for (const Carried& one : references) carried_[loop].push_back({one});
    }
  }

  // True if no loop had to be divided further.
  bool Run() {
    work_.Spend(line_.size() + actions_.list.size());
    next_symbol_ = actions_.next_cell.back();
    for (std::vector<Term>& held : held_) {
      held.resize(next_symbol_);
      std::iota(held.begin(), held.end(), 0);
    }
    trail_.clear();
    stable_ = true;
    differs_ = kNone;
    auto action = actions_.list.begin();
    for (StepId id = 0; id < line_.size(); ++id) {
      const Step& step = line_.steps[id];
      if (step.role == Role::kBranch && step.ends != kNone) EndBranch(id);
      const auto first = action;
      action = std::ranges::find_if(action, actions_.list.end(),
                                    [&](const Action& next) { return next.step != id; });
      Act({first, action});
      if (step.role == Role::kBranch && step.ends == kNone) open_.push_back({id, trail_.size()});
      if (step.role != Role::kLoop) continue;
      if (step.ends == kNone) StartLoop(carried_[id]);
      if (step.ends == 0) open_.push_back({line_.step_of[kA][step.node[kA]], trail_.size()});
      if (step.ends == 1) EndLoop();
    }
    if (stable_ && differs_ != kNone)
      throw Abstention(Reason::kContents, "{} may read other contents", line_.Name(differs_));
    return stable_;
  }

 private:
  using Place = std::pair<Side, Term>;  // A cell of one graph.
  using Changes = std::map<Place, Term>;
  static constexpr std::uint32_t kSteady = kNone;
  struct Member : Carried {
    std::uint32_t group = kSteady;  // Its class.
    Term before_loop = 0, before_trip = 0, after_trip = 0;
  };
  struct Open {  // A branch, or a loop's body.
    StepId wrapper;
    std::size_t trail_size;
    Changes joined = {};  // What the bodies so far leave in the older cells that they change.
  };

  Term& Held(Place place) { return held_[place.first][place.second]; }
  void Set(Place place, Term contents) { trail_.emplace_back(place, std::exchange(Held(place), contents)); }
  Term Take(Side side, Term reference) {
    return terms_.Map(reference, [&](Term cell) { return held_[side][cell]; });
  }
  void Put(Side side, Term reference, Term contents) {
    terms_.ForEachLeaf(reference, [&](Term cell) {
      if (cell != kNowhere) Set({side, cell}, terms_.IfEqual(reference, cell, contents, held_[side][cell]));
    });
  }

  void Act(std::span<const Action> actions) {
    taken_.clear();
    for (const Action& action : actions) {
      Both<Term>& taken =
          taken_.emplace_back(Both<Term>{Take(kA, action.from[kA]), Take(kB, action.from[kB])});
      if (action.kind == Action::Kind::kWrite) taken.fill(next_symbol_++);
      if (action.kind == Action::Kind::kRead && taken[kA] != taken[kB])
        differs_ = std::min(differs_, action.step);
    }
    for (std::size_t k = 0; k < actions.size(); ++k) {
      for (const Side side : kSides) Put(side, actions[k].to[side], taken_[k][side]);
    }
  }

  // Takes back, and gives, what the open body did to older cells. Its own are used only where it has run.
  Changes Undo() {
    Changes changes;
    for (; trail_.size() > open_.back().trail_size; trail_.pop_back()) {
      work_.Spend(1);
      const auto [place, old] = trail_.back();
      if (place.second < actions_.next_cell[open_.back().wrapper])
        changes.emplace(place, std::exchange(Held(place), old));
    }
    return changes;
  }

  void EndBranch(StepId id) {
    const Step& step = line_.steps[id];
    Changes changes = Undo();
    Changes& joined = open_.back().joined;
    for (const auto& [place, contents] : changes) joined.emplace(place, Held(place));
    work_.Spend(joined.size());
    for (auto& [place, earlier] : joined) {
      const Term here = changes.emplace(place, Held(place)).first->second;
      earlier = step.ends == 0 ? here : terms_.Fork(actions_.choice[id], here, earlier);
    }
    if (id != line_.LastStep(kA, step.node[kA])) return;
    for (const auto& [place, contents] : joined) Set(place, contents);
    open_.pop_back();
  }

  // Where two references are one cell, both their symbols are true of it, so one may replace the other.
  void Forget(const std::vector<Member>& carried) {
    std::vector<Term> held(carried.size());
    for (const bool steady : {false, true}) {
      for (std::size_t k = 0; k < carried.size(); ++k) {
        const Member& one = carried[k];
        if (steady != (one.group == kSteady)) continue;
        held[k] = steady ? one.before_loop : next_symbol_ + one.group;
        if (Take(one.side, one.reference) != held[k]) Put(one.side, one.reference, held[k]);
      }
    }
    next_symbol_ += carried.size();
    for (std::size_t k = 0; k < carried.size(); ++k) {
      const Term lost = held[k];
      const Term kept = Take(carried[k].side, carried[k].reference);
      for (std::size_t j = 0; lost != kept && j < carried.size(); ++j) {
        work_.Spend(1);
        held[j] = terms_.IfEqual(held[j], lost, kept, held[j]);
        const Term now = Take(carried[j].side, carried[j].reference);
        Put(carried[j].side, carried[j].reference, terms_.IfEqual(now, lost, kept, now));
      }
    }
  }

  void StartLoop(std::vector<Member>& carried) {
    work_.Spend(carried.size());
    for (Member& one : carried) one.before_loop = Take(one.side, one.first);
    Forget(carried);
    for (Member& one : carried) one.before_trip = Take(one.side, one.reference);
  }

  // A loop stops after a test, so that is the state that it leaves.
  void EndLoop() {
    std::vector<Member>& carried = carried_[open_.back().wrapper];
    for (Member& one : carried) one.after_trip = Take(one.side, one.next);
    Undo();
    open_.pop_back();
    const auto key = [](const Member& one) { return std::tuple(one.group, one.before_loop, one.after_trip); };
    std::ranges::sort(carried, {}, key);
    std::map<std::tuple<std::uint32_t, Term, Term>, std::uint32_t> groups;
    bool divided = false;
    for (Member& one : carried) {
      if (one.group == kSteady && one.after_trip == one.before_trip) continue;
      const std::uint32_t group = groups.emplace(key(one), groups.size()).first->second;
      divided = std::exchange(one.group, group) != group || divided;
    }
    if (!divided) return;
    stable_ = false;
    Forget(carried);  // This run proves nothing now, but the loops around this one can learn from it.
  }

  const Line& line_;
  const Actions& actions_;
  Terms& terms_;
  Work& work_;
  std::map<StepId, std::vector<Member>> carried_;
  Both<std::vector<Term>> held_;               // By cell.
  std::vector<std::pair<Place, Term>> trail_;  // What each `Set` replaced.
  std::vector<Open> open_;
  std::vector<Both<Term>> taken_;
  Term next_symbol_ = 0;
  bool stable_ = true;
  StepId differs_ = kNone;  // The first read on which the graphs disagree.
};

}  // namespace

void CheckContents(const Line& line, const Actions& actions, Terms& terms, Work& work) {
  Runner runner(line, actions, terms, work);
  while (!runner.Run()) {
  }
}

}  // namespace copyproof::checker
