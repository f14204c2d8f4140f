// libFuzzer's hooks for the targets that take a graph. Inputs stay readable .graph text.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>

#include "fuzz/checks/checks.h"
#include "fuzz/mutate/mutator.h"
#include "graph/formats/notation.h"

namespace copyproof::checks {
namespace {

// Large graphs take the judges long, and seldom show what small ones cannot.
constexpr std::size_t kUsualNodes = 36;
constexpr std::size_t kMostNodes = 140;

Graph Read(const std::uint8_t* data, std::size_t size) {
  return SampleFromBytes({reinterpret_cast<const char*>(data), size});
}

// Returns the size, or 0, which libFuzzer takes for a mutation that failed.
std::size_t Write(const Graph& graph, Choices& choices, std::uint8_t* data, std::size_t capacity) {
  const std::string text = PrintNotation(WithSeed(graph, choices.Seed()));
  const std::size_t most = choices.Percent(15) ? kMostNodes : kUsualNodes;
  if (text.size() > capacity || graph.Nodes().size() > most) return 0;
  std::ranges::copy(text, data);
  return text.size();
}

}  // namespace

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t capacity,
                                               unsigned seed) {
  SeededChoices choices(seed);
  const Graph graph = choices.Percent(15) ? ArbitrarySample(choices) : Mutate(Read(data, size), choices);
  return Write(graph, choices, data, capacity);
}

extern "C" std::size_t LLVMFuzzerCustomCrossOver(const std::uint8_t* host, std::size_t host_size,
                                                 const std::uint8_t* guest, std::size_t guest_size,
                                                 std::uint8_t* out, std::size_t capacity, unsigned seed) {
  SeededChoices choices(seed);
  return Write(CrossOver(Read(host, host_size), Read(guest, guest_size), choices), choices, out, capacity);
}

}  // namespace copyproof::checks
