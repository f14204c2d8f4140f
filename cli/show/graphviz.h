#pragma once

#include <string>
#include <string_view>

#include "graph/error.h"

namespace copyproof::cli {

// Runs Graphviz's `dot`, found on PATH. Gives one SVG document for each graph in `dot`, back to back.
Expected<std::string> RenderSvg(std::string_view dot);

}  // namespace copyproof::cli
