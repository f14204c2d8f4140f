// A counterexample in words, in the user's node names.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "explain/name_index.h"
#include "explain/rewiring.h"
#include "verifier/verdict.h"

namespace copyproof::cli {

using explain::NameIndex;
using explain::Rewiring;

// All its text is `Printable`.
struct Story {
  struct Step {
    NodeId node = kNone;  // kNone if only the second graph has it.
    std::string text;
  };

  std::string headline;            // "without 'm', 'r' reads the wrong contents"
  std::vector<Step> steps;         // Pictures give their nodes the same numbers, from 1.
  std::vector<std::string> notes;  // The branches and trips, and the schedules that fail.
};

// Whether the obligation is that a copy stays.
bool MustStay(Obligation obligation);

// The output that shares its address with the input on which an overlap shows.
std::optional<std::uint32_t> PairedOutput(const Counterexample& failure, const Graph& graph);

// `before` indexes the first graph. `copy`, if known, tells the blamed copy from namesakes in other bodies.
Story TellStory(const Counterexample& counterexample, const NameIndex& before, NodeId copy = kNone,
                const std::optional<Rewiring>& rewiring = {});

// The notes as one sentence, or nothing.
std::string Circumstances(const Story& story);

// The numbered steps and the notes, one a line, each after `indent`.
std::string StoryLines(const Story& story, std::string_view indent);

// "refuted (read): " with the headline and the lines; "unknown: " with the reason; or "proved". Ends a line.
std::string VerdictText(const Verdict& verdict, const NameIndex& before,
                        const std::optional<Rewiring>& rewiring = {});

}  // namespace copyproof::cli
