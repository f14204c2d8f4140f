// Reads the statements first and builds the graph after, because a name may be used before it is defined, and
// a node's uses can decide how many results it has.
#include <algorithm>

#include <fmt/format.h>

#include "graph/formats/notation.h"
#include "graph/formats/notation/parser.h"
#include "graph/formats/original.h"

namespace copyproof::formats {
namespace {

void ResolveNames(Outline& outline) {
  for (Statement& statement : outline.statements) {
    const Block& block = outline.blocks[statement.body];
    const auto resolve = [&](Reference& reference) {
      const auto found = block.names.find(*reference.name);
      if (found == block.names.end()) {
        throw BadInput(fmt::format("node '{}': dangling edge: its graph has no node '{}'",
                                   statement.node.name, *reference.name),
                       statement.span.begin);
      }
      return reference.port.node = found->second;
    };
    std::ranges::for_each(statement.after, resolve);
    for (Reference& source : statement.sources) {
      if (!source.name) continue;
      std::uint32_t& used = outline.statements[resolve(source)].clues.used;
      used = std::max(used, source.port.index + 1);
    }
    if (statement.node.type != "NetOutput" || statement.body == kRoot) continue;
    std::uint32_t& returned = outline.statements[block.body.wrapper].clues.returned;
    for (const Operand& operand : statement.node.operands) {
      if (operand.returns != kNone) returned = std::max(returned, operand.returns + 1);
    }
  }
}

// `budget` keeps a few bytes such as `x:2000000000` from asking for all memory.
void AddImpliedResults(Outline& outline, const OperatorTable& operators, std::size_t budget) {
  for (Statement& statement : outline.statements) {
    if (statement.lists_results) continue;
    const std::size_t count = ImpliedResultCount(statement.node, statement.clues, operators);
    if (count > budget) {
      throw BadInput(
          fmt::format("node '{}': result {} is out of range; list the results after -> if it has so many",
                      statement.node.name, count - 1),
          statement.span.begin);
    }
    budget -= count;
    statement.node.results.resize(std::max(count, statement.node.results.size()));
  }
}

void AddNodes(Outline& outline, Graph& graph) {
  graph.SetBodyName(kRoot, outline.blocks[kRoot].body.name);
  graph.body_attributes(kRoot) = outline.blocks[kRoot].body.attributes;
  const auto add_ready_bodies = [&] {
    while (graph.body_limit() < outline.blocks.size()) {
      Body& body = outline.blocks[graph.body_limit()].body;
      if (body.wrapper >= graph.node_limit()) return;
      graph.body_attributes(graph.AddBody(body.wrapper, std::move(body.name))) = std::move(body.attributes);
    }
  };
  for (Statement& statement : outline.statements) {
    graph.AddNode(statement.body, std::move(statement.node));
    add_ready_bodies();
  }
}

void AddEdges(const Statement& statement, NodeId id, Graph& graph) {
  for (std::uint32_t k = 0; k < statement.sources.size(); ++k) {
    const Port port = statement.sources[k].port;
    if (port.connected() && port.index >= graph.result_count(port.node)) {
      throw BadInput(
          fmt::format("node '{}': result {} of '{}' is out of range: it has {}", graph.node(id).name,
                      port.index, graph.node(port.node).name, graph.result_count(port.node)),
          statement.span.begin);
    }
    graph.Connect({id, k}, port);
  }
  for (const Reference& before : statement.after) graph.AddControl({before.port.node, id});
}

}  // namespace

void ReadNotation(Original& original, const ReadSettings& settings, Document& document) {
  constexpr std::size_t kSpareResults = 65'536;
  Outline outline = ParseOutline(original.content);
  Graph& graph = document.graph;
  ResolveNames(outline);
  AddImpliedResults(outline, settings.operators ? *settings.operators : graph.operators(),
                    original.content.size() + kSpareResults);
  AddNodes(outline, graph);
  for (NodeId id = 0; id < graph.node_limit(); ++id) {
    AddEdges(outline.statements[id], id, graph);
    original.statements.push_back(outline.statements[id].span);
  }
  if (!outline.idle_attribute.empty()) {
    document.warnings.push_back(
        fmt::format("attribute '{}' has no effect; effects are spelled inout, reuse, writes, clobber, into, "
                    "converts and pinned",
                    outline.idle_attribute));
  }
  original.file_options = outline.options;
  if (!outline.options.empty()) document.file_options = outline.options;
  FinishReading(graph, original.file_options, settings, [&](NodeId id) {
    return id == kNone ? outline.reuse_option_offset : original.statements[id].begin;
  });
  for (NodeId id = 0; id < graph.node_limit(); ++id) {
    if (!graph.node(id).converts || graph.converts(id)) continue;
    document.warnings.push_back(
        fmt::format("node '{}' is no copy, so 'converts' has no effect on it", graph.node(id).name));
    break;
  }
}

}  // namespace copyproof::formats

namespace copyproof {

Expected<Graph> ParseNotation(std::string_view text) {
  try {
    Original original = {.content = std::string(text)};
    Document document;
    formats::ReadNotation(original, {}, document);
    return std::move(document.graph);
  } catch (const formats::BadInput& bad) {
    return tl::unexpected(bad.Located("", text));
  }
}

}  // namespace copyproof
