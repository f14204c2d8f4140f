// explain, and the pictures and pages.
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
      const first = () => texts("td")[0];
      const seen = {largest: first(), listed: all("tbody tr").length};
      all("tbody tr")[2].click();
      Object.assign(seen, {steps: texts("li"), drawn: texts("svg text")});
      all("#more")[0].click();
      seen.more = all("tbody tr").length;
      all("th")[0].click();
      all("th")[0].click();
      seen.last = first();
      Object.assign(all("#filter")[0], {value: "Z299"}).dispatchEvent(new Event("input"));
      return {...seen, filtered: all("tbody tr").length, far: texts("svg text")};)");
  EXPECT_EQ(seen.at("largest"), "k_cache_copy");
  EXPECT_EQ(seen.at("listed"), 200);
  EXPECT_EQ(seen.at("more"), 305);
  EXPECT_EQ(seen.at("steps").at(1), "'softmax' writes other contents in its place");
  EXPECT_THAT(seen.at("drawn").get<Words>(),
              testing::IsSupersetOf({"scores_copy", "max_score", "1", "2", "3"}));
  EXPECT_THAT(seen.at("drawn").get<Words>(), Not(testing::Contains("hidden")));
  EXPECT_EQ(seen.at("last"), "z300");
  EXPECT_EQ(seen.at("filtered"), 1);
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
