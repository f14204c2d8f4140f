// The cases in corpus/ hold the interpreter to the memory model. These tests cover its search, its limits and
// its stories.
#include "verifier/interpreter.h"

#include <algorithm>
#include <array>
#include <map>

#include <gtest/gtest.h>

#include <gmock/gmock.h>

#include "fuzz/generator.h"
#include "tests/parse.h"
#include "tests/verifier/shapes.h"
#include "verifier/interpreter/machine.h"

namespace copyproof {
namespace {

using test::Parse;
using test::Without;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::ThrowsMessage;

// Without the copy, `w` races with `r`.
constexpr std::string_view kGuardedWriter = R"(
  x = Data(0); f = Transpose(x); m = TensorMove(f)
  w = InplaceRelu(inout m); r = Transpose(f); unrelated = Relu(x)
  return r)";

Execution InOrder(const Graph& graph, std::initializer_list<std::string_view> names) {
  Execution execution;
  for (const std::string_view name : names) execution.schedule.push_back({graph.Find(name)});
  return execution;
}

std::vector<std::string> Names(const std::vector<Moment>& moments) {
  std::vector<std::string> names(moments.size());
  std::ranges::transform(moments, names.begin(), &Moment::node);
  return names;
}

Counterexample StoryOfDeleting(std::string_view text) {
  const Graph before = Parse(text);
  return Interpret(before, Without(before, "m")).value().counterexample.value();
}

TEST(Replay, TellsTheStoryOfARace) {
  const Graph before = Parse(kGuardedWriter);
  const Graph after = Without(before, "m");
  const Counterexample story =
      Replay(before, after, InOrder(after, {"x", "f", "unrelated", "w", "r"})).value();
  EXPECT_EQ(story.obligation, Obligation::kRead);
  EXPECT_EQ(story.at, Moment{"r"});
  EXPECT_EQ(story.expected, (Origin{Origin::Kind::kWrite, {"f"}}));
  EXPECT_EQ(story.seen, (Origin{Origin::Kind::kWrite, {"w"}}));
  EXPECT_EQ(story.overwriter, Moment{"w"});
  EXPECT_THAT(Names(story.schedule), ElementsAre("f", "w", "r"));
  EXPECT_EQ(story.frequency, Frequency::kSomeSchedules);
}

TEST(Replay, RejectsWhatIsNoCounterexample) {
  const Graph before = Parse(kGuardedWriter);
  const Graph after = Without(before, "m");
  const auto expect_rejected = [&](const Execution& execution, const std::string& cause) {
    EXPECT_THAT([&] { Replay(before, after, execution); }, ThrowsMessage<InternalError>(HasSubstr(cause)));
  };
  expect_rejected(InOrder(after, {"f", "r", "w", "unrelated"}), "breaks no obligation");
  expect_rejected(InOrder(after, {"w", "f", "r", "unrelated"}), "'w' runs too early");
  expect_rejected(InOrder(after, {"f", "w", "r"}), "'unrelated' never runs");
  expect_rejected(InOrder(after, {"f", "w", "r", "w", "unrelated"}), "'w' runs twice");
  expect_rejected(InOrder(before, {"f", "m", "w", "r", "unrelated"}), "there is no node");
}

TEST(Replay, HoldsTheScheduleToThePath) {
  const Graph before =
      Parse("x = Data(0); m = TensorMove(x); c = If(x, m) { } { d = Data(1); w = Foo(inout d) }");
  const Graph after = Without(before, "m");
  Execution execution = InOrder(after, {"c", "w"});
  const auto replay = [&] { return Replay(before, after, execution); };
  EXPECT_THAT(replay, ThrowsMessage<InternalError>(HasSubstr("no valid choice for 'c'")));
  execution.path = {{after.Find("c"), {}, 0}};
  EXPECT_THAT(replay, ThrowsMessage<InternalError>(HasSubstr("'w' does not run on its path")));
  execution.path[0].value = 1;
  const Counterexample story = replay().value();
  EXPECT_EQ(story.obligation, Obligation::kState);
  EXPECT_EQ(story.at.node, "x");
  EXPECT_EQ(story.expected, (Origin{Origin::Kind::kInitial, {"x"}}));
  EXPECT_EQ(story.frequency, Frequency::kEverySchedule);
}

TEST(Replay, NamesAReadThatIsWrongOnlyBesideAnother) {
  const Graph before = Parse(R"(
    s = Variable(); w = Foo(inout s); free = Relu(s)
    m = TensorMove(s); a = Relu(m); b = Relu(m))");
  const Graph after = Without(before, "m");
  const Execution execution = InOrder(after, {"free", "a", "w", "b"});
  const Counterexample story = Replay(before, after, execution).value();
  EXPECT_THAT(story.at.node, testing::AnyOf("a", "b"));
  EXPECT_NE(story.expected, story.seen);
  EXPECT_THAT(Names(story.schedule), ElementsAre("a", "w", "b"));
  EXPECT_EQ(story.frequency, Frequency::kSomeSchedules);
  EXPECT_EQ(Replay(before, after, execution, /*max_steps=*/3), std::nullopt);
}

TEST(Story, BlamesTheOverwriterAndNotACopyDownstream) {
  const Counterexample story = StoryOfDeleting(R"(
    x = Data(0); f = Transpose(x); m = TensorMove(f); w = Foo(inout m)
    later = Identity(f) after w
    return x, later)");
  EXPECT_EQ(story.obligation, Obligation::kOutput);
  EXPECT_EQ(story.port, 1);
  EXPECT_EQ(story.overwriter, Moment{"w"});
  EXPECT_THAT(Names(story.schedule), ElementsAre("f", "w", "later"));
}

TEST(Story, NumbersTheTripsAndTakesTheFewest) {
  const Counterexample story = StoryOfDeleting(R"(
    x = Data(0); f = Transpose(x); m = TensorMove(f)
    l = While(m) { } { g = Foo(); return g }
    r = Relu(f) after l)");
  EXPECT_EQ(story.seen, (Origin{Origin::Kind::kWrite, {"g", Phase::kRun, {0}}}));
  EXPECT_EQ(story.overwriter, (Moment{"l", Phase::kCopyBack, {0}}));
  ASSERT_EQ(story.path.size(), 1);
  EXPECT_TRUE(story.path[0].loop);
  EXPECT_EQ(story.path[0].value, 1);
}

TEST(Story, NamesBothPartiesToASharing) {
  const Counterexample alias = StoryOfDeleting("x = Data(0); f = Relu(x); m = TensorMove(x); return f, m");
  EXPECT_EQ(alias.obligation, Obligation::kOutputAlias);
  EXPECT_EQ(alias.port, 1);
  EXPECT_EQ(alias.other, "x");

  const Counterexample overlap = StoryOfDeleting("x = Data(0); m = TensorMove(x); w = Update(inout x, m)");
  EXPECT_EQ(overlap.obligation, Obligation::kOverlap);
  EXPECT_EQ(overlap.at.node, "w");
  EXPECT_EQ(std::pair(overlap.port, overlap.other_port), std::pair(1U, 2U));
}

TEST(Interpret, NamesTheOrderThatIsLost) {
  const Enumeration result =
      Interpret(Parse("a = Foo(); n = NoOp() after a; b = Foo() after n"), Parse("b = Foo(); a = Foo()"))
          .value();
  EXPECT_THAT(result.broken, ElementsAre(Obligation::kOrder));
  EXPECT_EQ(result.counterexample.value().other, "a");
  EXPECT_EQ(result.counterexample.value().at.node, "b");
}

TEST(Interpret, KeepsToItsLimits) {
  const Graph before = Parse(R"(
    x = Data(0); f = Transpose(x)
    l = While(f) { } { d = Data(0); m = TensorMove(d); w = Foo(inout m); return d })");
  const Graph after = Without(before, "m");
  EXPECT_THAT(Interpret(before, after, {.max_trips = 1}).value().broken, IsEmpty());
  EXPECT_THAT(Interpret(before, after, {.max_trips = 2}).value().broken, ElementsAre(Obligation::kRead));
  EXPECT_TRUE(Interpret(before, after).value().complete);
  EXPECT_FALSE(Interpret(before, after, {.max_steps = 20}).value().complete);
  EXPECT_EQ(SchedulesDiffer(before), false);
  EXPECT_EQ(SchedulesDiffer(before, {.max_steps = 20}), std::nullopt);
  EXPECT_FALSE(Interpret(before, Parse("x = Data(0)")));
}

TEST(Interpret, AGraphWithoutRacesCostsOneRun) {
  const Graph before = Parse(test::Layers(3000));
  const Enumeration result =
      Interpret(before, Without(before, "m1500"), {.max_steps = std::uint64_t{3} * before.node_limit()})
          .value();
  EXPECT_TRUE(result.complete);
  EXPECT_THAT(result.broken, IsEmpty());
}

TEST(Interpret, NestingIsNotLimitedByTheStack) {
  const Graph before = test::Nested("Case", 30000, /*writes=*/true);
  EXPECT_THAT(Interpret(before, Without(before, "m")).value().broken, ElementsAre(Obligation::kState));
}

// Tries every ready step in every state.
std::set<interpreter::Behaviour> BehavioursOfAllSchedules(const interpreter::Program& program) {
  using interpreter::Memory;
  std::set<interpreter::Behaviour> behaviours;
  std::set<std::tuple<std::uint32_t, std::vector<interpreter::FactId>, interpreter::Behaviour>> visited;
  std::vector<std::pair<std::uint32_t, Memory>> open = {{0, Memory(program)}};
  while (!open.empty()) {
    auto [done, memory] = std::move(open.back());
    open.pop_back();
    if (!visited.emplace(done, memory.contents(), memory.seen()).second) continue;
    if (done + 1 == 1U << program.size()) behaviours.insert(memory.Finish(program));
    const auto has_run = [bits = done](interpreter::StepId step) { return (bits >> step & 1U) != 0; };
    for (interpreter::StepId step = 0; step < program.size(); ++step) {
      if (has_run(step) || !std::ranges::all_of(program.predecessors[step], has_run)) continue;
      open.emplace_back(done | 1U << step, memory).second.Run(program, step);
    }
  }
  return behaviours;
}

TEST(Search, FindsWhatTryingEveryScheduleFinds) {
  int racy = 0;
  for (std::uint64_t index = 0; index < 600; ++index) {
    const Graph graph = Generate(/*seed=*/1, index, {.min_nodes = 5, .max_nodes = 9, .racy = true});
    SCOPED_TRACE(PrintNotation(graph));
    interpreter::Vocabulary vocabulary(graph, graph, Match(graph, graph).value());
    const interpreter::Program program =
        interpreter::ProgramBuilder(vocabulary, Side::kBefore).Unroll([](const auto& open) {
          return open.loop ? 1 : 0;
        });
    if (program.size() > 15) continue;
    interpreter::Budget budget(InterpreterLimits().max_steps);
    const interpreter::Machine machine(program, budget);
    const std::set<interpreter::Behaviour> behaviours = BehavioursOfAllSchedules(program);
    ASSERT_EQ(machine.AllBehaviours(), behaviours);
    racy += behaviours.size() > 1 ? 1 : 0;
    for (const interpreter::Behaviour& wanted : behaviours) {
      ASSERT_EQ(RunSchedule(program, machine.FindSchedule(wanted).value()), wanted);
      for (interpreter::ObservationId id = 0; id < wanted.size(); ++id) {
        ASSERT_EQ(RunSchedule(program, machine.FindSchedule(wanted, std::span(&id, 1)).value())[id],
                  wanted[id]);
      }
    }
  }
  EXPECT_GT(racy, 50);
}

// Mixes two real behaviours, so that the goal is often just out of reach, and watches some of it.
TEST(Search, ReachesAGoalExactlyIfSomeBehaviourAgreesWithIt) {
  SeededChoices choices(1);
  std::map<bool, int> reached;
  for (std::uint64_t index = 0; index < 1500; ++index) {
    const Graph graph = Generate(/*seed=*/2, index, {.min_nodes = 7, .max_nodes = 14, .racy = true});
    interpreter::Vocabulary vocabulary(graph, graph, Match(graph, graph).value());
    const interpreter::Program program =
        interpreter::ProgramBuilder(vocabulary, Side::kBefore).Unroll([](const auto& open) {
          return open.loop ? 2 : 0;
        });
    interpreter::Budget small(20000);
    const std::set<interpreter::Behaviour> behaviours = interpreter::Machine(program, small).AllBehaviours();
    for (int tries = 0; tries < 20 && behaviours.size() > 2 && !small.exhausted(); ++tries) {
      const std::array parents = {choices.Pick(behaviours), choices.Pick(behaviours)};
      interpreter::Behaviour wanted;
      std::vector<interpreter::ObservationId> watched;
      for (interpreter::ObservationId id = 0; id < program.observations.size(); ++id) {
        wanted.push_back(parents[choices.Below(2)][id]);
        if (choices.Percent(70)) watched.push_back(id);
      }
      const auto agrees = [&](const interpreter::Behaviour& seen) {
        return std::ranges::all_of(watched, [&](auto id) { return seen[id] == wanted[id]; });
      };
      interpreter::Budget budget(InterpreterLimits().max_steps);
      const auto schedule = interpreter::Machine(program, budget).FindSchedule(wanted, watched);
      ASSERT_EQ(schedule.has_value(), std::ranges::any_of(behaviours, agrees)) << PrintNotation(graph);
      ASSERT_TRUE(!schedule || agrees(RunSchedule(program, *schedule))) << PrintNotation(graph);
      ++reached[schedule.has_value()];
    }
  }
  EXPECT_GT(reached[true], 500);
  EXPECT_GT(reached[false], 500);
}

}  // namespace
}  // namespace copyproof
