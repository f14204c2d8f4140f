#include "cli/commands/features.h"

#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/commands/commands.h"
#include "fuzz/differential/specimens.h"

namespace copyproof::cli {
namespace {

Feature FeatureNamed(const std::string& name) {
  if (const auto found = FeaturesByName().find(name); found != FeaturesByName().end()) return found->second;
  std::vector<std::string> names;
  for (const auto& feature : FeaturesByName()) names.push_back(feature.first);
  throw Stop(fmt::format("'{}' is not a feature; they are {}", name, fmt::join(names, ", ")));
}

}  // namespace

Profile ProfileNamed(const std::string& name, const std::vector<std::string>& with,
                     const std::vector<std::string>& without) {
  Profile profile;
  if (name == "functional") profile = FunctionalProfile();
  if (name == "values") profile = ValuesProfile();
  for (const std::string& feature : with) profile.features.insert(FeatureNamed(feature));
  for (const std::string& feature : without) profile.features.erase(FeatureNamed(feature));
  return profile;
}

}  // namespace copyproof::cli
