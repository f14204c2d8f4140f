// The `values` profile: programs as a compiler of values sees them, before it has chosen what is in place.
#pragma once

#include "fuzz/generator.h"

namespace copyproof {

Graph GenerateValues(Choices& choices, const Profile& profile);

}  // namespace copyproof
