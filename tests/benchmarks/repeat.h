// Text that is repeated once for each unit of a shape.
#pragma once

#include <string>
#include <string_view>

#include <fmt/format.h>

namespace copyproof::benchmarks {

// In `pattern`, {0} is the unit's number and {1} the next one's.
inline std::string Unit(std::string_view pattern, int k) {
  return fmt::format(fmt::runtime(pattern), k, k + 1);
}

// The units from `first` up to `end`, without that one.
inline std::string Repeat(std::string_view pattern, int first, int end, std::string_view separator = "") {
  std::string text;
  for (int k = first; k < end; ++k) text.append(k == first ? "" : separator).append(Unit(pattern, k));
  return text;
}

inline std::string Repeat(std::string_view pattern, int units) { return Repeat(pattern, 0, units); }

}  // namespace copyproof::benchmarks
