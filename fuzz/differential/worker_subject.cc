// The worker form of an outside pass: one process for many graphs, spoken to in JSON Lines.
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "fuzz/differential/exchange.h"
#include "fuzz/differential/subject.h"

namespace copyproof {
namespace {

using Json = nlohmann::json;
using Event = Process::Event;

constexpr int kProtocolVersion = 1;
constexpr Seconds kTimeToStart{120};
constexpr Seconds kTimeToLeave{1};
constexpr std::size_t kLongestGreeting = std::size_t{1} << 20;
constexpr std::size_t kLongestQuote = 200;

// An empty object if the line is anything but an object.
Json ParseObject(const std::string& line) {
  Json parsed = Json::parse(line, nullptr, /*allow_exceptions=*/false);
  return parsed.is_object() ? std::move(parsed) : Json::object();
}

std::optional<std::string> TextAt(const Json& object, const char* key) {
  const auto found = object.find(key);
  if (found == object.end() || found->is_null()) return std::nullopt;
  return found->is_string() ? found->get<std::string>() : fmt::format("({})", found->type_name());
}

std::map<std::string, std::string> ReasonsForKeeping(const Json& reply) {
  std::map<std::string, std::string> reasons;
  const auto kept = reply.find("kept");
  if (kept == reply.end() || !kept->is_object()) return reasons;
  for (const auto& entry : kept->items()) {
    if (entry.value().is_string()) reasons.emplace(entry.key(), entry.value().get<std::string>());
  }
  return reasons;
}

class Worker final : public Subject {
 public:
  Worker(Words words, Format format) : words_(std::move(words)), format_(format) {}
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;

  // The end of its input tells a worker to tidy up.
  ~Worker() override {
    if (process_ == nullptr) return;
    process_->CloseInput();
    process_->Await({kTimeToLeave});
  }

  Expected<PassResult> Run(const Document& before, const WaitLimit& limit) override {
    if (process_ == nullptr) {
      if (const auto started = Start(limit); !started) return tl::unexpected(started.error());
    }
    const auto files = Exchange::Prepare(before, format_);
    if (!files) return tl::unexpected(files.error());
    const Json request = {
        {"id", ++id_}, {"in", files->in()}, {"out", files->out()}, {"options", files->options()}};
    process_->Send(request.dump(-1, ' ', false, Json::error_handler_t::replace));
    if (const Event event = process_->Await(limit, files->quota()); event != Event::kLine) {
      return Unanswered(*std::exchange(process_, nullptr), event, limit);
    }
    const Json reply = ParseObject(process_->line());
    const bool in_step = reply.contains("id") && reply["id"] == id_;
    PassResult result = in_step ? Understand(reply, *files, before.graph) : OutOfStep();
    result.log = process_->TakeLog();
    if (!in_step) process_.reset();
    return result;
  }

 private:
  static PassResult Understand(const Json& reply, const Exchange& files, const Graph& before) {
    if (const auto error = TextAt(reply, "error")) {
      return {.kind = TrialKind::kCrash, .cause = "error", .detail = "the pass reported an error: " + *error};
    }
    if (const auto reason = TextAt(reply, "skip")) return {.detail = *reason};
    PassResult result = files.Collect(before);
    result.kept = ReasonsForKeeping(reply);
    return result;
  }

  PassResult OutOfStep() const {
    return {.kind = TrialKind::kUnreadable,
            .cause = "reply",
            .detail = fmt::format("the worker printed garbage, not the reply to its request: {}",
                                  process_->line().substr(0, kLongestQuote))};
  }

  // Lines before the greeting are passed over: libraries print banners as they load.
  Expected<void> Start(const WaitLimit& call) {
    auto started = Process::Start(words_, Process::Talk::kLines);
    if (!started) return tl::unexpected(started.error());
    process_ = *std::move(started);
    const WaitLimit limit = {std::max(kTimeToStart, call.time), call.stop};
    const auto deadline = std::chrono::steady_clock::now() + limit.time;
    Event event = Event::kLine;
    while (event == Event::kLine || event == Event::kOversized) {
      event = process_->Await({deadline - std::chrono::steady_clock::now(), limit.stop},
                              {.longest_line = kLongestGreeting});
      if (event == Event::kStopped) return {};
      const Json greeting = ParseObject(process_->line());
      if (event == Event::kLine && greeting.contains("protocol")) return Accept(greeting);
    }
    const PassResult failure = Unanswered(*std::exchange(process_, nullptr), event, limit);
    return Fail(fmt::format("the worker '{}' did not print its greeting, {{\"protocol\": {}}}: {}{}{}",
                            words_.front(), kProtocolVersion, failure.detail,
                            failure.log.empty() ? "" : ", after printing: ",
                            failure.log.substr(0, failure.log.find_last_not_of('\n') + 1)));
  }

  Expected<void> Accept(const Json& greeting) {
    if (greeting["protocol"] != kProtocolVersion) {
      return Fail(fmt::format("the worker '{}' does not speak version {} of the protocol", words_.front(),
                              kProtocolVersion));
    }
    const auto format = FormatsByExtension().find(TextAt(greeting, "format").value_or(ExtensionOf(format_)));
    if (format == FormatsByExtension().end()) {
      return Fail(
          fmt::format("the worker '{}' asks for a format other than txt, air and graph", words_.front()));
    }
    format_ = format->second;
    return {};
  }

  Words words_;
  Format format_;
  std::unique_ptr<Process> process_;
  std::uint64_t id_ = 0;
};

}  // namespace

SubjectFactory WorkerSubject(Words command, Format format) {
  return [command = std::move(command), format] { return std::make_unique<Worker>(command, format); };
}

}  // namespace copyproof
