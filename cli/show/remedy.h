// Remedies, for one copy or for many at once, in words and as JSON.
#pragma once

#include <string>

#include "cli/show/json.h"
#include "explain/explanation.h"

namespace copyproof::cli {

// "add the control edge 'r' → 'w' and donate input 0".
std::string ChangeText(const Graph& graph, const Supposition& remedy);
// The same, and the option to paste.
std::string RemedyText(const Graph& graph, const Supposition& remedy);
std::string HandOverText(const Graph& graph, const explain::HandOver& hand_over);
std::string DeleteFirstText(const Graph& graph, const std::vector<NodeId>& copies);
// The option is always whole. Of other changes, it names at most `most` of a kind.
std::string PlanText(const Graph& graph, const explain::Plan& plan, std::size_t most);

Json RemediesJson(const Graph& graph, const explain::Remedies& remedies);
Json PlanJson(const Graph& graph, const explain::Plan& plan);

}  // namespace copyproof::cli
