// Options and declarations that have no effect on a graph, and so are most likely slips.
#pragma once

#include <string>
#include <vector>

#include "graph/formats/io.h"

namespace copyproof::formats {

// Returns a warning for each. The graph is finished, with the settings applied. Throws `BadInput` if an
// override donates an input that the graph lacks.
std::vector<std::string> CheckForIdleSettings(const Graph& graph, const ReadSettings& settings);

}  // namespace copyproof::formats
