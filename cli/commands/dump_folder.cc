#include "cli/commands/dump_folder.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <map>
#include <optional>
#include <set>
#include <tuple>

#include <fmt/format.h>

#include "cli/commands/dump_files.h"
#include "cli/show/text.h"

namespace copyproof::cli {
namespace {

namespace fs = std::filesystem;

// GE dumps the graph after the pass under two names.
enum class Stage : std::uint8_t { kBefore, kAfter, kAfterAgain, kLater };
constexpr std::array<std::string_view, 4> kStageNames = {kBeforeStage, kAfterStage, "BeforeHandleMemConflict",
                                                         kLaterStage};

struct Dump {
  fs::path folder;
  DumpNumber counter;
  std::string graph;  // "graph 3". Old releases name none.
  Stage stage = Stage::kBefore;
  fs::path path;
  std::string tag;      // What a file manager added to the name, such as " (1)".
  bool viewer = false;  // A ge_onnx file, which we cannot read.
};

// ge_proto_<counter>_[aclop_][graph_<id>_]<stage><tag>.txt, in any case, and perhaps with more extensions:
// the reader tells compression by content, and says so if it cannot undo it.
std::optional<Dump> ParseName(const fs::path& path) {
  const std::optional<DumpName> name = ParseDumpName(path);
  if (!name || (name->kind != DumpName::kGe && name->kind != DumpName::kGeOnnx)) return std::nullopt;
  const bool viewer = name->kind == DumpName::kGeOnnx;
  Dump dump{.folder = path.parent_path(),
            .counter = name->number,
            .graph = name->graph,
            .path = path,
            .viewer = viewer};
  const std::string lower = LowerCase(name->rest);
  std::string_view rest = lower;
  const auto* stage = std::ranges::find_if(
      kStageNames, [&](std::string_view known) { return rest.starts_with(LowerCase(std::string(known))); });
  if (stage == kStageNames.end()) return std::nullopt;
  rest.remove_prefix(stage->size());
  const std::size_t extension = rest.find(viewer ? ".pbtxt" : ".txt");
  if (extension == std::string_view::npos) return std::nullopt;
  if (std::isalnum(static_cast<unsigned char>(rest.front())) != 0 || rest.front() == '_') return std::nullopt;
  dump.stage = static_cast<Stage>(stage - kStageNames.begin());
  dump.tag = rest.substr(0, extension);
  return dump;
}

bool NamesAStage(const fs::path& path) {
  const std::string name = LowerCase(path.filename());
  return std::ranges::any_of(kStageNames, [&](std::string_view stage) {
    return name.find(LowerCase(std::string(stage))) != std::string::npos;
  });
}

std::vector<Dump> FindDumps(const fs::path& root, std::vector<std::string>& warnings) {
  std::vector<Dump> dumps;
  ForEachFile(root, warnings, [&](const fs::path& path) {
    std::error_code no_link;
    if (std::optional<Dump> dump = ParseName(path)) {
      dumps.push_back(*std::move(dump));  // If it is a dangling link, reading it fails.
    } else if (!WarnIfDangling(path, warnings) &&
               (NamesAStage(path) || NamesAStage(fs::read_symlink(path, no_link)))) {
      warnings.push_back(fmt::format(
          "{}: is not judged: a dump's name is ge_proto_<number>_graph_<id>_<stage>.txt", path.string()));
    }
  });
  return dumps;
}

// GE writes a viewer's file beside each dump. One that stands alone is a graph that goes unjudged.
void DropViewerFiles(std::vector<Dump>& dumps, std::vector<std::string>& warnings) {
  std::set<std::tuple<fs::path, std::string, Stage>> readable;
  for (const Dump& dump : dumps) {
    if (!dump.viewer) readable.emplace(dump.folder, dump.graph, dump.stage);
  }
  for (const Dump& dump : dumps) {
    if (readable.contains({dump.folder, dump.graph, dump.stage})) continue;
    warnings.push_back(fmt::format("{}: is not judged: it is for viewers, and has no ge_proto file beside it",
                                   dump.path.string()));
  }
  std::erase_if(dumps, [](const Dump& dump) { return dump.viewer; });
}

// Two runs that were copied into one folder differ in their tags alone. A tag sets such a run apart only if
// it has both of its dumps; any other file goes with those that have no tag.
void DropStrayTags(std::vector<Dump>& dumps) {
  std::set<std::tuple<fs::path, std::string, std::string, bool>> present;
  for (const Dump& dump : dumps) {
    if (dump.stage != Stage::kLater)
      present.emplace(dump.folder, dump.graph, dump.tag, dump.stage == Stage::kBefore);
  }
  for (Dump& dump : dumps) {
    const auto has = [&](bool before) {
      return present.contains({dump.folder, dump.graph, dump.tag, before});
    };
    if (!has(true) || !has(false)) dump.tag.clear();
  }
}

// The dumps of one compilation, by stage.
struct Stages {
  std::string title;
  std::array<const Dump*, kStageNames.size()> dumps = {};

  fs::path path(Stage stage) const {
    const Dump* dump = dumps.at(static_cast<std::size_t>(stage));
    return dump == nullptr ? fs::path() : dump->path;
  }
};

std::vector<Stages> Group(const std::vector<Dump>& dumps, const fs::path& root) {
  std::vector<Stages> groups;
  std::map<std::string, std::pair<std::size_t, int>> latest;  // By title: its place, and how many there were.
  for (const Dump& dump : dumps) {
    const std::string title = dump.graph + dump.tag + PlaceIn(root, dump.folder);
    const auto stage = static_cast<std::size_t>(dump.stage);
    auto& [place, count] = latest[title];
    const Dump* taken = count == 0 ? nullptr : groups[place].dumps.at(stage);
    // The same dump, say plain and compressed.
    if (taken != nullptr && taken->counter == dump.counter && SameContent(taken->path, dump.path)) continue;
    if (count == 0 || taken != nullptr || dump.stage == Stage::kBefore) {
      place = groups.size();
      groups.push_back({++count == 1 ? title : fmt::format("{} (compilation {})", title, count)});
    }
    groups[place].dumps.at(stage) = &dump;
  }
  return groups;
}

}  // namespace

DumpFolder ReadDumpFolder(const fs::path& folder) {
  DumpFolder found;
  std::vector<Dump> dumps = FindDumps(folder, found.warnings);
  DropViewerFiles(dumps, found.warnings);
  DropStrayTags(dumps);
  // Of a dump's several names, the one that GE gave it is the shortest.
  std::ranges::sort(dumps, {}, [](const Dump& dump) {
    return std::tuple_cat(std::tie(dump.folder, dump.tag, dump.counter, dump.stage),
                          std::tuple(dump.path.native().size()), std::tie(dump.path));
  });
  for (const Stages& stages : Group(dumps, folder)) {
    const fs::path after = stages.path(Stage::kAfter);
    const fs::path again = stages.path(Stage::kAfterAgain);
    Compilation compilation = {stages.title, stages.path(Stage::kBefore), after.empty() ? again : after,
                               stages.path(Stage::kLater)};
    found.compilations.push_back(compilation);
    if (after.empty() || again.empty() || SameContent(after, again)) continue;
    compilation.title += fmt::format(", at {}", kStageNames.at(static_cast<std::size_t>(Stage::kAfterAgain)));
    compilation.after = again;
    found.compilations.push_back(std::move(compilation));
  }
  return found;
}

std::string DumpLevelLine() {
  return fmt::format("export DUMP_GE_GRAPH=2 DUMP_GRAPH_LEVEL='{}|{}|{}'", kBeforeStage, kAfterStage,
                     kLaterStage);
}

}  // namespace copyproof::cli
