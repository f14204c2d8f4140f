// The built-in operator table, from operators.tsv. All of GE's type names that the model knows stand there.
#include <algorithm>
#include <array>
#include <charconv>

#include "graph/attribute_names.h"
#include "graph/error.h"
#include "graph/operators.h"

namespace copyproof {
namespace {

constexpr std::string_view kTable =
#include "graph/formats/ge/operators.inc"
    ;

std::string_view TakeUpTo(std::string_view& text, char separator) {
  const std::string_view piece = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(piece.size() + 1, text.size()));
  return piece;
}

std::uint32_t NumberOrNone(std::string_view text) {
  std::uint32_t number = kNone;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

OperatorEffect OfKind(std::string_view kind) {
  if (kind == "reads" || kind == "writes") return {};
  if (kind == "elementwise") return {.elementwise = true};
  if (kind == "view") return {.kind = OperatorKind::kView};
  if (kind == "copy") return {.kind = OperatorKind::kCopy};
  if (kind == "clobbers") return {.clobbers = true};
  if (kind == "assign") return {.kind = OperatorKind::kAssign};
  if (kind == "handle") return {.handle = true};
  if (kind == "stateful") return {.stateful = true};
  using Entry = std::pair<std::string_view, Construct>;
  static constexpr auto kConstructs = std::to_array<Entry>({{"data", Construct::kData},
                                                            {"ref-data", Construct::kRefData},
                                                            {"output", Construct::kOutput},
                                                            {"variable", Construct::kVariable},
                                                            {"constant", Construct::kConstant},
                                                            {"no-op", Construct::kNoOp},
                                                            {"call", Construct::kCall},
                                                            {"branch", Construct::kBranch},
                                                            {"loop", Construct::kLoop},
                                                            {"slices", Construct::kSlices},
                                                            {"switch", Construct::kSwitch},
                                                            {"merge", Construct::kMerge},
                                                            {"enter", Construct::kEnter},
                                                            {"exit", Construct::kExit},
                                                            {"next-iteration", Construct::kNextIteration}});
  const auto found = std::ranges::find(kConstructs, kind, &Entry::first);
  if (found == kConstructs.end()) throw InternalError("operators.tsv has no kind " + std::string(kind));
  return {.construct = found->second};
}

// "2:m>1" or "0:x*".
WrittenPort ParsePort(std::string_view text) {
  const std::uint32_t position = NumberOrNone(TakeUpTo(text, ':'));
  std::string_view name = TakeUpTo(text, '>');
  const bool dynamic = name.ends_with('*');
  if (dynamic) name.remove_suffix(1);
  return {.position = position, .name = std::string(name), .dynamic = dynamic, .result = NumberOrNone(text)};
}

}  // namespace

OperatorTable::OperatorTable() {
  effects_.reserve(std::ranges::count(kTable, '\n'));
  for (std::string_view rest = kTable; !rest.empty();) {
    std::string_view row = TakeUpTo(rest, '\n');
    if (row.starts_with('#')) continue;
    const std::string_view type = TakeUpTo(row, '\t');
    OperatorEffect effect = OfKind(TakeUpTo(row, '\t'));
    for (std::string_view ports = TakeUpTo(row, '\t'); !ports.empty();)
      effect.writes.push_back(ParsePort(TakeUpTo(ports, ' ')));
    effect.built_in = true;
    effects_.emplace(type, std::move(effect));
  }
}

// FrameworkOp runs an operator of another framework, and keeps that one's type in an attribute.
std::string_view EffectiveType(const Node& node) {
  if (node.type != "FrameworkOp") return node.type;
  const auto* original = node.attributes.Get<std::string>(attr::kOriginalType);
  return original != nullptr ? *original : node.type;
}

}  // namespace copyproof
