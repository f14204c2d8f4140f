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

// A vertex is *settled* if every access to its buffer that does not go through it is over by the time the
// vertex exists, or lies in another branch, or belongs to one of a few *refills*: results that are stored or
// placed in the buffer later. A walk to the buffer's other accesses need not go above such a vertex, if it
// visits the refills. Being unsettled only lengthens a walk, so only the positive answers have to be kept
// true.
class Upstream {
 public:
  explicit Upstream(Analysis& analysis);

  const Roots& RootsOf(VertexId id);

  struct Above {
    std::vector<VertexId> vertices;  // One vertex and those upstream of it, as far as the settled ones.
    std::vector<VertexId> refills;   // Those of the settled ones.
  };
  // With `writes_only`, reads are ignored.
  Above Unsettled(VertexId id, bool writes_only);

  void Follow(const Flow::Changes& changes);

  // For when edges are taken out of the order: forgets the answers found since `count` was taken.
  void ForgetSince(std::size_t count);
  std::size_t count() const { return settled_.size(); }

 private:
  enum class Answer : std::uint8_t { kUnknown, kSettled, kUnsettled };
  struct Cache {
    std::vector<Answer> answers;
    std::vector<Access> blockers;  // Why a vertex is unsettled.
    Lists<VertexId> refills;
    Lists<VertexId> watchers;  // The settled vertices whose answer looked at this one.
  };

  // The state of one walk that asks whether `id` is settled.
  struct Check {
    VertexId id;
    bool writes_only;
    std::vector<VertexId> visited;
    std::vector<VertexId> refills;
    Access blocker;
  };

  bool IsOver(const Access& access, VertexId id);
  bool Blocks(const Access& access, Check& check);
  bool EnterBlocks(VertexId side, Check& check);
  bool SidesBlock(VertexId at, Check& check);
  bool FindBlocker(Check& check);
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
