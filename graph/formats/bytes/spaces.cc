#include "graph/formats/bytes/spaces.h"

#include <algorithm>
#include <array>

namespace copyproof {

std::size_t UnicodeSpaceLength(std::string_view text) {
  static constexpr auto kSpaces = std::to_array<std::string_view>(
      {"\u0085", "\u00a0", "\u1680", "\u2000", "\u2001", "\u2002", "\u2003", "\u2004",
       "\u2005", "\u2006", "\u2007", "\u2008", "\u2009", "\u200a", "\u200b", "\u2028",
       "\u2029", "\u202f", "\u205f", "\u2060", "\u3000", "\ufeff"});
  if (text.empty() || static_cast<unsigned char>(text[0]) < 0x80) return 0;
  const auto* space = std::ranges::find_if(kSpaces, [&](std::string_view s) { return text.starts_with(s); });
  return space == kSpaces.end() ? 0 : space->size();
}

std::string WithPlainSpaces(std::string_view text) {
  std::string plain;
  while (!text.empty()) {
    const std::size_t length = UnicodeSpaceLength(text);
    plain += length > 0 ? ' ' : text[0];
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return plain;
}

}  // namespace copyproof
