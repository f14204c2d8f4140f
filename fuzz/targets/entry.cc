// The entry of every libFuzzer target.
#include <cstddef>
#include <cstdint>
#include <cstdlib>

#include <fmt/format.h>

#include "fuzz/checks/checks.h"

const char* FuzzTargetName();  // CMake writes one for each target.

namespace {

struct ReportingHarness : copyproof::checks::Harness {
  ~ReportingHarness() { fmt::print(stderr, "{}", copyproof::checks::TallyLines(tally())); }
};

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static ReportingHarness harness;
  const auto failure = RunTarget(FuzzTargetName(), {reinterpret_cast<const char*>(data), size}, harness);
  if (!failure) return 0;
  fmt::print(stderr, "FAILED {}\n{}\n", failure->signature, failure->detail);
  std::abort();
}
