// The books of a differential run, which its jobs share.
#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "fuzz/differential/differential.h"

namespace copyproof {

// Any thread may call it.
class Ledger {
 public:
  explicit Ledger(const DiffSettings& settings) : settings_(settings) {}

  // Counts a graph. If it says so, the trial is to be reduced and then handed to `Settle`.
  bool Enter(const Specimen& specimen, const Trial& trial, const std::vector<std::string>& missed);

  // Whether nothing is to be gained by reducing the trial's graph. Once the run is over, the mere chance that
  // it hides a fault other than a reported one is not enough.
  bool IsSettled(const Trial& trial, bool run_is_over);

  bool WouldKeep(const Finding& finding, bool run_is_over);  // If it were settled now.

  // `first_signature` is the one that the finding had before it was reduced.
  Expected<void> Settle(const std::string& first_signature, Finding finding, bool run_is_over);

  void NoteWaived(const std::set<Obligation>& waived);

  Expected<DiffReport> Close();  // Once the jobs have ended.

 private:
  struct Sightings {
    std::uint64_t count = 0;
    std::string reduces_to;  // The signature that the latest reduction ended with.
  };

  void Count(const Specimen& specimen, const Trial& trial);
  bool IsNews(const Finding& finding) const;
  bool DeservesReduction(const Trial& trial, const Sightings& sightings) const;
  std::optional<std::string> ReportedPart(const Trial& trial) const;
  Expected<void> Announce(const Finding& finding) const;
  bool IsKnownOrSmall(const std::string& signature) const;

  const DiffSettings& settings_;
  std::mutex mutex_;
  DiffReport report_;
  std::map<std::string, Sightings> sightings_;  // By signature before reduction.
};

}  // namespace copyproof
