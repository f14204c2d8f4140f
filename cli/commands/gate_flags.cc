#include "cli/commands/gate_flags.h"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <sstream>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include "cli/show/judgement.h"
#include "graph/formats/bytes/files.h"

namespace copyproof::cli {
namespace {

namespace fs = std::filesystem;

std::set<Obligation> AllObligations() {
  std::set<Obligation> all;
  for (int k = 0; k <= static_cast<int>(Obligation::kLayout); ++k) all.insert(static_cast<Obligation>(k));
  return all;
}

Obligation ObligationNamed(const std::string& word) {
  if (const std::optional<Obligation> obligation = ParseObligation(word)) return *obligation;
  throw Stop(fmt::format("--waive: '{}' is not one of {}", word, fmt::join(NamesOf(AllObligations()), ", ")));
}

// Neither need exist yet.
bool SameFile(const fs::path& a, const fs::path& b) {
  std::error_code error;
  if (a.empty() || b.empty() || fs::is_other(a, error)) return false;
  if (fs::exists(a, error)) return fs::equivalent(a, b, error);
  const fs::path real = fs::weakly_canonical(fs::absolute(a, error), error);
  return !error && real == fs::weakly_canonical(fs::absolute(b, error), error);
}

void CheckReport(std::string_view flag, const fs::path& path, const std::vector<fs::path>& others) {
  if (path.empty() || IsStandardOutput(path)) throw Stop(fmt::format("{} needs the name of a file", flag));
  CheckWritable(path);
  CheckReplacesNone(flag, path, others);
  if (access(path.c_str(), W_OK) != 0 && errno != ENOENT)
    throw Stop(fmt::format("{}: cannot write: {}", path.string(), std::strerror(errno)));
}

}  // namespace

std::vector<Argument> GateFlags::After(std::vector<Argument> arguments) {
  arguments.push_back({"--waive", &waive_, "Do not hold the pass to these obligations", "OBLIGATION,..."});
  arguments.push_back({"--junit", &junit_, "Also write the results as JUnit XML", "FILE"});
  arguments.push_back({"--sarif", &sarif_, "Also write the results as SARIF", "FILE"});
  return arguments;
}

std::set<Obligation> GateFlags::Waived() const {
  std::set<Obligation> waived;
  for (std::string list : waive_) {
    std::ranges::replace(list, ',', ' ');
    std::istringstream words(list);
    for (std::string word; words >> word;) waived.insert(ObligationNamed(word));
  }
  if (waived == AllObligations()) throw Stop("--waive names every obligation, which leaves nothing to judge");
  return waived;
}

void GateFlags::CheckReports(const Context& context, std::vector<fs::path> others) const {
  others.emplace_back(context.flags().effects);
  for (const auto& [flag, paths] : {std::pair("--junit", &junit_), std::pair("--sarif", &sarif_)}) {
    for (const std::string& path : *paths) {
      CheckReport(flag, path, others);
      others.emplace_back(path);
    }
  }
}

void GateFlags::WriteReports(std::string_view suite, const std::vector<CiResult>& results) const {
  for (const std::string& path : junit_) OrStop(WriteAtomically(path, JunitReport(suite, results)));
  for (const std::string& path : sarif_) OrStop(WriteAtomically(path, SarifReport(results)));
}

void CheckReplacesNone(std::string_view flag, const fs::path& output, const std::vector<fs::path>& others) {
  const auto same =
      std::ranges::find_if(others, [&](const fs::path& other) { return SameFile(output, other); });
  if (same == others.end()) return;
  throw Stop(fmt::format("{} {}: would replace {}, which this command also uses; name another file", flag,
                         output.string(), same->string()));
}

}  // namespace copyproof::cli
