// What is known of a graph's copies before any is judged.
#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "explain/buffers.h"
#include "explain/effects.h"
#include "explain/explanation.h"
#include "explain/name_index.h"
#include "reference/layout/layout.h"

namespace copyproof::explain {

// All pairs are tried among this many copies on one buffer. Among more, each is tried against a few.
inline constexpr std::size_t kSmallCrowd = 16;

// Any number of threads may share it.
class Survey {
 public:
  Survey(const Graph& graph, Scope scope) : names_(graph), buffers_(graph), layout_(graph) {
    for (const NodeId copy : CopiesIn(graph, scope)) {
      for (const Symbol buffer : buffers_.At(copy)) crowds_[buffer].push_back(copy);
    }
  }

  const Graph& graph() const { return names_.graph(); }
  const NameIndex& names() const { return names_; }
  const Buffers& buffers() const { return buffers_; }
  const EffectIndex& effects() const { return effects_; }
  // The copies in scope that touch each buffer, by id.
  const std::map<Symbol, std::vector<NodeId>>& crowds() const { return crowds_; }

  std::optional<LayoutConflict> NewConflict(NodeId copy) const {
    const std::lock_guard lock(layout_mutex_);
    return layout_.NewConflict(copy);
  }

 private:
  const NameIndex names_;
  const Buffers buffers_;
  const EffectIndex effects_{names_, buffers_};
  std::map<Symbol, std::vector<NodeId>> crowds_;
  mutable std::mutex layout_mutex_;
  mutable Layout layout_;  // A question changes its tables, but no later answer.
};

}  // namespace copyproof::explain
