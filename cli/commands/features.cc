#include "cli/commands/features.h"

#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/commands/commands.h"

namespace copyproof::cli {

Feature FeatureNamed(const std::string& name) {
  if (const auto found = FeaturesByName().find(name); found != FeaturesByName().end()) return found->second;
  std::vector<std::string> names;
  for (const auto& feature : FeaturesByName()) names.push_back(feature.first);
  throw Stop(fmt::format("'{}' is not a feature; they are {}", name, fmt::join(names, ", ")));
}

}  // namespace copyproof::cli
