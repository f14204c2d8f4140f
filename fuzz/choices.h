// Where random graphs get their randomness. A seed, RapidCheck and libFuzzer's bytes all drive the same code.
#pragma once

#include <cstdint>
#include <iterator>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

namespace copyproof {

// Uses none of the standard library's distributions, whose results differ between implementations. For the
// same reason, callers never draw twice among the arguments of one call: C++ leaves their order open.
class Choices {
 public:
  virtual ~Choices() = default;

  // A number below `bound`, which must be positive. Callers let 0 stand for the plainest choice.
  virtual std::uint32_t Below(std::size_t bound) = 0;

  std::uint32_t Between(std::uint32_t low, std::uint32_t high) { return low + Below(high - low + 1); }
  bool Percent(std::uint32_t chance) { return Below(100) + chance >= 100; }
  std::uint64_t Seed();
  // An index, in proportion to the weights. At least one must be positive.
  std::size_t Weighted(std::span<const std::uint32_t> weights);

  template <typename Range>
  auto Pick(const Range& range) {
    return *std::next(std::begin(range), Below(std::size(range)));
  }
  const char* Pick(std::initializer_list<const char*> words) { return words.begin()[Below(words.size())]; }

  template <typename T>
  void Shuffle(std::vector<T>& items) {
    for (std::size_t k = 0; k + 1 < items.size(); ++k)
      std::swap(items[k], items[k + Below(items.size() - k)]);
  }
};

class SeededChoices final : public Choices {
 public:
  // Streams of one seed are unrelated: number the graphs of a run with them.
  explicit SeededChoices(std::uint64_t seed, std::uint64_t stream = 0);
  std::uint32_t Below(std::size_t bound) override;

 private:
  std::uint64_t state_;
};

// Spends as few bytes on a choice as its bound allows, and chooses 0 once they have run out.
class ByteChoices final : public Choices {
 public:
  explicit ByteChoices(std::string_view bytes) : bytes_(bytes) {}
  std::uint32_t Below(std::size_t bound) override;

 private:
  std::string_view bytes_;
};

}  // namespace copyproof
