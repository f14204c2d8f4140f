#include "verifier/interpreter/vocabulary.h"

#include <algorithm>

namespace copyproof::interpreter {

Vocabulary::Vocabulary(const Graph& before, const Graph& after, Matching matching)
    : before_(before),
      after_(after),
      matching_(std::move(matching)),
      trips_(1),
      buffer_of_node_(before.node_limit(), kNone),
      fact_ids_(std::size_t{2} * (before.port_limit() + before.use_limit())) {
  AddLastingNodes();
  AddStores(before);
  AddStores(after);
}

template <typename Map>
BufferId Vocabulary::Shared(Map& buffers, typename Map::key_type key, LastingBuffer buffer) {
  const auto [entry, added] = buffers.try_emplace(key, static_cast<BufferId>(lasting_.size()));
  if (added) lasting_.push_back(buffer);
  return entry->second;
}

void Vocabulary::AddLastingNodes() {
  for (const NodeId id : before_.Nodes()) {
    const Node& node = before_.node(id);
    const Role role = before_.role(id);
    if (role == Role::kVariable) {
      buffer_of_node_[id] = Shared(variables_, node.name, {node.name});
    } else if (role == Role::kInput && node.index != kNone) {
      buffer_of_node_[id] = Shared(inputs_, node.index, {node.name, node.index});
    } else if (role == Role::kInput || role == Role::kConstant) {
      buffer_of_node_[id] = static_cast<BufferId>(lasting_.size());
      lasting_.push_back({node.name});
    }
  }
}

// A variable need have no node, and then only one of the graphs may speak of it.
void Vocabulary::AddStores(const Graph& graph) {
  for (const NodeId id : graph.Nodes()) {
    for (std::uint32_t k = 0; k < graph.result_count(id); ++k) {
      const std::string_view name = graph.store({id, k});
      if (!name.empty() && graph.InputNamed(name) == kNone) Shared(variables_, name, {name});
    }
  }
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

BufferId Vocabulary::BufferOfStore(Side side, std::string_view name) const {
  const NodeId input = graph(side).InputNamed(name);
  return input == kNone ? variables_.at(name) : BufferOfNode(Key(side, input));
}

std::size_t Vocabulary::FactHash::operator()(const Fact& fact) const {
  constexpr std::size_t kPrime = 1000003;
  return ((fact.at.node * kPrime + fact.at.trips) * kPrime + fact.port) * kPrime +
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
  if (told.kind == Fact::Kind::kInitial)
    return {Origin::Kind::kInitial, {std::string(lasting_[told.port].name)}};
  return {told.kind == Fact::Kind::kWritten ? Origin::Kind::kWrite : Origin::Kind::kInitial, Tell(told.at)};
}

}  // namespace copyproof::interpreter
