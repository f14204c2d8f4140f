// What the readers refuse (docs/formats.md). Each limit is far above real use.
#pragma once

#include <cstddef>

namespace copyproof::formats {

inline constexpr std::size_t kMaxFileBytes = std::size_t{4} << 30;
inline constexpr std::size_t kMaxBinaryBytes = (std::size_t{2} << 30) - 1;  // Protobuf's own limit.
inline constexpr std::size_t kMaxUnpackedBytes = std::size_t{1} << 30;
inline constexpr std::size_t kMaxAttributeExpansion = 100;  // Times the size of an .om file's graph.
inline constexpr std::size_t kMaxNodes = 4'000'000;
inline constexpr std::size_t kMaxPorts = 32'000'000;
inline constexpr std::size_t kMaxBodyDepth = 100'000;
// Of messages inside one another in a GE file. Bodies do not count: GE lists them flat.
inline constexpr int kMaxMessageDepth = 100;

}  // namespace copyproof::formats
