// Tier 2's answers, kept for the next layer of a model that asks the same under other names.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "graph/graph.h"
#include "graph/matching.h"
#include "verifier/verdict.h"

namespace copyproof::prover {

// Two matched graphs, with their names and input numbers taken out and listed apart.
struct Question {
  Question(const Graph& before, const Graph& after, const Matching& matching);

  std::string shape;
  std::vector<std::string> names;
  std::vector<std::uint32_t> inputs;
};

class ExactMemo {
 public:
  // The verdict on a question of the same shape, in this question's names.
  std::optional<Verdict> Find(const Question& question) const;
  // The verdict's reason must name no node.
  void Add(Question question, const Verdict& verdict);

 private:
  struct Entry {
    std::vector<std::string> names;
    std::vector<std::uint32_t> inputs;
    Verdict verdict;
  };

  std::unordered_map<std::string, Entry> entries_;
  std::size_t bytes_ = 0;
};

}  // namespace copyproof::prover
