// What `explain` tells of one copy, or of one group of them.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "cli/show/json.h"
#include "cli/show/page.h"
#include "explain/explanation.h"

namespace copyproof::cli {

struct StatusWords {
  std::string_view key;
  std::string_view title;
  Colour colour;
};

const StatusWords& WordsFor(explain::Status status);

PageRow CopyRow(const explain::ExplainedCopy& entry, const NameIndex& names);
// Its first copy's row, with the size and the remedy of them all. `most` is as for `PlanText`.
PageRow GroupRow(const explain::Explanation& explanation, const explain::Group& group, const NameIndex& names,
                 std::size_t most);

Json CopyJson(const explain::ExplainedCopy& entry, const NameIndex& names);
Json GroupJson(const explain::Explanation& explanation, const explain::Group& group, const Graph& graph);

}  // namespace copyproof::cli
