#include "fuzz/choices.h"

#include <numeric>

namespace copyproof {
namespace {

// SplitMix64, by Steele, Lea and Flood.
std::uint64_t Next(std::uint64_t& state) {
  std::uint64_t bits = state += 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

}  // namespace

std::uint64_t Choices::Seed() { return Below(1U << 31); }

std::size_t Choices::Weighted(std::span<const std::uint32_t> weights) {
  std::uint32_t draw = Below(std::accumulate(weights.begin(), weights.end(), 0U));
  std::size_t index = 0;
  while (draw >= weights[index]) draw -= weights[index++];
  return index;
}

SeededChoices::SeededChoices(std::uint64_t seed, std::uint64_t stream) : state_(Next(seed) ^ stream) {
  state_ = Next(state_);
}

std::uint32_t SeededChoices::Below(std::size_t bound) {
  return static_cast<std::uint32_t>(Next(state_) % bound);
}

std::uint32_t ByteChoices::Below(std::size_t bound) {
  std::uint64_t value = 0;
  for (std::uint64_t range = 1; range < bound && !bytes_.empty(); range <<= 8) {
    value = value << 8 | static_cast<unsigned char>(bytes_.front());
    bytes_.remove_prefix(1);
  }
  return static_cast<std::uint32_t>(value % bound);
}

}  // namespace copyproof
