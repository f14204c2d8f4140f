// Finds some of a graph's nodes by name. One flat array, as a map that allocates each entry is a tenth of the
// time of reading a large graph.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "graph/graph.h"

namespace copyproof {

class NodesByName {
 public:
  // For at most `capacity` nodes, which must keep their names.
  NodesByName(const Graph& graph, std::size_t capacity)
      : graph_(graph), slots_(std::bit_ceil(2 * capacity + 1)) {}

  // False if an earlier node has the name, and keeps it.
  bool Add(NodeId id) {
    const std::string_view name = graph_.node(id).name;
    const std::uint32_t hash = Hash(name);
    Slot& slot = slots_[PlaceOf(name, hash)];
    if (slot.node != kNone) return false;
    slot = {hash, id};
    return true;
  }

  // kNone if there is none.
  NodeId Find(std::string_view name) const { return slots_[PlaceOf(name, Hash(name))].node; }

 private:
  struct Slot {
    std::uint32_t hash = 0;
    NodeId node = kNone;
  };

  static std::uint32_t Hash(std::string_view name) {
    return static_cast<std::uint32_t>(std::hash<std::string_view>()(name));
  }

  // The slot that has the name, or else the empty one that would get it.
  std::size_t PlaceOf(std::string_view name, std::uint32_t hash) const {
    for (std::size_t probe = hash;; ++probe) {
      const std::size_t place = probe & (slots_.size() - 1);
      const Slot& slot = slots_[place];
      if (slot.node == kNone || (slot.hash == hash && graph_.node(slot.node).name == name)) return place;
    }
  }

  const Graph& graph_;
  std::vector<Slot> slots_;
};

}  // namespace copyproof
