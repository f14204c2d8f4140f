// Two climbers go back in time, each from an access to the origin of its buffer. The later one always moves
// first. So if both pass through one run of a node, they stand at it together, and make the same choice: of a
// branch, of an offset, or of whether a trip came before this one.
//
// No trip is counted. A state says only that the two are in the same trips of all loops around both, or names
// the outermost loop in which they are not, and who is ahead. Where a loop rebinds, the one ahead goes from a
// slot to what the trip before returned, and is then level with the other or still ahead. The states are
// finitely many, and stand for every trip count.
#include "reference/maximal/climb.h"

#include <algorithm>
#include <array>
#include <set>
#include <span>
#include <vector>

#include "reference/analysis/lists.h"

namespace copyproof::maximal {
namespace {

using analysis::Views;

enum class Stage : std::uint8_t {
  kAccess,  // It has not left its access.
  kAnchor,  // At the copy, a part, or a result of a branch or of a loop that rebinds.
  kSlot,    // At the start of a trip of a loop that rebinds. The port names the loop and the slot.
  kOrigin,
};

struct Climber {
  Stage stage = Stage::kAccess;
  Port at;
  bool through = false;
  bool rebound = false;
  std::uint32_t views_below_copy = 0;
  std::vector<NodeId> views;

  Views views_before() const { return Views(views).first(through ? views_below_copy : views.size()); }
  auto operator<=>(const Climber&) const = default;
};

struct State {
  std::array<Climber, 2> climbers;
  NodeId apart = kNone;    // The outermost loop in which they are in different trips,
  std::uint8_t ahead = 0;  // and who is in the later one.
  bool one_copy = false;   // One run of the copy made both buffers.
  bool made_later = false;
  std::uint32_t common_views = 0;  // That they passed together,
  std::uint32_t common_views_below_copy = 0;
  auto operator<=>(const State&) const = default;
};

class Climbers {
 public:
  Climbers(Analysis& analysis, Merger& merger, const Access& first, const Access& second, Paths paths)
      : analysis_(analysis),
        graph_(analysis.graph),
        order_(analysis.order),
        merger_(merger),
        accesses_{&first, &second},
        paths_(paths) {}

  bool Run(NodeId loop, const Merger::Test& test) {
    constexpr std::size_t kMostViews = 32;
    const std::size_t most_states = merger_.NearRebinding() ? 2048 : 256;
    State state{.apart = loop, .ahead = loop != kNone};
    for (const int who : {0, 1}) {
      if (!accesses_[who]->port.connected()) state.climbers[who].stage = Stage::kOrigin;
    }
    while (true) {
      if (state.climbers[0].stage != Stage::kOrigin || state.climbers[1].stage != Stage::kOrigin) {
        const int mover = Mover(state);
        if (state.climbers[mover].views.size() > kMostViews) return true;
        if (Advance(state, mover)) continue;
        if (seen_.size() > most_states) return true;
      } else if (const BufferPair pair = PairOf(state); pair.one_buffer_before || pair.one_buffer_after) {
        if (test(pair)) return true;
      }
      if (open_.empty()) return false;
      state = std::move(open_.back());
      open_.pop_back();
    }
  }

 private:
  Event EventOf(const State& state, int who) const {
    const Climber& climber = state.climbers[who];
    return climber.at.connected() ? climber.at.node : accesses_[who]->event;
  }

  bool IsIn(const State& state, int who, NodeId wrapper) const {
    const Climber& climber = state.climbers[who];
    return (climber.stage == Stage::kSlot && climber.at.node == wrapper) ||
           order_.InWrapper(EventOf(state, who), wrapper);
  }

  int Mover(const State& state) const {
    if (state.climbers[0].stage == Stage::kOrigin) return 1;
    if (state.climbers[1].stage == Stage::kOrigin) return 0;
    if (state.apart != kNone) return state.ahead;
    const auto time = [&](int who) {
      const Stage stage = state.climbers[who].stage;
      const Event event = EventOf(state, who);
      return std::pair(order_.position(stage == Stage::kAnchor ? order_.ExitOf(event) : event),
                       stage == Stage::kAccess);
    };
    return time(0) >= time(1) ? 0 : 1;
  }

  static bool Together(const State& state) {
    const auto& [a, b] = state.climbers;
    return state.apart == kNone && a.stage == b.stage && a.at.node == b.at.node;
  }

  // Takes the one step that there is and returns true, or opens a state for each choice.
  bool Advance(State& state, int mover) {
    const Climber& climber = state.climbers[mover];
    if (climber.stage == Stage::kAccess) return Arrive(state, mover, accesses_[mover]->port);
    const NodeId id = climber.at.node;
    if (climber.stage == Stage::kSlot) {
      LeaveSlot(state, mover);
    } else if (graph_.rebinds(id)) {
      EnterLoop(state, mover);
    } else if (graph_.role(id) == Role::kBranch) {
      EnterBranches(state, mover);
    } else if (id == merger_.copy() || graph_.node(id).part) {
      return PassCopyOrPart(state, mover);
    }
    return false;
  }

  // Moves the mover, and the other with it if they stand together. False if `move` is for one of them.
  template <typename Move>
  static bool MoveParty(const State& state, int mover, Move move) {
    const bool together = Together(state);
    return move(mover) && (!together || move(1 - mover));
  }

  bool PassCopyOrPart(State& state, int mover) {
    const NodeId id = state.climbers[mover].at.node;
    const bool copy = id == merger_.copy();
    if (Together(state) && !copy) ++state.common_views;
    if (Together(state) && copy && !state.climbers[0].through && !state.climbers[1].through) {
      state.one_copy = true;
      state.common_views_below_copy = state.common_views;
    }
    return MoveParty(state, mover, [&](int who) {
      Climber& climber = state.climbers[who];
      if (!copy) climber.views.push_back(id);
      if (copy && !std::exchange(climber.through, true)) climber.views_below_copy = climber.views.size();
      return Arrive(state, who, graph_.source({id, 0}));
    });
  }

  // The one body of the mover's branch that is worth entering, or kNone: that in which the other one stands,
  // or that which holds the copy. Outside loops the branch runs once, so a path through another body meets no
  // copy, and has the same buffers on both sides unless the deletion displaces some:
  //   c = Case(x, f) { a = Data(1); m = TensorMove(a); return m } { b = Data(1); return b }
  BodyId ChosenBody(const State& state, int mover) const {
    const NodeId branch = state.climbers[mover].at.node;
    const BodyId body = state.apart == kNone ? order_.BodyAround(EventOf(state, 1 - mover), branch) : kNone;
    if (body != kNone || paths_ == Paths::kAll || merger_.MovesLasting() ||
        order_.LoopAround(branch) != kNone)
      return body;
    return order_.BodyAround(merger_.copy(), branch);
  }

  void EnterBranches(const State& state, int mover) {
    const NodeId branch = state.climbers[mover].at.node;
    const BodyId chosen = ChosenBody(state, mover);
    for (const BodyId body : chosen == kNone ? graph_.bodies(branch) : std::span(&chosen, 1)) {
      State next = state;
      if (MoveParty(state, mover, [&](int who) { return Return(next, who, body); })) Open(next);
    }
  }

  // A result is its slot as of the last test. Every run of the body came before that.
  void EnterLoop(const State& state, int mover) {
    const NodeId loop = state.climbers[mover].at.node;
    State next = state;
    MoveParty(state, mover, [&](int who) {
      next.climbers[who].stage = Stage::kSlot;
      return true;
    });
    const bool meets = state.apart == kNone && IsIn(state, 1 - mover, loop);
    if (!meets || !order_.InBody(EventOf(state, 1 - mover), graph_.bodies(loop)[1])) Open(next);
    if (meets) Open(Apart(next, loop, mover));
  }

  void LeaveSlot(const State& state, int mover) {
    const NodeId loop = state.climbers[mover].at.node;
    const auto go = [&](State next, bool first_trip) {
      const bool arrived = MoveParty(state, mover, [&](int who) {
        Climber& climber = next.climbers[who];
        climber.rebound = climber.rebound || !climber.through;
        return first_trip ? Arrive(next, who, graph_.source({loop, climber.at.index}))
                          : Return(next, who, graph_.bodies(loop)[1]);
      });
      if (arrived) Open(next);
    };
    if (state.apart == loop && state.ahead == mover) {
      go(state, false);
      go(Apart(state, kNone, 0), false);
      return;
    }
    const bool falls_behind = state.apart == kNone && !Together(state) && IsIn(state, 1 - mover, loop);
    go(falls_behind ? Apart(state, loop, 1 - mover) : state, false);
    go(state, true);
  }

  static State Apart(State state, NodeId loop, int ahead) {
    state.apart = loop;
    state.ahead = ahead;
    return state;
  }

  bool Return(State& state, int who, BodyId body) {
    const Use returned = graph_.returned(body, state.climbers[who].at.index);
    return returned.node != kNone && Arrive(state, who, graph_.source(returned));
  }

  // False if there is no tensor, which is then a buffer of its own.
  bool Arrive(State& state, int who, Port port) {
    if (!port.connected()) return false;
    Climber& climber = state.climbers[who];
    const Port anchor = climber.at = analysis_.aliases.Anchor(port);
    const bool origin = analysis_.aliases.IsOrigin(anchor);
    climber.stage = origin && anchor != merger_.result() ? Stage::kOrigin : Stage::kAnchor;
    if (graph_.role(anchor.node) == Role::kParameter && graph_.rebinds(graph_.wrapper_of(anchor.node))) {
      climber.stage = Stage::kSlot;
      climber.at = {graph_.wrapper_of(anchor.node), graph_.node(anchor.node).index};
    }
    if (state.apart != kNone && !IsIn(state, who, state.apart)) {
      state.apart = kNone;
      state.ahead = 0;
    }
    if (origin && who == 1 && climber.rebound && !climber.through) {
      state.made_later = IsWritten(graph_, anchor) && state.climbers[0].stage == Stage::kAccess &&
                         (state.apart != kNone || order_.Before(accesses_[0]->event, anchor.node));
    }
    return true;
  }

  void Open(const State& state) {
    if (seen_.insert(state).second) open_.push_back(state);
  }

  PathBuffer BufferOf(const State& state, int who) const {
    const Climber& climber = state.climbers[who];
    const LastingId final = accesses_[who]->index;
    if (!climber.at.connected()) return {.lasting_before = final, .lasting_after = final};
    return {climber.at, climber.through, climber.rebound,
            climber.through ? merger_.lasting() : analysis_.aliases.LastingOf(climber.at),
            merger_.LastingAfter(climber.at)};
  }

  BufferPair PairOf(const State& state) const {
    BufferPair pair{BufferOf(state, 0), BufferOf(state, 1)};
    const PathBuffer& a = pair.first;
    const PathBuffer& b = pair.second;
    const bool one_origin = a.origin == b.origin && state.apart == kNone;
    pair.second_made_later = state.made_later;
    pair.one_buffer_before =
        a.lasting_before == b.lasting_before &&
        (a.lasting_before != kNone || state.one_copy || (one_origin && !a.through && !b.through));
    pair.one_buffer_after = a.lasting_after == b.lasting_after && (a.lasting_after != kNone || one_origin);
    pair.shared_before = pair.one_buffer_before;
    pair.shared_after = pair.same_list_after = pair.one_buffer_after;
    if (!state.climbers[0].views.empty() || !state.climbers[1].views.empty()) CompareLists(state, pair);
    return pair;
  }

  void CompareLists(const State& state, BufferPair& pair) const {
    const auto& [a, b] = state.climbers;
    const std::size_t common_before =
        a.through || b.through ? state.common_views_below_copy : state.common_views;
    pair.shared_before =
        pair.shared_before && analysis::MayMeet(graph_, a.views_before(), b.views_before(), common_before);
    pair.shared_after = pair.shared_after && analysis::MayMeet(graph_, a.views, b.views, state.common_views);
    pair.same_list_after =
        pair.one_buffer_after && analysis::IsSameList(graph_, a.views, b.views, state.common_views);
    if (!pair.shared_before || !pair.shared_after) return;
    const Views of_source = Views(a.views).subspan(a.views_before().size());
    if (!state.one_copy) {
      pair.rearranged = !of_source.empty() || b.views_before().size() != b.views.size();
      return;
    }
    // Places of the destination fall together only if the source lists an element twice. The copy itself
    // writes the same contents to both.
    if (accesses_[0]->node == merger_.copy() && accesses_[0]->writes()) return;
    pair.rearranged = analysis::MayRepeat(graph_, of_source) &&
                      (analysis::MayRepeat(graph_, a.views) ||
                       !analysis::IsSameList(graph_, a.views_before(), b.views_before(), common_before));
  }

  Analysis& analysis_;
  const Graph& graph_;
  Order& order_;
  Merger& merger_;
  std::array<const Access*, 2> accesses_;
  Paths paths_;
  std::vector<State> open_;
  std::set<State> seen_;
};

}  // namespace

bool Climb(Analysis& analysis, Merger& merger, const Access& first, const Access& second, NodeId loop,
           const Merger::Test& test, Paths paths) {
  return Climbers(analysis, merger, first, second, paths).Run(loop, test);
}

}  // namespace copyproof::maximal
