#include "graph/element_list.h"

#include <algorithm>
#include <numeric>
#include <random>
#include <set>

#include <gtest/gtest.h>

namespace copyproof {
namespace {

// A list, and the same written out.
struct Spelled {
  ElementList list;
  std::vector<std::int64_t> elements;
};

Spelled RandomViews(std::int64_t size, std::mt19937& random) {
  const auto below = [&](std::int64_t limit) { return static_cast<std::int64_t>(random() % limit); };
  Spelled tensor = {ElementList(size), std::vector<std::int64_t>(size)};
  std::iota(tensor.elements.begin(), tensor.elements.end(), 0);
  for (std::int64_t views = below(4); views > 0;) {
    ElementList::Strided part = {below(std::ssize(tensor.elements))};
    std::vector<std::int64_t> places = {part.offset};
    for (std::int64_t rank = 1 + below(3); rank > 0; --rank) {
      const Axis axis = part.axes.emplace_back(Axis{1 + below(6), below(12) - 3});
      std::vector<std::int64_t> finer;
      for (const std::int64_t place : places) {
        for (std::int64_t k = 0; k < axis.count; ++k) finer.push_back(place + k * axis.stride);
      }
      places = finer;
    }
    if (std::ranges::min(places) < 0 || std::ranges::max(places) >= std::ssize(tensor.elements)) continue;
    for (std::int64_t& place : places) place = tensor.elements[place];
    tensor = {tensor.list.View(part), places};
    --views;
  }
  return tensor;
}

TEST(ElementList, AgreesWithTheListWrittenOut) {
  std::mt19937 random(1);
  for (int round = 0; round < 3000; ++round) {
    const std::int64_t size = round % 2 == 0 ? 4 : 24;
    const auto [a, in_a] = RandomViews(size, random);
    const auto [b, in_b] = RandomViews(size, random);
    const std::set<std::int64_t> listed(in_a.begin(), in_a.end());
    ASSERT_EQ(a.size(), std::ssize(in_a));
    for (std::int64_t place = 0; place < a.size(); ++place) ASSERT_EQ(a.At(place), in_a[place]);
    for (std::int64_t element = 0; element < size; ++element)
      ASSERT_EQ(a.LastPlace(element), in_a.rend() - std::find(in_a.rbegin(), in_a.rend(), element) - 1)
          << round;
    ASSERT_EQ(a.Repeats(), listed.size() < in_a.size()) << round;
    ASSERT_EQ(a.IsSame(b), in_a == in_b) << round;
    ASSERT_EQ(a.Meets(b), std::ranges::any_of(in_b, [&](std::int64_t e) { return listed.contains(e); }))
        << round;
  }
}

TEST(ElementList, AnswersForBillionsOfElements) {
  constexpr std::int64_t kSide = 1 << 20;
  const ElementList matrix(kSide * kSide);
  const ElementList transposed = matrix.View({0, {{kSide, 1}, {kSide, kSide}}});
  const ElementList column = matrix.View({7, {{kSide, kSide}}});
  EXPECT_EQ(transposed.View({7 * kSide, {{kSide, 1}}}).IsSame(column), true);
  EXPECT_EQ(transposed.View({0, {{kSide, 1}, {kSide, kSide}}}).IsSame(matrix), true);
  EXPECT_EQ(transposed.View({7 * kSide + 5, {{100 * kSide, 1}}}).Meets(column), true);
  EXPECT_EQ(transposed.View({8 * kSide + 5, {{100 * kSide, 1}}}).Meets(column), false);
  EXPECT_EQ(matrix.View({0, {{kSide * kSide / 2, 2}}}).Meets(column), false);
  EXPECT_EQ(transposed.Repeats(), false);
  EXPECT_EQ(matrix.View({0, {{kSide, 1}, {kSide, 1}}}).Repeats(), true);
  EXPECT_EQ(transposed.LastPlace(3 * kSide + 2), 2 * kSide + 3);
}

}  // namespace
}  // namespace copyproof
