// Finds what exactly is wrong with one run of the second graph, and puts it in the user's names.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "verifier/interpreter/machine.h"

namespace copyproof::interpreter {

// The sharings of `after` that `before` lacks, those of outputs first.
std::vector<Sharing> NewSharings(const Program& before, const Program& after);

Counterexample TellSharing(const Vocabulary& vocabulary, const Program& after, const Sharing& sharing);

// Empty if a schedule of `before` behaves as `schedule` of `after` does, or if `budget` ran out.
std::optional<Counterexample> TellMismatch(const Vocabulary& vocabulary, const Program& before,
                                           const Program& after, const Schedule& schedule, Budget& budget);

// The same for two programs on parts of buffers, looked at in `places`. Also empty if they are too tangled,
// which uses up `budget`.
std::optional<Counterexample> TellMismatchAt(std::span<const std::int64_t> places, Vocabulary& vocabulary,
                                             const Program& before, const Program& after,
                                             const Schedule& schedule, Budget& budget);

}  // namespace copyproof::interpreter
