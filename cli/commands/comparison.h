// Reads a second graph, and holds it against a first. These `Stop` if the two cannot be compared.
#pragma once

#include "cli/show/judgement.h"

namespace copyproof::cli {

// Under the options and effects of `before`.
Document ReadAfter(const std::string& path, const Document& before, Context& context);

// `path` is where `after` came from.
Judgement Compare(const NameIndex& before, const Graph& after, const std::string& path, Prover& prover);

struct Written {
  Document document;
  bool identical =
      false;  // To the graph that was proved. Else it only matches it, as after a change of format.
};

// Reads `bytes`, which `proved` was written as, the way that it was read itself. Throws InternalError unless
// they hold its graph.
Written ReadBack(std::string bytes, const Document& proved, const Context& context);

}  // namespace copyproof::cli
