// verify as a gate in CI: --waive, --junit and --sarif.
#include "cli/show/ci_reports.h"
#include "tests/cli/harness.h"

namespace copyproof::cli {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class GateTest : public CommandTest {
 protected:
  void SetUp() override {
    CommandTest::SetUp();
    Write("before.graph", kGuarded);
    Write("after.graph", kUnguarded);
  }

  // What a real XML parser makes of the file. `root` is its root element.
  static std::string FromXml(const std::string& file, const std::string& expression) {
    const Ran ran = RunProgram({"python3", "-X", "utf8", "-c",
                                "import sys, xml.etree.ElementTree as tree\n"
                                "root = tree.parse(sys.argv[1]).getroot()\n"
                                "print(" +
                                    expression + ", end='')",
                                file});
    EXPECT_EQ(ran.err, "");
    return ran.out;
  }
  static json Alerts(const std::string& sarif) { return json::parse(sarif).at("runs").at(0).at("results"); }
};

TEST_F(GateTest, AWaiverIsToldAndHidesNothingElse) {
  Write("pinned.graph", "x = Data(0); f = Relu(x); m = TensorMove(f) pinned; r = Neg(m); return r");
  Write("gone.graph", "x = Data(0); f = Relu(x); r = Neg(f); return r");
  EXPECT_EQ(Copyproof({"verify", "pinned.graph", "gone.graph"}).exit, 1);
  const Ran ran = Copyproof({"verify", "--waive", "protected, layout", "pinned.graph", "gone.graph"});
  EXPECT_EQ(ran.exit, 0);
  EXPECT_THAT(ran.out, HasSubstr("proved: 1 copy deleted with protected and layout waived, otherwise safe"));
  const json report =
      Copyproof({"verify", "pinned.graph", "gone.graph", "--waive=protected", "--json"}).json();
  EXPECT_EQ(report.at("waived"), Words{"protected"});
  EXPECT_EQ(report.at("checked"), false);

  const Ran wrong = Copyproof({"verify", "before.graph", "after.graph", "--waive", "protected"});
  EXPECT_EQ(wrong.exit, 1);
  EXPECT_THAT(wrong.out, HasSubstr("Waived, and so not judged: protected."));
}

TEST_F(GateTest, RefusesAWaiverOfNoObligationOrOfAll) {
  for (const char* list : {"protect", "read,output,state,output-alias,overlap,order,protected,layout"}) {
    const Ran ran = Copyproof({"verify", "before.graph", "after.graph", "--waive", list});
    EXPECT_EQ(ran.exit, 2);
    EXPECT_THAT(ran.err, HasSubstr("--waive"));
  }
}

TEST_F(GateTest, ReportsEachOutcome) {
  const auto verify = [](const std::string& after) {
    return Copyproof({"verify", "before.graph", after, "--junit", "j.xml", "--sarif", "s.sarif"}).exit;
  };
  const std::string totals = "*(root[0].get(key) for key in ('tests', 'failures', 'errors'))";
  EXPECT_EQ(verify("after.graph"), 1);
  EXPECT_EQ(FromXml("j.xml", totals), "1 1 0");
  EXPECT_THAT(FromXml("j.xml", "root.find('.//failure').text"), HasSubstr("without 'm', 'r' reads"));
  const json alert = Alerts(Read("s.sarif")).at(0);
  EXPECT_EQ(alert.at("ruleId"), "read");
  EXPECT_EQ(alert.at("level"), "error");
  EXPECT_EQ(alert.at("/locations/0/physicalLocation/artifactLocation/uri"_json_pointer), "after.graph");

  EXPECT_EQ(verify("before.graph"), 0);
  EXPECT_EQ(FromXml("j.xml", totals), "1 0 0");
  EXPECT_EQ(Alerts(Read("s.sarif")).size(), 0);

  // The green reports must not stay.
  EXPECT_EQ(verify("missing.graph"), 2);
  EXPECT_EQ(FromXml("j.xml", totals), "1 0 1");
  EXPECT_EQ(Alerts(Read("s.sarif")).at(0).at("ruleId"), "not-judged");
}

TEST_F(GateTest, ReportsHoldAnyBytesAsText) {
  std::string all_bytes;
  for (int byte = 0; byte < 256; ++byte) all_bytes += static_cast<char>(byte);
  const std::string markup = "<a b=\"c\">&amp; ]]> {0} [d](e) é";
  std::vector<CiResult> results = {{markup, "/a b/#1.txt", CiResult::Status::kFailed, "read", markup}};
  using enum CiResult::Status;
  for (const CiResult::Status status : {kPassed, kFailed, kUnknown, kSkipped})
    results.push_back({all_bytes, all_bytes, status, all_bytes, all_bytes + "\xef\xbf\xbe\xed\xa0\x80"});

  Write("j.xml", JunitReport("suite", results));
  EXPECT_EQ(FromXml("j.xml", "*(case[0].tag for case in root[0])"),
            "failure system-out failure error skipped");
  EXPECT_EQ(FromXml("j.xml", "root[0][0].get('name'), root[0][0][0].text"), markup + " " + markup);

  const json alerts = Alerts(SarifReport(results));
  ASSERT_EQ(alerts.size(), 3);
  EXPECT_THAT(alerts[0].at("message").at("text").get<std::string>(),
              AllOf(HasSubstr("{{0}}"), Not(HasSubstr("]("))));
  EXPECT_EQ(alerts[0].at("/locations/0/physicalLocation/artifactLocation/uri"_json_pointer),
            "file:///a%20b/%231.txt");
}

TEST_F(GateTest, RefusesABadOutputBeforeTheWork) {
  fs::create_symlink("after.graph", "link.xml");
  Write("own.effects", "Scatter: plain");
  for (const Words& flags : std::vector<Words>{{"--junit", "no/j.xml"},
                                               {"--junit", "."},
                                               {"--junit", ""},
                                               {"--sarif", "-"},
                                               {"--sarif", "./before.graph"},
                                               {"--junit", "link.xml"},
                                               {"--html", "after.graph"},
                                               {"--effects", "own.effects", "--junit", "own.effects"},
                                               {"--junit", "one", "--sarif", "./one"},
                                               {"--html", "one", "--sarif", "one"}}) {
    Words command = {"verify", "before.graph", "after.graph"};
    command.insert(command.end(), flags.begin(), flags.end());
    const Ran ran = Copyproof(command);
    EXPECT_EQ(ran.exit, 2) << flags.back();
    EXPECT_EQ(ran.out, "") << flags.back();
  }
  EXPECT_THAT(Copyproof({"verify", ".", "--each", "--junit", "after.graph"}).err, HasSubstr("would replace"));
  EXPECT_EQ(Read("before.graph"), kGuarded);
  EXPECT_EQ(Read("after.graph"), kUnguarded);
}

}  // namespace
}  // namespace copyproof::cli
