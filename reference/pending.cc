// Lets programs link while the rule sets are being written. Delete each line with its real one.
#include "reference/rules.h"

namespace copyproof {

std::unique_ptr<Rules> MakeBasicRules(const Graph&) { throw InternalError("no basic rules yet"); }
std::unique_ptr<Rules> MakeMaximalRules(const Graph&, bool) { throw InternalError("no maximal rules yet"); }

}  // namespace copyproof
