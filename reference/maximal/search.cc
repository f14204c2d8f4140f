#include "reference/maximal/search.h"

#include <algorithm>
#include <limits>
#include <set>
#include <utility>

#include "graph/traversal.h"
#include "reference/analysis/lists.h"
#include "reference/maximal/links.h"

namespace copyproof::maximal {

namespace {

using Kind = Access::Kind;

// Whether two elements of the destination can become one: the source lists an element twice, or a loop that
// rebinds keeps the destinations of several trips alive.
bool DestinationMayFold(const Graph& graph, Merger& merger) {
  return merger.NearRebinding() ||
         merger.FindAboveSource([&](NodeId view) { return analysis::MayRepeat(graph, {&view, 1}); }) != kNone;
}

// A store or a placement is lost or moves. The accesses below one origin move together, so those of each
// origin that changes buffer are held against those of every other origin of the buffers that it leaves and
// enters. That also serves where the accesses to the destination can conflict with each other.
class MovedBuffers {
 public:
  MovedBuffers(Analysis& analysis, AccessWalker& walker, Merger& merger, PairTest& test)
      : analysis_(analysis), aliases_(analysis.aliases), walker_(walker), merger_(merger), test_(test) {}

  std::optional<Conflict> Find() {
    if (!ListOrigins()) return Conflict{Conflict::Kind::kTooLarge};
    std::vector<std::vector<Access>> groups;
    groups.reserve(origins_.size() + 1);
    for (const Port origin : origins_) groups.push_back(AccessesFrom(origin));
    groups.push_back(ends_);
    if (DestinationMayFold(analysis_.graph, merger_)) {
      if (auto conflict = FindBetween(groups[0], groups[0])) return conflict;
    }
    for (std::size_t moved = 0; moved <= merger_.displaced().size(); ++moved) {
      for (std::size_t other = moved + 1; other < groups.size(); ++other) {
        if (auto conflict = FindBetween(groups[moved], groups[other])) return conflict;
      }
    }
    return std::nullopt;
  }

 private:
  static constexpr std::size_t kMostOrigins = 256;
  static constexpr std::size_t kMostPairs = 16000000;

  // Lists the copy and the displaced origins first. False if there are too many.
  bool ListOrigins() {
    const auto overflows = [&](Port origin) {
      if (std::ranges::find(origins_, origin) == origins_.end()) origins_.push_back(origin);
      return origins_.size() > kMostOrigins;
    };
    origins_ = {merger_.result()};
    if (std::ranges::any_of(merger_.displaced(), overflows)) return false;
    if (aliases_.AnyOrigin(merger_.source(), overflows)) return false;
    std::set<std::uint32_t> buffers;
    for (const Port origin : origins_)
      buffers.insert({aliases_.LastingOf(origin), merger_.LastingAfter(origin)});
    buffers.erase(kNone);
    for (const LastingId lasting : buffers) {
      ends_.push_back(FinalStateOf(analysis_, lasting));
      for (const Port origin : aliases_.origins_in(lasting)) {
        if (aliases_.LiesIn(origin, lasting) && overflows(origin)) return false;
      }
    }
    return true;
  }

  std::vector<Access> AccessesFrom(Port origin) {
    std::vector<Access> accesses;
    if (IsWritten(analysis_.graph, origin)) accesses.push_back(WriteOf(analysis_.graph, origin));
    walker_.Start({});
    walker_.Down(origin, [&](const Access& access) {
      accesses.push_back(access);
      return false;
    });
    return accesses;
  }

  std::optional<Conflict> FindBetween(const std::vector<Access>& some, const std::vector<Access>& others) {
    for (const Access& access : some) {
      pairs_ += others.size();
      if (pairs_ > kMostPairs) return Conflict{Conflict::Kind::kTooLarge};
      for (const Access& other : others) {
        if (auto conflict = test_.Check(access, other)) return conflict;
      }
    }
    return std::nullopt;
  }

  Analysis& analysis_;
  Aliases& aliases_;
  AccessWalker& walker_;
  Merger& merger_;
  PairTest& test_;
  std::vector<Port> origins_;
  std::vector<Access> ends_;
  std::size_t pairs_ = 0;
};

}  // namespace

// The usual deletion puts a fresh destination into the source's buffer and moves nothing else. Only an access
// to the source and one to the destination can then conflict.
class ConflictSearch::SourceAgainstDestination {
 public:
  SourceAgainstDestination(ConflictSearch& search, Merger& merger, PairTest& test)
      : search_(search),
        graph_(search.analysis_.graph),
        order_(search.analysis_.order),
        aliases_(search.analysis_.aliases),
        merger_(merger),
        test_(test),
        copy_(merger.copy()),
        destination_written_(aliases_.written_below(merger.result())) {}

  std::optional<Conflict> Find() {
    if (graph_.uses(merger_.result()).empty()) return std::nullopt;
    if (!IsApproximated() && FeedsOnePlainReader()) return std::nullopt;
    if (destination_written_ && order_.LoopAround(copy_) != kNone) {
      carried_ = !IsSourceRenewedEachTrip();
      if (!carried_) test_.AssumeSourceRenewed();
    }
    if (carried_ && ConflictsWithDestination(ReadBy(graph_, copy_))) return conflict_;
    const AccessWalker::Scope scope{.exposing_only = !destination_written_,
                                    .location = carried_ ? kNone : copy_,
                                    .prune = [&](Port port) { return IsHarmlessBelow(port); }};
    Window window{.start = scope.location};
    if (!IsApproximated()) window.is_past_end = [&](NodeId store) { return FollowsDestination(store); };
    const bool found = search_.frontiers_.AnyAccessToSource(copy_, scope, window, [&](const Access& access) {
      return (carried_ || !order_.NotAfter(access.event, copy_)) && ConflictsWithDestination(access);
    });
    return found ? conflict_ : std::nullopt;
  }

 private:
  // Then it matters which pairs are tested, and not only whether one conflicts: see `weighed_contents`.
  bool IsApproximated() const { return search_.Approximation(copy_) != nullptr; }

  // The copy can run just before its only successor, which then sees the same with it as without, whatever
  // else writes the source. `PairTest::CopyRunsBetween` would say so of each write:
  //   m = TensorMove(f); w = Scale(inout f); r = Neg(m)
  bool FeedsOnePlainReader() const {
    const auto uses = graph_.uses(merger_.result());
    const NodeId reader = (*uses.begin()).node;
    if (uses.size() > 1 || !graph_.control_out(copy_).empty() || graph_.role(reader) != Role::kOperator ||
        IsMerge(graph_, reader)) {
      return false;
    }
    for (Use use{reader, 0}; use.index < graph_.operand_count(reader); ++use.index) {
      if (graph_.writes(use)) return false;
    }
    for (Port result{reader, 0}; result.index < graph_.result_count(reader); ++result.index) {
      if (!aliases_.IsOrigin(result) || aliases_.LastingOf(result) != kNone) return false;
    }
    return true;
  }

  // Whether every access to the destination is over before `store` runs. None of them then sees the store or
  // a write below it, and the store hides their writes from every read below it:
  //   m = TensorMove(s); w = Scale(inout m); t = Neg(x) into s after w; r = Abs(t)
  bool FollowsDestination(NodeId store) {
    return order_.rank(store) >= order_.rank(copy_) &&
           AllAccessesAre([&](Event over) { return order_.Before(over, store); });
  }

  // False also if the accesses to the destination are too many to list.
  template <typename Test>
  bool AllAccessesAre(Test test) {
    constexpr std::size_t kFewReads = 32;
    if (!std::exchange(tried_listing_, true) && !reads_over_) ListReads(kFewReads);
    return reads_over_ && std::ranges::all_of(*reads_over_, test);
  }

  // Whether a write to the destination is out of reach of later trips, and of all that follows the loop: the
  // source was made in this trip, or is a slot that the trip ends by copying into:
  //   l = While(f) { test } { d = Data(0); m = TensorMove(d); w = Scale(inout m); return w }
  bool IsSourceRenewedEachTrip() {
    const NodeId loop = order_.LoopAround(copy_);
    const auto is_renewed_slot = [&](Port anchor) {
      if (order_.InWrapper(anchor.node, loop) || !order_.InBody(copy_, graph_.bodies(loop)[1])) return false;
      for (std::uint32_t k = 0; k < graph_.operand_count(loop); ++k) {
        const Port slot = graph_.source({loop, k});
        if (slot.connected() && aliases_.Anchor(slot) == anchor &&
            aliases_.CopiedBack({loop, k}).node != kNone) {
          return true;
        }
      }
      return false;
    };
    const auto outlives_trip = [&](Port origin) {
      return !order_.InWrapper(origin.node, loop) || aliases_.LastingOf(origin) != kNone;
    };
    return !aliases_.AnyOrigin(merger_.source(), outlives_trip, is_renewed_slot);
  }

  bool Conflicts(const Access& of_source, const Access& of_destination) {
    conflict_ = test_.Check(of_source, of_destination);
    return conflict_.has_value();
  }

  bool ConflictsWithDestination(const Access& access) {
    if (access.writes()) return ConflictsWithAnyAccess(access);
    if (access.event == order_.Last() && ConflictsWithOutputs(access)) return true;
    // Nobody looks at a donated input afterwards:
    //   option ge.exec.inputReuseMemIndexes "0"
    //   m = TensorMove(x); w = Scale(inout m)
    if (access.kind == Kind::kFinal && !aliases_.KeepsState(access.index)) return false;
    return destination_written_ && ConflictsWithWrites(access);
  }

  bool ConflictsWithAnyAccess(const Access& write) {
    search_.walker_.Start({});
    if (search_.walker_.Down(merger_.result(),
                             [&](const Access& access) { return Conflicts(write, access); })) {
      return true;
    }
    // The walk was made whole once, so a second costs no more, and may spare many others.
    if (!reads_over_) ListReads(std::numeric_limits<std::size_t>::max());
    return false;
  }

  bool ConflictsWithWrites(const Access& read) {
    const Event over = OverBy(read.event);
    const auto comes_later = [&](Port port) {
      return !carried_ && order_.Before(over, order_.ExitOf(port.node));
    };
    search_.walker_.Start({.exposing_only = true, .prune = comes_later});
    return search_.walker_.Down(
        merger_.result(), [&](const Access& access) { return access.writes() && Conflicts(read, access); });
  }

  bool ConflictsWithOutputs(const Access& at_end) {
    return std::ranges::any_of(Outputs(), [&](const Access& output) { return Conflicts(at_end, output); });
  }

  const std::vector<Access>& Outputs() {
    const std::uint32_t first = aliases_.first_output(merger_.result());
    if (first == kNone || !outputs_.empty()) return outputs_;
    if (!aliases_.several_outputs(merger_.result())) {
      const Use use{graph_.return_node(kRoot), first};
      outputs_.push_back({Kind::kOutput, order_.Last(), use.node, first, graph_.source(use)});
      return outputs_;
    }
    search_.walker_.Start({.exposing_only = true});
    search_.walker_.Down(merger_.result(), [&](const Access& access) {
      if (access.kind == Kind::kOutput) outputs_.push_back(access);
      return false;
    });
    return outputs_;
  }

  // When the last run of `event` is over, within one run of the copy.
  Event OverBy(Event event) const {
    for (NodeId loop = order_.LoopAround(event); loop != kNone && !order_.InWrapper(copy_, loop);
         loop = order_.LoopAround(loop)) {
      event = order_.ExitOf(loop);
    }
    return event;
  }

  void ListReads(std::size_t limit) {
    std::vector<Event> events;
    search_.walker_.Start({});
    const bool too_many = search_.walker_.Down(merger_.result(), [&](const Access& access) {
      events.push_back(OverBy(access.event));
      return events.size() > limit;
    });
    std::ranges::reverse(events);  // The latest are the likeliest not to be over.
    if (!too_many) reads_over_ = std::move(events);
  }

  // If the destination is only read, nothing below a port of the source matters once those reads are over;
  // nor if nothing below it writes, unless the destination is an output:
  //   m = TensorMove(f); a = Neg(m); b = Abs(f)
  //   m = TensorMove(f); r = Neg(m); w = Scale(inout f) after r
  bool IsHarmlessBelow(Port port) {
    if (destination_written_) return false;
    if (!aliases_.written_below(port) && aliases_.first_output(merger_.result()) == kNone) return true;
    const Event exit = order_.ExitOf(port.node);
    return order_.rank(exit) >= order_.rank(copy_) &&
           AllAccessesAre([&](Event over) { return order_.NotAfter(over, exit); });
  }

  ConflictSearch& search_;
  const Graph& graph_;
  Order& order_;
  Aliases& aliases_;
  Merger& merger_;
  PairTest& test_;
  const NodeId copy_;
  const bool destination_written_;
  bool carried_ = false;  // A write to the destination may last into the next trip of a loop around the copy.
  bool tried_listing_ = false;
  std::optional<std::vector<Event>> reads_over_;  // When each access to the destination is over, if listed.
  std::vector<Access> outputs_;
  std::optional<Conflict> conflict_;
};

ConflictSearch::ConflictSearch(Analysis& analysis, Frontiers& frontiers)
    : analysis_(analysis),
      frontiers_(frontiers),
      exemptions_{Liveness(analysis), RestoringCopies(analysis), WriteBacks(analysis)},
      walker_(analysis),
      approximations_(FindApproximations(analysis.graph, analysis.symbols)) {}

const std::string* ConflictSearch::Approximation(NodeId copy) const {
  return approximations_.empty() ? nullptr : approximations_[analysis_.graph.port_number({copy, 0})];
}

bool ConflictSearch::ChangesNothing(Merger& write_back) {
  return exemptions_.restoring.ChangesNothing(WriteOf(analysis_.graph, write_back.result()), write_back,
                                              Side::kBefore);
}

bool ConflictSearch::IsSeen(NodeId write_back) {
  return exemptions_.liveness.Matters(ReadBy(analysis_.graph, write_back));
}

std::uint32_t ConflictSearch::PairedOutputOf(NodeId copy) {
  std::uint32_t output = kNone;
  walker_.Start({.exposing_only = true});
  walker_.Down({copy, 0}, [&](const Access& access) {
    if (access.kind == Kind::kOutput && analysis_.flow.paired_with(access.index) != kNone)
      output = access.index;
    return output != kNone;
  });
  return output;
}

std::optional<Conflict> ConflictSearch::Find(Merger& merger, EdgePlan* edges) {
  const bool approximated = Approximation(merger.copy()) != nullptr;
  if (approximated && merger.MovesLasting()) return Conflict{Conflict::Kind::kApproximated};
  // A copy into a lasting buffer can race with its other readers, which may need it to have run. Without `m`,
  // `f` is placed in `x`, and `old` sees what it would if `m` ran right after `f`:
  //   option ge.exec.outputReuseInputMemIndexes "0,1"
  //   old = Neg(x) after f; m = TensorMove(f); return old, m
  if (merger.lasting() != kNone) {
    PairTest early(analysis_, exemptions_, merger, CopyRuns::kEarly, nullptr);
    if (!MovedBuffers(analysis_, walker_, merger, early).Find()) return std::nullopt;
  }
  PairTest test(analysis_, exemptions_, merger, CopyRuns::kLate, edges);
  if (merger.MovesLasting()) return MovedBuffers(analysis_, walker_, merger, test).Find();
  std::optional<Conflict> conflict = DestinationMayFold(analysis_.graph, merger)
                                         ? MovedBuffers(analysis_, walker_, merger, test).Find()
                                         : SourceAgainstDestination(*this, merger, test).Find();
  if (!conflict && approximated && test.weighed_contents())
    conflict = Conflict{Conflict::Kind::kApproximated};
  return conflict;
}

}  // namespace copyproof::maximal
