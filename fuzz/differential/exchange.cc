#include "fuzz/differential/exchange.h"

#include <algorithm>
#include <cstring>
#include <fstream>

#include <fmt/format.h>

#include "graph/formats/bytes/decoding.h"
#include "graph/formats/bytes/files.h"

namespace copyproof {
namespace {

constexpr std::size_t kLongestKeptOutput = std::size_t{1} << 20;

// A pass may add to a graph and answer in a wordier format, and a reply may give a reason for each copy.
Process::Quota QuotaFor(const std::string& in, const std::string& out) {
  constexpr std::size_t kMebibyte = std::size_t{1} << 20;
  std::error_code missing;
  const std::uintmax_t size = std::filesystem::file_size(in, missing);
  const std::uintmax_t given = missing ? 0 : size;
  return {.longest_line = kMebibyte + 16 * given, .file = out, .largest_file = 16 * kMebibyte + 100 * given};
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
        exchange.quota_ = QuotaFor(exchange.in(), exchange.out());
        return std::move(exchange);
      });
}

PassResult Exchange::Collect(const Graph& before) const {
  // Only a regular file has a size: reading a pipe that the pass left there would never end. No more than
  // that size is read, as a worker may still be writing.
  std::error_code missing;
  const std::uintmax_t size = std::filesystem::file_size(out_, missing);
  if (!missing && size > quota_.largest_file) return Oversized();
  std::string bytes(missing ? 0 : size, '\0');
  if (!bytes.empty() && !std::ifstream(out_, std::ios::binary).read(bytes.data(), std::ssize(bytes)))
    return Garbage("its output cannot be read");
  if (formats::UnpacksToMoreThan(bytes, quota_.largest_file)) return Oversized();
  if (bytes.empty() && !before.Nodes().empty()) {
    return {.kind = TrialKind::kUnreadable, .cause = "nothing", .detail = "the pass wrote nothing"};
  }
  std::string start = bytes.substr(0, kLongestKeptOutput);
  auto after = ReadBytes(std::move(bytes), "output",
                         {.replacement = before.options(), .operators = before.shared_operators()});
  if (after) return {.after = std::move(after->graph)};
  PassResult result = Garbage(after.error().message);
  result.output = std::move(start);
  return result;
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
