// The generator's features on the command line.
#pragma once

#include <string>
#include <vector>

#include "fuzz/generator.h"

namespace copyproof::cli {

// "full", "functional" or "values", with some features added and some left out. Stops with the list of names
// if there is no such feature.
Profile ProfileNamed(const std::string& name, const std::vector<std::string>& with,
                     const std::vector<std::string>& without);

}  // namespace copyproof::cli
