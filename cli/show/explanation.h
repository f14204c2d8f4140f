// An explanation as text, as JSON and as a page.
#pragma once

#include <string>

#include "cli/console.h"
#include "cli/show/json.h"
#include "cli/show/page.h"
#include "cli/show/summary.h"
#include "explain/explanation.h"

namespace copyproof::cli {

using explain::Explanation;

struct Report {
  const Explanation& explanation;
  const NameIndex& names;
  Coverage coverage;
  std::size_t asked = 0;  // Copies.
  bool partial = false;   // The run was interrupted.
  bool from_torchair = false;
};

enum class Entries : std::uint8_t { kGroups, kCopies };

std::string ReportText(const Report& report, Entries entries, const Console& console);
void SetReport(Json& object, const Report& report);
void AddReport(Page& page, const Report& report);

}  // namespace copyproof::cli
