// Finds the dumps that GE wrote around its TensorMove pass.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "graph/error.h"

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

// Looks in nested folders too: GE makes one for each process. Fails if there is no dump of these stages.
Expected<std::vector<Compilation>> FindCompilations(const std::filesystem::path& folder);

// The setting that makes GE dump all three stages.
std::string DumpLevelLine();

}  // namespace copyproof::cli
