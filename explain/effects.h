// What the judges take operators to do, and on whose word.
#pragma once

#include <compare>
#include <cstdint>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "explain/buffers.h"
#include "explain/name_index.h"
#include "graph/graph.h"
#include "verifier/verdict.h"

namespace copyproof::cli {

// Its text views the graph, or literals.
struct Effect {
  // The strongest first. kWritesOthers: it reads the copy's buffer, and writes some other operand.
  enum class Kind : std::uint8_t {
    kInPlace,
    kClobbers,
    kWrites,
    kStores,
    kView,
    kCopy,
    kWritesOthers,
    kElementwise,
    kReads
  };
  Kind kind = Kind::kReads;
  std::string_view origin;  // A marker in the file, "built in", or a place in the user's effects file.
  std::string_view type;
  bool declared = false;  // By the user.
  auto operator<=>(const Effect&) const = default;
};

// The effects on each buffer, gathered in one walk of the graph.
class EffectIndex {
 public:
  EffectIndex(const NameIndex& names, const Buffers& buffers);

  // Sorted, and for each type only its strongest effect. A proof rests on all that touches the copy's two
  // buffers. A refutation rests on what the steps of its story do, on what aliases those buffers, and on
  // whatever the user declared of them.
  std::vector<Effect> Behind(NodeId copy, const Verdict& verdict) const;

 private:
  void Add(std::uint32_t buffer, const Effect& effect);

  const NameIndex& names_;
  const Buffers& buffers_;
  std::unordered_map<std::uint32_t, std::vector<Effect>> effects_;  // Only of buffers at a TensorMove.
};

}  // namespace copyproof::cli
