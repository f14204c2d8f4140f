// The only file that knows CLI11.
#include "cli/command_line.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <exception>
#include <new>
#include <system_error>
#include <type_traits>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <CLI/Version.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

namespace copyproof::cli {
namespace {

constexpr std::size_t kHelpColumn = 26;

// Shows a flag as "--seed N", without CLI11's notes on types and counts.
class HelpFormatter : public CLI::Formatter {
 public:
  HelpFormatter() {
    column_width(kHelpColumn);

    label("SUBCOMMAND", "COMMAND");
    label("Positionals", "Arguments");
  }
  std::string make_option_opts(const CLI::Option* option) const override {
    const std::string value = option->get_type_name();
    return option->get_positional() || value.empty() ? "" : " " + value;
  }
};

// CLI11 would take "-1" for a huge unsigned number, and "010" for eight.
template <typename Number>
Number ParseNumber(const std::string& flag, const std::string& text) {
  Number number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size() || text.starts_with('-') ||
      !std::isfinite(static_cast<double>(number))) {
    throw CLI::ValidationError(flag, fmt::format("'{}' is not a {}number from 0 up", text,
                                                 std::is_integral_v<Number> ? "whole " : ""));
  }
  return number;
}

CLI::Option* Bind(CLI::App& app, const Argument& argument, bool* target) {
  return app.add_flag(argument.name, *target, argument.help);
}

CLI::Option* Bind(CLI::App& app, const Argument& argument, std::string* target) {
  const auto take = [argument, target](const std::string& text) {
    if (!argument.choices.empty() && std::ranges::count(argument.choices, text) == 0) {
      throw CLI::ValidationError(
          argument.name, fmt::format("'{}' is not one of {}", text, fmt::join(argument.choices, ", ")));
    }
    *target = text;
  };
  std::string help = argument.help;
  if (!argument.choices.empty()) help += fmt::format(": {}", fmt::join(argument.choices, ", "));
  if (!target->empty()) help += fmt::format(" (default: {})", *target);
  return app.add_option_function<std::string>(argument.name, take, help);
}

CLI::Option* Bind(CLI::App& app, const Argument& argument, std::vector<std::string>* target) {
  CLI::Option* option = app.add_option(argument.name, *target, argument.help);
  return option->allow_extra_args(option->get_positional());
}

template <typename Number>
CLI::Option* Bind(CLI::App& app, const Argument& argument, Number* target) {
  return app.add_option_function<std::string>(
      argument.name,
      [name = argument.name, target](const std::string& text) { *target = ParseNumber<Number>(name, text); },
      *target == 0 ? argument.help : fmt::format("{} (default: {})", argument.help, *target));
}

std::vector<Argument> SharedArguments(const Usage& usage, SharedFlags& flags) {
  std::vector<Argument> arguments;
  if (usage.reads_graphs) {
    arguments.push_back({"--option", &flags.options, "Override a GE option; may be repeated", "KEY=VALUE"});
    arguments.push_back(
        {"-j,--jobs", &flags.jobs, "How many jobs to run at once (default: one a core)", "N"});
    arguments.push_back({"--effects", &flags.effects, "Declare your own views, copies and writers", "FILE"});
  }
  if (usage.proves) {
    arguments.push_back({"--budget", &flags.budget, "Z3's units of work for one verdict", "N"});
  }
  arguments.push_back({"--json", &flags.json, "Print one JSON object in place of the text"});
  return arguments;
}

CLI::App* AddCommand(CLI::App& app, Usage usage, SharedFlags& flags) {
  CLI::App* command = app.add_subcommand(usage.name, usage.summary)->group("Commands");
  std::ranges::move(SharedArguments(usage, flags), std::back_inserter(usage.arguments));
  for (const Argument& argument : usage.arguments) {
    std::visit([&](auto* target) { return Bind(*command, argument, target); }, argument.target)
        ->type_name(argument.value_name)
        ->required(argument.required);
  }
  command->footer(fmt::format("Examples:\n  {}", fmt::join(usage.examples, "\n  ")));
  return command;
}

std::string Overview(const Commands& commands) {
  std::string text = "Examples:\n";
  for (const auto& command : commands) {
    const Usage usage = command->Describe();
    if (!usage.examples.empty()) text += fmt::format("  {}\n", usage.examples.front());
  }
  return text +
         "\nExit codes: 0 done or proved, 1 refuted, 2 bad usage or input, 3 unknown, 4 internal error.\n"
         "'copyproof COMMAND --help' lists a command's flags.";
}

Error UsageError(const CLI::App& app, const CLI::ParseError& error,
                 const std::vector<std::string>& arguments) {
  if (app.get_subcommands().empty()) {
    return {fmt::format("'{}' is not a command; see 'copyproof --help'", arguments.front())};
  }
  const CLI::App& command = *app.get_subcommands().front();
  const std::vector<std::string> unexpected = command.remaining();
  return {
      fmt::format("{}; see 'copyproof {} --help'",
                  unexpected.empty() ? error.what() : fmt::format("did not expect '{}'", unexpected.front()),
                  command.get_name())};
}

// The command to run, or null if the arguments asked only for the help or the version, now printed.
Expected<Command*> Parse(const Commands& commands, const std::vector<std::string>& arguments,
                         SharedFlags& flags, Console& console) {
  CLI::App app("Deletes needless TensorMove copies from tensor graphs, and proves each deletion.\n",
               "copyproof");
  app.formatter(std::make_shared<HelpFormatter>());
#if CLI11_VERSION_MAJOR * 100 + CLI11_VERSION_MINOR >= 206
  app.get_formatter()->enable_footer_formatting(false);  // It would break the examples' lines.
#endif
  app.set_help_flag("-h,--help", "Print this help");
  app.set_version_flag("--version", "copyproof " COPYPROOF_VERSION, "Print the version");
  app.add_flag("--json", flags.json)->group("");  // Also before the command, but listed with it.
  app.require_subcommand(1);
  Command* chosen = nullptr;
  for (const auto& command : commands) {
    AddCommand(app, command->Describe(), flags)->callback([&] { chosen = command.get(); });
  }
  app.footer(Overview(commands));
  try {
    if (arguments.empty()) {
      console.Diagnose(app.help());
      return Fail("name a command");
    }
    if (arguments.front() == "help") {
      console.Print(app.help());
      return nullptr;
    }
    app.parse(std::vector<std::string>(arguments.rbegin(), arguments.rend()));
  } catch (const CLI::CallForVersion& version) {
    console.Print(fmt::format("{}\n", version.what()));
  } catch (const CLI::CallForHelp&) {
    console.Print(app.help());
  } catch (const CLI::ParseError& error) {
    return tl::unexpected(UsageError(app, error, arguments));
  }
  return chosen;
}

Exit Report(Exit exit, const std::string& message, bool json, Console& console) {
  const bool internal = exit == Exit::kInternalError;
  console.Announce(internal ? "INTERNAL ERROR:" : "error:", Colour::kRed, message);
  if (internal) {
    console.Diagnose(
        "This is a fault in copyproof, and no verdict on your graph. Please report it, with the command and "
        "its "
        "files.\n");
  }
  if (json) console.Print(Json::Object({{"error", message}, {"internal", internal}}).Dump() + "\n");
  return exit;
}

Exit ParseAndRun(const Commands& commands, const std::vector<std::string>& arguments, Console& console) {
  SharedFlags flags;
  Command* command = OrStop(Parse(commands, arguments, flags, console));
  if (command == nullptr) return Exit::kSuccess;
  Context context(flags, console);
  const Exit exit = command->Run(context);
  if (flags.json) console.Print(context.TakeJson().Dump() + "\n");
  if (console.failed()) throw Stop("cannot write to standard output");
  return exit;
}

}  // namespace

Exit RunCommandLine(const Commands& commands, const std::vector<std::string>& arguments, Console& console) {
  // Looked for by hand, so that an error in another argument is JSON too.
  const bool json = std::ranges::count(arguments, "--json") > 0;
  try {
    return ParseAndRun(commands, arguments, console);
  } catch (const Stop& stop) {
    return Report(Exit::kError, stop.what(), json, console);
  } catch (const std::bad_alloc&) {
    return Report(Exit::kError, "out of memory", json, console);
  } catch (const std::system_error& error) {
    // Such as no memory for a thread's stack.
    const bool refused = error.code() == std::errc::resource_unavailable_try_again;
    return Report(refused ? Exit::kError : Exit::kInternalError, error.what(), json, console);
  } catch (const std::exception& error) {
    return Report(Exit::kInternalError, error.what(), json, console);
  }
}

}  // namespace copyproof::cli
