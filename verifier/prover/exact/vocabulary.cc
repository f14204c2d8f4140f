#include "verifier/prover/exact/vocabulary.h"

namespace copyproof::prover {
namespace {

// The same list with the fewest axes, each of which costs Z3 a division.
std::vector<Axis> Merged(const std::vector<Axis>& axes) {
  std::vector<Axis> merged;
  for (const Axis& axis : axes) {
    if (axis.count == 1) continue;
    if (!merged.empty() && merged.back().stride == axis.count * axis.stride) {
      merged.back() = {merged.back().count * axis.count, axis.stride};
    } else {
      merged.push_back(axis);
    }
  }
  return merged;
}

}  // namespace

Symbol Vocabulary::Intern(Tag tag, std::uint32_t node, std::uint32_t port, const Trips& trips) {
  return symbols_.try_emplace({tag, node, port, trips}, symbols_.size()).first->second;
}

const std::vector<Formula>& Vocabulary::Choice(std::uint32_t node, const Trips& trips,
                                               std::size_t alternatives) {
  std::vector<Formula>& choice = choices_[{node, trips}];
  if (choice.empty()) choice = variables.NewChoice(alternatives);
  return choice;
}

Expr Vocabulary::Offset(std::uint32_t node, const Trips& trips, const Window& window) {
  z3::context& context = variables.context();
  if (window.lowest_offset == window.highest_offset) return context.int_val(window.lowest_offset);
  if (const auto known = offsets_.find({node, trips}); known != offsets_.end()) return known->second;
  const z3::expr offset = variables.NewInteger();
  offsets_fit = offsets_fit & Formula(context.int_val(window.lowest_offset) <= offset &&
                                      offset <= context.int_val(window.highest_offset));
  return offsets_.emplace(std::pair(node, trips), offset).first->second;
}

Symbol Vocabulary::InternView(Symbol operand, const Window& window, const Expr& offset) {
  has_parts_ = true;
  std::vector<Axis> axes = Merged(window.axes);
  std::int64_t size = 1;
  for (const Axis& axis : axes) size *= axis.count;
  const bool in_order = axes.empty() || (axes.size() == 1 && axes[0].stride == 1);
  if (in_order && size == SizeOf(operand)) return operand;
  const Symbol symbol =
      Intern(Tag::kView, operand, windows_.try_emplace({axes, offset.id()}, windows_.size()).first->second);
  const bool fixed = offset.is_numeral() && (view(operand) == nullptr || view(operand)->fixed);
  views_.try_emplace(symbol, View{operand, BufferOf(operand), std::move(axes), offset, fixed});
  NoteSize(symbol, size);
  return symbol;
}

const View* Vocabulary::view(Symbol tensor) const {
  const auto found = views_.find(tensor);
  return found == views_.end() ? nullptr : &found->second;
}

std::optional<std::int64_t> Vocabulary::SizeOf(Symbol tensor) const {
  const auto found = sizes_.find(tensor);
  return found == sizes_.end() ? std::nullopt : std::optional(found->second);
}

void Vocabulary::NoteSize(Symbol tensor, std::optional<std::int64_t> elements) {
  if (elements) sizes_.try_emplace(tensor, *elements);
}

}  // namespace copyproof::prover
