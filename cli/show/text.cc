#include "cli/show/text.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cctype>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace copyproof::cli {
namespace {

struct Character {
  char32_t code = 0;
  std::size_t length = 1;
  bool valid = false;
};

Character FirstCharacter(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  if (lead < 0x80) return {lead, 1, true};
  const auto length = static_cast<std::size_t>(std::countl_one(lead));
  if (length < 2 || length > 4 || length > text.size()) return {};
  char32_t code = lead & (0x7F >> length);
  for (const char byte : text.substr(1, length - 1)) {
    if ((byte & 0xC0) != 0x80) return {};
    code = code << 6 | (byte & 0x3F);
  }
  constexpr std::array<char32_t, 5> kLowest = {0, 0, 0x80, 0x800, 0x10000};
  if (code < kLowest[length] || code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF)) return {};
  return {code, length, true};
}

bool IsControl(char32_t code) {
  return code < 0x20 || (code >= 0x7F && code <= 0x9F) || code == 0x200E || code == 0x200F ||
         (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069) || code == 0xFFFE ||
         code == 0xFFFF;
}

// East Asian characters and emoji.
bool IsWide(char32_t code) {
  return (code >= 0x2E80 && code <= 0xD7A3) || (code >= 0xF900 && code <= 0xFAFF) ||
         (code >= 0xFF01 && code <= 0xFF60) || code >= 0x1F300;
}

// The bytes of the longest start of `text` that is no wider than `width`.
std::size_t BytesWithin(std::string_view text, std::size_t width) {
  std::size_t at = 0;
  while (at < text.size()) {
    const Character next = FirstCharacter(text.substr(at));
    const std::size_t columns = IsWide(next.code) ? 2 : 1;
    if (columns > width) break;
    width -= columns;
    at += next.length;
  }
  return at;
}

}  // namespace

std::string Printable(std::string_view text) {
  std::string shown;
  shown.reserve(text.size());
  while (!text.empty()) {
    const Character next = FirstCharacter(text);
    if (next.valid && !IsControl(next.code)) {
      shown += text.substr(0, next.length);
    } else if (next.length == 1) {
      shown += fmt::format("\\x{:02x}", static_cast<unsigned char>(text.front()));
    } else {
      shown += fmt::format("\\u{:04x}", static_cast<std::uint32_t>(next.code));
    }
    text.remove_prefix(next.length);
  }
  return shown;
}

std::string Quoted(std::string_view name) { return "'" + Printable(name) + "'"; }

std::size_t Width(std::string_view text) {
  std::size_t width = 0;
  while (!text.empty()) {
    const Character next = FirstCharacter(text);
    width += IsWide(next.code) ? 2 : 1;
    text.remove_prefix(next.length);
  }
  return width;
}

std::string Shortened(std::string_view text, std::size_t width) {
  const std::size_t whole = Width(text);
  if (whole <= width) return std::string(text);
  // The end of a scoped name tells more than its start.
  const std::size_t head = width / 3;
  const std::size_t tail = width - head - 2;
  return fmt::format("{}…{}", text.substr(0, BytesWithin(text, head)),
                     text.substr(BytesWithin(text, whole - tail)));
}

std::string Replaced(std::string_view text, char from, std::string_view to) {
  std::string replaced;
  for (const char c : text) c == from ? replaced += to : replaced += c;
  return replaced;
}

std::string LowerCase(std::string text) {
  for (char& c : text) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return text;
}

std::string Sentence(std::string clause) {
  if (!clause.empty() && clause[0] >= 'a' && clause[0] <= 'z')
    clause[0] = static_cast<char>(clause[0] - 'a' + 'A');
  return std::move(clause) + '.';
}

std::string Counted(std::uint64_t count, std::string_view one, std::string_view many) {
  if (count == 1) return fmt::format("1 {}", one);
  return many.empty() ? fmt::format("{} {}s", count, one) : fmt::format("{} {}", count, many);
}

std::string SizeText(std::optional<std::uint64_t> bytes) {
  if (!bytes) return "unknown size";
  if (*bytes < 1024) return fmt::format("{} B", *bytes);
  constexpr std::array kUnits = {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  const int unit = (63 - std::countl_zero(*bytes)) / 10;
  const double amount = static_cast<double>(*bytes) / static_cast<double>(std::uint64_t{1} << (10 * unit));
  return fmt::format("{:.1f} {}", amount, kUnits.at(unit - 1));
}

std::string Listed(const std::vector<std::string>& items, std::size_t limit) {
  if (items.size() <= 1) return items.empty() ? "" : items.front();
  const std::size_t named = std::min(items.size(), limit) - 1;
  const std::size_t rest = items.size() - named;
  return fmt::format("{} and {}",
                     fmt::join(items.begin(), items.begin() + static_cast<std::ptrdiff_t>(named), ", "),
                     rest == 1 ? items.back() : fmt::format("{} more", rest));
}

}  // namespace copyproof::cli
