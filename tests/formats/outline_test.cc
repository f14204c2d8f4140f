#include <fmt/format.h>

#include "tests/formats/support.h"

namespace copyproof {
namespace {

// Long enough for the reader to take the ends of graphs and ops from the outline.
std::string Ops(std::string_view between) {
  std::string text;
  for (int k = 0; k < 10; ++k)
    text += fmt::format(R"(op < name: "}}>\"{0}" {1} type: 'Const' output_desc {{ name: '{{"#' }} {2:64}> )",
                        k, between, "");
  return text;
}

TEST(Outline, IsNotMisledByBracketsInStringsAndComments) {
  const std::string text = "# {\ngraph { " + Ops("# } ' >\n") + "}";
  const Document document = Read(text);
  ASSERT_EQ(document.graph.node_limit(), 10);
  EXPECT_EQ(document.graph.node(9).name, "}>\"9");
  EXPECT_EQ(Write(document, Format::kGeText), text);
}

TEST(Outline, LeavesFaultsToTheReader) {
  EXPECT_THAT(ReadError("graph { " + Ops("")), HasSubstr("the '{' of line 1 is never closed"));
  EXPECT_THAT(ReadError("graph { " + Ops("") + "}\n} graph {}"), HasSubstr("in:2: expected a field name"));
  EXPECT_THAT(ReadError("graph { " + Ops("") + "}\n! \"\n"), HasSubstr("in:2: expected a field name"));
  EXPECT_THAT(ReadError("graph { " + Ops("") + "\n\"\n}"), HasSubstr("in:2: a string is cut short"));
}

}  // namespace
}  // namespace copyproof
