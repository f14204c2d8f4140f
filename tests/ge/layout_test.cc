#include "reference/layout/layout.h"

#include <map>
#include <string>

#include <gtest/gtest.h>

#include "graph/deletion.h"
#include "tests/parse.h"

namespace copyproof {
namespace {

// In the cases, "@CI" and the like stand for attributes, and x, f and g are there already.
Graph Parse(std::string text) {
  const std::map<std::string, std::string> attributes = {
      {"CI", "continuous_input"},
      {"CO", "continuous_output"},
      {"NI", "_no_padding_continuous_input"},
      {"NO", "_no_padding_continuous_output"},
      {"SI", "_input_memory_type = [17]"},
      {"SO", "_output_memory_type = [17]"},
      {"X", "_ge_attr_op_kernel_lib_name = \"ops_kernel_info_hccl\""}};
  for (const auto& [mark, attribute] : attributes) {
    for (std::size_t at = 0; (at = text.find("@" + mark)) != std::string::npos;) {
      text.replace(at, mark.size() + 1, "with (" + attribute + ")");
    }
  }
  return test::Parse("x = Data(0); f = Relu(x); g = Neg(x)\n" + text);
}

enum class Conflict : std::uint8_t { kAbsent, kNew, kOnlyForGe };

struct Case {
  Conflict conflict;  // On deleting m.
  const char* graph;
};

using enum Conflict;

constexpr Case kCases[] = {
    {kAbsent, "m = TensorMove(x); return m"},
    {kNew, "m = TensorMove(x); c = Op(m) @X"},
    {kAbsent, "option ge.featureBaseRefreshable \"1\"; m = TensorMove(x); c = Op(m) @X"},
    {kNew, "m = TensorMove(x); c = Op(m, f) @CI"},
    {kAbsent, "m = TensorMove(x); c = Op(m) @CI"},
    {kAbsent, "m = TensorMove(f); c = Op(m, g) @CI"},
    {kNew, "m = TensorMove(x); v = Reshape(m); c = Op(v) @SI"},
    {kAbsent, "m = TensorMove(x); v = Squeeze(m); c = Op(v) @SI"},
    {kAbsent, "m = TensorMove(x); c = Op(m) with (_input_memory_type = [2])"},
    {kNew, "s = Op(f) -> (_, _) @CO; m = TensorMove(s); return m"},
    {kNew, "s = Variable(); m = TensorMove(s); c = Op(m, f) @CI"},
    // An input or a constant into an unpadded block.
    {kNew, "m = TensorMove(x); c = Op(m, f) @NI"},
    {kOnlyForGe, "m = TensorMove(x); c = Op(m, x) @NI"},
    {kAbsent, "m = TensorMove(x); v = Reshape(m); c = Op(m, v) @NI"},
    {kAbsent, "m = TensorMove(x); s = Op(m) -> (_ reuse 0, _) @NO"},
    {kNew, "option ge.buildGraphMode \"offline\"; m = TensorMove(x); s = Op(m) -> (_ reuse 0, _) @NO"},
    // Outputs.
    {kNew, "k = Const(); m = TensorMove(k); return m"},
    {kAbsent, "graph with (_graph_unknown_flag); k = Const(); m = TensorMove(k); return m"},
    {kAbsent, "s = Variable(); m = TensorMove(s); return m"},
    {kNew, "c = Op(f, g) @CI; m = TensorMove(f); return m"},
    {kOnlyForGe, "c = Op(reuse f, g) @NI; m = TensorMove(c); return m"},
    // Inputs and outputs are those of the copy's own graph.
    {kNew, "k = Const(); c = PartitionedCall(k) { a = Data(0); m = TensorMove(a); return m }"},
    {kAbsent, "c = PartitionedCall() { k = Const(); return k }; m = TensorMove(c); r = Relu(m)"},
    {kNew, "m = TensorMove(x); c = PartitionedCall(m) { a = Data(0); h = Op(a) @SI }"},
    {kAbsent,
     "m = TensorMove(x); c = PartitionedCall(m) with (_is_unknown_shape) { a = Data(0); h = Op(a) @SI }"},
    // Types of memory.
    {kAbsent, "s = Op(f) @SO; m = TensorMove(s); c = Op(m) @SI"},
    {kNew, "s = Op(f) @SO; m = TensorMove(s); c = Op(m) with (_input_memory_type = [18])"},
    {kNew, "s = Op(f) @SO; m = TensorMove(s); c = Op(m, g) @CI"},
    {kAbsent, "s = Op(f) @SO; m = TensorMove(s); c = Op(m, g) @CI @SI"},
    // Two blocks.
    {kOnlyForGe, "s = Op(f) @CO; m = TensorMove(s); c = Op(g, m, s:1) @CI"},
    {kNew, "s = Op(f) @CO; m = TensorMove(s); c = Op(s:1, m) @CI"},
    {kNew, "s = Op(f) -> (_, _) @CO; m = TensorMove(s); c = Op(m, g) @CI"},
    {kNew, "s = Op(f) -> (_, _) @NO; m = TensorMove(s); c = Op(m, g) @CI"},
    {kNew, "s = Op(f) -> (_, _) @CO; m = TensorMove(s); c = Op(m, g) @NI"},
    {kNew, "a = Op(f, g) @CI; m = TensorMove(f); b = Op(m, g) @CI"},
    {kNew, "a = Op(f, g) @NI; m = TensorMove(f); b = Op(g, m) @NI"},
    {kAbsent, "a = Op(f, g) @NI; m = TensorMove(f); b = Op(m, g) @NI"},
    {kNew, "a = Op(f) -> (_, _) @CO; m = TensorMove(a); b = Op(m) -> (_ reuse 0, _) @NO"},
    {kOnlyForGe, "a = Op(reuse f, g) @NI; m = TensorMove(a); b = Op(m) -> (_ reuse 0, _) @NO"},
    // A node with a block counts even if its port on the buffer is plain.
    {kNew, "a = Op(f, g) @CI; m = TensorMove(a); b = Op(m, f) @CI; v = Reshape(m); c = Op(v, g) @CI"},
    {kAbsent, "a = Op(f, g); m = TensorMove(a); b = Op(m, f) @CI; v = Reshape(m); c = Op(v, g) @CI"},
    {kNew, "a = Op(f, g) @NI; b = Op(a, f) @CI; m = TensorMove(a); v = Reshape(m); c = Op(v, g) @NI"},
    {kAbsent, "a = Op(f, g) @CI; m = TensorMove(a); b = Op(m, f) @CI"},
    {kNew,
     "a = Op(f) -> (_, _) @CO; b = Op(a) -> (_, _) @CO; m = TensorMove(a); v = Reshape(m)\n"
     "c = Op(v) -> (_ reuse 0, _) @NO"},
    // Fixed addresses. That of an HCCL operator depends on its own graph.
    {kAbsent,
     "graph with (_graph_unknown_flag); m = TensorMove(x)\n"
     "c = PartitionedCall(m) { a = Data(0); h = Op(a) @X }"},
    {kNew,
     "graph with (_graph_unknown_flag); h = Op(f) @X\n"
     "c = PartitionedCall(h) { a = Data(0); m = TensorMove(a); r = Relu(m) }"},
    {kAbsent, "m = TensorMove(f); s = StreamSwitch(m)"},
    {kNew, "option ge.featureBaseRefreshable \"1\"; m = TensorMove(f); s = StreamSwitch(m)"},
    {kNew, "option ge.exec.staticMemoryPolicy \"4\"; m = TensorMove(f); s = StreamSwitch(m)"},
    // A conflict that is there already.
    {kOnlyForGe, "c = Op(x, f) @CI; m = TensorMove(x); r = Relu(m)"},
};

TEST(Layout, TellsNewConflictsFromThoseThatGeSees) {
  for (const auto& [conflict, text] : kCases) {
    const Graph graph = Parse(text);
    Layout layout(graph);
    EXPECT_EQ(layout.NewConflict(graph.Find("m")).has_value(), conflict == kNew) << text;
    if (conflict == kNew) continue;  // GE looks with the copy in place, which hides some of these.
    EXPECT_EQ(layout.AnyConflict(graph.Find("m")).has_value(), conflict == kOnlyForGe) << text;
  }
}

TEST(Layout, FollowsDeletionsAndNamesBothSides) {
  Graph graph = Parse("a = TensorMove(x); b = TensorMove(a); c = Op(b, f) @CI");
  Layout layout(graph);
  EXPECT_FALSE(layout.NewConflict(graph.Find("a")));
  EXPECT_FALSE(layout.NewConflict(graph.Find("b")));
  layout.NoteDeletion(graph.Find("b"));
  Apply(PlanDeletion(graph, graph.Find("b")), graph);
  const auto conflict = layout.NewConflict(graph.Find("a"));
  ASSERT_TRUE(conflict);
  EXPECT_EQ(Describe(graph, *conflict),
            "'x' is an input of the graph, and 'c' needs its operands side by side");
  EXPECT_TRUE(layout.AnyConflict(graph.Find("a")));
}

TEST(Layout, KnowsWhichDeletionsItCannotFollow) {
  const auto changes_ties = [](const std::string& text) {
    const Graph graph = Parse(text);
    return ChangesOtherTies(graph, PlanDeletion(graph, graph.Find("m")));
  };
  EXPECT_FALSE(changes_ties("r = RefData(1); m = TensorMove(f) into r"));
  EXPECT_TRUE(changes_ties("r = RefData(1); m = TensorMove(f) into_ref r"));
  EXPECT_TRUE(changes_ties("r = RefData(1); m = TensorMove(inout f) into_ref r"));
  EXPECT_TRUE(changes_ties("n = NextIteration(g); m = TensorMove(f) with (_next_iteration_node = \"n\")"));
  EXPECT_TRUE(changes_ties(
      "c = PartitionedCall(f, g) { d = Data(0); m = TensorMove(d); r = RefData(1) after m; return r }"));
}

}  // namespace
}  // namespace copyproof
