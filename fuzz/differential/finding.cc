#include "fuzz/differential/finding.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <sstream>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "fuzz/differential/exchange.h"
#include "fuzz/differential/signatures.h"
#include "graph/formats/bytes/files.h"
#include "graph/formats/notation.h"

namespace copyproof {
namespace {

namespace fs = std::filesystem;
using Files = std::map<std::string, std::string>;

constexpr int kFindingVersion = 1;

// What a finding may or may not hold: an earlier finding's must not pass for a later one's.
constexpr auto kOptionalFiles = std::to_array<std::string_view>(
    {"after.graph", "first.graph", "log.txt", "output", "original.air", "picture.dot", "picture.svg"});
constexpr const char* kSummaryFile = "finding.json";

std::string Summary(const Finding& finding, const std::vector<std::string>& workers_files) {
  const Trial& trial = finding.trial;
  nlohmann::ordered_json summary = {{"version", kFindingVersion},
                                    {"kind", ToString(trial.result.kind)},
                                    {"signature", trial.signature},
                                    {"origin", finding.origin},
                                    {"nodes", finding.before.graph.Nodes().size()},
                                    {"reduction", ToString(finding.reduction)}};
  if (!trial.result.detail.empty()) summary["detail"] = trial.result.detail;
  if (const std::optional<RealRun>& run = trial.real_run) {
    summary["confirmed"] = run->differs();
    summary["difference"] = run->differs() ? run->detail : "";
    if (run->kind == RealRun::Kind::kNotRun) summary["not_run"] = run->detail;
    summary["files"] = workers_files;
  }
  return summary.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + '\n';
}

bool NeedsOriginal(const Finding& finding) {
  return finding.before.original != nullptr && finding.before.format != Format::kNotation;
}

// Returns the names of those that were added. None takes a name of ours.
std::vector<std::string> AddWorkersFiles(const Trial& trial, Files& files) {
  std::vector<std::string> added;
  if (!trial.real_run) return added;
  for (const auto& [name, bytes] : trial.real_run->files) {
    const bool ours = name == kSummaryFile || std::ranges::count(kOptionalFiles, name) != 0;
    if (!ours && files.emplace(name, bytes).second) added.push_back(name);
  }
  return added;
}

Expected<Files> FilesOf(const Finding& finding, Files files) {
  const PassResult& result = finding.trial.result;
  files["before.graph"] = PrintNotation(finding.before.graph);
  files["options.txt"] = OptionLines(finding.before.graph.options());
  if (result.first) files["first.graph"] = PrintNotation(*result.first);
  if (result.after) files["after.graph"] = PrintNotation(*result.after);
  if (!result.log.empty()) files["log.txt"] = result.log;
  if (!result.output.empty()) files["output"] = result.output;
  const std::vector<std::string> workers_files = AddWorkersFiles(finding.trial, files);
  files[kSummaryFile] = Summary(finding, workers_files);
  if (!NeedsOriginal(finding)) return files;
  return WriteBytes(finding.before, Format::kGeBinary).map([&](std::string bytes) {
    files[ReplayFileOf(finding)] = std::move(bytes);
    return std::move(files);
  });
}

std::string FolderName(std::string signature) {
  std::ranges::replace_if(signature, [](unsigned char c) { return std::isalnum(c) == 0 && c != '-'; }, '_');
  return signature;
}

Expected<void> Fill(const fs::path& folder, const Files& files) {
  fs::create_directory(folder);
  for (const auto& [name, bytes] : files) {
    if (auto written = WriteAtomically(folder / name, bytes); !written) return written;
    if (name.ends_with(".sh")) fs::permissions(folder / name, fs::perms::owner_exec, fs::perm_options::add);
  }
  return {};
}

// An earlier finding's reproducer is of another graph.
std::set<std::string> StaleFiles(const fs::path& folder) {
  std::set<std::string> stale(kOptionalFiles.begin(), kOptionalFiles.end());
  const auto summary = nlohmann::json::parse(ReadWholeFile(folder / kSummaryFile).value_or(""), nullptr,
                                             /*allow_exceptions=*/false);
  if (!summary.contains("files")) return stale;
  for (const nlohmann::json& name : summary["files"]) {
    if (name.is_string()) stale.insert(name.get<std::string>());
  }
  return stale;
}

void CopyOthersFiles(const fs::path& from, const fs::path& to) {
  const std::set<std::string> stale = StaleFiles(from);
  for (const fs::directory_entry& entry : fs::directory_iterator(from)) {
    const fs::path name = entry.path().filename();
    if (fs::exists(to / name) || stale.contains(name)) continue;
    fs::copy(entry.path(), to / name, fs::copy_options::recursive | fs::copy_options::copy_symlinks);
  }
}

Expected<void> Install(const fs::path& folder, const Files& files) try {
  fs::create_directories(folder.parent_path());
  const auto staging = ScratchFolder::MakeIn(folder.parent_path());
  if (!staging) return tl::unexpected(staging.error());
  const fs::path fresh = staging->path() / "new";
  if (auto filled = Fill(fresh, files); !filled) return filled;
  if (fs::exists(folder)) {
    CopyOthersFiles(folder, fresh);
    fs::rename(folder, staging->path() / "old");
  }
  fs::rename(fresh, folder);
  return {};
} catch (const fs::filesystem_error& error) {
  return Fail(fmt::format("{}: cannot write: {}", folder.string(), error.code().message()));
}

}  // namespace

std::string_view ToString(Reduction reduction) {
  if (reduction == Reduction::kMinimal) return "minimal";
  return reduction == Reduction::kCutShort ? "cut-short" : "not-reproduced";
}

std::string ReplayFileOf(const Finding& finding) {
  return NeedsOriginal(finding) ? "original.air" : "before.graph";
}

Expected<fs::path> SaveFinding(const Finding& finding, const fs::path& parent, const Files& extras) {
  const fs::path folder = parent / FolderName(finding.trial.signature);
  return FilesOf(finding, extras)
      .and_then([&](const Files& files) { return Install(folder, files); })
      .map([&] { return folder; });
}

Expected<std::set<std::string>> ReadKnownSignatures(const fs::path& path) {
  const auto text = ReadTextFile(path);
  if (!text) return tl::unexpected(text.error());
  std::istringstream lines(*text);
  std::set<std::string> signatures;
  std::string line;
  for (int number = 1; std::getline(lines, line); ++number) {
    std::istringstream words(line.substr(0, line.find('#')));
    std::string word;
    if (!(words >> word)) continue;
    if (std::string more; words >> more) {
      return Fail(
          fmt::format("{}:{}: a line holds one signature; put '#' before a comment", path.string(), number));
    }
    if (!IsSignature(word)) {
      return Fail(
          fmt::format("{}:{}: '{}' is not a signature, such as through/call+reuse, read/writer or hang; "
                      "copy it from finding.json",
                      path.string(), number, word));
    }
    signatures.insert(word);
  }
  return signatures;
}

}  // namespace copyproof
