// `Interpret` and `SchedulesDiffer`: every path, with every schedule.
#include <algorithm>
#include <numeric>

#include "graph/comparable.h"
#include "verifier/interpreter.h"
#include "verifier/interpreter/elements.h"
#include "verifier/interpreter/story.h"
#include "verifier/interpreter/structure.h"

namespace copyproof {
namespace interpreter {
namespace {

// Yields each path once, those with the fewest trips and the earliest branches first: counterexamples are
// then short, and a search that is cut off has not spent itself on one corner. A path is its parent with one
// decision raised by one, at or after the one that the parent raised; all later decisions are 0.
class Paths {
 public:
  Paths(const ProgramBuilder& builder, std::uint32_t max_trips) : builder_(builder), max_trips_(max_trips) {}

  bool done() const { return next_ == queue_.size(); }

  Program Next() {
    const std::size_t self = next_++;
    std::vector<std::uint64_t> values(queue_[self].raised + 1);
    for (std::size_t at = self; at != 0; at = queue_[at].parent) ++values[queue_[at].raised];
    std::size_t asked = 0;
    Program program =
        builder_.Unroll([&](const Decision&) { return asked < values.size() ? values[asked++] : 0; });
    for (std::size_t k = queue_[self].raised; k < program.path.size(); ++k) {
      const Decision& decision = program.path[k];
      if (decision.value < (decision.loop ? max_trips_ : decision.branches - 1)) queue_.push_back({self, k});
    }
    return program;
  }

 private:
  struct Path {
    std::size_t parent = 0;
    std::size_t raised = 0;
  };

  const ProgramBuilder& builder_;
  std::uint32_t max_trips_;
  std::vector<Path> queue_ = {Path{}};
  std::size_t next_ = 0;
};

// Empty if `seen` is allowed. In sorted order, those that share its longest prefix are its neighbours.
std::optional<Obligation> BrokenBy(const Program& program, const Behaviour& seen,
                                   const std::set<Behaviour>& allowed) {
  const auto agreed = [&](const Behaviour& other) {
    return std::ranges::mismatch(seen, other).in1 - seen.begin();
  };
  const auto above = allowed.lower_bound(seen);
  const auto longest = std::max(above == allowed.end() ? 0 : agreed(*above),
                                above == allowed.begin() ? 0 : agreed(*std::prev(above)));
  if (longest == std::ssize(seen)) return std::nullopt;
  return program.observations[longest].obligation;
}

// The programs of one path on every element that can fare differently. False if there are too many of those.
bool OnAllElements(std::initializer_list<Program*> programs, Vocabulary& vocabulary, Budget& budget) {
  constexpr std::int64_t kMostPlaces = 256;
  if (!vocabulary.has_parts()) return true;
  std::int64_t block = 0;
  std::int64_t largest = 1;
  for (const Program* program : programs) {
    block = std::gcd(block, BlockSize(*program));
    for (const auto& [buffer, size] : program->sizes) largest = std::max(largest, size);
    for (const auto& [tensor, part] : program->parts) largest = std::max(largest, part.list.size());
  }
  if (largest / block > kMostPlaces) return budget.Spend(UINT64_MAX);
  std::vector<std::int64_t> places;
  for (std::int64_t place = 0; place < largest; place += block) places.push_back(place);
  for (Program* program : programs) {
    std::optional<Program> split = OnElements(*program, places, vocabulary, budget);
    if (!split) return budget.Spend(UINT64_MAX);
    *program = *std::move(split);
  }
  return true;
}

class Comparison {
 public:
  Comparison(const Graph& before, const Graph& after, const Matching& matching,
             const InterpreterLimits& limits, const std::set<Obligation>& waived)
      : vocabulary_(before, after, matching, waived), limits_(limits), budget_(limits.max_steps) {
    if (const auto story = FindLostOrder(before, after, matching)) Record(*story);
    for (const Counterexample& story : FindLostCopies(before, after, matching)) Record(story);
  }

  Enumeration Run() && {
    const ProgramBuilder first(vocabulary_, Side::kBefore);
    const ProgramBuilder second(vocabulary_, Side::kAfter);
    for (Paths paths(first, limits_.max_trips); !paths.done() && !budget_.exhausted();) {
      Program before = paths.Next();
      Program after = second.Follow(before.path);
      if (!OnAllElements({&before, &after}, vocabulary_, budget_)) break;
      if (!budget_.Spend(std::uint64_t{before.size()} + after.size() + 1)) break;
      CompareBehaviours(before, after);
      for (const Sharing& sharing : NewSharings(before, after)) {
        if (!result_.broken.contains(sharing.obligation)) Record(TellSharing(vocabulary_, after, sharing));
      }
    }
    result_.complete = !budget_.exhausted();
    return std::move(result_);
  }

 private:
  void Record(const Counterexample& story) {
    if (vocabulary_.waives(story.obligation)) return;
    result_.broken.insert(story.obligation);
    if (!result_.counterexample || story.obligation < result_.counterexample->obligation) {
      result_.counterexample = story;
    }
  }

  void CompareBehaviours(const Program& before, const Program& after) {
    const std::set<Behaviour> allowed = Machine(before, budget_).AllBehaviours();
    if (budget_.exhausted()) return;
    for (const Behaviour& seen : Machine(after, budget_).AllBehaviours()) {
      const std::optional<Obligation> broken = BrokenBy(after, seen, allowed);
      if (broken && !result_.broken.contains(*broken) && !Tell(before, after, seen)) return;
    }
  }

  // False if the limits leave the story untold.
  bool Tell(const Program& before, const Program& after, const Behaviour& seen) {
    Budget budget(limits_.max_steps);
    const std::optional<Schedule> schedule = Machine(after, budget).FindSchedule(seen);
    const auto story = schedule ? TellMismatch(vocabulary_, before, after, *schedule, budget) : std::nullopt;
    if (story) {
      Record(*story);
    } else if (budget.exhausted()) {
      budget_ = budget;
    } else {
      throw InternalError("the interpreter cannot reproduce a behaviour that it has enumerated");
    }
    return story.has_value();
  }

  Vocabulary vocabulary_;
  InterpreterLimits limits_;
  Budget budget_;
  Enumeration result_;
};

std::optional<bool> HasTwoBehaviours(const Graph& graph, const InterpreterLimits& limits) {
  Vocabulary vocabulary(graph, graph, Match(graph, graph).value());
  const ProgramBuilder builder(vocabulary, Side::kBefore);
  Budget budget(limits.max_steps);
  for (Paths paths(builder, limits.max_trips); !paths.done() && !budget.exhausted();) {
    Program program = paths.Next();
    if (OnAllElements({&program}, vocabulary, budget) && budget.Spend(program.size()) &&
        Machine(program, budget).AllBehaviours(2).size() > 1)
      return true;
  }
  return budget.exhausted() ? std::nullopt : std::optional(false);
}

}  // namespace
}  // namespace interpreter

Expected<Enumeration> Interpret(const Graph& before, const Graph& after, const InterpreterLimits& limits,
                                const std::set<Obligation>& waived) {
  return Comparable::Make(before, after).map([&](const Comparable& pair) {
    return interpreter::Comparison(pair.before(), pair.after(), pair.matching, limits, waived).Run();
  });
}

std::optional<bool> SchedulesDiffer(const Graph& graph, const InterpreterLimits& limits) {
  return interpreter::HasTwoBehaviours(graph, limits);
}

}  // namespace copyproof
