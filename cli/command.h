// What a command is. To add one, write a subclass of `Command` in cli/commands/ and list it in commands.h.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "cli/context.h"
#include "verifier/verdict.h"

namespace copyproof::cli {

enum class Exit : std::uint8_t {
  kSuccess = 0,
  kRefuted = 1,  // Also: a new finding.
  kError = 2,    // Bad usage, or a file that cannot be read, compared or written.
  kUnknown = 3,
  kInternalError = 4,  // A fault in copyproof. Never a verdict.
};

constexpr Exit ExitFor(Outcome outcome) {
  if (outcome == Outcome::kProved) return Exit::kSuccess;
  return outcome == Outcome::kRefuted ? Exit::kRefuted : Exit::kUnknown;
}

// A refutation outweighs an error, and that an unknown: none may hide behind a milder one.
inline Exit Worst(Exit a, Exit b) {
  constexpr std::array kOrder = {Exit::kSuccess, Exit::kUnknown, Exit::kError, Exit::kRefuted};
  return std::ranges::find(kOrder, a) < std::ranges::find(kOrder, b) ? b : a;
}

struct Argument {
  std::string name;  // "IN" is positional; "-o,--output" and "--seed" are flags.
  // Where the value goes; what is there already is the default. A bool takes no value. A vector takes all
  // remaining positionals, or one value each time its flag is given. Numbers cannot be negative.
  std::variant<bool*, std::string*, std::uint64_t*, double*, std::vector<std::string>*> target;
  std::string help;
  std::string value_name;  // As in "--findings DIR".
  bool required = false;
  std::vector<std::string> choices;  // For a string. Empty: any.
};

struct Usage {
  std::string name;
  std::string summary;  // One line.
  std::vector<Argument> arguments;
  std::vector<std::string> examples;  // Whole command lines.
  bool reads_graphs = true;           // Takes --option, --effects and -j, for `Context::Read`.
  bool proves = true;                 // Takes --budget, for `Context::prover_settings`.
};

class Command {
 public:
  virtual ~Command() = default;
  // The targets of the arguments are members of the command.
  virtual Usage Describe() = 0;
  virtual Exit Run(Context& context) = 0;  // Or throws `Stop`.
};

using Commands = std::vector<std::unique_ptr<Command>>;

}  // namespace copyproof::cli
