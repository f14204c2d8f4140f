// What lies upstream of a vertex of the flow, cached so that a long chain is walked once and not for each
// copy.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "verifier/prover/analysis/analysis.h"

namespace copyproof::prover {

// The buffers that a vertex can be.
struct Roots {
  bool state = false;
  bool paired = false;
  std::uint32_t loop_depth = kNone;  // The fewest loops around any place where one is made.
  VertexId only = kNone;             // The root, if there is just one.
};

// A vertex is *clear* if every access to its buffer that does not go through it is over by the time the
// vertex exists, or lies in another branch, or belongs to one of a few *later stores*: results that are
// stored or placed in the buffer afterwards. A walk to the buffer's other accesses need not go above a clear
// vertex, if it visits the later stores.
//
//   v = Variable(); r = Relu(v)
//   a = Update(inout v) after r     # Clear, with the later store `s`: `r` is over.
//   t = Abs(a)
//   b = Update(inout a)             # Blocked: `t` may still be reading.
//   s = Neg(x) into v after b
//
// Being blocked only lengthens a walk, so only the answer "clear" has to be kept true.
class Upstream {
 public:
  explicit Upstream(Analysis& analysis);

  const Roots& RootsOf(VertexId id);

  struct Above {
    std::vector<VertexId> vertices;      // One vertex and those upstream of it, as far as the clear ones.
    std::vector<VertexId> later_stores;  // Those of the clear ones.
  };
  // With `writes_only`, reads are ignored.
  Above UpToClear(VertexId id, bool writes_only);

  void Follow(const Flow::Changes& changes);

  // For when edges are taken out of the order: forgets the answers found since `count` was taken.
  void ForgetSince(std::size_t count);
  std::size_t count() const { return clear_.size(); }

 private:
  enum class Answer : std::uint8_t { kUnknown, kClear, kBlocked };
  struct Cache {
    std::vector<Answer> answers;
    std::vector<Access> blockers;  // Why a vertex is blocked.
    Lists<VertexId> later_stores;
    Lists<VertexId> watchers;  // The clear vertices whose answer looked at this one.
  };

  // The state of one walk that asks whether `id` is clear.
  struct Check {
    VertexId id;
    bool writes_only;
    std::vector<VertexId> visited;
    std::vector<VertexId> later_stores;
    Access blocker;
  };

  bool IsOver(const Access& access, VertexId id);
  bool Blocks(const Access& access, Check& check);
  bool EnterBlocks(VertexId neighbour, Check& check);
  bool NeighboursBlock(VertexId at, Check& check);
  bool FindBlocker(Check& check);
  void Classify(VertexId id, bool writes_only);
  static void Forget(Cache& cache, VertexId id, bool itself);

  Analysis& analysis_;
  const Flow& flow_;
  std::vector<Roots> roots_;
  std::array<Cache, 2> caches_;
  std::vector<VertexId> clear_;
  Marks seen_;
  Marks above_;
};

}  // namespace copyproof::prover
