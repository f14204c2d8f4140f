// Parts of ordinary models in which many copies are needed, or lie in branches and loops. Each function gives
// the .graph notation.
#pragma once

#include <string>

namespace copyproof::benchmarks {

// GE's dynamic batch gears: each branch of a Case runs four decoder layers on the same caches, half of which
// are donated.
std::string Case(int branches);

// Four layers. Each expert masks its own copy of the layer's input, and adds to one sum in place.
std::string MixtureOfExperts(int experts);

// Blocks that add to one residual stream in place. Every tenth state is also copied to an output.
std::string Stream(int blocks);
// The same, with something beyond the memory model halfway: a PhonySplit, or a Switch.
std::string StreamWithConcat(int blocks);
std::string StreamWithSwitch(int blocks);

// A loop over tokens within a loop over requests. Each decoder layer has two caches, each in a slot.
std::string NestedDecodeLoop(int caches);
// A loop over tokens that gathers each cache by beam into a fresh tensor.
std::string BeamSearch(int caches);

// Layers that add to one variable in no order, while a snapshot is taken of it.
std::string RacyCounter(int layers);

}  // namespace copyproof::benchmarks
