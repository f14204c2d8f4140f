#include <algorithm>
#include <iterator>
#include <set>
#include <string>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "fuzz/checks/properties.h"
#include "fuzz/generate/draft.h"
#include "fuzz/mutate/edits.h"
#include "graph/beyond_model.h"
#include "graph/formats/io.h"
#include "graph/formats/notation.h"
#include "graph/matching.h"

namespace copyproof::checks {
namespace {

// The notation, and the order of the lists that it leaves out.
std::string Snapshot(const Graph& graph) {
  std::string text = PrintNotation(graph);
  for (const NodeId id : graph.Nodes()) {
    text += fmt::format("{} {}:", id, graph.control_out(id));
    for (std::uint32_t k = 0; k < graph.result_count(id); ++k) {
      for (const Use use : graph.uses({id, k})) text += fmt::format(" {}>{}:{}", k, use.node, use.index);
    }
  }
  return text;
}

// The graph need not stay valid.
void EditWithUndo(Graph& graph, Choices& choices) {
  const std::vector<NodeId> nodes = graph.Nodes();
  if (nodes.empty()) return;
  const NodeId id = choices.Pick(nodes);
  const NodeId other = choices.Pick(graph.NodesIn(graph.body_of(id)));
  const std::uint32_t edit = choices.Below(4);
  if (IsCopy(graph.role(id))) {
    Apply(PlanDeletion(graph, id), graph);
  } else if (edit == 0) {
    graph.RemoveNode(id);
  } else if (edit == 1 && other < id && graph.operand_count(id) > 0 && graph.result_count(other) > 0) {
    graph.Connect({id, choices.Below(graph.operand_count(id))}, {other, 0});
  } else if (edit == 2 && !graph.control_in(id).empty()) {
    graph.RemoveControl({choices.Pick(graph.control_in(id)), id});
  } else if (other < id) {
    graph.AddControl({other, id});
  }
}

// GE's formats cannot state a scalar's size, or an element type alone. So those cease to contradict others.
bool LosesASize(const Graph& graph, NodeId id) {
  const auto unstatable = [](const Result& result) {
    return result.type != TensorType() && !result.type.IsStated();
  };
  return graph.node(id).part && graph.size(Port{id, 0}).conflict &&
         std::ranges::any_of(graph.Nodes(), [&](NodeId other) {
           return std::ranges::any_of(graph.node(other).results, unstatable);
         });
}

// GE's formats may spell a marker or a Data's ports in their own way, but keep every effect and edge.
void RequireSameMeaning(const Graph& graph, const Graph& reread) {
  const Expected<Matching> matching = Match(graph, reread);
  if (!matching) throw Failure{"effects-changed", matching.error().message};
  Require(graph.Nodes().size() == reread.Nodes().size() && graph.options() == reread.options(),
          "graph-changed");
  const BeyondModel beyond(graph);
  const BeyondModel reread_beyond(reread);
  for (const NodeId id : graph.Nodes()) {
    const Node& node = graph.node(id);
    const NodeId twin = matching->in_after[id];
    Require(twin != kNone && node.pinned == reread.node(twin).pinned &&
                (graph.role(id) != reread.role(twin) || graph.converts(id) == reread.converts(twin)) &&
                graph.rebinds(id) == reread.rebinds(twin) && node.part == reread.node(twin).part &&
                node.attributes == reread.node(twin).attributes,
            "node-changed", node.name);
    Require(beyond.OfNode(id) == nullptr || reread_beyond.OfNode(twin) != nullptr || LosesASize(graph, id),
            "doubt-lost", node.name);
    for (std::uint32_t k = 0; k < graph.operand_count(id); ++k) {
      const Port source = graph.source({id, k});
      const Port moved = source.connected() ? Port{matching->in_after[source.node], source.index} : Port{};
      Require(k < reread.operand_count(twin) && reread.source({twin, k}) == moved, "edge-changed", node.name);
      Require(graph.writes({id, k}) == reread.writes({twin, k}) &&
                  graph.may_write({id, k}) == reread.may_write({twin, k}),
              "effects-changed", node.name);
    }
    const auto kept = [&](NodeId from) { return reread.HasControl({matching->in_after[from], twin}); };
    Require(graph.control_in(id).size() == reread.control_in(twin).size() &&
                std::ranges::all_of(graph.control_in(id), kept),
            "edge-changed", node.name);
    for (std::uint32_t k = 0; k < graph.result_count(id); ++k) {
      Require(node.results[k].type.Bytes() == reread.node(twin).results[k].type.Bytes(), "size-changed",
              node.name);
    }
  }
}

Document WrittenAndRead(const Document& document, Format format) {
  Expected<std::string> bytes = WriteBytes(document, format);
  if (!bytes) throw Failure{"unwritable", bytes.error().message};
  Expected<Document> reread = ReadBytes(*std::move(bytes), "written");
  if (!reread) throw Failure{"unreadable", reread.error().message};
  return *std::move(reread);
}

}  // namespace

void UndoRestores(const Graph& original, Choices& choices, Harness& /*harness*/) {
  Graph graph = Sorted(original);
  std::vector<std::string> snapshots;
  const auto undo = [&] {
    graph.Undo();
    Require(Snapshot(graph) == snapshots.back(), "not-restored", Snapshot(graph));
    snapshots.pop_back();
  };
  for (int step = 0; step < 12; ++step) {
    const std::uint32_t what = snapshots.empty() ? 0 : choices.Below(8);
    if (what == 0) {
      snapshots.push_back(Snapshot(graph));
      graph.Checkpoint();
    } else if (what == 1) {
      undo();
    } else if (what == 2) {
      graph.Keep();
      snapshots.pop_back();
    } else {
      EditWithUndo(graph, choices);
    }
  }
  while (!snapshots.empty()) undo();
}

void FormatsRoundTrip(const Graph& graph, Choices& choices, Harness& /*harness*/) {
  if (graph.Nodes().size() == Deletables(graph).size()) return;  // An empty file is refused, on purpose.
  for (const Format format : {Format::kNotation, Format::kGeText, Format::kGeBinary}) {
    Document document = WrittenAndRead({graph}, format);
    RequireSameMeaning(graph, document.graph);
    const std::string text = PrintNotation(document.graph);
    Require(format != Format::kNotation || text == PrintNotation(graph), "text-changed", text);
    // A file that was read is written back by patching it, which is other code.
    for (const NodeId copy : Deletables(document.graph)) {
      // Without one that converts, a later copy of no stated size would take on the source's.
      // Without one between tensors of different sizes, their parts would no longer be in doubt.
      const bool conflict =
          document.graph.result_count(copy) > 0 && document.graph.size(Port{copy, 0}).conflict;
      if (choices.Percent(50) && !document.graph.converts(copy) && !conflict)
        Apply(PlanDeletion(document.graph, copy), document.graph);
    }
    RequireSameMeaning(document.graph, WrittenAndRead(document, format).graph);
  }
}

}  // namespace copyproof::checks
