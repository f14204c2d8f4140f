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

// Where each operand comes from, copies aside. `layout` speaks for one that converts.
class Origins {
 public:
  struct Origin {
    Port port;
    bool written_back = false;
  };

  explicit Origins(const Graph& graph) : graph_(graph), of_copy_(graph.port_limit()) {}

  Origin Of(Use use) {
    Origin origin = {graph_.source(use)};
    while (origin.port.connected() && IsCopy(graph_.role(origin.port.node))) {
      if (const std::optional<Origin>& known = of_copy_[graph_.port_number(origin.port)]) {
        origin = *known;
      } else {
        passed_.push_back(origin.port);
        origin.port = graph_.source({origin.port.node, origin.port.index});
      }
    }
    for (; !passed_.empty(); passed_.pop_back()) {
      origin.written_back = origin.written_back || graph_.role(passed_.back().node) == Role::kWriteBack;
      of_copy_[graph_.port_number(passed_.back())] = origin;
    }
    return origin;
  }

 private:
  const Graph& graph_;
  std::vector<std::optional<Origin>> of_copy_;  // By port.
  std::vector<Port> passed_;
};

// A view shows nothing of its operand's shape, and its element type only if it states none itself.
bool HidesDifference(const Node& view, const TensorType& a, const TensorType& b) {
  const TensorType* own = StatedType(view, 0);
  return (own != nullptr && !own->dtype.empty()) || a.dtype.empty() || b.dtype.empty() || a.dtype == b.dtype;
}

// No kernel can make `t = Add(f, y) -> float[1024]` in the buffer of an `f` that is a float[1].
std::optional<std::string> Misplaced(const Graph& a, Port in_a, const Graph& b, Port in_b) {
  const Use operand = {in_b.node, b.aliased_operand(in_b)};
  if (operand.index == a.aliased_operand(in_a) && a.store(in_a) == b.store(in_b)) return std::nullopt;
  const NodeId holder = b.lasting(in_b) == kNone ? kNone : b.lasting_buffers()[b.lasting(in_b)].node;
  const TensorType* place = nullptr;
  if (holder != kNone) place = StatedType(b.node(holder), 0);
  if (operand.index != kNone) place = NearestType(b, operand);
  bool fits = operand.index == kNone || !b.elementwise(in_b.node) || b.admits_result(operand);
  for (const TensorType* type :
       {StatedType(a.node(in_a.node), in_a.index), StatedType(b.node(in_b.node), in_b.index)}) {
    if (place != nullptr && type != nullptr && place->Bytes() && place->Bytes() < type->Bytes()) fits = false;
  }
  if (fits) return std::nullopt;
  return fmt::format("the place of result {}, which does not fit the new one", in_b.index);
}

std::string Differs(const Node& node, std::string_view difference) {
  return fmt::format("node '{}' differs between the graphs in {}", node.name, difference);
}

}  // namespace

class Comparable::TypeComparer {
 public:
  explicit TypeComparer(Comparable& pair)
      : pair_(pair), a_(pair.before()), b_(pair.after()), old_origins_(a_), new_origins_(b_) {}

  std::optional<std::string> Difference(NodeId in_a, NodeId in_b) {
    const std::optional<Part>& part = a_.node(in_a).part;
    if (part && !part->offset && WindowOf(a_, in_a) != WindowOf(b_, in_b))
      return "the offsets that it can have";
    for (std::uint32_t k = 0; k < std::min(a_.result_count(in_a), b_.result_count(in_b)); ++k) {
      if (auto difference = Misplaced(a_, {in_a, k}, b_, {in_b, k})) return difference;
    }
    const bool view = a_.role(in_a) == Role::kView;
    if (IsCopy(a_.role(in_a)) && !a_.converts(in_a)) return std::nullopt;
    const std::uint32_t first = view && IsComplete(StatedType(a_.node(in_a), 0)) ? 1 : 0;
    for (std::uint32_t k = first; k < std::min(a_.operand_count(in_a), b_.operand_count(in_b)); ++k) {
      if (auto difference = DifferentOperand({in_a, k}, {in_b, k}, view && k == 0)) return difference;
    }
    return std::nullopt;
  }

 private:
  // Two tensors can have the same contents under two types. With `i = Bitcast(f) -> int32[4]`, `Abs(i)` is
  // not `Abs(f)`. Away from views and write-backs the contents mostly differ too, which the judges will tell.
  std::optional<std::string> DifferentOperand(Use in_a, Use in_b, bool of_view) {
    const auto [was, was_written_back] = old_origins_.Of(in_a);
    const auto [is, is_written_back] = new_origins_.Of(in_b);
    if (!was.connected() || !is.connected() || Port{pair_.matching.in_after[was.node], was.index} == is)
      return std::nullopt;
    const Node& node = a_.node(in_a.node);
    const TensorType* old_type = StatedOperandType(node, in_a.index);
    const TensorType* new_type = StatedOperandType(b_.node(in_b.node), in_b.index);
    if (old_type == nullptr || new_type == nullptr) {
      old_type = NearestType(a_, was);
      new_type = NearestType(b_, is);
    }
    const bool viewed = a_.role(was.node) == Role::kView || b_.role(is.node) == Role::kView;
    const bool contradict = Contradict(old_type, new_type);
    if (contradict && !(of_view && HidesDifference(node, *old_type, *new_type))) {
      std::string difference = fmt::format("the type of operand {}, {} and {}", in_a.index,
                                           Spelling(*old_type), Spelling(*new_type));
      if (viewed || was_written_back || is_written_back) return difference;
      if (pair_.retyping.empty()) pair_.retyping = Differs(node, difference);
    } else if (contradict || !IsComplete(old_type) || !IsComplete(new_type)) {
      if (viewed || old_type != nullptr || new_type != nullptr) pair_.matching.retyped.push_back(in_a.node);
    }
    return std::nullopt;
  }

  Comparable& pair_;
  const Graph& a_;
  const Graph& b_;
  Origins old_origins_;
  Origins new_origins_;
};

Expected<Comparable> Comparable::Make(const Graph& before, const Graph& after) {
  Expected<Matching> matching = Match(before, after);
  if (!matching) return tl::unexpected(matching.error());
  Comparable pair;
  pair.before_ = &before;
  pair.after_ = &after;
  pair.matching = *std::move(matching);
  if (const Expected<void> shared = pair.ShareKnowledge(); !shared) return tl::unexpected(shared.error());
  TypeComparer types(pair);
  for (const NodeId id : before.Nodes()) {
    const NodeId twin = pair.matching.in_after[id];
    if (const auto difference = twin == kNone ? std::nullopt : types.Difference(id, twin))
      return Fail(Differs(before.node(id), *difference));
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
