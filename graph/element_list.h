// The elements of a buffer that a tensor lists, and exact answers about them that do not walk the elements.
// The prover does not use this: it asks Z3.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "graph/parts.h"

namespace copyproof {

// A *place* is a position in the list, and an *element* a position in the buffer. An answer is empty if the
// strides are too tangled to find it within a fixed amount of work.
class ElementList {
 public:
  static constexpr std::int64_t kUnlisted = -1;

  // The elements `offset + i * axes[0].stride + ...`, in row-major order.
  struct Strided {
    std::int64_t offset = 0;
    std::vector<Axis> axes;
    auto operator<=>(const Strided&) const = default;
  };

  explicit ElementList(std::int64_t size);  // All of a buffer.
  // The part must lie within this list.
  ElementList View(const Strided& part) const;

  std::int64_t size() const;
  std::int64_t At(std::int64_t place) const;
  std::optional<std::int64_t> LastPlace(std::int64_t element) const;
  std::optional<bool> Meets(const ElementList& other) const;
  std::optional<bool> IsSame(const ElementList& other) const;
  std::optional<bool> Repeats() const;

 private:
  std::vector<Strided> views_;  // From the buffer outwards. Each counts in the list before it.
  // The same list, in stretches that count in the buffer. Empty if there would be too many.
  std::optional<std::vector<Strided>> pieces_;
};

}  // namespace copyproof
