// `Replay`: checks the prover's counterexample, trusting nothing about it.
#include <algorithm>

#include <fmt/format.h>

#include "verifier/interpreter.h"
#include "verifier/interpreter/story.h"

namespace copyproof {
namespace interpreter {
namespace {

[[noreturn]] void Reject(std::string_view cause) {
  throw InternalError(fmt::format("the interpreter rejects the prover's counterexample: {}", cause));
}

class Replayer {
 public:
  Replayer(const Graph& before, const Graph& after, Matching matching, const std::set<Obligation>& waived)
      : vocabulary_(before, after, std::move(matching), waived) {}

  std::optional<Counterexample> Run(const Execution& execution, std::uint64_t max_steps) {
    std::vector<Decision> path;
    for (const Execution::Choice& choice : execution.path) {
      path.push_back({.wrapper = Locate(choice.wrapper, choice.trips, Phase::kRun), .value = choice.value});
    }
    for (const Execution::Offset& offset : execution.offsets) {
      const Instance view = Locate(offset.view, offset.trips, Phase::kRun);
      const std::int64_t lowest =
          WindowOf(vocabulary_.graph(Side::kAfter), offset.view).value().lowest_offset;
      path.push_back({.wrapper = view, .value = static_cast<std::uint64_t>(offset.value - lowest)});
    }
    const Program before = ProgramBuilder(vocabulary_, Side::kBefore).Follow(path);
    const Program after = ProgramBuilder(vocabulary_, Side::kAfter).Follow(path);
    const Schedule schedule = ReadSchedule(after, execution);
    CheckOrder(after, schedule);

    Budget budget(max_steps);
    if (before.tangled || after.tangled) return std::nullopt;
    std::optional<Counterexample> story =
        vocabulary_.has_parts()
            ? TellMismatchAt(execution.places, vocabulary_, before, after, schedule, budget)
            : TellMismatch(vocabulary_, before, after, schedule, budget);
    if (story) return story;
    if (const std::vector<Sharing> added = NewSharings(before, after); !added.empty()) {
      return TellSharing(vocabulary_, after, added.front());
    }
    if (!budget.exhausted()) Reject("it breaks no obligation");
    return std::nullopt;
  }

 private:
  Instance Locate(NodeId id, std::span<const std::uint32_t> trips, Phase phase) {
    if (!vocabulary_.graph(Side::kAfter).contains(id)) Reject(fmt::format("there is no node {}", id));
    return {vocabulary_.Key(Side::kAfter, id), vocabulary_.Trips(trips), phase};
  }

  [[noreturn]] void RejectStep(const Instance& step, std::string_view cause) const {
    Reject(fmt::format("'{}' {}", vocabulary_.Tell(step).node, cause));
  }

  // Keeps the steps that touch memory.
  Schedule ReadSchedule(const Program& program, const Execution& execution) {
    const auto instance_of = [&](StepId step) { return program.steps[step]; };
    Schedule by_instance = PlainSchedule(program);
    std::ranges::sort(by_instance, {}, instance_of);
    Schedule schedule;
    for (const Execution::Step& step : execution.schedule) {
      const Instance instance = Locate(step.node, step.trips, step.phase);
      const auto found = std::ranges::equal_range(by_instance, instance, {}, instance_of);
      if (found.empty()) RejectStep(instance, "does not run on its path");
      if (program.TouchesMemory(found.front())) schedule.push_back(found.front());
    }
    return schedule;
  }

  void CheckOrder(const Program& program, const Schedule& schedule) const {
    std::vector<std::size_t> time(program.size());  // From 1. For a step left out, the earliest possible.
    for (std::size_t k = 0; k < schedule.size(); ++k) {
      if (std::exchange(time[schedule[k]], k + 1) != 0) RejectStep(program.steps[schedule[k]], "runs twice");
    }
    for (StepId step = 0; step < program.size(); ++step) {
      std::size_t ready = 0;
      for (const StepId from : program.predecessors[step]) ready = std::max(ready, time[from]);
      if (!program.TouchesMemory(step)) {
        time[step] = ready;
      } else if (time[step] <= ready) {
        RejectStep(program.steps[step], time[step] == 0 ? "never runs" : "runs too early");
      }
    }
  }

  Vocabulary vocabulary_;
};

}  // namespace
}  // namespace interpreter

std::optional<Counterexample> Replay(const Graph& before, const Graph& after, const Execution& execution,
                                     std::uint64_t max_steps, const std::set<Obligation>& waived) {
  Expected<Matching> matching = Match(before, after);
  if (!matching) interpreter::Reject(matching.error().message);
  return interpreter::Replayer(before, after, *std::move(matching), waived).Run(execution, max_steps);
}

}  // namespace copyproof
