// The part of a graph that some buffers' contents depend on, cut out as a small graph of its own.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "graph/matching.h"
#include "verifier/prover/analysis/analysis.h"

namespace copyproof::prover {

// A set of buffers that is closed under aliasing, copying and pairing, and the nodes that touch them.
class Cone {
 public:
  // Stops growing once it has `most_vertices`, and is then of no use.
  Cone(Analysis& analysis, std::size_t most_vertices) : analysis_(analysis), most_vertices_(most_vertices) {}

  void AddVertex(VertexId seed);
  void AddPortsOf(NodeId id);
  // Makes it possible to add the edge to the cut.
  void AddEndsOf(ControlEdge edge);
  // Makes it possible to delete the copy from the cut, where it has its own control edges and no others.
  void AddCopy(NodeId copy);

  // Grows the cones of two matched graphs until they hold the same ports and nodes.
  static void Align(Cone& before, Cone& after, const Matching& matching);

  bool too_large() const { return vertices_.size() > most_vertices_; }
  // Why a verdict on this cone would rest on something beyond the model, or null.
  const std::string* Approximation() const;
  const std::set<VertexId>& vertices() const { return vertices_; }

  struct Cut {
    Graph graph;
    std::map<NodeId, NodeId> ids;        // From the whole graph's.
    std::vector<std::uint32_t> outputs;  // The whole graph's number for each output.
  };
  // The cone's buffers see the same accesses in it as in the whole graph, in exactly the same possible
  // orders.
  Cut CutOut();
  static Cut Whole(const Graph& graph);

 private:
  friend class Cutter;

  bool Holds(Use use) const { return vertices_.contains(analysis_.flow.of(use)); }
  bool Matters(NodeId id) const;
  void Touch(NodeId id);
  void TouchUsers(VertexId id);
  bool Adopt(const Cone& other, const std::vector<NodeId>& twins,
             const std::vector<LastingId>& lasting_twins);
  BodyId Top() const;
  void Complete(BodyId top);

  Analysis& analysis_;
  std::size_t most_vertices_;
  std::set<VertexId> vertices_;
  std::set<NodeId> nodes_;
  std::set<NodeId> stubs_;  // Producers of a call's other operands, which matter only for when they end.
  std::set<NodeId> copies_;
  std::set<NodeId> edge_targets_;
  std::set<std::uint32_t> outputs_;
  const std::string* beyond_ = nullptr;
  BodyId top_ = kNone;  // The body that becomes the root, once the cone is complete.
};

}  // namespace copyproof::prover
