// The generator's features on the command line.
#pragma once

#include <string>

#include "fuzz/generator.h"

namespace copyproof::cli {

// Stops with the list of names if there is no such feature.
Feature FeatureNamed(const std::string& name);

}  // namespace copyproof::cli
