#include "cli/commands/dump_folder.h"

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <tuple>

#include <fmt/format.h>

namespace copyproof::cli {
namespace {

namespace fs = std::filesystem;

enum class Stage : std::uint8_t { kBefore, kAfter, kLater };

struct Dump {
  fs::path folder;
  std::string counter;  // Of fixed width, so it sorts as text.
  std::string graph;    // "graph 3". Old releases name none.
  Stage stage = Stage::kBefore;
  fs::path path;
};

bool TakePrefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

// Takes digits and the underscore after them. Empty if they are not there.
std::string TakeNumber(std::string_view& text) {
  const std::size_t end = text.find_first_not_of("0123456789");
  if (end == std::string_view::npos || text[end] != '_') return "";
  const std::string_view digits = text.substr(0, end);
  text.remove_prefix(end + 1);
  return std::string(digits);
}

// ge_proto_<counter>_[aclop_][graph_<id>_]<stage>.txt, perhaps compressed.
std::optional<Dump> ParseName(const fs::path& path) {
  constexpr std::array<std::pair<std::string_view, Stage>, 4> kStages = {
      {{kBeforeStage, Stage::kBefore},
       {kAfterStage, Stage::kAfter},
       {"BeforeHandleMemConflict", Stage::kAfter},
       {kLaterStage, Stage::kLater}}};
  const std::string name = path.filename().string();
  std::string_view rest = name;
  if (!TakePrefix(rest, "ge_proto_")) return std::nullopt;
  Dump dump{.folder = path.parent_path(), .counter = TakeNumber(rest), .path = path};
  dump.graph = TakePrefix(rest, "aclop_") ? "aclop graph" : "graph";
  if (TakePrefix(rest, "graph_")) dump.graph += " " + TakeNumber(rest);
  const auto* stage =
      std::ranges::find(kStages, rest.substr(0, rest.find('.')), &decltype(kStages)::value_type::first);
  if (stage == kStages.end()) return std::nullopt;
  rest.remove_prefix(stage->first.size());
  dump.stage = stage->second;
  return rest == ".txt" || rest == ".txt.gz" || rest == ".txt.xz" ? std::optional(dump) : std::nullopt;
}

Expected<std::vector<Dump>> FindDumps(const fs::path& folder) {
  std::vector<Dump> dumps;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    if (std::optional<Dump> dump = ParseName(entry->path())) dumps.push_back(*std::move(dump));
  }
  if (error)
    return Fail(fmt::format("{}: cannot read all of the folder: {}", folder.string(), error.message()));
  std::ranges::sort(
      dumps, {}, [](const Dump& dump) { return std::tie(dump.folder, dump.counter, dump.stage, dump.path); });
  // The same dump, plain and compressed.
  const auto twins = std::ranges::unique(dumps, {}, [](const Dump& dump) {
    return std::tie(dump.folder, dump.counter, dump.graph, dump.stage);
  });
  dumps.erase(twins.begin(), twins.end());
  return dumps;
}

}  // namespace

Expected<std::vector<Compilation>> FindCompilations(const fs::path& folder) {
  const Expected<std::vector<Dump>> dumps = FindDumps(folder);
  if (!dumps) return tl::unexpected(dumps.error());
  std::vector<Compilation> compilations;
  std::map<std::string, std::pair<std::size_t, int>> latest;  // By title: its place, and how many there were.
  for (const Dump& dump : *dumps) {
    const fs::path nested = dump.folder.lexically_relative(folder);
    const std::string title =
        nested == "." ? dump.graph : fmt::format("{} in {}", dump.graph, nested.string());
    auto& [place, count] = latest[title];
    if (dump.stage == Stage::kBefore || count == 0) {
      place = compilations.size();
      compilations.push_back({++count == 1 ? title : fmt::format("{} (compilation {})", title, count)});
    }
    Compilation& compilation = compilations[place];
    const std::array slots = {&compilation.before, &compilation.after, &compilation.later};
    if (fs::path* slot = slots.at(static_cast<std::size_t>(dump.stage)); slot->empty()) *slot = dump.path;
  }
  if (!compilations.empty()) return compilations;
  return Fail(fmt::format("{}: holds no ge_proto_*_{}.txt; run GE again with: {}", folder.string(),
                          kBeforeStage, DumpLevelLine()));
}

std::string DumpLevelLine() {
  return fmt::format("export DUMP_GE_GRAPH=2 DUMP_GRAPH_LEVEL='{}|{}|{}'", kBeforeStage, kAfterStage,
                     kLaterStage);
}

}  // namespace copyproof::cli
