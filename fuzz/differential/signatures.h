// The grammar of signatures (docs/differential.md).
#pragma once

#include <string_view>

namespace copyproof {

// A worker's name for the part of its pass that deleted a copy: [a-z0-9_-]+.
bool IsLabel(std::string_view text);

// Whether a finding of this release, or of an earlier one, can have that signature.
bool IsSignature(std::string_view text);

}  // namespace copyproof
