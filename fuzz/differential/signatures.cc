#include "fuzz/differential/signatures.h"

#include <algorithm>
#include <array>

#include "verifier/verdict.h"

namespace copyproof {
namespace {

// Those of links.cc and of fuzz/reduce/signature.cc. None may ever go: users' lists hold them.
constexpr auto kLinks = std::to_array<std::string_view>(
    {"branch", "call", "clobber", "constant", "loop", "own-store", "paired-input", "paired-output",
     "result-view", "reuse", "source-view", "store", "twin", "unmarked-write"});
constexpr auto kShapes = std::to_array<std::string_view>(
    {"copy-gone", "copy-gone-round", "edge-lost", "input", "loop-slot", "loop-slots", "marker-lost",
     "new-copy", "operator", "paired-output", "store", "store-lost", "two-outputs", "variable",
     "write-missed", "writer", "writer-across-body", "writer-behind-view"});

// In any other order they would never match.
bool AreSortedLinks(std::string_view text) {
  for (std::string_view previous;;) {
    const std::string_view link = text.substr(0, text.find('+'));
    if (link <= previous || std::ranges::count(kLinks, link) == 0) return false;
    if (link.size() == text.size()) return true;
    text.remove_prefix(link.size() + 1);
    previous = link;
  }
}

}  // namespace

bool IsLabel(std::string_view text) {
  return !text.empty() && text.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_-") == text.npos;
}

bool IsSignature(std::string_view text) {
  const std::size_t slash = text.find('/');
  if (slash == text.npos) return text == "hang" || text == "wrong-result";
  const std::string_view head = text.substr(0, slash);
  const std::string_view tail = text.substr(slash + 1);
  if (IsLabel(head) && ParseObligation(tail)) return true;
  // A library's own `Subject` may give any cause.
  if (head == "crash" || head == "unreadable") return !tail.empty();
  if (head == "through") return AreSortedLinks(tail);
  return ParseObligation(head) && std::ranges::count(kShapes, tail) != 0;
}

}  // namespace copyproof
