// The search over a program's states.
//
// Steps that are not rivals commute, so most schedules need not be tried. In each state the search takes a
// *stubborn set* of pending steps: with a ready step it holds that step's pending rivals, and with one that
// is not ready a pending predecessor. In any schedule from there, the first member to run is ready now, and
// none of the steps before it is its rival, so it can move to the front. Trying the ready members therefore
// reaches every final state. A ready step with no pending rival is such a set by itself, and runs at once.
// A search for one behaviour leaves out more (goal.cc). The search for all of them does not, and so can check
// that.
#include <algorithm>
#include <functional>
#include <iterator>
#include <numeric>
#include <utility>

#include "verifier/interpreter/goal.h"
#include "verifier/interpreter/machine.h"

namespace copyproof::interpreter {

class Machine::Search {
 public:
  // With `wanted`, it drops a schedule as soon as that disagrees on a watched observation.
  Search(const Machine& machine, std::span<const ObservationId> watched, const Behaviour* wanted)
      : machine_(machine),
        program_(machine.program_),
        wanted_(wanted),
        watched_(program_.observations.size()),
        buffer_matters_(program_.initial.size()),
        step_matters_(program_.size()),
        successors_(program_.size()) {
    for (StepId step = 0; step < program_.size(); ++step) {
      for (const StepId from : program_.predecessors[step]) successors_[from].push_back(step);
    }
    MarkWhatMatters(watched);
    if (wanted != nullptr) goal_.emplace(program_, *wanted, watched, machine.budget_);
  }

  // Calls `visit` on finished schedules until it returns false.
  void Run(const std::function<bool(const Schedule&, const Behaviour&)>& visit) {
    std::vector<State> open = {InitialState()};
    std::set<std::vector<std::uint32_t>> expanded;
    while (!open.empty() && !machine_.budget_.exhausted()) {
      State state = std::move(open.back());
      open.pop_back();
      if (!RunToAChoice(state)) continue;
      if (state.ready.empty()) {
        const Behaviour& seen = state.memory.Finish(program_);
        if (AgreesAtEnd(seen) && !visit(state.schedule, seen)) return;
      } else if (expanded.insert(Key(state)).second) {
        Branch(state, open);
      }
    }
  }

 private:
  static constexpr std::uint32_t kDone = kNone;
  // Copying a state costs one step for this many of the program's, so that the budget bounds memory too.
  static constexpr std::uint32_t kStepsCopiedPerUnit = 4;

  struct State {
    Memory memory;
    std::vector<std::uint32_t> waiting;  // By step: its pending predecessors, or kDone.
    std::vector<StepId> ready;
    Schedule schedule;
  };

  // Only the buffers that are watched, or copied into such buffers, can change a watched observation.
  void MarkWhatMatters(std::span<const ObservationId> watched) {
    std::vector<BufferId> open;
    for (const ObservationId id : watched) {
      const Observation& observation = program_.observations[id];
      watched_[id] = true;
      open.push_back(observation.buffer);
      if (observation.step != kNone) step_matters_[observation.step] = true;
    }
    std::multimap<BufferId, BufferId> sources;
    for (const Write& write : program_.writes.items()) {
      if (write.from != kNone) sources.emplace(write.buffer, write.from);
    }
    while (!open.empty()) {
      const BufferId buffer = open.back();
      open.pop_back();
      if (buffer_matters_[buffer]) continue;
      buffer_matters_[buffer] = true;
      for (auto [at, end] = sources.equal_range(buffer); at != end; ++at) open.push_back(at->second);
    }
    for (StepId step = 0; step < program_.size(); ++step) {
      for (const Write& write : program_.writes[step]) {
        if (buffer_matters_[write.buffer]) step_matters_[step] = true;
      }
    }
  }

  State InitialState() const {
    State state{Memory(program_)};
    for (StepId step = 0; step < program_.size(); ++step) {
      state.waiting.push_back(static_cast<std::uint32_t>(program_.predecessors[step].size()));
      if (state.waiting.back() == 0) state.ready.push_back(step);
    }
    return state;
  }

  // With a goal, it must have surveyed this state last.
  std::vector<std::uint32_t> Key(const State& state) const {
    std::vector<std::uint32_t> key = state.ready;  // They determine which steps have run.
    std::ranges::sort(key);
    if (goal_) {
      key.push_back(kNone);
      std::ranges::copy(goal_->Holdings(state.memory), std::back_inserter(key));
      return key;
    }
    key.insert(key.end(), state.memory.contents().begin(), state.memory.contents().end());
    key.insert(key.end(), state.memory.seen().begin(), state.memory.seen().end());
    return key;
  }

  std::span<const Rival> RivalsOf(StepId step) const {
    if (machine_.rivals_.empty() || !step_matters_[step]) return {};
    return machine_.rivals_[step];
  }
  bool Threatens(const Rival& rival, const State& state) const {
    return state.waiting[rival.step] != kDone && step_matters_[rival.step] && buffer_matters_[rival.buffer];
  }

  bool Agrees(const Behaviour& seen, ObservationId id) const {
    return wanted_ == nullptr || !watched_[id] || seen[id] == (*wanted_)[id];
  }
  bool AgreesAtEnd(const Behaviour& seen) const {
    for (ObservationId id = 0; id < seen.size(); ++id) {
      if (!Agrees(seen, id)) return false;
    }
    return true;
  }

  // The caller has taken `step` off the ready list. False if the schedule is to be dropped.
  bool RunStep(State& state, StepId step) const {
    state.memory.Run(program_, step);
    state.waiting[step] = kDone;
    state.schedule.push_back(step);
    for (const StepId next : successors_[step]) {
      if (--state.waiting[next] == 0) state.ready.push_back(next);
    }
    const auto agrees = [&](const Read& read) { return Agrees(state.memory.seen(), read.observation); };
    return machine_.budget_.Spend(1) && std::ranges::all_of(program_.reads[step], agrees);
  }

  // Rivalry is mutual, so running an uncontested step frees no contested one.
  bool RunUncontested(State& state) const {
    std::vector<StepId> contested;
    while (!state.ready.empty()) {
      const StepId step = state.ready.back();
      state.ready.pop_back();
      if (std::ranges::any_of(RivalsOf(step), [&](const Rival& rival) { return Threatens(rival, state); })) {
        contested.push_back(step);
      } else if (!RunStep(state, step)) {
        return false;
      }
    }
    state.ready = std::move(contested);
    return true;
  }

  // Runs the steps that need no search. False if the schedule is to be dropped.
  bool RunToAChoice(State& state) {
    const Goal::IsPending pending = [&](StepId step) { return state.waiting[step] != kDone; };
    while (RunUncontested(state)) {
      if (!goal_ || state.ready.empty()) return true;
      if (!goal_->Survey(state.memory, pending)) return false;
      const std::size_t run_so_far = state.schedule.size();
      for (std::size_t k = 0; k < state.ready.size();) {
        const StepId step = state.ready[k];
        if (goal_->CanRunAtOnce(step, state.memory, pending)) {
          state.ready[k] = state.ready.back();
          state.ready.pop_back();
          if (!RunStep(state, step)) return false;
        } else {
          ++k;
        }
      }
      if (state.schedule.size() == run_so_far) return true;
    }
    return false;
  }

  // The ready members of a stubborn set.
  std::vector<StepId> StepsToTry(const State& state) const {
    std::vector<StepId> ready;
    std::vector<bool> member(program_.size());
    std::vector<StepId> open = {std::ranges::min(state.ready)};
    while (!open.empty()) {
      const StepId step = open.back();
      open.pop_back();
      if (member[step]) continue;
      member[step] = true;
      if (state.waiting[step] > 0) {
        const auto pending = [&](StepId from) { return state.waiting[from] != kDone; };
        open.push_back(*std::ranges::find_if(program_.predecessors[step], pending));
        continue;
      }
      ready.push_back(step);
      for (const Rival& rival : RivalsOf(step)) {
        if (Threatens(rival, state)) open.push_back(rival.step);
      }
    }
    std::ranges::sort(ready, std::greater());  // The lowest is pushed last, and so tried first.
    return ready;
  }

  void Branch(const State& state, std::vector<State>& open) const {
    for (const StepId step : StepsToTry(state)) {
      if (!machine_.budget_.Spend(program_.size() / kStepsCopiedPerUnit)) return;
      State next = state;
      std::erase(next.ready, step);
      if (RunStep(next, step)) open.push_back(std::move(next));
    }
  }

  const Machine& machine_;
  const Program& program_;
  const Behaviour* wanted_;
  std::optional<Goal> goal_;
  std::vector<bool> watched_;
  std::vector<bool> buffer_matters_;
  std::vector<bool> step_matters_;
  std::vector<std::vector<StepId>> successors_;
};

namespace {

std::vector<ObservationId> AllObservations(const Program& program) {
  std::vector<ObservationId> all(program.observations.size());
  std::iota(all.begin(), all.end(), 0);
  return all;
}

}  // namespace

std::set<Behaviour> Machine::AllBehaviours(std::size_t enough) const {
  if (race_free()) return {RunSchedule(program_, PlainSchedule(program_))};
  std::set<Behaviour> behaviours;
  Search(*this, AllObservations(program_), nullptr).Run([&](const Schedule&, const Behaviour& seen) {
    behaviours.insert(seen);
    return behaviours.size() < enough;
  });
  return behaviours;
}

std::optional<Schedule> Machine::FindSchedule(const Behaviour& wanted,
                                              std::span<const ObservationId> watched) const {
  std::optional<Schedule> found;
  if (race_free()) {
    Schedule only = PlainSchedule(program_);
    const Behaviour seen = RunSchedule(program_, only);
    if (std::ranges::all_of(watched, [&](ObservationId id) { return seen[id] == wanted[id]; })) {
      found = std::move(only);
    }
    return found;
  }
  Search(*this, watched, &wanted).Run([&](const Schedule& schedule, const Behaviour&) {
    found = schedule;
    return false;
  });
  return found;
}

std::optional<Schedule> Machine::FindSchedule(const Behaviour& wanted) const {
  return FindSchedule(wanted, AllObservations(program_));
}

}  // namespace copyproof::interpreter
