// What the readers refuse (docs/formats.md). Each limit is far above real use.
#pragma once

#include <cstddef>

namespace copyproof {

// Also after decompression. It is protobuf's own limit, above which GE moves weights to other files.
inline constexpr std::size_t kMaxFileBytes = (std::size_t{1} << 31) - 1;
inline constexpr std::size_t kMaxNodes = 4'000'000;
inline constexpr std::size_t kMaxPorts = 32'000'000;
inline constexpr std::size_t kMaxBodyDepth = 100'000;
// Of messages inside one another in a GE file. Bodies do not count: GE lists them flat.
inline constexpr int kMaxMessageDepth = 100;

}  // namespace copyproof
