// Runs each case of corpus/ against the interpreter, the prover and the pass. corpus/README.md has the
// format.
#include <algorithm>
#include <filesystem>
#include <fstream>
#include <map>
#include <set>
#include <sstream>

#include <gtest/gtest.h>

#include <gmock/gmock.h>

#include "graph/formats/io.h"
#include "graph/parts.h"
#include "reference/pass.h"
#include "verifier/interpreter.h"
#include "verifier/prover.h"

namespace copyproof {
namespace {

namespace fs = std::filesystem;
using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;
using Names = std::set<std::string>;

fs::path CorpusFolder() { return fs::path(COPYPROOF_SOURCE_DIR) / "corpus"; }

std::vector<std::string> CaseFiles() {
  std::vector<std::string> files;
  for (const char* folder : {"cases", "examples"}) {
    for (const fs::path path : fs::recursive_directory_iterator(CorpusFolder() / folder)) {
      const bool is_graph = path.extension() == ".graph" || path.extension() == ".txt";
      if (!is_graph || path.stem().extension() == ".after") continue;
      files.push_back(path.lexically_relative(CorpusFolder()).string());
    }
  }
  std::ranges::sort(files);
  return files;
}

std::string CaseName(const testing::TestParamInfo<std::string>& info) {
  std::string name = fs::path(info.param).replace_extension().string();
  std::ranges::replace_if(name, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  return name;
}

// Removes `prefix` from `text` if it is there.
bool Take(std::string& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.erase(0, prefix.size());
  return true;
}

Names ParseList(const std::string& text) {
  Names names;
  std::istringstream in(text == "nothing" ? "" : text);
  for (std::string name; std::getline(in >> std::ws, name, ',');) names.insert(name);
  return names;
}

// "# expect SUBJECT NODE: VALUE", where the node is optional.
struct Expectation {
  std::string subject;
  std::string node;
  std::string value;
};

std::vector<Expectation> ReadExpectations(const fs::path& path) {
  std::vector<Expectation> expectations;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (!Take(line, "# expect")) continue;
    const std::size_t colon = line.find(": ");
    Expectation& expectation = expectations.emplace_back();
    std::istringstream(line.substr(0, colon)) >> expectation.subject >> expectation.node;
    if (colon != std::string::npos) expectation.value = line.substr(colon + 2);
  }
  return expectations;
}

Graph Load(const fs::path& path) {
  Expected<Document> document = ReadFile(path);
  if (!document) throw std::runtime_error(document.error().message);
  return std::move(document->graph);
}

class Corpus : public testing::TestWithParam<std::string> {
 protected:
  Corpus() {
    for (const Expectation& expectation : expectations_) {
      if (expectation.subject == "trips") limits_.max_trips = std::stoul(expectation.value);
    }
  }

  void Check(const Expectation& expectation) {
    const auto& [subject, node, value] = expectation;
    SCOPED_TRACE("expect " + subject + " " + node + ": " + value);
    if (subject == "deleting") return CheckDeletion(node, value);
    if (subject == "after") return CheckAfter(value);
    if (subject == "wrong") return CheckWrong(value);
    if (const auto rules = ParseRuleSet(subject)) return CheckDecisions(*rules, node, value);
    EXPECT_TRUE(subject == "trips" || (subject == "racy" && value == "yes")) << "no such expectation";
  }

  void CheckRaces() {
    if (HasUnknownPart()) return;
    const bool racy = std::ranges::count(expectations_, "racy", &Expectation::subject) > 0;
    EXPECT_EQ(SchedulesDiffer(graph_, limits_), racy);
    EXPECT_EQ(ProofSession(prover_, graph_).FindRace().has_value(), racy);
  }

  void CheckPassIsSound(RuleSet rules) {
    SCOPED_TRACE(ToString(rules));
    Graph graph = graph_;
    ProofSession session(prover_, graph);
    const Judge judge = [&](const Deletion& deletion) {
      return session.Step(deletion).outcome == Outcome::kProved;
    };
    for (const Decision& decision : TensorMoveDeletePass(graph, {.rules = rules, .judge = judge}).RunAll()) {
      EXPECT_NE(decision.fate, Fate::kRejected) << graph.node(decision.copy).name;
    }
    if (!HasUnknownPart()) EXPECT_THAT(Broken(graph), IsEmpty());
  }

  const std::vector<Expectation>& expectations() const { return expectations_; }

 private:
  // The interpreter cannot run such a graph.
  bool HasUnknownPart() const {
    return std::ranges::any_of(graph_.Nodes(),
                               [&](NodeId id) { return graph_.node(id).part && !WindowOf(graph_, id); });
  }

  Names Broken(const Graph& after) const {
    const Enumeration enumeration = Interpret(graph_, after, limits_).value();
    EXPECT_TRUE(enumeration.complete);
    Names names;
    for (const Obligation obligation : enumeration.broken) names.emplace(ToString(obligation));
    return names;
  }

  static void CheckVerdict(const Verdict& verdict, std::string expected) {
    if (Take(expected, "unknown, ")) {
      EXPECT_EQ(ToString(verdict.outcome), "unknown");
      EXPECT_THAT(verdict.reason, HasSubstr(expected));
    } else if (Take(expected, "breaks ")) {
      ASSERT_EQ(ToString(verdict.outcome), "refuted") << verdict.reason;
      EXPECT_THAT(ParseList(expected), Contains(ToString(verdict.counterexample->obligation)));
    } else {
      ASSERT_EQ(expected, "safe") << "no such verdict";
      EXPECT_EQ(ToString(verdict.outcome), "proved") << verdict.reason;
    }
  }

  void CheckPair(const Graph& after, std::string expected) {
    for (Prover* prover : {&prover_, &piecewise_}) {
      const Verdict verdict = prover->Verify(graph_, after).value();
      // Among several deletions, the story of a wrong one tells how it fails alone.
      if (verdict.wrong.empty() || graph_.Nodes().size() == after.Nodes().size() + 1) {
        CheckVerdict(verdict, expected);
      } else {
        EXPECT_EQ(ToString(verdict.outcome), expected.starts_with("breaks") ? "refuted" : "unknown");
      }
    }
    if (expected.starts_with("unknown") || HasUnknownPart()) return;  // The interpreter knows only the model.
    EXPECT_TRUE(expected == "safe" || !Confirm(graph_, after).accepted) << "the checker accepts it";
    EXPECT_EQ(Broken(after), Take(expected, "breaks ") ? ParseList(expected) : Names());
  }

  Graph LoadAfter() const {
    return Load(fs::path(path_).replace_extension(".after" + path_.extension().string()));
  }

  void CheckWrong(const std::string& expected) {
    const Verdict verdict = prover_.Verify(graph_, LoadAfter()).value();
    Names listed;
    for (const auto& [copy, story] : verdict.wrong) {
      listed.insert(story.copy);
      Graph alone = graph_;
      Apply(PlanDeletion(graph_, copy), alone);
      EXPECT_THAT(Broken(alone), Contains(ToString(story.obligation))) << story.copy;
    }
    EXPECT_EQ(listed, ParseList(expected));
  }

  void CheckAfter(std::string expected) {
    const Graph after = LoadAfter();
    if (!Take(expected, "error, ")) return CheckPair(after, expected);
    const Expected<Verdict> verdict = prover_.Verify(graph_, after);
    ASSERT_FALSE(verdict) << "the graphs were compared";
    EXPECT_THAT(verdict.error().message, HasSubstr(expected));
  }

  void CheckDeletion(const std::string& name, const std::string& expected) {
    const NodeId copy = graph_.Find(name);
    ASSERT_NE(copy, kNone) << "no such node";
    const Deletion deletion = PlanDeletion(graph_, copy);
    for (Prover* prover : {&prover_, &piecewise_})
      CheckVerdict(ProofSession(*prover, graph_).Judge(deletion), expected);
    Graph after = graph_;
    Apply(deletion, after);
    CheckPair(after, expected);
  }

  void CheckDecisions(RuleSet rules, const std::string& copy, std::string expected) const {
    Graph graph = graph_;
    Names deleted;
    std::map<std::string, std::string_view> rule_of;
    for (const Decision& decision : TensorMoveDeletePass(graph, {.rules = rules}).RunAll()) {
      const std::string& name = graph.node(decision.copy).name;
      if (decision.fate == Fate::kDeleted) deleted.insert(name);
      rule_of[name] = decision.rule;
    }
    if (copy.empty()) {
      ASSERT_TRUE(Take(expected, "deletes ")) << "no such expectation";
      EXPECT_EQ(deleted, ParseList(expected));
    } else {
      EXPECT_THAT(rule_of, Contains(testing::Pair(copy, expected)));
    }
  }

  fs::path path_ = CorpusFolder() / GetParam();
  Graph graph_ = Load(path_);
  std::vector<Expectation> expectations_ = ReadExpectations(path_);
  InterpreterLimits limits_;
  Prover prover_;
  Prover piecewise_{{.small_cone = 0}};
};

TEST_P(Corpus, Holds) {
  ASSERT_FALSE(expectations().empty()) << "the case expects nothing";
  for (const Expectation& expectation : expectations()) Check(expectation);
  CheckRaces();
  CheckPassIsSound(RuleSet::kBasic);
  CheckPassIsSound(RuleSet::kMaximal);
}

INSTANTIATE_TEST_SUITE_P(, Corpus, testing::ValuesIn(CaseFiles()), CaseName);

}  // namespace
}  // namespace copyproof
