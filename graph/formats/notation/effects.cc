#include "graph/formats/effects.h"

#include <algorithm>
#include <array>
#include <set>

#include <fmt/format.h>

#include "graph/formats/bytes/decoding.h"
#include "graph/formats/bytes/files.h"
#include "graph/formats/notation/lexer.h"

namespace copyproof {
namespace {

using formats::BadInput;
using formats::Lexer;

bool AtLineEnd(const Lexer& in) { return in.kind() == Lexer::Kind::kBreak || in.kind() == Lexer::Kind::kEnd; }

constexpr std::string_view kEffects =
    "view, copy, assign or plain, or any of elementwise, clobber, inout N and writes N";

// A port that has the name of an effect goes in quotes.
bool AtPort(const Lexer& in) {
  constexpr auto kWords =
      std::to_array<std::string_view>({"view", "copy", "plain", "elementwise", "clobber", "inout", "writes"});
  return in.kind() == Lexer::Kind::kInteger ||
         (in.AtName() && std::ranges::none_of(kWords, [&](std::string_view word) { return in.At(word); }));
}

void ParseWrittenPorts(Lexer& in, std::vector<WrittenPort>& ports) {
  constexpr std::string_view kWanted = "an operand's number or port name";
  if (!AtPort(in)) in.Unexpected(kWanted);
  while (AtPort(in)) {
    WrittenPort port;
    if (in.AtName()) {
      port.name = in.TakeName(kWanted);
      port.dynamic = in.Accept("*");
      if (port.name.empty()) throw BadInput("a port's name cannot be empty", in.previous_end() - 1);
    } else {
      port.position = in.TakeIndex(kWanted);
    }
    // Positions go first. They count the node's operands, so no dynamic port before them may shift them.
    ports.insert(port.name.empty() ? std::ranges::find(ports, kNone, &WrittenPort::position) : ports.end(),
                 port);
  }
}

// What follows the colon.
OperatorEffect ParseEffect(Lexer& in) {
  OperatorEffect effect;
  if (in.Accept("view")) return {.kind = OperatorKind::kView};
  if (in.Accept("copy")) return {.kind = OperatorKind::kCopy};
  if (in.Accept("assign")) return {.kind = OperatorKind::kAssign, .writes = {{.position = 0, .result = 0}}};
  if (in.Accept("plain")) return effect;
  do {
    if (in.Accept("elementwise")) {
      effect.elementwise = true;
    } else if (in.Accept("clobber")) {
      effect.clobbers = true;
    } else if (in.Accept("inout")) {
      do {
        effect.in_place.push_back(in.TakeIndex("an operand number"));
      } while (in.kind() == Lexer::Kind::kInteger);
    } else if (in.Accept("writes")) {
      ParseWrittenPorts(in, effect.writes);
    } else {
      in.Unexpected(kEffects);
    }
  } while (in.Accept(",") || !AtLineEnd(in));
  return effect;
}

OperatorTable ParseDeclarations(std::string_view text, std::string_view name) {
  OperatorTable table;
  std::set<std::string> declared;
  std::size_t line = 1;
  std::size_t counted = 0;
  Lexer in(text);
  for (in.SkipBreaks(); in.kind() != Lexer::Kind::kEnd; in.SkipBreaks()) {
    const std::size_t start = in.offset();
    line += std::ranges::count(formats::Span{std::exchange(counted, start), start}.in(text), '\n');
    std::vector<std::string> types;
    do {
      types.push_back(in.TakeName("an operator type, as in MyScatter: inout 0"));
    } while (in.Accept(","));
    in.Expect(":");
    OperatorEffect effect = ParseEffect(in);
    if (!AtLineEnd(in)) in.Unexpected("the end of the line");
    effect.origin = fmt::format("{}:{}", name, line);
    for (const std::string& type : types) {
      if (!declared.insert(type).second) throw BadInput(fmt::format("'{}' is declared twice", type), start);
      if (const Construct construct = formats::ConstructOfType(type);
          formats::IsSource(construct) || construct == Construct::kOutput) {
        throw BadInput(fmt::format("the effect of '{}' cannot be changed", type), start);
      }
      table.Declare(type, effect);
    }
  }
  return table;
}

}  // namespace

Expected<OperatorTable> ParseEffects(std::string text, std::string_view name) {
  try {
    text = formats::PlainText(std::move(text));
    return ParseDeclarations(text, name);
  } catch (const BadInput& bad) {
    return tl::unexpected(bad.Located(name, text));
  }
}

Expected<OperatorTable> ReadEffects(const std::filesystem::path& path) {
  return ReadTextFile(path).and_then(
      [&](std::string text) { return ParseEffects(std::move(text), path.string()); });
}

}  // namespace copyproof
