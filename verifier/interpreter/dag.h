// A partial order on numbered vertices.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace copyproof::interpreter {

// Lists that are filled one after another, in one array.
template <typename T>
class Lists {
 public:
  void Open() { ends_.push_back(static_cast<std::uint32_t>(items_.size())); }
  // Adds to the list opened last.
  void Add(const T& item) {
    items_.push_back(item);
    ++ends_.back();
  }
  std::uint32_t size() const { return static_cast<std::uint32_t>(ends_.size()); }
  std::span<const T> operator[](std::uint32_t list) const {
    const std::uint32_t begin = list == 0 ? 0 : ends_[list - 1];
    return std::span(items_).subspan(begin, ends_[list] - begin);
  }
  std::span<T> items() { return items_; }
  std::span<const T> items() const { return items_; }

 private:
  std::vector<T> items_;
  std::vector<std::uint32_t> ends_;
};

// Each vertex's direct predecessors, which all have lower numbers.
using Dag = Lists<std::uint32_t>;

class AncestorSearch {
 public:
  explicit AncestorSearch(const Dag& dag) : dag_(dag), wanted_(dag.size()), visited_(dag.size()) {}

  // Leaves in `candidates` those that have no path to `vertex`. It looks no further back than it must.
  void DropAncestors(std::uint32_t vertex, std::vector<std::uint32_t>& candidates);

 private:
  const Dag& dag_;
  std::uint32_t round_ = 0;  // A vertex is marked if it holds this number.
  std::vector<std::uint32_t> wanted_;
  std::vector<std::uint32_t> visited_;
  std::vector<std::uint32_t> queue_;
};

}  // namespace copyproof::interpreter
