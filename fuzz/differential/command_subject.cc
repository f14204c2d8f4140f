// The plain form of an outside pass: one process for each graph.
#include "fuzz/differential/exchange.h"
#include "fuzz/differential/subject.h"

namespace copyproof {
namespace {

class Command final : public Subject {
 public:
  Command(Words words, Format format) : words_(std::move(words)), format_(format) {}

  Expected<PassResult> Run(const Document& before, const WaitLimit& limit) override {
    const auto files = Exchange::Prepare(before, format_);
    if (!files) return tl::unexpected(files.error());
    const auto started = Process::Start(Substitute(
        words_, {{"{in}", files->in()}, {"{out}", files->out()}, {"{options}", files->options()}}));
    if (!started) return tl::unexpected(started.error());
    Process& process = **started;
    const Process::Event event = process.Await(limit, files->quota());
    if (event != Process::Event::kEnded || process.ending().signal != 0 || process.ending().status != 0) {
      return Unanswered(process, event, limit);
    }
    PassResult result = files->Collect(before.graph);
    result.log = process.TakeLog();
    return result;
  }

 private:
  Words words_;
  Format format_;
};

}  // namespace

SubjectFactory CommandSubject(Words command, Format format) {
  return [command = std::move(command), format] { return std::make_unique<Command>(command, format); };
}

}  // namespace copyproof
