#include "cli/commands/dump_series.h"

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <stdexcept>
#include <tuple>

#include <fmt/format.h>

#include "cli/commands/dump_files.h"
#include "cli/context.h"
#include "cli/show/text.h"
#include "graph/formats/bytes/decoding.h"
#include "graph/formats/bytes/files.h"

namespace copyproof::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::array<std::string_view, 3> kTracesOfAGraph = {" op {", "\nop {", "= Data("};

struct File {
  fs::path path;
  DumpName name;

  std::string pass() const { return name.rest.substr(0, name.rest.find('.')); }
};

// Only text that is clearly something else gets a reason. An empty or garbled file may have been a dump.
std::optional<std::string> WhyNoGraph(const fs::path& path) {
  try {
    std::string bytes = formats::Decompressed(OrStop(ReadWholeFile(path)));
    if (formats::IsBinaryProtobuf(bytes)) return std::nullopt;
    const std::string text = formats::PlainText(std::move(bytes));
    if (formats::IsFxText(text)) return "it holds a PyTorch FX graph, and no GE graph";
    const auto holds = [&](std::string_view trace) { return text.find(trace) != text.npos; };
    if (formats::FormatOfText(text) == Format::kGeText ||
        FormatOfPath(path).value_or(Format::kGeText) != Format::kGeText ||
        std::ranges::any_of(kTracesOfAGraph, holds) || ReadBytes(text, path.string())) {
      return std::nullopt;
    }
    return "it holds no GE graph";
  } catch (const std::runtime_error&) {
    return std::nullopt;
  }
}

std::optional<std::string> WhyNoDump(const fs::path& path, const std::optional<DumpName>& name) {
  std::error_code ignored;
  if (!name) return "its name does not start with a number, or with ge_proto_";
  if (name->kind == DumpName::kGeOnnx || name->kind == DumpName::kGeReadable)
    return "it is only a view of a graph, and does not say what aliases what";
  if (!HasGraphExtension(path)) return "its extension is not that of a graph";
  if (fs::is_other(path, ignored)) return "it is no regular file";
  return name->kind == DumpName::kGe ? std::nullopt : WhyNoGraph(path);
}

// GE's counter runs on when it compiles a graph again. A pass can recur within one compilation, but these
// stages of its main line cannot.
bool StartsAgain(const DumpSeries& series, const File& file) {
  const std::string stage = LowerCase(file.pass());
  return file.name.kind == DumpName::kGe && stage == LowerCase(series.dumps.front().pass) &&
         (stage.starts_with("prerun") || stage.ends_with("begin"));
}

// `files` are those of one graph.
void AddSeries(std::vector<File> files, const std::string& title, NumberedDumps& found) {
  // Of a dump's several names, the first that it had is the shortest.
  std::ranges::sort(files, {}, [](const File& file) {
    return std::tuple(file.name.number, file.path.native().size(), file.path);
  });
  std::vector<DumpSeries> compilations;
  const File* last = nullptr;
  for (const File& file : files) {
    if (last != nullptr && last->name.number == file.name.number) {
      const std::string other = last->path.filename();
      if (SameContent(last->path, file.path)) {
        found.passed_over.push_back({file.path, "it repeats " + other});
      } else {
        found.misplaced.push_back(
            {file.path,
             fmt::format("it has the number of {}, but other contents; give each run its own folder",
                         other)});
      }
      continue;
    }
    if (last == nullptr) {
      compilations.push_back({title});
    } else if (StartsAgain(compilations.back(), file)) {
      compilations.push_back({fmt::format("{} (compilation {})", title, compilations.size() + 1)});
      found.warnings.push_back(
          fmt::format("{} is taken to start another compilation, and is not judged against {}",
                      file.path.string(), last->path.filename().string()));
    }
    const std::string& digits = file.name.number.digits;
    compilations.back().dumps.push_back({file.path, digits.empty() ? "0" : digits, file.pass()});
    last = &file;
  }
  for (DumpSeries& series : compilations) {
    if (series.dumps.size() > 1) {
      found.series.push_back(std::move(series));
      continue;
    }
    const fs::path& alone = series.dumps.front().path;
    found.passed_over.push_back({alone, "it is the only dump of " + series.title});
    found.warnings.push_back(
        fmt::format("{} is not judged: its only dump is {}", series.title, alone.string()));
  }
}

}  // namespace

NumberedDumps FindNumberedDumps(const fs::path& folder) {
  NumberedDumps found;
  // The length of the graph's name puts graph 9 before graph 10.
  std::map<std::tuple<fs::path, DumpName::Kind, std::size_t, std::string>, std::vector<File>> graphs;
  ForEachFile(folder, found.warnings, [&](const fs::path& path) {
    const std::optional<DumpName> name = ParseDumpName(path);
    if (std::optional<std::string> why = WhyNoDump(path, name)) {
      WarnIfDangling(path, found.warnings);
      found.passed_over.push_back({path, *std::move(why)});
    } else if (name) {
      graphs[{path.parent_path(), name->kind, name->graph.size(), name->graph}].push_back({path, *name});
    }
  });
  for (const auto& [key, files] : graphs)
    AddSeries(files, files.front().name.graph + PlaceIn(folder, files.front().path.parent_path()), found);
  return found;
}

}  // namespace copyproof::cli
