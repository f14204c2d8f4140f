#include "cli/show/verdict_json.h"

#include <array>

#include "cli/show/elements.h"
#include "cli/show/summary.h"

namespace copyproof::cli {
namespace {

Json ToJson(const Moment& moment) {
  constexpr std::array kPhases = {"run", "test", "copy-back"};
  return Json::Object({{"node", moment.node},
                       {"phase", kPhases.at(static_cast<std::size_t>(moment.phase))},
                       {"trips", moment.trips}});
}

Json ToJson(const Origin& origin) {
  Json json = ToJson(origin.moment);
  json.Set("initial", origin.kind == Origin::Kind::kInitial);
  return json;
}

Json ToJson(const PathChoice& choice) {
  Json json = ToJson(choice.wrapper);
  json.Set(choice.loop ? "trip_count" : "branch", choice.value);
  return json;
}

Json ToJson(const OffsetChoice& choice) {
  Json json = ToJson(choice.view);
  json.Set("offset", choice.offset);
  return json;
}

template <typename T>
Json ToJson(const std::vector<T>& items) {
  Json list = Json::Array();
  for (const T& item : items) list.Append(ToJson(item));
  return list;
}

Json ToJson(const Rewiring& rewiring) {
  const auto producer = [](const Rewiring::Producer& end) {
    return end.node.empty() ? Json() : Json::Object({{"node", end.node}, {"result", end.result}});
  };
  return Json::Object({{"node", rewiring.node},
                       {"operand", rewiring.operand},
                       {"was", producer(rewiring.was)},
                       {"is", producer(rewiring.is)}});
}

void SetFxNames(Json& object, const Story& story, const Graph& graph) {
  std::optional<Json> names;
  for (const Story::Step& step : story.steps) {
    if (step.node == kNone || FxName(graph.node(step.node)).empty()) continue;
    if (!names) names = Json::Object();
    names->Set(graph.node(step.node).name, FxName(graph.node(step.node)));
  }
  if (names) object.Set("fx_tensor_names", *std::move(names));
}

Json ToJson(const Counterexample& failure, const NameIndex& before, const std::optional<Rewiring>& rewiring,
            NodeId copy = kNone) {
  const Story story = TellStory(failure, before, copy, rewiring);
  constexpr std::array kFrequencies = {"every", "some", "undetermined"};
  Json json = Json::Object({{"obligation", ToString(failure.obligation)},
                            {"copy", failure.copy.empty() ? Json() : Json(failure.copy)},
                            {"summary", story.headline},
                            {"at", ToJson(failure.at)},
                            {"port", failure.port},
                            {"schedules", kFrequencies.at(static_cast<std::size_t>(failure.frequency))}});
  if (!failure.other.empty()) json.Set("other", failure.other);
  const bool itself = failure.other == failure.at.node;
  if (MustStay(failure.obligation) ? !failure.other.empty() && !itself
                                   : failure.obligation == Obligation::kOverlap || itself) {
    json.Set("other_port", failure.other_port);
  }
  if (const auto output = PairedOutput(failure, before.graph()))
    json.Set("pair", std::vector{*failure.paired_input, *output});
  if (rewiring) json.Set("rewired", ToJson(*rewiring));
  SetFxNames(json, story, before.graph());
  if (failure.expected) json.Set("expected", ToJson(*failure.expected));
  if (failure.overwriter) json.Set("overwriter", ToJson(*failure.overwriter));
  if (failure.seen) json.Set("seen", ToJson(*failure.seen));
  if (failure.elements) json.Set("elements", ElementsJson(*failure.elements));
  json.Set("path", ToJson(failure.path));
  if (!failure.offsets.empty()) json.Set("offsets", ToJson(failure.offsets));
  json.Set("schedule", ToJson(failure.schedule));
  return json;
}

}  // namespace

void SetWrongDeletions(Json& object, const Verdict& verdict, const NameIndex& before) {
  Json list = Json::Array();
  for (const auto& [copy, failure] : verdict.wrong) {
    list.Append(
        Json::Object({{"copy", failure.copy}, {"counterexample", ToJson(failure, before, {}, copy)}}));
  }
  object.Set("wrong", std::move(list));
}

void SetVerdict(Json& object, const Verdict& verdict, const NameIndex& before,
                const std::optional<Rewiring>& rewiring) {
  object.Set("verdict", ToString(verdict.outcome));
  if (verdict.outcome == Outcome::kUnknown) object.Set("reason", verdict.reason);
  if (verdict.cause) object.Set("cause", ToString(*verdict.cause));
  if (const auto& failure = verdict.counterexample) {
    object.Set("counterexample", ToJson(*failure, before, rewiring));
  }
}

}  // namespace copyproof::cli
