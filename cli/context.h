// What every command works with: the shared flags, and somewhere to put results.
#pragma once

#include <cstdint>
#include <filesystem>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "cli/console.h"
#include "cli/show/json.h"
#include "graph/error.h"
#include "graph/formats/io.h"
#include "verifier/prover.h"

namespace copyproof::cli {

struct SharedFlags {
  bool json = false;
  std::vector<std::string> options;  // KEY=VALUE
  std::string effects;
  std::uint64_t budget = ProverSettings().budget;
};

// A command reports in both ways, with `Print` and into `json`. The user gets one of them.
class Context {
 public:
  Context(const SharedFlags& flags, Console& console) : flags_(flags), console_(console) {}

  const SharedFlags& flags() const { return flags_; }
  Console& console() { return console_; }

  // To standard output, unless --json was given. Users' text must be `Printable`.
  void Print(std::string_view text);
  Json& json() { return json_; }
  // To standard error, into the JSON's "warnings", and onto the page.
  void Warn(std::string_view message);
  const std::vector<std::string>& warnings() const { return warnings_; }
  // To standard error: an error that does not end the command.
  void Complain(std::string_view message);
  Json TakeJson();

  Expected<Options> overrides() const;  // From --option.
  // From --option and --effects.
  Expected<ReadSettings> read_settings() const;
  // Reads with those settings, or the given ones, and passes on the warnings that no earlier file gave.
  Expected<Document> Read(const std::filesystem::path& path);
  Expected<Document> Read(const std::filesystem::path& path, const ReadSettings& settings);
  // Fails if `Write` clearly would. Ask before the work. `also` lists the command's other extensions.
  Expected<void> CheckGraphOutput(const std::filesystem::path& path, std::string_view also = {}) const;
  Expected<void> Write(const Document& document, const std::filesystem::path& path);

  ProverSettings prover_settings() const { return {.budget = flags_.budget}; }

 private:
  const SharedFlags& flags_;
  Console& console_;
  Json json_ = Json::Object();
  std::vector<std::string> warnings_;
  std::set<std::string, std::less<>> faults_of_files_;
};

inline bool IsStandardOutput(const std::filesystem::path& path) {
  return path == "-" || path == "/dev/stdout";
}

// Fails if a file clearly cannot be written there. Ask before the work.
Expected<void> CheckWritable(const std::filesystem::path& path);

}  // namespace copyproof::cli
