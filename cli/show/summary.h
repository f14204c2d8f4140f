// Small things that several commands report, each as text and as JSON.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cli/show/json.h"
#include "explain/explanation.h"
#include "graph/graph.h"
#include "reference/decision.h"
#include "verifier/verdict.h"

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

// "the control edge 'r' → 'w'". Of more than `most`, it tells how many it leaves out.
std::string EdgesText(const Graph& graph, const std::vector<ControlEdge>& edges, std::size_t most = kNone);
Json EdgesJson(const Graph& graph, const std::vector<ControlEdge>& edges);

struct Tally {
  std::uint64_t copies = 0;
  std::uint64_t bytes = 0;
  std::uint64_t unsized = 0;  // Copies that `bytes` leaves out.

  void Add(std::optional<std::uint64_t> size) {
    ++copies;
    unsized += size ? 0 : 1;
    bytes += std::min(size.value_or(0), std::numeric_limits<std::uint64_t>::max() - bytes);
  }
};

Tally TallyOf(const Graph& graph, const std::vector<NodeId>& copies);
// "3 copies (1.5 MiB)".
std::string TallyText(const Tally& tally);
Json TallyJson(const Tally& tally);

// The copies that a run considers, and those that it does not.
struct Coverage {
  explain::Scope scope = explain::Scope::kTensorMoves;
  Tally left_out;
};

Coverage CoverageOf(const Graph& graph, explain::Scope scope);
// For a run that found nothing to consider.
std::string NoCopiesText(const Coverage& coverage);
// A sentence that names --copies all, or nothing.
std::string LeftOutText(const Coverage& coverage);

// Whether the checker confirmed the proof, or why it abstained, as a printable clause.
std::string ConfirmationText(const Confirmation& confirmation);
// Sets "checked", and "abstention" if the checker was asked and gave one.
void SetConfirmation(Json& object, const std::optional<Confirmation>& confirmation);

// The reason, the edges that it adds, and the rule's id.
std::string ReasonText(const Decision& decision, const Graph& graph);
Json DecisionJson(const Decision& decision, const Graph& graph);

}  // namespace copyproof::cli
