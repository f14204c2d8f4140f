// Google Benchmark cases, named STAGE/SHAPE/NODES. scripts/benchmark turns some of them into the docs' table.
#include <string>
#include <utility>
#include <vector>

#include <benchmark/benchmark.h>
#include <fmt/format.h>

#include "fuzz/generator.h"
#include "graph/formats/io.h"
#include "reference/pass.h"
#include "tests/benchmarks/shapes.h"
#include "verifier/prover.h"

namespace copyproof::benchmarks {
namespace {

std::string GeText(const Graph& graph) { return WriteBytes({graph}, Format::kGeText).value(); }

std::vector<Deletion> RunRules(Graph& graph, RuleSet rules) {
  std::vector<Deletion> deletions;
  const Judge record = [&](const Deletion& deletion) {
    deletions.push_back(deletion);
    return true;
  };
  TensorMoveDeletePass(graph, {.rules = rules, .judge = record}).RunAll();
  return deletions;
}

// Runs `work` on a fresh copy of `input` each time, and does not count the copying.
template <typename Input, typename Work>
void Measure(benchmark::State& state, const Input& input, Work work) {
  Input copy = input;
  while (state.KeepRunning()) {
    work(copy);
    state.PauseTiming();
    copy = input;
    state.ResumeTiming();
  }
}

void Reading(benchmark::State& state, const Graph& graph) {
  Measure(state, GeText(graph), [](std::string& text) { ReadBytes(std::move(text), "shape").value(); });
}

template <RuleSet kRules>
void Pass(benchmark::State& state, const Graph& graph) {
  Measure(state, graph, [&](Graph& copy) {
    state.counters["deleted"] = static_cast<double>(RunRules(copy, kRules).size());
  });
}

// The prover's part of `optimize --rules maximal`, its start-up and its search for a race included.
template <bool kMemo>
void Proofs(benchmark::State& state, const Graph& graph) {
  Graph optimised = graph;
  const std::vector<Deletion> deletions = RunRules(optimised, RuleSet::kMaximal);
  Measure(state, graph, [&](Graph& copy) {
    Prover prover({.memo = kMemo});
    ProofSession session(prover, copy);
    session.FindRace();
    for (const Deletion& deletion : deletions) {
      if (session.Step(deletion).outcome != Outcome::kProved) return state.SkipWithError("not proved");
      Apply(deletion, copy);
    }
    state.counters["solver_calls"] = static_cast<double>(prover.statistics().solver_calls);
  });
}

void Writing(benchmark::State& state, const Graph& graph) {
  Document document = ReadBytes(GeText(graph), "shape").value();
  RunRules(document.graph, RuleSet::kMaximal);
  while (state.KeepRunning()) benchmark::DoNotOptimize(WriteBytes(document, Format::kGeText).value());
}

// Generates a graph of 12 nodes, runs `basic` on it, and proves each deletion.
void SmallGraphs(benchmark::State& state) {
  Prover prover;
  for (std::uint64_t index = 0; state.KeepRunning(); ++index) {
    Graph graph = Generate(1, index, {.min_nodes = 12, .max_nodes = 12});
    ProofSession session(prover, graph);
    const Judge prove = [&](const Deletion& deletion) {
      return session.Step(deletion).outcome == Outcome::kProved;
    };
    TensorMoveDeletePass(graph, {.judge = prove}).RunAll();
  }
  state.SetItemsProcessed(state.iterations());
}

void RegisterAll() {
  using Stage = std::pair<const char*, void (*)(benchmark::State&, const Graph&)>;
  const std::vector<Stage> stages = {{"reading", Reading},       {"basic", Pass<RuleSet::kBasic>},
                                     {"ge", Pass<RuleSet::kGe>}, {"maximal", Pass<RuleSet::kMaximal>},
                                     {"proofs", Proofs<true>},   {"proofs-no-memo", Proofs<false>},
                                     {"writing", Writing}};
  for (const Stage& stage : stages) {
    for (const Shape& shape : Shapes()) {
      const auto run = [stage, &shape](benchmark::State& state) {
        stage.second(state, shape.Make(shape.UnitsFor(static_cast<int>(state.range(0)))));
      };
      benchmark::RegisterBenchmark(fmt::format("{}/{}", stage.first, shape.name).c_str(), run)
          ->RangeMultiplier(10)
          ->Range(1000, 100000)
          ->Unit(benchmark::kMillisecond);
    }
  }
  benchmark::RegisterBenchmark("small-graphs", SmallGraphs)->Iterations(2000)->Unit(benchmark::kMillisecond);
}

}  // namespace
}  // namespace copyproof::benchmarks

int main(int argc, char** argv) {
  copyproof::benchmarks::RegisterAll();
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
  return 0;
}
