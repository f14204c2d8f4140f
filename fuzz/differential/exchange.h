// What the two forms of an outside pass share: the files that a graph travels in, and the ways a call fails.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "fuzz/differential/process.h"
#include "fuzz/differential/scratch.h"
#include "fuzz/differential/subject.h"

namespace copyproof {

// The files of one call, in a folder of their own, so that nothing of an earlier call can be taken for its.
class Exchange {
 public:
  static Expected<Exchange> Prepare(const Document& before, Format format);

  const std::string& in() const { return in_; }
  const std::string& out() const { return out_; }
  const std::string& first() const { return first_; }
  const std::string& options() const { return options_; }
  const Process::Quota& quota() const { return quota_; }

  PassResult Collect(const Graph& before) const;

  Expected<std::string> MakeFolderForRealRun() const;
  // The plain files in it, by name. Those beyond a bound on number and size are left out.
  std::map<std::string, std::string> CollectRealRun() const;

 private:
  Exchange(ScratchFolder folder, Format format);

  tl::expected<Document, PassResult> ReadGraph(const std::string& path, std::string_view name,
                                               const ReadSettings& settings, bool may_be_empty) const;

  ScratchFolder folder_;
  std::string in_;
  std::string out_;
  std::string first_;
  std::string options_;
  Process::Quota quota_;
};

const std::map<std::string, Format>& FormatsByExtension();  // Without the dot.
std::string ExtensionOf(Format format);

std::string OptionLines(const Options& options);  // KEY=VALUE

PassResult Garbage(std::string_view why);
PassResult BadFirstGraph(std::string_view why);

// For a wait that ended in another way than it should have.
PassResult Unanswered(Process& process, Process::Event event, const WaitLimit& limit);

}  // namespace copyproof
