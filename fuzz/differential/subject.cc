// The forms of a pass that run in this process.
#include "fuzz/differential/subject.h"

#include <array>
#include <exception>

#include "fuzz/differential/exchange.h"
#include "reference/ge/access.h"

namespace copyproof {
namespace {

using Call = std::function<PassResult(const Graph&)>;

class CalledSubject final : public Subject {
 public:
  explicit CalledSubject(Call call) : call_(std::move(call)) {}

  Expected<PassResult> Run(const Document& before, const WaitLimit&) override {
    try {
      return call_(before.graph);
    } catch (const std::exception& exception) {
      return Thrown(exception.what());
    } catch (...) {
      return Thrown("of unknown type");
    }
  }

 private:
  static PassResult Thrown(const std::string& what) {
    return {
        .kind = TrialKind::kCrash, .cause = "exception", .detail = "the pass threw an exception: " + what};
  }

  Call call_;
};

SubjectFactory Called(Call call) {
  return [call = std::move(call)] { return std::make_unique<CalledSubject>(call); };
}

}  // namespace

std::string_view ToString(TrialKind kind) {
  constexpr std::array<std::string_view, 10> kNames = {
      "proved",  "wrong-deletion", "crash",        "hang",      "unreadable",
      "unknown", "skipped",        "wrong-result", "insertion", "oddity"};
  return kNames.at(static_cast<std::size_t>(kind));
}

SubjectFactory InProcess(std::function<void(Graph&)> pass) {
  return Called([pass = std::move(pass)](const Graph& before) -> PassResult {
    Graph graph = before;
    pass(graph);
    if (const auto finished = graph.Finish(); !finished) return Garbage(finished.error().message);
    return {.after = std::move(graph)};
  });
}

SubjectFactory RuleSetSubject(RuleSet rules) {
  return Called([rules](const Graph& before) -> PassResult {
    if (rules == RuleSet::kGe && ge::AccessClasses(before).SetUpInsertsCopy()) {
      return {.detail = "GE's set-up would put in an Identity first, which the ge rules do not"};
    }
    PassResult result = {.after = before};
    for (const Decision& decision : TensorMoveDeletePass(*result.after, {.rules = rules}).RunAll()) {
      if (decision.fate == Fate::kKept) result.kept.emplace(before.node(decision.copy).name, decision.rule);
    }
    return result;
  });
}

}  // namespace copyproof
