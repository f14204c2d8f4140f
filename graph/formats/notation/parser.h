// The statements of a .graph file, before names are resolved.
#pragma once

#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "graph/formats/notation/defaults.h"
#include "graph/formats/reading.h"

namespace copyproof::formats {

struct Reference {
  std::optional<std::string> name;  // Empty for an unconnected operand.
  Port port;                        // Its node is filled in once all names are known.
};

struct Statement {
  Node node;
  BodyId body = kRoot;
  Span span;
  std::vector<Reference> sources;
  std::vector<Reference> after;
  ResultClues clues;
  bool lists_results = false;
};

struct Block {
  Body body;
  std::size_t position = 0;
  std::unordered_map<std::string_view, NodeId> names;
};

struct Outline {
  std::deque<Statement> statements;  // A deque, so that `Block::names` can point into it.
  std::vector<Block> blocks = std::vector<Block>(1);
  Options options;
  std::string idle_attribute;  // The first that nothing consults.
  std::size_t reuse_option_offset = BadInput::kNowhere;
};

// Throws `BadInput`.
Outline ParseOutline(std::string_view text);

}  // namespace copyproof::formats
