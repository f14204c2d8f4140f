#include "cli/commands/dump_folder.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <stdexcept>
#include <tuple>

#include <fmt/format.h>

#include "cli/context.h"
#include "cli/show/text.h"
#include "graph/formats/bytes/decoding.h"
#include "graph/formats/bytes/files.h"

namespace copyproof::cli {
namespace {

namespace fs = std::filesystem;

// GE dumps the graph after the pass under two names.
enum class Stage : std::uint8_t { kBefore, kAfter, kAfterAgain, kLater };
constexpr std::array<std::string_view, 4> kStageNames = {kBeforeStage, kAfterStage, "BeforeHandleMemConflict",
                                                         kLaterStage};

struct Dump {
  fs::path folder;
  std::string counter;  // Of fixed width, so it sorts as text.
  std::string graph;    // "graph 3". Old releases name none.
  Stage stage = Stage::kBefore;
  fs::path path;
  std::string tag;      // What a file manager added to the name, such as " (1)".
  bool viewer = false;  // A ge_onnx file, which we cannot read.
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

// ge_proto_<counter>_[aclop_][graph_<id>_]<stage><tag>.txt, in any case, and perhaps with more extensions:
// the reader tells compression by content, and says so if it cannot undo it.
std::optional<Dump> ParseName(const fs::path& path) {
  const std::string name = LowerCase(path.filename());
  std::string_view rest = name;
  const bool viewer = TakePrefix(rest, "ge_onnx_");
  if (!viewer && !TakePrefix(rest, "ge_proto_")) return std::nullopt;
  Dump dump{.folder = path.parent_path(), .counter = TakeNumber(rest), .path = path, .viewer = viewer};
  dump.graph = TakePrefix(rest, "aclop_") ? "aclop graph" : "graph";
  if (TakePrefix(rest, "graph_")) dump.graph += " " + TakeNumber(rest);
  const auto* stage = std::ranges::find_if(
      kStageNames, [&](std::string_view known) { return TakePrefix(rest, LowerCase(std::string(known))); });
  const std::size_t extension = rest.find(viewer ? ".pbtxt" : ".txt");
  if (stage == kStageNames.end() || extension == std::string_view::npos) return std::nullopt;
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

// Visits each folder once, and under its own name if that is within reach.
class Walk {
 public:
  explicit Walk(std::vector<std::string>& warnings) : warnings_(warnings) {}

  std::vector<Dump> From(const fs::path& root) && {
    std::error_code error;
    const fs::path real_root = fs::canonical(root, error);
    std::set<fs::path> visited;
    for (pending_ = {root}; !pending_.empty();) {
      const fs::path folder = std::move(pending_.front());
      pending_.pop_front();
      const fs::path real = fs::canonical(folder, error);
      if (!error && !visited.insert(real).second) continue;
      if (!error && real != real_root && std::ranges::mismatch(real, real_root).in1 == real.end()) {
        warnings_.push_back(fmt::format("{}: is not followed: it leads to a folder above {}", folder.string(),
                                        root.string()));
        continue;
      }
      std::set<fs::path> entries;
      for (fs::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error))
        entries.insert(entry->path());
      if (error)
        throw Stop(fmt::format("{}: cannot read all of the folder: {}", folder.string(), error.message()));
      for (const fs::path& path : entries) Visit(path);
    }
    return std::move(dumps_);
  }

 private:
  void Visit(const fs::path& path) {
    std::error_code error;
    const bool link = fs::is_symlink(path, error);
    const fs::path target = link ? fs::read_symlink(path, error) : path;
    if (fs::is_directory(path, error)) {
      pending_.insert(link ? pending_.end() : pending_.begin(), path);
    } else if (std::optional<Dump> dump = ParseName(path)) {
      dumps_.push_back(*std::move(dump));  // If it is a dangling link, reading it fails.
    } else if (link && error) {
      warnings_.push_back(fmt::format("{}: is a link to {}, which cannot be reached: {}", path.string(),
                                      target.string(), error.message()));
    } else if (NamesAStage(path) || NamesAStage(target)) {
      warnings_.push_back(fmt::format(
          "{}: is not judged: a dump's name is ge_proto_<number>_graph_<id>_<stage>.txt", path.string()));
    }
  }

  std::vector<std::string>& warnings_;
  std::deque<fs::path> pending_;
  std::vector<Dump> dumps_;
};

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

// False if either cannot be read, which judging it will then report.
bool SameContent(const fs::path& a, const fs::path& b) {
  try {
    return formats::Decompressed(OrStop(ReadWholeFile(a))) == formats::Decompressed(OrStop(ReadWholeFile(b)));
  } catch (const std::runtime_error&) {
    return false;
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
    const fs::path nested = dump.folder.lexically_relative(root);
    const std::string title = dump.graph + dump.tag + (nested == "." ? "" : " in " + nested.string());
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
  std::vector<Dump> dumps = Walk(found.warnings).From(folder);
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
