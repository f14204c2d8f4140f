// Many short lists in two flat arrays. A million-node graph would otherwise make several million allocations.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "graph/node.h"

namespace copyproof::prover {

// Lists run from the latest item to the earliest. Adding to any list is safe while one is being walked.
template <typename T>
class Lists {
 public:
  struct Cursor {
    const Lists* lists;
    std::uint32_t at;
    T operator*() const { return lists->items_[at].value; }
    void operator++() { at = lists->items_[at].next; }
    bool operator==(const Cursor&) const = default;
    Cursor begin() const { return *this; }
    Cursor end() const { return {lists, kNone}; }
  };

  void Resize(std::size_t lists) { heads_.resize(lists); }
  Cursor operator[](std::uint32_t list) const { return {this, heads_[list].first}; }
  std::uint32_t size(std::uint32_t list) const { return heads_[list].size; }

  void Add(std::uint32_t list, T value) {
    items_.push_back({value, heads_[list].first});
    heads_[list] = {static_cast<std::uint32_t>(items_.size() - 1), heads_[list].size + 1};
  }

  // Removes the latest item equal to `value`, if there is one.
  void Remove(std::uint32_t list, T value) {
    for (std::uint32_t* link = &heads_[list].first; *link != kNone; link = &items_[*link].next) {
      if (items_[*link].value != value) continue;
      *link = items_[*link].next;
      --heads_[list].size;
      return;
    }
  }

  void Clear(std::uint32_t list) { heads_[list] = {}; }

 private:
  struct Head {
    std::uint32_t first = kNone;
    std::uint32_t size = 0;
  };
  struct Item {
    T value;
    std::uint32_t next;
  };
  std::vector<Head> heads_;
  std::vector<Item> items_;
};

// A set of small numbers that empties in constant time.
class Marks {
 public:
  void Resize(std::size_t limit) { stamps_.resize(limit); }
  void Clear() { ++now_; }
  bool contains(std::uint32_t id) const { return stamps_[id] == now_; }
  bool Insert(std::uint32_t id) { return std::exchange(stamps_[id], now_) != now_; }

 private:
  std::vector<std::uint64_t> stamps_;
  std::uint64_t now_ = 1;
};

}  // namespace copyproof::prover
