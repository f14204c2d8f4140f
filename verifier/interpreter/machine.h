// Runs a program: under one schedule, or under enough of them to show every behaviour.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "verifier/interpreter/program.h"

namespace copyproof::interpreter {

using Schedule = std::vector<StepId>;
using Behaviour = std::vector<FactId>;  // The contents seen, by observation.

class Budget {
 public:
  explicit Budget(std::uint64_t steps) : left_(steps) {}
  // False from the first time that there are too few steps left.
  bool Spend(std::uint64_t steps) {
    exhausted_ = exhausted_ || steps > left_;
    if (!exhausted_) left_ -= steps;
    return !exhausted_;
  }
  bool exhausted() const { return exhausted_; }

 private:
  std::uint64_t left_;
  bool exhausted_ = false;
};

class Memory {
 public:
  explicit Memory(const Program& program)
      : contents_(program.initial), seen_(program.observations.size(), kNone) {}

  void Run(const Program& program, StepId step);
  // Takes the outputs and the final state.
  const Behaviour& Finish(const Program& program);
  const Behaviour& seen() const { return seen_; }
  const std::vector<FactId>& contents() const { return contents_; }

 private:
  std::vector<FactId> contents_;  // By buffer.
  Behaviour seen_;
  std::vector<FactId> in_flight_;
};

// A step that touches no memory may be left out.
Behaviour RunSchedule(const Program& program, std::span<const StepId> schedule);
// In the order of the steps' numbers.
Schedule PlainSchedule(const Program& program);

// Two steps are rivals if nothing orders them, and one writes a buffer that the other touches.
struct Rival {
  StepId step = kNone;
  BufferId buffer = kNone;
};

// Once `budget` is exhausted, what a machine returns is true but may lack some schedules.
class Machine {
 public:
  Machine(const Program& program, Budget& budget);

  const Program& program() const { return program_; }
  // If so, all schedules behave alike.
  bool race_free() const { return rivals_.empty() && !budget_.exhausted(); }

  // Stops at `enough`.
  std::set<Behaviour> AllBehaviours(std::size_t enough = SIZE_MAX) const;
  // A schedule that agrees with `wanted` on the observations in `watched`.
  std::optional<Schedule> FindSchedule(const Behaviour& wanted, std::span<const ObservationId> watched) const;
  std::optional<Schedule> FindSchedule(const Behaviour& wanted) const;

 private:
  class Search;

  const Program& program_;
  Budget& budget_;
  std::vector<std::vector<Rival>> rivals_;  // By step; empty if no step has any.
};

}  // namespace copyproof::interpreter
