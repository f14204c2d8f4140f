// verify FOLDER --each.
#pragma once

#include <filesystem>

#include "cli/commands/verification.h"

namespace copyproof::cli {

// Judges each numbered dump against the one before it. Stops if the folder has no two such dumps.
void VerifyEachStep(const std::filesystem::path& folder, Verification& verification);

}  // namespace copyproof::cli
