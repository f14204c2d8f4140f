// The decisions of GE's production pass, its mistakes included: nothing here is an argument for safety.
// docs/ge.md states the rules, and the wrong deletions that they allow.
#include "reference/rules.h"

#include <algorithm>
#include <array>
#include <optional>
#include <unordered_map>

#include <fmt/format.h>

#include "graph/attribute_names.h"
#include "graph/traversal.h"
#include "reference/analysis/order.h"
#include "reference/ge/access.h"
#include "reference/ge/trace.h"
#include "reference/ge/walk.h"
#include "reference/layout/layout.h"

namespace copyproof::ge {
namespace {

using Reason = std::optional<std::string>;  // To keep the copy.

struct Candidate {
  NodeId copy = kNone;
  std::vector<Port> path;
  std::vector<Use> consumers;
  std::vector<ControlEdge> planned_edges;

  NodeId source() const { return path.back().node; }
};

bool IsSpecialSource(const Graph& graph, NodeId id) {
  const auto* variable = graph.node(id).attributes.Get<std::string>(attr::kRefVarSource);
  return IsVariableLike(graph, id) || IsConstLike(graph, id) || (variable != nullptr && !variable->empty());
}

std::vector<Port> Abridged(std::vector<Port> path) {
  std::erase_if(path, [](Port port) { return port.index == kNone; });
  constexpr std::size_t kEachEnd = Decision::kLongestPath / 2;
  if (path.size() > Decision::kLongestPath) path.erase(path.begin() + kEachEnd, path.end() - kEachEnd);
  path.shrink_to_fit();
  return path;
}

class GeRules final : public Rules {
 public:
  explicit GeRules(const Graph& graph)
      : graph_(graph), tracer_(graph), access_(graph), layout_(graph), order_(graph) {
    for (const NodeId id : graph.Nodes()) {
      ForEachPredecessor(graph, id, [&](NodeId from) {
        if (IsBackEdge(graph, from, id)) back_edges_.push_back({from, id});
      });
    }
  }

  Decision Decide(NodeId copy) override {
    Candidate candidate = {
        .copy = copy, .path = tracer_.Trace(copy), .consumers = graph_.uses({copy, 0}).ToVector()};
    Decision decision = {.copy = copy, .path = Abridged(candidate.path)};
    for (const auto& [id, rule] : kRules) {
      if (Reason reason = (this->*rule)(candidate)) {
        decision.rule = id;
        decision.reason = *std::move(reason);
        return decision;
      }
    }
    decision.fate = Fate::kDeleted;
    decision.rule = "ge-no-objection";
    decision.reason = fmt::format("GE's rules find nothing against sharing '{}'", Name(candidate.source()));
    decision.added_edges = std::move(candidate.planned_edges);
    return decision;
  }

  // Every predecessor is ordered before every successor, but not the producer before its new consumers.
  // Above 1000 such edges GE routes them through a NoOp, which gives the same order.
  Deletion Plan(const Graph& graph, const Decision& decision) override {
    Deletion deletion = {decision.copy, decision.added_edges};
    const NodeId producer = graph.source({decision.copy, 0}).node;
    std::vector<NodeId> consumers;
    for (const Use use : graph.uses({decision.copy, 0})) consumers.push_back(use.node);
    std::ranges::sort(consumers);
    const std::vector<NodeId> successors = Successors(graph, decision.copy);
    for (const NodeId from : Predecessors(graph, decision.copy)) {
      for (const NodeId to : successors) {
        const bool joined_by_data = from == producer && std::ranges::binary_search(consumers, to);
        if (!joined_by_data && from != to && !graph.HasControl({from, to}))
          deletion.edges.push_back({from, to});
      }
    }
    return deletion;
  }

  void BeforeDeletion(const Deletion& deletion) override {
    for (std::uint32_t k = 0; k < graph_.result_count(deletion.copy); ++k) {
      const Port source = graph_.source({deletion.copy, k});
      if (!source.connected()) continue;
      const auto listed = uses_beyond_reading_.find(graph_.port_number(source));
      if (listed != uses_beyond_reading_.end()) AddUsesBeyondReading({deletion.copy, k}, listed->second);
    }
  }

  void AfterDeletion(const Deletion& deletion) override {
    layout_.NoteDeletion(deletion.copy);
    for (const ControlEdge edge : deletion.edges) order_.AddControl(edge);
  }

  void Traverse(const Offer& offer) override { Walk(graph_, offer); }

 private:
  const std::string& Name(NodeId id) const { return graph_.node(id).name; }

  // What makes a consumer more than an operator that leaves its operand's address behind; or empty.
  std::string_view HowItPassesOn(Use use) const {
    if (graph_.role(use.node) == Role::kReturn) return "returns it";
    if (IsWrapper(graph_.role(use.node))) return "takes it into a subgraph";
    return Forwards(graph_, use) ? "passes its address on" : "";
  }

  Reason SourceIsFound(Candidate& candidate) {
    if (!candidate.path.empty()) return std::nullopt;
    return "its operand cannot be traced to a source, and GE would fail to compile the graph";
  }

  Reason SpecialSourceIsOnlyRead(Candidate& candidate) {
    const Node& source = graph_.node(candidate.source());
    if (IsMultiBranch(graph_, candidate.source()))
      return fmt::format("its source is the {} '{}'", source.type, source.name);
    if (!IsSpecialSource(graph_, candidate.source())) return std::nullopt;
    for (const Use use : candidate.consumers) {
      const std::string_view deed = access_.IsWritable(use) ? "may write it" : HowItPassesOn(use);
      if (deed.empty()) continue;
      return fmt::format("its source is the {} '{}', and '{}' {}", source.type, source.name, Name(use.node),
                         deed);
    }
    return std::nullopt;
  }

  Reason InputMayBeReused(Candidate& candidate) {
    const Node& source = graph_.node(candidate.source());
    if (!IsDataLike(graph_, candidate.source())) return std::nullopt;
    const Reuse& reuse = graph_.reuse();
    const auto pair = reuse.pairs.lower_bound({source.index, 0});
    const bool named =
        reuse.donated.contains(source.index) || (pair != reuse.pairs.end() && pair->first == source.index);
    if (named && graph_.role(candidate.source()) == Role::kInput) return std::nullopt;
    return fmt::format("its source is the input '{}', which neither reuse option names", source.name);
  }

  Reason PathIsNotShared(Candidate& candidate) {
    for (const Port port : candidate.path) {
      const Node& node = graph_.node(port.node);
      if (IsMultiBranch(graph_, port.node))
        return fmt::format("its operand comes through the {} '{}'", node.type, node.name);
      if (port.index == kNone) continue;
      if (HasUsedTwin(graph_, port))
        return fmt::format("two results of '{}' have its operand's address", node.name);
      if (graph_.uses(port).size() <= 1) continue;
      if (port != candidate.path.front())
        return fmt::format("'{}', further up, has other consumers", node.name);
      if (Reason reason = SiblingsAllow(candidate)) return reason;
    }
    return std::nullopt;
  }

  bool OnlyReads(Use use) const { return HowItPassesOn(use).empty() && !access_.IsWritable(use); }

  // The uses that do more than that, in their order. Some may be gone. Keeping the list spares each of n
  // copies of one tensor a look at all the others.
  const std::vector<Use>& UsesBeyondReading(Port port) {
    const auto [place, is_new] = uses_beyond_reading_.try_emplace(graph_.port_number(port));
    if (is_new) AddUsesBeyondReading(port, place->second);
    return place->second;
  }

  void AddUsesBeyondReading(Port port, std::vector<Use>& uses) const {
    for (const Use use : graph_.uses(port)) {
      if (!OnlyReads(use)) uses.push_back(use);
    }
  }

  // The siblings are the other consumers of the copy's operand.
  Reason SiblingsAllow(Candidate& candidate) {
    const auto is_sibling = [&](Use use) { return use.node != candidate.copy && graph_.contains(use.node); };
    for (const Use sibling : UsesBeyondReading(candidate.path.front())) {
      if (!is_sibling(sibling)) continue;
      if (const std::string_view deed = HowItPassesOn(sibling); !deed.empty()) {
        return fmt::format("'{}' also consumes its operand, and {}", Name(sibling.node), deed);
      }
      if (Reason reason = ConsumersReadBefore(sibling.node, candidate)) return reason;
    }
    if (std::ranges::none_of(candidate.consumers, [&](Use use) { return access_.IsWritable(use); }))
      return std::nullopt;
    std::vector<NodeId> readers;
    for (const Use use : graph_.uses(candidate.path.front())) {
      if (is_sibling(use) && OnlyReads(use)) readers.push_back(use.node);
    }
    return OrderReadersBeforeWriters(readers, candidate);
  }

  Reason ConsumersReadBefore(NodeId writer, const Candidate& candidate) const {
    for (const Use use : candidate.consumers) {
      if (Forwards(graph_, use) || access_.IsWritable(use) || !graph_.HasControl({use.node, writer})) {
        return fmt::format(
            "'{}' overwrites its operand, and '{}' is no plain reader with a control edge to it",
            Name(writer), Name(use.node));
      }
    }
    return std::nullopt;
  }

  // The first of `targets` that `from` is or leads to, or kNone. Unlike `Order`, GE follows back edges.
  NodeId FirstReached(NodeId from, std::span<const NodeId> targets) {
    std::vector<NodeId> starts = {from};
    for (std::size_t k = 0; k < starts.size(); ++k) {
      for (const auto [tail, head] : back_edges_) {
        if (std::ranges::count(starts, head) == 0 && order_.Leads(starts[k], tail)) starts.push_back(head);
      }
    }
    const auto reached = std::ranges::find_if(targets, [&](NodeId target) {
      return std::ranges::any_of(starts, [&](NodeId start) { return order_.Leads(start, target); });
    });
    return reached == targets.end() ? kNone : *reached;
  }

  Reason OrderReadersBeforeWriters(std::span<const NodeId> readers, Candidate& candidate) {
    for (const Use use : candidate.consumers) {
      if (!access_.IsWritable(use)) continue;
      if (const NodeId late = FirstReached(use.node, readers); late != kNone) {
        return fmt::format("'{}' may write its result, and '{}' cannot read its operand before that",
                           Name(use.node), Name(late));
      }
      for (const NodeId reader : readers) {
        if (!graph_.HasControl({reader, use.node})) candidate.planned_edges.push_back({reader, use.node});
      }
    }
    std::vector<ControlEdge>& edges = candidate.planned_edges;
    std::ranges::sort(edges);
    edges.erase(std::unique(edges.begin(), edges.end()), edges.end());
    return std::nullopt;
  }

  Reason AccessClassesMayMeet(Candidate& candidate) {
    const Port producer = candidate.path.front();
    const ResultClass result = access_.Of(producer);
    for (const Use use : candidate.consumers) {
      if (MayMeet(result, access_.Of(use))) continue;
      return fmt::format("GE's read/write table forbids handing '{}' to '{}'", Name(producer.node),
                         Name(use.node));
    }
    return std::nullopt;
  }

  Reason LayoutsAgree(Candidate& candidate) {
    const std::optional<LayoutConflict> conflict = layout_.AnyConflict(candidate.copy);
    if (!conflict) return std::nullopt;
    return fmt::format("one address cannot serve both sides: {}", Describe(graph_, *conflict));
  }

  static constexpr std::array<std::pair<std::string_view, Reason (GeRules::*)(Candidate&)>, 6> kRules = {{
      {"ge-trace", &GeRules::SourceIsFound},
      {"ge-source", &GeRules::SpecialSourceIsOnlyRead},
      {"ge-input", &GeRules::InputMayBeReused},
      {"ge-siblings", &GeRules::PathIsNotShared},
      {"ge-read-write", &GeRules::AccessClassesMayMeet},
      {"ge-layout", &GeRules::LayoutsAgree},
  }};

  const Graph& graph_;
  Tracer tracer_;
  AccessClasses access_;
  Layout layout_;
  analysis::Order order_;
  std::vector<ControlEdge> back_edges_;
  std::unordered_map<std::uint32_t, std::vector<Use>> uses_beyond_reading_;  // By port.
};

}  // namespace
}  // namespace copyproof::ge

std::unique_ptr<copyproof::Rules> copyproof::MakeGeRules(const Graph& graph) {
  return std::make_unique<ge::GeRules>(graph);
}
