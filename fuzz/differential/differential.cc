#include "fuzz/differential/differential.h"

#include <algorithm>
#include <atomic>
#include <future>
#include <vector>

#include <fmt/format.h>

#include "fuzz/differential/bench.h"
#include "fuzz/differential/ledger.h"
#include "fuzz/reduce/reducer.h"

namespace copyproof {
namespace {

using Clock = std::chrono::steady_clock;

constexpr Seconds kGraceForReduction{10};  // After the end of the run.

// What the jobs share.
struct Shared {
  const DiffSettings& settings;
  Ledger ledger{settings};
  Clock::time_point start = Clock::now();
  std::stop_source stop;
  std::atomic<std::uint64_t> next_index = 0;
};

class Job {
 public:
  Job(const SubjectFactory& subject, Shared& shared)
      : shared_(shared), settings_(shared.settings), bench_(subject(), settings_.prover) {}

  Expected<void> Run() {
    while (!over()) {
      const std::uint64_t index = shared_.next_index++;
      if (index >= settings_.count) break;
      auto specimen = settings_.specimens(index);
      if (!specimen) return tl::unexpected(specimen.error());
      const bool run = settings_.run_every != 0 && index % settings_.run_every == 0;
      try {
        if (auto examined = Examine(*specimen, run); !examined) return examined;
      } catch (const InternalError& error) {
        throw InternalError(fmt::format("{}: {}", specimen->origin, error.what()));
      }
    }
    shared_.ledger.NoteWaived(bench_.waived());
    return {};
  }

 private:
  bool stopped() const { return shared_.stop.stop_requested(); }
  bool over() const { return stopped() || TimeLeft() == Seconds(0); }
  Seconds TimeLeft() const {
    return std::max<Seconds>(settings_.duration - (Clock::now() - shared_.start), Seconds(0));
  }

  WaitLimit Within(Seconds limit) const { return {limit, shared_.stop.get_token()}; }

  Expected<void> Examine(Specimen& specimen, bool run) {
    auto trial = bench_.Try(specimen.document, Within(settings_.call_limit), run);
    if (!trial) return tl::unexpected(trial.error());
    if (stopped()) return {};
    std::vector<std::string> missed;
    if (trial->result.kind == TrialKind::kProved) missed = bench_.Missed(*trial);
    if (!shared_.ledger.Enter(specimen, *trial, missed)) return {};
    const std::string first_signature = trial->signature;
    Finding finding = {specimen.origin, std::move(specimen.document), *std::move(trial)};
    if (settings_.reduction_limit > Seconds(0)) Shrink(finding);
    const bool run_is_over = over();
    if (settings_.confirm_findings && finding.trial.counterexample && !stopped() &&
        shared_.ledger.WouldKeep(finding, run_is_over)) {
      if (auto ran = bench_.RunForReal(finding.before, Within(settings_.call_limit), finding.trial); !ran)
        return ran;
    }
    return shared_.ledger.Settle(first_signature, std::move(finding), run_is_over);
  }

  // Makes `graph` the finding's, if the pass fails on it in the same way. An error here will be met again.
  bool Adopt(const Graph& graph, Seconds limit, Finding& finding) {
    Document document = {graph};
    auto trial = bench_.Try(document, Within(limit), finding.trial.result.kind == TrialKind::kWrongResult);
    if (!trial || !ShowsSameFault(*trial, finding.trial)) return false;
    finding.before = std::move(document);
    finding.trial = *std::move(trial);
    return true;
  }

  // Waiting out the whole limit at every step would take minutes, so a hang is chased with a short one.
  Seconds LimitWhileReducing(bool hang) const {
    if (!hang) return settings_.call_limit;
    return std::min(settings_.call_limit, std::max(settings_.call_limit / 20, bench_.last_good_call() * 10));
  }

  void Shrink(Finding& finding) {
    const Clock::time_point start = Clock::now();
    const Seconds allowed = std::min(settings_.reduction_limit, TimeLeft() + kGraceForReduction);
    const bool hang = finding.trial.result.kind == TrialKind::kHang;
    Finding best = {.origin = finding.origin, .trial = finding.trial, .reduction = Reduction::kMinimal};
    const auto still_fails = [&](const Graph& graph) { return Adopt(graph, LimitWhileReducing(hang), best); };
    if (!still_fails(finding.before.graph)) {
      if (!stopped()) finding.reduction = Reduction::kNotReproduced;
      return;
    }
    const auto keep_going = [&](std::size_t) {
      if (stopped() || Clock::now() - start > allowed || shared_.ledger.IsSettled(best.trial, over())) {
        best.reduction = Reduction::kCutShort;
      }
      return best.reduction == Reduction::kMinimal;
    };
    const Graph reduced = Reduce(finding.before.graph, still_fails, {.keep_going = keep_going});
    // Only the whole limit tells a hang from a slow answer.
    if (!hang || Adopt(reduced, settings_.call_limit, best)) finding = std::move(best);
  }

  Shared& shared_;
  const DiffSettings& settings_;
  Bench bench_;
};

// A job that fails stops the others.
Expected<void> RunJob(const SubjectFactory& subject, Shared& shared) try {
  return Job(subject, shared).Run().or_else([&](const Error&) { shared.stop.request_stop(); });
} catch (...) {
  shared.stop.request_stop();
  throw;
}

}  // namespace

Expected<DiffReport> RunDifferential(const SubjectFactory& subject, const DiffSettings& settings) {
  Shared shared = {settings};
  const std::stop_callback on_stop(settings.stop, [&] { shared.stop.request_stop(); });
  std::vector<std::future<Expected<void>>> jobs(
      std::min<std::uint64_t>(std::max(settings.jobs, 1U), settings.count));
  for (auto& job : jobs) job = std::async(std::launch::async, [&] { return RunJob(subject, shared); });
  for (auto& job : jobs) {
    if (const Expected<void> done = job.get(); !done) return tl::unexpected(done.error());
  }
  return shared.ledger.Close();
}

}  // namespace copyproof
