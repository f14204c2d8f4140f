// Copies that put back what is there already.
#pragma once

#include "reference/maximal/access.h"
#include "reference/maximal/merger.h"

namespace copyproof::maximal {

class RestoringCopies {
 public:
  explicit RestoringCopies(Analysis& analysis) : analysis_(analysis), walker_(analysis) {}

  // Whether `write` is a copy or a copy-back that leaves its buffer's contents as they are, in the graph on
  // that side of the deletion. It does if it copies the buffer onto itself; or if its contents were copied
  // out of that buffer, by way of others that nothing writes, and nothing can have written the buffer since:
  //   m = TensorMove(x); l = While(m) { test } { d = Data(0); i = Identity(d); return i }
  bool ChangesNothing(const Access& write, Merger& merger, Side side);

 private:
  bool IsUntouchedCopy(Port origin, Merger& merger, Side side);
  bool IsWrittenBelow(Port port);
  bool MayBeWrittenSince(NodeId snapshot, const Access& write, Merger& merger, Side side);

  Analysis& analysis_;
  AccessWalker walker_;
};

}  // namespace copyproof::maximal
