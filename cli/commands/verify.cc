#include <algorithm>
#include <filesystem>

#include <fmt/format.h>

#include "cli/commands/commands.h"
#include "cli/commands/dump_folder.h"
#include "cli/commands/proof_flags.h"
#include "cli/show/page.h"
#include "cli/show/story.h"
#include "cli/show/summary.h"
#include "cli/show/text.h"
#include "graph/traversal.h"
#include "verifier/matching.h"

namespace copyproof::cli {
namespace {

namespace fs = std::filesystem;

struct Judgement {
  Verdict verdict;
  std::vector<NodeId> deleted;        // Copies of the first graph,
  std::vector<std::string> inserted;  // and of the second.
};

std::vector<NodeId> UnmatchedCopies(const Graph& graph, const std::vector<NodeId>& counterparts) {
  std::vector<NodeId> copies = graph.Nodes();
  std::erase_if(copies,
                [&](NodeId id) { return graph.role(id) != Role::kCopy || counterparts[id] != kNone; });
  return copies;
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
    return VerdictText(judgement.verdict, before).substr(ToString(judgement.verdict.outcome).size());
  }
  return fmt::format(
      ": {} deleted{}, safe for all inputs, schedules, branches and trip counts\n",
      Counted(judgement.deleted.size(), "copy", "copies"),
      judgement.inserted.empty() ? "" : fmt::format(" and {} inserted", judgement.inserted.size()));
}

// Judges pairs of files, and reports each in all three forms.
class Verification {
 public:
  Verification(Context& context, Prover& prover, Progress& progress, Page* page)
      : context_(context), prover_(prover), progress_(progress), page_(page) {}

  Expected<Document> ReadBefore(const fs::path& path) {
    progress_.Begin("reading");
    Expected<Document> before = context_.Read(path);
    if (!before) return before;
    WarnOfMissingOptions(*before, path.string(), context_);
    progress_.Begin("looking for races");
    WarnOfRace(ProofSession(prover_, before->graph).FindRace(), path.string(), context_);
    return before;
  }

  // `title` is empty, or ends with ": ".
  Expected<Exit> Report(const Graph& before, const fs::path& after, const std::string& title, Json& json) {
    const Expected<Judgement> judgement = Judge(before, after);
    if (!judgement) return tl::unexpected(judgement.error());
    const NameIndex names(before);
    const Outcome outcome = judgement->verdict.outcome;
    const std::string findings = Findings(*judgement, names);
    context_.Print(title + context_.console().Paint(ToString(outcome), ColourOf(outcome)) + findings);
    SetVerdict(json, judgement->verdict, names);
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
    const Expected<std::vector<Compilation>> compilations = FindCompilations(folder);
    if (!compilations) return tl::unexpected(compilations.error());
    Exit worst = Exit::kSuccess;
    std::vector<std::string> errors;
    Json graphs = Json::Array();
    for (const Compilation& compilation : *compilations) {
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
    if (errors.size() == 1 && compilations->size() == 1 && worst == Exit::kError) return Fail(errors.front());
    for (const std::string& error : errors) {
      context_.Complain(error);
      if (page_ != nullptr) page_->AddSummary(Printable(error));
    }
    SetOverallVerdict(worst, errors);
    context_.json().Set("graphs", std::move(graphs));
    return worst;
  }

 private:
  Expected<Judgement> Judge(const Graph& before, const fs::path& path) {
    progress_.Begin("reading");
    const Expected<Document> after =
        context_.Read(path, {.replacement = before.options(), .operators = before.shared_operators()});
    if (!after) return tl::unexpected(after.error());
    const auto incomparable = [&](const Error& error) {
      return Fail(
          fmt::format("{}: cannot be compared with the first graph: {}", path.string(), error.message));
    };
    const Expected<Matching> matching = Match(before, after->graph);
    if (!matching) return incomparable(matching.error());
    progress_.Begin("proving");
    const Expected<Verdict> verdict = prover_.Verify(before, after->graph);
    if (!verdict) return incomparable(verdict.error());
    return Judgement{*verdict, UnmatchedCopies(before, matching->in_after),
                     NamesOf(after->graph, UnmatchedCopies(after->graph, matching->in_before))};
  }

  Expected<void> ReportCompilation(const Compilation& compilation, bool later, Json& json, Exit& worst) {
    const auto missing = [](std::string_view stage) {
      return Fail(fmt::format("there is no dump of stage {}; run GE again with: {}", stage, DumpLevelLine()));
    };
    if (compilation.before.empty()) return missing(kBeforeStage);
    if (compilation.after.empty()) return missing(kAfterStage);
    json.Set("before", compilation.before.string());
    const Expected<Document> before = ReadBefore(compilation.before);
    if (!before) return tl::unexpected(before.error());
    const auto report = [&](const fs::path& path, std::string_view when, Json& into) {
      into.Set("after", path.string());
      return Report(before->graph, path, fmt::format("{}{}: ", Printable(compilation.title), when), into)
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
      return PageRow{
          .name = title + Printable(graph.node(copy).name), .copy = copy, .bytes = CopyBytes(graph, copy)};
    };
    const auto& failure = judgement.verdict.counterexample;
    const NodeId blamed = failure && !failure->copy.empty() ? names.Find(failure->copy) : kNone;
    if (failure) {
      PageRow row = blamed != kNone ? row_of(blamed) : PageRow{.name = title + "(the change as a whole)"};
      row.status = "refuted";
      row.colour = Colour::kRed;
      row.story = TellStory(*failure, names);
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
    for (const NodeId copy : copies) {
      PageRow row = row_of(copy);
      row.status = is_deleted(copy) ? "deleted" : "kept";
      row.story.headline = "the second graph still has it";
      if (is_deleted(copy)) {
        row.colour = proved ? Colour::kGreen : Colour::kYellow;
        row.story.headline =
            proved ? "it is gone, and the change as a whole is proved"
                   : "it is gone; the change as a whole is not proved, which need not be its fault";
      }
      page_->AddRow(graph, buffers, row);
    }
  }

  Context& context_;
  Prover& prover_;
  Progress& progress_;
  Page* page_;  // Null without --html.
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
    Expected<ProverSettings> settings = proof_flags_.Settings(context);
    if (!settings) return tl::unexpected(settings.error());
    Progress progress(context.console(), "reading");
    settings->on_progress = [&](std::size_t done, std::size_t total) { progress.Count(done, total); };
    Prover prover(*settings);
    Page page(Printable(after_.empty() ? before_ : before_ + " → " + after_));
    Verification verification(context, prover, progress, html_.empty() ? nullptr : &page);

    const Expected<Exit> exit = after_.empty()
                                    ? verification.ReportFolder(before_, later_)
                                    : verification.ReadBefore(before_).and_then([&](const Document& before) {
                                        return verification.Report(before.graph, after_, "", context.json());
                                      });
    if (!exit) return exit;
    progress.Begin("writing");
    return proof_flags_.Finish(prover, context)
        .and_then([&] { return html_.empty() ? Expected<void>() : page.Write(html_, context); })
        .map([&] { return *exit; });
  }

 private:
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
