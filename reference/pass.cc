#include "reference/pass.h"

#include <algorithm>
#include <utility>

#include "graph/traversal.h"
#include "reference/rules.h"

namespace copyproof {
namespace {

// Null for `ge`, which has symbols of its own.
std::unique_ptr<SymbolTable> SymbolsFor(const Graph& graph, RuleSet rules) {
  return rules == RuleSet::kGe ? nullptr : std::make_unique<SymbolTable>(graph);
}

std::unique_ptr<Rules> MakeRules(const Graph& graph, const SymbolTable* symbols, RuleSet rules,
                                 bool add_edges, bool all_copies) {
  if (rules == RuleSet::kGe) return MakeGeRules(graph);
  return rules == RuleSet::kMaximal ? MakeMaximalRules(graph, *symbols, add_edges, all_copies)
                                    : MakeBasicRules(graph, *symbols);
}

bool TakesAllCopies(const PassSettings& settings) {
  return settings.all_copies && settings.rules == RuleSet::kMaximal;
}

Decision NotVisited(NodeId copy) {
  return {.copy = copy, .rule = "not-visited", .reason = "the rule set's traversal does not reach it"};
}

Decision DecideUnlessProtected(const Graph& graph, Rules& rules, NodeId copy) {
  if (!graph.node(copy).pinned) return rules.Decide(copy);
  return {.copy = copy, .rule = "protected", .reason = "it is marked as not to be deleted"};
}

}  // namespace

std::string_view ToString(Fate fate) {
  if (fate == Fate::kDeleted) return "deleted";
  return fate == Fate::kKept ? "kept" : "rejected";
}

std::string_view ToString(RuleSet rules) {
  if (rules == RuleSet::kBasic) return "basic";
  return rules == RuleSet::kGe ? "ge" : "maximal";
}

std::optional<RuleSet> ParseRuleSet(std::string_view name) {
  for (const RuleSet rules : {RuleSet::kBasic, RuleSet::kGe, RuleSet::kMaximal}) {
    if (ToString(rules) == name) return rules;
  }
  return std::nullopt;
}

TensorMoveDeletePass::TensorMoveDeletePass(Graph& graph, PassSettings settings)
    : graph_(graph), settings_(std::move(settings)) {}

TensorMoveDeletePass::~TensorMoveDeletePass() = default;

void TensorMoveDeletePass::Init() {
  rules_.reset();
  symbols_ = SymbolsFor(graph_, settings_.rules);
  rules_ = MakeRules(graph_, symbols_.get(), settings_.rules, settings_.add_edges, settings_.all_copies);
  rejected_.resize(graph_.node_limit());
}

std::optional<Decision> TensorMoveDeletePass::Run(NodeId node) {
  if (rules_ == nullptr) Init();
  const bool any_copy = TakesAllCopies(settings_) && graph_.contains(node) && IsCopy(graph_.role(node));
  if (!any_copy && !IsTensorMove(graph_, node)) return std::nullopt;
  Decision decision = DecideUnlessProtected(graph_, *rules_, node);
  if (decision.fate == Fate::kDeleted && !rejected_[node]) {
    const Deletion deletion = rules_->Plan(graph_, decision);
    if (!settings_.judge || settings_.judge(deletion)) {
      Delete(deletion);
      return decision;
    }
    rejected_[node] = true;
  }
  if (rejected_[node]) decision.fate = Fate::kRejected;
  return decision;
}

std::vector<Decision> TensorMoveDeletePass::RunAll() {
  if (rules_ == nullptr) Init();
  const std::vector<NodeId> copies = TakesAllCopies(settings_) ? Copies(graph_) : TensorMoves(graph_);
  std::vector<Decision> decisions;
  std::vector<Decision> staying(copies.size());
  rules_->Traverse([&](NodeId node) {
    if (rejected_[node]) return false;
    std::optional<Decision> decision = Run(node);
    if (!decision) return false;
    const bool deleted = decision->fate == Fate::kDeleted;
    if (deleted) {
      decisions.push_back(*std::move(decision));
    } else {
      staying[std::ranges::lower_bound(copies, node) - copies.begin()] = *std::move(decision);
    }
    return deleted;
  });
  for (std::size_t k = 0; k < copies.size(); ++k) {
    if (!graph_.contains(copies[k])) continue;
    if (staying[k].copy != kNone) {
      decisions.push_back(std::move(staying[k]));
    } else if (rejected_[copies[k]]) {
      decisions.push_back(*Run(copies[k]));
    } else {
      decisions.push_back(NotVisited(copies[k]));
    }
  }
  return decisions;
}

const SymbolTable& TensorMoveDeletePass::symbols() {
  if (rules_ == nullptr) Init();
  if (symbols_ == nullptr) symbols_ = std::make_unique<SymbolTable>(graph_);
  return *symbols_;
}

void TensorMoveDeletePass::Delete(const Deletion& deletion) {
  std::vector<Port> sources(graph_.result_count(deletion.copy));
  for (std::uint32_t k = 0; k < sources.size(); ++k) sources[k] = graph_.source({deletion.copy, k});
  rules_->BeforeDeletion(deletion);
  Apply(deletion, graph_);
  if (symbols_ != nullptr) symbols_->FollowDeletion(deletion.copy, sources);
  rules_->AfterDeletion(deletion);
}

DecisionPreview::DecisionPreview(const Graph& graph, RuleSet rules, bool add_edges)
    : graph_(graph),
      symbols_(SymbolsFor(graph, rules)),
      rules_(MakeRules(graph, symbols_.get(), rules, add_edges, true)),
      any_copy_(rules == RuleSet::kMaximal) {}

DecisionPreview::~DecisionPreview() = default;

Decision DecisionPreview::Decide(NodeId copy) const {
  if (!any_copy_ && !IsTensorMove(graph_, copy)) return NotVisited(copy);
  return DecideUnlessProtected(graph_, *rules_, copy);
}

}  // namespace copyproof
