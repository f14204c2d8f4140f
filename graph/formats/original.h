// What a `Document` remembers of its file, and the readers and writers that fill and use it.
#pragma once

#include <string>
#include <vector>

#include "graph/formats/bytes/files.h"
#include "graph/formats/ge/output_list.h"
#include "graph/formats/io.h"
#include "graph/formats/reading.h"

namespace copyproof {

namespace formats {
struct OpForms;
}

struct Original {
  // A GraphDef of a GE file. Its ops are the nodes of its body, in order, but for a NetOutput that only
  // `outputs` stands for, which comes last.
  struct GeGraph {
    std::string name;
    BodyId body = kNone;  // kNone if no wrapper names it.
    formats::OutputList outputs;
  };

  Format format = Format::kNotation;
  std::string content;  // Decompressed; text is UTF-8, with plain line ends.
  Graph as_read;        // What differs from this has been edited.
  Options file_options;

  std::vector<formats::Span> statements;  // Of the notation, by node id. A wrapper's ends before its bodies.

  std::vector<GeGraph> ge_graphs;
  std::vector<formats::Span> outline;  // Of GE text.
  // They point into `content`. Null if a later file cannot use them.
  std::shared_ptr<const formats::OpForms> op_forms;
  bool bare_graph = false;  // The content is one GraphDef, not a ModelDef.
  bool has_ranks = false;
  bool has_unlifted_attributes = false;
  bool from_om = false;
};

namespace formats {

// These take `original.content`, fill in what their format has of `original` and `document`, and throw
// `BadInput`. `name` is the file's.
void ReadNotation(Original& original, const ReadSettings& settings, Document& document);
void ReadGe(std::string_view name, Original& original, const ReadSettings& settings, Document& document);

// `original` is null, or one that was read from this kind of format and that `graph` is an edit of.
std::string WriteNotation(const Graph& graph, const Options& options, const Original* original);
// Returns warnings, and throws `BadInput`. The options are null where they are to stay as they were.
std::vector<std::string> WriteGe(const Graph& graph, const Options* options, const Original* original,
                                 Format format, const Sink& sink);

}  // namespace formats
}  // namespace copyproof
