// Reads all the ops of a GE file on several threads, before the graph is built of them on one.
#pragma once

#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "graph/formats/ge/op_reader.h"

namespace copyproof::formats {

struct OpsReadAhead {
  std::vector<Op> ops;         // One for each span.
  std::vector<OpForms> forms;  // What they point to, by thread.
  std::set<std::string> unknown_names;
};

// The first `root_ops` of `spans` are the root's, and `earlier` is as for `OpReader`. Empty if the ops are
// too few to share out, or if anything is wrong: the caller then reads them one by one, and meets the same
// fault first for any number of jobs.
std::optional<OpsReadAhead> ReadAhead(const Original& original, std::span<const Span> spans,
                                      std::size_t root_ops, const OperatorTable& operators,
                                      const OpForms* earlier, unsigned jobs);

}  // namespace copyproof::formats
