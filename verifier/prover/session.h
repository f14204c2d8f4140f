// Judges one step at a time, and keeps the analysis up to date.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "graph/deletion.h"
#include "verifier/prover/analysis/analysis.h"
#include "verifier/prover/assumptions.h"
#include "verifier/prover/cone/pieces.h"
#include "verifier/prover/exact/exact.h"
#include "verifier/prover/hazards/slicer.h"
#include "verifier/prover/workspace.h"

namespace copyproof::prover {

class Session {
 public:
  Session(Workspace& workspace, const Graph& graph) : workspace_(workspace), graph_(graph) {}

  // Where to stop, and answer unknown. kPiece is for a graph that is a piece of a cone, and is searched as
  // one.
  enum class Effort : std::uint8_t { kSmallCone, kPiece, kCone, kWholeGraph };
  struct Mode {
    bool follow;  // Take a proved deletion as made.
    Effort effort = Effort::kWholeGraph;
    // Apply `ProverSettings::strict`, which a step within a longer proof leaves to the end.
    bool strict = false;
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
  bool ClearsTierOne(const Deletion& deletion, std::size_t most_steps);
  std::vector<EventEdge> AddToOrder(const std::vector<ControlEdge>& edges);
  void RemoveFromOrder(const std::vector<EventEdge>& edges);
  std::vector<Assumption> AssumedBy(const Deletion& deletion);
  bool KeepsOrder(const Deletion& deletion) const;
  static void AddToCone(const Deletion& deletion, Cone& cone);
  Verdict DecideOn(Cone& cone, const Deletion& deletion, Depth depth);
  Verdict JudgeWithRaces(const Deletion& deletion);
  std::optional<Verdict> JudgeCone(const Deletion& deletion, Effort effort);
  Verdict Decide(const Deletion& deletion, bool keeps_order, Effort effort);
  Verdict JudgeAndFollow(const Deletion& deletion, Mode mode);
  Verdict JudgeChanged(const Pieces::Change& change, bool resizes,
                       const std::function<void(Cone::Cut&)>& edit);
  Verdict WithinMemory(const std::function<Verdict()>& judge);

  Workspace& workspace_;
  const Graph& graph_;
  int shortages_ = 0;             // Verdicts for which memory ran out.
  std::unique_ptr<Tools> tools_;  // Made on demand, and again after a step that they cannot follow.
};

}  // namespace copyproof::prover
