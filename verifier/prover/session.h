// Judges one step at a time, and keeps the analysis up to date.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "graph/deletion.h"
#include "verifier/prover/analysis/analysis.h"
#include "verifier/prover/assumptions.h"
#include "verifier/prover/cone/cone.h"
#include "verifier/prover/hazards/hazards.h"
#include "verifier/prover/hazards/slicer.h"
#include "verifier/prover/smt/engine.h"

namespace copyproof::prover {

class Session {
 public:
  Session(Engine& engine, HazardMemo& memo, const Graph& graph)
      : engine_(engine), memo_(memo), graph_(graph) {}

  struct Mode {
    bool follow;  // Take a proved deletion as made.
    bool local;   // Rather answer unknown than spend time on the whole graph.
    bool strict =
        false;  // Apply `ProverSettings::strict`, which a step within a longer proof leaves to the end.
  };
  Verdict Judge(const Deletion& deletion, Mode mode);
  Verdict JudgeSupposing(NodeId copy, const Supposition& supposition);
  Verdict JudgeAfter(NodeId first, NodeId second);

  // Whether the graph refines the one without `copy`. If so, the session goes on with that one, though the
  // graph itself is left as it is, and only this function and `analysis` may be called afterwards.
  bool ClearInsertion(NodeId copy);

  std::optional<Race> FindRace();
  Analysis& analysis() { return tools().analysis; }
  Assumptions& assumptions();
  // Adds to a proof that `copy` can go, if it rests on two inputs being distinct.
  Verdict WithDistinctInputs(Verdict verdict, NodeId copy);

 private:
  struct Tools {
    explicit Tools(const Graph& graph) : analysis(graph), slicer(analysis) {}
    Analysis analysis;
    Slicer slicer;
    std::optional<Assumptions> assumptions;
  };

  Tools& tools();
  const std::string* Approximation(NodeId copy);
  std::vector<VertexId> VerticesOf(NodeId id);
  bool Clears(const std::optional<Slice>& slice);
  bool ClearsTierOne(const Deletion& deletion);
  std::vector<EventEdge> AddToOrder(const std::vector<ControlEdge>& edges);
  void RemoveFromOrder(const std::vector<EventEdge>& edges);
  std::vector<Assumption> AssumedBy(const Deletion& deletion);
  bool KeepsOrder(const Deletion& deletion) const;
  Cone ConeOf(const Deletion& deletion);
  std::optional<Verdict> JudgeCone(const Deletion& deletion, bool keeps_order);
  Verdict Decide(const Deletion& deletion, bool keeps_order, bool local);
  template <typename Change>
  Verdict JudgeChanged(NodeId copy, Cone& cone, bool resizes, Change change);

  Engine& engine_;
  HazardMemo& memo_;
  const Graph& graph_;
  std::unique_ptr<Tools> tools_;  // Made on demand, and again after a step that they cannot follow.
};

}  // namespace copyproof::prover
