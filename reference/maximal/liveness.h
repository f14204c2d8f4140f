// Whether what a step reads can make any difference.
#pragma once

#include "reference/maximal/access.h"

namespace copyproof::maximal {

class Liveness {
 public:
  explicit Liveness(Analysis& analysis) : analysis_(analysis), walker_(analysis) {}

  // False for what is no read; for the end of the run at a donated or paired input; and for a copy or a
  // copy-back whose contents reach, through any number of others, nothing that an obligation looks at:
  //   m = TensorMove(f); w = Scale(inout m); unused = Identity(f) after w
  bool Matters(const Access& access);

 private:
  bool MattersAtOnce(const Access& access) const;
  bool AnyReadOfCopy(const Access& copy_read, const AccessVisitor& visit);

  Analysis& analysis_;
  AccessWalker walker_;
};

}  // namespace copyproof::maximal
