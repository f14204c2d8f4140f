#include "cli/show/elements.h"

#include <algorithm>
#include <span>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace copyproof::cli {
namespace {

using Index = std::vector<std::int64_t>;

Index IndexOf(std::int64_t place, const std::vector<std::int64_t>& shape) {
  Index index(shape.size());
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    index[axis] = place % shape[axis];
    place /= shape[axis];
  }
  return index;
}

std::string Span(std::string_view noun, std::int64_t first, std::int64_t last) {
  return first == last ? fmt::format("{} {}", noun, first) : fmt::format("{}s {} to {}", noun, first, last);
}

// By the last two axes.
std::string WithinMatrix(std::span<const std::int64_t, 2> first, std::span<const std::int64_t, 2> last,
                         std::int64_t columns) {
  if (first[1] == 0 && last[1] == columns - 1) return Span("row", first[0], last[0]);
  if (first[0] == last[0]) return fmt::format("row {}, {}", first[0], Span("column", first[1], last[1]));
  return fmt::format("row {}, column {} to row {}, column {}", first[0], first[1], last[0], last[1]);
}

}  // namespace

std::string ElementsText(const ElementRange& range) {
  if (range.shape.empty()) return "";
  if (range.shape.size() == 1) return Span("element", range.first, range.last);
  const Index first = IndexOf(range.first, range.shape);
  const Index last = IndexOf(range.last, range.shape);
  const auto matrix = std::span(first).first(first.size() - 2);
  if (!std::ranges::equal(matrix, std::span(last).first(matrix.size())))
    return fmt::format("elements [{}] to [{}]", fmt::join(first, ", "), fmt::join(last, ", "));
  const std::string within =
      WithinMatrix(std::span(first).last<2>(), std::span(last).last<2>(), range.shape.back());
  return matrix.empty() ? within : fmt::format("{} of matrix [{}]", within, fmt::join(matrix, ", "));
}

Json ElementsJson(const ElementRange& range) {
  return Json::Object({{"first", range.first},
                       {"last", range.last},
                       {"shape", range.shape},
                       {"first_index", IndexOf(range.first, range.shape)},
                       {"last_index", IndexOf(range.last, range.shape)},
                       {"text", ElementsText(range)}});
}

}  // namespace copyproof::cli
