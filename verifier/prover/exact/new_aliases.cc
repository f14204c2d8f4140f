#include "verifier/prover/exact/new_aliases.h"

#include <algorithm>

namespace copyproof::prover {
namespace {

Formula Newly(const Buffer& old_a, const Buffer& old_b, const Buffer& new_a, const Buffer& new_b) {
  const Formula now = SameBuffer(new_a, new_b);
  return now.is_false() ? now : now & !SameBuffer(old_a, old_b);
}

const Buffer* FindPort(const Step& step, std::uint32_t number) {
  for (const auto* ports : {&step.reads, &step.writes}) {
    const auto found = std::ranges::find(*ports, number, &Step::Port::number);
    if (found != ports->end()) return &found->buffer;
  }
  return nullptr;
}

void AddOperatorOverlaps(const Graph& old_graph, const Graph& graph, const Step& old_step, const Step& step,
                         std::vector<Formula>& overlaps) {
  const std::uint32_t operands = graph.operand_count(step.node);
  for (const Step::Port& written : step.writes) {
    for (const auto* ports : {&step.reads, &step.writes}) {
      for (const Step::Port& other : *ports) {
        const bool result_on_operand = (written.number < operands) != (other.number < operands);
        const std::uint32_t lower = std::min(written.number, other.number);
        const bool admitted = result_on_operand && graph.admits_result({step.node, lower}) &&
                              old_graph.admits_result({old_step.node, lower});
        if (other.number == written.number || admitted) continue;
        // A result that only the second graph has is unused, and so in a buffer of its own.
        const Buffer* old_written = FindPort(old_step, written.number);
        const Buffer* old_other = FindPort(old_step, other.number);
        if (old_written == nullptr || old_other == nullptr) continue;
        overlaps.push_back(step.guard & Newly(*old_written, *old_other, written.buffer, other.buffer));
      }
    }
  }
}

void AddSlotOverlaps(const Step& old_step, const Step& step, std::vector<Formula>& overlaps) {
  for (std::size_t k = 0; k < step.writes.size(); ++k) {
    for (std::size_t other = 0; other < step.slots.size(); ++other) {
      if (other == step.writes[k].number) continue;
      const auto copies_into_both = [&](const Step& copy_back) {
        const Buffer& slot = copy_back.writes[k].buffer;
        return SameBuffer(slot, copy_back.slots[other]) & !SameBuffer(slot, copy_back.reads[k].buffer);
      };
      overlaps.push_back(step.guard & copies_into_both(step) & !copies_into_both(old_step));
    }
  }
}

}  // namespace

Formula BreaksOutputAlias(const Unrolling& before, const Unrolling& after, const Vocabulary& vocabulary) {
  std::vector<Formula> aliases;
  for (std::size_t output = 0; output < after.outputs.size(); ++output) {
    const Buffer& was = before.outputs[output];
    const Buffer& is = after.outputs[output];
    for (std::size_t other = 0; other < output; ++other) {
      aliases.push_back(Newly(was, before.outputs[other], is, after.outputs[other]));
    }
    for (const auto& [symbol, condition] : is) {
      // If another output newly shares a donated input, the pair of outputs above shows it.
      if (!vocabulary.lasting.contains(symbol) || vocabulary.donated.contains(symbol)) continue;
      if (after.paired_inputs[output] == symbol) continue;
      const Buffer named = {{symbol, true}};
      aliases.push_back(Newly(was, named, is, named));
    }
    std::erase_if(aliases, [](const Formula& alias) { return alias.is_false(); });
  }
  return AnyOf(aliases);
}

Formula BreaksOverlap(const Unrolling& before, const Unrolling& after) {
  std::vector<Formula> overlaps;
  for (const Step& step : after.steps) {
    if (step.kind == Step::Kind::kOperator) {
      AddOperatorOverlaps(*before.graph, *after.graph, before.steps[before.step_of.at(step.symbol)], step,
                          overlaps);
    } else if (step.phase == Phase::kCopyBack) {
      AddSlotOverlaps(before.steps[before.step_of.at(step.symbol)], step, overlaps);
    }
  }
  return AnyOf(overlaps);
}

}  // namespace copyproof::prover
