#include "reference/maximal/frontier.h"

#include <algorithm>

namespace copyproof::maximal {
namespace {

constexpr std::size_t kLongestFrontier = 16;
constexpr std::uint32_t kShortClimb = 2;  // Not worth remembering.

template <typename T>
void AddOnce(std::vector<T>& items, const T& item) {
  if (std::ranges::find(items, item) == items.end()) items.push_back(item);
}

}  // namespace

Frontiers::Frontiers(Analysis& analysis)
    : analysis_(analysis),
      graph_(analysis.graph),
      symbols_(analysis.symbols),
      walker_(analysis),
      stores_(analysis),
      exposed_at_(graph_.port_limit()) {}

bool Frontiers::AnyAccessToSource(NodeId copy, AccessWalker::Scope scope, const Window& window,
                                  const AccessVisitor& visit) {
  const Port source = graph_.source({copy, 0});
  const bool exposing_only = scope.exposing_only;
  std::vector<Port> lasting_origins;
  walker_.Start(std::move(scope));
  if (window.start == kNone)
    return walker_.Up(source, visit, lasting_origins) || WalkLasting(lasting_origins, window, visit);
  ports_climbed_ = 0;
  const bool found =
      WalkUp(source, exposing_only, visit, lasting_origins) || WalkLasting(lasting_origins, window, visit);
  if (ports_climbed_ > kShortClimb) Prepare(source, exposing_only);
  return found;
}

bool Frontiers::WalkUp(Port start, bool exposing_only, const AccessVisitor& visit,
                       std::vector<Port>& lasting_origins) {
  bool found = false;
  const auto shortcut = [&](Port port) {
    ++ports_climbed_;
    const Frontier* frontier = Find(port, exposing_only);
    if (found || frontier == nullptr || frontier->too_long) return found;
    found = std::ranges::any_of(frontier->accesses, visit);
    lasting_origins.insert(lasting_origins.end(), frontier->lasting_origins.begin(),
                           frontier->lasting_origins.end());
    return true;
  };
  return walker_.Up(
             start, [&](const Access& access) { return found || visit(access); }, lasting_origins,
             shortcut) ||
         found;
}

bool Frontiers::WalkLasting(std::vector<Port>& lasting_origins, const Window& window,
                            const AccessVisitor& visit) {
  const auto lasting_of = [&](Port origin) { return analysis_.aliases.LastingOf(origin); };
  std::ranges::sort(lasting_origins, {}, [&](Port origin) { return std::pair(lasting_of(origin), origin); });
  lasting_origins.erase(std::unique(lasting_origins.begin(), lasting_origins.end()), lasting_origins.end());
  for (auto first = lasting_origins.begin(); first != lasting_origins.end();) {
    const LastingId lasting = lasting_of(*first);
    const auto last = std::find_if(first, lasting_origins.end(),
                                   [&](Port origin) { return lasting_of(origin) != lasting; });
    // The climb has covered what lies below an origin only for the paths that start there.
    if (last - first == 1) walker_.Exclude(*first);
    if (stores_.AnyAccess(lasting, window, walker_, visit)) return true;
    first = last;
  }
  return false;
}

// A deletion adds the destination's accesses to the source. A frontier that listed the copy's read is out of
// date, and so is one of exposing accesses, which lists no reads, and one with a copy-back that is no more.
// `BeforeDeletion` drops those after the copy.
const Frontiers::Frontier* Frontiers::FindIn(bool exposing_table, Port port) const {
  const Table& table = tables_[exposing_table];
  const auto found = table.find(graph_.port_number(port));
  if (found == table.end()) return nullptr;
  const Frontier& frontier = found->second;
  if (frontier.too_long) return &frontier;
  if (exposing_table && frontier.made_at < exposed_at_[symbols_.SymbolOf(port)]) return nullptr;
  const auto gone = [&](const Access& access) {
    if (!graph_.contains(access.node)) return true;
    const bool copies_back = graph_.role(access.node) == Role::kLoop &&
                             (access.writes() || access.kind == Access::Kind::kCopyRead);
    return copies_back && analysis_.aliases.CopiedBack({access.node, access.index}).node == kNone;
  };
  return std::ranges::any_of(frontier.accesses, gone) ? nullptr : &frontier;
}

// The frontier of all accesses lasts longer, so the other is made only where that one is too long.
const Frontiers::Frontier* Frontiers::Find(Port port, bool exposing_only) const {
  const Frontier* whole = FindIn(false, port);
  return exposing_only && whole != nullptr && whole->too_long ? FindIn(true, port) : whole;
}

// Makes the frontiers of `start` and of the ports above it that lack one, from the top down.
void Frontiers::Prepare(Port start, bool exposing_only) {
  for (std::vector<Port> open = {start}; !open.empty();) {
    const Port port = open.back();
    const std::size_t waiting = open.size();
    if (Find(port, exposing_only) == nullptr) {
      for (const Use feed : analysis_.flow.feeds(port)) {
        if (Find(graph_.source(feed), exposing_only) == nullptr) open.push_back(graph_.source(feed));
      }
      if (open.size() > waiting) continue;
      const bool exposing_table = FindIn(false, port) != nullptr;
      tables_[exposing_table][graph_.port_number(port)] = Make(port, exposing_table);
      by_rank_.emplace(analysis_.order.rank(analysis_.order.ExitOf(port.node)), graph_.port_number(port));
    } else {
      open.pop_back();
    }
  }
}

Frontiers::Frontier Frontiers::Make(Port port, bool exposing_only) {
  const Event done = analysis_.order.ExitOf(port.node);
  Frontier frontier{.made_at = clock_};
  std::vector<Port> lasting_origins;
  walker_.Start({.exposing_only = exposing_only, .location = port.node});
  walker_.Exclude(port);
  const auto note = [&](const Access& access) {
    if ((exposing_only && !access.exposes()) || analysis_.order.NotAfter(access.event, done)) return false;
    AddOnce(frontier.accesses, access);
    return frontier.accesses.size() > kLongestFrontier;
  };
  if (WalkUp(port, exposing_only, note, lasting_origins)) return {.too_long = true};
  for (const Port origin : lasting_origins) {
    AddOnce(frontier.lasting_origins, origin);
    if (frontier.lasting_origins.size() > kLongestFrontier) return {.too_long = true};
  }
  return frontier;
}

void Frontiers::BeforeDeletion(NodeId copy) {
  stores_.BeforeDeletion(copy);
  for (; !by_rank_.empty() && by_rank_.top().first >= analysis_.order.rank(copy); by_rank_.pop()) {
    for (Table& table : tables_) table.erase(by_rank_.top().second);
  }
  const Port result{copy, 0};
  merged_ = graph_.source({copy, 0});
  merged_exposed_at_ =
      analysis_.aliases.exposing_uses(result).empty()
          ? std::max(exposed_at_[symbols_.SymbolOf(merged_)], exposed_at_[symbols_.SymbolOf(result)])
          : ++clock_;
}

void Frontiers::AfterDeletion() { exposed_at_[symbols_.SymbolOf(merged_)] = merged_exposed_at_; }

void Frontiers::ForgetAll() {
  stores_.ForgetAll();
  tables_ = {Table(), Table()};
  by_rank_ = {};
}

}  // namespace copyproof::maximal
