// A verdict and its counterexample as JSON.
#pragma once

#include "cli/show/json.h"
#include "cli/show/story.h"

namespace copyproof::cli {

// Sets "verdict", and "counterexample", or "reason" and "cause", where there are such.
void SetVerdict(Json& object, const Verdict& verdict, const NameIndex& before,
                const std::optional<Rewiring>& rewiring = {});

// Sets "wrong".
void SetWrongDeletions(Json& object, const Verdict& verdict, const NameIndex& before);

}  // namespace copyproof::cli
