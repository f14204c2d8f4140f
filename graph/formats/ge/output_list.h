// A GraphDef's `output` list names outputs, with or without a NetOutput. The model knows only the operands of
// a NetOutput, so the reader adds those that it lacks, and the writer takes them off again.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <unordered_map>
#include <vector>

#include "graph/graph.h"

namespace copyproof::formats {

struct OutputList {
  // How many results each op of the graph has, by name.
  using ResultCounts = std::unordered_map<std::string, std::int64_t>;

  // Gives `net_output` an operand for each entry that it lacks, and returns the places of those entries.
  // `inputs` are its own operands, as the file spells them. `counts` is only called if there are such
  // entries.
  std::vector<std::size_t> Bind(Node& net_output, const std::vector<std::string>& inputs,
                                const std::function<const ResultCounts&()>& counts);
  // Whether the NetOutput waits for an added operand, and did not wait for its producer before.
  bool AddsOrder(const Graph& graph) const;

  // Whether the NetOutput of `graph`, an edit of `before`, has to be written whole, added operands and all.
  bool NeedsNewOp(const Graph& before, const Graph& graph) const;
  // The places of the entries that stand for added operands, if one now names the same tensor as an operand
  // of the op, and so would not be read back. Else empty.
  std::vector<std::int64_t> PlacesToMark(const Graph& graph) const;

  std::vector<std::string> entries;
  std::vector<std::int64_t> marked;  // From `marker::kOwnOutputs`.
  std::string dangling;              // An entry that names no result.

  NodeId node = kNone;                  // The NetOutput, if the list is not empty.
  bool has_op = false;                  // The file has an op for it...
  std::uint32_t own_operands = 0;       // ...with this many operands.
  std::vector<std::uint32_t> operands;  // The one that each entry stands for, or kNone.
};

}  // namespace copyproof::formats
