// A buffer *needs* some contents if a pending watched observation wants them, and is of that buffer or of one
// that pending copies can carry them to. In a schedule that reaches the goal, only needed contents get to a
// watched observation, so all others are alike.
//
// Move a ready step to the front of such a schedule. It still reaches the goal if the step's watched reads
// agree now, and each of its writes is one of these:
//  - to a buffer that needs nothing;
//  - of new contents that are not needed, over contents that are not needed;
//  - the last to its buffer, of the only contents that the buffer needs.
// The first two take nothing needed away, either where the step now is or where it was. After the third the
// buffer holds for good all that anyone wants of it. So writes that nobody watches cost no search.
#include "verifier/interpreter/goal.h"

#include <algorithm>

namespace copyproof::interpreter {
namespace {

// Looking at a write is that much cheaper than running a step.
constexpr std::uint64_t kLooksPerStep = 8;

}  // namespace

Goal::Goal(const Program& program, const Behaviour& wanted, std::span<const ObservationId> watched,
           Budget& budget)
    : program_(program),
      wanted_(wanted),
      watched_(watched.begin(), watched.end()),
      budget_(budget),
      writers_(program.initial.size()) {
  for (StepId step = 0; step < program.size(); ++step) {
    for (const Write& write : program.writes[step]) writers_[write.buffer].push_back({step, &write});
  }
}

bool Goal::Survey(const Memory& memory, const IsPending& pending) {
  needs_.clear();
  return std::ranges::all_of(watched_, [&](ObservationId id) {
    const Observation& observation = program_.observations[id];
    return (observation.step != kNone && !pending(observation.step)) ||
           AddNeeds(observation.buffer, wanted_[id], memory, pending);
  });
}

// False if the contents are nowhere that they could come from, or if the budget has run out.
bool Goal::AddNeeds(BufferId buffer, FactId contents, const Memory& memory, const IsPending& pending) {
  bool available = false;
  std::uint64_t looks = kLooksPerStep;
  std::set<BufferId> seen = {buffer};
  for (std::vector<BufferId> open = {buffer}; !open.empty();) {
    const BufferId at = open.back();
    open.pop_back();
    needs_[at].insert(contents);
    available = available || memory.contents()[at] == contents;
    looks += writers_[at].size();
    for (const auto [step, write] : writers_[at]) {
      if (!pending(step)) continue;
      if (write->from == kNone) {
        available = available || write->contents == contents;
      } else if (seen.insert(write->from).second) {
        open.push_back(write->from);
      }
    }
  }
  return budget_.Spend(looks / kLooksPerStep) && available;
}

bool Goal::CanRunAtOnce(StepId step, const Memory& memory, const IsPending& pending) const {
  const auto agrees = [&](const Read& read) {
    return !watched_.contains(read.observation) ||
           memory.contents()[read.buffer] == wanted_[read.observation];
  };
  return std::ranges::all_of(program_.reads[step], agrees) &&
         std::ranges::all_of(program_.writes[step],
                             [&](const Write& write) { return IsBestMadeNow(write, memory, pending); });
}

bool Goal::IsBestMadeNow(const Write& write, const Memory& memory, const IsPending& pending) const {
  const auto found = needs_.find(write.buffer);
  if (found == needs_.end()) return true;
  const std::set<FactId>& needed = found->second;
  const bool copied = write.from != kNone;
  const FactId brought = copied ? memory.contents()[write.from] : write.contents;
  if (!needed.contains(brought)) return !copied && !needed.contains(memory.contents()[write.buffer]);
  return needed.size() == 1 && std::ranges::none_of(writers_[write.buffer], [&](const Writer& other) {
           return other.write != &write && pending(other.step);
         });
}

std::vector<std::uint32_t> Goal::Holdings(const Memory& memory) const {
  std::vector<std::uint32_t> holdings;
  for (const auto& [buffer, needed] : needs_) {
    const FactId contents = memory.contents()[buffer];
    if (needed.contains(contents)) holdings.insert(holdings.end(), {buffer, contents});
  }
  return holdings;
}

}  // namespace copyproof::interpreter
