// explain, and the pictures and pages.
#include <csignal>
#include <thread>

#include <fmt/format.h>
#include <unistd.h>

#include "cli/show/page.h"
#include "tests/cli/harness.h"

namespace copyproof::cli {
namespace {

using nlohmann::json;
using testing::AllOf;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::UnorderedElementsAre;

class ExplainTest : public CommandTest {
 protected:
  // What it says of the copy named m.
  static json Explain(std::string_view graph, Words flags = {}) {
    Write("a.graph", graph);
    flags.insert(flags.begin(), {"explain", "a.graph", "m", "--json"});
    const Ran ran = Copyproof(flags);
    EXPECT_EQ(ran.exit, 0) << ran.err;
    return ran.json().at("copies").at(0);
  }

  static std::vector<Words> Edges(std::string_view graph) {
    return Explain(graph).at("remedies").at(0).at("edges").get<std::vector<Words>>();
  }
};

TEST_F(ExplainTest, ListsTheLargestFirstAndEndsWithTotals) {
  const json report = Copyproof({"explain", kExample, "--json"}).json();
  Words rows;
  for (const json& copy : report.at("copies")) {
    rows.push_back(copy.at("name").get<std::string>() + " " + copy.at("verdict").get<std::string>());
  }
  EXPECT_THAT(rows, ElementsAre("k_cache_copy proved", "v_cache_copy refuted", "scores_copy refuted",
                                "q_copy proved", "out_copy proved"));
  EXPECT_EQ(report.at("totals").at("remediable"),
            json({{"copies", 2}, {"bytes", 130 << 20}, {"unsized", 0}}));
  const json& rules = report.at("copies").at(0).at("rules");
  EXPECT_EQ(rules.at("basic").at("fate"), "kept");
  EXPECT_EQ(rules.at("maximal").at("fate"), "deleted");
  EXPECT_NE(rules.at("ge").at("rule"), "");
  EXPECT_THAT(Copyproof({"explain", kExample}).out,
              AllOf(HasSubstr("add the control edge 'max_score' → 'softmax'"),
                    HasSubstr("donate input 3: --option ge.exec.inputReuseMemIndexes=2,3"),
                    ContainsRegex("removable now: +3 copies \\(128.1 MiB\\)")));
}

TEST_F(ExplainTest, TheOptionOfARemedyFreesTheCopy) {
  constexpr std::string_view kCaches = R"(option ge.exec.outputReuseInputMemIndexes "0,0"
      k = Data(0); v = Data(1); a = Scatter(inout k); m = TensorMove(v); b = Scatter(inout m); return a, b)";
  const json copy = Explain(kCaches);
  Words options;
  for (const json& remedy : copy.at("remedies")) options.push_back(remedy.at("option"));
  EXPECT_THAT(options,
              ElementsAre("ge.exec.outputReuseInputMemIndexes=0,0|1,1", "ge.exec.inputReuseMemIndexes=1"));
  for (const std::string& option : options)
    EXPECT_EQ(Explain(kCaches, {"--option", option}).at("verdict"), "proved");
  EXPECT_THAT(Copyproof({"explain", "a.graph"}).out,
              HasSubstr("--option 'ge.exec.outputReuseInputMemIndexes=0,0|1,1'"));
}

TEST_F(ExplainTest, OffersNoPairThatWouldItselfBreakTheGraph) {
  // With the pair, m would be a copy onto itself and could go, but r would then read what w wrote.
  const json copy =
      Explain("x = Data(0); m = TensorMove(x); w = Scatter(inout m); r = Relu(x) after w; return w, r");
  EXPECT_EQ(copy.at("status"), "needed");
  EXPECT_EQ(copy.at("remedies"), json::array());
}

TEST_F(ExplainTest, SaysWhyTheObviousEdgeIsNoRemedy) {
  EXPECT_EQ(Explain("x = Data(0); f = Relu(x); r = Abs(f); m = TensorMove(f); w = Scatter(inout m, f)")
                .at("status"),
            "needed");
  EXPECT_THAT(Copyproof({"explain", "a.graph"}).out,
              HasSubstr("even if you add the control edge 'r' → 'w', 'w' writes a buffer that it has twice"));
}

TEST_F(ExplainTest, OrdersEveryReaderButAddsNoNeedlessEdge) {
  EXPECT_THAT(Edges(R"(x = Data(0); f = Relu(x); a = Abs(f); b = Neg(f); c = Sqrt(f) after b
                       m = TensorMove(f); w = Scatter(inout m); return w)"),
              UnorderedElementsAre(Words{"a", "w"}, Words{"c", "w"}));
}

TEST_F(ExplainTest, OrdersManyReadersAtOnceAndSaysWhenItGivesUp) {
  const auto hub = [](int readers) {
    std::string graph = "x = Data(0); f = Relu(x); m = TensorMove(f); w = Scatter(inout m)\n";
    for (int k = 0; k < readers; ++k) graph += fmt::format("r{} = Abs(f)\n", k);
    return graph;
  };
  EXPECT_EQ(Edges(hub(50)).size(), 50);
  EXPECT_EQ(Explain(hub(260)).at("gave_up"), true);
}

TEST_F(ExplainTest, LiftsEdgesToTheWrappers) {
  EXPECT_THAT(Edges(R"(x = Data(0); f = Relu(x); m = TensorMove(f)
                       c = If(x, f) { a = Data(1); r = Abs(a); return r } { k = Const(); n = Neg(k); return n }
                       p = PartitionedCall(m) { b = Data(0); w = Scatter(inout b); return w }; return p)"),
              ElementsAre(Words{"c", "p"}));
  // Nothing waits for a node of a call's body that has no path to its NetOutput.
  EXPECT_THAT(Edges(R"(x = Data(0); f = Relu(x); m = TensorMove(f); w = Scatter(inout m)
                       p = PartitionedCall(f) { a = Data(0); r = Abs(a); k = Const(); end = return k }; return w)"),
              UnorderedElementsAre(Words{"r", "end"}, Words{"p", "w"}));
}

TEST_F(ExplainTest, CombinesAnEdgeWithADonation) {
  const json remedy = Explain("x = Data(0); r = Relu(x); m = TensorMove(x); w = Scatter(inout m); return r")
                          .at("remedies")
                          .at(0);
  EXPECT_EQ(remedy.at("edges"), json::parse(R"([["r", "w"]])"));
  EXPECT_EQ(remedy.at("donate"), json::array({0}));
}

TEST_F(ExplainTest, TellsNamesakesInOtherBodiesApart) {
  EXPECT_THAT(Edges(R"(x = Data(0); r = Relu(x); w = Abs(r)
                       p = PartitionedCall(w) { a = Data(0); f = Neg(a); r = Relu(f); m = TensorMove(f)
                                                w = Scatter(inout m); return r, w })"),
              ElementsAre(Words{"r", "w"}));
}

TEST_F(ExplainTest, NamesCopiesThatExcludeEachOther) {
  const json copy =
      Explain(R"(x = Data(0); f = Relu(x); m = TensorMove(f); n = TensorMove(f); o = TensorMove(x)
                               r = Abs(o); return m, n, r)");
  EXPECT_EQ(copy.at("verdict"), "proved");
  EXPECT_EQ(copy.at("excludes"), Words{"n"});
}

TEST_F(ExplainTest, ListsAProtectedCopyAsSuch) {
  const json copy = Explain("x = Data(0); f = Relu(x); m = TensorMove(f) pinned; return m");
  EXPECT_EQ(copy.at("status"), "protected");
  EXPECT_EQ(copy.at("bytes"), nullptr);
  EXPECT_THAT(Copyproof({"explain", "a.graph"}).out, HasSubstr("m (unknown size): protected"));
}

TEST_F(ExplainTest, CitesTheEffectThatAVerdictRestsOn) {
  constexpr std::string_view kGraph = "v = Variable(); m = TensorMove(v); s = Reshape(m); u = MyUpdate(s)";
  EXPECT_EQ(Explain(kGraph).at("verdict"), "proved");
  EXPECT_THAT(Copyproof({"explain", "a.graph"}).out,
              HasSubstr("Reshape is a view (built in); MyUpdate only reads (no marker)"));
  Write("my.effects", "# ours\nMyUpdate: inout 0\n");
  const json copy = Explain(kGraph, {"--effects", "my.effects"});
  EXPECT_EQ(copy.at("verdict"), "refuted");
  EXPECT_EQ(copy.at("effects").at(0),
            json({{"type", "MyUpdate"}, {"effect", "in-place"}, {"origin", "my.effects:2"}}));
}

// `layer` with {0} as its number, from 1, and {1} as the number before.
std::string Layers(int count, std::string_view layer) {
  std::string graph;
  for (int k = 1; k <= count; ++k) graph += fmt::format(fmt::runtime(layer), k, k - 1) + "\n";
  return graph;
}

// Each layer has a cache that was not donated, a copy that can go, and two of which either can.
std::string Model(int layers) {
  return "y0 = Data(0)\n" + Layers(layers, R"(
      c{0} = Data({0}); cache{0} = TensorMove(c{0}) -> float[256]; s{0} = Scatter(inout cache{0}, y{1})
      f{0} = MatMul(s{0}); free{0} = TensorMove(f{0}) -> float[4]; g{0} = Softmax(free{0})
      a{0} = TensorMove(g{0}) -> float[2]; w{0} = Scatter(inout a{0}) after b{0}
      b{0} = TensorMove(g{0}) -> float[1]; y{0} = MatMul(w{0}, b{0}))");
}

class GroupTest : public CommandTest {
 protected:
  static Ran Explain(std::string_view graph, Words flags = {}) {
    Write("a.graph", graph);
    flags.insert(flags.begin(), {"explain", "a.graph"});
    return Copyproof(flags);
  }

  static Words Named(std::string_view graph, Words names) {
    names.emplace_back("--json");
    const json report = Explain(graph, names).json();
    Words found;
    for (const json& copy : report.at("copies")) found.push_back(copy.at("name"));
    return found;
  }
};

TEST_F(GroupTest, GivesOneEntryAGroupLargestFirst) {
  const json report = Explain(Model(3), {"--json"}).json();
  EXPECT_EQ(report.at("copies").size(), 12);
  Words groups;
  for (const json& group : report.at("groups")) {
    groups.push_back(group.at("copies").dump());
    EXPECT_EQ(report.at("copies").at(group.at("places").back().get<int>()).at("name"),
              group.at("copies").back());
  }
  EXPECT_THAT(groups, ElementsAre(R"(["cache1","cache2","cache3"])", R"(["free1","free2","free3"])",
                                  R"(["a1","a2","a3"])", R"(["b1","b2","b3"])"));
  EXPECT_THAT(
      Explain(Model(3)).out,
      AllOf(testing::StartsWith("3 copies (3.0 KiB), Data → TensorMove → Scatter: removable with a remedy"),
            Not(HasSubstr("Without 'cache2'"))));
  EXPECT_THAT(Explain(Model(3), {"--all"}).out, HasSubstr("cache2 (1.0 KiB): removable with a remedy"));
  EXPECT_EQ(std::ranges::count(Explain(Model(3)).out, '\n'),
            std::ranges::count(Explain(Model(40)).out, '\n'));
}

TEST_F(GroupTest, LookAlikesWithAnotherFateStandApart) {
  const json groups =
      Explain(Model(3), {"--option", "ge.exec.inputReuseMemIndexes=2", "--json"}).json().at("groups");
  EXPECT_EQ(groups.at(0).at("copies"), (Words{"cache1", "cache3"}));
  EXPECT_EQ(groups.at(0).at("remedy").at("option"), "ge.exec.inputReuseMemIndexes=1,2,3");
  EXPECT_EQ(groups.at(1).at("copies"), Words{"cache2"});
  EXPECT_EQ(groups.at(1).at("status"), "removable");
}

TEST_F(GroupTest, TheCombinedOptionFreesTheWholeGroup) {
  const json remedy = Explain(Model(70), {"--json"}).json().at("groups").at(0).at("remedy");
  EXPECT_EQ(remedy.at("frees").size(), 70);
  const std::string option = remedy.at("option");
  EXPECT_THAT(Explain(Model(70)).out,
              HasSubstr("--option " + option + "\n  frees     all 70, proved together"));
  const Ran optimized =
      Copyproof({"optimize", "a.graph", "-o", "b.graph", "--rules", "maximal", "--option", option, "--json"});
  EXPECT_THAT(optimized.json().at("deleted").get<Words>(),
              testing::IsSupersetOf(remedy.at("frees").get<Words>()));
}

TEST_F(GroupTest, CountsOnlyWhatGoesTogether) {
  const json report = Explain(Model(3), {"--json"}).json();
  EXPECT_EQ(report.at("totals").at("removable").at("copies"), 9);
  EXPECT_EQ(report.at("together").at("saves").at("copies"), 6);
  EXPECT_EQ(report.at("with_remedies").at("saves").at("copies"), 9);
  // No two of these share a buffer but through the one between them, so only a proof of all three objects.
  const json chain =
      Explain(R"(x = Data(0); f = Relu(x); a = TensorMove(f); b = TensorMove(a); c = TensorMove(b)
                                return f, c)",
              {"--json"})
          .json();
  EXPECT_EQ(chain.at("totals").at("removable").at("copies"), 3);
  EXPECT_EQ(chain.at("together").at("frees").size(), 2);
}

TEST_F(GroupTest, LeavesOutTheRemediesOfCopiesThatStay) {
  // Any one writer can have the buffer, once the others have their copies.
  const std::string graph =
      "x = Data(0); f = Relu(x)\n" + Layers(3, "m{0} = TensorMove(f); w{0} = Scatter(inout m{0})");
  const json report = Explain(graph, {"--json"}).json();
  const json& plan = report.at("with_remedies");
  EXPECT_EQ(plan.at("frees"), Words{"m1"});
  EXPECT_THAT(plan.at("edges").get<std::vector<Words>>(),
              UnorderedElementsAre(Words{"m2", "w1"}, Words{"m3", "w1"}));
  EXPECT_THAT(Explain(graph).out, ContainsRegex("frees +1 of the [23], proved together"));
}

TEST_F(GroupTest, CombinesNoEdgesThatCloseACycle) {
  // The remedies are r1 → w1 and r2 → w2.
  const json report =
      Explain(R"(x = Data(0); f1 = Relu(x); f2 = Relu(x); m1 = TensorMove(f1); m2 = TensorMove(f2)
                                 w1 = Scatter(inout m1); w2 = Scatter(inout m2)
                                 r1 = Softmax(f1) after w2; r2 = Softmax(f2) after w1)",
              {"--json"})
          .json();
  EXPECT_EQ(report.at("totals").at("remediable").at("copies"), 2);
  EXPECT_EQ(report.at("with_remedies").at("frees"), Words{"m1"});
  EXPECT_EQ(report.at("with_remedies").at("edges"), json::parse(R"([["r1", "w1"]])"));
}

TEST_F(GroupTest, CombinesHandOversAndEarlierDeletions) {
  const auto remedy = [](std::string_view layer) {
    return Explain("x = Data(0)\n" + Layers(2, layer), {"--copies", "all", "put*", "--json"})
        .json()
        .at("groups")
        .at(0)
        .at("remedy");
  };
  const json handed = remedy("v{0} = Variable(); f{0} = MatMul(x); put{0} = Assign(inout v{0}, f{0})");
  EXPECT_EQ(handed.at("frees"), (Words{"put1", "put2"}));
  EXPECT_EQ(handed.at("hand_overs").at(1), json({{"node", "f2"}, {"result", 0}, {"into", "v2"}}));
  const json later = remedy(
      "v{0} = Variable(); m{0} = TensorMove(v{0}); s{0} = Scatter(inout m{0}); put{0} = Assign(inout v{0}, "
      "s{0})");
  EXPECT_EQ(later.at("frees"), (Words{"put1", "put2"}));
  EXPECT_EQ(later.at("delete"), (Words{"m1", "m2"}));
}

TEST_F(GroupTest, NamesMayBePatterns) {
  EXPECT_THAT(Named(Model(3), {"cache[12]", "f*3", "cache1"}), ElementsAre("cache1", "cache2", "free3"));
  EXPECT_THAT(Explain(Model(3), {"cache*"}).out,
              AllOf(HasSubstr("cache2 (1.0 KiB)"), HasSubstr("donate 3 inputs: --option")));
  constexpr std::string_view kOdd =
      R"(x = Data(0); "m[0]" = TensorMove(x); m0 = TensorMove(x); i = Identity(x))";
  EXPECT_THAT(Named(kOdd, {"m[0]"}), ElementsAre("m[0]"));
  const Ran none = Explain(kOdd, {"m0", "x*"});
  EXPECT_EQ(none.exit, 2);
  EXPECT_THAT(none.err, HasSubstr("no TensorMove copy matches the pattern 'x*'\n"));
  EXPECT_THAT(Explain(kOdd, {"i*"}).err, HasSubstr("add --copies all"));
}

using ParallelExplainTest = GroupTest;

TEST_F(ParallelExplainTest, JobsChangeNoOutput) {
  const std::string graph = Model(64);  // Four provers share its copies.
  for (const char* form : {"--json", "--all"}) {
    const Ran one = Explain(graph, {form, "-j", "1"});
    const Ran three = Explain(graph, {form, "-j", "3"});
    EXPECT_EQ(three.exit, 0) << three.err;
    EXPECT_THAT(one.out, HasSubstr("cache64"));
    EXPECT_EQ(one.out, three.out);
    EXPECT_EQ(one.err, three.err);
  }
}

TEST_F(ParallelExplainTest, JobsChangeNoDumpedQuery) {
  EXPECT_EQ(Explain(Model(16), {"--dump-smt", "one", "-j", "1"}).exit, 0);
  EXPECT_EQ(Explain(Model(16), {"--dump-smt", "three", "-j", "3"}).exit, 0);
  ASSERT_THAT(Listing("one"), AllOf(Not(testing::IsEmpty()), Listing("three")));
  for (const std::string& name : Listing("one"))
    EXPECT_EQ(Read("one/" + name), Read("three/" + name)) << name;
}

class InterruptTest : public CommandTest {
 protected:
  // Returns when it is among the first few of thousands of copies, as its queries show.
  static pid_t StartExplaining(const std::string& flag) {
    Write("a.graph", Model(1000));
    const pid_t child =
        Start({COPYPROOF_BINARY, "explain", "a.graph", "--no-memo", "--dump-smt", "queries", flag});
    while (!std::filesystem::exists("queries/query-000050.smt2") && Read("../err").empty())
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    return child;
  }
};

TEST_F(InterruptTest, PrintsWhatItHas) {
  const pid_t child = StartExplaining("--html=a.html");
  kill(child, SIGINT);
  const Ran ran = Await(child);
  EXPECT_EQ(ran.exit, 128 + SIGINT);
  EXPECT_THAT(ran.out,
              AllOf(HasSubstr("Without 'cache1'"), ContainsRegex("partial: it covers [0-9]+ of 4000 copies"),
                    Not(HasSubstr("Proved to go together"))));
  EXPECT_THAT(Read("a.html"), HasSubstr("interrupted: the report is partial"));
}

TEST_F(InterruptTest, StillGivesOneJsonObject) {
  const pid_t child = StartExplaining("--json");
  kill(child, SIGTERM);
  const Ran ran = Await(child);
  EXPECT_EQ(ran.exit, 128 + SIGTERM);
  EXPECT_EQ(ran.json().at("partial"), true);
  EXPECT_EQ(ran.json().at("copies").at(0).at("status"), "remediable");
}

constexpr std::string_view kHostileName = R"-(</script><img src=x onerror="alert(1)"><!-- &lt; \N ]]>)-";
constexpr std::string_view kHostileGraph = R"-(x = Data(0); f = Transpose(x); r = Relu(f)
    "</script><img src=x onerror=\"alert(1)\"><!-- &lt; \\N ]]>" = TensorMove(f) -> float[1]
    w = Scatter(inout "</script><img src=x onerror=\"alert(1)\"><!-- &lt; \\N ]]>"); return r, w)-";

class PictureTest : public CommandTest {
 protected:
  // Opens the page in a browser, runs `script` in it, and gives what that returns.
  static json Browse(const std::string& page, std::string_view script) {
    Write("probed.html", Read(page) + fmt::format(R"(<script>onload = () => {{
        const all = (selector) => [...document.querySelectorAll(selector)];
        const texts = (selector) => all(selector).map((node) => node.textContent);
        const bytes = new TextEncoder().encode(JSON.stringify((() => {{ {} }})()));
        document.documentElement.textContent = `RESULT [${{bytes}}]`; }}</script>)",
                                                  script));
    const std::string here = std::filesystem::current_path();
    Words words = {"chromium",
                   "--headless",
                   "--disable-gpu",
                   "--disable-quic",
                   "--no-first-run",
                   "--disable-background-networking",
                   "--disable-component-update",
                   "--disable-sync",
                   "--user-data-dir=" + here + "/profile",
                   "--dump-dom",
                   "file://" + here + "/probed.html"};
    if (geteuid() == 0) words.emplace_back("--no-sandbox");
    const std::string dom = RunProgram(words).out;
    const std::size_t start = dom.find("RESULT ") + 7;
    return json::parse(
        json::parse(dom.substr(start, dom.find(']', start) + 1 - start)).get<std::vector<std::uint8_t>>());
  }
};

TEST_F(PictureTest, DrawsBodiesAsClustersAndBuffersByColour) {
  Write("a.graph", R"(x = Data(0); v = Reshape(x); m = TensorMove(v)
                      c = If(x, m) { a = Data(1); return a } { b = Data(1); return b }; return c)");
  ASSERT_EQ(Copyproof({"convert", "a.graph", "-o", "a.dot"}).exit, 0);
  const std::string dot = Read("a.dot");
  const auto fill = [&](std::string_view name) {
    return dot.substr(dot.rfind("fillcolor", dot.find(fmt::format("<b>{}</b>", name))), 19);
  };
  EXPECT_EQ(fill("x"), fill("v"));
  EXPECT_EQ(fill("m"), fill("b"));
  EXPECT_NE(fill("x"), fill("m"));
  ASSERT_EQ(Copyproof({"convert", "a.graph", "-o", "a.svg"}).exit, 0);
  EXPECT_THAT(Read("a.svg"),
              AllOf(HasSubstr("class=\"cluster\""), HasSubstr(">then of c<"), HasSubstr(">else of c<")));
}

TEST_F(PictureTest, APageStaysSmallHoweverDeepTheCopyLies) {
  std::string graph = "x = Data(0); ";
  for (int k = 0; k < 500; ++k) graph += "p = PartitionedCall(x) { x = Data(0); ";
  Write("a.graph", graph + "m = TensorMove(x)" + std::string(500, '}'));
  EXPECT_EQ(Copyproof({"explain", "a.graph", "--html", "a.html"}).err, "");
  EXPECT_THAT(Read("a.html"), HasSubstr("cluster"));
  EXPECT_LT(Read("a.html").size(), 50000);
}

TEST_F(PictureTest, SaysHowManyCopiesGotNoPicture) {
  std::string graph;
  for (std::size_t k = 0; k < Page::kMostShapes + 2; ++k) {
    // Names of these lengths make every neighbourhood a shape of its own.
    const auto name = [&](char letter, std::size_t size) {
      return fmt::format("{0}{1:0{2}}", letter, k, 3 + 4 * (size % 7));
    };
    graph += fmt::format("{0} = Const(); {1} = TensorMove({0}); {2} = Relu({1})\n", name('c', k),
                         name('m', k / 7), name('r', k / 49));
  }
  Write("a.graph", graph);
  EXPECT_THAT(Copyproof({"explain", "a.graph", "--html", "a.html"}).err,
              HasSubstr("no picture for 2 copies"));
  EXPECT_THAT(Read("a.html"), HasSubstr("no picture for 2 copies"));
}

TEST_F(PictureTest, NamesStayTextInSvg) {
  Write("a.graph", R"("<a href=\"x\">&lt;\\N\x01\xff" = Data(0))");
  ASSERT_EQ(Copyproof({"convert", "a.graph", "-o", "a.svg"}).exit, 0);
  EXPECT_THAT(Read("a.svg"), HasSubstr(R"(>&lt;a href=&quot;x&quot;&gt;&amp;lt;\N\x01\xff</text>)"));
}

TEST_F(PictureTest, SaysWhenGraphvizIsMissing) {
  const Ran svg = RunProgram({"env", "PATH=.", COPYPROOF_BINARY, "convert", kExample, "-o", "a.svg"});
  EXPECT_EQ(svg.exit, 2);
  EXPECT_THAT(svg.err, HasSubstr("install Graphviz"));
  const Ran page = RunProgram({"env", "PATH=.", COPYPROOF_BINARY, "explain", kExample, "--html", "a.html"});
  EXPECT_EQ(page.exit, 0);
  EXPECT_THAT(page.err, HasSubstr("the page has no pictures"));
  EXPECT_THAT(Listing(), ElementsAre("a.html"));
}

TEST_F(PictureTest, ThePageSortsFiltersAndDrawsEachCopy) {
  if (!Installed("chromium")) GTEST_SKIP() << "chromium is not installed";
  // More copies than the page lists at once, or has shapes for.
  std::string graph = Read(kExample) + "\nw0 = Const()\n";
  for (std::size_t k = 1; k <= Page::kMostShapes + 50; ++k) {
    graph +=
        fmt::format("f{0} = Relu(w{1}); z{0} = TensorMove(f{0}); w{0} = Scatter(inout z{0})\n", k, k - 1);
  }
  Write("a.graph", graph);
  EXPECT_EQ(Copyproof({"explain", "a.graph", "--html", "a.html"}).err, "");
  const json seen = Browse("a.html", R"(
      const names = () => all("tbody td:first-child").map((cell) => cell.firstChild.data);
      const click = (name) => all("tbody tr")[names().indexOf(name)].click();
      const filter = (value) => Object.assign(all("#filter")[0], {value}).dispatchEvent(new Event("input"));
      const seen = {closed: names(), headings: texts("th")};
      click("scores_copy");
      Object.assign(seen, {steps: texts("li"), drawn: texts("svg text")});
      click("z1 and 298 more");
      seen.opened = names().slice(6);
      all(".more")[0].click();
      seen.more = names().length;
      all("#keepers button")[1].click();
      seen.kept_by_ge = names();
      all("#keepers button")[1].click();
      all("th")[0].click();
      all("th")[0].click();
      seen.last = names()[0];
      seen.found = ["ge-input", "split → ", "'softmax' writes other", "Z299"].map((text) => (filter(text), names()));
      return {...seen, far: texts("svg text")};)");
  EXPECT_THAT(seen.at("closed").get<Words>(), ElementsAre("k_cache_copy", "v_cache_copy", "scores_copy",
                                                          "q_copy", "out_copy", "z1 and 298 more", "z300"));
  EXPECT_EQ(seen.at("headings"), (Words{"Copy", "Size", "Status", "basic", "ge", "maximal"}));
  EXPECT_EQ(seen.at("opened").at(1), "z2");
  EXPECT_EQ(seen.at("opened").at(10), "Show more (289 left)");
  EXPECT_EQ(seen.at("more"), 218);
  EXPECT_EQ(seen.at("kept_by_ge"), Words{"v_cache_copy"});
  EXPECT_EQ(seen.at("steps").at(1), "'softmax' writes other contents in its place");
  EXPECT_THAT(seen.at("drawn").get<Words>(),
              testing::IsSupersetOf({"scores_copy", "max_score", "1", "2", "3"}));
  EXPECT_THAT(seen.at("drawn").get<Words>(), Not(testing::Contains("hidden")));
  EXPECT_EQ(seen.at("last"), "z300");
  EXPECT_EQ(seen.at("found"), json::parse(R"-([["v_cache_copy"], ["q_copy"], ["scores_copy"],
                                               ["z1 and 298 more (1 found)", "z299"]])-"));
  EXPECT_THAT(seen.at("far").get<Words>(), testing::IsSupersetOf({"f299", "z299", "w299"}));
}

TEST_F(PictureTest, NamesStayTextInThePage) {
  if (!Installed("chromium")) GTEST_SKIP() << "chromium is not installed";
  Write("<i>.graph", kHostileGraph);
  Write("b.graph", kUnguarded);
  EXPECT_EQ(Copyproof({"verify", "<i>.graph", "b.graph", "--html", "a.html"}).exit, 1);
  const json seen = Browse("a.html", R"(
      return {cells: texts("td"), title: texts("h1")[0], injected: all("img, i").length, drawn: texts("svg text")};)");
  EXPECT_THAT(seen.at("cells").get<Words>(), ElementsAre(kHostileName, "4 B", "refuted"));
  EXPECT_EQ(seen.at("title"), "<i>.graph → b.graph");
  EXPECT_EQ(seen.at("injected"), 0);
  EXPECT_THAT(seen.at("drawn").get<Words>(), testing::Contains(testing::StartsWith("</script><img")));
}

}  // namespace
}  // namespace copyproof::cli
