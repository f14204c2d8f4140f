#include "reference/layout/layout.h"

#include <algorithm>
#include <array>
#include <set>
#include <span>
#include <utility>

#include <fmt/format.h>

#include "graph/attribute_names.h"

namespace copyproof {
namespace {

using enum Demand;

constexpr DemandSet kImmutable = SetOf({kConstant, kVariable});
constexpr DemandSet kJoinedOperands = SetOf({kContinuousOperand, kUnpaddedOperand});
constexpr DemandSet kJoinedResults = SetOf({kContinuousResult, kUnpaddedResult});
constexpr DemandSet kJoined = kJoinedOperands | kJoinedResults;

// The ports that would share an address, and the edges as the tests are to see them.
class Scene {
 public:
  // The graph is seen as if `deleted` were gone, unless that is kNone.
  Scene(const Graph& graph, BodyId own, NodeId deleted, std::span<const PortDemand> ports)
      : graph_(graph), own_(own), deleted_(deleted), ports_(ports) {}

  bool Always(Anchor, Anchor) const { return true; }

  bool GathersSeveralTensors(Anchor, Anchor unpadded) const {
    const std::vector<Port> origins = Origins(unpadded.node);
    return std::ranges::adjacent_find(origins, std::not_equal_to()) != origins.end();
  }

  bool InputsAreBoundAhead(Anchor, Anchor) const {
    return HasOption(graph_, "ge.buildGraphMode", "offline") ||
           graph_.body(own_).attributes.IsTrue(attr::kSingleOperator);
  }

  bool RootIsStatic(Anchor, Anchor) const { return IsStatic(graph_.body(kRoot)); }

  bool IsNotFedBy(Anchor output, Anchor joined) const { return Source(output).node != joined.node; }

  bool MemoryTypesDiffer(Anchor a, Anchor b) const {
    return SpecialMemoryType(graph_, a) != SpecialMemoryType(graph_, b);
  }

  bool IsInOrdinaryMemory(Anchor joined, Anchor) const { return SpecialMemoryType(graph_, joined) == 0; }

  // One block can serve both nodes only if, laid over each other, they agree wherever they overlap.
  bool BlocksDoNotLineUp(Anchor operand, Anchor result) const {
    const std::vector<Port> origins = Origins(operand.node);
    const auto first = std::ranges::find(origins, result.node, &Port::node);
    if (first == origins.end()) return true;
    std::int64_t index = std::int64_t{first->index} - (first - origins.begin());
    for (const Port origin : origins) {
      const bool overlaps = index >= 0 && index < graph_.result_count(result.node);
      if (overlaps != (origin.node == result.node) || (overlaps && origin.index != index)) return true;
      ++index;
    }
    return false;
  }

  bool TensorIsInTwoBlocks(Anchor, Anchor) const {
    return OneResultFeedsTwo(kJoinedOperands) || OneFeedsAnother(kJoinedOperands | SetOf({kResultOfJoiner}));
  }

  bool UnpaddedBlocksCross(Anchor a, Anchor b) const {
    const std::vector<Port> first = Sources(a.node);
    const std::vector<Port> second = Sources(b.node);
    return std::ranges::find_first_of(first, second) != first.end() &&
           std::ranges::search(first, second).empty() && std::ranges::search(second, first).empty() &&
           OneResultFeedsTwo(SetOf({kUnpaddedOperand}));
  }

  bool BlockIsSplitAgain(Anchor, Anchor) const {
    return OneFeedsAnother(kJoinedResults | SetOf({kOperandOfSplitter}));
  }

  bool SplitDoesNotFollowConcat(Anchor operand, Anchor result) const {
    return graph_.operand_count(result.node) == 0 || Source({result.node, 0}) != Port{operand.node, 0};
  }

  bool AddressesMove(Anchor a, Anchor b) const {
    const bool switches = ge::IsStreamSwitch(graph_.node(a.node)) || ge::IsStreamSwitch(graph_.node(b.node));
    return FeatureMemoryMoves(graph_, own_) ||
           (HasOption(graph_, "ge.exec.staticMemoryPolicy", "4") && switches);
  }

  // Two ports of one node are never tested, nor a result that is stored into the other port's node.
  bool IsExempt(const PortDemand& a, const PortDemand& b) const {
    if (a.anchor.node == b.anchor.node) return true;
    if (a.demand == kContinuousResult || b.demand == kContinuousResult) return false;
    return IsStoredInto(a.anchor, b.anchor.node) || IsStoredInto(b.anchor, a.anchor.node);
  }

 private:
  bool IsStoredInto(Anchor anchor, NodeId target) const {
    if (!anchor.is_result) return false;
    const Result& result = graph_.node(anchor.node).results[anchor.index];
    return result.store_marker == StoreMarker::kRefVarSrcVarName && result.store == graph_.node(target).name;
  }

  Port Source(Anchor operand) const {
    const Port source = graph_.source({operand.node, operand.index});
    return source.connected() && source.node == deleted_ ? graph_.source({deleted_, source.index}) : source;
  }

  std::vector<Port> Sources(NodeId id) const {
    std::vector<Port> sources(graph_.operand_count(id));
    for (std::uint32_t k = 0; k < sources.size(); ++k) sources[k] = Source({id, k});
    return sources;
  }

  // The sources, followed up through results that alias an operand. The count ends a Merge's cycle.
  std::vector<Port> Origins(NodeId id) const {
    std::vector<Port> origins = Sources(id);
    for (Port& port : origins) {
      for (std::uint32_t steps = 0; port.connected() && steps < graph_.node_limit(); ++steps) {
        const std::uint32_t operand = ge::AliasedOperand(graph_, port);
        if (operand == kNone || !Source({port.node, operand}).connected()) break;
        port = Source({port.node, operand});
      }
    }
    return origins;
  }

  bool OneResultFeedsTwo(DemandSet demands) const {
    std::set<Use> operands;
    std::set<Port> sources;
    for (const auto& [anchor, demand] : ports_) {
      if (!Contains(demands, demand) || !operands.insert({anchor.node, anchor.index}).second) continue;
      if (Source(anchor).connected() && !sources.insert(Source(anchor)).second) return true;
    }
    return false;
  }

  bool OneFeedsAnother(DemandSet demands) const {
    std::set<NodeId> nodes;
    for (const auto& [anchor, demand] : ports_) {
      if (Contains(demands, demand)) nodes.insert(anchor.node);
    }
    return std::ranges::any_of(nodes, [&](NodeId id) {
      return std::ranges::any_of(Sources(id), [&](Port source) { return nodes.contains(source.node); });
    });
  }

  const Graph& graph_;
  BodyId own_;
  NodeId deleted_;
  std::span<const PortDemand> ports_;
};

// A port with one of the `first` demands conflicts with a port with one of the `second`, if `holds`.
struct Clash {
  DemandSet first;
  DemandSet second;
  bool (Scene::*holds)(Anchor, Anchor) const;
  bool of_whole_symbol = false;  // `holds` looks at all the ports, and GE asks it only for the first pair.
};

constexpr std::array<Clash, 17> kClashes = {{
    {SetOf({kUserInput}), SetOf({kFixedAddress, kContinuousOperand, kContinuousResult, kSpecialMemory}),
     &Scene::Always},
    {SetOf({kUserOutput}), SetOf({kFixedAddress, kSpecialMemory}) | kJoinedResults, &Scene::Always},
    {kImmutable, SetOf({kContinuousOperand, kSpecialMemory}) | kJoinedResults, &Scene::Always},
    {SetOf({kContinuousOperand}), SetOf({kUnpaddedResult}), &Scene::Always},
    {SetOf({kContinuousResult}), SetOf({kUnpaddedOperand}), &Scene::Always},
    {SetOf({kUserInput}) | kImmutable, SetOf({kUnpaddedOperand}), &Scene::GathersSeveralTensors},
    {SetOf({kUserInput}), SetOf({kUnpaddedResult}), &Scene::InputsAreBoundAhead},
    {SetOf({kConstant}), SetOf({kUserOutput}), &Scene::RootIsStatic},
    {SetOf({kUserOutput}), kJoinedOperands, &Scene::IsNotFedBy},
    {SetOf({kSpecialMemory}), SetOf({kSpecialMemory}), &Scene::MemoryTypesDiffer},
    {kJoined, SetOf({kSpecialMemory}), &Scene::IsInOrdinaryMemory},
    {SetOf({kContinuousOperand}), SetOf({kContinuousResult}), &Scene::BlocksDoNotLineUp},
    {SetOf({kContinuousOperand}), kJoinedOperands, &Scene::TensorIsInTwoBlocks, true},
    {SetOf({kUnpaddedOperand}), SetOf({kUnpaddedOperand}), &Scene::UnpaddedBlocksCross, true},
    {kJoinedResults, kJoinedResults, &Scene::BlockIsSplitAgain, true},
    {SetOf({kUnpaddedOperand}), SetOf({kUnpaddedResult}), &Scene::SplitDoesNotFollowConcat},
    {SetOf({kFixedAddress}), SetOf({kFixedAddress, kSpecialMemory, kPlain}) | kImmutable | kJoined,
     &Scene::AddressesMove},
}};

std::optional<LayoutConflict> FindClash(const Scene& scene, const Clash& clash,
                                        std::span<const PortDemand> firsts,
                                        std::span<const PortDemand> seconds) {
  std::vector<PortDemand> partners(seconds.begin(), seconds.end());
  std::erase_if(partners, [&](const PortDemand& port) { return !Contains(clash.second, port.demand); });
  for (const PortDemand& a : firsts) {
    if (!Contains(clash.first, a.demand)) continue;
    for (const PortDemand& b : partners) {
      if (scene.IsExempt(a, b)) continue;
      if ((scene.*clash.holds)(a.anchor, b.anchor)) return LayoutConflict{a, b};
      if (clash.of_whole_symbol) return std::nullopt;
    }
  }
  return std::nullopt;
}

}  // namespace

std::string Describe(const Graph& graph, const LayoutConflict& conflict) {
  return fmt::format("'{}' {}, and '{}' {}", graph.node(conflict.first.anchor.node).name,
                     Describe(conflict.first.demand), graph.node(conflict.second.anchor.node).name,
                     Describe(conflict.second.demand));
}

Layout::Layout(const Graph& graph) : graph_(graph), symbols_(graph) {
  const auto note = [&](Anchor anchor) {
    const DemandSet demands = DemandsOf(graph, anchor, kNone);
    if (demands == 0) return;
    Demanding& symbol = demanding_[symbols_.SymbolOf(anchor)];
    symbol.demands |= demands;
    symbol.anchors.push_back(anchor);
  };
  for (const NodeId id : graph.Nodes()) {
    for (std::uint32_t k = 0; k < graph.operand_count(id); ++k) note(Anchor::Of(Use{id, k}));
    for (std::uint32_t k = 0; k < graph.result_count(id); ++k) note(Anchor::Of(Port{id, k}));
  }
}

std::optional<LayoutConflict> Layout::NewConflict(NodeId copy) { return Find(copy, /*only_new=*/true); }

std::optional<LayoutConflict> Layout::AnyConflict(NodeId copy) { return Find(copy, /*only_new=*/false); }

void Layout::NoteDeletion(NodeId copy) {
  for (std::uint32_t k = 0; k < graph_.result_count(copy); ++k) {
    const Anchor source = Anchor::Of(Use{copy, k});
    const Anchor destination = Anchor::Of(Port{copy, k});
    auto absorbed = demanding_.extract(symbols_.SymbolOf(destination));
    const std::uint32_t symbol = symbols_.Merge(source, destination);
    if (absorbed.empty()) continue;
    Demanding& kept = demanding_[symbol];
    Demanding& added = absorbed.mapped();
    if (kept.anchors.size() < added.anchors.size()) std::swap(kept, added);
    kept.demands |= added.demands;
    kept.anchors.insert(kept.anchors.end(), added.anchors.begin(), added.anchors.end());
  }
}

DemandSet Layout::DemandsOfSymbol(Anchor member) {
  const auto found = demanding_.find(symbols_.SymbolOf(member));
  return found == demanding_.end() ? 0 : found->second.demands;
}

bool Layout::CanConflict(Anchor source, Anchor destination) {
  if (symbols_.SymbolOf(source) == symbols_.SymbolOf(destination)) return false;
  const DemandSet demands = DemandsOfSymbol(source) | DemandsOfSymbol(destination) | SetOf({kPlain});
  return std::ranges::any_of(kClashes, [&](const Clash& clash) {
    return (demands & clash.first) != 0 && (demands & clash.second) != 0;
  });
}

std::vector<PortDemand> Layout::DemandsOn(Anchor member, BodyId own, bool with_plain_ports) {
  std::vector<PortDemand> ports;
  for (const Anchor anchor :
       with_plain_ports ? symbols_.Members(member) : demanding_[symbols_.SymbolOf(member)].anchors) {
    const DemandSet demands = graph_.contains(anchor.node) ? DemandsOf(graph_, anchor, own) : 0;
    for (unsigned bit = 0; demands >> bit != 0; ++bit) {
      if (Contains(demands, static_cast<Demand>(bit))) ports.push_back({anchor, static_cast<Demand>(bit)});
    }
  }
  return ports;
}

std::optional<LayoutConflict> Layout::Find(NodeId copy, bool only_new) {
  const Anchor source = Anchor::Of(Use{copy, 0});
  const Anchor destination = Anchor::Of(Port{copy, 0});
  if (!CanConflict(source, destination)) return std::nullopt;
  const BodyId own = graph_.body_of(copy);
  const bool with_plain_ports =
      Contains(DemandsOfSymbol(source) | DemandsOfSymbol(destination), kFixedAddress);
  const auto ports_of = [&](Anchor member) {
    std::vector<PortDemand> ports = DemandsOn(member, own, with_plain_ports);
    if (only_new) std::erase_if(ports, [&](const PortDemand& port) { return port.anchor.node == copy; });
    return ports;
  };
  const std::vector<PortDemand> above = ports_of(source);
  const std::vector<PortDemand> below = ports_of(destination);
  std::vector<PortDemand> all = above;
  all.insert(all.end(), below.begin(), below.end());
  const Scene scene(graph_, own, only_new ? copy : kNone, all);
  const auto had = [&](const Clash& clash, std::span<const PortDemand> side) {
    return FindClash(Scene(graph_, own, kNone, side), clash, side, side).has_value();
  };
  for (const Clash& clash : kClashes) {
    auto conflict = only_new ? FindClash(scene, clash, above, below) : FindClash(scene, clash, all, all);
    if (!conflict && only_new) conflict = FindClash(scene, clash, below, above);
    // One side can set two ports of the other against each other.
    if (!conflict && only_new && clash.of_whole_symbol && !had(clash, above) && !had(clash, below))
      conflict = FindClash(scene, clash, all, all);
    if (conflict) return conflict;
  }
  return std::nullopt;
}

}  // namespace copyproof
