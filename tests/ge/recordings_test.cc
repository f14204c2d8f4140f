// Holds the `ge` rules, and what docs/ge.md says of the catalogue, to recordings of GE's real pass.
#include <map>
#include <set>
#include <sstream>
#include <string>
#include <vector>

#include <gmock/gmock.h>

#include "graph/formats/bytes/decoding.h"
#include "graph/formats/bytes/files.h"
#include "reference/ge/access.h"
#include "reference/pass.h"
#include "tests/parse.h"
#include "verifier/prover.h"

namespace copyproof {
namespace {

using test::Parse;
using testing::ElementsAre;

// "== NAME WHAT WORD...", and the graph below it.
struct Recording {
  std::string name;
  std::string what;
  std::set<std::string> words;
  std::string graph;
};

std::vector<Recording> ReadRecordings(const std::string& file) {
  std::vector<Recording> recordings;
  std::istringstream lines(
      formats::Decompressed(ReadWholeFile(COPYPROOF_SOURCE_DIR "/corpus/recordings/" + file).value()));
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("== ")) {
      std::istringstream words(line.substr(3));
      Recording& recording = recordings.emplace_back();
      words >> recording.name >> recording.what;
      for (std::string word; words >> word;) recording.words.insert(word);
    } else if (!recordings.empty()) {
      recordings.back().graph += line + "\n";
    }
  }
  return recordings;
}

void ExpectTheSameDecisions(const std::string& file, std::size_t count) {
  const std::vector<Recording> recordings = ReadRecordings(file);
  ASSERT_EQ(recordings.size(), count);
  for (const Recording& recording : recordings) {
    Graph graph = Parse(recording.graph);
    const bool inserts = recording.what == "inserts";
    EXPECT_EQ(ge::AccessClasses(graph).SetUpInsertsCopy(), inserts) << recording.name;
    if (inserts) continue;
    std::set<std::string> deleted;
    for (const Decision& decision : TensorMoveDeletePass(graph, {.rules = RuleSet::kGe}).RunAll()) {
      if (decision.fate == Fate::kDeleted) deleted.insert(graph.node(decision.copy).name);
    }
    EXPECT_EQ(deleted, recording.words) << recording.name;
  }
}

TEST(GeRules, DecideAsTheRealPassDid) { ExpectTheSameDecisions("ge-decisions.txt", 290); }

TEST(GeRules, DecideAsTheRealPassDidOnLayouts) { ExpectTheSameDecisions("ge-layouts.txt.xz", 970); }

TEST(GeCatalogue, OutlivesTheRecordedStages) {
  Prover prover;
  std::map<std::string, Graph> graphs;                  // Of the case at hand, by stage.
  std::map<std::string, std::set<std::string>> broken;  // The cases, by stage.
  for (const Recording& recording : ReadRecordings("ge-stages.txt")) {
    const Graph& graph = graphs[recording.what] = Parse(recording.graph);
    if (recording.what == "before" || recording.what == "early") continue;
    const Verdict verdict =
        prover.Verify(graphs.at(recording.what == "full" ? "early" : "before"), graph).value();
    EXPECT_THAT(recording.words, ElementsAre(ToString(verdict.outcome)))
        << recording.name << " " << recording.what;
    if (verdict.outcome == Outcome::kRefuted) broken[recording.what].insert(recording.name);
  }
  const auto count = [&](const std::string& stage, const std::string& prefix) {
    return std::ranges::count_if(broken[stage],
                                 [&](const std::string& name) { return name.starts_with(prefix); });
  };
  EXPECT_EQ(count("after", "catalogue/"), 13);
  EXPECT_EQ(count("later", "catalogue/"), 12);
  EXPECT_EQ(count("full", "catalogue/"), 9);
  for (const std::string& name : broken["after"]) {
    if (!name.starts_with("catalogue/") || broken["full"].contains(name)) continue;
    EXPECT_GT(count("full", "variant" + name.substr(name.find('/'))), 0) << name;
  }
}

}  // namespace
}  // namespace copyproof
