#include "fuzz/differential/differential.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

#include <fmt/format.h>

#include "fuzz/reducer.h"

namespace copyproof {
namespace {

using Clock = std::chrono::steady_clock;

constexpr Seconds kGraceForReduction{10};  // After the end of the run.
// A reduction can end in a local minimum. One with more nodes than this is tried again from later graphs.
constexpr std::size_t kSmallEnough = 6;

// What the jobs share.
class Ledger {
 public:
  explicit Ledger(const DiffSettings& settings) : settings_(settings) {}

  std::stop_token stop() const { return stop_.get_token(); }
  void Stop() { stop_.request_stop(); }
  Seconds TimeLeft() const { return settings_.duration - (Clock::now() - start_); }

  std::optional<std::uint64_t> NextIndex() {
    if (stop_.stop_requested() || TimeLeft() <= Seconds(0)) return std::nullopt;
    const std::uint64_t index = next_index_++;
    return index < settings_.count ? std::optional(index) : std::nullopt;
  }

  // Says whether the trial is to be reduced and reported.
  bool Enter(const Specimen& specimen, const Trial& trial, const std::vector<std::string>& missed) {
    const std::lock_guard lock(mutex_);
    const TrialKind kind = trial.result.kind;
    ++report_.graphs;
    ++report_.outcomes[kind];
    for (const std::string& cause : missed) ++report_.missed[cause];
    if (kind == TrialKind::kUnknown || kind == TrialKind::kSkipped) {
      report_.first_undecided.try_emplace(kind, specimen.origin, trial.result.detail);
    }
    if (settings_.on_warning) std::ranges::for_each(specimen.document.warnings, settings_.on_warning);
    if (settings_.on_progress) settings_.on_progress(report_.graphs);
    if (trial.signature.empty()) return false;
    const std::uint64_t hits = ++report_.hits[trial.signature];
    return !settings_.known.contains(trial.signature) && (hits == 1 || DeservesAnotherTry(trial, hits));
  }

  Expected<void> Report(Finding finding) {
    const std::lock_guard lock(mutex_);
    const std::string signature = finding.trial.signature;
    const auto earlier = report_.findings.find(signature);
    if (earlier != report_.findings.end() && Size(earlier->second) <= Size(finding)) return {};
    const Finding& kept = report_.findings.insert_or_assign(signature, std::move(finding)).first->second;
    return settings_.on_finding ? settings_.on_finding(kept) : Expected<void>();
  }

  void Abort(Error error, std::exception_ptr exception = nullptr) {
    const std::lock_guard lock(mutex_);
    Stop();
    if (error_) return;
    error_ = std::move(error);
    exception_ = std::move(exception);
  }

  Expected<DiffReport> Close() {
    if (exception_) std::rethrow_exception(exception_);
    if (error_) return tl::unexpected(*error_);
    return std::move(report_);
  }

 private:
  static std::size_t Size(const Finding& finding) { return finding.before.graph.Nodes().size(); }

  // Ever more rarely, so that a common fault that cannot be made small does not take all the time.
  bool DeservesAnotherTry(const Trial& trial, std::uint64_t hits) const {
    const auto earlier = report_.findings.find(trial.signature);
    return std::has_single_bit(hits) && trial.result.kind != TrialKind::kHang &&
           earlier != report_.findings.end() && Size(earlier->second) > kSmallEnough;
  }

  const DiffSettings& settings_;
  const Clock::time_point start_ = Clock::now();
  std::stop_source stop_;
  std::atomic<std::uint64_t> next_index_ = 0;
  std::mutex mutex_;
  DiffReport report_;
  std::optional<Error> error_;
  std::exception_ptr exception_;
};

class Job {
 public:
  Job(const SubjectFactory& subject, const DiffSettings& settings, Ledger& ledger)
      : settings_(settings), ledger_(ledger), subject_(subject()), prover_(settings.prover) {}

  Expected<void> Run() {
    while (const auto index = ledger_.NextIndex()) {
      auto specimen = settings_.specimens(*index);
      if (!specimen) return tl::unexpected(specimen.error());
      try {
        if (auto examined = Examine(*specimen); !examined) return examined;
      } catch (const InternalError& error) {
        throw InternalError(fmt::format("{}: {}", specimen->origin, error.what()));
      }
    }
    return {};
  }

 private:
  bool stopped() const { return ledger_.stop().stop_requested(); }

  Expected<Trial> Try(const Document& before, Seconds limit) {
    const Clock::time_point start = Clock::now();
    return subject_->Run(before, {limit, ledger_.stop()}).map([&](PassResult result) {
      if (result.after) last_good_call_ = Clock::now() - start;
      return JudgeTrial(before.graph, std::move(result), prover_);
    });
  }

  Expected<void> Examine(Specimen& specimen) {
    auto trial = Try(specimen.document, settings_.call_limit);
    if (!trial) return tl::unexpected(trial.error());
    if (stopped()) return {};
    std::vector<std::string> missed;
    if (trial->result.kind == TrialKind::kProved) missed = MissedDeletions(trial->result, prover_);
    if (!ledger_.Enter(specimen, *trial, missed)) return {};
    Finding finding = {specimen.origin, std::move(specimen.document), *std::move(trial)};
    if (settings_.reduction_limit > Seconds(0)) Shrink(finding);
    return ledger_.Report(std::move(finding));
  }

  // Makes `graph` the finding's, if the pass fails on it in the same way. An error here will be met again.
  bool Adopt(const Graph& graph, Seconds limit, Finding& finding) {
    Document document = {graph};
    auto trial = Try(document, limit);
    if (!trial || trial->signature != finding.trial.signature) return false;
    finding.before = std::move(document);
    finding.trial = *std::move(trial);
    return true;
  }

  // Waiting out the whole limit at every step would take minutes, so a hang is chased with a short one.
  Seconds LimitWhileReducing(const Finding& finding) const {
    if (finding.trial.result.kind != TrialKind::kHang) return settings_.call_limit;
    return std::min(settings_.call_limit, std::max(settings_.call_limit / 20, last_good_call_ * 10));
  }

  void Shrink(Finding& finding) {
    const Clock::time_point start = Clock::now();
    const Seconds allowed =
        std::min(settings_.reduction_limit, std::max(ledger_.TimeLeft(), Seconds(0)) + kGraceForReduction);
    const Graph& whole = finding.before.graph;
    Finding best = {.origin = finding.origin, .trial = finding.trial, .reduction = Reduction::kMinimal};
    const auto still_fails = [&](const Graph& graph) {
      return Adopt(graph, LimitWhileReducing(finding), best);
    };
    if (!still_fails(whole)) {
      if (!stopped()) finding.reduction = Reduction::kNotReproduced;
      return;
    }
    const auto keep_going = [&](std::size_t) {
      if (stopped() || Clock::now() - start > allowed) best.reduction = Reduction::kCutShort;
      return best.reduction == Reduction::kMinimal;
    };
    const Graph reduced = Reduce(whole, still_fails, {.keep_going = keep_going});
    // The last call, with the whole limit, also tells a hang from a slow answer.
    const bool confirmed = Adopt(reduced, settings_.call_limit, best);
    if (confirmed || finding.trial.result.kind != TrialKind::kHang) finding = std::move(best);
  }

  const DiffSettings& settings_;
  Ledger& ledger_;
  std::unique_ptr<Subject> subject_;
  Prover prover_;
  Seconds last_good_call_{0};
};

}  // namespace

Expected<DiffReport> RunDifferential(const SubjectFactory& subject, const DiffSettings& settings) {
  Ledger ledger(settings);
  const std::stop_callback on_stop(settings.stop, [&] { ledger.Stop(); });
  const auto work = [&] {
    try {
      if (const auto done = Job(subject, settings, ledger).Run(); !done) ledger.Abort(done.error());
    } catch (...) {
      ledger.Abort({}, std::current_exception());
    }
  };
  {
    std::vector<std::jthread> others;
    for (std::uint64_t k = 1; k < std::min<std::uint64_t>(settings.jobs, settings.count); ++k)
      others.emplace_back(work);
    work();
  }
  return ledger.Close();
}

}  // namespace copyproof
