// Which ports of a step share memory in a way that `overlap` or `output-alias` forbids to be new.
#pragma once

#include <functional>
#include <span>

#include "verifier/interpreter/program.h"

namespace copyproof::interpreter {

// Each of these sets `Program::tangled` where it cannot tell.
bool Meet(Program& program, BufferId a, BufferId b);
bool SameList(Program& program, BufferId a, BufferId b);
bool Repeats(Program& program, BufferId tensor);

// Visits each pair of positions p < q whose tensors are in one buffer.
void ForEachPairInOneBuffer(const Program& program, std::span<const BufferId> tensors,
                            const std::function<void(std::uint32_t, std::uint32_t)>& visit);

// All the elements of a tensor, whose size must be known.
ElementList ListOf(const Program& program, BufferId tensor);

}  // namespace copyproof::interpreter
