#include "fuzz/reduce/reducer.h"

#include <algorithm>
#include <optional>
#include <span>
#include <utility>

#include "fuzz/generate/draft.h"
#include "fuzz/generate/ordering.h"
#include "fuzz/reduce/simplifications.h"
#include "graph/traversal.h"

namespace copyproof {
namespace {

// At this size, trying the nodes one by one costs little.
constexpr std::size_t kSmall = 24;
// Above this size, looking for races would cost more than the predicate.
constexpr std::size_t kLargestToKeepOrdered = 500;

class Reducer {
 public:
  Reducer(const Graph& graph, const Interesting& interesting, const ReduceSettings& settings)
      : interesting_(interesting), settings_(settings) {
    Accept(graph);
  }

  Graph Run() {
    for (bool progress = true; progress;) {
      RemoveChunks();
      progress = SimplifyOnce();
    }
    if (settings_.rename) Try(Renamed(best_));
    return std::move(best_);
  }

 private:
  // Delta debugging over the topological order, in which a body lies right after its wrapper.
  void RemoveChunks() {
    for (std::size_t chunk = size_ / 2; chunk > 1 && size_ > kSmall; chunk = std::min(chunk, size_) / 2) {
      for (const bool bypass : {false, true}) RemoveChunksOf(chunk, bypass);
    }
  }

  // From the end, so that what is left to try keeps its place.
  void RemoveChunksOf(std::size_t chunk, bool bypass) {
    std::vector<NodeId> order = TopologicalOrder(best_);
    for (std::size_t end = order.size(); end > 0 && !stopped_;) {
      const std::size_t begin = end - std::min(end, chunk);
      Draft draft(best_);
      if (RemoveMany(best_, std::span(order).subspan(begin, end - begin), bypass, draft) &&
          Try(draft.Build())) {
        order = TopologicalOrder(best_);
      }
      end = std::min(begin, order.size());
    }
  }

  // One sweep. After a success the list is made anew, and the sweep goes on from the same place in it.
  bool SimplifyOnce() {
    bool progress = false;
    std::vector<Simplification> steps = Simplifications(best_);
    for (std::size_t next = 0; next < steps.size() && !stopped_;) {
      Draft draft(best_);
      steps[next](draft);
      if (Try(draft.Build())) {
        progress = true;
        steps = Simplifications(best_);
      } else {
        ++next;
      }
    }
    return progress;
  }

  bool Try(std::optional<Graph> candidate) {
    stopped_ = stopped_ || (settings_.keep_going && !settings_.keep_going(size_));
    if (stopped_ || !candidate || (ordered_ && !IsOrdered(*candidate)) || !interesting_(*candidate))
      return false;
    Accept(*std::move(candidate));
    return true;
  }

  void Accept(Graph graph) {
    best_ = std::move(graph);
    size_ = best_.Nodes().size();
    ordered_ = ordered_ || (size_ <= kLargestToKeepOrdered && IsOrdered(best_));
  }

  const Interesting& interesting_;
  const ReduceSettings& settings_;
  Graph best_;
  std::size_t size_ = 0;
  bool ordered_ = false;
  bool stopped_ = false;
};

}  // namespace

Graph Reduce(const Graph& graph, const Interesting& interesting, const ReduceSettings& settings) {
  return Reducer(graph, interesting, settings).Run();
}

}  // namespace copyproof
