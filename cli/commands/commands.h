// The commands, one to a file in this folder.
#pragma once

#include <memory>

#include "cli/command.h"

namespace copyproof::cli {

std::unique_ptr<Command> OptimizeCommand();
std::unique_ptr<Command> VerifyCommand();
std::unique_ptr<Command> ExplainCommand();
std::unique_ptr<Command> ConvertCommand();
std::unique_ptr<Command> DiffCommand();
std::unique_ptr<Command> GenerateCommand();
std::unique_ptr<Command> ReduceCommand();

// In the order in which --help lists them.
inline Commands AllCommands() {
  Commands commands;
  commands.push_back(OptimizeCommand());
  commands.push_back(VerifyCommand());
  commands.push_back(ExplainCommand());
  commands.push_back(ConvertCommand());
  commands.push_back(DiffCommand());

  commands.push_back(GenerateCommand());
  commands.push_back(ReduceCommand());
  return commands;
}

}  // namespace copyproof::cli
