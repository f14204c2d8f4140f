// Results in the two formats that CI systems read. Both stay valid whatever bytes the results hold.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace copyproof::cli {

struct CiResult {
  enum class Status : std::uint8_t {
    kPassed,
    kFailed,
    kUnknown,  // No verdict was reached, and so the run does not pass.
    kSkipped,  // It has no bearing on whether the run passes.
  };

  std::string name;
  std::string file;  // The path that it is about. May be empty.
  Status status = Status::kPassed;
  std::string rule;     // What kind of failure or doubt it is, such as an obligation.
  std::string message;  // May have several lines, of which the first is the summary.
};

// A test case for each result. An unknown one is an <error>, since CI systems show a skipped case as green.
std::string JunitReport(std::string_view suite, const std::vector<CiResult>& results);

// SARIF 2.1.0: an error for each failed result, and a warning for each unknown one. Viewers raise an alert
// for whatever is listed, so the others are only notifications of the run.
std::string SarifReport(const std::vector<CiResult>& results);

}  // namespace copyproof::cli
