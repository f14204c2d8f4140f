#include "cli/show/story.h"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/show/elements.h"
#include "cli/show/summary.h"
#include "cli/show/text.h"

namespace copyproof::cli {
namespace {

constexpr std::size_t kLongestList = 8;

// Trips are told from 1.
std::string InTrips(std::vector<std::uint32_t> trips) {
  for (std::uint32_t& trip : trips) ++trip;
  if (trips.empty()) return "";
  return fmt::format(" in trip {}", fmt::join(trips, "."));
}

std::string Describe(const Moment& moment) {
  if (moment.phase == Phase::kRun || moment.trips.empty()) return Quoted(moment.node) + InTrips(moment.trips);
  if (moment.phase == Phase::kCopyBack) {
    return fmt::format("the copy-back of {}{}", Quoted(moment.node), InTrips(moment.trips));
  }
  return fmt::format("the test of {}{} after {}", Quoted(moment.node),
                     InTrips({moment.trips.begin(), moment.trips.end() - 1}),
                     Counted(moment.trips.back(), "trip"));
}

std::string_view WhatItConverts(const Node& copy) {
  const Description::Port* from = copy.description.operand(0);
  const Description::Port* to = copy.description.result(0);
  if (from != nullptr && to != nullptr) {
    if (KnownToDiffer(from->type, to->type)) return "element type or shape";
    if (!from->format.empty() && !to->format.empty() && from->format != to->format) return "format";
  }
  return copy.converts ? "element type, format, strides or memory space" : "memory space";
}

class Teller {
 public:
  Teller(const Counterexample& failure, const NameIndex& names, NodeId copy,
         const std::optional<Rewiring>& rewiring)
      : failure_(failure),
        rewiring_(rewiring),
        names_(names),
        graph_(names.graph()),
        copy_(copy == kNone ? names.Find(failure.copy) : copy),
        at_(Describe(failure.at)),
        elements_(failure.elements ? ElementsText(*failure.elements) : "") {}

  Story Tell() && {
    story_.headline = Blame() + TellFailure();
    if (rewiring_) story_.headline += ", because an operand is rewired";
    NotePath();
    NoteSchedule();
    return std::move(story_);
  }

 private:
  NodeId Find(std::string_view name) const { return names_.Find(name, copy_); }

  void AddStep(std::string_view node, std::string text) {
    const NodeId id = Find(node);
    const std::string name = Quoted(node);
    if (const std::size_t place = text.find(name); id != kNone && place != std::string::npos)
      text.insert(place + name.size(), FxNote(graph_.node(id)));
    story_.steps.push_back({id, std::move(text)});
  }

  // "input 'x'", "variable 'v'", "constant 'c'", or the bare name.
  std::string Titled(std::string_view name) const {
    const NodeId id = Find(name);
    const Role role = id == kNone ? Role::kOperator : graph_.role(id);
    if (role == Role::kInput) return "input " + Quoted(name);
    if (role == Role::kConstant) return "constant " + Quoted(name);
    return role == Role::kVariable ? "variable " + Quoted(name) : Quoted(name);
  }

  std::string Blame() const {
    if (failure_.copy.empty() || MustStay(failure_.obligation) || rewiring_) return "";
    return fmt::format(fmt::runtime(copy_ == kNone ? "with the new copy {}, " : "without {}, "),
                       Quoted(failure_.copy));
  }

  // Adds the steps, and gives the rest of the headline.
  std::string TellFailure() {
    switch (failure_.obligation) {
      case Obligation::kRead:
        return TellRead();
      case Obligation::kOutput:
        return TellFinalContents(fmt::format("output {}", failure_.port));
      case Obligation::kState:
        return TellFinalContents(Titled(failure_.at.node));
      case Obligation::kOutputAlias:
        return TellOutputAlias();
      case Obligation::kOverlap:
        return TellOverlap();
      case Obligation::kOrder:
        AddStep(failure_.other, Quoted(failure_.other) + " had to run first");
        AddStep(failure_.at.node, at_ + " no longer waits for it");
        return fmt::format("{} can run before {}", at_, Quoted(failure_.other));
      case Obligation::kProtected:
        AddStep(failure_.at.node, at_ + " is marked _cannot_be_deleted or no_need_constant_folding");
        return TellLostCopy("protected");
      case Obligation::kLayout: {
        const NodeId id = Find(failure_.at.node);
        AddStep(failure_.at.node, fmt::format("{} converts: it changes the {} of its source", at_,
                                              id == kNone ? "layout" : WhatItConverts(graph_.node(id))));
        return TellLostCopy("converting");
      }
    }
    return "";
  }

  std::string TellLostCopy(std::string_view kind) {
    const std::string copy = fmt::format("the {} copy {}", kind, at_);
    if (failure_.other.empty()) return copy + " is gone";
    if (failure_.other == failure_.at.node) {
      AddStep(failure_.at.node, fmt::format("the second graph has {} without that marker", at_));
      return copy + " has lost its marker";
    }
    AddStep(failure_.other, fmt::format("{} no longer takes operand {} through it", Quoted(failure_.other),
                                        failure_.other_port));
    return fmt::format("{} goes round {}", Quoted(failure_.other), copy);
  }

  std::string Named(const Rewiring::Producer& producer) const {
    if (producer.node.empty()) return "nothing";
    const NodeId id = Find(producer.node);
    const bool several = id != kNone && graph_.result_count(id) > 1;
    return (several ? fmt::format("result {} of ", producer.result) : "") + Titled(producer.node);
  }

  // Whether the step has only fresh results, which no other write can have come before.
  bool WritesOnlyFreshBuffers(const Moment& moment) const {
    const NodeId id = Find(moment.node);
    if (id == kNone || graph_.role(id) != Role::kOperator || !graph_.reuse().pairs.empty()) return false;
    for (std::uint32_t k = 0; k < graph_.operand_count(id); ++k) {
      if (graph_.writes({id, k})) return false;
    }
    for (std::uint32_t k = 0; k < graph_.result_count(id); ++k) {
      if (graph_.aliased_operand({id, k}) != kNone || !graph_.store({id, k}).empty()) return false;
    }
    return moment.trips.empty();
  }

  std::string Seen() const {
    if (!failure_.seen) return "other contents";
    const Moment& moment = failure_.seen->moment;
    return failure_.seen->kind == Origin::Kind::kWrite
               ? fmt::format("what {} wrote", Describe(moment))
               : fmt::format("what {} held at the start", Titled(moment.node));
  }

  // The write that should have been seen, and the one in the way. `wanted` ends the first sentence.
  void TellWrites(std::string_view wanted) {
    if (failure_.obligation == Obligation::kState &&
        failure_.expected == Origin{Origin::Kind::kInitial, failure_.at}) {
      AddStep(failure_.at.node, Titled(failure_.at.node) + " should keep what it holds at the start");
    } else if (const auto& expected = failure_.expected) {
      AddStep(expected->moment.node,
              expected->kind == Origin::Kind::kWrite
                  ? fmt::format("{} writes what {}", Describe(expected->moment), wanted)
                  : fmt::format("{} starts with what {}", Titled(expected->moment.node), wanted));
    }
    const auto& overwriter = failure_.overwriter;
    if (rewiring_) {
      AddStep(rewiring_->node,
              fmt::format("{} now takes operand {} from {}, and no longer from {}", Quoted(rewiring_->node),
                          rewiring_->operand, Named(rewiring_->is), Named(rewiring_->was)));
    } else if (overwriter && failure_.seen != Origin{Origin::Kind::kInitial, *overwriter}) {
      AddStep(overwriter->node,
              Describe(*overwriter) + (WritesOnlyFreshBuffers(*overwriter)
                                           ? " writes another buffer, which is now used instead"
                                           : " writes other contents in its place"));
    }
  }

  std::string InElements() const { return elements_.empty() ? "" : " in " + elements_; }

  std::string TellRead() {
    const bool test = failure_.at.phase == Phase::kTest;
    const std::string reader = (test ? "the test of " : "") + Quoted(failure_.at.node);
    TellWrites(reader + " should read");
    AddStep(failure_.at.node,
            fmt::format("{} reads {}{}, and sees {}", at_, elements_.empty() ? "" : elements_ + " of ",
                        test ? "the condition" : fmt::format("operand {}", failure_.port), Seen()));
    return reader + " reads the wrong contents" + InElements();
  }

  std::string TellFinalContents(const std::string& holder) {
    TellWrites(holder + " should end with");
    const bool untouched = failure_.seen == Origin{Origin::Kind::kInitial, failure_.at};
    AddStep(failure_.at.node,
            fmt::format("{}{} ends with {}", elements_.empty() ? "" : fmt::format("in {}, ", elements_),
                        holder, untouched ? "what it held at the start" : Seen()));
    return holder + " ends with the wrong contents" + InElements();
  }

  std::string TellOutputAlias() {
    if (failure_.other == failure_.at.node) {
      const auto [first, second] = std::minmax(failure_.port, failure_.other_port);
      AddStep(failure_.at.node, fmt::format("{} hands the caller one buffer twice", at_));
      return fmt::format("outputs {} and {} are one buffer", first, second);
    }
    AddStep(failure_.other, Titled(failure_.other) + " has a buffer that outlives the run");
    AddStep(failure_.at.node,
            fmt::format("{} hands that buffer to the caller as output {}", at_, failure_.port));
    return fmt::format("output {} is the buffer of {}", failure_.port, Titled(failure_.other));
  }

  std::string PortName(NodeId id, std::uint32_t port) const {
    if (port >= graph_.operand_count(id)) return fmt::format("result {}", port - graph_.operand_count(id));
    return fmt::format("{} {}", graph_.role(id) == Role::kLoop ? "slot" : "operand", port);
  }

  bool IsNearParts(NodeId id, std::uint32_t port) const {
    const std::uint32_t operands = graph_.operand_count(id);
    if (port < operands) return graph_.size(Use{id, port}).near_parts;
    return port - operands < graph_.result_count(id) && graph_.size(Port{id, port - operands}).near_parts;
  }

  // Adds the last step, and gives the headline.
  std::string TellSharedPorts() {
    const NodeId id = Find(failure_.at.node);
    const auto [first, second] = std::minmax(failure_.port, failure_.other_port);
    const std::string name = Quoted(failure_.at.node);
    // Of the nodes that only the second graph has, none but a copy writes a buffer that is not fresh.
    const bool copy = id == kNone || IsCopy(graph_.role(id));
    if (first == second) {
      AddStep(failure_.at.node, fmt::format("{} writes its {}, in which two places are one element", at_,
                                            copy ? "destination" : PortName(id, first)));
      return name + " writes a tensor that lists an element twice";
    }
    if (copy) {
      AddStep(failure_.at.node,
              at_ + " has a source and a destination that share elements, and are not the same list");
      return name + " copies onto a part of its own source";
    }
    const bool parts = IsNearParts(id, first) || IsNearParts(id, second);
    AddStep(failure_.at.node, fmt::format("{} writes {} both its {} and its {}", at_,
                                          parts ? "elements that are in" : "a buffer that is",
                                          PortName(id, first), PortName(id, second)));
    return fmt::format("{} writes {} that it has twice", name, parts ? "elements" : "a buffer");
  }

  std::string TellOverlap() {
    std::string because;
    if (const auto output = PairedOutput(failure_, graph_)) {
      const std::uint32_t input = *failure_.paired_input;
      const LastingId buffer = graph_.lasting_input(input);
      const std::string name = buffer == kNone ? "" : graph_.lasting_buffers()[buffer].name;
      AddStep(name, fmt::format("{} and output {} have one address, by the pair {},{} in {}", Titled(name),
                                *output, input, *output, kPairOption));
      because = fmt::format(", because input {} is paired with output {}", input, *output);
    }
    return TellSharedPorts() + because;
  }

  std::string Choice(const PathChoice& choice) const {
    const std::string wrapper = Describe(choice.wrapper);
    const NodeId id = Find(choice.wrapper.node);
    if (choice.loop) {
      const bool rebinds = id != kNone && graph_.rebinds(id) && choice.value > 0;
      return fmt::format("{} makes {}{}", wrapper, Counted(choice.value, "trip"),
                         rebinds ? " (its slots are rebound to what its body returns)" : "");
    }
    if (id != kNone && graph_.node(id).type.ends_with("If") && choice.value < 2) {
      return fmt::format("{} takes its {} branch", wrapper, choice.value == 0 ? "then" : "else");
    }
    return fmt::format("{} takes branch {}", wrapper, choice.value);
  }

  void NotePath() {
    std::vector<std::string> choices;
    for (const PathChoice& choice : failure_.path) choices.push_back(Choice(choice));
    for (const OffsetChoice& choice : failure_.offsets)
      choices.push_back(fmt::format("{} starts at offset {}", Describe(choice.view), choice.offset));
    if (!choices.empty()) story_.notes.push_back("when " + Listed(choices, kLongestList));
  }

  void NoteSchedule() {
    if (failure_.frequency == Frequency::kEverySchedule) {
      story_.notes.emplace_back("under every schedule");
      return;
    }
    std::vector<std::string> steps;
    for (const Moment& moment : failure_.schedule) steps.push_back(Describe(moment));
    if (steps.size() > kLongestList) {
      steps.erase(steps.begin() + 1, steps.end() - kLongestList + 1);
      steps.front() = "…";
    }
    if (failure_.frequency == Frequency::kSomeSchedules) {
      story_.notes.push_back(fmt::format("only under some schedules{}{}", steps.empty() ? "" : ", such as ",
                                         fmt::join(steps, " → ")));
    } else if (!steps.empty()) {
      story_.notes.push_back(
          fmt::format("under the schedule {}, and perhaps others", fmt::join(steps, " → ")));
    }
  }

  const Counterexample& failure_;
  const std::optional<Rewiring>& rewiring_;
  const NameIndex& names_;
  const Graph& graph_;
  const NodeId copy_;
  const std::string at_;
  const std::string elements_;  // Those in dispute. Empty where tensors count as wholes.
  Story story_;
};

}  // namespace

bool MustStay(Obligation obligation) {
  return obligation == Obligation::kProtected || obligation == Obligation::kLayout;
}

std::optional<std::uint32_t> PairedOutput(const Counterexample& failure, const Graph& graph) {
  for (const auto& [input, output] : graph.reuse().pairs) {
    if (input == failure.paired_input) return output;
  }
  return std::nullopt;
}

Story TellStory(const Counterexample& counterexample, const NameIndex& before, NodeId copy,
                const std::optional<Rewiring>& rewiring) {
  return Teller(counterexample, before, copy, rewiring).Tell();
}

std::string Circumstances(const Story& story) {
  return story.notes.empty() ? "" : fmt::format("This happens {}.", fmt::join(story.notes, ", "));
}

std::string StoryLines(const Story& story, std::string_view indent) {
  std::string lines;
  for (std::size_t k = 0; k < story.steps.size(); ++k) {
    lines += fmt::format("{}{}. {}\n", indent, k + 1, story.steps[k].text);
  }
  if (!story.notes.empty()) lines += fmt::format("{}{}\n", indent, Circumstances(story));
  return lines;
}

std::string VerdictText(const Verdict& verdict, const NameIndex& before,
                        const std::optional<Rewiring>& rewiring) {
  if (verdict.outcome == Outcome::kUnknown) return fmt::format("unknown: {}\n", Printable(verdict.reason));
  if (!verdict.counterexample) return fmt::format("{}\n", ToString(verdict.outcome));
  const Story story = TellStory(*verdict.counterexample, before, kNone, rewiring);
  return fmt::format("refuted ({}): {}\n{}", ToString(verdict.counterexample->obligation), story.headline,
                     StoryLines(story, "  "));
}

}  // namespace copyproof::cli
