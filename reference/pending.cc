// Lets programs link while the rule sets are being written.
#include "reference/rules.h"

namespace copyproof {

std::unique_ptr<Rules> MakeMaximalRules(const Graph& graph, const SymbolTable& symbols, bool) {
  return MakeBasicRules(graph, symbols);
}

}  // namespace copyproof
