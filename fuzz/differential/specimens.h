// The graphs that a pass is tried on.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "fuzz/generator.h"
#include "graph/formats/io.h"

namespace copyproof {

struct Specimen {
  std::string origin;
  Document document;
};

// Gives graph number `index`. Several jobs call it at once.
using Specimens = std::function<Expected<Specimen>(std::uint64_t index)>;

Specimens GeneratedSpecimens(std::uint64_t seed, Profile profile = {});
Specimens FileSpecimens(std::vector<std::filesystem::path> files, ReadSettings settings = {});

// Graphs as a functionalizing compiler hands them to its passes: flat and pure, but for assignments to inputs
// once all else has run.
Profile FunctionalProfile();

}  // namespace copyproof
