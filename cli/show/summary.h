// Small things that several commands report, each as text and as JSON.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cli/show/json.h"
#include "explain/sizes.h"
#include "graph/graph.h"
#include "reference/decision.h"

namespace copyproof::cli {

// What PyTorch calls the node's result, in torchair's files. Else empty.
std::string_view FxName(const Node& node);
// To follow the node's name: " [add_1-aten.add.Tensor.OUTPUT.0]", or nothing.
std::string FxNote(const Node& node);
// The printable name, and that note.
std::string Title(const Node& node);
// Sets "name", and "fx_tensor_name" if there is one.
void SetName(Json& object, const Node& node);

std::vector<std::string> NamesOf(const Graph& graph, const std::vector<NodeId>& nodes);
std::string NamesText(const Graph& graph, const std::vector<NodeId>& nodes);  // Of the first few.

// "the control edge 'r' → 'w'".
std::string EdgesText(const Graph& graph, const std::vector<ControlEdge>& edges);
Json EdgesJson(const Graph& graph, const std::vector<ControlEdge>& edges);

// "3 copies (1.5 MiB)".
std::string TallyText(const Tally& tally);
Json TallyJson(const Tally& tally);

// The reason, the edges that it adds, and the rule's id.
std::string ReasonText(const Decision& decision, const Graph& graph);
Json DecisionJson(const Decision& decision, const Graph& graph);

}  // namespace copyproof::cli
