#include <cstdlib>
#include <string>
#include <vector>

#include "cli/command_line.h"
#include "cli/commands/commands.h"
#include "cli/console.h"

int main(int argc, char** argv) {
  namespace cli = copyproof::cli;
  cli::Console console;
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  // Unlike a return, this frees nothing that the commands hold.
  std::exit(static_cast<int>(cli::RunCommandLine(cli::AllCommands(), arguments, console)));
}
