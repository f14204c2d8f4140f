#include "verifier/interpreter/elements.h"

#include <algorithm>
#include <map>
#include <numeric>

namespace copyproof::interpreter {
namespace {

class Splitter {
 public:
  Splitter(const Program& program, Vocabulary& vocabulary, Budget& budget)
      : program_(program),
        vocabulary_(vocabulary),
        budget_(budget),
        writers_(program.initial.size()),
        writes_(program.size()) {
    split_ = {.steps = program.steps,
              .predecessors = program.predecessors,
              .sharings = program.sharings,
              .path = program.path};
    for (StepId step = 0; step < program.size(); ++step) {
      for (const Write& write : program.writes[step])
        writers_[program.BufferOf(write.buffer)].emplace_back(step, &write);
    }
  }

  std::optional<Program> Run(std::span<const std::int64_t> places, ObservationId only) && {
    std::vector<std::vector<Read>> reads(program_.size());
    for (ObservationId id = 0; id < program_.observations.size(); ++id) {
      for (const std::int64_t place : only == kNone || only == id ? places : places.first(0)) {
        Observation observation = program_.observations[id];
        observation.buffer = ElementAt(observation.buffer, place);
        observation.place = AtPlace(observation.place, place);
        if (observation.step != kNone)
          reads[observation.step].push_back(
              {observation.buffer, static_cast<ObservationId>(split_.observations.size())});
        split_.observations.push_back(observation);
      }
    }
    // No contents pass one step twice, so elements that are more copies away than there are steps are never
    // seen.
    for (StepId round = 0, done = 0; round <= program_.size() && done < elements_.size(); ++round) {
      for (const std::size_t known = elements_.size(); done < known; ++done) {
        if (!AddWritesTo(done)) return std::nullopt;
      }
    }
    for (StepId step = 0; step < program_.size(); ++step) {
      split_.reads.Open();
      split_.writes.Open();
      for (const Read& read : reads[step]) split_.reads.Add(read);
      for (const Write& write : writes_[step]) split_.writes.Add(write);
    }
    return std::move(split_);
  }

 private:
  using Element = std::pair<BufferId, std::int64_t>;

  FactId AtPlace(FactId whole, std::int64_t place) {
    if (whole == kNone) return kNone;
    Fact fact = vocabulary_.fact(whole);
    fact.place = place;
    return vocabulary_.Intern(fact);
  }

  // A place that a tensor lacks has contents of its own, so tensors of two sizes differ.
  BufferId ElementAt(BufferId tensor, std::int64_t place) {
    const std::optional<std::int64_t> size = program_.SizeOf(tensor);
    const auto part = program_.parts.find(tensor);
    Element element = {kNone, 0};
    if (!size || place < *size)
      element = {program_.BufferOf(tensor),
                 part == program_.parts.end() ? place : part->second.list.At(place)};
    const auto [entry, added] = ids_.try_emplace(element, elements_.size());
    if (added) {
      elements_.push_back(element);
      split_.initial.push_back(element.first == kNone
                                   ? vocabulary_.Intern({Fact::Kind::kAbsent})
                                   : AtPlace(program_.initial[element.first], element.second));
    }
    return entry->second;
  }

  bool AddWritesTo(BufferId id) {
    const auto [buffer, element] = elements_[id];
    if (buffer == kNone) return true;
    for (const auto& [step, write] : writers_[buffer]) {
      const auto part = program_.parts.find(write->buffer);
      const std::optional<std::int64_t> place =
          part == program_.parts.end() ? element : part->second.list.LastPlace(element);
      if (!place || !budget_.Spend(1)) return false;
      if (*place == ElementList::kUnlisted) continue;
      const BufferId from = write->from == kNone ? kNone : ElementAt(write->from, *place);
      writes_[step].push_back({id, AtPlace(write->contents, *place), from});
    }
    return true;
  }

  const Program& program_;
  Vocabulary& vocabulary_;
  Budget& budget_;
  std::vector<std::vector<std::pair<StepId, const Write*>>>
      writers_;                             // By buffer, in the order in which they win.
  std::vector<std::vector<Write>> writes_;  // By step.
  std::vector<Element> elements_;
  std::map<Element, BufferId> ids_;
  Program split_;
};

}  // namespace

std::optional<Program> OnElements(const Program& program, std::span<const std::int64_t> places,
                                  Vocabulary& vocabulary, Budget& budget, ObservationId only) {
  return program.tangled ? std::nullopt : Splitter(program, vocabulary, budget).Run(places, only);
}

std::int64_t BlockSize(const Program& program) {
  std::int64_t block = 0;
  for (const auto& [buffer, size] : program.sizes) block = std::gcd(block, size);
  for (const auto& [tensor, part] : program.parts) {
    std::vector<Axis> axes = part.of_operand.axes;
    std::erase_if(axes, [](const Axis& axis) { return axis.count == 1; });
    if (axes.empty() || axes.back().stride != 1) return 1;
    block = std::gcd(std::gcd(block, axes.back().count), part.of_operand.offset);
    for (std::size_t k = 0; k + 1 < axes.size(); ++k) block = std::gcd(block, axes[k].stride);
  }
  return std::max<std::int64_t>(block, 1);
}

}  // namespace copyproof::interpreter
