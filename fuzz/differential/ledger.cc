#include "fuzz/differential/ledger.h"

#include <algorithm>
#include <bit>

namespace copyproof {
namespace {

// A reduction can end in a local minimum. One with more nodes than this is tried again from later graphs.
constexpr std::size_t kSmallEnough = 6;
// Graphs with the same links can have different faults. So many of them are all reduced.
constexpr std::uint64_t kAlwaysReduced = 16;

std::size_t Size(const Finding& finding) { return finding.before.graph.Nodes().size(); }

// The end of the run may show that another signature covers it.
bool Waits(const Finding& finding) { return !PartialSignatures(finding.trial).empty(); }

}  // namespace

void Ledger::Count(const Specimen& specimen, const Trial& trial) {
  const TrialKind kind = trial.result.kind;
  ++report_.graphs;
  ++report_.outcomes[kind];
  report_.deletions += trial.deletions;
  if (kind != TrialKind::kProved && trial.signature.empty()) {
    report_.first_undecided.try_emplace(kind, specimen.origin, trial.result.detail);
  }
  if (!trial.real_run) return;
  if (trial.real_run->kind != RealRun::Kind::kNotRun) {
    ++report_.ran;
  } else if (report_.not_run++ == 0) {
    report_.first_not_run = {specimen.origin, trial.real_run->detail};
  }
}

bool Ledger::Enter(const Specimen& specimen, const Trial& trial, const std::vector<std::string>& missed) {
  const std::lock_guard lock(mutex_);
  Count(specimen, trial);
  for (const std::string& cause : missed) ++report_.missed[cause];
  if (settings_.on_warning) std::ranges::for_each(specimen.document.warnings, settings_.on_warning);
  if (settings_.on_progress) settings_.on_progress(report_.graphs);
  if (trial.signature.empty()) return false;

  Sightings& sightings = sightings_[trial.signature];
  ++sightings.count;
  const bool settled = IsKnownOrSmall(trial.signature);
  if (!settled && DeservesReduction(trial, sightings)) return true;
  ++report_.hits[settled || trial.links.empty() ? trial.signature : sightings.reduces_to];
  return false;
}

// Ever more rarely, so that one common fault does not take all the time.
bool Ledger::DeservesReduction(const Trial& trial, const Sightings& sightings) const {
  const bool due = std::has_single_bit(sightings.count);
  if (!trial.links.empty()) return due || sightings.count <= kAlwaysReduced || sightings.reduces_to.empty();
  const bool retry = due && trial.result.kind != TrialKind::kHang && !sightings.reduces_to.empty();
  return sightings.count == 1 || retry;
}

bool Ledger::IsKnownOrSmall(const std::string& signature) const {
  const auto found = report_.findings.find(signature);
  return settings_.known.contains(signature) ||
         (found != report_.findings.end() && Size(found->second) <= kSmallEnough);
}

bool Ledger::IsSettled(const Trial& trial, bool run_is_over) {
  const std::lock_guard lock(mutex_);
  return IsKnownOrSmall(trial.signature) || (run_is_over && ReportedPart(trial));
}

bool Ledger::IsNews(const Finding& finding) const {
  const auto earlier = report_.findings.find(finding.trial.signature);
  return !IsKnownOrSmall(finding.trial.signature) &&
         (earlier == report_.findings.end() || Size(finding) < Size(earlier->second));
}

bool Ledger::WouldKeep(const Finding& finding, bool run_is_over) {
  const std::lock_guard lock(mutex_);
  return IsNews(finding) && !(run_is_over && ReportedPart(finding.trial));
}

void Ledger::NoteWaived(const std::set<Obligation>& waived) {
  const std::lock_guard lock(mutex_);
  report_.waived.insert(waived.begin(), waived.end());
}

Expected<void> Ledger::Settle(const std::string& first_signature, Finding finding, bool run_is_over) {
  const std::lock_guard lock(mutex_);
  const auto part = run_is_over ? ReportedPart(finding.trial) : std::nullopt;
  const std::string signature = part.value_or(finding.trial.signature);
  sightings_[first_signature].reduces_to = signature;
  ++report_.hits[signature];
  if (part || !IsNews(finding)) return {};
  const Finding& kept = report_.findings.insert_or_assign(signature, std::move(finding)).first->second;
  return Waits(kept) ? Expected<void>() : Announce(kept);
}

Expected<void> Ledger::Announce(const Finding& finding) const {
  return settings_.on_finding ? settings_.on_finding(finding) : Expected<void>();
}

// If the pass fails on a view alone, its failing on a view in a loop is no news.
std::optional<std::string> Ledger::ReportedPart(const Trial& trial) const {
  for (const std::string& part : PartialSignatures(trial)) {
    if (settings_.known.contains(part) || report_.findings.contains(part)) return part;
  }
  return std::nullopt;
}

Expected<DiffReport> Ledger::Close() {
  for (auto entry = report_.findings.begin(); entry != report_.findings.end();) {
    const Finding& finding = entry->second;
    if (const auto part = ReportedPart(finding.trial); part && finding.reduction == Reduction::kMinimal) {
      report_.hits[*part] += report_.hits.extract(entry->first).mapped();
      entry = report_.findings.erase(entry);
      continue;
    }
    if (Waits(finding)) {
      if (const auto announced = Announce(finding); !announced) return tl::unexpected(announced.error());
    }
    ++entry;
  }
  report_.unseen = settings_.known;
  std::erase_if(report_.unseen,
                [&](const std::string& signature) { return report_.hits.contains(signature); });
  return std::move(report_);
}

}  // namespace copyproof
