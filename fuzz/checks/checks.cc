#include "fuzz/checks/checks.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <exception>
#include <utility>

#include <fmt/format.h>

#include "fuzz/checks/properties.h"
#include "fuzz/generator.h"
#include "fuzz/mutate/mutator.h"
#include "fuzz/reduce/reducer.h"
#include "graph/formats/bytes/files.h"
#include "graph/formats/effects.h"
#include "graph/formats/io.h"
#include "graph/formats/notation.h"

namespace copyproof::checks {
namespace {

constexpr std::array<Check, 16> kChecks = {{
    {"deletions", "judges", JudgesAgreeOnEachDeletion},
    {"edits", "judges", JudgesAgreeOnArbitraryEdits},
    {"checker", "checker", CheckerIsSound},
    {"steps", "session", JudgesAgreeThroughoutASession},
    {"races", "session", JudgesAgreeOnRaces},
    {"spelling", "invariance", SpellingChangesNoVerdict},
    {"memo", "invariance", MemoChangesNoVerdict},
    {"budget", "invariance", BudgetChangesNoVerdict},
    {"basic", "pass", BasicIsSound},
    {"ge", "pass", JudgesAgreeOnGe},
    {"symbols", "pass", SymbolTableFollowsDeletions},
    {"analyses", "pass", AnalysesFollowDeletions},
    {"maximal_alone", "maximal", MaximalIsSound},
    {"maximal_with_edges", "maximal", MaximalWithEdgesIsSound},
    {"undo", "round_trip", UndoRestores},
    {"formats", "round_trip", FormatsRoundTrip},
}};

// All but the last go to one reader, which tells formats by content. They differ in seeds and dictionaries.
constexpr std::array<std::string_view, 6> kReaderTargets = {"notation", "ge_text",    "ge_binary",
                                                            "om",       "compressed", "effects"};

constexpr std::uint64_t kSeedsToTry = 12;

std::uint64_t SeedOf(const Graph& sample) {
  std::uint64_t seed = 0;
  if (const auto found = sample.options().find(kSeedOption); found != sample.options().end()) {
    std::from_chars(found->second.data(), found->second.data() + found->second.size(), seed);
  }
  return seed;
}

std::optional<Failure> Caught(std::string_view name, const std::function<void()>& run) {
  try {
    run();
    return std::nullopt;
  } catch (const Failure& failure) {
    return Failure{fmt::format("{}/{}", name, failure.signature), failure.detail};
  } catch (const InternalError& error) {
    return Failure{fmt::format("{}/internal-error", name), error.what()};
  } catch (const std::exception& error) {
    return Failure{fmt::format("{}/exception", name), error.what()};
  }
}

void RequireNamedError(const Error& error) {
  Require(error.message.starts_with("input"), "error-names-no-file", error.message);
}

// Any bytes are refused with a message, or give a graph that can be written and read again.
void ReadGraph(std::string_view bytes) {
  const Expected<Document> document = ReadBytes(std::string(bytes), "input");
  if (!document) return RequireNamedError(document.error());
  for (const Format format : {Format::kNotation, Format::kGeText, Format::kGeBinary}) {
    Expected<std::string> written = WriteBytes(*document, format);
    if (!written && format != document->format) continue;
    if (!written) throw Failure{"unwritable", written.error().message};
    const Expected<Document> reread = ReadBytes(*std::move(written), "written");
    if (!reread) throw Failure{"unreadable", reread.error().message};
    if (format != document->format) continue;
    const std::string text = PrintNotation(reread->graph);
    Require(text == PrintNotation(document->graph), "graph-changed", text);
  }
}

void ReadOperatorEffects(std::string_view bytes) {
  Expected<OperatorTable> table = ParseEffects(std::string(bytes), "input");
  if (!table) return RequireNamedError(table.error());
  const ReadSettings settings = {.operators = std::make_shared<const OperatorTable>(*std::move(table))};
  const Expected<Document> document =
      ReadBytes("x = Data(0); a = A(x); b = B(a, x); return b", "input", settings);
  if (!document) RequireNamedError(document.error());
}

}  // namespace

Graph WithSeed(Graph graph, std::uint64_t seed) {
  Options options = graph.options();
  options.erase(std::string(kSeedOption));
  if (seed != 0) options.emplace(kSeedOption, std::to_string(seed));
  graph.SetOptions(std::move(options));
  return graph;
}

Graph ArbitrarySample(Choices& choices) {
  const bool racy = choices.Percent(35);
  Profile profile = FullProfile(/*beyond_model=*/choices.Percent(10));
  profile.racy = racy;
  const std::uint64_t seed = choices.Seed();
  Graph graph = Generate(choices, profile);
  for (std::uint32_t mutations = choices.Percent(35) ? choices.Between(1, 6) : 0; mutations > 0;
       --mutations) {
    graph = Mutate(graph, choices);
  }
  return WithSeed(std::move(graph), seed);
}

Graph SampleFromBytes(std::string_view bytes) {
  // No file can hold a graph without nodes.
  if (Expected<Graph> graph = ParseNotation(bytes); graph && graph->node_limit() > 0)
    return *std::move(graph);
  ByteChoices choices(bytes);
  return ArbitrarySample(choices);
}

std::optional<Failure> Check::Run(const Graph& sample, Harness& harness) const {
  SeededChoices choices(SeedOf(sample));
  std::optional<Failure> failure = Caught(name, [&] { property(sample, choices, harness); });
  if (failure &&
      (failure->signature.ends_with("/exception") || failure->signature.ends_with("/internal-error"))) {
    harness.ReplaceProvers();
  }
  return failure;
}

std::span<const Check> AllChecks() { return kChecks; }

std::vector<Check> ChecksNamed(std::string_view name) {
  std::vector<Check> checks(kChecks.begin(), kChecks.end());
  std::erase_if(checks, [&](const Check& check) { return check.name != name && check.target != name; });
  return checks;
}

std::span<const std::string_view> ReaderTargets() { return kReaderTargets; }

std::optional<Failure> RunTarget(std::string_view name, std::string_view bytes, Harness& harness) {
  const std::vector<Check> checks = ChecksNamed(name);
  harness.Count(checks.empty() ? "files" : "graphs");
  if (checks.empty())
    return Caught(name, [&] { name == "effects" ? ReadOperatorEffects(bytes) : ReadGraph(bytes); });
  const Graph sample = SampleFromBytes(bytes);
  for (const Check& check : checks) {
    if (std::optional<Failure> failure = check.Run(sample, harness)) return failure;
  }
  return std::nullopt;
}

std::optional<Graph> FailingSample(const Check& check, const Graph& sample, std::string_view signature,
                                   Harness& harness) {
  for (std::uint64_t seed = 0; seed < kSeedsToTry; ++seed) {
    Graph seeded = seed == 0 ? sample : WithSeed(sample, seed);
    const std::optional<Failure> failure = check.Run(seeded, harness);
    if (failure && failure->signature == signature) return seeded;
  }
  return std::nullopt;
}

Finding ReduceFailure(const Check& check, const Graph& sample, const Failure& failure, Harness& harness,
                      std::chrono::seconds patience) {
  Finding finding{std::string(check.name), PrintNotation(sample), failure};
  const auto deadline = std::chrono::steady_clock::now() + patience;
  const auto still_fails = [&](const Graph& candidate) {
    const std::optional<Graph> failing = FailingSample(check, candidate, failure.signature, harness);
    if (failing) finding.input = PrintNotation(*failing);
    return failing.has_value();
  };
  Reduce(sample, still_fails,
         {.keep_going = [&](std::size_t) { return std::chrono::steady_clock::now() < deadline; }});
  Harness fresh;
  if (std::optional<Failure> again = RunTarget(check.name, finding.input, fresh)) {
    finding.failure.detail = std::move(again->detail);
  } else {
    finding.failure.detail +=
        "\nThe input does not fail alone: suspect what the prover keeps between graphs.";
  }
  return finding;
}

std::filesystem::path FindingFolder(const std::filesystem::path& findings, std::string_view signature) {
  std::string name(signature);
  std::ranges::replace(name, '/', '.');
  return findings / name;
}

Expected<void> SaveFinding(const std::filesystem::path& findings, const Finding& finding) {
  const std::filesystem::path folder = FindingFolder(findings, finding.failure.signature);
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) return Fail(fmt::format("{}: {}", folder.string(), error.message()));
  return WriteAtomically(folder / "input", finding.input).and_then([&] {
    return WriteAtomically(folder / "report", fmt::format("{}\n{}\n{}\n", finding.failure.signature,
                                                          finding.name, finding.failure.detail));
  });
}

}  // namespace copyproof::checks
