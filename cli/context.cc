#include "cli/context.h"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <memory>
#include <thread>
#include <utility>

#include <fmt/format.h>
#include <unistd.h>

#include "graph/formats/bytes/spaces.h"
#include "graph/formats/effects.h"

namespace copyproof::cli {
namespace {

std::string Trimmed(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kBlanks), text.size()));
  return std::string(text.substr(0, text.find_last_not_of(kBlanks) + 1));
}

// A reader's warning is "FILE: fault; advice", and the advice may depend on the file.
std::string_view FaultOf(std::string_view warning, const std::string& file) {
  if (warning.starts_with(file)) warning.remove_prefix(file.size());
  warning.remove_prefix(std::min(warning.find(": "), warning.size()));
  return warning.substr(0, warning.rfind("; "));
}

}  // namespace

void Context::Print(std::string_view text) {
  if (!flags_.json) console_.Print(text);
}

void Context::PrintBeside(const std::filesystem::path& out, std::string_view text) {
  IsStandardOutput(out) ? console_.Diagnose(text) : Print(text);
}

void Context::Warn(std::string_view message) {
  if (held_) return held_->push_back([text = std::string(message)](Context& loud) { loud.Warn(text); });
  console_.Announce("warning:", Colour::kYellow, message);
  warnings_.emplace_back(message);
}

void Context::Complain(std::string_view message) { console_.Announce("error:", Colour::kRed, message); }

Json Context::TakeJson() {
  json_.Set("warnings", warnings_);
  return std::exchange(json_, Json::Object());
}

Context Context::Quiet() const {
  Context quiet(flags_, console_);
  quiet.held_.emplace();
  return quiet;
}

void Context::PassOn(const Context& quiet) {
  for (const auto& warn : quiet.held_.value()) warn(*this);
}

unsigned Context::jobs() const {
  constexpr std::uint64_t kMostJobs = 1024;
  if (flags_.jobs > kMostJobs) throw Stop(fmt::format("--jobs must be at most {}", kMostJobs));
  return flags_.jobs != 0 ? static_cast<unsigned>(flags_.jobs)
                          : std::max(std::thread::hardware_concurrency(), 1U);
}

Options Context::overrides() const {
  Options overrides;
  for (const std::string& option : flags_.options) {
    const std::string plain = WithPlainSpaces(option);
    const std::size_t equals = plain.find('=');
    const std::string key = Trimmed(plain.substr(0, equals));
    if (key.empty() || equals == std::string::npos) {
      throw Stop(fmt::format("--option '{}': write KEY=VALUE, as in {}=0", option, kDonateOption));
    }
    overrides[key] = Trimmed(plain.substr(equals + 1));
  }
  if (const Expected<Reuse> reuse = Reuse::Parse(overrides); !reuse) throw Stop("--" + reuse.error().message);
  return overrides;
}

ReadSettings Context::read_settings() const {
  ReadSettings settings = {.overrides = overrides(), .jobs = jobs()};
  if (!flags_.effects.empty())
    settings.operators = std::make_shared<const OperatorTable>(OrStop(ReadEffects(flags_.effects)));
  return settings;
}

Document Context::Read(const std::filesystem::path& path, const ReadSettings& settings) {
  Document document = OrStop(ReadFile(path, settings));
  WarnOfFile(path.string(), document.warnings);
  return document;
}

void Context::WarnOfFile(const std::string& path, const std::vector<std::string>& warnings) {
  if (held_) return held_->push_back([=](Context& loud) { loud.WarnOfFile(path, warnings); });
  std::set<std::string, std::less<>> faults;
  for (const std::string& warning : warnings) {
    const std::string_view fault = FaultOf(warning, path);
    if (!faults_of_files_.contains(fault)) Warn(warning);
    faults.emplace(fault);
  }
  faults_of_files_.merge(faults);
}

void Context::CheckGraphOutput(const std::filesystem::path& path, std::string_view also) const {
  if (flags_.json && IsStandardOutput(path))
    throw Stop("--json and the graph cannot both go to standard output");
  const bool device = path == "-" || (path.string().starts_with("/dev/") && !path.has_extension());
  CheckWritable(path);
  if (device || FormatOfPath(path)) return;
  throw Stop(fmt::format("{}: the extension tells the format; use .graph, .txt (GE text), .air (GE binary){}",
                         path.string(), also));
}

void Context::Write(const Document& document, const std::filesystem::path& path) {
  for (const std::string& warning : OrStop(WriteFile(document, path))) Warn(warning);
}

void CheckWritable(const std::filesystem::path& path) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  if (path.empty()) throw Stop("the name of the file to write is empty");
  if (fs::is_directory(path, ignored)) throw Stop(fmt::format("{}: is a folder; name a file", path.string()));
  if (path == "-" || fs::is_other(path, ignored)) return;
  const fs::path folder = path.has_parent_path() ? path.parent_path() : ".";
  if (!fs::is_directory(folder, ignored)) {
    throw Stop(fmt::format("{}: there is no folder '{}'", path.string(), folder.string()));
  }
  if (access(folder.c_str(), W_OK) != 0) {
    throw Stop(
        fmt::format("{}: cannot write in '{}': {}", path.string(), folder.string(), std::strerror(errno)));
  }
}

void MakeFolder(const std::string& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) throw Stop(fmt::format("{}: cannot make the folder: {}", folder, error.message()));
}

}  // namespace copyproof::cli
