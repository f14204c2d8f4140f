#include "fuzz/differential/exchange.h"

#include <algorithm>
#include <cstring>
#include <fstream>
#include <set>

#include <fmt/format.h>

#include "graph/formats/bytes/decoding.h"
#include "graph/formats/bytes/files.h"

namespace copyproof {
namespace {

constexpr std::size_t kLongestKeptOutput = std::size_t{1} << 20;
constexpr std::string_view kRealRunFolder = "confirm";
constexpr std::size_t kMostFilesOfRealRun = 32;
constexpr std::uintmax_t kMostBytesOfRealRun = std::uintmax_t{8} << 20;

// No more than `size` is read, as a worker may still be writing.
std::optional<std::string> ReadStart(const std::filesystem::path& file, std::uintmax_t size) {
  std::string bytes(size, '\0');
  if (size != 0 && !std::ifstream(file, std::ios::binary).read(bytes.data(), std::ssize(bytes)))
    return std::nullopt;
  return bytes;
}

// A pass may add to a graph and answer in a wordier format, and a reply may give a reason for each copy.
Process::Quota QuotaFor(const std::string& in, std::vector<std::filesystem::path> outputs) {
  constexpr std::size_t kMebibyte = std::size_t{1} << 20;
  std::error_code missing;
  const std::uintmax_t size = std::filesystem::file_size(in, missing);
  const std::uintmax_t given = missing ? 0 : size;
  return {.longest_line = kMebibyte + 16 * given,
          .files = std::move(outputs),
          .largest_file = 16 * kMebibyte + 100 * given};
}

PassResult Oversized() {
  return {.kind = TrialKind::kUnreadable,
          .cause = "oversized",
          .detail = "the pass's output is far too large for its input, and was not read"};
}

std::string SignalName(int number) {
  const char* abbreviation = sigabbrev_np(number);
  return abbreviation == nullptr ? fmt::format("signal-{}", number) : fmt::format("SIG{}", abbreviation);
}

PassResult Crash(Process::Ending ending) {
  PassResult result = {.kind = TrialKind::kCrash};
  if (ending.signal != 0) {
    result.cause = SignalName(ending.signal);
    result.detail = fmt::format("the pass was killed by {}", result.cause);
  } else {
    result.cause = fmt::format("exit-{}", ending.status);
    result.detail = fmt::format("the pass exited with status {}", ending.status);
  }
  return result;
}

}  // namespace

Exchange::Exchange(ScratchFolder folder, Format format)
    : folder_(std::move(folder)),
      in_(folder_.path() / ("in." + ExtensionOf(format))),
      out_(folder_.path() / ("out." + ExtensionOf(format))),
      first_(folder_.path() / ("first." + ExtensionOf(format))),
      options_(folder_.path() / "options") {}

Expected<Exchange> Exchange::Prepare(const Document& before, Format format) {
  auto folder = ScratchFolder::Make();
  if (!folder) return tl::unexpected(folder.error());
  Exchange exchange(*std::move(folder), format);
  return WriteFile(before, exchange.in())
      .and_then([&](const auto&) {
        return WriteAtomically(exchange.options(), OptionLines(before.graph.options()));
      })
      .map([&] {
        exchange.quota_ = QuotaFor(exchange.in(), {exchange.out(), exchange.first()});
        return std::move(exchange);
      });
}

tl::expected<Document, PassResult> Exchange::ReadGraph(const std::string& path, std::string_view name,
                                                       const ReadSettings& settings,
                                                       bool may_be_empty) const {
  // Only a regular file has a size: reading a pipe that the pass left there would never end.
  std::error_code missing;
  const std::uintmax_t size = std::filesystem::file_size(path, missing);
  if (!missing && size > quota_.largest_file) return tl::unexpected(Oversized());
  std::optional<std::string> bytes = ReadStart(path, missing ? 0 : size);
  if (!bytes) return tl::unexpected(Garbage("its output cannot be read"));
  if (formats::UnpacksToMoreThan(*bytes, quota_.largest_file)) return tl::unexpected(Oversized());
  if (bytes->empty() && !may_be_empty) {
    return tl::unexpected(
        PassResult{.kind = TrialKind::kUnreadable, .cause = "nothing", .detail = "the pass wrote nothing"});
  }
  std::string start = bytes->substr(0, kLongestKeptOutput);
  Expected<Document> document = ReadBytes(*std::move(bytes), name, settings);
  if (document) return *std::move(document);
  PassResult result = Garbage(document.error().message);
  result.output = std::move(start);
  return tl::unexpected(std::move(result));
}

PassResult Exchange::Collect(const Graph& before) const {
  const bool empty = before.Nodes().empty();
  ReadSettings settings = {.operators = before.shared_operators(), .keep_original = false};
  std::optional<Graph> first;
  if (std::error_code ignored; std::filesystem::exists(first_, ignored)) {
    auto read = ReadGraph(first_, "first", settings, empty);
    if (!read) {
      PassResult result = BadFirstGraph(read.error().detail);
      result.output = std::move(read.error().output);
      return result;
    }
    first = std::move(read->graph);
  } else {
    settings.replacement = before.options();
  }
  auto after = ReadGraph(out_, "output", settings, empty);
  // As in `verify`, a second graph that states no options has the first's.
  if (first && after && !after->file_options && !first->options().empty()) {
    settings.replacement = first->options();
    after = ReadGraph(out_, "output", settings, empty);
  }
  PassResult result = after ? PassResult{.after = std::move(after->graph)} : std::move(after.error());
  result.first = std::move(first);
  return result;
}

Expected<std::string> Exchange::MakeFolderForRealRun() const {
  const std::string folder = folder_.path() / kRealRunFolder;
  std::error_code error;
  std::filesystem::create_directory(folder, error);
  if (error) return Fail(fmt::format("{}: cannot make the folder: {}", folder, error.message()));
  return folder;
}

std::map<std::string, std::string> Exchange::CollectRealRun() const {
  namespace fs = std::filesystem;
  std::error_code ignored;
  std::set<std::pair<std::uintmax_t, fs::path>> by_size;  // So that a large dump crowds out no reproducer.
  for (fs::directory_iterator entry(folder_.path() / kRealRunFolder, ignored);
       entry != fs::directory_iterator(); entry.increment(ignored)) {
    if (fs::is_regular_file(entry->symlink_status(ignored)))
      by_size.emplace(entry->file_size(ignored), entry->path());
  }
  std::map<std::string, std::string> files;
  std::uintmax_t room = kMostBytesOfRealRun;
  for (const auto& [size, path] : by_size) {
    if (size > room || files.size() == kMostFilesOfRealRun) break;
    room -= size;
    if (auto bytes = ReadStart(path, size)) files.emplace(path.filename(), *std::move(bytes));
  }
  return files;
}

const std::map<std::string, Format>& FormatsByExtension() {
  static const std::map<std::string, Format> kFormats = {
      {"air", Format::kGeBinary}, {"graph", Format::kNotation}, {"txt", Format::kGeText}};
  return kFormats;
}

std::string ExtensionOf(Format format) {
  return std::ranges::find_if(FormatsByExtension(), [&](const auto& entry) { return entry.second == format; })
      ->first;
}

std::string OptionLines(const Options& options) {
  std::string lines;
  for (const auto& [key, value] : options) {
    std::string line = fmt::format("{}={}", key, value);
    std::ranges::replace(line, '\n', ' ');
    lines += line + '\n';
  }
  return lines;
}

PassResult Garbage(std::string_view why) {
  return {.kind = TrialKind::kUnreadable,
          .cause = "garbage",
          .detail = fmt::format("the pass gave garbage, not a valid graph: {}", why)};
}

PassResult BadFirstGraph(std::string_view why) {
  return {.kind = TrialKind::kUnreadable,
          .cause = "first-graph",
          .detail = fmt::format("the worker's first graph is of no use: {}", why)};
}

PassResult Unanswered(Process& process, Process::Event event, const WaitLimit& limit) {
  PassResult result = {.detail = "the run was stopped"};
  if (event == Process::Event::kEnded) result = Crash(process.ending());
  if (event == Process::Event::kOversized) result = Oversized();
  if (event == Process::Event::kTimedOut) {
    result = {.kind = TrialKind::kHang,
              .detail = fmt::format("the pass gave no answer in {:g} s", limit.time.count())};
  }
  result.log = process.TakeLog();
  return result;
}

}  // namespace copyproof
