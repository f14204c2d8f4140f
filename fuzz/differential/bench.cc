#include "fuzz/differential/bench.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include <fmt/format.h>

#include "fuzz/differential/oddities.h"

namespace copyproof {
namespace {

constexpr Seconds kShortestLimitOfRealRun{120};  // Real compilers start slowly.

// The pass's own word that it has failed. A signal or a hang is a fault, whatever the graph.
bool IsError(const PassResult& result) {
  constexpr std::string_view kExit = "exit-";
  constexpr int kSignalled = 128;  // A wrapper script exits with this plus the signal that killed the pass.
  if (result.kind != TrialKind::kCrash) return false;
  if (result.cause.starts_with(kExit))
    return std::strtol(result.cause.c_str() + kExit.size(), nullptr, 10) <= kSignalled;
  return result.cause == "error" || result.cause == "exception";
}

}  // namespace

// A worker states its contract only when it has started.
Prover& Bench::prover() {
  for (const Obligation obligation : subject_->contract().waived) {
    if (settings_.waived.insert(obligation).second) prover_.reset();
  }
  return prover_ ? *prover_ : prover_.emplace(settings_);
}

Expected<Trial> Bench::Try(const Document& before, const WaitLimit& limit, bool run) {
  const auto start = std::chrono::steady_clock::now();
  Expected<PassResult> result = subject_->Run(before, limit);
  if (!result) return tl::unexpected(result.error());
  prover();
  if (std::cmp_greater(settings_.waived.size(), static_cast<int>(Obligation::kLayout)))
    return Fail("with the worker's waivers, every obligation is waived, which leaves nothing to judge");
  if (result->after) last_good_call_ = std::chrono::steady_clock::now() - start;
  if (const auto oddity = IsError(*result) ? OddityBehindError(before, limit) : std::nullopt) {
    result->kind = TrialKind::kOddity;
    result->detail = fmt::format("{}, and {}", *oddity, result->detail);
  }
  Trial trial = JudgeTrial(before.graph, *std::move(result), prover());
  if (!run || trial.result.kind != TrialKind::kProved) return trial;
  if (const auto ran = RunForReal(before, limit, trial); !ran) return tl::unexpected(ran.error());
  if (trial.real_run && trial.real_run->differs()) {
    trial.result.kind = TrialKind::kWrongResult;
    trial.result.detail = "the graph is proved, and yet a real run goes wrong: " + trial.real_run->detail;
    trial.signature = ToString(TrialKind::kWrongResult);
  }
  return trial;
}

Expected<void> Bench::RunForReal(const Document& before, const WaitLimit& limit, Trial& trial) {
  if (!subject_->contract().runs_for_real) return {};
  return subject_->RunForReal(before, {std::max(limit.time, kShortestLimitOfRealRun), limit.stop})
      .map([&](RealRun run) { trial.real_run = std::move(run); });
}

// The error must go with the oddities, and not with what else a GE file holds beyond its graph.
std::optional<std::string> Bench::OddityBehindError(const Document& before, const WaitLimit& limit) {
  std::optional<Mended> mended = WithoutOddities(before.graph);
  if (!mended) return std::nullopt;
  const Expected<PassResult> plain = subject_->Run({std::move(mended->graph)}, limit);
  if (!plain || (!plain->after && plain->kind != TrialKind::kSkipped)) return std::nullopt;
  const Expected<PassResult> again = subject_->Run({before.graph}, limit);
  return again && IsError(*again) ? std::optional(mended->oddity) : std::nullopt;
}

}  // namespace copyproof
