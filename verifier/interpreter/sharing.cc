#include "verifier/interpreter/sharing.h"

#include <algorithm>
#include <numeric>

namespace copyproof::interpreter {
namespace {

bool Known(Program& program, std::optional<bool> answer) {
  program.tangled = program.tangled || !answer;
  return answer.value_or(false);
}

bool AreWhole(const Program& program, BufferId a, BufferId b) {
  return !program.parts.contains(a) && !program.parts.contains(b);
}

}  // namespace

ElementList ListOf(const Program& program, BufferId tensor) {
  const auto part = program.parts.find(tensor);
  return part != program.parts.end() ? part->second.list
                                     : ElementList(program.SizeOf(tensor).value_or(kMostElements));
}

bool Meet(Program& program, BufferId a, BufferId b) {
  if (program.BufferOf(a) != program.BufferOf(b)) return false;
  return AreWhole(program, a, b) || Known(program, ListOf(program, a).Meets(ListOf(program, b)));
}

bool SameList(Program& program, BufferId a, BufferId b) {
  if (a == b || program.BufferOf(a) != program.BufferOf(b)) return a == b;
  return Known(program, ListOf(program, a).IsSame(ListOf(program, b)));
}

bool Repeats(Program& program, BufferId tensor) {
  return program.parts.contains(tensor) && Known(program, program.parts.at(tensor).list.Repeats());
}

void ForEachPairInOneBuffer(const Program& program, std::span<const BufferId> tensors,
                            const std::function<void(std::uint32_t, std::uint32_t)>& visit) {
  const auto buffer = [&](std::uint32_t port) { return program.BufferOf(tensors[port]); };
  std::vector<std::uint32_t> ports(tensors.size());
  std::iota(ports.begin(), ports.end(), 0);
  std::ranges::sort(ports, {}, [&](std::uint32_t port) { return std::pair(buffer(port), port); });
  for (auto p = ports.begin(); p != ports.end(); ++p) {
    for (auto q = p + 1; q != ports.end() && buffer(*q) == buffer(*p); ++q) visit(*p, *q);
  }
}

}  // namespace copyproof::interpreter
