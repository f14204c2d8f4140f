#include "reference/maximal/merger.h"

#include <algorithm>
#include <array>
#include <optional>
#include <set>

namespace copyproof::maximal {

// Climbs from two ports to their origins at once. The later of the two always moves first, so if both pass
// through one If they stand at its results together, and take the same branch.
class Merger::Search {
 public:
  Search(Merger& merger, const Access& first, const Access& second, NodeId loop)
      : merger_(merger),
        graph_(merger.analysis_.graph),
        order_(merger.analysis_.order),
        aliases_(merger.aliases_),
        accesses_{&first, &second},
        loop_(loop) {}

  bool Run(const Test& test) {
    constexpr std::size_t kMostStates = 256;
    State state = {ClimberAt(accesses_[0]->port, false), ClimberAt(accesses_[1]->port, false)};
    while (true) {
      if (AtBranch(state[0]) || AtBranch(state[1])) {
        Expand(state);
        if (seen_.size() > kMostStates) return true;
      } else if (const BufferPair pair = PairOf(state); pair.shared_before || pair.shared_after) {
        if (test(pair)) return true;
      }
      if (open_.empty()) return false;
      state = open_.back();
      open_.pop_back();
    }
  }

 private:
  struct Climber {
    Port anchor;
    bool through = false;
    auto operator<=>(const Climber&) const = default;
  };
  using State = std::array<Climber, 2>;

  Climber ClimberAt(Port port, bool through) {
    if (!port.connected()) return {};
    return {merger_.Anchor(port, Side::kAfter), through || aliases_.Anchor(port) == merger_.result()};
  }

  bool AtBranch(const Climber& climber) const {
    return climber.anchor.connected() && !aliases_.IsOrigin(climber.anchor);
  }

  bool RunsEachTrip(NodeId id) const { return loop_ != kNone && order_.InWrapper(id, loop_); }

  void Expand(const State& state) {
    const auto height = [&](const Climber& climber) {
      return AtBranch(climber) ? order_.position(order_.ExitOf(climber.anchor.node)) : 0;
    };
    const std::size_t mover = height(state[0]) >= height(state[1]) ? 0 : 1;
    const std::size_t other = 1 - mover;
    const NodeId branch = state[mover].anchor.node;
    const bool one_choice = !RunsEachTrip(branch);
    for (const BodyId body : graph_.bodies(branch)) {
      if (Excludes(*accesses_[other], branch, body) && one_choice) continue;
      State next = state;
      const bool both = one_choice && state[other].anchor.node == branch;
      if (Enter(next[mover], body) && (!both || Enter(next[other], body)) && seen_.insert(next).second) {
        open_.push_back(next);
      }
    }
  }

  bool Excludes(const Access& access, NodeId branch, BodyId body) const {
    return order_.InWrapper(access.event, branch) && !order_.InBody(access.event, body);
  }

  // False if the branch returns no tensor there, which is then a buffer of its own.
  bool Enter(Climber& climber, BodyId body) {
    const Use returned = graph_.returned(body, climber.anchor.index);
    if (returned.node == kNone || !graph_.source(returned).connected()) return false;
    climber = ClimberAt(graph_.source(returned), climber.through);
    return true;
  }

  PathBuffer BufferOf(const Climber& climber, const Access& access) const {
    if (!climber.anchor.connected()) return {.lasting_before = access.index, .lasting_after = access.index};
    return {climber.anchor, climber.through,
            climber.through ? merger_.lasting() : aliases_.LastingOf(climber.anchor),
            merger_.LastingAfter(climber.anchor)};
  }

  BufferPair PairOf(const State& state) const {
    const PathBuffer a = BufferOf(state[0], *accesses_[0]);
    const PathBuffer b = BufferOf(state[1], *accesses_[1]);
    const auto same = [&](LastingId lasting_a, LastingId lasting_b, Port origin_a, Port origin_b) {
      return lasting_a == lasting_b &&
             (lasting_a != kNone || (origin_a == origin_b && !RunsEachTrip(origin_a.node)));
    };
    const auto until_then = [&](const PathBuffer& buffer) {
      return buffer.through ? merger_.result() : buffer.origin;
    };
    return {a, b, same(a.lasting_before, b.lasting_before, until_then(a), until_then(b)),
            same(a.lasting_after, b.lasting_after, a.origin, b.origin)};
  }

  Merger& merger_;
  const Graph& graph_;
  const Order& order_;
  Aliases& aliases_;
  std::array<const Access*, 2> accesses_;
  NodeId loop_;
  std::vector<State> open_;
  std::set<State> seen_;
};

Merger::Merger(Analysis& analysis, NodeId copy)
    : analysis_(analysis),
      aliases_(analysis.aliases),
      copy_(copy),
      source_(analysis.graph.source({copy, 0})),
      lasting_(aliases_.LastingOf(result())) {
  const std::uint32_t output = aliases_.first_output(result());
  if (output == kNone || analysis.graph.reuse().pairs.empty()) return;
  aliases_.AnyOrigin(
      source_,
      [&](Port origin) {
        if (aliases_.LastingIfFirstOutput(origin, output) != aliases_.LastingOf(origin))
          displaced_.push_back(origin);
        return false;
      },
      [&](Port anchor) { return aliases_.first_output(anchor) <= output; });
  std::ranges::sort(displaced_);
}

LastingId Merger::LastingAfter(Port origin) const {
  if (!std::ranges::binary_search(displaced_, origin)) return aliases_.LastingOf(origin);
  return aliases_.LastingIfFirstOutput(origin, aliases_.first_output(result()));
}

Port Merger::Anchor(Port port, Side side) {
  const Port anchor = aliases_.Anchor(port);
  return side == Side::kAfter && anchor == result() ? aliases_.Anchor(source_) : anchor;
}

LastingId Merger::SoleLastingAfter(Port port) {
  constexpr int kMostOrigins = 32;
  int origins = 0;
  std::optional<std::uint32_t> sole;
  bool through = false;
  const auto differs = [&](Port origin) {
    through = through || origin == result();
    if (origin == result()) return false;
    if (!sole) sole = LastingAfter(origin);
    return *sole == kNone || *sole != LastingAfter(origin) || ++origins > kMostOrigins;
  };
  if (aliases_.AnyOrigin(port, differs)) return kNone;
  return through && aliases_.AnyOrigin(source_, differs) ? kNone : sole.value_or(kNone);
}

bool Merger::AlwaysShared(Port a, Port b, Side side) {
  if (Anchor(a, side) == Anchor(b, side)) return true;
  const auto sole_lasting = [&](Port port) {
    return side == Side::kBefore ? aliases_.SoleLasting(port) : SoleLastingAfter(port);
  };
  const LastingId lasting = sole_lasting(a);
  return lasting != kNone && lasting == sole_lasting(b);
}

// No path runs both `r` and `w`:
//   m = TensorMove(f); i = If(x, f, m) { a = Data(1); r = Neg(a) } { b = Data(2); w = Scale(inout b) }
bool Merger::OnSomePath(const Access& first, const Access& second, NodeId loop, const Test& test) {
  if (loop == kNone && analysis_.order.Exclusive(first.event, second.event)) return false;
  return Search(*this, first, second, loop).Run(test);
}

bool Merger::SharingChanges(const Access& first, const Access& second) {
  return OnSomePath(first, second, kNone,
                    [](const BufferPair& pair) { return pair.shared_before != pair.shared_after; });
}

}  // namespace copyproof::maximal
