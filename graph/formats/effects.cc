#include "graph/formats/effects.h"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "graph/formats/decoding.h"
#include "graph/formats/files.h"
#include "graph/formats/notation_lexer.h"

namespace copyproof {
namespace {

using formats::BadInput;
using formats::Lexer;

bool AtLineEnd(const Lexer& in) { return in.kind() == Lexer::Kind::kBreak || in.kind() == Lexer::Kind::kEnd; }

// What follows the colon.
OperatorEffect ParseEffect(Lexer& in) {
  OperatorEffect effect;
  if (in.Accept("view")) return {.kind = OperatorKind::kView};
  if (in.Accept("copy")) return {.kind = OperatorKind::kCopy};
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
    } else {
      in.Unexpected("view, copy or plain, or any of elementwise, clobber and inout N");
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
      if (formats::IsSourceType(type) || type == "NetOutput") {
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
  return ReadWholeFile(path).and_then(
      [&](std::string text) { return ParseEffects(std::move(text), path.string()); });
}

}  // namespace copyproof
