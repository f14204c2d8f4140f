// A fault of the pass under test, and the folder that keeps it (docs/differential.md).
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <string_view>

#include "fuzz/differential/trial.h"
#include "graph/formats/io.h"

namespace copyproof {

enum class Reduction : std::uint8_t {
  kMinimal,
  kCutShort,       // The time ran out, or reduction was switched off.
  kNotReproduced,  // A second call did not fail, given only what the notation holds of the graph.
};

std::string_view ToString(Reduction reduction);  // "minimal", "cut-short" or "not-reproduced".

struct Finding {
  std::string origin;  // The file, or the seed and number, of the graph that first showed it.
  Document before;
  Trial trial;
  Reduction reduction = Reduction::kCutShort;
};

// The file of a finding's folder that replays it: before.graph, unless only the original file shows it.
std::string ReplayFileOf(const Finding& finding);

// Writes the finding, and `extras` by their file names, into a folder under `parent` that is named for the
// signature, and gives that folder. It appears whole or not at all. It replaces an earlier one, but files
// that others put there stay.
Expected<std::filesystem::path> SaveFinding(const Finding& finding, const std::filesystem::path& parent,
                                            const std::map<std::string, std::string>& extras = {});

// One signature a line; '#' starts a comment. Any other line is an error.
Expected<std::set<std::string>> ReadKnownSignatures(const std::filesystem::path& path);

}  // namespace copyproof
