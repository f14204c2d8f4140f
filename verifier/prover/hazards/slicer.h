// Cuts the slice of one copy out of a graph.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "verifier/prover/analysis/analysis.h"
#include "verifier/prover/hazards/sides.h"
#include "verifier/prover/hazards/slice.h"
#include "verifier/prover/hazards/upstream.h"
#include "verifier/prover/hazards/write_chains.h"

namespace copyproof::prover {

// Which way the step goes. A deleted copy may be imagined wherever it suits; an inserted one runs where it
// likes.
enum class Direction : std::uint8_t { kDeletion, kInsertion };

class Slicer {
 public:
  explicit Slicer(Analysis& analysis);

  // Empty if the step does more than merge two buffers, which leaves it to tier 2: if it drops a store, moves
  // a placement into an input that is still in use, or may give an output a new alias. Also if it is too
  // large, or takes over `most_steps` to find.
  std::optional<Slice> Cut(NodeId copy, Direction direction, std::size_t most_steps = SIZE_MAX);
  // The same, with edges in the order that will be taken out again.
  std::optional<Slice> CutOnTrial(NodeId copy, std::size_t most_steps);

  // Whether the last cut stopped at its `most_steps`.
  bool stopped() const { return stopped_; }

  // Takes the copy as deleted from now on.
  void Merge(NodeId copy);

 private:
  std::optional<Slice> CutRebound(NodeId copy);
  bool MayMovePlacement(NodeId copy, const Roots& roots, VertexId input);
  std::optional<Access> RejoiningCopyBack(NodeId copy) const;
  std::optional<Access> RejoiningFill(NodeId copy, const Roots& roots, AccessFinder& finder);
  std::vector<EventId> FirstSuccessors(NodeId copy);
  Slice Relate(NodeId copy, const CopyAccesses& sides, Direction direction);

  Analysis& analysis_;
  const Graph& graph_;
  const Flow& flow_;
  Order& order_;
  Upstream upstream_;
  WriteChains chains_;
  bool stopped_ = false;
};

}  // namespace copyproof::prover
