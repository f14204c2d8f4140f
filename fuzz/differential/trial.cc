#include "fuzz/differential/trial.h"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "fuzz/differential/links.h"
#include "fuzz/reduce/signature.h"

namespace copyproof {
namespace {

std::string Through(const std::set<std::string_view>& links) {
  return fmt::format("through/{}", fmt::join(links, "+"));
}

bool HasWriteBack(const Graph& graph) {
  return std::ranges::any_of(graph.Nodes(), [&](NodeId id) { return graph.role(id) == Role::kWriteBack; });
}

void Prove(const Graph& before, Trial& trial, Prover& prover) {
  PassResult& result = trial.result;
  Expected<Verdict> verdict = prover.Verify(before, *result.after);
  if (!verdict) {
    result.kind = TrialKind::kUnreadable;
    result.cause = "other-graph";
    result.detail =
        "the pass gave a graph that cannot be compared with its input: " + verdict.error().message;
  } else if (verdict->outcome == Outcome::kRefuted) {
    result.kind = TrialKind::kWrongDeletion;
    trial.counterexample = std::move(verdict->counterexample);
  } else {
    result.kind = verdict->outcome == Outcome::kProved ? TrialKind::kProved : TrialKind::kUnknown;
    result.detail = verdict->reason;
  }
}

}  // namespace

Trial JudgeTrial(const Graph& before, PassResult result, Prover& prover) {
  Trial trial = {std::move(result)};
  if (trial.result.after) Prove(before, trial, prover);
  const TrialKind kind = trial.result.kind;
  if (trial.counterexample) {
    trial.links = LinksOf(before, *trial.result.after, *trial.counterexample);
    trial.signature = trial.links.empty() ? Signature(before, *trial.counterexample) : Through(trial.links);
  } else if (kind == TrialKind::kCrash || kind == TrialKind::kUnreadable) {
    trial.signature = fmt::format("{}/{}", ToString(kind), trial.result.cause);
  } else if (kind == TrialKind::kHang) {
    trial.signature = ToString(kind);
  }
  return trial;
}

std::vector<std::string> PartialSignatures(const Trial& trial) {
  std::vector<std::string> signatures;
  for (unsigned chosen = 1; chosen + 1 < 1U << trial.links.size(); ++chosen) {
    std::set<std::string_view> part;
    for (unsigned bit = 0; const std::string_view link : trial.links) {
      if ((chosen >> bit++ & 1) != 0) part.insert(link);
    }
    signatures.push_back(Through(part));
  }
  // Wrong contents that a write-back moves show only at the end: in the state, and in an output that is that
  // buffer. Lists of release 1.0.0 have them as a read.
  const bool output = trial.signature.starts_with("output/");
  if ((output || trial.signature.starts_with("state/")) && HasWriteBack(*trial.result.after)) {
    const std::string shape = trial.signature.substr(trial.signature.find('/'));
    signatures.push_back("read" + shape);
    if (output) signatures.push_back("state" + shape);
  }
  return signatures;
}

bool ShowsSameFault(const Trial& trial, const Trial& earlier) {
  if (earlier.links.empty()) return trial.signature == earlier.signature;
  if (!trial.counterexample || !std::ranges::includes(earlier.links, trial.links)) return false;
  return IsAboutBuffers(trial.counterexample->obligation);
}

std::vector<std::string> MissedDeletions(const PassResult& result, Prover& prover) {
  Graph graph = *result.after;
  ProofSession session(prover, graph);
  const auto proved = [&](const Deletion& deletion) {
    return session.Step(deletion).outcome == Outcome::kProved;
  };
  std::vector<std::string> causes;
  std::optional<DecisionPreview> basic;
  for (const Decision& missed :
       TensorMoveDeletePass(graph, {.rules = RuleSet::kMaximal, .judge = proved}).RunAll()) {
    if (missed.fate != Fate::kDeleted) continue;
    if (const auto own = result.kept.find(graph.node(missed.copy).name); own != result.kept.end()) {
      causes.push_back(own->second);
      continue;
    }
    if (!basic) basic.emplace(*result.after, RuleSet::kBasic);
    const Decision decision = basic->Decide(missed.copy);
    causes.emplace_back(decision.fate == Fate::kDeleted ? "basic"
                                                        : fmt::format("beyond-basic/{}", decision.rule));
  }
  return causes;
}

}  // namespace copyproof
