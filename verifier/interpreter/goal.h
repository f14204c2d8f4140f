// What a search for one behaviour still needs of memory, and which steps are of no account to it.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include "verifier/interpreter/machine.h"

namespace copyproof::interpreter {

class Goal {
 public:
  using IsPending = std::function<bool(StepId)>;

  Goal(const Program& program, const Behaviour& wanted, std::span<const ObservationId> watched,
       Budget& budget);

  // Works out the needs in a state. False if one of them can no longer be met.
  bool Survey(const Memory& memory, const IsPending& pending);

  // Whether, if the goal can be reached at all, it can be by running this ready step next. The last survey
  // must be of this state, or of one on the way to it.
  bool CanRunAtOnce(StepId step, const Memory& memory, const IsPending& pending) const;

  // The buffers that hold something needed, each followed by its contents.
  std::vector<std::uint32_t> Holdings(const Memory& memory) const;

 private:
  struct Writer {
    StepId step = kNone;
    const Write* write = nullptr;
  };

  bool AddNeeds(BufferId buffer, FactId contents, const Memory& memory, const IsPending& pending);
  bool IsBestMadeNow(const Write& write, const Memory& memory, const IsPending& pending) const;

  const Program& program_;
  const Behaviour& wanted_;
  std::set<ObservationId> watched_;
  Budget& budget_;
  std::vector<std::vector<Writer>> writers_;  // By buffer.
  std::map<BufferId, std::set<FactId>> needs_;
};

}  // namespace copyproof::interpreter
