// The part of a graph that some buffers' contents depend on, cut out as a small graph of its own.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "graph/matching.h"
#include "verifier/prover/analysis/analysis.h"
#include "verifier/verdict.h"

namespace copyproof::prover {

// How much a cone takes in of what plain copies link to its buffers. pieces.cc says what each kind can show.
struct Extent {
  enum class Kind : std::uint8_t {
    kWhole,
    kAliases,  // Nothing. A copy at the rim is cut out as an operator.
    kSample,   // A few readers, and all that decides what they see.
  } kind = Kind::kWhole;
  BodyId branch = kRoot;  // The branches that exclude this body are left out.

  // For a sample:
  std::uint32_t readers = kNone;           // Of each tensor, counting copies.
  std::uint32_t hops = kNone;              // How many copies away from the seeds a reader may be.
  NodeId copy = kNone;                     // Readers that are sure to precede it are of no interest.
  std::function<bool(NodeId)> is_spent{};  // Whether it is no matter what a copy brings.
};

// A set of buffers that is closed under aliasing, copying and pairing, and the nodes that touch them.
class Cone {
 public:
  // Stops growing once it has more than `most` vertices or nodes, and is then of no use.
  Cone(Analysis& analysis, std::size_t most, Extent extent = {});

  void AddVertex(VertexId seed);
  void AddPortsOf(NodeId id);
  // Makes it possible to add the edge to the cut.
  void AddEndsOf(ControlEdge edge);
  // Makes it possible to delete the copy from the cut, where it has its own control edges and no others.
  void AddCopy(NodeId copy);

  // Grows the cones of two matched graphs until they hold the same ports and nodes.
  static void Align(Cone& before, Cone& after, const Matching& matching);

  bool too_large() const { return std::max(vertices_.size(), nodes_.size()) > most_; }
  bool is_piece() const { return extent_.kind != Extent::Kind::kWhole; }
  bool can_prove() const { return extent_.kind != Extent::Kind::kSample; }
  bool skipped_readers() const { return skipped_readers_; }
  // Whether it lacks something that a whole cone would have.
  bool IsPartial() const;
  // Why a verdict on this cone would rest on something beyond the model, or null.
  const std::string* Approximation() const;
  const std::set<VertexId>& vertices() const { return vertices_; }

  struct Cut {
    Graph graph;
    std::map<NodeId, NodeId> ids;        // From the whole graph's.
    std::vector<std::uint32_t> outputs;  // The whole graph's number for each output.
    // By the wrapper's name: the whole graph's number for each slot of a loop, and for the one branch left.
    std::map<std::string, std::vector<std::uint32_t>> slots;
    std::map<std::string, std::uint32_t> branches;

    // Gives a counterexample that was found in the cut the whole graph's numbers.
    void Renumber(Verdict& verdict) const;
  };
  // The cone's buffers see the same accesses in it as in the whole graph, in exactly the same possible
  // orders.
  Cut CutOut();
  static Cut Whole(const Graph& graph);

 private:
  friend class Cutter;

  struct Step {
    VertexId id;
    std::uint32_t hops;
  };

  bool Holds(Use use) const { return vertices_.contains(analysis_.flow.of(use)); }
  bool Holds(Port port) const { return vertices_.contains(analysis_.flow.of(port)); }
  bool IsAtRim(NodeId id) const;
  bool OnThePaths(NodeId id) const;
  std::span<const BodyId> BodiesOf(NodeId wrapper) const;
  bool Matters(NodeId id) const;
  void Touch(NodeId id);
  void TouchUsers(Step step);
  void FollowCopies(Step step);
  bool Samples(Use use, std::uint32_t hops) const;
  bool Adopt(const Cone& other, const std::vector<NodeId>& twins,
             const std::vector<LastingId>& lasting_twins);
  BodyId Top() const;
  void Complete(BodyId top);

  Analysis& analysis_;
  std::size_t most_;
  Extent extent_;
  std::map<NodeId, BodyId> only_bodies_;  // Of the branches around `extent_.branch`.
  std::vector<Step> pending_;
  bool skipped_readers_ = false;
  bool aligned_ = false;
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
