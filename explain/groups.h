// Sorts judged copies into groups that one entry can tell of.
#pragma once

#include <vector>

#include "explain/explanation.h"

namespace copyproof::explain {

// Largest first, and with no remedies yet.
std::vector<Group> GroupCopies(const Graph& graph, const std::vector<ExplainedCopy>& copies);

}  // namespace copyproof::explain
