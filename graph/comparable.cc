// The judges compare contents, which have no type. So what a change does to types is held here.
#include "graph/comparable.h"

#include <algorithm>
#include <array>
#include <optional>

#include <fmt/format.h>

#include "graph/operand_types.h"
#include "graph/parts.h"
#include "graph/size_resolver.h"
#include "graph/stated_type.h"

namespace copyproof {
namespace {

// Where an operand comes from, copies aside. `layout` speaks for one that converts.
struct Origin {
  Port port;
  bool written_back = false;
};

Origin OriginOf(const Graph& graph, Use use) {
  constexpr int kLongestChain = 64;
  Origin origin = {graph.source(use)};
  Port& port = origin.port;
  for (int copies = 0; copies < kLongestChain && port.connected() && IsCopy(graph.role(port.node));
       ++copies) {
    origin.written_back = origin.written_back || graph.role(port.node) == Role::kWriteBack;
    port = graph.source({port.node, port.index});
  }
  return origin;
}

// A view or a write-back has another tensor's contents under a type of its own. With
// `i = Bitcast(f) -> int32[4]`, `Abs(i)` is not `Abs(f)`. Sets `doubted` where the files do not say.
std::optional<std::string> DifferentOperand(const Graph& a, Use in_a, const Graph& b, Use in_b,
                                            const Matching& matching, bool& doubted) {
  const Origin was = OriginOf(a, in_a);
  const Origin is = OriginOf(b, in_b);
  if (!was.port.connected() || !is.port.connected() ||
      Port{matching.in_after[was.port.node], was.port.index} == is.port)
    return std::nullopt;
  const bool viewed = a.role(was.port.node) == Role::kView || b.role(is.port.node) == Role::kView;
  if (!viewed && !was.written_back && !is.written_back) return std::nullopt;
  const TensorType* old_type = StatedOperandType(a.node(in_a.node), in_a.index);
  const TensorType* new_type = StatedOperandType(b.node(in_b.node), in_b.index);
  if (old_type == nullptr || new_type == nullptr) {
    old_type = NearestType(a, was.port);
    new_type = NearestType(b, is.port);
  }
  if (a.role(in_a.node) == Role::kView && in_a.index == 0) {
    // A view that states its own type hides its operand's.
    const TensorType* own = StatedType(a.node(in_a.node), 0);
    if (IsComplete(own)) return std::nullopt;
    const bool casts = old_type != nullptr && new_type != nullptr && (own == nullptr || own->dtype.empty()) &&
                       !old_type->dtype.empty() && !new_type->dtype.empty() &&
                       old_type->dtype != new_type->dtype;
    if (!casts && Contradict(old_type, new_type)) old_type = nullptr;
  }
  if (Contradict(old_type, new_type))
    return fmt::format("the type of operand {}, {} and {}", in_a.index, Spelling(*old_type),
                       Spelling(*new_type));
  const bool untyped = old_type == nullptr && new_type == nullptr;
  doubted = doubted || (!(IsComplete(old_type) && IsComplete(new_type)) && (viewed || !untyped));
  return std::nullopt;
}

// No kernel can make `t = Add(f, y) -> float[1024]` in the buffer of an `f` that is a float[1].
std::optional<std::string> Misplaced(const Graph& a, Port in_a, const Graph& b, Port in_b) {
  const Use operand = {in_b.node, b.aliased_operand(in_b)};
  if (operand.index == a.aliased_operand(in_a) && a.store(in_a) == b.store(in_b)) return std::nullopt;
  const NodeId holder = b.lasting(in_b) == kNone ? kNone : b.lasting_buffers()[b.lasting(in_b)].node;
  const TensorType* place = nullptr;
  if (holder != kNone && b.result_count(holder) > 0) place = StatedType(b.node(holder), 0);
  if (operand.index != kNone) place = NearestType(b, operand);
  bool fits = operand.index == kNone || !b.elementwise(in_b.node) || b.admits_result(operand);
  for (const TensorType* type :
       {StatedType(a.node(in_a.node), in_a.index), StatedType(b.node(in_b.node), in_b.index)}) {
    if (place != nullptr && type != nullptr && place->Bytes() && place->Bytes() < type->Bytes()) fits = false;
  }
  if (fits) return std::nullopt;
  return fmt::format("the place of result {}, which does not fit the new one", in_b.index);
}

std::optional<std::string> Difference(const Graph& a, NodeId in_a, const Graph& b, Matching& matching) {
  const NodeId in_b = matching.in_after[in_a];
  const std::optional<Part>& part = a.node(in_a).part;
  if (part && !part->offset && WindowOf(a, in_a) != WindowOf(b, in_b)) return "the offsets that it can have";
  for (std::uint32_t k = 0; k < std::min(a.result_count(in_a), b.result_count(in_b)); ++k) {
    if (auto difference = Misplaced(a, {in_a, k}, b, {in_b, k})) return difference;
  }
  if (IsCopy(a.role(in_a))) return std::nullopt;
  bool doubted = false;
  for (std::uint32_t k = 0; k < std::min(a.operand_count(in_a), b.operand_count(in_b)); ++k) {
    if (auto difference = DifferentOperand(a, {in_a, k}, b, {in_b, k}, matching, doubted)) return difference;
  }
  if (doubted) matching.retyped.push_back(in_a);
  return std::nullopt;
}

}  // namespace

Expected<Comparable> Comparable::Make(const Graph& before, const Graph& after) {
  Expected<Matching> matching = Match(before, after);
  if (!matching) return tl::unexpected(matching.error());
  Comparable pair;
  pair.before_ = &before;
  pair.after_ = &after;
  pair.matching = *std::move(matching);
  if (const Expected<void> shared = pair.ShareKnowledge(); !shared) return tl::unexpected(shared.error());
  for (const NodeId id : before.Nodes()) {
    if (pair.matching.in_after[id] == kNone) continue;
    if (const auto difference = Difference(pair.before(), id, pair.after(), pair.matching))
      return Fail(
          fmt::format("node '{}' differs between the graphs in {}", before.node(id).name, *difference));
  }
  return pair;
}

Expected<void> Comparable::ShareKnowledge() {
  std::vector<NodeId> disputed = before_->Nodes();
  std::erase_if(disputed, [&](NodeId id) {
    return matching.in_after[id] == kNone || before_->role(id) == after_->role(matching.in_after[id]);
  });
  const bool parts = before_->has_parts() || after_->has_parts();
  if (disputed.empty() && !parts) return {};

  const std::array amended = {std::make_shared<Graph>(*before_), std::make_shared<Graph>(*after_)};
  for (const std::shared_ptr<Graph>& graph : amended) graph->FreezeEffects();
  for (const NodeId id : disputed) {
    amended[0]->TreatAsOperator(id);
    amended[1]->TreatAsOperator(matching.in_after[id]);
  }
  if (const auto invalid = parts ? ResolveSizesTogether(*amended[0], *amended[1], matching) : std::nullopt)
    return Fail(fmt::format("with the sizes of both graphs, {}", invalid->message));
  before_ = amended[0].get();
  after_ = amended[1].get();
  amended_.assign(amended.begin(), amended.end());
  return {};
}

}  // namespace copyproof
