// GE's read/write classes of ports, and its table of which may meet.
#pragma once

#include <cstdint>
#include <map>
#include <utility>

#include "graph/graph.h"

namespace copyproof::ge {

enum class OperandClass : std::uint8_t {
  kReadOnly,
  kWriteable,  // Written, and the write is meant to be seen.
  kScope,      // Overwritten as a side effect that nobody should see.
  kInvalid,
};

enum class ResultClass : std::uint8_t {
  kConst,
  kReadOnly,  // Has several readers.
  kSoftRead,  // Has one reader at most.
  kWriteable,
  kInvalid,
};

bool MayMeet(ResultClass result, OperandClass operand);

// Like GE, it works out the classes of the wrappers' ports once, and never again after a deletion.
class AccessClasses {
 public:
  explicit AccessClasses(const Graph& graph);

  OperandClass Of(Use use) const;
  ResultClass Of(Port port) const;
  bool IsWritable(Use use) const;

  // Whether GE's set-up puts an Identity before some branch's result. The rules do not, so on such a graph
  // they can be wrong where GE is not.
  bool SetUpInsertsCopy() const;

 private:
  bool Remember(BodyId body);
  OperandClass OfPlain(Use use) const;
  ResultClass OfPlain(Port port) const;
  ResultClass Returned(BodyId body, std::uint32_t position) const;
  bool NeedsIdentity(NodeId wrapper, std::uint32_t position) const;

  const Graph& graph_;
  std::map<std::pair<NodeId, std::uint32_t>, OperandClass> bound_operands_;  // Of a wrapper, with a Data.
  std::map<Use, ResultClass> returned_;                                      // By a body's NetOutput operand.
};

}  // namespace copyproof::ge
