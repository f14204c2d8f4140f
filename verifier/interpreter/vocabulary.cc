#include "verifier/interpreter/vocabulary.h"

#include <algorithm>

namespace copyproof::interpreter {

Vocabulary::Vocabulary(const Graph& before, const Graph& after, Matching matching,
                       std::set<Obligation> waived)
    : before_(before),
      after_(after),
      matching_(std::move(matching)),
      waived_(std::move(waived)),
      trips_(1),
      lasting_(before.lasting_buffers()),
      after_buffers_(matching_.lasting_in_before),
      fact_ids_(std::size_t{2} * (before.port_limit() + before.use_limit())) {
  for (const Graph* graph : {&before, &after}) {
    has_parts_ = has_parts_ || (graph->has_parts() && std::ranges::any_of(graph->Nodes(), [&](NodeId id) {
                                  return graph->node(id).part.has_value();
                                }));
  }
  // A variable need have no node, and then only one of the graphs may speak of it.
  for (LastingId id = 0; id < after_buffers_.size(); ++id) {
    if (after_buffers_[id] != kNone) continue;
    after_buffers_[id] = static_cast<BufferId>(lasting_.size());
    lasting_.push_back(after.lasting_buffers()[id]);
  }
}

bool Vocabulary::AdmitsResult(Side side, Use use) const {
  const NodeId twin = Twin(side, use.node);
  const Graph& other = side == Side::kBefore ? after_ : before_;
  return graph(side).admits_result(use) && (twin == kNone || other.admits_result({twin, use.index}));
}

NodeKey Vocabulary::Key(Side side, NodeId id) const {
  if (side == Side::kBefore) return id;
  const NodeId twin = matching_.in_before[id];
  return twin == kNone ? before_.node_limit() + id : twin;
}

TripsId Vocabulary::Enter(TripsId outer, std::uint32_t trip) {
  const auto [entry, added] = trips_ids_.try_emplace({outer, trip}, static_cast<TripsId>(trips_.size()));
  if (added) trips_.emplace_back(outer, trip);
  return entry->second;
}

TripsId Vocabulary::Trips(std::span<const std::uint32_t> trips) {
  TripsId id = kOutsideLoops;
  for (const std::uint32_t trip : trips) id = Enter(id, trip);
  return id;
}

std::size_t Vocabulary::FactHash::operator()(const Fact& fact) const {
  constexpr std::size_t kPrime = 1000003;
  return ((fact.at.node * kPrime + fact.at.trips) * kPrime + fact.port +
          fact.place * kPrime * kPrime * kPrime) *
             kPrime +
         static_cast<std::size_t>(fact.kind);
}

FactId Vocabulary::Intern(const Fact& fact) {
  const auto [entry, added] = fact_ids_.try_emplace(fact, static_cast<FactId>(facts_.size()));
  if (added) facts_.push_back(fact);
  return entry->second;
}

Moment Vocabulary::Tell(const Instance& instance) const {
  const NodeKey limit = before_.node_limit();
  const Node& node = instance.node < limit ? before_.node(instance.node) : after_.node(instance.node - limit);
  Moment moment{node.name, instance.phase};
  for (TripsId id = instance.trips; id != kOutsideLoops; id = trips_[id].first) {
    moment.trips.push_back(trips_[id].second);
  }
  std::ranges::reverse(moment.trips);
  return moment;
}

Origin Vocabulary::TellOrigin(FactId contents) const {
  const Fact& told = fact(contents);
  if (told.kind == Fact::Kind::kAbsent) return {Origin::Kind::kInitial, {"(no such element)"}};
  if (told.kind == Fact::Kind::kInitial)
    return {Origin::Kind::kInitial, {std::string(lasting_[told.port].name)}};
  return {told.kind == Fact::Kind::kWritten ? Origin::Kind::kWrite : Origin::Kind::kInitial, Tell(told.at)};
}

}  // namespace copyproof::interpreter
