// A finding's replay.sh. It holds this checkout's path only as a last resort.
#pragma once

#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "fuzz/differential/words.h"

namespace copyproof::cli {

struct Replay {
  std::string pass_flag;  // --pass, --worker or --rules.
  Words pass;
  std::string effects;  // May be empty.
  std::string waived;   // May be empty.
  // Flags with their values. The script's caller may give others in their place.
  std::vector<std::pair<std::string, std::string>> defaults;
  std::filesystem::path findings;  // The folder that gets the finding's folder.
};

// `graph` is a file in the finding's folder. Paths count from the current folder.
std::string ReplayScript(const Replay& replay, const std::string& graph);

}  // namespace copyproof::cli
