// What the judges take operators to do, and on whose word.
#pragma once

#include <unordered_map>
#include <vector>

#include "explain/buffers.h"
#include "explain/explanation.h"
#include "explain/name_index.h"

namespace copyproof::explain {

// The effects on each buffer, gathered in one walk of the graph.
class EffectIndex {
 public:
  EffectIndex(const NameIndex& names, const Buffers& buffers);

  // Sorted, and for each type only its strongest effect. A proof rests on all that touches the copy's two
  // buffers. A refutation rests on what the steps of its story do, on what aliases those buffers, and on
  // whatever the user declared of them.
  std::vector<Effect> Behind(NodeId copy, const Verdict& verdict) const;

 private:
  void Add(std::uint32_t buffer, const Effect& effect);

  const NameIndex& names_;
  const Buffers& buffers_;
  std::unordered_map<std::uint32_t, std::vector<Effect>> effects_;  // Only of buffers at a copy.
};

}  // namespace copyproof::explain
