// Some elements of a tensor, in words and as JSON. Rows, columns and elements count from 0, as indices do.
#pragma once

#include <string>

#include "cli/show/json.h"
#include "verifier/verdict.h"

namespace copyproof::cli {

// "elements 4 to 7", "row 3, columns 96 to 111", "rows 0 to 1 of matrix [0, 2]". Empty for a scalar.
std::string ElementsText(const ElementRange& range);
Json ElementsJson(const ElementRange& range);

}  // namespace copyproof::cli
