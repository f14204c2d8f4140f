#include "verifier/interpreter/story.h"

#include <algorithm>
#include <iterator>
#include <numeric>

#include "verifier/interpreter/elements.h"

namespace copyproof::interpreter {
namespace {

// A frequency only adorns a story, so it gets little time.
constexpr std::uint64_t kFrequencySteps = 50000;

// Observations that no schedule of the first graph makes together, though one does if any is left out.
struct Mismatch {
  std::vector<ObservationId> observations;  // Sorted.
  Behaviour nearest;                        // Of the first graph. It agrees on all but the last of them.
};

// Among the first `count` observations.
std::vector<ObservationId> Differences(const Behaviour& a, const Behaviour& b, std::size_t count) {
  std::vector<ObservationId> differences;
  for (ObservationId id = 0; id < count; ++id) {
    if (a[id] != b[id]) differences.push_back(id);
  }
  return differences;
}

std::optional<Behaviour> Agreeing(const Machine& machine, const Behaviour& seen,
                                  std::span<const ObservationId> watched) {
  const std::optional<Schedule> schedule = machine.FindSchedule(seen, watched);
  return schedule ? std::optional(RunSchedule(machine.program(), *schedule)) : std::nullopt;
}

Mismatch Shrink(const Machine& before, const Behaviour& seen, Mismatch mismatch) {
  std::ranges::sort(mismatch.observations);
  for (std::size_t k = 0; k < mismatch.observations.size();) {
    std::vector<ObservationId> rest = mismatch.observations;
    rest.erase(rest.begin() + static_cast<std::ptrdiff_t>(k));
    if (auto nearest = Agreeing(before, seen, rest)) {
      mismatch.nearest = *std::move(nearest);
      ++k;
    } else {
      mismatch.observations = std::move(rest);
    }
  }
  return mismatch;
}

// Watches one more observation that the nearest behaviour gets wrong, until none is wrong or no schedule
// agrees. The result means nothing if the machine's budget runs out.
std::optional<Mismatch> FindMismatch(const Machine& before, const Behaviour& seen) {
  Mismatch mismatch{{}, RunSchedule(before.program(), PlainSchedule(before.program()))};
  for (const Obligation obligation : kObservedObligations) {
    const std::size_t count = before.program().ObservationsThrough(obligation);
    std::vector<ObservationId> wrong = Differences(mismatch.nearest, seen, count);
    // What is impossible by itself makes the plainest story, and is wrong in every schedule, this one
    // included.
    for (const ObservationId id : wrong) {
      if (!before.FindSchedule(seen, std::span(&id, 1))) return Mismatch{{id}, std::move(mismatch.nearest)};
    }
    for (; !wrong.empty(); wrong = Differences(mismatch.nearest, seen, count)) {
      mismatch.observations.push_back(wrong.front());
      std::optional<Behaviour> nearer = Agreeing(before, seen, mismatch.observations);
      if (!nearer) return Shrink(before, seen, std::move(mismatch));
      mismatch.nearest = *std::move(nearer);
    }
  }
  return std::nullopt;
}

Frequency FindFrequency(const Program& before, const Program& after, const Behaviour& correct) {
  Budget budget(kFrequencySteps + std::uint64_t{4} * after.size());
  const Machine second(after, budget);
  if (second.race_free()) return Frequency::kEverySchedule;
  if (second.FindSchedule(correct)) return Frequency::kSomeSchedules;
  const Machine first(before, budget);
  if (first.race_free()) return Frequency::kEverySchedule;
  for (const Behaviour& behaviour : second.AllBehaviours()) {
    if (first.FindSchedule(behaviour)) return Frequency::kSomeSchedules;
  }
  return budget.exhausted() ? Frequency::kNotDetermined : Frequency::kEverySchedule;
}

// Every write of one run, with where its contents came from.
class History {
 public:
  History(const Program& program, const Schedule& schedule)
      : program_(program), seen_write_(program.observations.size(), kNone) {
    Memory memory(program);
    std::vector<std::uint32_t> latest(program.initial.size(), kNone);
    for (const StepId step : schedule) {
      for (const Read& read : program.reads[step]) seen_write_[read.observation] = latest[read.buffer];
      const std::size_t first = writes_.size();
      for (const Write& write : program.writes[step]) {
        const bool copied = write.from != kNone;
        writes_.push_back({step, write.buffer, copied ? memory.contents()[write.from] : write.contents,
                           memory.contents()[write.buffer], write.from, copied ? latest[write.from] : kNone});
      }
      for (std::size_t k = first; k < writes_.size(); ++k)
        latest[writes_[k].buffer] = static_cast<std::uint32_t>(k);
      memory.Run(program, step);
    }
    for (ObservationId id = 0; id < seen_write_.size(); ++id) {
      const Observation& observation = program.observations[id];
      if (observation.step == kNone) seen_write_[id] = latest[observation.buffer];
    }
  }

  // Of the steps that brought the contents seen, the one that destroyed `expected`, or else the first.
  StepId Overwriter(ObservationId id, FactId expected) const {
    StepId step = kNone;
    for (std::uint32_t k = seen_write_[id]; k != kNone; k = writes_[k].source) {
      step = writes_[k].step;
      if (writes_[k].replaced == expected) break;
    }
    return step;
  }

  // Marks the observer, the steps that brought what it saw, and those that make or bring `expected`.
  void MarkBearing(ObservationId id, FactId expected, std::vector<bool>& steps) const {
    const Observation& observation = program_.observations[id];
    if (observation.step != kNone) steps[observation.step] = true;
    std::set<BufferId> route = {observation.buffer};
    for (std::uint32_t k = seen_write_[id]; k != kNone; k = writes_[k].source) {
      steps[writes_[k].step] = true;
      route.insert(writes_[k].from);
    }
    for (const Entry& write : writes_) {
      if (write.contents == expected && (write.from == kNone || route.contains(write.buffer))) {
        steps[write.step] = true;
      }
    }
  }

 private:
  struct Entry {
    StepId step = kNone;
    BufferId buffer = kNone;
    FactId contents = kNone;
    FactId replaced = kNone;
    BufferId from = kNone;         // For a copy: the buffer that it read,
    std::uint32_t source = kNone;  // and the write that it found there.
  };

  const Program& program_;
  std::vector<Entry> writes_;
  std::vector<std::uint32_t> seen_write_;  // By observation. kNone: initial contents.
};

void TellPath(const Vocabulary& vocabulary, const Program& program, Counterexample& story) {
  for (const Decision& decision : program.path) {
    const Moment moment = vocabulary.Tell(decision.wrapper);
    if (decision.lowest_offset) {
      story.offsets.push_back({moment, *decision.lowest_offset + static_cast<std::int64_t>(decision.value)});
    } else {
      story.path.push_back({moment, decision.loop, static_cast<std::uint32_t>(decision.value)});
    }
  }
}

// The shape that is stated of what an observation looks at, or else one row.
std::vector<std::int64_t> ShapeOf(const Vocabulary& vocabulary, const Fact& place, std::int64_t size) {
  const Graph& graph = vocabulary.graph(Side::kBefore);
  Port port;
  if (place.kind == Fact::Kind::kState && place.port < graph.lasting_buffers().size()) {
    port = {graph.lasting_buffers()[place.port].node, 0};
  } else if (place.kind != Fact::Kind::kState && place.at.phase == Phase::kRun) {
    port = graph.source({place.at.node, place.port});
  }
  if (!port.connected() || port.index >= graph.result_count(port.node)) return {size};
  const TensorType& type = graph.node(port.node).results[port.index].type;
  return type.Elements() == size ? *type.shape : std::vector{size};
}

// The places around `place` that no schedule of the first graph matches, each by itself, as far as is cheap
// to see.
std::optional<ElementRange> InDispute(Vocabulary& vocabulary, const Program& before, const Program& after,
                                      const Schedule& schedule, ObservationId id, std::int64_t place) {
  constexpr std::int64_t kFarthest = 256;
  const std::optional<std::int64_t> size = before.SizeOf(before.observations[id].buffer);
  if (!size || place >= *size) return std::nullopt;
  const std::int64_t block = std::gcd(BlockSize(before), BlockSize(after));
  const std::int64_t lowest = std::max<std::int64_t>(0, place / block - kFarthest);
  std::vector<std::int64_t> places;
  for (std::int64_t k = lowest; k <= place / block + kFarthest && k * block < *size; ++k)
    places.push_back(k * block);
  ElementRange range = {place, place,
                        ShapeOf(vocabulary, vocabulary.fact(before.observations[id].place), *size)};
  Budget budget(kFrequencySteps * 4);
  const std::optional<Program> first = OnElements(before, places, vocabulary, budget, id);
  const std::optional<Program> second = OnElements(after, places, vocabulary, budget, id);
  if (!first || !second) return range;
  const Behaviour seen = RunSchedule(*second, schedule);
  const Machine machine(*first, budget);
  const auto wrong = [&](ObservationId k) {
    return !machine.FindSchedule(seen, std::span(&k, 1)) && !budget.exhausted();
  };
  auto low = static_cast<ObservationId>(place / block - lowest);
  ObservationId high = low;
  if (!wrong(low)) return range;
  while (low > 0 && wrong(low - 1)) --low;
  while (high + 1 < places.size() && wrong(high + 1)) ++high;
  range.first = places[low];
  range.last = places[high] + block - 1;
  return range;
}

Counterexample TellPlace(const Vocabulary& vocabulary, const Observation& observation) {
  const Fact& place = vocabulary.fact(observation.place);
  if (observation.obligation == Obligation::kState) {
    return {.obligation = Obligation::kState, .at = {std::string(vocabulary.lasting()[place.port].name)}};
  }
  return {.obligation = observation.obligation, .at = vocabulary.Tell(place.at), .port = place.port};
}

}  // namespace

std::vector<Sharing> NewSharings(const Program& before, const Program& after) {
  std::vector<Sharing> added;
  std::ranges::set_difference(after.sharings, before.sharings, std::back_inserter(added));
  return added;
}

Counterexample TellSharing(const Vocabulary& vocabulary, const Program& after, const Sharing& sharing) {
  Counterexample story{.obligation = sharing.obligation,
                       .at = vocabulary.Tell(sharing.at),
                       .port = sharing.port,
                       .other_port = sharing.other_port,
                       .frequency = Frequency::kEverySchedule};
  TellPath(vocabulary, after, story);
  if (sharing.obligation == Obligation::kOverlap) {
    story.schedule = {story.at};
    if (sharing.shared < vocabulary.lasting().size() && vocabulary.lasting()[sharing.shared].paired)
      story.paired_input = vocabulary.lasting()[sharing.shared].input;
  } else {
    story.other = sharing.lasting == kNone ? story.at.node : vocabulary.lasting()[sharing.lasting].name;
  }
  return story;
}

namespace {

// Also gives the observation that the story is about.
std::optional<std::pair<Counterexample, ObservationId>> Tell(const Vocabulary& vocabulary,
                                                             const Program& before, const Program& after,
                                                             const Schedule& schedule, Budget& budget) {
  const Behaviour seen = RunSchedule(after, schedule);
  const std::optional<Mismatch> mismatch = FindMismatch(Machine(before, budget), seen);
  if (!mismatch || budget.exhausted()) return std::nullopt;

  const ObservationId named = mismatch->observations.back();
  Counterexample story = TellPlace(vocabulary, after.observations[named]);
  story.expected = vocabulary.TellOrigin(mismatch->nearest[named]);
  story.seen = vocabulary.TellOrigin(seen[named]);
  const History history(after, schedule);
  if (const StepId step = history.Overwriter(named, mismatch->nearest[named]); step != kNone) {
    story.overwriter = vocabulary.Tell(after.steps[step]);
  }
  std::vector<bool> bearing(after.size());
  for (const ObservationId id : mismatch->observations)
    history.MarkBearing(id, mismatch->nearest[id], bearing);
  for (const StepId step : schedule) {
    if (bearing[step]) story.schedule.push_back(vocabulary.Tell(after.steps[step]));
  }
  TellPath(vocabulary, after, story);
  story.frequency = FindFrequency(before, after, mismatch->nearest);
  return std::pair(std::move(story), named);
}

}  // namespace

std::optional<Counterexample> TellMismatch(const Vocabulary& vocabulary, const Program& before,
                                           const Program& after, const Schedule& schedule, Budget& budget) {
  auto told = Tell(vocabulary, before, after, schedule, budget);
  return told ? std::optional(std::move(told->first)) : std::nullopt;
}

std::optional<Counterexample> TellMismatchAt(std::span<const std::int64_t> places, Vocabulary& vocabulary,
                                             const Program& before, const Program& after,
                                             const Schedule& schedule, Budget& budget) {
  const std::optional<Program> first = OnElements(before, places, vocabulary, budget);
  const std::optional<Program> second = OnElements(after, places, vocabulary, budget);
  if (!first || !second) {
    budget.Spend(UINT64_MAX);
    return std::nullopt;
  }
  auto told = Tell(vocabulary, *first, *second, schedule, budget);
  if (!told) return std::nullopt;
  auto& [story, named] = *told;
  story.elements =
      InDispute(vocabulary, before, after, schedule, named / places.size(), places[named % places.size()]);
  return std::move(story);
}

}  // namespace copyproof::interpreter
