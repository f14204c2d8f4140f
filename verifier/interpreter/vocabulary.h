// Numbers for nodes, trips, lasting buffers and contents that mean the same in both graphs.
#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <unordered_map>
#include <utility>
#include <vector>

#include "graph/graph.h"
#include "graph/matching.h"
#include "verifier/verdict.h"

namespace copyproof::interpreter {

using NodeKey = std::uint32_t;   // The same for a node and its twin.
using TripsId = std::uint32_t;   // A list of trip numbers, as in `Moment`.
using BufferId = std::uint32_t;  // The lasting buffers come first; the rest belong to one program.
using FactId = std::uint32_t;

inline constexpr TripsId kOutsideLoops = 0;

// One run of a node.
struct Instance {
  NodeKey node = kNone;
  TripsId trips = kOutsideLoops;
  Phase phase = Phase::kRun;
  auto operator<=>(const Instance&) const = default;
};

// Some contents, or a place where contents are observed. Results are numbered after the operands.
struct Fact {
  enum class Kind : std::uint8_t {
    kWritten,      // What `at` writes on `port`.
    kUnconnected,  // What is in the buffer of a port that nothing feeds.
    kInitial,      // What lasting buffer `port` holds at first.
    kRead,         // `at` reads operand `port`.
    kOutput,       // Output `port` at the end.
    kState,        // Lasting buffer `port` at the end.
    kAbsent,       // What a tensor holds at a place that it lacks.
  } kind = Kind::kWritten;
  Instance at;
  std::uint32_t port = 0;
  std::int64_t place = 0;  // In that port's tensor, for a program on single elements.
  bool operator==(const Fact&) const = default;
};

// The graphs must outlive it.
class Vocabulary {
 public:
  Vocabulary(const Graph& before, const Graph& after, Matching matching, std::set<Obligation> waived = {});

  const Graph& graph(Side side) const { return side == Side::kBefore ? before_ : after_; }
  NodeKey Key(Side side, NodeId id) const;

  TripsId Enter(TripsId outer, std::uint32_t trip);
  TripsId Trips(std::span<const std::uint32_t> trips);

  const std::vector<LastingBuffer>& lasting() const { return lasting_; }
  BufferId BufferOf(Side side, LastingId id) const { return side == Side::kBefore ? id : after_buffers_[id]; }
  bool InBoth(Side side, NodeId id) const { return Twin(side, id) != kNone; }
  bool has_parts() const { return has_parts_; }
  bool waives(Obligation obligation) const { return waived_.contains(obligation); }
  // Whether both graphs let a result lie on this operand.
  bool AdmitsResult(Side side, Use use) const;

  FactId Intern(const Fact& fact);
  const Fact& fact(FactId id) const { return facts_[id]; }

  Moment Tell(const Instance& instance) const;
  Origin TellOrigin(FactId contents) const;

 private:
  struct FactHash {
    std::size_t operator()(const Fact& fact) const;
  };

  NodeId Twin(Side side, NodeId id) const {
    return side == Side::kBefore ? matching_.in_after[id] : matching_.in_before[id];
  }

  const Graph& before_;
  const Graph& after_;
  Matching matching_;
  std::set<Obligation> waived_;
  bool has_parts_ = false;
  std::vector<std::pair<TripsId, std::uint32_t>> trips_;  // All but the innermost trip, and that one.
  std::map<std::pair<TripsId, std::uint32_t>, TripsId> trips_ids_;
  std::vector<LastingBuffer> lasting_;
  std::vector<BufferId> after_buffers_;  // By the second graph's ids.
  std::vector<Fact> facts_;
  std::unordered_map<Fact, FactId, FactHash> fact_ids_;
};

}  // namespace copyproof::interpreter
