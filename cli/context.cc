#include "cli/context.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <memory>
#include <utility>

#include <fmt/format.h>
#include <unistd.h>

#include "graph/formats/effects.h"

namespace copyproof::cli {

void Context::Print(std::string_view text) {
  if (!flags_.json) console_.Print(text);
}

void Context::Warn(std::string_view message) {
  console_.Announce("warning:", Colour::kYellow, message);
  warnings_.emplace_back(message);
}

void Context::Complain(std::string_view message) { console_.Announce("error:", Colour::kRed, message); }

Json Context::TakeJson() {
  json_.Set("warnings", warnings_);
  return std::exchange(json_, Json::Object());
}

// GE has hundreds of options, and any may be passed. But a slip in one of these two would change verdicts in
// silence.
void Context::WarnOfMisspeltOptions() {
  constexpr std::array<std::string_view, 4> kReal = {
      kDonateOption, kPairOption, "ge.exec.outputReuseMemIndexes", "ge.exec.disableReuseMemory"};
  for (const std::string& option : flags_.options) {
    const std::string key = option.substr(0, option.find('='));
    const bool about_reuse = key.find("Reuse") != std::string::npos || key.find("reuse") != std::string::npos;
    if (about_reuse && std::ranges::count(kReal, key) == 0) {
      Warn(fmt::format("--option {} has no effect here; did you mean {} or {}?", key, kDonateOption,
                       kPairOption));
    }
  }
}

Expected<ReadSettings> Context::read_settings() const {
  ReadSettings settings;
  for (const std::string& option : flags_.options) {
    const std::size_t equals = option.find('=');
    if (equals == 0 || equals == std::string::npos) {
      return Fail(fmt::format("--option '{}': write KEY=VALUE, as in {}=0", option, kDonateOption));
    }
    settings.overrides[option.substr(0, equals)] = option.substr(equals + 1);
  }
  if (const Expected<Reuse> reuse = Reuse::Parse(settings.overrides); !reuse)
    return Fail("--" + reuse.error().message);
  if (flags_.effects.empty()) return settings;
  return ReadEffects(flags_.effects).map([&](OperatorTable operators) {
    settings.operators = std::make_shared<const OperatorTable>(std::move(operators));
    return settings;
  });
}

Expected<Document> Context::Read(const std::filesystem::path& path) {
  return read_settings().and_then([&](const ReadSettings& settings) { return Read(path, settings); });
}

Expected<Document> Context::Read(const std::filesystem::path& path, const ReadSettings& settings) {
  Expected<Document> document = ReadFile(path, settings);
  if (document) {
    for (const std::string& warning : document->warnings) Warn(warning);
  }
  return document;
}

Expected<void> Context::CheckGraphOutput(const std::filesystem::path& path, std::string_view also) const {
  if (flags_.json && IsStandardOutput(path))
    return Fail("--json and the graph cannot both go to standard output");
  const bool device = path == "-" || (path.string().starts_with("/dev/") && !path.has_extension());
  return CheckWritable(path).and_then([&]() -> Expected<void> {
    if (device || FormatOfPath(path)) return {};
    return Fail(
        fmt::format("{}: the extension tells the format; use .graph, .txt (GE text), .air (GE binary){}",
                    path.string(), also));
  });
}

Expected<void> Context::Write(const Document& document, const std::filesystem::path& path) {
  const Expected<std::vector<std::string>> warnings = WriteFile(document, path);
  if (!warnings) return tl::unexpected(warnings.error());
  for (const std::string& warning : *warnings) Warn(warning);
  return {};
}

Expected<void> CheckWritable(const std::filesystem::path& path) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  if (path.empty()) return Fail("the name of the file to write is empty");
  if (fs::is_directory(path, ignored))
    return Fail(fmt::format("{}: is a folder; name a file", path.string()));
  if (path == "-" || fs::is_other(path, ignored)) return {};
  const fs::path folder = path.has_parent_path() ? path.parent_path() : ".";
  if (!fs::is_directory(folder, ignored)) {
    return Fail(fmt::format("{}: there is no folder '{}'", path.string(), folder.string()));
  }
  if (access(folder.c_str(), W_OK) != 0) {
    return Fail(
        fmt::format("{}: cannot write in '{}': {}", path.string(), folder.string(), std::strerror(errno)));
  }
  return {};
}

}  // namespace copyproof::cli
