#include "fuzz/generate/exhaustive.h"

#include <algorithm>
#include <array>
#include <optional>
#include <set>
#include <span>
#include <tuple>
#include <vector>

#include "fuzz/choices.h"
#include "fuzz/generate/draft.h"
#include "reference/analysis/order.h"

namespace copyproof {
namespace {

// Counts through all sequences of choices, like an odometer whose wheels depend on those before them.
class EveryChoice final : public Choices {
 public:
  std::uint32_t Below(std::size_t bound) override {
    if (next_ == wheels_.size()) wheels_.push_back({0, bound});
    return wheels_[next_++].value;
  }

  bool Advance() {
    next_ = 0;
    while (!wheels_.empty() && ++wheels_.back().value == wheels_.back().bound) wheels_.pop_back();
    return !wheels_.empty();
  }

 private:
  struct Wheel {
    std::uint32_t value;
    std::size_t bound;
  };
  std::vector<Wheel> wheels_;
  std::size_t next_ = 0;
};

struct Letter {
  const char* type;
  std::uint32_t operands = 1;
  bool in_place = false;
  bool clobbers = false;
  bool stores = false;
  struct View {
    std::int64_t elements = 0;  // 0: the letter takes no part.
    std::optional<std::int64_t> offset;
    std::int64_t stride = 1;
  } view = {};
};

constexpr std::size_t kCoreLetters = 4;
constexpr std::array<Letter, 9> kLetters = {{{"TensorMove"},
                                             {"Transpose"},
                                             {.type = "InplaceRelu", .in_place = true},
                                             {"Reshape"},
                                             {.type = "TensorMove", .stores = true},
                                             {.type = "Transpose", .stores = true},
                                             {.type = "HcomAllReduce", .clobbers = true},
                                             {"MatMul", 2},
                                             {.type = "Assign", .operands = 2, .in_place = true}}};

constexpr std::array<Letter, 9> kPartLetters = {{{"TensorMove"},
                                                 {"Transpose"},
                                                 {.type = "InplaceRelu", .in_place = true},
                                                 {.type = "Assign", .operands = 2, .in_place = true},
                                                 {.type = "Slice", .view = {1, 0, 1}},
                                                 {.type = "Slice", .view = {1, 1, 1}},
                                                 {.type = "Slice", .view = {1, std::nullopt, 1}},
                                                 {.type = "Slice", .view = {2, 1, -1}},
                                                 {.type = "Slice", .view = {2, 0, 0}}}};

std::span<const Letter> Alphabet(const SmallGraphs& bounds) {
  if (bounds.parts) return kPartLetters;
  return std::span(kLetters).first(bounds.full_alphabet ? kLetters.size() : kCoreLetters);
}

TensorType Floats(std::int64_t elements) { return {"float", std::vector{elements}}; }

// Makes the graph that the choices spell, without options and control edges.
class Speller {
 public:
  Speller(const SmallGraphs& bounds, Choices& choices) : bounds_(bounds), choices_(choices) {}

  // Everything but the outputs. False if the graph is left out.
  bool SpellOperators() {
    tensors_ = {{draft_.AddData(kRoot, 0), 0}};
    if (bounds_.parts) TypeOf(tensors_[0]) = Floats(2);
    if (bounds_.full_alphabet && choices_.Below(2) == 1) {
      const NodeId variable = draft_.Add(kRoot, "s", "Variable", {});
      draft_.items[variable].node.name = "s";
      tensors_.push_back({variable, 0});
    }
    std::uint32_t count = choices_.Between(1, bounds_.operators);
    if (bounds_.wrapper) {
      const std::uint32_t before = choices_.Below(count + 1);
      const std::uint32_t within = choices_.Below(count - before + 1);
      if (!AddOperators(kRoot, before, tensors_) || !AddWrapper(within)) return false;
      count -= before + within;
    }
    const auto is_move = [&](const Draft::Item& item) {
      return item.node.type == kTensorMove || (bounds_.parts && item.node.type == "Assign");
    };
    return AddOperators(kRoot, count, tensors_) && std::ranges::any_of(draft_.items, is_move);
  }

  std::optional<Graph> SpellOutputs(Choices& choices) {
    std::vector<Port> outputs(bounds_.full_alphabet ? choices.Between(1, 2) : 1);
    for (Port& output : outputs) output = choices.Pick(tensors_);
    draft_.AddReturn(kRoot, std::move(outputs));
    std::set<NodeId> used;
    for (const Draft::Item& item : draft_.items) {
      for (const Port source : item.sources) used.insert(source.node);
    }
    for (NodeId id = 0; id < draft_.items.size(); ++id) {
      const std::string& type = draft_.items[id].node.type;
      if ((type == "Reshape" || type == "Slice" || type == "Variable") && !used.contains(id))
        return std::nullopt;
    }
    return draft_.Build();
  }

 private:
  TensorType& TypeOf(Port port) { return draft_.items[port.node].node.results[port.index].type; }

  // Of all the orders of one graph's nodes, the least by these keys has no node with a lower key than the
  // one before it: such a node cannot use that one, so the two could be swapped. The others can go.
  bool AddOperators(BodyId body, std::uint32_t count, std::vector<Port>& tensors) {
    std::tuple<Port, std::vector<Port>, std::uint32_t> last_key;
    for (; count > 0; --count) {
      const std::uint32_t number = choices_.Below(Alphabet(bounds_).size());
      const Letter& letter = Alphabet(bounds_)[number];
      std::vector<Port> operands(letter.operands);
      for (Port& operand : operands) operand = choices_.Pick(tensors);
      if (!letter.in_place && !std::ranges::is_sorted(operands)) return false;
      auto key = std::tuple(std::ranges::max(operands), operands, number);
      if (!std::get<1>(last_key).empty() && key < last_key) return false;
      last_key = std::move(key);
      const TensorType type = TypeOf(operands[0]);
      const auto& [elements, offset, stride] = letter.view;
      if (type != TypeOf(operands.back()) || (elements > 0 && stride != 0 && type != Floats(2))) return false;
      tensors.push_back({draft_.Add(body, "n", letter.type, std::move(operands)), 0});
      Node& node = draft_.items.back().node;
      node.results[0].type = elements > 0 ? Floats(elements) : type;
      if (elements > 0) node.part = Part{offset, std::vector{stride}};
      node.clobbers = letter.clobbers;
      if (letter.in_place) node.results[0].alias = 0;
      if (letter.stores) node.results[0].store = "s";
    }
    return true;
  }

  // An If selects by its one operand, and its other branch returns it. A While's condition returns slot 0.
  bool AddWrapper(std::uint32_t within) {
    const std::string_view type = choices_.Pick({"PartitionedCall", "If", "While"});
    const std::uint32_t slots = type == "While" && bounds_.full_alphabet ? choices_.Between(1, 2) : 1;
    std::vector<Port> operands(slots);
    for (Port& operand : operands) operand = choices_.Pick(tensors_);
    const NodeId wrapper = draft_.Add(kRoot, "c", std::string(type), operands, slots);
    draft_.items[wrapper].node.rebinds = type == "While" && bounds_.parts && choices_.Below(2) == 1;
    if (type != "PartitionedCall") {
      const BodyId other = draft_.AddBody(wrapper);
      draft_.AddReturn(other, {{draft_.AddData(other, 0), 0}});
    }
    const BodyId body = draft_.AddBody(wrapper);
    std::vector<Port> inner;
    for (std::uint32_t k = 0; k < slots; ++k) {
      inner.push_back({draft_.AddData(body, k), 0});
      tensors_.push_back({wrapper, k});
      TypeOf(inner[k]) = TypeOf({wrapper, k}) = TypeOf(operands[k]);
    }
    if (!AddOperators(body, within, inner)) return false;
    std::vector<Port> results(slots);
    for (Port& result : results) result = choices_.Pick(inner);
    if (TypeOf(results[0]) != TypeOf(inner[0])) return false;
    draft_.AddReturn(body, std::move(results));
    return true;
  }

  const SmallGraphs& bounds_;
  Choices& choices_;
  Draft draft_;
  std::vector<Port> tensors_;
};

// The edges between operators and wrappers that no path joins, and those into a call or a call's NetOutput,
// which add order even beside a path.
std::vector<ControlEdge> EdgesThatAddOrder(const Graph& graph) {
  analysis::Order order(graph);
  std::vector<ControlEdge> edges;
  for (const NodeId to : graph.Nodes()) {
    const bool returns = graph.role(to) == Role::kReturn;
    const bool in_call = graph.body_of(to) != kRoot && graph.role(graph.wrapper_of(to)) == Role::kCall;
    if (graph.operand_count(to) == 0 || (returns && !in_call)) continue;
    for (const NodeId from : graph.NodesIn(graph.body_of(to))) {
      if (from >= to || graph.operand_count(from) == 0) continue;
      const bool joined = order.Leads(from, to);
      if (!joined || graph.role(to) == Role::kCall) edges.push_back({from, to});
      if (!joined && !returns) edges.push_back({to, from});
    }
  }
  return edges;
}

void VisitVariants(Graph& graph, const std::function<void(const Graph&)>& visit) {
  std::vector<Reuse> reuses = {{}, {.donated = {0}}};
  for (std::uint32_t output = 0; output < graph.output_count(); ++output)
    reuses.push_back({.pairs = {{0, output}}});
  const std::vector<ControlEdge> edges = EdgesThatAddOrder(graph);
  for (const Reuse& reuse : reuses) {
    Options options;
    reuse.WriteTo(options);
    graph.SetOptions(std::move(options));
    if (!graph.Finish()) throw InternalError("the enumeration made an invalid graph");
    visit(graph);
    for (const ControlEdge edge : edges) {
      graph.AddControl(edge);
      visit(graph);
      graph.RemoveControl(edge);
    }
  }
}

}  // namespace

void ForEachSmallGraph(const SmallGraphs& bounds, const std::function<void(const Graph&)>& visit) {
  EveryChoice choices;
  std::uint64_t count = 0;
  do {
    Speller speller(bounds, choices);
    if (!speller.SpellOperators() || count++ % bounds.shards != bounds.shard) continue;
    EveryChoice outputs;
    do {
      if (std::optional<Graph> graph = Speller(speller).SpellOutputs(outputs)) VisitVariants(*graph, visit);
    } while (outputs.Advance());
  } while (choices.Advance());
}

}  // namespace copyproof
