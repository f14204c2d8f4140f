// What a verdict takes on trust about the buffers of a copy.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "verifier/prover/analysis/races.h"
#include "verifier/prover/workspace.h"
#include "verifier/verdict.h"

namespace copyproof::prover {

// Knows each *group*: the ports that can share a buffer. Takes linear time to make.
class Assumptions {
 public:
  Assumptions(Workspace& workspace, Analysis& analysis);

  // Adds the doubtful nodes that touch the vertex's group, and a race on it. With `on_trial`, the order holds
  // edges that will be taken out again.
  void AddTo(std::vector<Assumption>& assumes, VertexId id, bool on_trial);

  // Another input that would spoil the deletion if the caller passed it at the address of the copy's source.
  std::optional<Assumption> DistinctInputs(NodeId copy);

  // Follows a deletion that merges two groups.
  void Merge(VertexId a, VertexId b);

 private:
  struct KnownRace {
    UnorderedPair pair;
    std::optional<Assumption> assumption;  // Empty if all schedules agree all the same.
  };
  struct Group {
    std::set<Assumption> of_nodes;
    LastingId input = kNone;
    std::optional<KnownRace> race;
  };

  VertexId Leader(VertexId id);
  void NoteDoubtfulNodes();
  std::optional<KnownRace> FindRaceOn(VertexId id);
  bool StillUnordered(const UnorderedPair& pair);

  Workspace& workspace_;
  Analysis& analysis_;
  std::vector<VertexId> leaders_;                            // A union-find forest.
  std::vector<bool> searched_;                               // By leader: `race` is known.
  std::map<VertexId, Group> groups_;                         // By leader. Most groups need no entry.
  std::vector<std::pair<EventId, LastingId>> input_writes_;  // The last to each input, the latest first.
};

// Sorts the verdict's assumptions, and with `strict` takes back a proof that needs a race or a type trusted.
Verdict Conclude(Verdict verdict, const ProverSettings& settings);

inline bool ListsAssumptions(const ProverSettings& settings) {
  return settings.list_assumptions || settings.strict;
}

}  // namespace copyproof::prover
