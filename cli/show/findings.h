// What `diff` found, in words, as JSON, and as the story and picture in a finding's folder.
#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "cli/show/json.h"
#include "fuzz/differential/differential.h"

namespace copyproof::cli {

using SavedFolders = std::map<std::string, std::filesystem::path>;  // By signature.

std::string DiffText(const DiffReport& report, const SavedFolders& folders);
void SetDiffReport(Json& object, const DiffReport& report, const SavedFolders& folders);

// story.txt, picture.dot and, if Graphviz is there, picture.svg.
std::map<std::string, std::string> Illustrations(const Finding& finding);

}  // namespace copyproof::cli
