#include <mutex>
#include <optional>
#include <set>

#include <fmt/format.h>
#include <fnmatch.h>

#include "cli/commands/commands.h"
#include "cli/commands/proof_flags.h"
#include "cli/interrupt.h"
#include "cli/show/explanation.h"
#include "cli/show/text.h"
#include "graph/traversal.h"

namespace copyproof::cli {
namespace {

bool Matches(const std::string& pattern, const Node& node) {
  return fnmatch(pattern.c_str(), node.name.c_str(), 0) == 0;
}

class ExplainCopies : public Command {
 public:
  Usage Describe() override {
    return {.name = "explain",
            .summary = "Say why each TensorMove is still there, and what would free it",
            .arguments = proof_flags_.After(
                {{"IN", &in_, "The graph, in any format; - is standard input", "", /*required=*/true},
                 {"COPY", &wanted_, "Explain only these copies: names, or patterns such as 'k_copy*'"},
                 {"--all", &all_, "Give each copy an entry, and not each group of like copies"},
                 scope_flag_.Describe(),
                 {"--html", &html_, "Also write a page with a picture of each copy", "FILE"}}),
            .examples = {"copyproof explain dump.txt --html copies.html",
                         "copyproof explain dump.txt TensorMove_17 'layer3/*'"}};
  }

  Exit Run(Context& context) override {
    std::optional<Page> page;
    if (!html_.empty()) page.emplace(html_, "Copies in " + Printable(in_));
    Progress progress(context.console(), "reading");
    const Document document = ReadFirstGraph(in_, context);
    const Graph& graph = document.graph;
    const NameIndex names(graph);
    const std::vector<NodeId> copies = Chosen(names);

    const auto show = [&](const Explanation& explanation, bool partial) {
      progress.Begin("writing");
      const Coverage coverage = wanted_.empty() ? CoverageOf(graph, scope_flag_.scope()) : Coverage();
      Show({explanation, names, coverage, copies.size(), partial, document.from_torchair}, page, context);
    };
    const Explanation explanation = ExplainUnlessInterrupted(document, copies, progress, context, show);
    WarnOfRace(explanation.race, in_, context);
    show(explanation, /*partial=*/false);
    proof_flags_.Finish(explanation.statistics, context);
    return Exit::kSuccess;
  }

 private:
  // A proof cannot be broken off. So after a signal, the copies judged so far are shown while it goes on, and
  // the process ends there.
  Explanation ExplainUnlessInterrupted(const Document& document, const std::vector<NodeId>& copies,
                                       Progress& progress, Context& context,
                                       const std::function<void(const Explanation&, bool partial)>& show) {
    std::mutex mutex;
    std::vector<explain::ExplainedCopy> judged;
    judged.reserve(copies.size());
    explain::Settings settings = {.prover = proof_flags_.Settings(context, IsGeFile(document)),
                                  .scope = scope_flag_.scope(),
                                  .jobs = context.jobs(),
                                  .on_progress =
                                      [&](std::string_view activity, std::size_t done, std::size_t total) {
                                        if (done == 0) progress.Begin(std::string(activity));
                                        progress.Count(done, total);
                                      },
                                  .on_judged =
                                      [&](const explain::ExplainedCopy& entry) {
                                        const std::lock_guard lock(mutex);
                                        judged.push_back(entry);
                                      }};
    if (const auto dump = settings.prover.on_query) {
      settings.prover.on_query = [&, dump](std::string_view script) {
        const std::lock_guard lock(mutex);
        dump(script);
      };
    }
    const Interrupt interrupt([&] {
      mutex.lock();  // For good, so that no query's file is half written at the exit.
      try {
        context.Warn("interrupted: the report is partial");
        show(explain::Summarize(document.graph, std::move(judged)), /*partial=*/true);
      } catch (const std::exception& error) {
        context.Complain(error.what());
      }
      if (context.flags().json) context.console().Print(context.TakeJson().Dump() + "\n");
      context.console().Diagnose("");  // Erases the line of progress.
    });
    return explain::Explain(document.graph, copies, settings);
  }

  void Show(const Report& report, std::optional<Page>& page, Context& context) const {
    if (context.flags().json) {
      SetReport(context.json(), report);
    } else {
      const Entries entries = all_ || !wanted_.empty() ? Entries::kCopies : Entries::kGroups;
      context.Print(ReportText(report, entries, context.console()));
    }
    if (!page) return;
    AddReport(*page, report);
    page->Write(context);
  }

  // A word that is some node's name is no pattern.
  std::vector<NodeId> Chosen(const NameIndex& names) const {
    const Graph& graph = names.graph();
    std::vector<NodeId> copies = explain::CopiesIn(graph, scope_flag_.scope());
    if (wanted_.empty()) return copies;
    std::set<std::string> exact;
    std::set<std::string> patterns;
    for (const std::string& word : wanted_) (names.Find(word) != kNone ? exact : patterns).insert(word);
    std::set<std::string> missing(wanted_.begin(), wanted_.end());
    std::erase_if(copies, [&](NodeId copy) {
      const Node& node = graph.node(copy);
      bool chosen = exact.contains(node.name);
      if (chosen) missing.erase(node.name);
      for (const std::string& pattern : patterns) {
        if (!Matches(pattern, node)) continue;
        missing.erase(pattern);
        chosen = true;
      }
      return !chosen;
    });
    if (!missing.empty()) throw Stop(fmt::format("{}: {}", in_, WhyNoCopy(*missing.begin(), names)));
    return copies;
  }

  std::string WhyNoCopy(const std::string& word, const NameIndex& names) const {
    const Graph& graph = names.graph();
    const std::string_view kind =
        scope_flag_.scope() == explain::Scope::kAllCopies ? "copy" : "TensorMove copy";
    if (const NodeId id = names.Find(word); id != kNone) {
      return fmt::format("'{}' is no {}; its type is {}{}", word, kind, graph.node(id).type,
                         IsCopy(graph.role(id)) ? "; to explain it, add --copies all" : "");
    }
    if (word.find_first_of("*?[") == std::string::npos) return fmt::format("no node is named '{}'", word);
    const bool others =
        std::ranges::any_of(Copies(graph), [&](NodeId copy) { return Matches(word, graph.node(copy)); });
    return fmt::format("no {} matches the pattern '{}'{}", kind, word,
                       others ? "; other copies do: to explain them, add --copies all" : "");
  }

  std::string in_;
  std::vector<std::string> wanted_;
  bool all_ = false;
  std::string html_;
  ScopeFlag scope_flag_;
  ProofFlags proof_flags_;
};

}  // namespace

std::unique_ptr<Command> ExplainCommand() { return std::make_unique<ExplainCopies>(); }

}  // namespace copyproof::cli
