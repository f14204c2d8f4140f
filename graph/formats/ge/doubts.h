// What a GE file can say about memory, and a node cannot hold. The reader puts it beyond the model.
#pragma once

#include <string>

#include "graph/formats/ge/ge_ir.pb.h"
#include "graph/graph.h"

namespace copyproof::formats {

// `clause` names the cause and what to do. The first one stays.
void Doubt(Node& node, std::string clause);
void Doubt(Graph& graph, NodeId id, std::string clause);

// `node` is what was lifted from `op`.
void DoubtWhatWasNotLifted(const ge_ir::OpDef& op, bool in_root, const OperatorTable& operators, Node& node);

}  // namespace copyproof::formats
