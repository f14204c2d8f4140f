// The cones on which a change to one copy can be judged, from the smallest up.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>

#include "verifier/prover/cone/cone.h"
#include "verifier/settings.h"

namespace copyproof::prover {

// Whether what a plain copy brings is gone before another copy, or an output, could see it.
bool IsSpent(Analysis& analysis, NodeId copy);

// The innermost body around the copy such that the branches that exclude it may be left out, given that the
// graph has no pair.
BodyId BranchToKeep(const Analysis& analysis, NodeId copy);

class Pieces {
 public:
  struct Change {
    NodeId copy;             // It is deleted,
    NodeId earlier = kNone;  // perhaps after this one,
    bool adds_pair = false;  // or once a pair is added.
    std::function<void(Cone&)> seed;
  };
  // Judges the change on a cone. Empty for a proof that a race keeps from carrying over.
  using Ask = std::function<std::optional<Verdict>(Cone&)>;

  Pieces(Analysis& analysis, Change change, const ProverSettings& settings);

  // A proof or a refutation from less than the whole cone, unless that is small. No
  // piece has more than `most`.
  std::optional<Verdict> Settle(const Ask& ask, std::size_t most) const;
  Cone Whole(std::size_t most) const { return Grow({}, most); }

 private:
  Cone Grow(Extent extent, std::size_t most) const;
  Extent Sample(std::uint32_t readers, std::uint32_t hops) const;

  Analysis& analysis_;
  Change change_;
  const ProverSettings& settings_;
  BodyId branch_ = kRoot;
  bool may_place_;  // The change may put a result into a paired input.
};

}  // namespace copyproof::prover
