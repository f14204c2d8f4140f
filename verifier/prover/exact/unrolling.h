// Tier 2's view of a graph: every step of every path up to some number of trips, each under its condition.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <tuple>
#include <vector>

#include "graph/graph.h"
#include "verifier/prover/smt/formula.h"
#include "verifier/verdict.h"

namespace copyproof::prover {

using Trips = std::vector<std::uint32_t>;
// Stands for a step, a buffer or some contents, and is the same in both graphs. A buffer's symbol also stands
// for its initial contents.
using Symbol = std::uint32_t;

// What the two graphs have in common: their symbols, and their choices of branches and trips.
class Vocabulary {
 public:
  enum class Tag : std::uint8_t { kStep, kLasting, kUnconnected, kFresh, kWritten, kJunk };

  explicit Vocabulary(z3::context& context) : variables(context) {}

  Symbol Intern(Tag tag, std::uint32_t node, std::uint32_t port, const Trips& trips = {});
  const std::vector<Formula>& Choice(std::uint32_t node, const Trips& trips, std::size_t alternatives);

  Variables variables;
  std::set<Symbol> lasting;
  std::set<Symbol> state;  // The lasting buffers whose final contents count.
  std::set<Symbol> donated;

 private:
  std::map<std::tuple<Tag, std::uint32_t, std::uint32_t, Trips>, Symbol> symbols_;
  std::map<std::pair<std::uint32_t, Trips>, std::vector<Formula>> choices_;
};

// Which buffer a port is. Wherever the port's node runs, exactly one of the conditions holds.
using Buffer = std::map<Symbol, Formula>;

Formula SameBuffer(const Buffer& a, const Buffer& b);

class StepSet {
 public:
  bool contains(std::size_t step) const {
    return step / 64 < words_.size() && (words_[step / 64] >> step % 64 & 1) != 0;
  }
  void Insert(std::size_t step);
  void InsertAll(const StepSet& other);

 private:
  std::vector<std::uint64_t> words_;
};

struct Step {
  enum class Kind : std::uint8_t {
    kOperator,  // Also a view's other operands, a selector and a test: its reads are obligations.
    kCopy,      // Write k is what read k saw, unless the two are one buffer.
    kMarker,    // Where a barrier or a trip begins or ends. It touches nothing.
  };
  struct Port {
    std::uint32_t number;  // Results are numbered after the operands. In a copy-back, the slot.
    Buffer buffer;
  };

  Kind kind;
  NodeId node;
  Phase phase;
  Trips trips;
  Symbol symbol;
  Formula guard;
  std::vector<Port> reads;
  std::vector<Port> writes;   // In order: of two writes to one buffer, the later wins.
  std::vector<Buffer> slots;  // Of a copy-back.
  StepSet earlier;            // All that the edges put before it.
};

struct Unrolling {
  struct Decision {
    NodeId wrapper;
    Trips trips;
    Formula guard;
    std::vector<Formula> alternatives;  // By branch, or by number of trips.
  };

  const Graph* graph;
  std::vector<Step> steps;  // In one order that the edges allow.
  std::vector<Decision> decisions;
  std::vector<Buffer> outputs;
  std::vector<std::optional<Symbol>> paired_inputs;  // By output.
  std::map<Symbol, std::size_t> step_of;

  bool Ordered(std::size_t a, std::size_t b) const { return steps[b].earlier.contains(a); }
};

// Numbers a graph's nodes and lasting buffers so that twins in two graphs get one number.
struct SharedIds {
  std::vector<std::uint32_t> nodes;
  std::vector<std::uint32_t> lasting;
};

// Empty if there would be more than `most_steps` steps.
std::optional<Unrolling> Unroll(const Graph& graph, const SharedIds& shared_ids, std::uint32_t most_trips,
                                std::size_t most_steps, Vocabulary& vocabulary);

}  // namespace copyproof::prover
