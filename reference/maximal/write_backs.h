// Finds the write-backs that could hide a write from a read.
#pragma once

#include "reference/maximal/access.h"

namespace copyproof::maximal {

class WriteBacks {
 public:
  explicit WriteBacks(Analysis& analysis);

  // Whether `visit` is true of the write of one that is near either access.
  bool AnyNear(const Access& write, const Access& read, const AccessVisitor& visit);

 private:
  Analysis& analysis_;
  AccessWalker walker_;
  bool any_;
};

}  // namespace copyproof::maximal
