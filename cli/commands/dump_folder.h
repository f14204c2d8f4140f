// Finds the dumps that GE wrote around its TensorMove pass.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace copyproof::cli {

inline constexpr std::string_view kBeforeStage = "PreRunAfterOptimizeGraphBeforeBuild";
inline constexpr std::string_view kAfterStage = "PreRunAfterOptimizeTensorMove";
inline constexpr std::string_view kLaterStage = "PreRunAfterMemConflictProc";

// One compilation of one graph. A path is empty if GE did not dump that stage.
struct Compilation {
  std::string title;  // "graph 3", and the folder if it is a nested one.
  std::filesystem::path before;
  std::filesystem::path after;
  std::filesystem::path later;  // After GE's next step, which resolves memory conflicts.
};

struct DumpFolder {
  // Each dump of these stages is in one, unless it only repeats another. One that no compilation has room for
  // starts its own, which then lacks a stage.
  std::vector<Compilation> compilations;
  std::vector<std::string> warnings;  // What was passed over, though it might be or hold such a dump.
};

// Looks in nested folders too, since GE makes one for each process, and follows links.
DumpFolder ReadDumpFolder(const std::filesystem::path& folder);

// The setting that makes GE dump all three stages.
std::string DumpLevelLine();

}  // namespace copyproof::cli
