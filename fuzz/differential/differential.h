// Differential testing: runs a pass on many graphs, judges each result, and reduces what it gets wrong.
#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <optional>
#include <set>
#include <stop_token>
#include <string>

#include "fuzz/differential/finding.h"
#include "fuzz/differential/specimens.h"
#include "fuzz/differential/subject.h"
#include "verifier/prover.h"

namespace copyproof {

struct DiffSettings {
  Specimens specimens = GeneratedSpecimens(0);
  // The run ends with the first of these. A call under way is waited for, and a reduction gets a little
  // longer.
  std::uint64_t count = std::numeric_limits<std::uint64_t>::max();
  Seconds duration{10};
  std::stop_token stop;  // This one ends it at once.

  unsigned jobs = 1;
  Seconds call_limit{10};
  Seconds reduction_limit{60};  // For each finding. Zero: none is reduced.
  std::set<std::string> known;  // Signatures that are only counted.
  ProverSettings prover;
  // For a pass that can run graphs for real: one in so many, if it is proved (zero: none), and each wrong
  // deletion that is kept.
  std::uint64_t run_every = 50;
  bool confirm_findings = true;

  // These are called by one job at a time. A finding comes again if a smaller graph shows it.
  std::function<Expected<void>(const Finding&)> on_finding;
  std::function<void(std::uint64_t graphs)> on_progress;
  std::function<void(const std::string&)> on_warning;  // About a file.
};

struct DiffReport {
  std::uint64_t graphs = 0;
  std::map<TrialKind, std::uint64_t> outcomes;
  std::map<std::string, std::uint64_t> hits;    // Graphs, by signature, known or new.
  std::map<std::string, Finding> findings;      // The new ones, by signature.
  std::map<std::string, std::uint64_t> missed;  // Copies, by cause.
  // For each outcome that is neither a proof nor a finding: the first graph's origin, and the reason.
  std::map<TrialKind, std::pair<std::string, std::string>> first_undecided;
  std::uint64_t deletions = 0;                        // In the graphs that got a verdict.
  std::uint64_t ran = 0;                              // Proved graphs that were run for real.
  std::uint64_t not_run = 0;                          // Those that were to be, and could not.
  std::pair<std::string, std::string> first_not_run;  // Its origin, and the reason.
  std::set<std::string> unseen;                       // Known signatures that no graph had.
  std::set<Obligation> waived;                        // By the settings or by the pass.
};

// Whatever the pass does, the run goes on. It fails if the pass cannot be started, a specimen cannot be had,
// or `on_finding` fails.
Expected<DiffReport> RunDifferential(const SubjectFactory& subject, const DiffSettings& settings = {});

}  // namespace copyproof
