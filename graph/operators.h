// Effects that come from an operator's type rather than from the file's markers.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "graph/node.h"

namespace copyproof {

enum class OperatorKind : std::uint8_t { kPlain, kView, kCopy, kAssign };

// What a type means for the structure of a graph. No declaration changes it.
enum class Construct : std::uint8_t {
  kOrdinary,
  kData,
  kRefData,  // Data that a result may be stored into.
  kOutput,
  kVariable,
  kConstant,
  kNoOp,
  kCall,
  kBranch,
  kLoop,
  kSlices,  // Joins or cuts tensors within one buffer.
  // Dataflow control flow:
  kSwitch,  // What follows it runs only on one side of its predicate.
  kMerge,   // Runs as soon as any one predecessor has.
  kEnter,
  kExit,
  kNextIteration,
};

constexpr bool IsData(Construct construct) {
  return construct == Construct::kData || construct == Construct::kRefData;
}

// An operand that an operator overwrites. It is found by name if the node has a port of that name, and else
// by position.
struct WrittenPort {
  std::uint32_t position = kNone;
  std::string name;
  bool dynamic = false;          // It stands for name0, name1 and so on, which shift the later positions.
  std::uint32_t result = kNone;  // The result that is its buffer, if the node has that result.
};

struct OperatorEffect {
  OperatorKind kind = OperatorKind::kPlain;
  bool elementwise = false;             // A result may share an operand's buffer.
  bool clobbers = false;                // Overwrites every operand.
  std::vector<std::uint32_t> in_place;  // Result n is operand in_place[n], read and written.
  std::string origin;                   // Where a user declared this, as "file:line". Empty: built in.
  std::vector<WrittenPort> writes;
  bool handle = false;  // It works on state behind a resource handle.
  // Only the table sets these.
  Construct construct = Construct::kOrdinary;
  bool built_in = false;
  bool stateful = false;  // It does something outside the graph's buffers, so it may not come and go.
};

// The type that says what a node does: its own, unless that only wraps another.
std::string_view EffectiveType(const Node& node);

class OperatorTable {
 public:
  // Holds what is known of CANN's operators (docs/formats.md).
  OperatorTable();
  // The same, made once.
  static const std::shared_ptr<const OperatorTable>& BuiltIn();

  // Replaces what the table said of `type`. A node's own markers still apply.
  void Declare(std::string type, OperatorEffect effect);
  const OperatorEffect* Find(std::string_view type) const;
  // The entry for the node's effective type, or else a declaration for its own.
  const OperatorEffect* EffectOf(const Node& node) const;
  // Every entry, by type.
  std::map<std::string_view, const OperatorEffect*> Entries() const;

 private:
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };
  std::unordered_map<std::string, OperatorEffect, Hash, std::equal_to<>> effects_;
};

// By the built-in table. `Graph::construct` has the answer at hand for a node of a graph.
Construct ConstructOf(const Node& node);

}  // namespace copyproof
