#include <string>
#include <vector>

#include "cli/command_line.h"
#include "cli/commands/commands.h"
#include "cli/console.h"

int main(int argc, char** argv) {
  namespace cli = copyproof::cli;
  cli::Console console;
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  return static_cast<int>(cli::RunCommandLine(cli::AllCommands(), arguments, console));
}
