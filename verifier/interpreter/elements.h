// Turns a program on tensors into one on single elements, which the search can run like any other.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "verifier/interpreter/machine.h"

namespace copyproof::interpreter {

// Makes each observation, or `only` that one, once for each of `places`. Each buffer of the result is an
// element whose contents can reach one of them, so its size does not depend on that of the tensors. Empty if
// `budget` runs out, or if some strides are too tangled.
std::optional<Program> OnElements(const Program& program, std::span<const std::int64_t> places,
                                  Vocabulary& vocabulary, Budget& budget, ObservationId only = kNone);

// A number of places that fare alike, from each multiple of it on, in every tensor of the program.
std::int64_t BlockSize(const Program& program);

}  // namespace copyproof::interpreter
