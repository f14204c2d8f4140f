// Finds the accesses to a copy's source without walking the buffer's whole past.
//
// A port's *frontier* lists the accesses that come by its buffer in some other way than through the port,
// and that are not known to be over by the time the port's node is. Anything else above the port runs before
// any copy below it, and cannot conflict with one. In a long chain of writes or Ifs the frontiers are short,
// and each is worked out from those just above it.
#pragma once

#include <array>
#include <cstdint>
#include <queue>
#include <unordered_map>
#include <utility>
#include <vector>

#include "reference/analysis/symbol_table.h"
#include "reference/maximal/access.h"
#include "reference/maximal/stores.h"

namespace copyproof::maximal {

class Frontiers {
 public:
  explicit Frontiers(Analysis& analysis);

  // Visits the accesses that can share a buffer with the copy's source, until `visit` returns true; says
  // whether it did. It may leave out those outside the window, which starts at the copy if at all.
  bool AnyAccessToSource(NodeId copy, AccessWalker::Scope scope, const Window& window,
                         const AccessVisitor& visit);

  // Call both for each deletion, on either side of the edit.
  void BeforeDeletion(NodeId copy);
  void AfterDeletion();
  // For a deletion that moves a store or a placement.
  void ForgetAll();

 private:
  struct Frontier {
    bool too_long = false;  // Then the lists mean nothing.
    std::uint32_t made_at = 0;
    std::vector<Access> accesses;
    std::vector<Port> lasting_origins;  // The port's origins that lie in a lasting buffer.
  };
  using Table = std::unordered_map<std::uint32_t, Frontier>;  // By port.

  const Frontier* FindIn(bool exposing_table, Port port) const;
  const Frontier* Find(Port port, bool exposing_only) const;
  bool WalkUp(Port start, bool exposing_only, const AccessVisitor& visit, std::vector<Port>& lasting_origins);
  bool WalkLasting(std::vector<Port>& lasting_origins, const Window& window, const AccessVisitor& visit);
  void Prepare(Port start, bool exposing_only);
  Frontier Make(Port port, bool exposing_only);

  Analysis& analysis_;
  const Graph& graph_;
  const SymbolTable& symbols_;
  AccessWalker walker_;
  Stores stores_;
  std::array<Table, 2> tables_;  // Of all accesses, and of the exposing ones only.
  std::priority_queue<std::pair<std::uint32_t, std::uint32_t>> by_rank_;  // (rank, port) of each entry.
  std::uint32_t ports_climbed_ = 0;

  std::uint32_t clock_ = 0;
  std::vector<std::uint32_t> exposed_at_;  // By symbol: when it last gained a write or an output.
  Port merged_;
  std::uint32_t merged_exposed_at_ = 0;
};

}  // namespace copyproof::maximal
