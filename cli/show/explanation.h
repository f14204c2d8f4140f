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

// What a user of torchair must know to apply the remedies. Empty if none changes an option.
std::string TorchairAdvice(const Explanation& explanation);

std::string ExplanationText(const Explanation& explanation, const Coverage& coverage, const NameIndex& names,
                            const Console& console);
void SetExplanation(Json& object, const Explanation& explanation, const Coverage& coverage,
                    const NameIndex& names);
void AddExplanation(Page& page, const Explanation& explanation, const Coverage& coverage,
                    const NameIndex& names);

}  // namespace copyproof::cli
