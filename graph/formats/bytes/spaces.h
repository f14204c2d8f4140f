// Text that was pasted from a page or a chat holds spaces that only look like the plain one.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace copyproof {

// The length in bytes of the space beyond ASCII that `text` starts with, or 0. Those of no width count too.
std::size_t UnicodeSpaceLength(std::string_view text);

// With a plain space for each of those.
std::string WithPlainSpaces(std::string_view text);

}  // namespace copyproof
