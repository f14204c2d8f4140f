#include "verifier/prover/exact/new_aliases.h"

#include <algorithm>

namespace copyproof::prover {
namespace {

// When a step has each overlap, by its two ports. A tensor that lists an element twice overlaps itself.
using Overlaps = std::map<std::pair<std::uint32_t, std::uint32_t>, Formula>;

void Note(Overlaps& overlaps, std::uint32_t port, std::uint32_t other, const Formula& condition) {
  if (!condition.is_false()) overlaps.emplace(std::pair(port, other), condition);
}

// `admits` says whether a result may lie on an operand, if the two are the same list.
template <typename Admits>
Overlaps OfOperator(const Graph& graph, const Step& step, Admits admits, Elements& elements) {
  const std::uint32_t operands = graph.operand_count(step.node);
  Overlaps overlaps;
  for (const Step::Port& written : step.writes) {
    Note(overlaps, written.number, written.number, elements.Repeats(written.tensor));
    for (const auto* ports : {&step.reads, &step.writes}) {
      for (const Step::Port& other : *ports) {
        const auto [lower, higher] = std::minmax(written.number, other.number);
        const bool result_on_operand = lower < operands && higher >= operands;
        if (lower == higher ||
            (result_on_operand && graph.aliased_operand({step.node, higher - operands}) == lower))
          continue;
        const Formula meet = elements.Meet(written.tensor, other.tensor);
        const bool admitted = !meet.is_false() && result_on_operand && admits(lower);
        Note(overlaps, lower, higher,
             admitted ? meet & !elements.SameList(written.tensor, other.tensor) : meet);
      }
    }
  }
  return overlaps;
}

// A copy-back reads all before it writes, so only its slots can overlap.
Overlaps OfCopy(const Step& step, Elements& elements) {
  Overlaps overlaps;
  for (std::size_t k = 0; k < step.writes.size(); ++k) {
    const auto& [number, destination] = step.writes[k];
    const Formula moves = !elements.SameList(destination, step.reads[k].tensor);
    Note(overlaps, number, number, moves & elements.Repeats(destination));
    if (step.phase != Phase::kCopyBack)
      Note(overlaps, step.reads[k].number, number, moves & elements.Meet(destination, step.reads[k].tensor));
    for (std::uint32_t other = 0; other < step.slots.size(); ++other) {
      if (other != number)
        Note(overlaps, number, other, moves & elements.Meet(destination, step.slots[other]));
    }
  }
  return overlaps;
}

}  // namespace

Formula BreaksOutputAlias(const Unrolling& before, const Unrolling& after, const Vocabulary& vocabulary,
                          const Elements& elements) {
  std::vector<Formula> aliases;
  const auto newly = [&](const Tensor& old_a, const Tensor& old_b, const Tensor& new_a, const Tensor& new_b) {
    const Formula now = elements.SameBuffer(new_a, new_b);
    const Formula fresh = now.is_false() ? now : now & !elements.SameBuffer(old_a, old_b);
    if (!fresh.is_false()) aliases.push_back(fresh);
  };
  for (std::size_t output = 0; output < after.outputs.size(); ++output) {
    const Tensor& was = before.outputs[output];
    const Tensor& is = after.outputs[output];
    for (std::size_t other = 0; other < output; ++other)
      newly(was, before.outputs[other], is, after.outputs[other]);
    for (const auto& [tensor, condition] : is) {
      const Symbol buffer = vocabulary.BufferOf(tensor);
      // If another output newly shares a donated input, the pair of outputs above shows it.
      if (!vocabulary.lasting.contains(buffer) || vocabulary.donated.contains(buffer)) continue;
      if (after.paired_inputs[output] != buffer) newly(was, {{buffer, true}}, is, {{buffer, true}});
    }
  }
  return AnyOf(aliases);
}

Formula BreaksOverlap(const Unrolling& before, const Unrolling& after, Elements& elements) {
  std::vector<Formula> broken;
  for (const Step& step : after.steps) {
    const auto twin = before.step_of.find(step.symbol);
    const Step* old_step = twin == before.step_of.end() ? nullptr : &before.steps[twin->second];
    const auto admits = [&](std::uint32_t operand) {
      return after.graph->admits_result({step.node, operand}) &&
             (old_step == nullptr || before.graph->admits_result({old_step->node, operand}));
    };
    const auto of = [&](const Graph& graph, const Step& each) {
      return each.kind == Step::Kind::kCopy ? OfCopy(each, elements)
                                            : OfOperator(graph, each, admits, elements);
    };
    const Overlaps now = of(*after.graph, step);
    const Overlaps already = now.empty() || old_step == nullptr ? Overlaps() : of(*before.graph, *old_step);
    for (const auto& [ports, overlaps] : now) {
      const auto old = already.find(ports);
      broken.push_back(step.guard & overlaps & (old == already.end() ? Formula(true) : !old->second));
    }
  }
  return AnyOf(broken);
}

}  // namespace copyproof::prover
