// GE's compile options, and the two of them that change the memory model.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "graph/error.h"

namespace copyproof {

using Options = std::map<std::string, std::string, std::less<>>;

inline constexpr std::string_view kPairOption = "ge.exec.outputReuseInputMemIndexes";
inline constexpr std::string_view kDonateOption = "ge.exec.inputReuseMemIndexes";

struct Reuse {
  std::set<std::uint32_t> donated;                          // Inputs that the caller does not look at again.
  std::set<std::pair<std::uint32_t, std::uint32_t>> pairs;  // (input, output) with one address.

  // Stricter than GE, which drops a malformed piece in silence.
  static Expected<Reuse> Parse(const Options& options);
  // Sets both options to their plainest spelling, and removes one that is empty.
  void WriteTo(Options& options) const;
  bool operator==(const Reuse&) const = default;
};

}  // namespace copyproof
