// A judge hardly ever says no. So the pass runs ahead as if it never did, and the judge follows on a copy of
// the graph. After a no, the pass starts afresh, is given the answers so far, and then waits for each further
// one.
#include "cli/commands/judged_pass.h"

#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>
#include <utility>

#include "cli/background.h"
#include "cli/stopwatch.h"

namespace copyproof::cli {
namespace {

// From the pass to the judge. Either end may close it.
class DeletionQueue {
 public:
  struct Closed : std::exception {};
  struct Closer {
    DeletionQueue& queue;
    ~Closer() { queue.Close(); }
  };

  // Throws `Closed`, which ends a pass that nobody follows.
  void Push(const Deletion& deletion) {
    const std::lock_guard lock(mutex_);
    if (closed_) throw Closed();
    deletions_.push_back(deletion);
  }

  // Empty once the queue is closed and drained. It polls, as a wake-up for each deletion costs more than most
  // proofs.
  std::optional<Deletion> Pop() {
    std::unique_lock lock(mutex_);
    while (deletions_.empty() && !closed_) closing_.wait_for(lock, std::chrono::milliseconds(1));
    if (deletions_.empty()) return std::nullopt;
    Deletion first = std::move(deletions_.front());
    deletions_.pop_front();
    return first;
  }

  void Close() {
    const std::lock_guard lock(mutex_);
    closed_ = true;
    closing_.notify_one();
  }

 private:
  std::mutex mutex_;
  std::condition_variable closing_;
  std::deque<Deletion> deletions_;
  bool closed_ = false;
};

class Runner {
 public:
  Runner(Document& document, const PassSettings& settings, const JudgeMaker& make_judge)
      : graph_(document.graph),
        as_read_(AsRead(*document.original)),
        settings_(settings),
        make_judge_(make_judge) {}

  JudgedRun Run(unsigned jobs) && {
    std::future<void> ahead = InBackground(jobs > 1, [&] { RunAhead(); });
    const DeletionQueue::Closer closer{queue_};
    if (ahead.wait_for(std::chrono::seconds(0)) == std::future_status::deferred) {
      judge_ = Timed(run_.judge_seconds, [&] { return make_judge_(graph_); });
      RunPass([&](const Deletion& deletion) {
        return Timed(run_.judge_seconds, [&] { return judge_(deletion); });
      });
    } else if (AgreesToAll()) {
      ahead.get();
    } else {
      queue_.Close();
      ahead.wait();  // Whatever became of it followed from a deletion that is not made.
      RunAgain();
    }
    return std::move(run_);
  }

 private:
  void RunPass(const Judge& judge) {
    double waiting = 0;
    PassSettings settings = settings_;
    settings.judge = [&](const Deletion& deletion) {
      return Timed(waiting, [&] { return judge(deletion); });
    };
    const Stopwatch stopwatch(run_.pass_seconds);
    run_.decisions = TensorMoveDeletePass(graph_, settings).RunAll();
    run_.pass_seconds -= waiting;
  }

  void RunAhead() {
    const DeletionQueue::Closer closer{queue_};
    RunPass([&](const Deletion& deletion) {
      queue_.Push(deletion);
      return true;
    });
  }

  bool AgreesToAll() {
    judge_ = Timed(run_.judge_seconds, [&] { return make_judge_(judges_graph_ = as_read_); });
    while (std::optional<Deletion> deletion = queue_.Pop()) {
      if (!Follow(asked_.emplace_back(*std::move(deletion)))) return false;
    }
    return true;
  }

  bool Follow(const Deletion& deletion) {
    const Stopwatch stopwatch(run_.judge_seconds);
    if (!judge_(deletion)) return false;
    Apply(deletion, judges_graph_);
    return true;
  }

  void RunAgain() {
    graph_ = as_read_;
    std::size_t repeated = 0;
    RunPass([&](const Deletion& deletion) {
      if (repeated == asked_.size()) return Follow(deletion);
      const Deletion& before = asked_[repeated++];
      if (deletion.copy != before.copy || deletion.edges != before.edges)
        throw InternalError("the pass made other deletions when it ran again");
      return repeated < asked_.size();
    });
  }

  Graph& graph_;
  const Graph& as_read_;
  const PassSettings& settings_;
  const JudgeMaker& make_judge_;
  Graph judges_graph_;
  Judge judge_;
  DeletionQueue queue_;
  std::vector<Deletion> asked_;  // Up to the first no.
  JudgedRun run_;
};

}  // namespace

JudgedRun RunJudged(Document& document, const PassSettings& settings, const JudgeMaker& make_judge,
                    unsigned jobs) {
  return Runner(document, settings, make_judge).Run(jobs);
}

}  // namespace copyproof::cli
