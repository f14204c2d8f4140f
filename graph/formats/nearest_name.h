// Finds what a mistyped name was meant to be.
#pragma once

#include <algorithm>
#include <cctype>
#include <cstddef>
#include <limits>
#include <numeric>
#include <string_view>
#include <utility>
#include <vector>

namespace copyproof {

// How many letters must be added, dropped or changed, whatever their case. Only the start of a very long name
// counts, since the time is the product of the lengths.
inline std::size_t EditDistance(std::string_view a, std::string_view b) {
  constexpr std::size_t kLongest = 100;
  b = b.substr(0, kLongest);
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const unsigned char letter : a.substr(0, kLongest)) {
    std::size_t diagonal = row[0]++;
    for (std::size_t k = 0; k < b.size(); ++k) {
      const bool same = std::tolower(letter) == std::tolower(static_cast<unsigned char>(b[k]));
      diagonal = std::exchange(row[k + 1], std::min({row[k] + 1, row[k + 1] + 1, diagonal + (same ? 0 : 1)}));
    }
  }
  return row.back();
}

// The first of the nearest candidates, however far it is. Empty if there are none.
template <typename Names>
std::string_view NearestName(std::string_view name, const Names& candidates) {
  std::string_view nearest;
  std::size_t least = std::numeric_limits<std::size_t>::max();
  for (const std::string_view candidate : candidates) {
    if (const std::size_t distance = EditDistance(name, candidate); distance < least) {
      least = distance;
      nearest = candidate;
    }
  }
  return nearest;
}

}  // namespace copyproof
