// Holds the prover, the checker and `maximal` against the graphs of corpus/labelled/, which come on standard
// input, and prints the tables of docs/proofs.md and docs/rules.md. Exits with 1 on a wrong verdict.
#include <exception>
#include <iostream>
#include <map>
#include <set>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "reference/pass.h"
#include "tests/parse.h"
#include "verifier/prover.h"

namespace copyproof {
namespace {

using Obligations = std::set<std::string>;

struct Case {
  std::string id;
  std::string graph;
  bool racy = false;
  bool loops = false;
  std::map<std::string, Obligations> deleting_breaks;
  std::set<std::string> greedy_deleted;
};

Case ReadCase(const std::string& line) {
  const nlohmann::json fields = nlohmann::json::parse(line);
  return {fields.at("id"),    fields.at("graph"),           fields.at("racy"),
          fields.at("loops"), fields.at("deleting_breaks"), fields.at("greedy_deleted")};
}

// A label charges each wrong schedule to the first of read, output and state that it breaks. With parts, the
// prover looks at a few places, where only a later one of those may show.
bool Admits(const Graph& graph, const Obligations& breaks, const std::string& broken) {
  const bool follows = (breaks.contains("read") && (broken == "output" || broken == "state")) ||
                       (breaks.contains("output") && broken == "state");
  return breaks.contains(broken) || (graph.has_parts() && follows);
}

struct DeletionRow {
  std::size_t copies = 0, tier_one = 0, tier_two = 0, refuted = 0, unknown = 0, accepted = 0;
};

struct PassRow {
  std::size_t graphs = 0, greedy = 0, deleted = 0, confirmed = 0;
};

class Tables {
 public:
  void Add(const Case& labelled) {
    const Graph graph = test::Parse(labelled.graph);
    for (const auto& [copy, breaks] : labelled.deleting_breaks) DeleteAlone(labelled, graph, copy, breaks);
    RunMaximal(labelled, graph);
  }

  void Print() const {
    fmt::print(
        "| label | copies | proved by tier 1 | proved by tier 2 | refuted | unknown | checker accepts |\n"
        "|---|---:|---:|---:|---:|---:|---:|\n");
    for (const auto& [label, row] : {std::pair{"safe", safe_}, std::pair{"unsafe", unsafe_}}) {
      fmt::print("| {} | {} | {} | {} | {} | {} | {} |\n", label, row.copies, row.tier_one, row.tier_two,
                 row.refuted, row.unknown, row.accepted);
    }
    fmt::print(
        "\n| graphs | greedy search deletes | `maximal` deletes | results that the checker confirms |\n"
        "|---|---:|---:|---:|\n");
    for (const auto& [kind, row] : {std::pair{"free of races", race_free_}, std::pair{"racy", racy_}})
      fmt::print("| {} {} | {} | {} | {} |\n", row.graphs, kind, row.greedy, row.deleted, row.confirmed);
    fmt::print("\nwrong verdicts: {}\n", wrong_);
  }

  bool passed() const { return wrong_ == 0 && race_free_.graphs + racy_.graphs > 0; }

 private:
  void Wrong(const Case& labelled, std::string_view copy, std::string_view what) {
    fmt::print(stderr, "{}: deleting '{}' {}\n", labelled.id, copy, what);
    ++wrong_;
  }

  void DeleteAlone(const Case& labelled, const Graph& graph, const std::string& copy,
                   const Obligations& breaks) {
    const NodeId id = graph.Find(copy);
    if (id == kNone) throw std::invalid_argument(fmt::format("{} has no node '{}'", labelled.id, copy));
    DeletionRow& row = breaks.empty() ? safe_ : unsafe_;
    ++row.copies;

    const std::uint64_t cleared = prover_.statistics().hazard_proofs;
    const Verdict verdict = ProofSession(prover_, graph).Judge(PlanDeletion(graph, id));
    if (verdict.outcome == Outcome::kProved) {
      ++(prover_.statistics().hazard_proofs > cleared ? row.tier_one : row.tier_two);
      if (!breaks.empty()) Wrong(labelled, copy, "is proved, and labelled unsafe");
    } else if (verdict.counterexample) {
      ++row.refuted;
      const std::string broken(ToString(verdict.counterexample->obligation));
      if (!Admits(graph, breaks, broken))
        Wrong(labelled, copy, "breaks " + broken + ", which its label lacks");
    } else {
      ++row.unknown;
      if (!labelled.loops) Wrong(labelled, copy, "is unknown, with no loop: " + verdict.reason);
    }

    if (!Confirm(graph, test::Without(graph, copy)).accepted) return;
    ++row.accepted;
    if (!breaks.empty()) Wrong(labelled, copy, "is accepted by the checker, and labelled unsafe");
  }

  // As in `optimize`, only a proved deletion is made.
  void RunMaximal(const Case& labelled, const Graph& before) {
    PassRow& row = labelled.racy ? racy_ : race_free_;
    ++row.graphs;
    row.greedy += labelled.greedy_deleted.size();

    Graph graph = before;
    ProofSession session(prover_, graph);
    const auto judge = [&](const Deletion& deletion) {
      const Outcome outcome = session.Step(deletion).outcome;
      if (outcome == Outcome::kRefuted)
        Wrong(labelled, graph.node(deletion.copy).name, "is chosen by maximal, and refuted");
      if (outcome == Outcome::kProved) ++row.deleted;
      return outcome == Outcome::kProved;
    };
    TensorMoveDeletePass(graph, {.rules = RuleSet::kMaximal, .judge = judge}).RunAll();
    if (Confirm(before, graph).accepted) ++row.confirmed;
  }

  Prover prover_;
  DeletionRow safe_, unsafe_;
  PassRow race_free_, racy_;
  std::size_t wrong_ = 0;
};

}  // namespace
}  // namespace copyproof

int main() {
  std::size_t number = 0;
  try {
    copyproof::Tables tables;
    for (std::string line; std::getline(std::cin, line);) {
      ++number;
      tables.Add(copyproof::ReadCase(line));
    }
    tables.Print();
    return tables.passed() ? 0 : 1;
  } catch (const std::exception& error) {
    std::cerr << "standard input, line " << number << ": " << error.what() << '\n';
    return 2;
  }
}
