// One first graph, and the verdicts on what became of it.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "cli/context.h"
#include "cli/show/judgement.h"

namespace copyproof::cli {

// It only warns, so with a quiet context any thread may make one. Its functions `Stop` on bad input.
class Trial {
 public:
  struct Result {
    std::string path;
    Judgement judgement;
  };

  Trial(Context& context, Progress& progress) : Trial(context, context, progress) {}
  // `of_before` gets the warnings about the first graph.
  Trial(Context& of_before, Context& context, Progress& progress)
      : of_before_(of_before), context_(context), progress_(progress) {}

  void ReadBefore(const std::string& path);
  // `settings` is told whether either file is GE's.
  void Judge(const std::string& path, const std::function<ProverSettings(bool)>& settings);

  const std::string& before_path() const { return before_path_; }  // Empty until reading begins.
  bool has_read_before() const { return names_.has_value(); }
  const Reuse& reuse() const { return before_.graph.reuse(); }
  const NameIndex& names() const { return *names_; }
  const std::vector<Result>& results() const { return results_; }
  ProverStatistics statistics() const { return prover_ ? prover_->statistics() : ProverStatistics(); }

 private:
  Context& of_before_;
  Context& context_;
  Progress& progress_;
  std::string before_path_;
  Document before_;
  std::optional<NameIndex> names_;
  std::optional<Prover> prover_;  // Its own, so that no answer depends on which job had which trial.
  std::vector<Result> results_;
};

}  // namespace copyproof::cli
