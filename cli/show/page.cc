#include "cli/show/page.h"

#include <fmt/format.h>

#include "cli/show/page_template.h"
#include "cli/show/picture.h"
#include "cli/show/text.h"
#include "graph/formats/bytes/files.h"

namespace copyproof::cli {
namespace {

// Blanks come in few widths, so that `layer9` and `layer10` mostly share a shape.
constexpr std::size_t kBlankStep = 4;

// JSON that cannot end the <script> element around it.
std::string Embedded(const Json& json) { return Replaced(json.Dump(), '<', "\\u003c"); }

std::string_view Tone(Colour colour) {
  if (colour == Colour::kGreen) return "good";
  if (colour == Colour::kYellow) return "mixed";
  return colour == Colour::kRed ? "bad" : "plain";
}

std::vector<std::string_view> SvgElements(std::string_view documents) {
  constexpr std::string_view kEnd = "</svg>";
  std::vector<std::string_view> elements;
  for (std::size_t end = 0; (end = documents.find(kEnd)) != std::string_view::npos;) {
    const std::size_t start = std::min(documents.find("<svg"), end);
    elements.push_back(documents.substr(start, end + kEnd.size() - start));
    documents.remove_prefix(end + kEnd.size());
  }
  return elements;
}

}  // namespace

void Page::AddRow(const Graph& graph, const Buffers& buffers, const PageRow& row) {
  std::vector<std::string> labels;
  const Relabel blank = [&](std::string label) {
    const std::size_t width = (Width(label) + kBlankStep - 1) / kBlankStep * kBlankStep;
    labels.push_back(std::move(label));
    return fmt::format("@{:_<{}}", labels.size() - 1, std::max(width, kBlankStep) - 1);
  };
  const std::string dot =
      DrawScene(graph, buffers, Neighbourhood(graph, buffers, row.copy, row.story, row.proposed), blank);
  if (shapes_.size() < kMostShapes && shapes_.emplace(dot, shapes_.size()).second) dot_ += dot;
  const auto shape = shapes_.find(dot);
  if (shape == shapes_.end()) {
    undrawn_ += row.count == 1 ? 1 : 0;
    labels.clear();
  }

  std::vector<std::string_view> steps;
  for (const Story::Step& step : row.story.steps) steps.emplace_back(step.text);
  std::vector<std::vector<std::string_view>> notes;
  for (const PageRow::Note& note : row.notes) notes.push_back({note.label, note.text});
  std::vector<std::vector<Json>> rulings;
  for (const auto& [deletes, rule] : row.rulings) rulings.push_back({deletes, rule});
  const std::string size = SizeText(row.bytes) + (row.bytes && row.unsized > 0 ? " or more" : "");
  // The copies of a group have its status, types and rulings.
  rows_ += "," + Embedded(row.group ? std::vector<Json>{row.name, row.bytes, size, *row.group}
                                    : std::vector<Json>{row.name, row.bytes, size, Json(), row.status,
                                                        Tone(row.colour), row.types, rulings});
  details_ += Embedded(Json::Object({{"headline", Sentence(row.story.headline)},
                                     {"steps", steps},
                                     {"when", Circumstances(row.story)},
                                     {"notes", notes},
                                     {"shape", shape == shapes_.end() ? Json() : Json(shape->second)},
                                     {"labels", labels}}));
  details_ += '\n';
}

Page::Page(std::string path, std::string title) : path_(std::move(path)), title_(std::move(title)) {
  // In "--html dump.txt", the user has more likely left out the page's name than meant to lose the dump.
  if (const std::string name = LowerCase(path_); !name.ends_with(".html") && !name.ends_with(".htm"))
    throw Stop(fmt::format("--html {}: the page's name must end in .html", path_));
  CheckWritable(path_);
}

void Page::Write(Context& context) const {
  const Expected<std::string> svg = dot_.empty() ? std::string() : RenderSvg(dot_);
  if (!svg || undrawn_ > 0) {
    const std::string omission =
        svg ? fmt::format(
                  "the page has no picture for {}; to draw one, name it to 'copyproof explain --html'",
                  Counted(undrawn_, "copy", "copies"))
            : "the page has no pictures: " + svg.error().message;
    context.Warn(omission);
  }
  std::vector<std::string> warnings;
  for (const std::string& warning : context.warnings()) warnings.push_back("warning: " + Printable(warning));
  const Json head = Json::Object({{"title", title_},
                                  {"summary", summary_},
                                  {"ruleSets", rule_sets_},
                                  {"warnings", warnings},
                                  {"shapes", SvgElements(svg ? std::string_view(*svg) : "")}});

  const std::size_t table = kPageTemplate.find("<!-- table -->");
  const std::size_t details = kPageTemplate.find("<!-- details -->");
  OrStop(StreamAtomically(path_, [&](const Sink& sink) -> Expected<void> {
    sink(kPageTemplate.substr(0, table));
    sink(fmt::format("<script type=\"application/json\" id=\"head\">{}</script>\n", Embedded(head)));
    sink(fmt::format("<script type=\"application/json\" id=\"rows\">[{}]</script>\n",
                     std::string_view(rows_).substr(rows_.empty() ? 0 : 1)));
    sink(kPageTemplate.substr(table, details - table));
    sink(R"(<script type="application/x-ndjson" id="details">)");
    sink(details_);
    sink("</script>");
    sink(kPageTemplate.substr(details));
    return {};
  }));
}

}  // namespace copyproof::cli
