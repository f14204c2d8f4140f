// The pass under test, in each of its forms.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "fuzz/differential/wait_limit.h"
#include "graph/error.h"
#include "graph/formats/io.h"
#include "reference/pass.h"
#include "verifier/verdict.h"

namespace copyproof {

enum class TrialKind : std::uint8_t {
  kProved,
  kWrongDeletion,
  kCrash,
  kHang,
  kUnreadable,
  kUnknown,
  kSkipped,      // The graph is outside the pass's contract.
  kWrongResult,  // It is proved, and yet a real run of it goes wrong.
  kInsertion,    // Only the copies that the pass inserts are refuted.
  kOddity,       // The pass gives an error, but not once the graph's oddities are mended.
};

std::string_view ToString(TrialKind kind);  // "proved", "wrong-deletion" and so on.

// What one call of a pass gave.
struct PassResult {
  std::optional<Graph> after;            // Finished.
  TrialKind kind = TrialKind::kSkipped;  // Without `after`: why there is none.
  std::string cause;                     // For a crash or unreadable output, such as "SIGSEGV" or "nothing".
  std::string detail;                    // The same as a clause.
  std::string log;                       // The end of what the pass printed.
  std::string output;                    // The start of an output that could not be read.
  std::map<std::string, std::string> kept;  // If the pass says: its reason for keeping a copy, by name.
  // If the pass says: the label of the rule that deleted a copy, by name. "*" stands for all others.
  std::map<std::string, std::string> deleted;
  std::optional<Graph> first;  // Finished. If the pass gives one, `after` is judged against it.
};

// What a pass says of itself.
struct Contract {
  std::set<Obligation> waived;  // It does not promise these.
  bool runs_for_real = false;   // It answers `Subject::RunForReal`.
};

// What came of compiling a graph with the pass and running it, against reference values.
struct RealRun {
  enum class Kind : std::uint8_t { kNotRun, kAgrees, kDiffers } kind = Kind::kNotRun;
  std::string detail;                        // The difference, or why it was not run.
  std::map<std::string, std::string> files;  // A reproducer and a report, by file name.
  bool differs() const { return kind == Kind::kDiffers; }
};

// One job uses one, a call at a time.
class Subject {
 public:
  virtual ~Subject() = default;
  // An error ends the run: the pass cannot be started at all, or the disk is full. A call that the limit's
  // token stops counts as skipped.
  virtual Expected<PassResult> Run(const Document& before, const WaitLimit& limit) = 0;
  virtual Contract contract() const { return {}; }  // Asked only after a call of `Run`.
  virtual Expected<RealRun> RunForReal(const Document& /*before*/, const WaitLimit& /*limit*/) {
    return RealRun();
  }
};

using SubjectFactory = std::function<std::unique_ptr<Subject>()>;

// A pass linked into this process, which edits the graph that it is given. Several jobs call it at once. An
// exception counts as a crash; a signal or an endless loop is the whole process's.
SubjectFactory InProcess(std::function<void(Graph&)> pass);

// One of our rule sets, with no judge. `ge` skips the graphs that GE's set-up would change.
SubjectFactory RuleSetSubject(RuleSet rules);

// A program that is started for each graph. Its words may hold {in}, {out} and {options}.
SubjectFactory CommandSubject(std::vector<std::string> command, Format format);

// A program that serves many graphs, by the protocol of docs/differential.md.
SubjectFactory WorkerSubject(std::vector<std::string> command, Format format);

}  // namespace copyproof
