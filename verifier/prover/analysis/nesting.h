// Questions about the tree of bodies.
#pragma once

#include <cstdint>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "graph/graph.h"

namespace copyproof::prover {

class Nesting {
 public:
  explicit Nesting(const Graph& graph);

  // What decides whether code in one body runs, as seen from code in another that does run.
  struct View {
    std::vector<BodyId>
        branches;         // Must be taken. Leaves out those in `loop`, which are chosen anew each trip.
    NodeId loop = kNone;  // The outermost While around the body that is not around the viewer.
  };
  View ViewOf(BodyId body, BodyId viewer) const;

  // The bodies lie in different branches of one If or Case.
  bool Exclusive(BodyId a, BodyId b) const;
  BodyId CommonAncestor(BodyId a, BodyId b) const;
  BodyId parent(BodyId body) const { return bodies_[body].parent; }
  std::uint32_t loop_depth(BodyId body) const { return bodies_[body].loop_depth; }
  // The body itself or the nearest one around it that belongs to an If, Case or While; else the root.
  BodyId barrier(BodyId body) const { return bodies_[body].barrier; }
  // Whether no other wrapper has its name, so that a story that names it leaves no doubt.
  bool HasOwnName(NodeId wrapper) const { return wrappers_named_.at(graph_.node(wrapper).name) == 1; }

 private:
  struct Place {
    BodyId parent = kRoot;
    BodyId barrier = kRoot;
    BodyId jump = kRoot;  // An ancestor, spaced so that any other is reached in logarithmically many moves.
    std::uint32_t depth = 0;
    std::uint32_t loop_depth = 0;
  };

  // Moves up to the two distinct children of the common ancestor, or to one body if it holds the other.
  void Converge(BodyId& a, BodyId& b) const;

  const Graph& graph_;
  std::vector<Place> bodies_;
  std::unordered_map<std::string_view, std::uint32_t> wrappers_named_;
};

}  // namespace copyproof::prover
