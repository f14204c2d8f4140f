// What must hold of every graph. Each function throws `Failure` if it does not. fuzz/checks/checks.h serves
// them to RapidCheck, libFuzzer, the exhaustive search and the replay of the corpus.
#pragma once

#include "fuzz/checks/harness.h"
#include "fuzz/choices.h"
#include "graph/graph.h"

namespace copyproof::checks {

// The prover, the checker and the interpreter (judge_properties.cc).
void JudgesAgreeOnEachDeletion(const Graph& graph, Choices& choices, Harness& harness);
void JudgesAgreeOnArbitraryEdits(const Graph& graph, Choices& choices, Harness& harness);
void CheckerIsSound(const Graph& graph, Choices& choices, Harness& harness);
void JudgesAgreeThroughoutASession(const Graph& graph, Choices& choices, Harness& harness);
void JudgesAgreeOnRaces(const Graph& graph, Choices& choices, Harness& harness);
void SpellingChangesNoVerdict(const Graph& graph, Choices& choices, Harness& harness);
void MemoChangesNoVerdict(const Graph& graph, Choices& choices, Harness& harness);
void BudgetChangesNoVerdict(const Graph& graph, Choices& choices, Harness& harness);

// The pass (pass_properties.cc).
void BasicIsSound(const Graph& graph, Choices& choices, Harness& harness);
void MaximalIsSound(const Graph& graph, Choices& choices, Harness& harness);
void MaximalWithEdgesIsSound(const Graph& graph, Choices& choices, Harness& harness);
void JudgesAgreeOnGe(const Graph& graph, Choices& choices, Harness& harness);
void SymbolTableFollowsDeletions(const Graph& graph, Choices& choices, Harness& harness);
void AnalysesFollowDeletions(const Graph& graph, Choices& choices, Harness& harness);

// The graph and its formats (graph_properties.cc).
void UndoRestores(const Graph& graph, Choices& choices, Harness& harness);
void FormatsRoundTrip(const Graph& graph, Choices& choices, Harness& harness);

}  // namespace copyproof::checks
