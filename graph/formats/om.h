// GE's compiled models.
#pragma once

#include <string>
#include <string_view>

namespace copyproof::formats {

inline constexpr std::string_view kOmMagic = "IMOD";

// The root model's binary ModelDef, with its attributes under their real names. Throws `BadInput`.
std::string ModelOfOm(std::string_view file);

}  // namespace copyproof::formats
