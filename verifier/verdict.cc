#include "verifier/verdict.h"

#include <array>

namespace copyproof {

std::string_view ToString(Outcome outcome) {
  constexpr std::array kNames = {"proved", "refuted", "unknown"};
  return kNames.at(static_cast<std::size_t>(outcome));
}

std::string_view ToString(Obligation obligation) {
  constexpr std::array kNames = {"read", "output", "state", "output-alias", "overlap", "order", "protected"};
  return kNames.at(static_cast<std::size_t>(obligation));
}

}  // namespace copyproof
