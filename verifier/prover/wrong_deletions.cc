// A deletion that fails alone does not refute the second graph, which may make up for it in some way. Only
// a failure between the two ends does. But that failure may be any copy's, as their buffers have merged:
//
//   h1 = TensorMove(a); m1 = TensorMove(a); b = Update(inout m1)      h1 = TensorMove(a); b = Update(inout a)
//   h2 = TensorMove(b); m2 = TensorMove(b); c = Update(inout m2)  ->  h2 = TensorMove(b); c = Update(inout b)
//
// So the ends give the verdict, and each copy's own deletion gives its story.
#include "verifier/prover/wrong_deletions.h"

#include <algorithm>
#include <array>
#include <limits>
#include <map>
#include <string>
#include <unordered_set>

#include "verifier/prover/analysis/structure.h"

namespace copyproof::prover {
namespace {

constexpr std::size_t kSmallCone = 64;
// Each takes time with the size of the graph. Without one, the verdict still comes from the two ends.
constexpr int kMostLargeCones = 4;
constexpr std::array<std::uint32_t, 1> kOnlyPort = {0};

// Each operand that a new copy feeds in the second graph gets that copy here. So a copy that was only renamed
// can go.
Graph WithNewCopies(Graph ordered, const Graph& after, const Matching& matching) {
  std::vector<NodeId> inserted = after.Nodes();
  std::erase_if(inserted, [&](NodeId id) {
    return matching.in_before[id] != kNone || !IsPlainCopy(after, id) || after.operand_count(id) != 1 ||
           !IsFresh(after, {id, 0});
  });
  if (inserted.empty()) return ordered;
  Graph amended = ordered;
  amended.FreezeEffects();
  std::unordered_set<std::string> names;
  for (const NodeId id : ordered.Nodes()) names.insert(ordered.node(id).name);
  for (const NodeId id : inserted) {
    std::map<Port, NodeId> made;  // Its consumers may have had several sources.
    for (const Use use : after.uses({id, 0})) {
      const Use twin = {matching.in_before[use.node], use.index};
      if (twin.node == kNone || twin.index >= ordered.operand_count(twin.node)) continue;
      const auto [entry, added] = made.try_emplace(ordered.source(twin));
      if (added) {
        Node copy = after.node(id);
        while (!names.insert(copy.name).second) copy.name += '\'';  // Nodes are matched by name.
        entry->second = amended.AddExcerpted(ordered.body_of(twin.node), after, id, std::move(copy),
                                             kOnlyPort, kOnlyPort);
      }
      amended.Connect({entry->second, 0}, entry->first);
      amended.Connect(twin, {entry->second, 0});
    }
    for (const auto& [source, copy] : made) {
      for (const NodeId from : after.control_in(id)) {
        if (matching.in_before[from] != kNone) amended.AddControl({matching.in_before[from], copy});
      }
      for (const NodeId to : after.control_out(id)) {
        if (matching.in_before[to] != kNone) amended.AddControl({copy, matching.in_before[to]});
      }
    }
  }
  return amended.Finish() ? std::move(amended) : std::move(ordered);
}

}  // namespace

WrongDeletions::WrongDeletions(Workspace& workspace, Graph ordered, const Graph& after,
                               const Matching& matching, EndToEnd& ends)
    : amended_(WithNewCopies(std::move(ordered), after, matching)),
      session_(workspace, amended_),
      ends_(ends),
      waived_(workspace.settings.waived) {}

bool WrongDeletions::Consider(NodeId copy, const Verdict& step) {
  std::optional<Counterexample> alone =
      session_.Judge(PlanDeletion(amended_, copy), {.follow = false, .effort = Session::Effort::kCone})
          .counterexample;
  if (!alone && (confirmed_ || !step.counterexample)) return true;
  std::optional<Outcome> around =
      MustStay(amended_, copy, waived_) ? Outcome::kRefuted : ends_.JudgeAround(copy, kSmallCone);
  if (!around && !confirmed_alone_ && large_cones_++ < kMostLargeCones)
    around = ends_.JudgeAround(copy, std::numeric_limits<std::size_t>::max());
  if (around == Outcome::kProved) return false;
  const bool first = around == Outcome::kRefuted && !confirmed_alone_;
  if (first) {
    confirmed_ = alone ? alone : step.counterexample;
    confirmed_alone_ = alone.has_value();
  }
  if (alone) wrong_.insert(first ? wrong_.begin() : wrong_.end(), {copy, *std::move(alone)});
  return true;
}

}  // namespace copyproof::prover
