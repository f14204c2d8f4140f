// Why each copy is still there, and what would free it, as data. docs/commands.md tells what the parts mean.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "reference/pass.h"
#include "verifier/prover.h"

namespace copyproof::explain {

// Which copies are considered. All of them are the write-backs, Identity and its kin too.
enum class Scope : std::uint8_t { kTensorMoves, kAllCopies };

std::vector<NodeId> CopiesIn(const Graph& graph, Scope scope);  // By id.

enum class Status : std::uint8_t { kRemovable, kRemediable, kNeeded, kProtected, kUnknown };

// What a verdict takes an operator type to do, and on whose word. Its text views the graph, or literals.
struct Effect {
  // The strongest first. kWritesOthers: it reads the copy's buffer, and writes some other operand.
  enum class Kind : std::uint8_t {
    kInPlace,
    kClobbers,
    kWrites,
    kStores,
    kWritesBack,
    kPart,
    kRebinds,
    kView,
    kCopy,
    kWritesOthers,
    kElementwise,
    kReads
  };
  Kind kind = Kind::kReads;
  std::string_view origin;  // A marker in the file, "built in", or a place in the user's effects file.
  std::string_view type;
  bool declared = false;  // By the user.
  auto operator<=>(const Effect&) const = default;
};

// The operator whose result a copy moves writes the destination itself, as in `f = MatMul(x, y) into z`.
struct HandOver {
  Port result;
  std::string store;               // The input or variable that the result goes into,
  std::uint32_t operand = kNone;   // or else the operand that it is written over.
  std::vector<ControlEdge> edges;  // They make the operator wait for what the copy waited for.
};

// Changes to a graph or its options that let a copy go.
struct Remedies {
  // A change that rules out the first failure, and the one that it lays bare.
  struct DeadEnd {
    Supposition tried;
    Counterexample failure;
  };

  bool any() const { return after_deleting != kNone || hand_over || !proved.empty(); }

  // Alternatives, each proved.
  NodeId after_deleting = kNone;  // For a write-back: a removable copy without which it can go too.
  std::optional<HandOver> hand_over;
  std::vector<Supposition> proved;
  std::set<Assumption> assumes;  // Of their proofs, or of `doubted`.
  // The rest is set only if there are none.
  std::optional<Supposition> doubted;  // It would do, but for an assumption that a strict prover refuses.
  std::optional<DeadEnd> dead_end;
  bool gave_up = false;  // Something was left untried or undecided.
};

struct ExplainedCopy {
  NodeId copy = kNone;
  std::optional<std::uint64_t> bytes;
  Status status = Status::kUnknown;
  Verdict verdict;  // On deleting it alone.
  // The layout conflict, as a clause, that GE would answer with a new copy, whatever the remedy.
  std::optional<std::string> put_back;
  Remedies remedies;
  std::set<Assumption> assumes;       // Of the verdict and the remedies.
  std::vector<NodeId> excludes;       // Removable copies that cannot go as well as this one.
  std::array<Decision, 3> decisions;  // By `RuleSet`, in a whole run of each.
  std::vector<Effect> effects;
};

// Copies that can all go: the changes were made to the graph, and then each deletion was proved in turn. The
// search is greedy, so a larger plan may exist.
struct Plan {
  std::vector<NodeId> freed;
  Supposition supposition;
  std::vector<NodeId> deleted_first;  // Other copies, removable now.
  std::vector<HandOver> hand_overs;
  std::set<Assumption> assumes;
};

// Copies with the same types of node around them, and the same fate. Each was judged by itself.
struct Group {
  std::vector<std::size_t> members;  // Places in `Explanation::copies`, in order.
  std::optional<Plan> remedy;        // For remediable copies, unless a limit was reached.
};

struct Explanation {
  std::vector<ExplainedCopy> copies;  // Largest first, and those of unknown size last.
  std::optional<Race> race;           // One that the graph has already.
  std::set<Assumption> assumes;       // Of all the copies.
  std::vector<Group> groups;          // Largest first, by the bytes and then the number of their copies.
  std::optional<Plan> together;       // Of the removable copies, with no change.
  std::optional<Plan> with_remedies;  // Of those and the remediable ones, if there are several of these.
  ProverStatistics statistics;        // Of the provers that `Explain` made itself.
};

// A total of 0 is an unknown one.
using OnProgress = std::function<void(std::string_view activity, std::size_t done, std::size_t total)>;

// The callbacks may come from any thread, but never two at once.
struct Settings {
  ProverSettings prover;
  Scope scope = Scope::kTensorMoves;
  unsigned jobs =
      1;  // Threads. They change no result. With `prover.on_query` there is one, to keep its order.
  OnProgress on_progress;
  std::function<void(const ExplainedCopy&)> on_judged;  // Gets each copy early, without its `excludes`.
};

// `copies` are among `CopiesIn(graph, scope)`. The graph must outlive the result.
Explanation Explain(const Graph& graph, const std::vector<NodeId>& copies, const Settings& settings);
// The same on one thread, with a prover that you keep.
Explanation Explain(const Graph& graph, const std::vector<NodeId>& copies, Prover& prover,
                    const OnProgress& on_progress = {}, Scope scope = Scope::kTensorMoves);

// Sorts and groups what `on_judged` has got so far. It proves nothing, and so has no plans.
Explanation Summarize(const Graph& graph, std::vector<ExplainedCopy> copies);

// What it moves, by the nearest type that tells; empty if none has a known shape. Ask before deleting it.
std::optional<std::uint64_t> CopyBytes(const Graph& graph, NodeId copy);

}  // namespace copyproof::explain
