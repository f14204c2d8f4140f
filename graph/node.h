// What a file says about one node. `Graph` adds the edges and works out the effects.
#pragma once

#include <compare>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace copyproof {

// Ids are dense, and stay valid when other nodes are added or removed.
using NodeId = std::uint32_t;
using BodyId = std::uint32_t;
inline constexpr std::uint32_t kNone = std::numeric_limits<std::uint32_t>::max();
inline constexpr BodyId kRoot = 0;

// Result `index` of a node. The default is the source of an unconnected operand.
struct Port {
  NodeId node = kNone;
  std::uint32_t index = 0;
  bool connected() const { return node != kNone; }
  auto operator<=>(const Port&) const = default;
};

// Operand `index` of a node.
struct Use {
  NodeId node = kNone;
  std::uint32_t index = 0;
  auto operator<=>(const Use&) const = default;
};

struct ControlEdge {
  NodeId from = kNone;
  NodeId to = kNone;
  auto operator<=>(const ControlEdge&) const = default;
};

// The few attributes that layout rules and GE's rules consult, under GE's names (graph/attribute_names.h).
class Attributes {
 public:
  using Value = std::variant<bool, std::int64_t, std::string, std::vector<std::int64_t>>;
  using Entry = std::pair<std::string, Value>;

  void Set(std::string_view key, Value value);
  void Erase(std::string_view key);
  const Value* Find(std::string_view key) const;
  // Null if the key is absent or holds another type.
  template <typename T>
  const T* Get(std::string_view key) const {
    return std::get_if<T>(Find(key));
  }
  bool IsTrue(std::string_view key) const;
  const std::vector<Entry>& entries() const { return entries_; }  // Sorted by key.
  bool operator==(const Attributes&) const = default;

 private:
  std::vector<Entry> entries_;
};

struct TensorType {
  std::string dtype;  // GE's name without "DT_", in lower case. Empty: not stated.
  std::optional<std::vector<std::int64_t>> shape;  // A negative dimension is unknown.
  // Empty if the type or the shape is unknown.
  std::optional<std::uint64_t> Bytes() const;
  // Empty if the shape is unknown, or the number does not fit.
  std::optional<std::int64_t> Elements() const;
  // False with no shape or an empty one, which GE's files also use for a type that is not inferred yet.
  bool IsStated() const { return shape && !shape->empty(); }
  bool operator==(const TensorType&) const = default;
};

// Whether both types are stated, and differ in something that both know.
bool KnownToDiffer(const TensorType& a, const TensorType& b);

// What a GE file says of a node, and the notation does not hold.
struct Description {
  struct Port {
    std::string name;    // Empty unless the file has a real one.
    TensorType type;     // Of the port's own descriptor.
    std::string format;  // Such as NCHW. Empty: not stated.
    bool operator==(const Port&) const = default;
  };
  std::vector<Port> operands;
  std::vector<Port> results;
  // A digest of each attribute that says what the node computes, weights included. Sorted by name.
  std::vector<std::pair<std::string, std::uint64_t>> attributes;
  bool operator==(const Description&) const = default;
};

// A description that the copies of a node share. It takes no part in comparing nodes.
struct SharedDescription {
  std::shared_ptr<const Description> pointer;
  // These are null for what is not described.
  const Description::Port* operand(std::uint32_t k) const {
    return pointer && k < pointer->operands.size() ? &pointer->operands[k] : nullptr;
  }
  const Description::Port* result(std::uint32_t k) const {
    return pointer && k < pointer->results.size() ? &pointer->results[k] : nullptr;
  }
  bool operator==(const SharedDescription& /*other*/) const { return true; }
};

struct Operand {
  std::uint32_t returns = kNone;  // On a body's NetOutput: the wrapper's result that this operand becomes.
  bool special_size = false;      // `_special_input_size` is positive.
  bool writes = false;            // It is marked as read and written, though it is no result.
  bool operator==(const Operand&) const = default;
};

enum class AliasMarker : std::uint8_t { kSharedName, kReuseInput };
enum class StoreMarker : std::uint8_t { kAssignVarName, kRefVarSrcVarName };

struct Result {
  TensorType type;
  std::uint32_t alias = kNone;  // The operand whose buffer this result is marked to be.
  AliasMarker alias_marker = AliasMarker::kSharedName;
  StoreMarker store_marker = StoreMarker::kAssignVarName;
  std::string store;  // The variable or root input that this result is marked to be written into.
  bool operator==(const Result&) const = default;
};

// Which elements of its operand's list a view lists: element (i, j) is `offset + i * strides[0] + j *
// strides[1]`.
struct Part {
  std::optional<std::int64_t> offset;                // Empty: any that fits, chosen each time the view runs.
  std::optional<std::vector<std::int64_t>> strides;  // Empty: the view is some part, and nobody knows which.
  bool operator==(const Part&) const = default;
};

struct Node {
  std::string name;
  std::string type;
  std::vector<Operand> operands;
  std::vector<Result> results;
  std::uint32_t index = kNone;  // On Data: the caller's input in the root, the wrapper's operand in a body.
  bool clobbers = false;        // `_input_mutable`.
  bool pinned = false;          // `_cannot_be_deleted` or `no_need_constant_folding`.
  Attributes attributes;
  bool converts =
      false;  // On a copy: it changes the element type, the format, the strides or the memory space.
  SharedDescription description;
  std::optional<Part> part;  // Makes the node a view, whatever its type.
  bool rebinds = false;      // On a While: its slots are references.
  bool operator==(const Node&) const = default;
};

// The row of the memory model (docs/memory-model.md) that a node follows.
enum class Role : std::uint8_t {
  kInput,      // Data in the root.
  kParameter,  // Data in a body, bound to one of the wrapper's operands.
  kVariable,
  kConstant,
  kView,
  kCopy,  // Has as many results as operands.
  kOperator,
  kNoOp,
  kCall,       // One body.
  kBranch,     // If or Case: one body or more.
  kLoop,       // While: the condition, then the body.
  kReturn,     // NetOutput.
  kWriteBack,  // Copies operand 1 into operand 0, which it does not read, and which is its one result.
};

constexpr bool IsCopy(Role role) { return role == Role::kCopy || role == Role::kWriteBack; }

constexpr bool IsWrapper(Role role) {
  return role == Role::kCall || role == Role::kBranch || role == Role::kLoop;
}

// The type of copy that the pass considers.
inline constexpr std::string_view kTensorMove = "TensorMove";

}  // namespace copyproof
