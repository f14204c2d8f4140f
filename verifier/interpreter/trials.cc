// `TrySchedules`: looks for a failure with no solver, by running the second graph a few times.
#include <algorithm>
#include <map>
#include <ranges>

#include "verifier/interpreter.h"
#include "verifier/interpreter/story.h"

namespace copyproof {
namespace interpreter {
namespace {

// Leads to the first node that the second graph lacks. Only the outermost loops make a second trip.
Chooser PathToAChange(const Graph& before, const Matching& matching) {
  std::map<NodeId, std::uint64_t> branches;
  const std::vector<NodeId> nodes = before.Nodes();
  const auto gone = std::ranges::find_if(nodes, [&](NodeId id) { return matching.in_after[id] == kNone; });
  for (NodeId id = gone == nodes.end() ? kNone : *gone; id != kNone && before.body_of(id) != kRoot;
       id = before.wrapper_of(id)) {
    const auto bodies = before.bodies(before.wrapper_of(id));
    branches[before.wrapper_of(id)] = std::ranges::find(bodies, before.body_of(id)) - bodies.begin();
  }
  return [branches](const Decision& open) -> std::uint64_t {
    if (open.loop) return open.wrapper.trips == kOutsideLoops ? 2 : 1;
    const auto found = branches.find(open.wrapper.node);
    return found == branches.end() ? 0 : found->second;
  };
}

// Runs each of `urgent` in turn as early as it can, and then the rest.
Schedule Hurrying(const Program& program, const std::vector<StepId>& urgent) {
  Schedule schedule;
  std::vector<bool> taken(program.size());
  const auto take = [&](StepId step) {
    if (!taken[step]) schedule.push_back(step);
    taken[step] = true;
  };
  for (const StepId step : urgent) {
    const auto first = std::ssize(schedule);
    take(step);
    for (std::size_t next = first; next < schedule.size(); ++next)
      std::ranges::for_each(program.predecessors[schedule[next]], take);
    std::sort(schedule.begin() + first, schedule.end());
  }
  std::ranges::for_each(PlainSchedule(program), take);
  return schedule;
}

// The steps that write a buffer that has been filled before: only they can overtake another.
std::vector<StepId> Overwriters(const Program& program) {
  std::vector<StepId> steps;
  std::vector<bool> filled(program.initial.size());
  for (StepId step = 0; step < program.size(); ++step) {
    for (const Write& write : program.writes[step]) {
      const BufferId buffer = program.BufferOf(write.buffer);
      if (filled[buffer] || program.initial[buffer] != kNone) steps.push_back(step);
      filled[buffer] = true;
    }
  }
  return steps;
}

}  // namespace
}  // namespace interpreter

std::optional<Counterexample> TrySchedules(const Graph& before, const Graph& after, const Matching& matching,
                                           std::uint64_t max_steps, const std::set<Obligation>& waived) {
  using namespace interpreter;
  Vocabulary vocabulary(before, after, matching, waived);
  const Program first = ProgramBuilder(vocabulary, Side::kBefore).Unroll(PathToAChange(before, matching));
  const Program second = ProgramBuilder(vocabulary, Side::kAfter).Follow(first.path);
  if (first.tangled || second.tangled) return std::nullopt;
  const std::vector<StepId> forwards = Overwriters(second);
  const std::vector<StepId> backwards(forwards.rbegin(), forwards.rend());
  const std::vector<std::int64_t> places = {0};
  Budget budget(max_steps);
  for (const std::vector<StepId>& urgent : {std::vector<StepId>(), forwards, backwards}) {
    const Schedule schedule = Hurrying(second, urgent);
    std::optional<Counterexample> story =
        vocabulary.has_parts() ? TellMismatchAt(places, vocabulary, first, second, schedule, budget)
                               : TellMismatch(vocabulary, first, second, schedule, budget);
    if (story) return story;
  }
  const std::vector<Sharing> added = NewSharings(first, second);
  return added.empty() ? std::nullopt : std::optional(TellSharing(vocabulary, second, added.front()));
}

}  // namespace copyproof
