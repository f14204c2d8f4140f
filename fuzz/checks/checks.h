// The one list of checks, and the libFuzzer targets that group them.
#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "fuzz/checks/harness.h"
#include "fuzz/choices.h"
#include "graph/error.h"
#include "graph/graph.h"

namespace copyproof::checks {

// A graph carries the seed of the choices that a check makes, so that one file replays a finding.
inline constexpr std::string_view kSeedOption = "copyproof.seed";
Graph WithSeed(Graph graph, std::uint64_t seed);

// A small graph with a seed, from a profile that is drawn too: at times racy, mutated or beyond the model.
Graph ArbitrarySample(Choices& choices);

// The graph that these bytes spell in the notation; or else the one that they generate, taken as choices.
Graph SampleFromBytes(std::string_view bytes);

struct Check {
  std::string_view name;
  std::string_view target;
  void (*property)(const Graph&, Choices&, Harness&);

  // The failure's signature starts with the check's name.
  std::optional<Failure> Run(const Graph& sample, Harness& harness) const;
};

std::span<const Check> AllChecks();
// The check of this name, or the checks of this target.
std::vector<Check> ChecksNamed(std::string_view name);

// The targets that take a file's bytes rather than a graph.
std::span<const std::string_view> ReaderTargets();

// What libFuzzer does with one input. `name` is a target or a check.
std::optional<Failure> RunTarget(std::string_view name, std::string_view bytes, Harness& harness);

struct Finding {
  std::string name;   // For `RunTarget`.
  std::string input;  // Likewise.
  Failure failure;
};

// The sample under a seed that makes the check fail with this signature, if one of a few does. Choices land
// elsewhere in a smaller graph, so shrinking under one seed would soon get stuck.
std::optional<Graph> FailingSample(const Check& check, const Graph& sample, std::string_view signature,
                                   Harness& harness);

// Shrinks the sample while the check fails in the same way, and for no longer than `patience`: a failure that
// is a limit running out makes every try slow, and would hold up a whole run.
Finding ReduceFailure(const Check& check, const Graph& sample, const Failure& failure, Harness& harness,
                      std::chrono::seconds patience = std::chrono::minutes(1));

// Where `SaveFinding` puts a finding with this signature.
std::filesystem::path FindingFolder(const std::filesystem::path& findings, std::string_view signature);

// Writes `input`, and then `report`, whose first two lines are the signature and the name. A folder without
// a report was interrupted, and counts for nothing.
Expected<void> SaveFinding(const std::filesystem::path& findings, const Finding& finding);

}  // namespace copyproof::checks
