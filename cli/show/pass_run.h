// What one run of the pass did, as text and as JSON.
#pragma once

#include <map>

#include "cli/console.h"
#include "cli/show/assumptions.h"
#include "cli/show/summary.h"

namespace copyproof::cli {

struct PassRun {
  std::vector<std::optional<std::uint64_t>> bytes;  // By node, for the copies.
  std::vector<Decision> decisions;
  std::map<NodeId, Verdict> rejections;
  std::map<NodeId, Assumptions> assumed;  // For each copy that was judged on some.
  Assumptions assumes;                    // All of those.
  Coverage coverage;
  Tally deleted;
  std::optional<Tally> deleted_by_maximal;   // After `basic`, for comparison.
  std::optional<Confirmation> confirmation;  // Of the written file. Empty if the proofs were skipped.
  struct Seconds {                           // Each stage's own wall time. With several jobs, stages overlap.
    double reading = 0;
    double pass = 0;
    double proofs = 0;
    double checker = 0;
    double writing = 0;
  } seconds;
};

// `graph` is the one that the pass has edited, and `out` where it was written.
std::string PassRunText(const PassRun& run, const Graph& graph, std::string_view out, const Console& console);
void SetPassRun(Json& object, const PassRun& run, const Graph& graph);

}  // namespace copyproof::cli
