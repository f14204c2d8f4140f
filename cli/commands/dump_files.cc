#include "cli/commands/dump_files.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <deque>
#include <set>
#include <stdexcept>

#include <fmt/format.h>

#include "cli/context.h"
#include "cli/show/text.h"
#include "graph/formats/bytes/decoding.h"
#include "graph/formats/bytes/files.h"

namespace copyproof::cli {
namespace {

namespace fs = std::filesystem;

bool TakePrefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

// Takes digits, and the underscore or dash after them. Empty if they are not there, or only begin a word.
std::string TakeNumber(std::string_view& text) {
  const std::size_t end = text.find_first_not_of("0123456789");
  if (end == 0 || end == std::string_view::npos || std::isalpha(static_cast<unsigned char>(text[end])) != 0)
    return "";
  const std::string_view digits = text.substr(0, end);
  text.remove_prefix(text[end] == '_' || text[end] == '-' ? end + 1 : end);
  return std::string(digits);
}

DumpName::Kind TakeKind(std::string_view& text) {
  if (TakePrefix(text, "ge_proto_")) return DumpName::kGe;
  if (TakePrefix(text, "ge_onnx_")) return DumpName::kGeOnnx;
  return TakePrefix(text, "ge_readable_") ? DumpName::kGeReadable : DumpName::kNumbered;
}

std::string TakeGesGraph(std::string_view& text) {
  const std::string graph = TakePrefix(text, "aclop_") ? "aclop graph" : "graph";
  return TakePrefix(text, "graph_") ? graph + " " + TakeNumber(text) : graph;
}

std::string TakeTorchairsGraph(std::string_view& text) {
  const bool backward = TakePrefix(text, "aot_backward_");
  TakePrefix(text, "aot_forward_");
  TakePrefix(text, "graph_after_");
  return backward ? "backward graph" : "graph";
}

std::set<fs::path> EntriesOf(const fs::path& folder) {
  std::set<fs::path> entries;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error))
    entries.insert(entry->path());
  if (error)
    throw Stop(fmt::format("{}: cannot read all of the folder: {}", folder.string(), error.message()));
  return entries;
}

}  // namespace

std::optional<DumpName> ParseDumpName(const fs::path& path) {
  const std::string file = path.filename();
  const std::string lower = LowerCase(file);
  std::string_view rest = lower;
  DumpName name = {.kind = TakeKind(rest)};
  std::string digits = TakeNumber(rest);
  if (digits.empty() && name.kind == DumpName::kNumbered) return std::nullopt;
  digits.erase(0, digits.find_first_not_of('0'));
  name.number = {digits.size(), digits};
  name.graph = name.kind == DumpName::kNumbered ? TakeTorchairsGraph(rest) : TakeGesGraph(rest);
  name.rest = file.substr(file.size() - rest.size());
  return name;
}

bool HasGraphExtension(const fs::path& path) {
  constexpr std::array kExtensions = {".txt.", ".pbtxt.", ".air.", ".om.", ".graph."};
  const std::string name = LowerCase(path.filename()) + ".";
  return std::ranges::any_of(kExtensions,
                             [&](const char* known) { return name.find(known) != std::string::npos; });
}

void ForEachFile(const fs::path& root, std::vector<std::string>& warnings,
                 const std::function<void(const fs::path&)>& visit) {
  std::error_code error;
  const fs::path real_root = fs::canonical(root, error);
  std::set<fs::path> visited;
  for (std::deque<fs::path> pending = {root}; !pending.empty();) {
    const fs::path folder = std::move(pending.front());
    pending.pop_front();
    const fs::path real = fs::canonical(folder, error);
    if (!error && !visited.insert(real).second) continue;
    if (!error && real != real_root && std::ranges::mismatch(real, real_root).in1 == real.end()) {
      warnings.push_back(
          fmt::format("{}: is not followed: it leads to a folder above {}", folder.string(), root.string()));
      continue;
    }
    for (const fs::path& path : EntriesOf(folder)) {
      if (fs::is_directory(path, error)) {
        pending.insert(fs::is_symlink(path, error) ? pending.end() : pending.begin(), path);
      } else {
        visit(path);
      }
    }
  }
}

bool WarnIfDangling(const fs::path& path, std::vector<std::string>& warnings) {
  std::error_code error;
  const fs::path target = fs::read_symlink(path, error);
  if (error || fs::exists(fs::status(path, error))) return false;
  warnings.push_back(fmt::format("{}: is a link to {}, which cannot be reached: {}", path.string(),
                                 target.string(), error.message()));
  return true;
}

std::string PlaceIn(const fs::path& root, const fs::path& folder) {
  const fs::path nested = folder.lexically_relative(root);
  return nested == "." ? "" : " in " + nested.string();
}

bool SameContent(const fs::path& a, const fs::path& b) {
  try {
    return formats::Decompressed(OrStop(ReadWholeFile(a))) == formats::Decompressed(OrStop(ReadWholeFile(b)));
  } catch (const std::runtime_error&) {
    return false;
  }
}

}  // namespace copyproof::cli
