#include "fuzz/differential/trial.h"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "fuzz/differential/exchange.h"
#include "fuzz/differential/insertions.h"
#include "fuzz/differential/links.h"
#include "fuzz/reduce/signature.h"
#include "graph/traversal.h"

namespace copyproof {
namespace {

std::string Through(const std::set<std::string_view>& links) {
  return fmt::format("through/{}", fmt::join(links, "+"));
}

bool HasWriteBack(const Graph& graph) {
  return std::ranges::any_of(graph.Nodes(), [&](NodeId id) { return graph.role(id) == Role::kWriteBack; });
}

// Against a graph that races, a proof would only mean "no worse than the worker made it".
bool RefuseRacyFirstGraph(PassResult& result, Prover& prover) {
  const std::optional<Race> race =
      result.first ? ProofSession(prover, *result.first).FindRace() : std::nullopt;
  if (!race) return false;
  const PassResult refusal = BadFirstGraph(fmt::format("'{}' and '{}' race", race->writer, race->other));
  result.kind = refusal.kind;
  result.cause = refusal.cause;
  result.detail = refusal.detail;
  return true;
}

// A refutation is excused only by a proof of all else that the pass did.
void SetInsertionsApart(const Graph& first, const Matching& matching, Trial& trial, Prover& prover) {
  const auto harmful = FindHarmfulInsertions(first, *trial.result.after, matching, prover);
  if (!harmful) return;
  const Expected<Verdict> rest = prover.Verify(first, harmful->rest);
  if (!rest) return;
  if (rest->outcome == Outcome::kProved) {
    const Counterexample& failure = harmful->failure;
    trial.result.kind = TrialKind::kInsertion;
    trial.result.detail = fmt::format("inserting {} breaks {} at '{}'",
                                      failure.copy.empty() ? "copies" : "'" + failure.copy + "'",
                                      ToString(failure.obligation), failure.at.node);
    trial.counterexample.reset();
  } else if (rest->counterexample && first.Find(trial.counterexample->copy) == kNone) {
    trial.counterexample = rest->counterexample;
  }
}

// A copy that is gone does not count if new ones feed all its consumers, as when it was only renamed.
bool IsDeleted(const Graph& first, NodeId copy, const Graph& after, const Matching& matching) {
  if (matching.in_after[copy] != kNone) return false;
  const auto has_new_copy = [&](Use use) {
    const NodeId user = matching.in_after[use.node];
    if (user == kNone || use.index >= after.operand_count(user)) return false;
    const Port source = after.source({user, use.index});
    return source.connected() && matching.in_before[source.node] == kNone && IsCopy(after.role(source.node));
  };
  if (first.result_count(copy) == 0) return true;
  const auto uses = first.uses({copy, 0});
  return uses.begin() == uses.end() || !std::all_of(uses.begin(), uses.end(), has_new_copy);
}

void Prove(const Graph& first, Trial& trial, Prover& prover) {
  PassResult& result = trial.result;
  Expected<Verdict> verdict = prover.Verify(first, *result.after);
  if (!verdict) {
    result.kind = TrialKind::kUnreadable;
    result.cause = "other-graph";
    result.detail =
        "the pass gave a graph that cannot be compared with its input: " + verdict.error().message;
    return;
  }
  result.detail = verdict->reason;
  if (verdict->outcome == Outcome::kUnknown) {
    result.kind = TrialKind::kUnknown;
    return;
  }
  result.kind = verdict->outcome == Outcome::kProved ? TrialKind::kProved : TrialKind::kWrongDeletion;
  trial.counterexample = std::move(verdict->counterexample);
  const Expected<Matching> matching = Match(first, *result.after);
  if (!matching) return;
  trial.deletions = std::ranges::count_if(
      Copies(first), [&](NodeId id) { return IsDeleted(first, id, *result.after, *matching); });
  if (trial.counterexample) SetInsertionsApart(first, *matching, trial, prover);
}

void NameWrongDeletion(const Graph& first, const Counterexample& failure, Trial& trial) {
  const std::map<std::string, std::string>& labels = trial.result.deleted;
  const auto label = labels.find(labels.contains(failure.copy) ? failure.copy : "*");
  trial.labelled = label != labels.end();
  if (trial.labelled) {
    trial.signature = fmt::format("{}/{}", label->second, ToString(failure.obligation));
    return;
  }
  trial.links = LinksOf(first, *trial.result.after, failure);
  trial.signature = trial.links.empty() ? Signature(first, failure) : Through(trial.links);
}

}  // namespace

Trial JudgeTrial(const Graph& before, PassResult result, Prover& prover) {
  Trial trial = {std::move(result)};
  const Graph& first = FirstGraph(before, trial.result);
  if (trial.result.after && !RefuseRacyFirstGraph(trial.result, prover)) Prove(first, trial, prover);
  const TrialKind kind = trial.result.kind;
  if (trial.counterexample) {
    NameWrongDeletion(first, *trial.counterexample, trial);
  } else if (kind == TrialKind::kCrash || kind == TrialKind::kUnreadable) {
    trial.signature = fmt::format("{}/{}", ToString(kind), trial.result.cause);
  } else if (kind == TrialKind::kHang) {
    trial.signature = ToString(kind);
  }
  return trial;
}

std::vector<std::string> PartialSignatures(const Trial& trial) {
  std::vector<std::string> signatures;
  if (trial.labelled) return signatures;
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
  if (!trial.counterexample || trial.labelled || !std::ranges::includes(earlier.links, trial.links))
    return false;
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
