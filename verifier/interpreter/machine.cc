#include "verifier/interpreter/machine.h"

#include <algorithm>
#include <numeric>

namespace copyproof::interpreter {
namespace {

struct Access {
  BufferId buffer = kNone;
  StepId step = kNone;
  bool only_reads = false;
  auto operator<=>(const Access&) const = default;
};

// By buffer and then by step, one for each pair of them.
std::vector<Access> Accesses(const Program& program) {
  std::vector<Access> accesses;
  accesses.reserve(program.reads.items().size() + 2 * program.writes.items().size());
  for (StepId step = 0; step < program.size(); ++step) {
    for (const Read& read : program.reads[step]) accesses.push_back({read.buffer, step, true});
    for (const Write& write : program.writes[step]) {
      accesses.push_back({write.buffer, step, false});
      if (write.from != kNone) accesses.push_back({write.from, step, true});
    }
  }
  std::ranges::sort(accesses);
  const auto same = [](const Access& a, const Access& b) { return a.buffer == b.buffer && a.step == b.step; };
  accesses.erase(std::unique(accesses.begin(), accesses.end(), same), accesses.end());
  return accesses;
}

class RivalFinder {
 public:
  RivalFinder(const Program& program, Budget& budget)
      : steps_(program.size()), ancestors_(program.predecessors), budget_(budget) {}

  std::vector<std::vector<Rival>> Run(std::span<const Access> accesses) && {
    while (!accesses.empty()) {
      const auto end =
          std::ranges::find_if(accesses, [&](const Access& a) { return a.buffer != accesses[0].buffer; });
      const std::span<const Access> of_buffer(accesses.begin(), end);
      if (!AreOrdered(of_buffer)) AddRivals(of_buffer);
      accesses = accesses.subspan(of_buffer.size());
    }
    return std::move(rivals_);
  }

 private:
  // Order is transitive, so it is enough that each access follows the last write, and each write the reads
  // since then. This spares a buffer without races the look at all pairs.
  bool AreOrdered(std::span<const Access> accesses) {
    std::size_t last_write = 0;
    for (std::size_t k = 1; k < accesses.size(); ++k) {
      // Along a chain of readers, the one before is much nearer than the write, and follows it.
      if (accesses[k].only_reads && Follows(accesses[k].step, accesses[k - 1].step)) continue;
      const std::size_t end = accesses[k].only_reads ? last_write + 1 : k;
      if (!UnorderedConflicts(accesses[k], accesses.subspan(last_write, end - last_write)).empty())
        return false;
      if (!accesses[k].only_reads) last_write = k;
    }
    return true;
  }

  bool Follows(StepId step, StepId earlier) {
    found_.assign(1, earlier);
    ancestors_.DropAncestors(step, found_);
    return found_.empty();
  }

  void AddRivals(std::span<const Access> accesses) {
    rivals_.resize(steps_);
    for (std::size_t k = 1; k < accesses.size() && budget_.Spend(k); ++k) {
      const Access& access = accesses[k];
      for (const StepId other : UnorderedConflicts(access, accesses.first(k))) {
        rivals_[access.step].push_back({other, access.buffer});
        rivals_[other].push_back({access.step, access.buffer});
      }
    }
  }

  const std::vector<StepId>& UnorderedConflicts(const Access& access, std::span<const Access> earlier) {
    found_.clear();
    for (const Access& other : earlier) {
      if (!access.only_reads || !other.only_reads) found_.push_back(other.step);
    }
    ancestors_.DropAncestors(access.step, found_);
    return found_;
  }

  std::uint32_t steps_;
  AncestorSearch ancestors_;
  Budget& budget_;
  std::vector<StepId> found_;
  std::vector<std::vector<Rival>> rivals_;
};

}  // namespace

void Memory::Run(const Program& program, StepId step) {
  for (const Read& read : program.reads[step]) seen_[read.observation] = contents_[read.buffer];
  const std::span<const Write> writes = program.writes[step];
  for (const Write& write : writes)
    in_flight_.push_back(write.from == kNone ? write.contents : contents_[write.from]);
  for (std::size_t k = 0; k < writes.size(); ++k) contents_[writes[k].buffer] = in_flight_[k];
  in_flight_.clear();
}

const Behaviour& Memory::Finish(const Program& program) {
  for (ObservationId id = 0; id < seen_.size(); ++id) {
    const Observation& observation = program.observations[id];
    if (observation.step == kNone) seen_[id] = contents_[observation.buffer];
  }
  return seen_;
}

Behaviour RunSchedule(const Program& program, std::span<const StepId> schedule) {
  Memory memory(program);
  for (const StepId step : schedule) memory.Run(program, step);
  return memory.Finish(program);
}

Schedule PlainSchedule(const Program& program) {
  Schedule schedule(program.size());
  std::iota(schedule.begin(), schedule.end(), 0);
  return schedule;
}

Machine::Machine(const Program& program, Budget& budget)
    : program_(program), budget_(budget), rivals_(RivalFinder(program, budget).Run(Accesses(program))) {}

}  // namespace copyproof::interpreter
