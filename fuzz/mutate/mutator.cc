#include "fuzz/mutate/mutator.h"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "fuzz/generate/draft.h"
#include "fuzz/generate/grower.h"
#include "fuzz/generate/motifs.h"
#include "fuzz/generate/ordering.h"
#include "fuzz/generate/parts.h"
#include "fuzz/mutate/edits.h"
#include "fuzz/reduce/simplifications.h"
#include "graph/attribute_names.h"
#include "graph/traversal.h"

namespace copyproof {
namespace {

constexpr int kTries = 16;

std::vector<Port> Tensors(const Graph& graph, BodyId body) {
  std::vector<Port> tensors;
  for (const NodeId id : graph.NodesIn(body)) {
    for (std::uint32_t k = 0; k < graph.result_count(id); ++k) tensors.push_back({id, k});
  }
  return tensors;
}

// Some operand in the body, if there is one, takes `tensor` instead.
void Consume(const Graph& graph, BodyId body, Port tensor, Choices& choices, Draft& draft) {
  std::vector<NodeId> nodes = graph.NodesIn(body);
  std::erase_if(nodes, [&](NodeId id) { return graph.operand_count(id) == 0; });
  if (nodes.empty()) return;
  std::vector<Port>& sources = draft.items[choices.Pick(nodes)].sources;
  sources[choices.Below(sources.size())] = tensor;
}

// Adds a wrapper on `operands`, and returns it. `fill` is given the body to fill and a tensor for each
// operand, and returns the results. Any other body passes the operands through.
NodeId Enclose(BodyId outer, std::vector<Port> operands, std::uint32_t results, Choices& choices,
               Draft& draft, const std::function<std::vector<Port>(BodyId, const std::vector<Port>&)>& fill) {
  const std::string_view type = choices.Pick({"PartitionedCall", "If", "While"});
  const std::uint32_t first = type == "If" ? 1 : 0;
  while (type == "While" && operands.size() < results) operands.push_back(operands[0]);
  if (first == 1) operands.insert(operands.begin(), operands[0]);
  const NodeId wrapper = draft.Add(outer, "c", std::string(type), operands, results);
  draft.items[wrapper].node.rebinds = type == "While" && choices.Percent(40);
  const std::uint32_t bodies = type == "PartitionedCall" ? 1 : 2;
  for (std::uint32_t place = 0; place < bodies; ++place) {
    const BodyId body = draft.AddBody(wrapper);
    std::vector<Port> tensors;
    for (std::uint32_t k = first; k < operands.size(); ++k) tensors.push_back({draft.AddData(body, k), 0});
    std::vector<Port> returned = place + 1 == bodies ? fill(body, tensors) : tensors;
    returned.resize(type == "While" && place == 0 ? 1 : results, tensors[0]);
    draft.AddReturn(body, std::move(returned));
  }
  return wrapper;
}

// Each of these changes the node `id`, or something near it.
class Mutation {
 public:
  Mutation(const Graph& graph, Choices& choices)
      : graph_(graph),
        choices_(choices),
        draft_(graph),
        id_(choices.Pick(graph.Nodes())),
        body_(graph.body_of(id_)) {}

  std::optional<Graph> Run() {
    constexpr std::array kWays = {
        &Mutation::Grow,     &Mutation::Grow,        &Mutation::Adorn,    &Mutation::Adorn,
        &Mutation::Simplify, &Mutation::Rewire,      &Mutation::Mark,     &Mutation::Retype,
        &Mutation::Reorder,  &Mutation::ChangeReuse, &Mutation::Wrap,     &Mutation::Confuse,
        &Mutation::Widen,    &Mutation::Configure,   &Mutation::TakePart, &Mutation::Shift};
    (this->*choices_.Pick(kWays))();
    return draft_.Build();
  }

 private:
  Node& node() { return draft_.items[id_].node; }

  void Grow() {
    if (Tensors(graph_, body_).empty()) return;
    const Profile profile = FullProfile(/*beyond_model=*/choices_.Percent(10));
    const Mix mix(profile, choices_);
    Grower grower(draft_, body_, choices_, mix);
    grower.Grow(choices_.Between(1, 3), 2);
    const Port tensor = grower.PickResults(1)[0];
    if (choices_.Percent(60)) Consume(graph_, body_, tensor, choices_, draft_);
  }

  void Adorn() {
    if (graph_.result_count(id_) > 0) AddMotif(graph_, {id_, 0}, choices_, draft_);
  }

  // An operand becomes a part of what it was.
  void TakePart() {
    if (node().operands.empty()) return;
    const std::uint32_t k = choices_.Below(node().operands.size());
    const NodeId view = draft_.Add(body_, "p", "Slice", {draft_.items[id_].sources[k]});
    draft_.items[view].node.part.emplace();
    draft_.items[id_].sources[k] = {view, 0};
  }

  // Each part may move by an element, or be chosen at run time. Each loop may change its kind.
  void Shift() {
    for (const NodeId id : graph_.Nodes()) {
      Node& shifted = draft_.items[id].node;
      if (graph_.role(id) == Role::kLoop && choices_.Percent(50)) shifted.rebinds = !shifted.rebinds;
      if (!shifted.part || !shifted.part->offset || !choices_.Percent(40)) continue;
      *shifted.part->offset += choices_.Percent(50) ? 1 : -1;
      if (choices_.Percent(20)) shifted.part->offset.reset();
    }
  }

  // A copy takes one more tensor.
  void Widen() {
    const std::vector<NodeId> copies = TensorMoves(graph_);
    if (copies.empty()) return;
    const NodeId copy = choices_.Pick(copies);
    const std::vector<Port> tensors = Tensors(graph_, graph_.body_of(copy));
    if (tensors.empty()) return;
    Draft::Item& item = draft_.items[copy];
    item.sources.push_back(choices_.Pick(tensors));
    item.node.operands.emplace_back();
    item.node.results.emplace_back();
    Consume(graph_, item.body, {copy, graph_.result_count(copy)}, choices_, draft_);
  }

  // The options and attributes that only GE's layout and read/write rules consult.
  void Configure() {
    constexpr std::array kOptions = {std::pair("ge.featureBaseRefreshable", "1"),
                                     std::pair("ge.buildGraphMode", "offline"),
                                     std::pair("ge.exec.staticMemoryPolicy", "4")};
    switch (choices_.Below(6)) {
      case 0:
      case 1:
        draft_.options.insert(choices_.Pick(kOptions));
        return;
      case 2:
        return draft_.scopes[body_].body.attributes.Set(choices_.Pick(attr::kOfBodies), true);
      case 3:
        if (body_ != kRoot)
          draft_.items[graph_.wrapper_of(id_)].node.attributes.Set(attr::kUnknownShape, true);
        return;
      case 4:
        return node().attributes.Set(
            attr::kKernelLibrary,
            std::string(choices_.Pick({"ops_kernel_info_hccl", "DNN_VM_CUSTOM_OP_STORE", "AIcoreEngine"})));
      default:
        if (graph_.role(id_) != Role::kOperator) return;
        node().type = "FrameworkOp";
        node().attributes.Set(attr::kOriginalType, std::string(choices_.Pick({"RefSwitch", "Unique"})));
    }
  }

  void Simplify() {
    const std::vector<Simplification> steps = Simplifications(graph_);
    if (!steps.empty()) choices_.Pick(steps)(draft_);
  }

  void Rewire() {
    const std::vector<Port> tensors = Tensors(graph_, body_);
    if (tensors.empty()) return;
    const Port tensor = choices_.Pick(tensors);
    const bool may_grow = graph_.role(id_) == Role::kOperator || id_ == graph_.return_node(kRoot);
    if (may_grow && choices_.Percent(50)) {
      draft_.items[id_].sources.push_back(tensor);
      node().operands.emplace_back();
    } else {
      Consume(graph_, body_, tensor, choices_, draft_);
    }
  }

  void Mark() {
    if (node().results.empty() || node().operands.empty()) return;
    Result& result = node().results[choices_.Below(node().results.size())];
    switch (choices_.Below(9)) {
      case 0:
        result.alias = choices_.Below(node().operands.size());
        result.alias_marker = choices_.Pick(std::array{AliasMarker::kSharedName, AliasMarker::kReuseInput});
        return;
      case 1: {
        const NodeId target = choices_.Pick(graph_.Nodes());
        const bool storage = graph_.role(target) == Role::kVariable || graph_.role(target) == Role::kInput;
        result.store = storage ? graph_.node(target).name : "stored";
        return;
      }
      case 2:
        node().clobbers = !node().clobbers;
        return;
      case 3:
        node().pinned = !node().pinned;
        return;
      case 4:
        result.type = ArbitraryType(choices_);
        return;
      case 5:
        return ToggleWrites();
      case 6:
        if (IsCopy(graph_.role(id_))) node().converts = !node().converts;
        return;
      case 7:  // An elementwise operator's result may then lie on this operand, and perhaps on no other.
        if (const Port source = choices_.Pick(draft_.items[id_].sources); source.connected())
          result.type = draft_.items[source.node].node.results[source.index].type = ArbitraryType(choices_);
        return;
      default:
        AddLayoutAttribute(node(), choices_);
    }
  }

  // The notation has one marker for an operand.
  void ToggleWrites() {
    const std::uint32_t k = choices_.Below(node().operands.size());
    if (node().clobbers || std::ranges::count(node().results, k, &Result::alias) > 0) return;
    node().operands[k].writes = !node().operands[k].writes;
  }

  void Retype() {
    if (IsWrapper(graph_.role(id_)) || node().operands.empty() || node().results.empty()) return;
    node().type =
        choices_.Pick({"TensorMove", "TensorMove", "Identity", "Reshape", "Squeeze", "Add", "Transpose",
                       "ScatterUpdate", "Assign", "ApplyAdam", "ForeachMulListInplace"});
  }

  // What files allow and no generator would think of, and where the judges' special cases lie.
  void Confuse() {
    const Node& other = graph_.node(choices_.Pick(graph_.Nodes()));
    switch (choices_.Below(9)) {
      case 0:  // Valid only if the other node is in another body.
        node().name = other.name;
        return;
      case 1:
        for (Result& result : node().results) result.store = other.name;
        return;
      case 2:
        if (node().type == "Data") node().type = "RefData";
        return;
      case 3:
        node().results.resize(choices_.Below(3));
        return;
      case 4:
        node().pinned = node().clobbers = true;
        return;
      case 5:
        if (!node().operands.empty()) draft_.EraseOperand({id_, choices_.Below(node().operands.size())});
        return;
      case 6:
        return StoreIntoAnotherData();
      case 7:
        return node().attributes.Set(attr::kReference, true);
      default:
        if (graph_.role(id_) == Role::kReturn) draft_.Remove(id_);
        if (graph_.role(id_) == Role::kParameter || graph_.role(id_) == Role::kInput)
          node().index = other.index;
    }
  }

  void StoreIntoAnotherData() {
    const BodyId body = choices_.Percent(70) ? kRoot : body_;
    const NodeId data = draft_.AddData(body, choices_.Percent(80) ? 0 : kNone);
    draft_.items[data].node.results.resize(choices_.Below(2));
    for (Result& result : node().results) result.store = draft_.items[data].node.name;
    if (body == body_) draft_.items[id_].after.push_back(data);
    choices_.Shuffle(draft_.scopes[body].items);
  }

  void Reorder() {
    for (const auto [from, to] : ArbitraryEdges(graph_, choices_, 1)) draft_.items[to].after.push_back(from);
    if (choices_.Percent(30)) choices_.Shuffle(draft_.scopes[body_].items);
  }

  void ChangeReuse() {
    const std::uint32_t input = choices_.Below(3);
    const std::uint32_t way = choices_.Below(10);  // Two in ten do both.
    if (way < 5) draft_.reuse.donated.insert(input);
    if (way >= 3) draft_.reuse.pairs.emplace(input, choices_.Below(3));
  }

  void Wrap() {
    const std::uint32_t results = graph_.result_count(id_);
    if (graph_.operand_count(id_) == 0 || results == 0 || graph_.role(id_) == Role::kInput) return;
    const auto fill = [&](BodyId body, std::vector<Port> tensors) {
      tensors.resize(graph_.operand_count(id_));
      draft_.SetSources(id_, std::move(tensors));
      draft_.MoveTo(id_, body);
      std::vector<Port> returned;
      for (std::uint32_t k = 0; k < results; ++k) returned.push_back({id_, k});
      return returned;
    };
    const NodeId wrapper = Enclose(body_, draft_.items[id_].sources, results, choices_, draft_, fill);
    draft_.items[wrapper].after = std::exchange(draft_.items[id_].after, {});
    for (const NodeId other : graph_.NodesIn(body_)) {
      std::ranges::replace(draft_.items[other].after, id_, wrapper);
      for (Port& source : draft_.items[other].sources) {
        if (source.node == id_) source.node = wrapper;
      }
    }
  }

  const Graph& graph_;
  Choices& choices_;
  Draft draft_;
  NodeId id_;
  BodyId body_;
};

// Copies the guest's nodes into `into`, with `inputs` for its inputs, and returns its outputs.
std::vector<Port> Graft(const Graph& guest, BodyId into, const std::vector<Port>& inputs, Draft& draft) {
  Draft graft(guest);
  const auto offset = static_cast<NodeId>(draft.items.size());
  std::vector<BodyId> bodies(guest.body_limit(), into);
  for (NodeId id = 0; id < guest.node_limit(); ++id) {
    Draft::Item& item = graft.items[id];
    for (Port& source : item.sources) source.node += source.connected() ? offset : 0;
    for (NodeId& from : item.after) from += offset;
    if (guest.role(id) != Role::kVariable) item.node.name = draft.FreshName("g");
    item.bodies.clear();
    const BodyId body = bodies[item.body];
    draft.items.push_back(std::move(item));
    draft.MoveTo(offset + id, body);
    for (const BodyId inner : guest.bodies(id)) bodies[inner] = draft.AddBody(offset + id);
    if (guest.role(id) == Role::kInput)
      draft.Remove(offset + id, {inputs[guest.node(id).index % inputs.size()]});
  }
  if (guest.return_node(kRoot) == kNone) return {};
  draft.Remove(offset + guest.return_node(kRoot));
  return draft.items[offset + guest.return_node(kRoot)].sources;
}

std::optional<Graph> Splice(const Graph& host, const Graph& guest, Choices& choices) {
  const BodyId body = host.body_of(choices.Pick(host.Nodes()));
  const std::vector<Port> tensors = Tensors(host, body);
  if (tensors.empty()) return std::nullopt;
  Draft draft(host);
  const std::vector<Port> inputs = {choices.Pick(tensors), choices.Pick(tensors)};
  const auto graft = [&](BodyId into, const std::vector<Port>& from) {
    return Graft(guest, into, from, draft);
  };
  const std::vector<Port> outputs =
      choices.Percent(50) ? std::vector<Port>{{Enclose(body, inputs, 2, choices, draft, graft), 0}}
                          : graft(body, inputs);
  if (!outputs.empty()) Consume(host, body, outputs[0], choices, draft);
  return draft.Build();
}

// Most results get parts that fit, and are made free of races, which is how most real graphs are.
Graph FirstValid(const Graph& original, Choices& choices,
                 const std::function<std::optional<Graph>()>& attempt) {
  if (original.Nodes().empty()) return Generate(choices, FullProfile());
  for (int tries = 0; tries < kTries; ++tries) {
    std::optional<Graph> graph = attempt();
    if (!graph) continue;
    if (HasVaguePart(*graph) && !choices.Percent(10))
      graph = WithFittingParts(*graph, choices, Mix(FullProfile(), choices));
    if (choices.Percent(40)) return *std::move(graph);
    Graph ordered = *graph;
    for (const ControlEdge edge : EdgesAgainstRaces(*graph)) ordered.AddControl(edge);
    return ordered.Finish() ? ordered : *graph;  // A Switch/Merge loop has no order to follow.
  }
  return original;
}

}  // namespace

Graph Mutate(const Graph& graph, Choices& choices) {
  return FirstValid(graph, choices, [&]() -> std::optional<Graph> {
    if (choices.Percent(10)) return Draft(EditArbitrarily(graph, choices)).Build();
    return Mutation(graph, choices).Run();
  });
}

Graph CrossOver(const Graph& host, const Graph& guest, Choices& choices) {
  return FirstValid(host, choices, [&] { return Splice(host, guest, choices); });
}

}  // namespace copyproof
