// Runs the pass and the judge of its deletions, side by side if it may.
#pragma once

#include <functional>
#include <vector>

#include "graph/formats/io.h"
#include "reference/pass.h"

namespace copyproof::cli {

struct JudgedRun {
  std::vector<Decision> decisions;
  double pass_seconds = 0;
  double judge_seconds = 0;
};

// Makes a judge that looks at the given graph, which gets each deletion that the judge agrees to.
using JudgeMaker = std::function<Judge(const Graph&)>;

// Edits the document, which must be as it was read. The judge runs on the caller's thread. It is asked the
// same questions, and the result is the same, for any number of jobs.
JudgedRun RunJudged(Document& document, const PassSettings& settings, const JudgeMaker& make_judge,
                    unsigned jobs);

}  // namespace copyproof::cli
