#include <algorithm>
#include <optional>
#include <unordered_map>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "graph/formats/notation.h"
#include "graph/formats/notation/defaults.h"
#include "graph/formats/notation/lexer.h"
#include "graph/formats/original.h"

namespace copyproof::formats {
namespace {

constexpr std::size_t kMaxIndent = 16;  // Deeper bodies line up, or the text would grow quadratically.
constexpr std::size_t kMaxUnlistedResults = 8;
constexpr std::string_view kVersion2 = "version 2\n";

struct ValuePrinter {
  std::string operator()(bool value) const { return value ? "" : " = false"; }
  std::string operator()(std::int64_t value) const { return fmt::format(" = {}", value); }
  std::string operator()(const std::string& value) const { return " = " + Quoted(value); }
  std::string operator()(const std::vector<std::int64_t>& values) const {
    return fmt::format(" = [{}]", fmt::join(values, ", "));
  }
};

std::string WithClause(const Attributes& attributes) {
  std::vector<std::string> items;
  for (const auto& [key, value] : attributes.entries()) {
    items.push_back(Spelled(key) + std::visit(ValuePrinter(), value));
  }
  return items.empty() ? "" : fmt::format(" with ({})", fmt::join(items, ", "));
}

std::string_view AliasWord(const Result& result) {
  return result.alias_marker == AliasMarker::kReuseInput ? "reuse" : "inout";
}

std::string StoreClause(const Result& result) {
  if (result.store.empty()) return "";
  return (result.store_marker == StoreMarker::kAssignVarName ? " into " : " into_ref ") +
         Spelled(result.store);
}

// How many leading results can be told by a marker on their operand.
std::uint32_t MarkedResults(const Node& node) {
  std::uint32_t count = 0;
  for (const Result& result : node.results) {
    if (result.alias >= node.operands.size() || (count > 0 && result.alias <= node.results[count - 1].alias))
      break;
    ++count;
  }
  return count;
}

std::string PartClause(const std::optional<Part>& part) {
  if (!part) return "";
  return fmt::format(" at {}{}", part->offset ? fmt::to_string(*part->offset) : "?",
                     part->strides ? fmt::format(" strides [{}]", fmt::join(*part->strides, ", ")) : "");
}

bool NeedsVersion2(const Node& node) {
  return node.converts || node.part || node.rebinds || std::ranges::any_of(node.operands, &Operand::writes);
}

// Whether the operator table finds the same writes once the node has lost its port names.
bool PositionsSuffice(const Graph& graph, NodeId id) {
  Node nameless = graph.node(id);
  nameless.description = {};
  Graph alone;
  alone.SetOperators(graph.shared_operators());
  const NodeId twin = alone.AddNode(kRoot, std::move(nameless));
  if (!alone.Finish()) return false;
  for (std::uint32_t k = 0; k < graph.operand_count(id); ++k) {
    if (alone.writes({twin, k}) != graph.writes({id, k})) return false;
    if (alone.may_write({twin, k}) != graph.may_write({id, k})) return false;
  }
  for (std::uint32_t k = 0; k < graph.result_count(id); ++k) {
    if (alone.aliased_operand({twin, k}) != graph.aliased_operand({id, k})) return false;
  }
  return true;
}

// The notation has no port names, so markers must say what only the names told: with the ports x1_0, x1_1,
// x2_0 and x2_1, a node becomes `ForeachAddListInplace(writes a, writes b, c, d)`. Empty if none are needed.
std::optional<Node> WithNamedWritesMarked(const Graph& graph, NodeId id) {
  const OperatorEffect* effect = graph.effect(id);
  if (effect == nullptr || effect->writes.empty() ||
      (graph.role(id) != Role::kOperator && graph.role(id) != Role::kWriteBack) ||
      !graph.node(id).description.pointer || PositionsSuffice(graph, id)) {
    return std::nullopt;
  }
  Node node = graph.node(id);
  for (std::uint32_t k = 0; k < node.operands.size(); ++k) {
    if (graph.writes({id, k}) && !node.clobbers) node.operands[k].writes = true;
  }
  for (std::uint32_t k = 0; k < node.results.size(); ++k)
    node.results[k].alias = graph.aliased_operand({id, k});
  return node;
}

class Printer {
 public:
  explicit Printer(const Graph& graph)
      : graph_(graph), positions_(graph.body_limit()), clues_(graph.node_limit()) {
    for (const NodeId id : graph.Nodes()) {
      if (auto marked = WithNamedWritesMarked(graph, id)) marked_.emplace(id, *std::move(marked));
      needs_version_2_ = needs_version_2_ || NeedsVersion2(Shown(id));
      GatherClues(id);
    }
  }

  bool needs_version_2() const { return needs_version_2_; }

  // Without its bodies.
  std::string Statement(NodeId id) const {
    const Node& node = Shown(id);
    std::string text = Head(id) + PartClause(node.part) + (node.rebinds ? " rebinds" : "") + Results(id);
    if (node.clobbers && node.operands.empty()) text += " clobber";
    if (node.converts) text += " converts";
    if (node.pinned) text += " pinned";
    std::string_view separator = " after ";
    for (const NodeId from : graph_.control_in(id)) {
      text.append(std::exchange(separator, ", ")).append(Spelled(graph_.node(from).name));
    }
    return text + WithClause(node.attributes);
  }

  std::string AllBodies() {
    Open(kRoot);
    while (!open_.empty()) {
      Frame& frame = open_.back();
      if (frame.next == frame.nodes.size()) {
        Close();
        continue;
      }
      const NodeId id = frame.nodes[frame.next++];
      const auto bodies = graph_.bodies(id);
      Line(Statement(id) + (bodies.empty() ? "" : " {"));
      if (!bodies.empty()) Open(bodies[0]);
    }
    return std::move(text_);
  }

 private:
  struct Frame {
    BodyId body;
    std::vector<NodeId> nodes;
    std::size_t next = 0;
  };

  const Node& Shown(NodeId id) const {
    const auto found = marked_.find(id);
    return found == marked_.end() ? graph_.node(id) : found->second;
  }

  void GatherClues(NodeId id) {
    const Node& node = Shown(id);
    clues_[id].marked = MarkedResults(node);
    clues_[id].has_bodies = !graph_.bodies(id).empty();
    for (std::uint32_t k = 0; k < node.results.size(); ++k) {
      if (!graph_.uses({id, k}).empty()) clues_[id].used = k + 1;
    }
    for (std::size_t k = 0; k < graph_.bodies(id).size(); ++k) positions_[graph_.bodies(id)[k]] = k;
    if (node.type != "NetOutput" || graph_.body_of(id) == kRoot) return;
    std::uint32_t& returned = clues_[graph_.wrapper_of(id)].returned;
    for (const Operand& operand : node.operands) {
      if (operand.returns != kNone) returned = std::max(returned, operand.returns + 1);
    }
  }

  const Node* Wrapper(NodeId id) const {
    return graph_.body_of(id) == kRoot ? nullptr : &graph_.node(graph_.wrapper_of(id));
  }

  std::string Head(NodeId id) const {
    const Node& node = Shown(id);
    const std::string operands = Operands(id);
    if (node.type != "NetOutput" || node.index != kNone || (node.clobbers && operands.empty()) ||
        NeedsVersion2(node)) {
      return fmt::format("{} = {}({})", Spelled(node.name), Spelled(node.type), operands);
    }
    const bool named = node.name != DefaultReturnName(Wrapper(id), positions_[graph_.body_of(id)]);
    return fmt::format("{}return{}{}", named ? Spelled(node.name) + " = " : "", operands.empty() ? "" : " ",
                       operands);
  }

  std::string Operands(NodeId id) const {
    const Node& node = Shown(id);
    const bool by_position =
        node.type == "NetOutput" && ReturnsByPosition(Wrapper(id), positions_[graph_.body_of(id)]);
    std::string text = node.index == kNone ? "" : std::to_string(node.index);
    std::uint32_t result = 0;
    for (std::uint32_t k = 0; k < node.operands.size(); ++k) {
      if (!text.empty()) text += ", ";
      if (result < clues_[id].marked && node.results[result].alias == k) {
        text.append(AliasWord(node.results[result++])).append(" ");
      }
      if (node.clobbers) text += "clobber ";
      if (node.operands[k].special_size) text += "special ";
      if (node.operands[k].writes) text += "writes ";
      const Port source = graph_.source({id, k});
      text += source.connected() ? Spelled(graph_.node(source.node).name) : "_";
      if (source.connected() && source.index > 0) text += fmt::format(":{}", source.index);
      if (const std::uint32_t returns = node.operands[k].returns; returns != (by_position ? k : kNone)) {
        text += returns == kNone ? " as _" : fmt::format(" as {}", returns);
      }
    }
    return text;
  }

  std::string Results(NodeId id) const {
    const Node& node = Shown(id);
    bool listed = node.results.size() > kMaxUnlistedResults ||
                  node.results.size() != ImpliedResultCount(node, clues_[id], graph_.operators());
    std::vector<std::string> items;
    for (std::uint32_t k = 0; k < node.results.size(); ++k) {
      const Result& result = node.results[k];
      std::string item = result.type.dtype.empty() ? "_" : Spelled(result.type.dtype);
      if (result.type.shape) item += fmt::format("[{}]", fmt::join(*result.type.shape, ", "));
      if (k >= clues_[id].marked && result.alias != kNone) {
        item += fmt::format(" {} {}", AliasWord(result), result.alias);
      }
      listed = listed || item != "_" || (k > 0 && !result.store.empty());
      items.push_back(item + StoreClause(result));
    }
    if (!listed) return items.empty() ? "" : StoreClause(node.results[0]);
    return items.size() == 1 ? " -> " + items[0] : fmt::format(" -> ({})", fmt::join(items, ", "));
  }

  void Line(std::string_view line) {
    text_.append(2 * std::min(open_.size() - 1, kMaxIndent), ' ').append(line).append("\n");
  }

  void Open(BodyId id) {
    open_.push_back({id, graph_.NodesIn(id)});
    const Body& body = graph_.body(id);
    const std::string about =
        (body.name.empty() ? "" : " " + Spelled(body.name)) + WithClause(body.attributes);
    if (!about.empty()) Line("graph" + about);
  }

  void Close() {
    const BodyId id = open_.back().body;
    open_.pop_back();
    if (id == kRoot) return;
    const auto later = graph_.bodies(graph_.body(id).wrapper).subspan(positions_[id] + 1);
    Line(later.empty() ? "}" : "} {");
    if (!later.empty()) Open(later[0]);
  }

  const Graph& graph_;
  std::vector<std::size_t> positions_;  // Of each body among its wrapper's.
  std::vector<ResultClues> clues_;
  std::unordered_map<NodeId, Node> marked_;
  bool needs_version_2_ = false;
  std::vector<Frame> open_;
  std::string text_;
};

// A removed statement takes its line along, unless another statement or a comment shares it.
Span WidenedForRemoval(std::string_view text, Span span) {
  const std::size_t next = std::min(text.find_first_not_of(" \t\r;", span.end), text.size());
  const std::size_t indent = text.substr(0, span.begin).find_last_not_of(" \t") + 1;
  const bool alone = (indent == 0 || text[indent - 1] == '\n') && (next == text.size() || text[next] == '\n');
  return alone ? Span{indent, std::min(next + 1, text.size())} : Span{span.begin, next};
}

bool SameBodies(const Graph& before, const Graph& after) {
  if (before.body_limit() != after.body_limit()) return false;
  for (BodyId id = 0; id < after.body_limit(); ++id) {
    const Body& body = after.body(id);
    if (body.name != before.body(id).name || body.attributes != before.body(id).attributes) return false;
    if (id != kRoot && !after.contains(body.wrapper)) return false;
  }
  return true;
}

// Raises the version that the text states, or else states it on a first line.
std::string InVersion2(std::string_view text) {
  std::string raised;
  std::size_t copied = 0;
  for (Lexer in(text); in.kind() != Lexer::Kind::kEnd;) {
    if (!in.Accept("version")) {
      in.Advance();
    } else if (in.kind() == Lexer::Kind::kInteger) {
      raised.append(Span{copied, in.offset()}.in(text)).append("2");
      in.Advance();
      copied = in.previous_end();
    }
  }
  return (copied == 0 ? std::string(kVersion2) : raised).append(text.substr(copied));
}

// Rewrites the edited statements, and keeps the comments and the layout.
std::string Patched(const Original& original, const Graph& graph) {
  const std::string_view text = original.content;
  const Printer before(original.as_read);
  const Printer after(graph);
  std::string patched;
  std::size_t copied = 0;
  for (NodeId id = 0; id < graph.node_limit(); ++id) {
    const std::string statement = graph.contains(id) ? after.Statement(id) : "";
    if (statement == before.Statement(id)) continue;
    const Span span =
        graph.contains(id) ? original.statements[id] : WidenedForRemoval(text, original.statements[id]);
    patched.append(Span{copied, std::max(copied, span.begin)}.in(text)).append(statement);
    copied = span.end;
  }
  patched.append(text.substr(copied));
  return after.needs_version_2() ? InVersion2(patched) : patched;
}

}  // namespace

std::string WriteNotation(const Graph& graph, const Options& options, const Original* original) {
  if (original != nullptr && options == original->file_options &&
      graph.node_limit() == original->as_read.node_limit() && SameBodies(original->as_read, graph)) {
    return Patched(*original, graph);
  }
  Printer printer(graph);
  std::string text(printer.needs_version_2() ? kVersion2 : "");
  for (const auto& [key, value] : options) text += fmt::format("option {} {}\n", Spelled(key), Quoted(value));
  return text + printer.AllBodies();
}

}  // namespace copyproof::formats

namespace copyproof {

std::string PrintNotation(const Graph& graph) {
  return formats::WriteNotation(graph, graph.options(), nullptr);
}

}  // namespace copyproof
