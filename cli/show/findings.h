// What `diff` found, in words, as JSON, and as the story and picture in a finding's folder.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "cli/show/ci_reports.h"
#include "cli/show/json.h"
#include "fuzz/differential/differential.h"

namespace copyproof::cli {

using SavedFolders = std::map<std::string, std::filesystem::path>;  // By signature.

std::string DiffText(const DiffReport& report, const SavedFolders& folders);
void SetDiffReport(Json& object, const DiffReport& report, const SavedFolders& folders);

// One for each signature, one for each other outcome, and one for the run. `files` are the graphs that it was
// given, and `shortfall` says why it has tested too little, if it has.
std::vector<CiResult> CiResults(const DiffReport& report, const SavedFolders& folders,
                                const std::vector<std::string>& files, const std::string& shortfall);

// story.txt, picture.dot and, if Graphviz is there, picture.svg.
std::map<std::string, std::string> Illustrations(const Finding& finding);

}  // namespace copyproof::cli
