// Why each copy is still there, as data. cli/show/explanation.h presents it.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "cli/console.h"
#include "explain/buffers.h"
#include "explain/effects.h"
#include "explain/name_index.h"
#include "explain/remedies.h"
#include "explain/sizes.h"
#include "reference/layout/layout.h"
#include "reference/pass.h"
#include "verifier/prover.h"

namespace copyproof::cli {

enum class Status : std::uint8_t { kRemovable, kRemediable, kNeeded, kProtected, kUnknown };
inline constexpr std::array kStatuses = {Status::kRemovable, Status::kRemediable, Status::kNeeded,
                                         Status::kProtected, Status::kUnknown};
inline constexpr std::array kRuleSets = {RuleSet::kBasic, RuleSet::kGe, RuleSet::kMaximal};

struct ExplainedCopy {
  NodeId copy = kNone;
  std::optional<std::uint64_t> bytes;
  Status status = Status::kUnknown;
  Verdict verdict;  // On deleting it alone.
  // GE would answer the deletion with a new copy, whatever remedy came with it.
  std::optional<LayoutConflict> put_back;
  Remedies remedies;
  Assumptions assumes;                               // Of the verdict and the remedies.
  std::vector<NodeId> excludes;                      // Removable copies that cannot go as well as this one.
  std::array<Decision, kRuleSets.size()> decisions;  // In a whole run of each rule set.
  std::vector<Effect> effects;
};

struct Explanation {
  std::vector<ExplainedCopy> copies;  // Largest first, and those of unknown size last.
  std::array<Tally, kStatuses.size()> totals;
  std::array<Tally, kRuleSets.size()> deleted;  // By each rule set.
  std::optional<Race> race;
  Assumptions assumes;  // Of all the copies.
};

// `copies` are TensorMoves of the graph that `names` indexes, which must outlive the result.
Explanation Explain(const NameIndex& names, const Buffers& buffers, const std::vector<NodeId>& copies,
                    Prover& prover, Progress& progress);

}  // namespace copyproof::cli
