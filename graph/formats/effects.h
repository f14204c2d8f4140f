// Users' own operator effects (docs/operators.md).
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "graph/error.h"
#include "graph/operators.h"

namespace copyproof {

// The built-in table, with the file's declarations over it. Each has "name:line" as its origin.
Expected<OperatorTable> ParseEffects(std::string text, std::string_view name);
Expected<OperatorTable> ReadEffects(const std::filesystem::path& path);

}  // namespace copyproof
