// What lies upstream of a vertex of the flow, cached so that a long chain is walked once and not for each
// copy.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "verifier/prover/analysis.h"

namespace copyproof::prover {

// The buffers that a vertex can be.
struct Roots {
  bool state = false;
  bool paired = false;
  std::uint32_t loop_depth = kNone;  // The fewest loops around any place where one is made.
  VertexId only = kNone;             // The root, if there is just one.
};

// A vertex is *settled* if every access to its buffer that does not go through it is over by the time the
// vertex exists, or lies in another branch. A walk to the buffer's other accesses need not go above such a
// vertex. Being unsettled only lengthens a walk, so only the positive answers have to be kept true.
class Upstream {
 public:
  explicit Upstream(Analysis& analysis);

  const Roots& RootsOf(VertexId id);

  // `id` and the vertices upstream of it, as far as the settled ones. With `writes_only`, reads are ignored.
  std::vector<VertexId> Unsettled(VertexId id, bool writes_only);

  void Follow(const Flow::Changes& changes);

  // For when edges are taken out of the order: forgets the answers found since `count` was taken.
  void ForgetSince(std::size_t count);
  std::size_t count() const { return settled_.size(); }

 private:
  enum class Answer : std::uint8_t { kUnknown, kSettled, kUnsettled };
  struct Cache {
    std::vector<Answer> answers;
    std::vector<Access> blockers;  // Why a vertex is unsettled.
    Lists<VertexId> watchers;      // The settled vertices whose answer looked at this one.
  };

  bool IsOver(const Access& access, VertexId id);
  bool FindBlocker(VertexId id, bool writes_only, std::vector<VertexId>& visited);
  void Settle(VertexId id, bool writes_only);
  static void Forget(Cache& cache, VertexId id, bool itself);

  Analysis& analysis_;
  const Flow& flow_;
  std::vector<Roots> roots_;
  std::array<Cache, 2> caches_;
  std::vector<VertexId> settled_;
  Marks seen_;
  Marks above_;
};

}  // namespace copyproof::prover
