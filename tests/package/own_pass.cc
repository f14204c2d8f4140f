// Makes a graph, runs a pass of its own on it, and asks copyproof for a verdict.
#include <iostream>

#include "graph/deletion.h"
#include "graph/formats/notation.h"
#include "graph/traversal.h"
#include "reference/pass.h"
#include "verifier/prover.h"

using namespace copyproof;

// Wrong: it does not look for writers.
Graph DeleteEveryCopy(Graph graph) {
  for (const NodeId copy : TensorMoves(graph)) Apply(PlanDeletion(graph, copy), graph);
  return graph;
}

Graph RunReferencePass(Graph graph) {
  TensorMoveDeletePass(graph).RunAll();
  return graph;
}

int main() {
  const Expected<Graph> graph = ParseNotation(R"(
    x = Data(0)
    guard = TensorMove(x)
    w = InplaceRelu(inout guard)
    needless = TensorMove(w)
    return needless
  )");
  if (!graph) {
    std::cerr << graph.error().message << "\n";
    return 1;
  }

  Prover prover;
  const Verdict own = prover.Verify(*graph, DeleteEveryCopy(*graph)).value();
  const Verdict reference = prover.Verify(*graph, RunReferencePass(*graph)).value();
  std::cout << "own pass: " << ToString(own.outcome) << "\n";
  if (own.counterexample) std::cout << "  it breaks: " << ToString(own.counterexample->obligation) << "\n";
  std::cout << "reference pass: " << ToString(reference.outcome) << "\n";
  return own.outcome == Outcome::kRefuted && reference.outcome == Outcome::kProved ? 0 : 1;
}
