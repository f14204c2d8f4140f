// The notation as the rest of graph/formats sees it: with settings, and with the places of statements.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "graph/formats/reading.h"

namespace copyproof::formats {

inline constexpr std::int64_t kNotationVersion = 1;

struct ParsedNotation {
  Graph graph;
  Options file_options;
  std::vector<Span> statements;  // By node id; a wrapper's ends before its first body.
};

// Throws `BadInput`.
ParsedNotation ReadNotation(std::string_view text, const ReadSettings& settings);

std::string PrintNotationWith(const Graph& graph, const Options& options);

// `text`, which `graph` was read from, with the edited statements rewritten and its comments and layout kept.
// Empty if nodes or bodies were added, or bodies changed.
std::optional<std::string> PatchNotation(std::string_view text, const Graph& graph);

// The rest is what the notation leaves unsaid. Parser and printer must agree on it.

// `position` is the body's place among the wrapper's. Distinct, because GE wants no name twice in a file.
std::string DefaultReturnName(const Node* wrapper, std::size_t position);

// Operand k of a return is the wrapper's result k, except in the root and in a While's condition.
bool ReturnsByPosition(const Node* wrapper, std::size_t position);

// What the text shows of a node's results, when it does not list them.
struct ResultClues {
  std::uint32_t marked = 0;    // By inout and reuse.
  std::uint32_t used = 0;      // One more than the highest that is named as an operand.
  std::uint32_t returned = 0;  // One more than the highest that a body returns.
  bool has_bodies = false;
};
std::uint32_t ImpliedResultCount(const Node& node, const ResultClues& clues, const OperatorTable& operators);

}  // namespace copyproof::formats
