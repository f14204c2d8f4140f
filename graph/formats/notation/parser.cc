#include "graph/formats/notation/parser.h"

#include <algorithm>

#include <fmt/format.h>

#include "graph/attribute_names.h"
#include "graph/formats/notation/lexer.h"

namespace copyproof::formats {
namespace {

using Kind = Lexer::Kind;

class Parser {
 public:
  explicit Parser(std::string_view text) : in_(text) {}

  Outline Parse() && {
    for (in_.SkipBreaks(); in_.kind() != Kind::kEnd; in_.SkipBreaks()) {
      if (open_.size() > 1 && in_.Accept("}")) {
        CloseBlock();
      } else {
        ParseStatement();
      }
    }
    if (open_.size() > 1) in_.Unexpected(fmt::format("'}}' to close the body of '{}'", wrapper()->name));
    return std::move(outline_);
  }

 private:
  Block& block() { return outline_.blocks[open_.back()]; }
  const Node* wrapper() {
    return open_.size() == 1 ? nullptr : &outline_.statements[block().body.wrapper].node;
  }

  template <typename ParseItem>
  void ParseList(std::string_view close, ParseItem parse_item) {
    while (!in_.Accept(close)) {
      parse_item();
      if (!in_.At(close) && !in_.Accept(",")) in_.Unexpected(fmt::format("',' or '{}'", close));
    }
  }

  bool AtStatementEnd() const {
    return in_.kind() == Kind::kBreak || in_.kind() == Kind::kEnd || in_.At("}");
  }
  void EndStatement() const {
    if (!AtStatementEnd()) in_.Unexpected("the end of the statement");
  }

  void OpenBlock(NodeId id, std::size_t position) {
    SizeGuard::CheckDepth(open_.size(), in_.offset());
    guard_.AddPorts(1, in_.offset());
    outline_.statements[id].clues.has_bodies = true;
    open_.push_back(static_cast<BodyId>(outline_.blocks.size()));
    outline_.blocks.push_back({.body = {.wrapper = id}, .position = position});
  }

  void CloseBlock() {
    const NodeId id = block().body.wrapper;
    const std::size_t position = block().position;
    open_.pop_back();
    if (in_.Accept("{")) return OpenBlock(id, position + 1);
    EndStatement();
  }

  void ParseStatement() {
    const bool keyword = (in_.At("option") || in_.At("version") || in_.At("graph")) && !in_.Next().At("=");
    if (!keyword) return ParseNode();
    if (in_.Accept("option")) {
      ParseOption();
    } else if (in_.Accept("version")) {
      ParseVersion();
    } else {
      in_.Expect("graph");
      if (in_.AtName() && !in_.At("with")) block().body.name = in_.TakeName("a name");
      if (in_.Accept("with")) ParseAttributes(block().body.attributes, attr::kOfBodies);
    }
    EndStatement();
  }

  void ParseVersion() {
    const std::size_t offset = in_.offset();
    if (const std::int64_t version = in_.TakeInteger("a version number");
        version < 1 || version > kNotationVersion) {
      throw BadInput(
          fmt::format("the file is in version {} of the notation, and this copyproof reads versions 1 to {}",
                      version, kNotationVersion),
          offset);
    }
  }

  void ParseOption() {
    const std::size_t offset = in_.offset();
    if (open_.size() > 1) throw BadInput("an option cannot stand inside a body", offset);
    const std::string key = in_.TakeName("the option's name");
    in_.Accept("=");
    const std::string value = in_.TakeName("the option's value, in quotes");
    if (!outline_.options.emplace(key, value).second) {
      throw BadInput(fmt::format("option {} is given twice", Spelled(key)), offset);
    }
    if (key == kPairOption || key == kDonateOption) {
      outline_.reuse_option_offset = std::min(outline_.reuse_option_offset, offset);
    }
  }

  void ParseNode() {
    const auto id = static_cast<NodeId>(outline_.statements.size());
    guard_.AddNode(in_.offset());
    Statement& statement = outline_.statements.emplace_back();
    Node& node = statement.node;
    statement.body = open_.back();
    statement.span.begin = in_.offset();
    if (in_.At("return") && !in_.Next().At("=")) {
      node.name = DefaultReturnName(wrapper(), block().position);
    } else {
      node.name = in_.TakeName("a statement, such as y = Relu(x)");
      in_.Expect("=");
    }
    if (in_.Accept("return")) {
      ParseReturn(statement);
    } else {
      ParseOperator(statement);
    }
    while (ParseClause(statement)) continue;
    statement.span.end = in_.previous_end();
    if (!block().names.emplace(node.name, id).second) {
      const bool again = node.name == DefaultReturnName(wrapper(), block().position);
      throw BadInput(again ? "this graph has a return already"
                           : fmt::format("the name '{}' is used twice in one graph", node.name),
                     statement.span.begin);
    }
    if (in_.Accept("{")) return OpenBlock(id, 0);
    EndStatement();
  }

  void ParseReturn(Statement& statement) {
    statement.node.type = "NetOutput";
    const bool clause = in_.At("after") || in_.At("with") || in_.At("pinned") || in_.At("->");
    if (clause || AtStatementEnd()) return;
    do {
      ParseOperand(statement, /*in_brackets=*/false);
    } while (in_.Accept(","));
  }

  void ParseOperator(Statement& statement) {
    statement.node.type = in_.TakeName("an operator type");
    in_.Expect("(");
    if (in_.kind() == Kind::kInteger) {
      statement.node.index = in_.TakeIndex("an input number");
      if (!in_.At(")")) in_.Expect(",");
    }
    ParseList(")", [&] { ParseOperand(statement, /*in_brackets=*/true); });
  }

  // Such a word marks an operand only if a name follows it.
  bool AcceptMarker(std::string_view word) { return in_.At(word) && in_.Next().AtName() && in_.Accept(word); }

  // A file of version 1 may name a node so, without quotes: `F(writes as 1)`, `return writes after t`.
  bool AcceptWrites() { return in_.At("writes") && !in_.Next().At("as") && AcceptMarker("writes"); }

  void ParseOperand(Statement& statement, bool in_brackets) {
    Node& node = statement.node;
    guard_.AddPorts(1, in_.offset());
    const auto position = static_cast<std::uint32_t>(node.operands.size());
    Operand& operand = node.operands.emplace_back();
    for (;;) {
      if (AcceptMarker("inout")) {
        node.results.push_back({.alias = position, .alias_marker = AliasMarker::kSharedName});
      } else if (AcceptMarker("reuse")) {
        node.results.push_back({.alias = position, .alias_marker = AliasMarker::kReuseInput});
      } else if (AcceptMarker("clobber")) {
        node.clobbers = true;
      } else if (AcceptMarker("special")) {
        operand.special_size = true;
      } else if (in_brackets && AcceptWrites()) {
        operand.writes = true;
      } else {
        break;
      }
    }
    statement.clues.marked = static_cast<std::uint32_t>(node.results.size());
    Reference& source = statement.sources.emplace_back();
    if (!in_.Accept("_")) {
      source.name = in_.TakeName("an operand");
      if (in_.Accept(":")) source.port.index = in_.TakeIndex("a result number");
    }
    if (in_.Accept("as")) {
      operand.returns = in_.Accept("_") ? kNone : in_.TakeIndex("a result number");
    } else if (node.type == "NetOutput" && ReturnsByPosition(wrapper(), block().position)) {
      operand.returns = position;
    }
  }

  bool ParseClause(Statement& statement) {
    Node& node = statement.node;
    if (in_.Accept("after")) {
      do {
        guard_.AddPorts(1, in_.offset());
        statement.after.push_back({.name = in_.TakeName("a node's name")});
      } while (in_.Accept(","));
    } else if (in_.Accept("pinned")) {
      node.pinned = true;
    } else if (in_.Accept("converts")) {
      node.converts = true;
    } else if (in_.Accept("rebinds")) {
      node.rebinds = true;
    } else if (!node.part && in_.Accept("at")) {
      node.part.emplace();
      if (!in_.Accept("?")) node.part->offset = in_.TakeInteger("an offset, or ?");
      if (in_.Accept("strides")) {
        in_.Expect("[");
        node.part->strides = ParseIntegers();
      }
    } else if (in_.Accept("clobber")) {
      node.clobbers = true;
    } else if (in_.Accept("with")) {
      ParseAttributes(node.attributes, attr::kOfNodes);
    } else if (!statement.lists_results && in_.Accept("->")) {
      ParseResults(statement);
    } else if (in_.At("into") || in_.At("into_ref")) {
      ParseStore(ResultAt(node, 0));
    } else {
      return false;
    }
    return true;
  }

  static Result& ResultAt(Node& node, std::size_t index) {
    if (node.results.size() <= index) node.results.resize(index + 1);
    return node.results[index];
  }

  void ParseResults(Statement& statement) {
    statement.lists_results = true;
    const std::size_t offset = in_.offset();
    std::size_t count = 0;
    const auto parse_result = [&] {
      guard_.AddPorts(1, in_.offset());
      ParseResult(ResultAt(statement.node, count++));
    };
    if (in_.Accept("(")) {
      ParseList(")", parse_result);
    } else {
      parse_result();
    }
    if (count < statement.node.results.size()) throw BadInput("more results are marked than listed", offset);
  }

  void ParseResult(Result& result) {
    if (!in_.Accept("_")) result.type.dtype = in_.TakeName("a type such as float[2, 3], or _");
    if (in_.Accept("[")) result.type.shape = ParseIntegers();
    if (const bool reuse = in_.Accept("reuse"); reuse || in_.Accept("inout")) {
      result.alias_marker = reuse ? AliasMarker::kReuseInput : AliasMarker::kSharedName;
      result.alias = in_.TakeIndex("an operand number");
    }
    if (in_.At("into") || in_.At("into_ref")) ParseStore(result);
  }

  void ParseStore(Result& result) {
    if (!result.store.empty()) throw BadInput("a result can be written into one variable only", in_.offset());
    result.store_marker = in_.At("into") ? StoreMarker::kAssignVarName : StoreMarker::kRefVarSrcVarName;
    in_.Advance();
    result.store = in_.TakeName("a variable's name");
  }

  std::vector<std::int64_t> ParseIntegers() {
    std::vector<std::int64_t> integers;
    ParseList("]", [&] { integers.push_back(in_.TakeInteger("a whole number")); });
    return integers;
  }

  void ParseAttributes(Attributes& attributes, std::span<const std::string_view> consulted) {
    constexpr std::size_t kMaxAttributes = 256;
    in_.Expect("(");
    ParseList(")", [&] {
      if (attributes.entries().size() == kMaxAttributes) {
        throw BadInput(fmt::format("this exceeds the limit of {} attributes", kMaxAttributes), in_.offset());
      }
      const std::string key = in_.TakeName("an attribute's name");
      if (outline_.idle_attribute.empty() && std::ranges::count(consulted, key) == 0)
        outline_.idle_attribute = key;
      attributes.Set(key, in_.Accept("=") ? ParseValue() : true);
    });
  }

  Attributes::Value ParseValue() {
    if (in_.Accept("true")) return true;
    if (in_.Accept("false")) return false;
    if (in_.Accept("[")) return ParseIntegers();
    if (in_.kind() == Kind::kString) return in_.TakeName("a string");
    return in_.TakeInteger("true, false, a whole number, a string or a list of numbers");
  }

  Lexer in_;
  Outline outline_;
  std::vector<BodyId> open_ = {kRoot};
  SizeGuard guard_;
};

}  // namespace

Outline ParseOutline(std::string_view text) { return Parser(text).Parse(); }

}  // namespace copyproof::formats
