// One self-contained HTML page: a table of copies, and for each its story and a picture of its neighbourhood.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "cli/console.h"
#include "cli/context.h"
#include "cli/show/scene.h"
#include "cli/show/story.h"

namespace copyproof::cli {

// All its text is `Printable`.
struct PageRow {
  struct Note {
    std::string label;
    std::string text;
  };
  struct Ruling {
    bool deletes = false;
    std::string_view rule;
  };

  std::string name;  // As `Title` gives it.
  NodeId copy = kNone;
  std::optional<std::uint64_t> bytes;
  std::string status;
  Colour colour = Colour::kFaint;
  Story story;
  std::vector<Note> notes;
  std::vector<ControlEdge> proposed;
  std::string types;            // Of the copy and its neighbours.
  std::vector<Ruling> rulings;  // One for each of the page's rule sets.
  // A group's row tells of its first copy, and has the bytes of all but the `unsized`.
  std::size_t count = 1;
  std::size_t unsized = 0;
  std::optional<std::size_t> group;  // For one of those copies: the place of that row, which comes before it.
};

// A model's layers repeat, so Graphviz lays out each shape of neighbourhood once, with blanks for the names,
// and the browser fills them in. That also keeps users' text away from every parser but JSON's.
class Page {
 public:
  // Rows whose neighbourhood has yet another shape get no picture, and say so. Add the weightiest first.
  static constexpr std::size_t kMostShapes = 250;

  // Stops if it clearly cannot be written to `path`, so make it before the work.
  Page(std::string path, std::string title);

  void AddSummary(std::string line) { summary_.push_back(std::move(line)); }
  void AddRuleSet(std::string_view name) { rule_sets_.emplace_back(name); }  // As a column.
  void AddRow(const Graph& graph, const Buffers& buffers, const PageRow& row);

  // With all the warnings so far. If Graphviz fails, warns and writes the page without pictures.
  void Write(Context& context) const;

 private:
  // A closed pipe, as after `| head`, ends the process only once the page is written.
  BlockedSignals broken_pipe_{SignalSet({SIGPIPE})};
  std::string path_;
  std::string title_;
  std::vector<std::string> summary_;
  std::vector<std::string> rule_sets_;
  std::string rows_;     // JSON lists, each after a comma.
  std::string details_;  // A line of JSON for each row, which the page parses only when it is shown.
  std::string dot_;
  std::unordered_map<std::string, std::size_t> shapes_;
  std::size_t undrawn_ = 0;
};

}  // namespace copyproof::cli
