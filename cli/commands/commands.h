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

inline std::vector<std::string> RuleSetNames() { return {"basic", "ge", "maximal"}; }

// In the order in which --help lists them.
inline Commands AllCommands() {
  Commands commands;
  for (const auto make : {OptimizeCommand, VerifyCommand, ExplainCommand, ConvertCommand, DiffCommand,
                          GenerateCommand, ReduceCommand})
    commands.push_back(make());
  return commands;
}

}  // namespace copyproof::cli
