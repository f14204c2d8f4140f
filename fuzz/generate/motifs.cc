#include "fuzz/generate/motifs.h"

#include <array>
#include <utility>
#include <vector>

#include "fuzz/generate/grower.h"
#include "graph/attribute_names.h"

namespace copyproof {
namespace {

class Motif {
 public:
  Motif(const Graph& graph, Port tensor, Choices& choices, Draft& draft)
      : graph_(graph), tensor_(tensor), body_(graph.body_of(tensor.node)), choices_(choices), draft_(draft) {}

  void Add() {
    constexpr std::array kFamilies = {&Motif::AddLongRun, &Motif::AddThreads, &Motif::AddRelay,
                                      &Motif::AddSharedSlots, &Motif::AddBlocks};
    (this->*kFamilies[choices_.Weighted(std::array{1U, 2U, 2U, 1U, 3U})])();
  }

 private:
  // A long run of accesses to one tensor, nearly all in order, as a cache has. The pass and the prover take
  // short cuts there that no small graph reaches.
  void AddLongRun() {
    if (choices_.Percent(50)) return AddFan();
    Port hub = choices_.Percent(30) ? Port{AddCopy(tensor_), 0} : tensor_;
    NodeId last = hub.node;
    const std::uint32_t length = choices_.Pick(std::array{14, 14, 24, 40, 80});
    const std::uint32_t writers = choices_.Pick(std::array{10, 70, 100});
    const bool threaded = choices_.Percent(25);  // Each writer takes the result of the one before it.
    const auto append = [&](NodeId id) {
      if (choices_.Below(2 * length) != 1) draft_.items[id].after.push_back(last);
      last = id;
    };
    std::vector<Port> copies;
    for (std::uint32_t step = 0; step < length; ++step) {
      if (choices_.Below(length) < 3) {
        append(AddCopy(hub));
        copies.push_back({last, 0});
      }
      while (!copies.empty() && choices_.Percent(70)) {
        append(AddAccess(copies.back(), choices_.Percent(20)));
        if (choices_.Percent(80)) copies.pop_back();
      }
      const bool writes = choices_.Percent(writers);
      append(AddAccess(hub, writes));
      if (writes && threaded) hub = {last, 0};
    }
    for (const Use use : graph_.uses(tensor_)) {
      if (choices_.Percent(70)) draft_.items[use.node].after.push_back(last);
    }
  }

  // Many writes to a copy, in a row that starts once its source has been read. A few stray from the row.
  void AddFan() {
    const Port source = {AddAccess(tensor_, false), 0};
    const Port copy = {AddCopy(source), 0};
    const Port view = {draft_.Add(body_, "v", "Reshape", {copy}), 0};
    NodeId last = AddAccess(source, false);
    for (int writes = 0; writes < 10; ++writes) {
      const bool strays = choices_.Percent(10);
      const NodeId id = AddAccess(strays && choices_.Percent(50) ? view : copy, true);
      if (!strays) draft_.items[id].after = {std::exchange(last, id)};
    }
  }

  // A litmus test: short threads that race on two buffers, so that what is seen of one tells about the other.
  void AddThreads() {
    const std::array cells = {choices_.Percent(30) ? tensor_ : AddBuffer(), AddBuffer()};
    for (std::uint32_t threads = choices_.Between(2, 3); threads > 0; --threads) {
      std::vector<NodeId> last;
      const auto append = [&](NodeId id) { draft_.items[id].after = std::exchange(last, {id}); };
      const std::uint32_t writers = choices_.Pick(std::array{0, 50, 100});
      std::vector<Port> copies;
      for (std::uint32_t steps = choices_.Between(2, 3); steps > 0; --steps) {
        const Port cell = choices_.Pick(cells);
        const bool writes = choices_.Percent(writers);
        if (writes || choices_.Percent(60)) {
          append(AddAccess(cell, writes));
        } else {
          append(AddCopy(cell));
          copies.push_back({last[0], 0});
        }
      }
      for (const Port copy : copies) append(AddAccess(copy, choices_.Percent(20)));
    }
  }

  // A loop that hands contents on from slot to slot, so that a wrong one shows only some trips later.
  void AddRelay() {
    const std::uint32_t slots = choices_.Between(2, 4);
    std::vector<Port> operands(slots);
    for (Port& operand : operands)
      operand = choices_.Percent(10) ? tensor_ : Port{AddAccess(tensor_, false), 0};
    const bool rebinds = choices_.Percent(40);
    const auto [loop, body, inner] = AddLoop(std::move(operands), rebinds);
    Profile profile = {.features = {Feature::kWriters, Feature::kViews, Feature::kControlEdges}};
    // A slot that rebinds can also bring a variable into a later trip.
    if (rebinds) profile.features.insert({Feature::kVariables, Feature::kStores, Feature::kWriteBacks});
    const Mix mix(profile, choices_);
    Grower grower(draft_, body, choices_, mix);
    grower.Grow(choices_.Between(2, 5), 0);
    std::vector<Port> returned = grower.PickResults(slots);
    for (std::uint32_t k = 1; k < slots; ++k) {
      if (choices_.Percent(60)) returned[k] = inner[k - 1];
    }
    draft_.AddReturn(body, std::move(returned));
    if (choices_.Percent(40)) AddAccess({loop, choices_.Below(slots)}, false);
  }

  // A loop that rebinds, two of whose slots can come to hold one buffer, at once or some trips later.
  void AddSharedSlots() {
    const std::array buffers = {AddBuffer(), AddBuffer(), AddBuffer()};
    std::vector<Port> operands(choices_.Between(2, 3));
    for (Port& operand : operands) operand = choices_.Pick(buffers);
    auto [loop, body, tensors] = AddLoop(operands, /*rebinds=*/true);
    const BodyId outer = std::exchange(body_, body);
    const NodeId copy = AddCopy(choices_.Pick(tensors));
    const NodeId writer = AddAccess({copy, 0}, true);
    const NodeId reader = AddAccess(choices_.Pick(tensors), false);
    body_ = outer;
    draft_.items[reader].after = {writer};
    tensors.insert(tensors.end(), {{writer, 0}, {reader, 0}});
    std::vector<Port> returned(operands.size());
    for (Port& result : returned) result = choices_.Pick(tensors);
    draft_.AddReturn(body, std::move(returned));
  }

  // Operators that ask for a layout, with copies between them.
  void AddBlocks() {
    std::vector<Port> tensors = {tensor_};
    std::vector<Port> block = {tensor_};
    for (std::uint32_t nodes = choices_.Between(2, 3); nodes > 0; --nodes) {
      std::vector<Port> operands = block;
      if (choices_.Percent(50)) {
        operands.resize(choices_.Between(1, 3));
        for (Port& operand : operands) operand = choices_.Pick(tensors);
      }
      for (Port& operand : operands) {
        if (choices_.Percent(10)) operand = {draft_.Add(body_, "v", "Reshape", {operand}), 0};
        if (choices_.Percent(50)) operand = {AddCopy(operand), 0};
      }
      block.resize(choices_.Between(1, 3));
      const char* type = choices_.Percent(10) ? "LabelSwitchByIndex" : "HcomAllToAll";
      const NodeId id = draft_.Add(body_, "f", type, std::move(operands), block.size());
      AskForALayout(draft_.items[id].node);
      for (std::uint32_t k = 0; k < block.size(); ++k) tensors.push_back(block[k] = {id, k});
    }
  }

  void AskForALayout(Node& node) {
    for (const auto& sides : {std::array{attr::kContinuousInput, attr::kNoPaddingContinuousInput},
                              std::array{attr::kContinuousOutput, attr::kNoPaddingContinuousOutput}}) {
      if (choices_.Percent(55)) node.attributes.Set(choices_.Pick(sides), true);
    }
    if (choices_.Percent(30)) AddLayoutAttribute(node, choices_);
    if (choices_.Percent(10)) node.results[0].alias = 0;
  }

  struct OpenLoop {
    NodeId loop;
    BodyId body;  // It holds only Data so far.
    std::vector<Port> slots;
  };

  OpenLoop AddLoop(std::vector<Port> operands, bool rebinds) {
    const auto slots = static_cast<std::uint32_t>(operands.size());
    const NodeId loop = draft_.Add(body_, "c", "While", std::move(operands), slots);
    draft_.items[loop].node.rebinds = rebinds;
    const BodyId condition = draft_.AddBody(loop);
    draft_.AddReturn(condition, {{draft_.AddData(condition, choices_.Below(slots)), 0}});
    OpenLoop open = {loop, draft_.AddBody(loop), {}};
    for (std::uint32_t k = 0; k < slots; ++k) open.slots.push_back({draft_.AddData(open.body, k), 0});
    return open;
  }

  Port AddBuffer() {
    return {choices_.Percent(50) ? draft_.Add(body_, "s", "Variable", {}) : AddAccess(tensor_, false), 0};
  }

  NodeId AddCopy(Port source) { return draft_.Add(body_, "m", std::string(kTensorMove), {source}); }

  NodeId AddAccess(Port source, bool writes) {
    const NodeId id = draft_.Add(body_, writes ? "w" : "f", writes ? "InplaceRelu" : "Transpose", {source});
    if (writes) draft_.items[id].node.results[0].alias = 0;
    return id;
  }

  const Graph& graph_;
  Port tensor_;
  BodyId body_;
  Choices& choices_;
  Draft& draft_;
};

}  // namespace

void AddMotif(const Graph& graph, Port tensor, Choices& choices, Draft& draft) {
  Motif(graph, tensor, choices, draft).Add();
}

}  // namespace copyproof
