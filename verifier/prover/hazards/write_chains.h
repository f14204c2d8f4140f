// A buffer with thousands of writers hanging directly on it would make every slice of it that long. Where
// those writes run one after another, the first that can still matter speaks for the rest:
//
//   v = Variable(); m = TensorMove(v); r = Relu(m)
//   a = Neg(x) into v after r; b = Abs(x) into v after a; ...   # `a` follows `r`, and so do all the others.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "verifier/prover/analysis/analysis.h"

namespace copyproof::prover {

class WriteChains {
 public:
  explicit WriteChains(Analysis& analysis) : analysis_(analysis) { watchers_.Resize(analysis.flow.size()); }

  // The writes downstream of `hub`, each before the next. Null if they are few, or not in one line.
  const std::vector<Access>* Of(VertexId hub);

  void Follow(const Flow::Changes& changes);
  // For when edges are taken out of the order.
  void ForgetSince(std::size_t count);
  std::size_t count() const { return made_.size(); }

 private:
  std::optional<std::vector<Access>> Make(VertexId hub);

  Analysis& analysis_;
  std::map<VertexId, std::optional<std::vector<Access>>> chains_;
  std::vector<VertexId> made_;
  Lists<VertexId> watchers_;  // The hubs whose chains cover this vertex.
};

}  // namespace copyproof::prover
