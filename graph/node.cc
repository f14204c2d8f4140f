#include "graph/node.h"

#include <algorithm>
#include <array>

#include "graph/stated_type.h"

namespace copyproof {
namespace {

std::optional<std::uint64_t> BitsPerElement(std::string_view dtype) {
  using Width = std::pair<std::string_view, std::uint64_t>;
  static constexpr auto kWidths = std::to_array<Width>({
      {"float", 32},       {"float16", 16},    {"bf16", 16},       {"double", 64},       {"bool", 8},
      {"int8", 8},         {"uint8", 8},       {"int16", 16},      {"uint16", 16},       {"int32", 32},
      {"uint32", 32},      {"int64", 64},      {"uint64", 64},     {"qint8", 8},         {"quint8", 8},
      {"qint16", 16},      {"quint16", 16},    {"qint32", 32},     {"complex32", 32},    {"complex64", 64},
      {"complex128", 128}, {"int4", 4},        {"int2", 2},        {"uint2", 2},         {"uint1", 1},
      {"hifloat8", 8},     {"hifloat4", 4},    {"float8_e5m2", 8}, {"float8_e4m3fn", 8}, {"float8_e8m0", 8},
      {"float6_e3m2", 6},  {"float6_e2m3", 6}, {"float4_e2m1", 4}, {"float4_e1m2", 4},
  });
  const auto* found = std::ranges::find(kWidths, dtype, &Width::first);
  return found == kWidths.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace

void Attributes::Set(std::string_view key, Value value) {
  Erase(key);
  const auto place = std::ranges::find_if(entries_, [&](const Entry& entry) { return entry.first > key; });
  entries_.emplace(place, key, std::move(value));
}

void Attributes::Erase(std::string_view key) {
  std::erase_if(entries_, [&](const Entry& entry) { return entry.first == key; });
}

const Attributes::Value* Attributes::Find(std::string_view key) const {
  const auto found = std::ranges::find(entries_, key, &Entry::first);
  return found == entries_.end() ? nullptr : &found->second;
}

bool Attributes::IsTrue(std::string_view key) const {
  const bool* value = Get<bool>(key);
  return value != nullptr && *value;
}

std::optional<std::uint64_t> TensorType::Bytes() const {
  std::optional<std::uint64_t> bits = shape ? BitsPerElement(dtype) : std::nullopt;
  if (!bits) return std::nullopt;
  for (const std::int64_t dimension : *shape) {
    if (dimension < 0 || __builtin_mul_overflow(*bits, dimension, &*bits)) return std::nullopt;
  }
  return *bits / 8 + (*bits % 8 == 0 ? 0 : 1);
}

std::optional<std::int64_t> TensorType::Elements() const {
  if (!shape) return std::nullopt;
  std::int64_t count = 1;
  for (const std::int64_t dimension : *shape) {
    if (dimension < 0 || __builtin_mul_overflow(count, dimension, &count)) return std::nullopt;
  }
  return count;
}

bool KnownToDiffer(const TensorType& a, const TensorType& b) {
  return a.IsStated() && b.IsStated() && Contradict(&a, &b);
}

}  // namespace copyproof
