#include "cli/commands/comparison.h"

#include <fmt/format.h>

#include "cli/show/summary.h"
#include "cli/show/text.h"
#include "graph/identity.h"
#include "graph/traversal.h"

namespace copyproof::cli {
namespace {

std::vector<NodeId> UnmatchedCopies(const Graph& graph, const std::vector<NodeId>& counterparts) {
  std::vector<NodeId> copies = graph.Nodes();
  std::erase_if(copies, [&](NodeId id) { return !IsCopy(graph.role(id)) || counterparts[id] != kNone; });
  return copies;
}

// Two spellings of one set of donations or pairs are the same.
bool SameOption(std::string_view key, const std::string& a, const std::string& b) {
  const Expected<Reuse> first = Reuse::Parse({{std::string(key), a}});
  const Expected<Reuse> second = Reuse::Parse({{std::string(key), b}});
  return first && second && *first == *second;
}

// Both graphs are judged under the first one's options. A proof would say nothing of a second graph that is
// compiled under others.
Expected<void> CheckSameOptions(const Document& before, const Document& after, const Options& overrides) {
  if (!before.file_options || !after.file_options) return {};
  for (const std::string_view key : {kDonateOption, kPairOption}) {
    const auto value_in = [&](const Options& options) {
      const auto found = options.find(key);
      return found == options.end() ? "" : found->second;
    };
    const std::string first = value_in(*before.file_options);
    const std::string second = value_in(*after.file_options);
    if (overrides.contains(key) || SameOption(key, first, second)) continue;
    const auto shown = [](const std::string& value) {
      constexpr std::size_t kWidestValue = 60;
      return value.empty() ? "not set" : "'" + Shortened(Printable(value), kWidestValue) + "'";
    };
    return Fail(fmt::format(
        "its option {0} is {1}, and the first graph's is {2}; say which holds with --option {0}=VALUE", key,
        shown(second), shown(first)));
  }
  return {};
}

template <typename T>
T OrIncomparable(Expected<T> result, const std::string& path) {
  if (result) return OrStop(std::move(result));
  throw Stop(fmt::format("{}: cannot be compared with the first graph: {}", path, result.error().message));
}

// `Match` has compared all that both formats state, but for what a pass may change.
Expected<void> CheckSameWiring(const Graph& proved, const Graph& written, const Matching& matching) {
  if (proved.Nodes().size() != written.Nodes().size()) return Fail("it has another number of nodes");
  if (!matching.relocated.empty())
    return Fail(
        fmt::format("node '{}' has a result elsewhere", proved.node(matching.relocated.front()).name));
  std::vector<NodeId> wanted;
  std::vector<NodeId> found;
  for (const NodeId id : proved.Nodes()) {
    const NodeId twin = matching.in_after[id];
    if (twin == kNone) return Fail(fmt::format("node '{}' is missing", proved.node(id).name));
    bool same =
        proved.node(id).pinned == written.node(twin).pinned && proved.converts(id) == written.converts(twin);
    for (std::uint32_t k = 0; k < std::min(proved.operand_count(id), written.operand_count(twin)); ++k) {
      const Port was = proved.source({id, k});
      const Port is = written.source({twin, k});
      same = same && (was.connected() ? is == Port{matching.in_after[was.node], was.index} : !is.connected());
    }
    wanted.clear();
    found.clear();
    ForEachPredecessor(proved, id, [&](NodeId from) { wanted.push_back(matching.in_after[from]); });
    ForEachPredecessor(written, twin, [&](NodeId from) { found.push_back(from); });
    for (std::vector<NodeId>* nodes : {&wanted, &found}) {
      std::ranges::sort(*nodes);
      nodes->erase(std::ranges::unique(*nodes).begin(), nodes->end());
    }
    if (!same || wanted != found)
      return Fail(fmt::format("node '{}' has other edges or markers", proved.node(id).name));
  }
  return {};
}

}  // namespace

Document ReadAfter(const std::string& path, const Document& before, Context& context) {
  Document after = context.Read(path, {.replacement = before.graph.options(),
                                       .operators = before.graph.shared_operators(),
                                       .similar = before.original,
                                       .keep_original = false,
                                       .jobs = context.jobs()});
  OrIncomparable(CheckSameOptions(before, after, context.overrides()), path);
  return after;
}

Judgement Compare(const NameIndex& before, const Graph& after, const std::string& path, Prover& prover) {
  const Matching matching = OrIncomparable(Match(before.graph(), after), path);
  const Verdict verdict = OrIncomparable(prover.Verify(before.graph(), after), path);
  const auto& failure = verdict.counterexample;
  return {verdict, UnmatchedCopies(before.graph(), matching.in_after),
          NamesOf(after, UnmatchedCopies(after, matching.in_before)),
          failure && !TellsOfAWrongDeletion(verdict) ? FindRewiring(*failure, before, after, matching)
                                                     : std::nullopt,
          explain::CountChanges(before.graph(), after, matching)};
}

Written ReadBack(std::string bytes, const Document& proved, const Context& context) {
  // Not under the first graph's options: the file must hold its own.
  Expected<Document> written = ReadBytes(std::move(bytes), "the output",
                                         {.overrides = context.overrides(),
                                          .operators = proved.graph.shared_operators(),
                                          .similar = proved.original,
                                          .keep_original = false,
                                          .jobs = context.jobs()});
  if (!written) throw InternalError("what was written cannot be read back: " + written.error().message);
  if (Identical(proved.graph, written->graph)) return {*std::move(written), true};
  const Expected<void> same = Match(proved.graph, written->graph).and_then([&](const Matching& matching) {
    return CheckSameWiring(proved.graph, written->graph, matching);
  });
  if (!same)
    throw InternalError("what was written is not the graph that was proved: " + same.error().message);
  return {*std::move(written), false};
}

}  // namespace copyproof::cli
