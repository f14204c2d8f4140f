// What makes verify and diff a gate in CI: --waive, --junit and --sarif.
#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "cli/command.h"
#include "cli/show/ci_reports.h"

namespace copyproof::cli {

class GateFlags {
 public:
  std::vector<Argument> After(std::vector<Argument> arguments);  // The command's own, and then these.

  std::set<Obligation> Waived() const;  // Stops at a word that is no obligation.

  // Stops if a report cannot be written, or would replace the other report, the file of --effects, or one of
  // `others`, the files that the command reads or writes. Ask before the work.
  void CheckReports(const Context& context, std::vector<std::filesystem::path> others) const;
  void WriteReports(std::string_view suite, const std::vector<CiResult>& results) const;

 private:
  std::vector<std::string> waive_;
  // Lists, so that an empty name is told from no flag.
  std::vector<std::string> junit_;
  std::vector<std::string> sarif_;
};

// Stops if writing `output`, which `flag` names, would replace one of `others`, under whatever name.
void CheckReplacesNone(std::string_view flag, const std::filesystem::path& output,
                       const std::vector<std::filesystem::path>& others);

}  // namespace copyproof::cli
