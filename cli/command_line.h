#pragma once

#include <string>
#include <vector>

#include "cli/command.h"
#include "cli/console.h"

namespace copyproof::cli {

// Runs the one of `commands` that `arguments` name, and reports whatever goes wrong. With --json, standard
// output gets exactly one object, on errors too.
Exit RunCommandLine(const Commands& commands, const std::vector<std::string>& arguments, Console& console);

}  // namespace copyproof::cli
