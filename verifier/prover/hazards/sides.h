// Finds the accesses to a copy's source and destination that can be part of a hazard.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "verifier/prover/analysis/analysis.h"
#include "verifier/prover/hazards/upstream.h"
#include "verifier/prover/hazards/write_chains.h"

namespace copyproof::prover {

struct Found {
  Access access;
  bool and_later = false;     // Stands for any number of accesses, at its event or after it.
  bool any_branch = false;    // Those may lie outside its branch.
  NodeId later_trip = kNone;  // It is in a later trip of this loop than the copy is.
};

struct AccessList {
  std::vector<Found> found;
  bool output = false;
  bool complete = true;
};

struct CopyAccesses {
  AccessList source;
  AccessList destination;
};

class AccessFinder {
 public:
  AccessFinder(Analysis& analysis, Upstream& upstream, WriteChains& chains, NodeId copy);

  // Leaves out `rejoining`, a write to the source, and all accesses to the source that follow it. The second
  // side to be listed is incomplete if that would take over `most_steps`.
  CopyAccesses Both(const std::optional<Access>& rejoining, std::size_t most_steps);
  AccessList WholeDestination();

 private:
  struct Walk {
    bool writes_only;
    std::size_t limit;
    const AccessList* other;  // If set, whatever follows all of its accesses is summed up as one.
    std::optional<Access> rejoining;
    bool passed_rejoining = false;
    AccessList side;
    std::vector<VertexId> pending;
  };

  AccessList Collect(const Upstream::Above& starts, Walk walk);
  bool CollectChain(VertexId hub, Walk& walk);
  void Note(const Access& access, Walk& walk);
  void Enter(VertexId id, Walk& walk);
  bool Follows(EventId event, const Walk& walk);

  Analysis& analysis_;
  const Flow& flow_;
  Order& order_;
  Upstream& upstream_;
  WriteChains& chains_;
  EventId copy_;
  BodyId body_;
  VertexId operand_;
  VertexId result_;
};

}  // namespace copyproof::prover
