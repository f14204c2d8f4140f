// The library through its public header alone. tests/cli/explain_test.cc covers the searches.
#include "explain/explanation.h"

#include <gtest/gtest.h>

#include <gmock/gmock.h>

#include "graph/formats/io.h"
#include "graph/traversal.h"

namespace copyproof::explain {
namespace {

using testing::ElementsAre;

TEST(Explain, GivesARemedyAsDataAndPrintsNothing) {
  const Graph graph =
      ReadBytes(
          "x = Data(0); f = Transpose(x); r = Relu(f); m = TensorMove(f); w = Scatter(inout m); return r, w",
          "a")
          ->graph;
  Prover prover;
  testing::internal::CaptureStdout();
  testing::internal::CaptureStderr();
  const Explanation explanation = Explain(graph, TensorMoves(graph), prover);
  EXPECT_EQ(testing::internal::GetCapturedStdout() + testing::internal::GetCapturedStderr(), "");
  const ExplainedCopy& copy = explanation.copies.at(0);
  EXPECT_EQ(copy.status, Status::kRemediable);
  EXPECT_THAT(copy.remedies.proved.at(0).edges, ElementsAre(ControlEdge{graph.Find("r"), graph.Find("w")}));
}

TEST(Explain, PutsTheLargestFirstAndCountsItsProgress) {
  const Graph graph = ReadBytes(R"(x = Data(0); f = Relu(x) -> float[2]; small = TensorMove(f)
                                   g = Abs(x) -> float[8]; large = TensorMove(g); r = Add(small, large); return r)",
                                "a")
                          ->graph;
  Prover prover;
  std::vector<std::size_t> counts;
  const Explanation explanation =
      Explain(graph, TensorMoves(graph), prover, [&](std::string_view, std::size_t done, std::size_t total) {
        if (total == 2) counts.push_back(done);
      });
  EXPECT_THAT(counts, ElementsAre(0, 1));
  EXPECT_EQ(explanation.copies.at(0).bytes, 32);
  EXPECT_EQ(explanation.copies.at(1).copy, graph.Find("small"));
  EXPECT_EQ(explanation.copies.at(1).status, Status::kRemovable);
}

TEST(Explain, SummarizesTheCopiesThatItHasHandedOutSoFar) {
  const Graph graph = ReadBytes(R"(x = Data(0); f = Relu(x); a = TensorMove(f) -> float[1]; r = Abs(a)
                                   g = Relu(x); b = TensorMove(g) -> float[2]; s = Abs(b)
                                   h = Relu(x); c = TensorMove(h) -> float[4]; t = Abs(c))",
                                "a")
                          ->graph;
  std::vector<ExplainedCopy> judged;
  const Explanation whole = Explain(
      graph, TensorMoves(graph), {.on_judged = [&](const ExplainedCopy& copy) { judged.push_back(copy); }});
  EXPECT_THAT(whole.groups.at(0).members, ElementsAre(0, 1, 2));
  const Explanation part = Summarize(graph, {judged.at(1), judged.at(0)});
  EXPECT_EQ(part.copies.at(0).copy, graph.Find("c"));
  EXPECT_THAT(part.groups.at(0).members, ElementsAre(0, 1));
  EXPECT_FALSE(part.together);
}

}  // namespace
}  // namespace copyproof::explain
