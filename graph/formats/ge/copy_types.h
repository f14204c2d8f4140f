// What descriptors say about a copy: whether it converts, and how large it is.
#pragma once

#include <optional>

#include "graph/formats/ge/ge_ir.pb.h"
#include "graph/graph.h"

namespace copyproof::formats {

// How many copies in a row are looked through, which keeps the time linear.
inline constexpr int kLongestChain = 64;

// These two hold before `Graph::Finish`.
bool IsCopy(const Node& node, const OperatorTable& operators);
// The nearest stated type that reaches the operand through copies and in-place results, or null.
const TensorType* TypeBehind(const Graph& graph, Use use);

// Whether operand k and result k are stated to differ, for some k. `node` has its description.
bool PortsDiffer(const ge_ir::OpDef& op, const Node& node);
bool AssignsAnotherFormat(const Node& node, const OperatorTable& operators);

// A result of a copy whose descriptor states no type.
struct UntypedCopy {
  Port result;
  std::optional<TensorType> by_torch;
};
// The caller fills in `result.node`.
std::vector<UntypedCopy> UntypedCopies(const ge_ir::OpDef& op, const Node& node,
                                       const OperatorTable& operators);
// Once the graph has its edges. Descriptions stay as the file has them, so this makes no two files differ.
void InferTypes(const std::vector<UntypedCopy>& copies, Graph& graph);

}  // namespace copyproof::formats
