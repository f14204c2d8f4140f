// Where buffers flow by reference, and who touches them. Kept up to date across deletions.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "graph/beyond_model.h"
#include "graph/graph.h"
#include "verifier/prover/analysis/aliasing.h"
#include "verifier/prover/analysis/lists.h"
#include "verifier/prover/analysis/order.h"

namespace copyproof::prover {

using VertexId = std::uint32_t;

struct Access {
  EventId event;
  BodyId body;
  bool write;
  VertexId filled =
      kNone;  // The stored or placed result that this write makes. It reads nothing of the buffer.
  bool operator==(const Access&) const = default;
};

// A vertex is a result, an unconnected operand or a lasting buffer. An edge says that its head can be its
// tail's buffer. A deleted copy stays, as a view of its operand, so that edges are only ever added, placement
// aside.
//
// An access hangs on the vertex that it goes through. The write that fills a fresh buffer is not listed, as
// it precedes all else on that buffer; if the result is stored or placed, it hangs on the lasting buffer.
class Flow {
 public:
  enum class Kind : std::uint8_t {
    kResult,   // Any result but a fresh one.
    kFresh,    // A fresh result, placed or not.
    kOperand,  // An unconnected operand.
    kState,    // A lasting buffer whose final contents count.
    kPaired,
    kDonated,
  };

  struct Vertex {
    Kind kind = Kind::kResult;
    bool output = false;  // It feeds the root's NetOutput itself.
    Port port;            // For kOperand, the node and the operand. For an input, one of its Data nodes.
    // Over this vertex and all that it flows to:
    bool written = false;
    std::uint32_t first_output = kNone;
    bool is_lasting() const { return kind >= Kind::kState; }
    bool reaches_output() const { return first_output != kNone; }
  };

  // The vertices whose edges a merge changed.
  struct Changes {
    std::vector<VertexId> tails;
    std::vector<VertexId> heads;
    std::vector<VertexId>
        tails_of_writes;  // Those tails that lead to writes that they did not lead to before.
  };

  Flow(const Graph& graph, const Order& order, const BeyondModel& beyond);

  std::uint32_t size() const { return static_cast<std::uint32_t>(vertices_.size()); }
  const Vertex& vertex(VertexId id) const { return vertices_[id]; }
  VertexId of(Port port) const { return graph_.port_number(port); }
  VertexId of(Use use) const { return use_vertices_[graph_.use_number(use)]; }
  VertexId of_input(std::uint32_t index) const { return of_lasting(graph_.lasting_input(index)); }
  VertexId of_lasting(LastingId buffer) const { return graph_.port_limit() + buffer; }
  LastingId lasting(VertexId id) const { return vertex(id).is_lasting() ? id - graph_.port_limit() : kNone; }
  std::uint32_t paired_input(std::uint32_t output) const { return paired_inputs_[output]; }

  const Lists<VertexId>& sources() const { return sources_; }
  // With `writes_only`, these skip whatever leads to no write.
  const Lists<VertexId>& targets(bool writes_only = false) const {
    return writes_only ? written_targets_ : targets_;
  }
  const Lists<Access>& accesses(bool writes_only = false) const { return writes_only ? writes_ : accesses_; }
  // The plain copies whose operand or result this vertex is.
  const Lists<NodeId>& copies() const { return copies_; }
  // Vertices tied to this one by any other copy, a copy-back or a pair. Symmetric.
  const Lists<VertexId>& ties() const { return ties_; }
  const Lists<std::uint32_t>& outputs() const { return outputs_; }

  // Whether the result is stored or placed, and the write that puts it there.
  bool IsFilled(VertexId result) const;
  Access Filling(VertexId result) const;

  // Whether anything happens at the event: false for views, Data, deleted copies and the like.
  bool active(EventId event) const { return active_[event]; }
  // The input's vertex that a fresh result is placed in if `first_output` is the first that it reaches, or
  // kNone.
  VertexId PlaceFor(std::uint32_t first_output) const;
  // Why buffers connected to this vertex are beyond the model, or null.
  const std::string* beyond(VertexId id) const { return beyond_.empty() ? nullptr : beyond_[id]; }

  // Whether a buffer connected to this vertex passes through a loop that rebinds. `Merge` does not keep this
  // true.
  bool rebound(VertexId id) const { return !rebound_.empty() && rebound_[id]; }

  // The vertices connected to `seed` by edges in either direction that are not yet in `seen`; adds them to
  // it.
  std::vector<VertexId> Component(VertexId seed, Marks& seen) const;

  // Turns a copy with fresh results into a view of its operands.
  Changes Merge(NodeId copy);

 private:
  VertexId AddVertex(Vertex vertex);
  void AddVertices();
  void AddResult(Port port);
  void AddOperatorAccesses(NodeId id);
  void AddLoopAccesses(NodeId loop);
  void AddOutputs();
  void MarkRebound(const std::vector<NodeId>& loops);
  void MarkBeyond(const BeyondModel& beyond);

  void Touch(VertexId id, Access access);
  void Tie(VertexId a, VertexId b);
  void Link(VertexId from, VertexId to);
  void LinkWritten(VertexId from, VertexId to);
  void Detach(VertexId result);
  void Place(VertexId result);
  void Summarize(VertexId id, const Vertex& downstream);

  const Graph& graph_;
  const Order& order_;
  std::vector<Vertex> vertices_;
  std::vector<VertexId> use_vertices_;
  std::vector<std::uint32_t> paired_inputs_;
  Lists<VertexId> sources_, targets_, written_targets_, ties_;
  Lists<NodeId> copies_;
  Lists<Access> accesses_, writes_;
  Lists<std::uint32_t> outputs_;
  std::vector<bool> active_;
  std::vector<bool> rebound_;
  std::vector<const std::string*> beyond_;
  std::vector<VertexId> moved_;  // Fresh results whose first output has changed since they were last placed.
  Changes changes_;
};

}  // namespace copyproof::prover
