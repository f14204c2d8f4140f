// Runs copyproof's checks of itself without libFuzzer (docs/fuzzing.md). It is for developers and
// scripts/nightly, and is not installed.
#include <chrono>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include "fuzz/checks/checks.h"
#include "fuzz/generate/exhaustive.h"
#include "graph/formats/bytes/files.h"
#include "graph/formats/notation.h"

namespace copyproof::checks {
namespace {

template <typename T>
T OrThrow(Expected<T> result) {
  if (!result) throw std::runtime_error(result.error().message);
  if constexpr (!std::is_void_v<T>) return *std::move(result);
}

class Selfcheck {
 public:
  void Describe(CLI::App& app) {
    CLI::App* random = AddCommand(app, "random", "Run checks on generated graphs", /*readers=*/false);
    random->add_option("--seed", seed_);
    random->add_option("--seconds", seconds_);
    random->callback([&] { Random(); });

    CLI::App* exhaustive =
        AddCommand(app, "exhaustive", "Run checks on every small graph", /*readers=*/false);
    exhaustive->add_option("--operators", bounds_.operators)->check(CLI::Range(1, 8));
    CLI::Option* full = exhaustive->add_flag("--full-alphabet", bounds_.full_alphabet);
    exhaustive->add_flag("--parts", bounds_.parts)->excludes(full);
    exhaustive->add_flag("--wrapper", bounds_.wrapper);
    exhaustive->add_option("--shard", shard_, "I/N, from 0/N")->delimiter('/');
    exhaustive->callback([&] { Exhaustive(); });

    CLI::App* replay = AddCommand(app, "replay", "Run checks or a reader on files", /*readers=*/true);
    replay->add_option("FILES", files_)->required()->check(CLI::ExistingFile);
    replay->callback([&] { Replay(); });
  }

  int Finish() const {
    fmt::print("{}", TallyLines(harness_.tally()));
    return seen_.empty() ? 0 : 1;
  }

 private:
  CLI::App* AddCommand(CLI::App& app, const std::string& command, const std::string& summary, bool readers) {
    std::set<std::string> names;
    for (const Check& check : AllChecks()) names.insert({std::string(check.name), std::string(check.target)});
    if (readers) names.insert(ReaderTargets().begin(), ReaderTargets().end());
    CLI::App* added = app.add_subcommand(command, summary);
    added->add_option("NAME", name_, "A check, or a target for all its checks")
        ->required()
        ->check(CLI::IsMember(names));
    added->add_option("--findings", findings_, "Reduce each new kind of failure, and save it in this folder");
    added->add_option("--current", current_, "Keep the graph being checked in this file, in case of a crash");
    return added;
  }

  void Random() {
    const auto end = std::chrono::steady_clock::now() + std::chrono::duration<double>(seconds_);
    for (std::uint64_t index = 0; std::chrono::steady_clock::now() < end; ++index) {
      SeededChoices choices(seed_, index);
      RunChecks(ArbitrarySample(choices));
    }
  }

  void Exhaustive() {
    std::tie(bounds_.shard, bounds_.shards) = shard_;
    if (bounds_.shard >= bounds_.shards) throw std::runtime_error("--shard I/N needs I below N");
    ForEachSmallGraph(bounds_, [&](const Graph& graph) { RunChecks(graph); });
  }

  void Replay() {
    for (const std::string& file : files_) {
      const std::string bytes = OrThrow(ReadWholeFile(file));
      if (!ChecksNamed(name_).empty()) {
        RunChecks(SampleFromBytes(bytes));
      } else if (const std::optional<Failure> failure = RunTarget(name_, bytes, harness_)) {
        Report(*failure, [&] { return Finding{name_, bytes, *failure}; });
      }
    }
  }

  void RunChecks(const Graph& sample) {
    if (!current_.empty()) KeepCurrent(sample);
    harness_.Count("graphs");
    for (const Check& check : ChecksNamed(name_)) {
      const std::optional<Failure> failure = check.Run(sample, harness_);
      if (!failure) continue;
      Report(*failure, [&] {
        Harness uncounted;
        return ReduceFailure(check, sample, *failure, uncounted);
      });
    }
  }

  // Overwrites in place and pads with blanks, which is much quicker than making the file anew.
  void KeepCurrent(const Graph& sample) {
    if (!current_file_.is_open()) current_file_.open(current_);
    std::string text = PrintNotation(sample);
    current_size_ = std::max(current_size_, text.size());
    text.resize(current_size_, ' ');
    if (!(current_file_.seekp(0) << text << std::flush)) throw std::runtime_error("cannot write " + current_);
  }

  void Report(const Failure& failure, const std::function<Finding()>& reduce) {
    harness_.Count("failure/" + failure.signature);
    if (!seen_.insert(failure.signature).second) return;
    fmt::print("FAILED {}\n{}\n", failure.signature, findings_.empty() ? failure.detail : "");
    if (findings_.empty() || exists(FindingFolder(findings_, failure.signature) / "report")) return;
    OrThrow(SaveFinding(findings_, reduce()));
  }

  std::string name_;
  std::string findings_;
  std::string current_;
  std::vector<std::string> files_;
  std::uint64_t seed_ = 1;
  double seconds_ = 10;
  SmallGraphs bounds_;
  std::pair<std::uint32_t, std::uint32_t> shard_ = {0, 1};

  Harness harness_;
  std::set<std::string> seen_;
  std::ofstream current_file_;
  std::size_t current_size_ = 0;
};

}  // namespace
}  // namespace copyproof::checks

int main(int argc, char** argv) {
  CLI::App app("Runs copyproof's checks of itself. Exits with 1 if one fails.");
  copyproof::checks::Selfcheck selfcheck;
  selfcheck.Describe(*app.require_subcommand(1));
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  } catch (const std::runtime_error& error) {
    fmt::print(stderr, "selfcheck: {}\n", error.what());
    return 2;
  }
  return selfcheck.Finish();
}
