// Tier 2's view of a graph: every step of every path up to some number of trips, each under its condition.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "graph/graph.h"
#include "verifier/prover/exact/vocabulary.h"
#include "verifier/verdict.h"

namespace copyproof::prover {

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
    kCopy,      // Write k is what read k saw, unless the two are the same list.
    kMarker,    // Where a barrier or a trip begins or ends. It touches nothing.
  };
  struct Port {
    std::uint32_t number;  // Results are numbered after the operands. In a copy-back, the slot.
    Tensor tensor;
  };

  Kind kind;
  NodeId node;
  Phase phase;
  Trips trips;
  Symbol symbol;
  Formula guard;
  std::vector<Port> reads;
  std::vector<Port> writes;   // In order: of two writes to one buffer, the later wins.
  std::vector<Tensor> slots;  // Of a copy-back.
  StepSet earlier;            // All that the edges put before it.
};

struct Unrolling {
  struct Decision {
    NodeId wrapper;
    Trips trips;
    Formula guard;
    std::vector<Formula> alternatives;  // By branch, or by number of trips.
  };

  struct Offset {
    NodeId view;
    Trips trips;
    Formula guard;
    Expr value;
  };

  const Graph* graph;
  std::vector<Step> steps;  // In one order that the edges allow.
  std::vector<Decision> decisions;
  std::vector<Offset> offsets;  // Of the views with `at ?`.
  std::vector<Tensor> outputs;
  std::vector<std::optional<Symbol>> paired_inputs;  // By output.
  std::map<Symbol, std::size_t> step_of;

  bool Ordered(std::size_t a, std::size_t b) const { return steps[b].earlier.contains(a); }
};

// Numbers a graph's nodes and lasting buffers so that twins in two graphs get one number.
struct SharedIds {
  std::vector<std::uint32_t> nodes;
  std::vector<std::uint32_t> lasting;
};

// Every view with `at` must have a window. Empty if there would be more than `most_steps` steps.
std::optional<Unrolling> Unroll(const Graph& graph, const SharedIds& shared_ids, std::uint32_t most_trips,
                                std::size_t most_steps, Vocabulary& vocabulary);

}  // namespace copyproof::prover
