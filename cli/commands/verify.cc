#include <algorithm>
#include <filesystem>
#include <optional>

#include <fmt/format.h>

#include "cli/commands/commands.h"
#include "cli/commands/dump_folder.h"
#include "cli/commands/proof_flags.h"
#include "cli/show/assumptions.h"
#include "cli/show/page.h"
#include "cli/show/story.h"
#include "cli/show/summary.h"
#include "cli/show/text.h"
#include "explain/rewiring.h"
#include "graph/traversal.h"
#include "verifier/matching.h"

namespace copyproof::cli {
namespace {

namespace fs = std::filesystem;

struct Judgement {
  Verdict verdict;
  std::vector<NodeId> deleted;        // Copies of the first graph,
  std::vector<std::string> inserted;  // and of the second.
  std::optional<Rewiring> rewiring;
};

std::vector<NodeId> UnmatchedCopies(const Graph& graph, const std::vector<NodeId>& counterparts) {
  std::vector<NodeId> copies = graph.Nodes();
  std::erase_if(copies,
                [&](NodeId id) { return graph.role(id) != Role::kCopy || counterparts[id] != kNone; });
  return copies;
}

// Two spellings of one set of donations or pairs are the same.
bool SameOption(std::string_view key, const std::string& a, const std::string& b) {
  const Expected<Reuse> first = Reuse::Parse({{std::string(key), a}});
  const Expected<Reuse> second = Reuse::Parse({{std::string(key), b}});
  return first && second && *first == *second;
}

// Both graphs are judged under the first one's options. A proof would say nothing of a second graph that is
// compiled under others.
Expected<void> CheckSameOptions(const Document& before, const Document& after, const Options& overrides) {
  if (!before.file_options || !after.file_options) return {};
  for (const std::string_view key : {kDonateOption, kPairOption}) {
    const auto value_in = [&](const Options& options) {
      const auto found = options.find(key);
      return found == options.end() ? "" : found->second;
    };
    const std::string first = value_in(*before.file_options);
    const std::string second = value_in(*after.file_options);
    if (overrides.contains(key) || SameOption(key, first, second)) continue;
    const auto shown = [](const std::string& value) {
      constexpr std::size_t kWidestValue = 60;
      return value.empty() ? "not set" : "'" + Shortened(Printable(value), kWidestValue) + "'";
    };
    return Fail(fmt::format(
        "its option {0} is {1}, and the first graph's is {2}; say which holds with --option {0}=VALUE", key,
        shown(second), shown(first)));
  }
  return {};
}

Colour ColourOf(Outcome outcome) {
  if (outcome == Outcome::kProved) return Colour::kGreen;
  return outcome == Outcome::kRefuted ? Colour::kRed : Colour::kYellow;
}

// A refutation outweighs an error, and that an unknown: none may hide behind a milder one.
Exit Worst(Exit a, Exit b) {
  constexpr std::array kOrder = {Exit::kSuccess, Exit::kUnknown, Exit::kError, Exit::kRefuted};
  return std::ranges::find(kOrder, a) < std::ranges::find(kOrder, b) ? b : a;
}

// Follows the outcome's word.
std::string Findings(const Judgement& judgement, const NameIndex& before) {
  if (judgement.verdict.outcome != Outcome::kProved) {
    return VerdictText(judgement.verdict, before, judgement.rewiring)
        .substr(ToString(judgement.verdict.outcome).size());
  }
  const std::string meaning = AssumesRace(AssumptionsOf(judgement.verdict))
                                  ? fmt::format("but {}: the first graph has a race", kOnlyNoWorse)
                                  : "safe for all inputs, schedules, branches and trip counts";
  return fmt::format(
      ": {} deleted{}, {}\n", Counted(judgement.deleted.size(), "copy", "copies"),
      judgement.inserted.empty() ? "" : fmt::format(" and {} inserted", judgement.inserted.size()), meaning);
}

// A graph, and where it came from.
struct Input {
  std::string path;
  Document document;
};

Expected<Input> ReadBefore(const fs::path& path, Context& context) {
  return context.Read(path).map([&](Document document) {
    WarnOfMissingOptions(document, path.string(), context);
    return Input{path.string(), std::move(document)};
  });
}

auto Incomparable(const std::string& path, const Error& error) {
  return Fail(fmt::format("{}: cannot be compared with the first graph: {}", path, error.message));
}

Expected<Input> ReadAfter(const fs::path& path, const Input& before, Context& context) {
  const Graph& graph = before.document.graph;
  Expected<Document> after =
      context.Read(path, {.replacement = graph.options(), .operators = graph.shared_operators()});
  if (!after) return tl::unexpected(after.error());
  const Expected<void> same = context.overrides().and_then(
      [&](const Options& overrides) { return CheckSameOptions(before.document, *after, overrides); });
  if (!same) return Incomparable(path.string(), same.error());
  return Input{path.string(), *std::move(after)};
}

// Judges pairs of files, and reports each in all three forms.
class Verification {
 public:
  Verification(Context& context, Prover& prover, Progress& progress, Page* page)
      : context_(context), prover_(prover), progress_(progress), page_(page) {}

  void WarnOfRaceIn(const Input& before) {
    progress_.Begin("looking for races");
    WarnOfRace(ProofSession(prover_, before.document.graph).FindRace(), before.path, context_);
  }

  // Of all the verdicts so far, so that each piece of advice is given once.
  void ReportAssumptions() {
    context_.Print(AssumptionsText(assumes_));
    SetAssumptions(context_.json(), assumes_);
    if (page_ == nullptr) return;
    for (std::string& line : AssumptionLines(assumes_)) page_->AddSummary(std::move(line));
  }

  // `title` is empty, or ends with ": ".
  Expected<Exit> Report(const Graph& before, const Input& after, const std::string& title, Json& json) {
    const NameIndex names(before);
    const Expected<Judgement> judgement = Judge(names, after);
    if (!judgement) return tl::unexpected(judgement.error());
    for (const std::string& warning : judgement->verdict.warnings)
      context_.Warn(fmt::format("{}: {}", after.path, warning));
    const Outcome outcome = judgement->verdict.outcome;
    const std::string findings = Findings(*judgement, names);
    context_.Print(title + context_.console().Paint(ToString(outcome), ColourOf(outcome)) + findings);
    SetVerdict(json, judgement->verdict, names, judgement->rewiring);
    SetAssumptions(json, AssumptionsOf(judgement->verdict));
    assumes_.merge(AssumptionsOf(judgement->verdict));
    json.Set("deleted", NamesOf(before, judgement->deleted));
    json.Set("inserted", judgement->inserted);
    if (page_ != nullptr) {
      page_->AddSummary(
          fmt::format("{}{}{}", title, ToString(outcome), findings.substr(0, findings.find('\n'))));
      AddRows(*judgement, names, title);
    }
    return ExitFor(outcome);
  }

  Expected<Exit> ReportFolder(const fs::path& folder, bool later) {
    const Expected<DumpFolder> found = ReadDumpFolder(folder);
    if (!found) return tl::unexpected(found.error());
    for (const std::string& warning : found->warnings) context_.Warn(warning);
    const std::vector<Compilation>& compilations = found->compilations;
    if (compilations.empty()) {
      return Fail(fmt::format("{}: holds no ge_proto_*_{}.txt; run GE again with: {}", folder.string(),
                              kBeforeStage, DumpLevelLine()));
    }
    Exit worst = Exit::kSuccess;
    std::vector<std::string> errors;
    Json graphs = Json::Array();
    for (const Compilation& compilation : compilations) {
      Json json = Json::Object({{"name", compilation.title}});
      if (const Expected<void> done = ReportCompilation(compilation, later, json, worst); !done) {
        errors.push_back(fmt::format("{}: {}", compilation.title, done.error().message));
        json.Set("error", done.error().message);
        worst = Worst(worst, Exit::kError);
      }
      graphs.Append(std::move(json));
    }
    if (worst == Exit::kRefuted && !later) {
      context_.Print(
          "GE's next step may put a copy back, though it orders no reader before a writer. To judge its "
          "result too, add --later.\n");
    }
    if (errors.size() == 1 && compilations.size() == 1 && worst == Exit::kError) return Fail(errors.front());
    for (const std::string& error : errors) {
      context_.Complain(error);
      if (page_ != nullptr) page_->AddSummary(Printable(error));
    }
    SetOverallVerdict(worst, errors);
    context_.json().Set("graphs", std::move(graphs));
    return worst;
  }

 private:
  Expected<Judgement> Judge(const NameIndex& names, const Input& input) {
    const Graph& before = names.graph();
    const Graph& after = input.document.graph;
    const Expected<Matching> matching = Match(before, after);
    if (!matching) return Incomparable(input.path, matching.error());
    progress_.Begin("proving");
    const Expected<Verdict> verdict = prover_.Verify(before, after);
    if (!verdict) return Incomparable(input.path, verdict.error());
    const auto& failure = verdict->counterexample;
    return Judgement{*verdict, UnmatchedCopies(before, matching->in_after),
                     NamesOf(after, UnmatchedCopies(after, matching->in_before)),
                     failure ? FindRewiring(*failure, names, after, *matching) : std::nullopt};
  }

  Expected<void> ReportCompilation(const Compilation& compilation, bool later, Json& json, Exit& worst) {
    const auto missing = [&](std::string_view stage) {
      const fs::path& alone = !compilation.after.empty()    ? compilation.after
                              : !compilation.before.empty() ? compilation.before
                                                            : compilation.later;
      return Fail(fmt::format("there is no dump of stage {} to go with {}; run GE again with: {}", stage,
                              alone.string(), DumpLevelLine()));
    };
    if (compilation.before.empty()) return missing(kBeforeStage);
    if (compilation.after.empty()) return missing(kAfterStage);
    json.Set("before", compilation.before.string());
    progress_.Begin("reading");
    const Expected<Input> before = ReadBefore(compilation.before, context_);
    if (!before) return tl::unexpected(before.error());
    WarnOfRaceIn(*before);
    const auto report = [&](const fs::path& path, std::string_view when, Json& into) {
      into.Set("after", path.string());
      progress_.Begin("reading");
      const std::string title = fmt::format("{}{}: ", Printable(compilation.title), when);
      return ReadAfter(path, *before, context_)
          .and_then([&](const Input& after) { return Report(before->document.graph, after, title, into); })
          .map([&](Exit exit) { worst = Worst(worst, exit); });
    };
    if (Expected<void> done = report(compilation.after, "", json); !done || !later) return done;
    if (compilation.later.empty()) return missing(kLaterStage);
    Json next = Json::Object();
    return report(compilation.later, ", after GE's next step", next).map([&] { json.Set("later", next); });
  }

  void SetOverallVerdict(Exit worst, const std::vector<std::string>& errors) {
    for (const Outcome outcome : {Outcome::kProved, Outcome::kRefuted, Outcome::kUnknown}) {
      if (ExitFor(outcome) == worst) context_.json().Set("verdict", ToString(outcome));
    }
    if (!errors.empty()) context_.json().Set("error", errors.front());
  }

  // The failure first, and then the deleted copies and the kept ones, each largest first.
  void AddRows(const Judgement& judgement, const NameIndex& names, const std::string& title) {
    const Graph& graph = names.graph();
    const Buffers buffers(graph);
    const auto row_of = [&](NodeId copy) {
      return PageRow{.name = title + Title(graph.node(copy)), .copy = copy, .bytes = CopyBytes(graph, copy)};
    };
    const auto& failure = judgement.verdict.counterexample;
    const NodeId blamed = failure && !failure->copy.empty() ? names.Find(failure->copy) : kNone;
    if (failure) {
      PageRow row = blamed != kNone ? row_of(blamed) : PageRow{.name = title + "(the change as a whole)"};
      row.status = "refuted";
      row.colour = Colour::kRed;
      row.story = TellStory(*failure, names, kNone, judgement.rewiring);
      page_->AddRow(graph, buffers, row);
    }
    std::vector<NodeId> copies;
    std::ranges::set_union(judgement.deleted, TensorMoves(graph), std::back_inserter(copies));
    std::erase(copies, blamed);
    const auto is_deleted = [&](NodeId copy) { return std::ranges::binary_search(judgement.deleted, copy); };
    std::ranges::sort(copies, std::greater(), [&](NodeId copy) {
      return std::tuple(is_deleted(copy), CopyBytes(graph, copy), kNone - copy);
    });
    const bool proved = judgement.verdict.outcome == Outcome::kProved;
    const bool races = AssumesRace(AssumptionsOf(judgement.verdict));
    for (const NodeId copy : copies) {
      PageRow row = row_of(copy);
      row.status = is_deleted(copy) ? "deleted" : "kept";
      row.story.headline = "the second graph still has it";
      if (is_deleted(copy)) {
        row.colour = proved && !races ? Colour::kGreen : Colour::kYellow;
        row.story.headline =
            proved ? "it is gone, and the change as a whole is proved"
                   : "it is gone; the change as a whole is not proved, which need not be its fault";
        if (proved && races) row.story.headline += fmt::format(", but {}", kOnlyNoWorse);
      }
      page_->AddRow(graph, buffers, row);
    }
  }

  Context& context_;
  Prover& prover_;
  Progress& progress_;
  Page* page_;  // Null without --html.
  Assumptions assumes_;
};

class Verify : public Command {
 public:
  Usage Describe() override {
    return {.name = "verify",
            .summary = "Judge what any pass did to a graph's copies",
            .arguments = proof_flags_.After(
                {{"BEFORE", &before_, "The graph before the pass, or a folder of GE's dumps", "",
                  /*required=*/true},
                 {"AFTER", &after_, "The graph after the pass; leave it out with a folder"},
                 {"--later", &later_, "With a folder: also judge the dump after GE's next step"},
                 {"--html", &html_, "Also write a page with a picture of each copy", "FILE"}}),
            .examples = {"copyproof verify before.txt after.txt",
                         "copyproof verify dumps/ --later --html report.html"}};
  }

  Expected<Exit> Run(Context& context) override {
    if (const Expected<void> usable = CheckUsage(); !usable) return tl::unexpected(usable.error());
    std::optional<BrokenPipeDelay> until_the_page_is_written;
    if (!html_.empty()) until_the_page_is_written.emplace();
    Progress progress(context.console(), "reading");
    if (after_.empty()) {
      return Judge(context, progress, /*from_ge=*/true,
                   [&](Verification& verification) { return verification.ReportFolder(before_, later_); });
    }
    const Expected<Input> before = ReadBefore(before_, context);
    if (!before) return tl::unexpected(before.error());
    const Expected<Input> after = ReadAfter(after_, *before, context);
    if (!after) return tl::unexpected(after.error());
    const bool from_ge = IsGeFile(before->document) || IsGeFile(after->document);
    return Judge(context, progress, from_ge, [&](Verification& verification) {
      verification.WarnOfRaceIn(*before);
      return verification.Report(before->document.graph, *after, "", context.json());
    });
  }

 private:
  template <typename Work>
  Expected<Exit> Judge(Context& context, Progress& progress, bool from_ge, Work work) {
    Expected<ProverSettings> settings = proof_flags_.Settings(context, from_ge);
    if (!settings) return tl::unexpected(settings.error());
    settings->on_progress = [&](std::size_t done, std::size_t total) { progress.Count(done, total); };
    Prover prover(*settings);
    Page page(Printable(after_.empty() ? before_ : before_ + " → " + after_));
    Verification verification(context, prover, progress, html_.empty() ? nullptr : &page);
    const Expected<Exit> exit = work(verification);
    if (!exit) return exit;
    verification.ReportAssumptions();
    progress.Begin("writing");
    return proof_flags_.Finish(prover, context)
        .and_then([&] { return html_.empty() ? Expected<void>() : page.Write(html_, context); })
        .map([&] { return *exit; });
  }

  Expected<void> CheckUsage() const {
    std::error_code ignored;
    const bool folder = fs::is_directory(before_, ignored);
    if (folder && !after_.empty())
      return Fail(fmt::format("{}: is a folder; give a folder alone, or two files", before_));
    if (!folder && after_.empty()) {
      return Fail(fmt::format("{}: is no folder; give two files, or one folder of GE's dumps", before_));
    }
    if (later_ && !folder) return Fail("--later needs a folder of GE's dumps");
    if (before_ == "-" && after_ == "-")
      return Fail("only one of the two graphs can come from standard input");
    return CheckPageOutput(html_);
  }

  std::string before_;
  std::string after_;
  std::string html_;
  bool later_ = false;
  ProofFlags proof_flags_;
};

}  // namespace

std::unique_ptr<Command> VerifyCommand() { return std::make_unique<Verify>(); }

}  // namespace copyproof::cli
