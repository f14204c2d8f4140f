#include <algorithm>
#include <set>
#include <string>

#include <gtest/gtest.h>

#include "fuzz/generator.h"
#include "graph/formats/notation.h"
#include "verifier/interpreter.h"

namespace copyproof {
namespace {

constexpr std::uint64_t kGraphs = 300;

std::set<std::string> TypesIn(const Profile& profile) {
  std::set<std::string> types;
  for (std::uint64_t index = 0; index < kGraphs; ++index) {
    const Graph graph = Generate(/*seed=*/1, index, profile);
    for (const NodeId id : graph.Nodes()) types.insert(graph.node(id).type);
  }
  return types;
}

TEST(ValuesProfile, OverwritesOnlyCopiesAndNeverRaces) {
  for (std::uint64_t index = 0; index < kGraphs; ++index) {
    const Graph graph = Generate(/*seed=*/1, index, ValuesProfile());
    SCOPED_TRACE(PrintNotation(graph));
    EXPECT_NE(SchedulesDiffer(graph, {.max_trips = 2, .max_steps = 30000}), true);
    for (const NodeId id : graph.Nodes()) {
      if (graph.role(id) != Role::kOperator || graph.operand_count(id) == 0 || !graph.writes({id, 0}))
        continue;
      const Port written = graph.source({id, 0});
      EXPECT_EQ(graph.node(written.node).type, "TensorMove");
      EXPECT_EQ(graph.uses(written).size(), 1);
    }
  }
}

TEST(ValuesProfile, HasEachFeatureUnlessItIsLeftOut) {
  Profile profile = ValuesProfile();
  const std::set<std::string> wrappers_and_parts = {"If", "PartitionedCall", "Slice", "While"};
  EXPECT_TRUE(std::ranges::includes(TypesIn(profile), wrappers_and_parts));
  for (const Feature feature : {Feature::kBranches, Feature::kCalls, Feature::kParts, Feature::kLoops})
    profile.features.erase(feature);
  const std::set<std::string> left = TypesIn(profile);
  for (const std::string& type : wrappers_and_parts) EXPECT_FALSE(left.contains(type)) << type;
}

}  // namespace
}  // namespace copyproof
