// A verdict on two graphs as text, as JSON and on a page.
#pragma once

#include "cli/show/page.h"
#include "explain/changes.h"

namespace copyproof::cli {

struct Judgement {
  Verdict verdict;
  std::vector<NodeId> deleted;        // Copies and write-backs of the first graph,
  std::vector<std::string> inserted;  // and of the second.
  std::optional<Rewiring> rewiring;
  explain::Changes changes;
  std::vector<std::string> waived;  // The obligations that the verdict does not cover.
};

// Whether its counterexample is that of its first wrong deletion.
bool TellsOfAWrongDeletion(const Verdict& verdict);

std::vector<std::string> NamesOf(const std::set<Obligation>& obligations);

// The lines that `ShowJudgement` prints, with no title and no colour.
std::string JudgementText(const Judgement& judgement, const NameIndex& before);

// Reports it in all three forms; `page` may be null. `title` is empty, or ends with ": ".
void ShowJudgement(const Judgement& judgement, const NameIndex& before, const std::string& title,
                   Context& context, Json& json, Page* page);

}  // namespace copyproof::cli
