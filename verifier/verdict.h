// What the judges answer. docs/proofs.md defines the obligations.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace copyproof {

enum class Outcome : std::uint8_t { kProved, kRefuted, kUnknown };
enum class Obligation : std::uint8_t {
  kRead,
  kOutput,
  kState,
  kOutputAlias,
  kOverlap,
  kOrder,
  kProtected,
  kLayout
};

std::string_view ToString(Outcome outcome);        // "proved", "refuted" or "unknown".
std::string_view ToString(Obligation obligation);  // "read", "output-alias" and so on.
std::optional<Obligation> ParseObligation(std::string_view name);

// The steps that touch memory. Operators, copies, views and selectors have only the first kind.
enum class Phase : std::uint8_t {
  kRun,
  kTest,      // A While reads what its condition returned.
  kCopyBack,  // A While copies what its body returned into its slots.
};

// One run of a node, in the user's names.
struct Moment {
  std::string node;
  Phase phase = Phase::kRun;
  // The trip, from 0, of each While around the node, outermost first; a test or a copy-back adds its own
  // loop's. After n trips, the last run of a condition has number n.
  std::vector<std::uint32_t> trips;
  bool operator==(const Moment&) const = default;
};

// Where some contents came from.
struct Origin {
  enum class Kind : std::uint8_t {
    kWrite,    // `moment` wrote them.
    kInitial,  // They were in the input, variable or constant `moment.node`, or in an unconnected operand of
               // it.
  } kind = Kind::kWrite;
  Moment moment;
  bool operator==(const Origin&) const = default;
};

struct PathChoice {
  Moment wrapper;
  bool loop = false;
  std::uint32_t value = 0;  // The number of trips, or the branch taken.
};

// The offset that one run of a view with `at ?` has.
struct OffsetChoice {
  Moment view;
  std::int64_t offset = 0;
};

// Some elements of a tensor: from `first` to `last` in its row-major list. Others may be at fault too.
struct ElementRange {
  std::int64_t first = 0;
  std::int64_t last = 0;
  std::vector<std::int64_t> shape;  // The tensor's.
};

enum class Frequency : std::uint8_t { kEverySchedule, kSomeSchedules, kNotDetermined };

struct Counterexample {
  Obligation obligation = Obligation::kRead;
  std::string copy;  // The copy whose deletion or insertion is to blame; empty if no single one is.

  // Where the failure shows, and the other party to it.
  //   read          `at` reads operand `port`.
  //   output        `at` is the NetOutput and `port` the output.
  //   state         `at` is the variable, constant or input.
  //   output-alias  output `port` of `at` is the buffer of node `other`; if that is `at` too, of output
  //                 `other_port`.
  //   overlap       `at` has one buffer on `port` and `other_port`. Results are numbered after the operands.
  //   order         `other` no longer runs before `at`.
  //   protected     `at` is gone; or, if `other` is set, operand `other_port` of `other` now goes round it;
  //   or, layout        if `other` is `at` itself, it has lost its marker.
  Moment at;
  std::uint32_t port = 0;
  std::string other;
  std::uint32_t other_port = 0;

  // For read, output and state: what should have been seen, and what is seen. If the second graph's contents
  // came through copies, `overwriter` is the step that put them in the way; else it is `seen`'s own moment.
  std::optional<Origin> expected;
  std::optional<Origin> seen;
  std::optional<Moment> overwriter;

  std::vector<PathChoice> path;
  std::vector<Moment> schedule;                     // Of the second graph's steps that bear on the failure.
  Frequency frequency = Frequency::kNotDetermined;  // On this path.
  // For overlap: the paired input whose buffer is on both ports, if it is one.
  std::optional<std::uint32_t> paired_input;
  // Where parts of buffers take part: the elements in dispute, of the tensor at `at` and `port`. An overlap
  // whose two ports are the same is a written tensor that lists an element twice.
  std::optional<ElementRange> elements;
  std::vector<OffsetChoice> offsets;
};

// Why a verdict is unknown.
enum class Cause : std::uint8_t {
  kBudget,              // The solver's budget ran out.
  kTrips,               // No failure up to some number of trips, and no proof for more.
  kBeyondModel,         // The change itself is beyond the memory model.
  kReachesBeyondModel,  // Its proof would need a part of the graph that is.
  kReplayLimit,         // The interpreter ran out of steps on a counterexample.
  kAssumption,          // The proof takes something on trust, and `ProverSettings::strict` is set.
  kSomePart,            // No proof for every part that a view could be.
  kMemory,              // The system refused memory.
};

std::string_view ToString(Cause cause);  // "budget", "beyond-model" and so on.

// Two steps on one buffer, one a write, that no edge orders, with schedules that really differ.
struct Race {
  std::string writer;
  std::string other;
  auto operator<=>(const Race&) const = default;
};

// What a verdict takes on trust, about the buffers of the copies that it judges.
struct Assumption {
  enum class Kind : std::uint8_t {
    kOperatorType,    // Type `first` is neither built in nor declared, and does only what its markers say.
    kRace,            // Writer `first` and `second` race already, so a proof means "no worse than before".
    kPossibleRace,    // The same, where nothing orders the two and it was too dear to show that this matters.
    kUnstatedType,    // Types that the files leave unstated agree at the node named `first`.
    kDistinctInputs,  // The caller passes two addresses for the inputs named `first` and `second`.
    kBothForms,       // The kernel of type `first` can put its result where either graph has it.
    kNoSideEffect,    // Type `first`, of which a node comes or goes, does nothing but make its results.
  } kind = Kind::kOperatorType;
  std::string first;
  std::string second;
  auto operator<=>(const Assumption&) const = default;
};

std::string ToString(const Assumption& assumption);  // As a clause.

// What the checker, a small second judge with no solver, made of two graphs.
struct Confirmation {
  bool accepted = false;   // It has proved by itself that the second refines the first.
  std::string abstention;  // Else why it could not, as a clause. That does not mean that the proof is wrong.
};

// A deletion that is wrong by itself.
struct WrongDeletion {
  std::uint32_t copy = 0;         // Its `NodeId` in the first graph.
  Counterexample counterexample;  // With no other copy gone.
};

struct Verdict {
  Outcome outcome = Outcome::kUnknown;
  std::optional<Counterexample> counterexample;  // Exactly when refuted.
  std::string reason;                            // Exactly when unknown, in words.
  std::optional<Cause> cause;                    // Exactly when unknown.
  std::vector<Assumption> assumes;               // Sorted. Only with `ProverSettings::list_assumptions`.
  std::vector<std::string> warnings;             // From `Prover::Verify`: what it could not compare.
  std::optional<Confirmation> confirmation;      // From `Prover::Verify`.
  // From `Prover::Verify`, unless it is proved. `counterexample` is the first of these, if the second graph
  // is seen to fail around any of them.
  std::vector<WrongDeletion> wrong;
};

}  // namespace copyproof
