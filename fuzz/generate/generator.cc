#include "fuzz/generator.h"

#include <algorithm>
#include <utility>

#include "fuzz/generate/draft.h"
#include "fuzz/generate/grower.h"
#include "fuzz/generate/ordering.h"
#include "fuzz/generate/parts.h"
#include "fuzz/generate/values.h"
#include "graph/attribute_names.h"
#include "graph/beyond_model.h"
#include "graph/traversal.h"

namespace copyproof {
namespace {

void AddInputs(Draft& draft, std::uint32_t inputs, Choices& choices, const Mix& mix) {
  for (std::uint32_t k = 0; k < inputs; ++k) {
    Node& node = draft.items[draft.AddData(kRoot, k)].node;
    if (mix.Draw(Feature::kStores, 8)) node.type = "RefData";
    if (mix.has(Feature::kShapes)) node.results[0].type = ArbitraryType(choices);
  }
  if (mix.Draw(Feature::kOddities, 5)) draft.AddData(kRoot, choices.Percent(50) ? kNone : 0);
}

// Inputs have the ids below `inputs`.
NodeId CopiedFrom(const Draft& draft, Port port) {
  while (port.connected() && draft.items[port.node].node.type == kTensorMove) {
    port = draft.items[port.node].sources[0];
  }
  return port.node;
}

void AddFinalAssigns(Draft& draft, std::uint32_t inputs, Grower& grower, Choices& choices) {
  std::vector<NodeId> targets(inputs);
  for (NodeId id = 0; id < inputs; ++id) targets[id] = id;
  choices.Shuffle(targets);
  targets.resize(choices.Between(1, inputs));
  std::vector<NodeId> after = grower.Sinks();
  for (const NodeId target : targets) {
    const Port value = grower.PickResults(1)[0];
    // An input that gets its own contents back is not mutated, and no compiler writes that assignment.
    if (CopiedFrom(draft, value) == target) continue;
    const NodeId id = draft.Add(kRoot, "w", "Assign", {{target, 0}, value});
    draft.items[id].node.results[0].alias = 0;
    draft.items[id].after = std::exchange(after, {id});
  }
}

void DrawReuse(Reuse& reuse, std::uint32_t inputs, std::uint32_t outputs, Choices& choices, const Mix& mix) {
  std::set<std::uint32_t> paired;
  for (std::uint32_t input = 0; input < inputs; ++input) {
    if (mix.Draw(Feature::kDonations, 25)) reuse.donated.insert(input);
    if (!mix.Draw(Feature::kPairs, 28)) continue;
    const std::uint32_t output = choices.Below(outputs);
    if (paired.insert(output).second || mix.has(Feature::kBeyondModel)) reuse.pairs.emplace(input, output);
  }
}

void DrawLayoutSettings(Draft& draft, const Mix& mix) {
  if (mix.Draw(Feature::kLayout, 8)) draft.options["ge.featureBaseRefreshable"] = "1";
  if (mix.Draw(Feature::kLayout, 4)) draft.options["ge.buildGraphMode"] = "offline";
  for (Draft::Scope& scope : draft.scopes) {
    if (mix.Draw(Feature::kLayout, 5)) scope.body.attributes.Set(attr::kDynamicGraph, true);
  }
}

// A pair whose output can come through a part or a loop that rebinds is beyond the model.
Graph WithoutUnplaceablePairs(const Graph& graph) {
  const auto rebinds = [&](NodeId id) { return graph.node(id).rebinds; };
  if (!graph.has_parts() && std::ranges::none_of(graph.Nodes(), rebinds)) return graph;
  const BeyondModel beyond(graph);
  Draft draft(graph);
  std::erase_if(draft.reuse.pairs,
                [&](auto pair) { return beyond.OfUse({graph.return_node(kRoot), pair.second}) != nullptr; });
  return draft.Build().value();
}

void PreventRaces(Graph& graph, const Profile& profile, Choices& choices) {
  // Some types that seeds have always drawn, such as ApplyMomentum, write more than their markers say.
  OrderingSettings settings{.marked_writes_only = !profile.features.contains(Feature::kTableWriters),
                            .marked_rebinding_only = !profile.features.contains(Feature::kRebindingLoops)};
  const std::uint32_t nearly_safe = 40 * choices.Below(3);
  for (const NodeId copy : TensorMoves(graph)) {
    if (choices.Percent(nearly_safe)) settings.transparent.push_back(copy);
  }
  if (profile.racy)
    settings.skip = [&, chance = 25 * choices.Between(1, 4)] { return choices.Percent(chance); };
  for (const ControlEdge edge : EdgesAgainstRaces(graph, settings)) graph.AddControl(edge);
}

}  // namespace

const std::map<std::string, Feature>& FeaturesByName() {
  static const std::map<std::string, Feature> kNames = {
      {"views", Feature::kViews},
      {"other-copies", Feature::kOtherCopies},
      {"writers", Feature::kWriters},
      {"reuse", Feature::kReuse},
      {"clobbers", Feature::kClobbers},
      {"final-assigns", Feature::kFinalAssigns},
      {"several-results", Feature::kSeveralResults},
      {"variables", Feature::kVariables},
      {"constants", Feature::kConstants},
      {"stores", Feature::kStores},
      {"control-edges", Feature::kControlEdges},
      {"pairs", Feature::kPairs},
      {"donations", Feature::kDonations},
      {"calls", Feature::kCalls},
      {"branches", Feature::kBranches},
      {"loops", Feature::kLoops},
      {"layout", Feature::kLayout},
      {"protected", Feature::kProtected},
      {"shapes", Feature::kShapes},
      {"oddities", Feature::kOddities},
      {"beyond-model", Feature::kBeyondModel},
      {"writes", Feature::kWrites},
      {"table-writers", Feature::kTableWriters},
      {"converts", Feature::kConverts},
      {"unexplained-writes", Feature::kUnexplainedWrites},
      {"parts", Feature::kParts},
      {"run-time-offsets", Feature::kRunTimeOffsets},
      {"write-backs", Feature::kWriteBacks},
      {"rebinding-loops", Feature::kRebindingLoops},
  };
  return kNames;
}

std::set<Feature> FeaturesOfTheModel() {
  std::set<Feature> features;
  for (const auto& [name, feature] : FeaturesByName()) {
    if (feature < Feature::kBeyondModel) features.insert(feature);
  }
  return features;
}

Profile FullProfile(bool beyond_model) {
  Profile profile;
  profile.features.insert({Feature::kWrites, Feature::kTableWriters, Feature::kConverts, Feature::kParts,
                           Feature::kRunTimeOffsets, Feature::kWriteBacks, Feature::kRebindingLoops});
  if (beyond_model) profile.features.insert({Feature::kBeyondModel, Feature::kUnexplainedWrites});
  return profile;
}

Graph Generate(Choices& choices, const Profile& profile) {
  if (profile.values) return GenerateValues(choices, profile);
  const Mix mix(profile, choices);
  Draft draft;
  const std::uint32_t inputs = choices.Between(1, profile.max_inputs);
  AddInputs(draft, inputs, choices, mix);
  Grower grower(draft, kRoot, choices, mix);
  grower.Grow(choices.Between(std::min(profile.min_nodes, profile.max_nodes), profile.max_nodes),
              profile.max_depth);
  if (mix.Draw(Feature::kFinalAssigns, 20)) AddFinalAssigns(draft, inputs, grower, choices);
  const std::uint32_t outputs = choices.Between(1, 3);
  if (!mix.Draw(Feature::kOddities, 2)) {
    const NodeId end = draft.AddReturn(kRoot, grower.PickResults(outputs));
    if (mix.Draw(Feature::kControlEdges, 20)) draft.items[end].after = grower.Sinks();
  }
  DrawReuse(draft.reuse, inputs, outputs, choices, mix);
  DrawLayoutSettings(draft, mix);
  std::optional<Graph> graph = draft.Build();
  if (!graph) throw InternalError("the generator made an invalid graph");
  if (!mix.has(Feature::kBeyondModel)) graph = WithoutUnplaceablePairs(*graph);
  graph = WithFittingParts(*graph, choices, mix);
  PreventRaces(*graph, profile, choices);
  return Draft(*graph)
      .Build()
      .value();  // Built anew, its lists are in the order that reading its file gives.
}

Graph Generate(std::uint64_t seed, std::uint64_t index, const Profile& profile) {
  SeededChoices choices(seed, index);
  return Generate(choices, profile);
}

}  // namespace copyproof
