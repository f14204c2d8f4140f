// Independent tasks on several threads.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <exception>
#include <future>
#include <utility>
#include <vector>

namespace copyproof {

// Calls `task(k)` for each k below `count`, on at most `jobs` threads, the caller's among them. If tasks
// throw, later ones may be skipped, and the caller gets the exception of the lowest k, as it would with one
// job.
template <typename Task>
void ParallelFor(std::size_t count, unsigned jobs, const Task& task) {
  std::vector<std::exception_ptr> failures(count);
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    for (std::size_t k = next++; k < count; k = next++) {
      try {
        task(k);
      } catch (...) {
        failures[k] = std::current_exception();
        next = count;
      }
    }
  };
  std::vector<std::future<void>> others;
  // With both policies, a thread that cannot start leaves its share to the others.
  for (std::size_t k = 1; k < std::min<std::size_t>(jobs, count); ++k)
    others.push_back(std::async(std::launch::async | std::launch::deferred, work));
  work();
  for (std::future<void>& other : others) other.get();
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

// The same, but hands what `make(k)` returns to `use`, for one k at a time and in order.
template <typename Make, typename Use>
void ParallelInOrder(std::size_t count, unsigned jobs, const Make& make, const Use& use) {
  std::vector<std::promise<void>> used(count);
  ParallelFor(count, jobs, [&](std::size_t k) {
    try {
      auto made = make(k);
      if (k > 0) used[k - 1].get_future().get();
      use(std::move(made));
      used[k].set_value();
    } catch (...) {
      used[k].set_exception(std::current_exception());
      throw;
    }
  });
}

}  // namespace copyproof
