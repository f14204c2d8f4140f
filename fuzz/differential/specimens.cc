#include "fuzz/differential/specimens.h"

#include <fmt/format.h>

namespace copyproof {

Specimens GeneratedSpecimens(std::uint64_t seed, Profile profile) {
  return [seed, profile = std::move(profile)](std::uint64_t index) {
    return Specimen{fmt::format("graph {} of seed {}", index, seed), {Generate(seed, index, profile)}};
  };
}

Specimens FileSpecimens(std::vector<std::filesystem::path> files, ReadSettings settings) {
  return [files = std::move(files), settings = std::move(settings)](std::uint64_t index) {
    return ReadFile(files.at(index), settings).map([&](Document document) {
      document.write_overrides = true;
      return Specimen{files[index].string(), std::move(document)};
    });
  };
}

Profile FunctionalProfile() { return {.features = {Feature::kViews, Feature::kFinalAssigns}}; }

}  // namespace copyproof
