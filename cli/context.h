// What every command works with: the shared flags, and somewhere to put results.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <set>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "cli/console.h"
#include "cli/show/json.h"
#include "graph/error.h"
#include "graph/formats/io.h"
#include "verifier/prover.h"

namespace copyproof::cli {

// Bad input or bad usage. It ends the command with its message and Exit::kError.
struct Stop : std::runtime_error {
  using std::runtime_error::runtime_error;
};

template <typename T>
T OrStop(Expected<T> result) {
  if (!result) throw Stop(result.error().message);
  if constexpr (!std::is_void_v<T>) return *std::move(result);
}

struct SharedFlags {
  bool json = false;
  std::vector<std::string> options;  // KEY=VALUE
  std::string effects;
  std::uint64_t budget = ProverSettings().budget;
  std::uint64_t jobs = 0;  // 0: one a core.
};

// A command reports in both ways, with `Print` and into `json`. The user gets one of them.
class Context {
 public:
  Context(const SharedFlags& flags, Console& console) : flags_(flags), console_(console) {}

  const SharedFlags& flags() const { return flags_; }
  Console& console() { return console_; }

  // To standard output, unless --json was given. Users' text must be `Printable`.
  void Print(std::string_view text);
  // The same, but to standard error if the graph goes to `out` and that is standard output.
  void PrintBeside(const std::filesystem::path& out, std::string_view text);
  Json& json() { return json_; }
  // To standard error, into the JSON's "warnings", and onto the page.
  void Warn(std::string_view message);
  const std::vector<std::string>& warnings() const { return warnings_; }
  // To standard error: an error that does not end the command.
  void Complain(std::string_view message);
  Json TakeJson();
  // For a job on another thread: a context that only reads, and holds its warnings back until `PassOn`.
  Context Quiet() const;
  void PassOn(const Context& quiet);

  // These `Stop` on bad input.
  unsigned jobs() const;               // From -j. At least 1.
  Options overrides() const;           // From --option.
  ReadSettings read_settings() const;  // From --option, --effects and -j.
  // Reads with those settings, or the given ones, and passes on the warnings that no earlier file gave.
  Document Read(const std::filesystem::path& path) { return Read(path, read_settings()); }
  Document Read(const std::filesystem::path& path, const ReadSettings& settings);
  // Stops if `Write` clearly would. Ask before the work. `also` lists the command's other extensions.
  void CheckGraphOutput(const std::filesystem::path& path, std::string_view also = {}) const;
  void Write(const Document& document, const std::filesystem::path& path);

  ProverSettings prover_settings() const { return {.budget = flags_.budget}; }

 private:
  void WarnOfFile(const std::string& path, const std::vector<std::string>& warnings);

  const SharedFlags& flags_;
  Console& console_;
  Json json_ = Json::Object();
  std::vector<std::string> warnings_;
  std::set<std::string, std::less<>> faults_of_files_;
  std::optional<std::vector<std::function<void(Context&)>>> held_;  // Set if it is quiet.
};

inline bool IsStandardOutput(const std::filesystem::path& path) {
  return path == "-" || path == "/dev/stdout";
}

// Stops if a file clearly cannot be written there. Ask before the work.
void CheckWritable(const std::filesystem::path& path);
void MakeFolder(const std::string& folder);

}  // namespace copyproof::cli
