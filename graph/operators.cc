#include "graph/operators.h"

#include <utility>

namespace copyproof {

OperatorTable::OperatorTable() {
  for (const char* type : {"Reshape", "Bitcast", "Flatten", "FlattenV2", "ExpandDims", "ReFormat", "Squeeze",
                           "SqueezeV2", "SqueezeV3", "Unsqueeze", "UnsqueezeV2", "UnsqueezeV3"}) {
    Declare(type, {.kind = OperatorKind::kView});
  }
  for (const char* type :
       {"TensorMove", "Identity", "IdentityN", "ReadVariableOp", "MemcpyAsync", "MemcpyAddrAsync"}) {
    Declare(type, {.kind = OperatorKind::kCopy});
  }
  for (const char* type : {"Relu", "Add", "Sub", "Mul", "Sqrt", "Abs", "Neg"}) {
    Declare(type, {.elementwise = true});
  }
}

void OperatorTable::Declare(std::string type, OperatorEffect effect) {
  effects_.insert_or_assign(std::move(type), std::move(effect));
}

const OperatorEffect* OperatorTable::Find(std::string_view type) const {
  const auto found = effects_.find(type);
  return found == effects_.end() ? nullptr : &found->second;
}

}  // namespace copyproof
