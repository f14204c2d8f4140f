// The `maximal` rules: a copy goes unless two accesses conflict without it (conflict.h has the argument), or
// GE would put it back for the sake of layout.
#include "reference/rules.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include <fmt/format.h>

#include "graph/traversal.h"
#include "reference/layout/layout.h"
#include "reference/maximal/races.h"
#include "reference/maximal/search.h"

namespace copyproof {
namespace maximal {
namespace {

using Kind = Access::Kind;

// Equal sizes come in topological order, and unknown ones last.
std::vector<NodeId> LargestFirst(const Graph& graph, const Order& order, std::vector<NodeId> copies) {
  std::vector<std::tuple<std::uint64_t, std::uint32_t, NodeId>> keys;
  keys.reserve(copies.size());
  for (const NodeId copy : copies)
    keys.emplace_back(~graph.node(copy).results[0].type.Bytes().value_or(0), order.position(copy), copy);
  std::ranges::sort(keys);
  std::ranges::transform(keys, copies.begin(), [](const auto& key) { return std::get<2>(key); });
  return copies;
}

struct Tables {
  Tables(const Graph& graph, const SymbolTable& symbols)
      : analysis(graph, symbols), frontiers(analysis), search(analysis, frontiers), races(analysis) {}

  Analysis analysis;
  Frontiers frontiers;
  ConflictSearch search;
  Races races;
  bool edited = false;
  std::optional<Layout> layout;  // Made when a copy could go, which in the last round none can.
};

class MaximalRules final : public Rules {
 public:
  MaximalRules(const Graph& graph, const SymbolTable& symbols, bool add_edges, bool all_copies)
      : graph_(graph),
        symbols_(symbols),
        all_copies_(all_copies),
        orders_races_(add_edges),
        add_edges_(add_edges),
        tables_(std::in_place, graph, symbols) {}

  Decision Decide(NodeId copy) override {
    Decision decision{.copy = copy};
    std::optional<Objection> objection = ModelObjection(graph_, symbols_, copy);
    if (!objection) {
      decision.path = Path(graph_.source({copy, graph_.copied_operand({copy, 0})}));
      objection = Judge(decision);
    }
    decision.rule = objection->rule;
    decision.reason = std::move(objection->reason);
    return decision;
  }

  void BeforeDeletion(const Deletion& deletion) override {
    const NodeId copy = deletion.copy;
    const bool stored = !graph_.store({copy, 0}).empty();
    if (stored || (!CopiesOntoItself(copy) && Merger(tables_->analysis, copy).MovesLasting()))
      tables_->frontiers.ForgetAll();
    tables_->frontiers.BeforeDeletion(copy);
    tables_->analysis.aliases.FollowDeletion(copy);
    if (ChangesOtherTies(graph_, deletion)) {
      tables_->layout.reset();
    } else {
      tables_->layout->NoteDeletion(copy);
    }
    for (const ControlEdge edge : deletion.edges) tables_->analysis.order.AddControl(edge);
  }

  void AfterDeletion(const Deletion& /*deletion*/) override {
    tables_->frontiers.AfterDeletion();
    tables_->edited = true;
  }

  // Edges cost parallelism, so they are added only for the copies that stay without them.
  void Traverse(const Offer& offer) override {
    // The tables still list some writes that a deletion has removed, such as a copy-back that is no more.
    // With new ones for each round, the last round finds what a second run of the pass would.
    const auto renew = [&] {
      if (tables_->edited) tables_.emplace(graph_, symbols_);
    };
    renew();
    std::vector<NodeId> copies = LargestFirst(graph_, tables_->analysis.order, TensorMoves(graph_));
    const bool add_edges = std::exchange(add_edges_, false);
    OfferUntilNothingChanges(copies, offer, renew);
    // The other copies come second, so that none of them takes a TensorMove's chance.
    if (all_copies_) {
      std::vector<NodeId> others = Copies(graph_);
      std::erase_if(others, [&](NodeId id) { return IsTensorMove(graph_, id); });
      for (const NodeId copy : LargestFirst(graph_, Order(graph_), others)) copies.push_back(copy);
      OfferUntilNothingChanges(copies, offer, renew);
    }
    add_edges_ = add_edges;
    if (add_edges) OfferUntilNothingChanges(copies, offer, renew);
  }

 private:
  // By an alias, a pair or a store:
  //   s = Variable(); m = TensorMove(s) into s
  bool CopiesOntoItself(NodeId copy) {
    Aliases& aliases = tables_->analysis.aliases;
    const Port result{copy, 0};
    if (!aliases.IsOrigin(result)) return true;
    const LastingId lasting = aliases.LastingOf(result);
    if (lasting == kNone) return false;
    Merger merger(tables_->analysis, copy);
    return merger.AlwaysShared(result, merger.source(), Side::kBefore) && merger.displaced().empty();
  }

  // A pair gives its output's producer an address, which says nothing for a part or for a rebound slot.
  std::optional<Objection> UnplaceablePair(NodeId copy) {
    if (graph_.reuse().pairs.empty() || tables_->analysis.aliases.first_output({copy, 0}) == kNone) return {};
    const NodeId obstacle = Merger(tables_->analysis, copy).FindAboveSource([](NodeId) { return true; });
    const std::uint32_t output = obstacle == kNone ? kNone : tables_->search.PairedOutputOf(copy);
    if (output == kNone) return {};
    return Objection{"paired-output", fmt::format("output {} is in a pair, and would come through {} '{}'",
                                                  output, graph_.node(obstacle).type, Name(obstacle))};
  }

  // The rule that frees a write-back, if one does.
  //   m = Identity(x); back = Assign(inout x, m)
  //   back = Assign(inout f, x); return x
  std::optional<Objection> FreeWriteBack(NodeId copy) {
    Merger merger(tables_->analysis, copy);
    if (merger.AlwaysShared(merger.source(), graph_.source({copy, 1}), Side::kBefore))
      return Objection{"same-buffer", "its source and its destination are the same elements"};
    if (tables_->search.Approximation(copy) != nullptr) return {};
    if (tables_->search.ChangesNothing(merger))
      return Objection{"same-contents",
                       fmt::format("{} holds those contents already", Quote(graph_, merger.source()))};
    if (tables_->search.IsSeen(copy)) return {};
    return Objection{"never-read", "nothing looks at what it writes"};
  }

  Objection KeepWriteBack(NodeId copy) const {
    if (tables_->search.Approximation(copy) != nullptr)
      return Describe({Conflict::Kind::kApproximated}, copy);
    return {"lost-write",
            fmt::format("what it writes into {} could be missed", Quote(graph_, graph_.source({copy, 0})))};
  }

  // Sets the fate and the edges, and gives the rule that decides.
  Objection Judge(Decision& decision) {
    const NodeId copy = decision.copy;
    Objection permission{"same-buffer", "its source and its destination are one buffer"};
    EdgePlan plan(tables_->analysis, copy);
    if (graph_.role(copy) == Role::kWriteBack) {
      const std::optional<Objection> freed = FreeWriteBack(copy);
      if (!freed) return KeepWriteBack(copy);
      permission = *freed;
    } else if (const std::optional<Objection> objection = UnplaceablePair(copy)) {
      return *objection;
    } else if (!CopiesOntoItself(copy)) {
      Merger merger(tables_->analysis, copy);
      if (const auto conflict = tables_->search.Find(merger, add_edges_ ? &plan : nullptr))
        return Describe(*conflict, copy);
      permission = Permission(merger, plan.edges());
    }
    if (!tables_->layout) tables_->layout.emplace(graph_);
    if (const auto conflict = tables_->layout->NewConflict(copy)) {
      return {"layout", "GE would put it back: " + copyproof::Describe(graph_, *conflict)};
    }
    if (orders_races_ && tables_->search.Approximation(copy) == nullptr) {
      if (const auto race = tables_->races.OrderReadersFirst(copy, plan)) {
        permission.reason +=
            fmt::format("; {} raced with {}, and now runs first", Tell(race->read), Tell(race->write));
      }
    }
    decision.added_edges = plan.edges();
    decision.fate = Fate::kDeleted;
    return permission;
  }

  Objection Permission(const Merger& merger, const std::vector<ControlEdge>& edges) const {
    if (!edges.empty()) {
      const std::string others = edges.size() > 1 ? fmt::format(" (one of {} new edges)", edges.size()) : "";
      return {"new-order", fmt::format("nothing conflicts once '{}' runs before '{}'{}", Name(edges[0].from),
                                       Name(edges[0].to), others)};
    }
    const std::string source = Quote(graph_, merger.source());
    if (merger.MovesLasting()) {
      return {"harmless-move",
              fmt::format("nothing conflicts when {} takes over its place or its consumers", source)};
    }
    return {"no-conflict", fmt::format("no access to it conflicts with one to {}", source)};
  }

  Objection Describe(const Conflict& conflict, NodeId copy) const {
    const Access& first = conflict.first;
    const Access& second = conflict.second;
    const std::string_view when = conflict.across_trips ? " in an earlier trip" : "";
    switch (conflict.kind) {
      case Conflict::Kind::kStrayWrite:
        return {"stray-write", fmt::format("{} could see what {} writes{}", Tell(second), Tell(first), when)};
      case Conflict::Kind::kLostWrite:
        return {"lost-write",
                fmt::format("{} would no longer see what {} writes{}", Tell(second), Tell(first), when)};
      case Conflict::Kind::kOverlap:
        return {"overlap",
                fmt::format("{} would write a buffer that it also has on another port", Tell(first))};
      case Conflict::Kind::kRepeats:
        return {"overlap",
                fmt::format("{} would write a tensor that can list one element twice", Tell(first))};
      case Conflict::Kind::kOutputAlias:
        return {"output-alias",
                fmt::format("{} would be the buffer of {}", Tell(first),
                            second.kind == Kind::kFinal ? TellLasting(second.index) : Tell(second))};
      case Conflict::Kind::kApproximated:
        return {"beyond-model",
                "its contents are copied to or from a buffer that is beyond the memory model: " +
                    *tables_->search.Approximation(copy)};
      case Conflict::Kind::kTooLarge:
        break;
    }
    return {"too-large", "its buffers have more accesses than the rules compare"};
  }

  std::string Tell(const Access& access) const {
    if (access.kind == Kind::kOutput) return fmt::format("output {}", access.index);
    if (access.kind == Kind::kFinal) return fmt::format("the final state of {}", TellLasting(access.index));
    if (access.event == access.node) return fmt::format("'{}'", Name(access.node));
    return fmt::format("the {} of '{}'", access.kind == Kind::kRead ? "test" : "copy-back",
                       Name(access.node));
  }

  std::string TellLasting(LastingId lasting) const {
    const LastingBuffer& buffer = graph_.lasting_buffers()[lasting];
    if (buffer.kind == LastingBuffer::Kind::kInput) return fmt::format("input '{}'", buffer.name);
    return fmt::format("{} '{}'", buffer.kind == LastingBuffer::Kind::kVariable ? "variable" : "constant",
                       buffer.name);
  }

  // Up to where the buffer starts, to the part that is taken of it, or to the branch or loop that chooses it.
  std::vector<Port> Path(Port port) {
    const Port anchor = tables_->analysis.aliases.Anchor(port);
    std::vector<Port> path;
    for (; port != anchor && path.size() + 1 < Decision::kLongestPath;
         port = graph_.source(symbols_.flow().feeds(port)[0])) {
      path.push_back(port);
    }
    path.push_back(anchor);
    return path;
  }

  const std::string& Name(NodeId id) const { return graph_.node(id).name; }

  const Graph& graph_;
  const SymbolTable& symbols_;
  const bool all_copies_;
  const bool orders_races_;
  bool add_edges_;                // To free a copy.
  std::optional<Tables> tables_;  // Never empty.
};

}  // namespace
}  // namespace maximal

std::unique_ptr<Rules> MakeMaximalRules(const Graph& graph, const SymbolTable& symbols, bool add_edges,
                                        bool all_copies) {
  return std::make_unique<maximal::MaximalRules>(graph, symbols, add_edges, all_copies);
}

}  // namespace copyproof
