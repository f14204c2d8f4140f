#include "graph/options.h"

#include <algorithm>
#include <charconv>
#include <optional>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace copyproof {
namespace {

std::string_view Trim(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t") + 1);
}

std::vector<std::string_view> Pieces(const Options& options, std::string_view key, char separator) {
  std::vector<std::string_view> pieces;
  const auto found = options.find(key);
  std::string_view rest = found == options.end() ? std::string_view() : found->second;
  while (!rest.empty()) {
    const std::size_t end = std::min(rest.find(separator), rest.size());
    if (const std::string_view piece = Trim(rest.substr(0, end)); !piece.empty()) pieces.push_back(piece);
    rest.remove_prefix(std::min(end + 1, rest.size()));
  }
  return pieces;
}

std::optional<std::uint32_t> ParseIndex(std::string_view text) {
  text = Trim(text);
  std::int32_t index = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), index);
  if (error != std::errc() || end != text.data() + text.size() || index < 0) return std::nullopt;
  return index;
}

void SetOrErase(Options& options, std::string_view key, std::string value) {
  options.erase(std::string(key));
  if (!value.empty()) options.emplace(key, std::move(value));
}

}  // namespace

Expected<Reuse> Reuse::Parse(const Options& options) {
  Reuse reuse;
  for (const std::string_view piece : Pieces(options, kDonateOption, ',')) {
    const auto input = ParseIndex(piece);
    if (!input)
      return Fail(fmt::format("option {}: '{}' is not an input number; write i,j,...", kDonateOption, piece));
    reuse.donated.insert(*input);
  }
  for (const std::string_view piece : Pieces(options, kPairOption, '|')) {
    const std::size_t comma = piece.find(',');
    const auto input = ParseIndex(piece.substr(0, comma));
    const auto output = comma == std::string_view::npos ? std::nullopt : ParseIndex(piece.substr(comma + 1));
    if (!input || !output) {
      return Fail(fmt::format("option {}: '{}' is not a pair of numbers; write input,output|input,output|...",
                              kPairOption, piece));
    }
    reuse.pairs.emplace(*input, *output);
  }
  return reuse;
}

void Reuse::WriteTo(Options& options) const {
  std::vector<std::string> pieces;
  pieces.reserve(pairs.size());
  for (const auto& [input, output] : pairs) pieces.push_back(fmt::format("{},{}", input, output));
  SetOrErase(options, kPairOption, fmt::format("{}", fmt::join(pieces, "|")));
  SetOrErase(options, kDonateOption, fmt::format("{}", fmt::join(donated, ",")));
}

}  // namespace copyproof
