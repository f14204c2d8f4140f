// GE's compiled models.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace copyproof::formats {

inline constexpr std::string_view kOmMagic = "IMOD";

// The root model's binary ModelDef, with its attributes under their real names. Of a bundle, it is the first
// model's. Throws `BadInput`.
std::string ModelOfOm(std::string_view file, std::vector<std::string>& warnings);

}  // namespace copyproof::formats
