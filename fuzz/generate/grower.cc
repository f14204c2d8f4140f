#include "fuzz/generate/grower.h"

#include <algorithm>
#include <array>
#include <utility>

#include "graph/attribute_names.h"

namespace copyproof {
namespace {

// Operands come from this many of the latest tensors, so that a large graph is as knotted as a small one.
constexpr std::size_t kWindow = 16;
constexpr std::uint32_t kMaxBodyNodes = 10;

template <typename T>
T PickRecent(const std::vector<T>& items, std::size_t window, Choices& choices) {
  return items[items.size() - 1 - choices.Below(std::min(items.size(), window))];
}

}  // namespace

Mix::Mix(const Profile& profile, Choices& choices) : choices_(choices) {
  const std::uint32_t breadth = choices.Pick(std::array{30U, 50U, 75U});
  for (const Feature feature : profile.features) {
    if (choices.Percent(breadth)) weights_[feature] = choices.Between(1, 3);
  }
  // Where nothing is written, nearly every copy is plainly safe.
  if (profile.features.contains(Feature::kWriters) && choices.Percent(50)) weights_[Feature::kWriters] = 3;
}

std::uint32_t Mix::weight(Feature feature) const {
  const auto found = weights_.find(feature);
  return found == weights_.end() ? 0 : found->second;
}

void AddLayoutAttribute(Node& node, Choices& choices) {
  const auto memory_types = [&](std::size_t ports) {
    std::vector<std::int64_t> types(ports);
    for (std::int64_t& type : types) type = choices.Pick(std::array{0, 2, 17, 17, 65537});
    return types;
  };
  switch (choices.Below(6)) {
    case 0:
    case 1:
      return node.attributes.Set(
          choices.Pick(std::array{attr::kContinuousInput, attr::kContinuousOutput,
                                  attr::kNoPaddingContinuousInput, attr::kNoPaddingContinuousOutput}),
          true);
    case 2:
      return node.attributes.Set(attr::kInputMemoryType, memory_types(node.operands.size()));
    case 3:
      return node.attributes.Set(attr::kOutputMemoryType, memory_types(node.results.size()));
    case 4:
      return node.attributes.Set(attr::kKernelLibrary, std::string("ops_kernel_info_hccl"));
    default:
      if (!node.operands.empty()) node.operands[choices.Below(node.operands.size())].special_size = true;
  }
}

TensorType ArbitraryType(Choices& choices) {
  TensorType type{.dtype = choices.Pick({"float", "float16", "int8", "int64"})};
  type.shape.emplace(choices.Below(3));
  for (std::int64_t& size : *type.shape) size = choices.Pick(std::array{2, 16, 1024, 1024, -1});
  return type;
}

Grower::Grower(Draft& draft, BodyId body, Choices& choices, const Mix& mix)
    : draft_(draft), choices_(choices), mix_(mix), frames_{{.body = body}}, deep_(choices.Percent(15)) {
  for (NodeId id = 0; id < draft.items.size(); ++id) {
    const Draft::Item& item = draft.items[id];
    if (item.removed) continue;
    if (item.node.type == "Variable" || item.node.type == "RefData") storage_.push_back(item.node.name);
    if (item.body == body && item.node.type != "NetOutput") Offer(id);
  }
}

void Grower::Grow(std::uint32_t nodes, std::uint32_t max_depth) {
  frames_[0].quota = remaining_ = nodes;
  while (remaining_ > 0 || frames_.size() > 1) {
    if (remaining_ == 0 || frames_.back().quota == 0) {
      CloseBody();
      continue;
    }
    --remaining_;
    --frames_.back().quota;
    if (remaining_ == 0 && !has_move_) {
      AddTensorMove();
    } else {
      AddAny(frames_.size() <= max_depth);
    }
  }
}

// A copy is hard to judge when more happens to both its source and its destination, so operands favour them.
Port Grower::PickOperand() {
  const Frame& frame = frames_.back();
  if (mix_.Draw(Feature::kOddities, 1)) return {};
  const std::uint32_t way = choices_.Below(10);
  if (way < 3) return frame.tensors.back();
  if (way < 7 && !frame.near_copies.empty()) return PickRecent(frame.near_copies, 4, choices_);
  return PickRecent(frame.tensors, kWindow, choices_);
}

std::vector<Port> Grower::PickOperands(std::uint32_t count) {
  std::vector<Port> operands(count);
  for (Port& operand : operands) operand = PickOperand();
  return operands;
}

std::vector<Port> Grower::PickResults(std::uint32_t count) {
  std::vector<Port> unread = frames_.back().tensors;
  std::erase_if(unread,
                [&](Port port) { return followed_[port.node] || draft_.items[port.node].sources.empty(); });
  std::vector<Port> results(count);
  for (Port& result : results) {
    if (!unread.empty() && !choices_.Percent(30)) {
      std::swap(unread[unread.size() - 1 - choices_.Below(unread.size())], unread.back());
      result = unread.back();
      unread.pop_back();
    } else {
      result = PickOperand();
    }
    if (result.connected()) followed_[result.node] = true;
  }
  return results;
}

std::vector<NodeId> Grower::Sinks() const {
  std::vector<NodeId> sinks = frames_.back().nodes;
  std::erase_if(sinks, [&](NodeId id) { return followed_[id] || draft_.items[id].sources.empty(); });
  return sinks;
}

NodeId Grower::Add(std::string_view prefix, std::string type, std::vector<Port> sources,
                   std::uint32_t results) {
  Frame& frame = frames_.back();
  const NodeId id = draft_.Add(frame.body, prefix, std::move(type), std::move(sources), results);
  if (mix_.Draw(Feature::kControlEdges, results == 0 ? 33 : 8)) {
    draft_.items[id].after.push_back(PickRecent(frame.nodes, 6, choices_));
  }
  if (mix_.has(Feature::kShapes)) {
    for (Result& result : draft_.items[id].node.results) result.type = ArbitraryType(choices_);
  }
  Offer(id);
  return id;
}

void Grower::Offer(NodeId id) {
  Frame& frame = frames_.back();
  const Draft::Item& item = draft_.items[id];
  frame.nodes.push_back(id);
  for (std::uint32_t k = 0; k < item.node.results.size(); ++k) frame.tensors.push_back({id, k});
  followed_.resize(draft_.items.size());
  for (const NodeId from : item.after) followed_[from] = true;
  for (const Port source : item.sources) {
    if (source.connected()) followed_[source.node] = true;
  }
  if (item.node.type == kTensorMove && item.sources.size() == 1 && item.node.results.size() == 1) {
    has_move_ = true;
    if (item.sources[0].connected()) frame.near_copies.push_back(item.sources[0]);
    frame.near_copies.push_back({id, 0});
  }
}

// A result that shares a buffer with a tensor near a copy is near it too.
void Grower::NoteUse(NodeId id) {
  std::vector<Port>& near = frames_.back().near_copies;
  const auto is_near = [&](Port source) { return std::ranges::find(near, source) != near.end(); };
  if (std::ranges::any_of(draft_.items[id].sources, is_near)) near.push_back({id, 0});
}

void Grower::Decorate(NodeId id) {
  while (mix_.Draw(Feature::kLayout, 12)) AddLayoutAttribute(draft_.items[id].node, choices_);
}

void Grower::MaybeStore(NodeId id) {
  for (Result& result : draft_.items[id].node.results) {
    if (!mix_.Draw(Feature::kStores, 6)) continue;
    // A variable needs no node to be stored into.
    if (storage_.empty()) storage_.push_back(draft_.FreshName("s"));
    result.store = PickRecent(storage_, 3, choices_);
    if (choices_.Percent(30)) result.store_marker = StoreMarker::kRefVarSrcVarName;
  }
}

void Grower::AddAny(bool may_nest) {
  constexpr std::array kKinds = {
      Feature::kViews,          Feature::kOtherCopies,  Feature::kWriters,           Feature::kReuse,
      Feature::kClobbers,       Feature::kVariables,    Feature::kConstants,         Feature::kControlEdges,
      Feature::kBeyondModel,    Feature::kCalls,        Feature::kBranches,          Feature::kLoops,
      Feature::kWrites,         Feature::kTableWriters, Feature::kUnexplainedWrites, Feature::kParts,
      Feature::kRunTimeOffsets, Feature::kWriteBacks,   Feature::kRebindingLoops};
  const std::uint32_t nest = !may_nest ? 0 : deep_ ? 12 : 2;
  const std::array<std::uint32_t, kKinds.size()> scales = {2,    1,    3, 1, 1, 2, 1, 1, 2,   nest,
                                                           nest, nest, 2, 2, 1, 4, 1, 3, nest};
  std::vector<std::uint32_t> weights = {16, 10};
  for (std::size_t k = 0; k < kKinds.size(); ++k) weights.push_back(scales[k] * mix_.weight(kKinds[k]));
  const std::size_t drawn = choices_.Weighted(weights);
  if (drawn == 0) return AddTensorMove();
  if (drawn == 1) return AddOperator();
  switch (const Feature kind = kKinds[drawn - 2]) {
    case Feature::kViews:
      return AddView();
    case Feature::kOtherCopies:
      return AddOtherCopy();
    case Feature::kWriters:
      return AddInPlace(AliasMarker::kSharedName);
    case Feature::kReuse:
      return AddInPlace(AliasMarker::kReuseInput);
    case Feature::kClobbers:
      return AddClobber();
    case Feature::kWrites:
      return AddWrites();
    case Feature::kTableWriters:
      return AddTableWriter();
    case Feature::kUnexplainedWrites:
      return AddUnexplainedWrite();
    case Feature::kParts:
    case Feature::kRunTimeOffsets:
      AddPart(PickOperand());
      return;
    case Feature::kWriteBacks:
      return AddUpdate();
    case Feature::kVariables:
      return AddVariable();
    case Feature::kConstants:
      Add("k", choices_.Pick({"Const", "Constant", "ConstPlaceHolder", "FileConstant"}), {});
      return;
    case Feature::kControlEdges:
      Add("n", "NoOp", {}, 0);
      return;
    case Feature::kBeyondModel:
      return AddBeyondModel();
    default:
      return AddWrapper(kind);
  }
}

void Grower::AddTensorMove() {
  const NodeId id = Add("m", std::string(kTensorMove), PickOperands(1));
  draft_.items[id].node.pinned = mix_.Draw(Feature::kProtected, 6);
  draft_.items[id].node.converts = mix_.Draw(Feature::kConverts, 6);
  MaybeStore(id);
}

void Grower::AddOperator() {
  const std::uint32_t operands = 1 + choices_.Weighted(std::array{12U, 8U, 1U});
  const std::uint32_t results = mix_.Draw(Feature::kSeveralResults, 15) ? choices_.Between(2, 3) : 1;
  const char* type = results > 1     ? "Split"
                     : operands == 1 ? choices_.Pick({"Transpose", "Transpose", "Relu", "Neg", "Abs", "Sqrt"})
                     : operands == 2 ? choices_.Pick({"MatMul", "MatMul", "Add", "Sub", "Mul"})
                                     : "Concat";
  const NodeId id = Add("f", type, PickOperands(operands), results);
  MaybeStore(id);
  Decorate(id);
}

void Grower::AddView() {
  const char* type =
      choices_.Percent(50)
          ? choices_.Pick({"Bitcast", "Flatten", "FlattenV2", "ExpandDims", "ReFormat", "Squeeze",
                           "SqueezeV2", "SqueezeV3", "Unsqueeze", "UnsqueezeV2", "UnsqueezeV3"})
          : "Reshape";
  const bool reads_shape = type == std::string_view("Reshape") && mix_.Draw(Feature::kOddities, 15);
  NoteUse(Add("v", type, PickOperands(reads_shape ? 2 : 1)));
}

void Grower::AddOtherCopy() {
  const bool several = mix_.Draw(Feature::kSeveralResults, 20);
  const char* type =
      several ? "IdentityN" : choices_.Pick({"Identity", "ReadVariableOp", "MemcpyAsync", "MemcpyAddrAsync"});
  const NodeId id = Add("i", type, PickOperands(several ? 2 : 1), several ? 2 : 1);
  draft_.items[id].node.converts = mix_.Draw(Feature::kConverts, 6);
  MaybeStore(id);
  NoteUse(id);
}

void Grower::AddInPlace(AliasMarker marker) {
  const std::uint32_t operands = choices_.Between(1, 2);
  const std::uint32_t results = mix_.Draw(Feature::kSeveralResults, 10) ? 2 : 1;
  const bool shared = marker == AliasMarker::kSharedName;
  const char* type = results > 1     ? "ApplyMomentum"
                     : operands == 1 ? (shared ? "InplaceRelu" : "Cast")
                                     : choices_.Pick({"Assign", "ScatterUpdate", "Add"});
  const NodeId id = Add("w", type, PickOperands(operands), results);
  std::vector<Result>& made = draft_.items[id].node.results;
  made[0].alias = operands > 1 && choices_.Percent(15) ? 1 : 0;
  made[0].alias_marker = marker;
  if (results > 1 && choices_.Percent(60)) {
    made[1].alias = choices_.Below(operands);
    // Two results cannot both have one operand's name.
    made[1].alias_marker = made[1].alias == made[0].alias ? AliasMarker::kReuseInput : marker;
  }
  if (mix_.has(Feature::kOddities)) MaybeStore(id);
  Decorate(id);
  NoteUse(id);
}

void Grower::AddClobber() {
  const NodeId id = Add("h", "HcomAllReduce", PickOperands(choices_.Percent(25) ? 2 : 1));
  draft_.items[id].node.clobbers = true;
  MaybeStore(id);
  Decorate(id);
}

void Grower::AddWrites() {
  const std::uint32_t operands = choices_.Between(1, 3);
  const std::uint32_t results = choices_.Percent(25) ? 0 : 1;
  const char* type = operands == 2 && results == 1 && choices_.Percent(30) ? "Add" : "Update";
  const NodeId id = Add("w", type, PickOperands(operands), results);
  Node& node = draft_.items[id].node;
  const std::uint32_t written = choices_.Below(operands);
  node.operands[written].writes = true;
  if (const std::uint32_t other = choices_.Below(operands); other != written && choices_.Percent(50)) {
    if (results == 1 && choices_.Percent(50)) {
      node.results[0].alias = other;
    } else {
      node.operands[other].writes = true;
    }
  }
  MaybeStore(id);
  if (results > 0) NoteUse(id);
}

// One of each shape in the table: a written operand that is a result, one that is none, and both.
void Grower::AddTableWriter() {
  struct Writer {
    const char* type;
    std::uint32_t operands;
    std::uint32_t results;
  };
  const Writer writer = choices_.Pick(std::array{Writer{"ScatterUpdate", 2, 1}, Writer{"ScatterUpdate", 2, 0},
                                                 Writer{"AssignAdd", 2, 1}, Writer{"HcomAllReduce", 1, 1},
                                                 Writer{"ApplyAdam", 4, 1}, Writer{"ApplyMomentumD", 3, 2},
                                                 Writer{"ForeachMulListInplace", 1, 0}});
  const NodeId id = Add("w", writer.type, PickOperands(writer.operands), writer.results);
  MaybeStore(id);
  if (writer.results > 0) NoteUse(id);
}

void Grower::AddUnexplainedWrite() {
  switch (choices_.Below(4)) {
    case 0:
      return draft_.items[Add("b", "Update", PickOperands(1))].node.attributes.Set(attr::kReference, true);
    case 1:
      Add("b", "AssignVariableOp", PickOperands(2), 0);
      return;
    case 2:
      Add("b", "Update", PickOperands(1), 0);
      return;
    default:  // Nothing says where its list of written operands ends.
      Add("b", "ForeachMulListInplace", PickOperands(3), 0);
  }
}

void Grower::AddVariable() {
  const bool ordered = mix_.Draw(Feature::kOddities, 8);
  const char* type = choices_.Percent(10) ? "VariableV2" : "Variable";
  const NodeId id = Add("s", type, PickOperands(ordered ? 1 : 0));
  if (!storage_.empty() && choices_.Percent(60)) {
    const std::string name = PickRecent(storage_, 3, choices_);
    const auto has_name = [&](NodeId other) { return draft_.items[other].node.name == name; };
    if (name.starts_with('s') && std::ranges::none_of(draft_.scopes[frames_.back().body].items, has_name)) {
      draft_.items[id].node.name = name;
      return;
    }
  }
  storage_.push_back(draft_.items[id].node.name);
}

void Grower::AddBeyondModel() {
  switch (choices_.Below(5)) {
    case 0:
      Add("b", "PhonyConcat", PickOperands(2));
      return;
    case 1:
      Add("b", "PhonySplit", PickOperands(1), 2);
      return;
    case 2:
      Add("b", "Switch", PickOperands(2), 2);
      return;
    case 3:
      Add("b", "Merge", PickOperands(2), 2);
      return;
    default:
      Attributes& attributes = draft_.items[Add("b", "Concat", PickOperands(2))].node.attributes;
      for (const auto key : {attr::kNoTask, attr::kNoPaddingContinuousInput, attr::kOutputReuseInput}) {
        attributes.Set(key, true);
      }
  }
}

void Grower::AddWrapper(Feature kind) {
  const bool loop = kind == Feature::kLoops || kind == Feature::kRebindingLoops;
  std::uint32_t operands = 1 + choices_.Weighted(std::array{5U, 5U, loop ? 2U : 1U});
  std::uint32_t results = choices_.Between(1, 2);
  std::uint32_t bodies = 2;
  const char* type = choices_.Pick({"While", "While", "StatelessWhile"});
  if (kind == Feature::kCalls) {
    type = choices_.Pick({"PartitionedCall", "PartitionedCall", "StatefulPartitionedCall"});
    bodies = 1;
  } else if (kind == Feature::kBranches) {
    type = choices_.Pick({"If", "If", "StatelessIf", "Case", "Case"});
    if (type == std::string_view("Case")) bodies = choices_.Between(1, 3);
    ++operands;
  } else {
    results = operands;
  }
  const NodeId id = Add("c", type, PickOperands(operands), results);
  draft_.items[id].node.rebinds = kind == Feature::kRebindingLoops;
  NoteUse(id);
  OpenBody(id, bodies - 1);
}

bool Grower::IsLoop(NodeId wrapper) const { return draft_.items[wrapper].node.type.ends_with("While"); }

void Grower::OpenBody(NodeId wrapper, std::uint32_t to_follow) {
  const bool condition = IsLoop(wrapper) && to_follow == 1;
  const std::uint32_t most = std::min(deep_ ? remaining_ : (remaining_ + 1) / (to_follow + 1), kMaxBodyNodes);
  const std::uint32_t quota =
      condition && !choices_.Percent(25) ? 0 : choices_.Between(most > 1 ? 1 : 0, most);
  const BodyId body = draft_.AddBody(wrapper);
  frames_.push_back({.body = body, .quota = quota, .to_follow = to_follow});
  const auto operands = static_cast<std::uint32_t>(draft_.items[wrapper].sources.size());
  const bool selects = !IsLoop(wrapper) && !draft_.items[wrapper].node.type.ends_with("Call");
  for (std::uint32_t k = selects ? 1 : 0; k < operands; ++k) Offer(draft_.AddData(body, k));
  if (mix_.Draw(Feature::kOddities, 10)) Offer(draft_.AddData(body, choices_.Below(operands)));
}

void Grower::CloseBody() {
  const BodyId body = frames_.back().body;
  const std::uint32_t to_follow = frames_.back().to_follow;
  const NodeId wrapper = draft_.scopes[body].body.wrapper;
  const bool condition = IsLoop(wrapper) && to_follow == 1;
  std::vector<Port> results = PickResults(condition ? 1 : draft_.items[wrapper].node.results.size());
  for (std::size_t k = 0; k < results.size() && IsLoop(wrapper) && !condition; ++k) {
    if (choices_.Percent(20)) results[k] = frames_.back().tensors[k];  // The slot passes through.
  }
  const NodeId end = draft_.AddReturn(body, std::move(results));
  if (mix_.Draw(Feature::kControlEdges, 25)) draft_.items[end].after = Sinks();
  frames_.pop_back();
  if (to_follow > 0) OpenBody(wrapper, to_follow - 1);
}

}  // namespace copyproof
