// Users' names and numbers as text that is safe to show.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace copyproof::cli {

// Valid UTF-8 on one line. Control characters, characters that change the direction of text, and bytes that
// are not UTF-8 become escapes such as \x1b.
std::string Printable(std::string_view text);

// `Printable`, between single quotes.
std::string Quoted(std::string_view name);

// The columns that printable text takes in a fixed-width font.
std::size_t Width(std::string_view text);

// Printable text, cut in the middle if it is wider than `width`.
std::string Shortened(std::string_view text, std::size_t width);

std::string Replaced(std::string_view text, char from, std::string_view to);

// With small ASCII letters, to match a file's name in any case.
std::string LowerCase(std::string text);

// A clause with a capital and a full stop.
std::string Sentence(std::string clause);

// "1 copy", "2 copies". The default plural adds an s.
std::string Counted(std::uint64_t count, std::string_view one, std::string_view many = {});

// "512 B", "1.5 MiB", or "unknown size".
std::string SizeText(std::optional<std::uint64_t> bytes);

// "a", "a and b", "a, b and c"; beyond `limit` items, "a, b and 7 more".
std::string Listed(const std::vector<std::string>& items, std::size_t limit = 6);

}  // namespace copyproof::cli
