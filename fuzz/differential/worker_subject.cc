// The worker form of an outside pass: one process for many graphs, spoken to in JSON Lines.
#include <algorithm>
#include <functional>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "fuzz/differential/exchange.h"
#include "fuzz/differential/signatures.h"
#include "fuzz/differential/subject.h"
#include "fuzz/differential/total_order.h"

namespace copyproof {
namespace {

using Json = nlohmann::json;
using Event = Process::Event;

constexpr int kProtocolVersion = 1;
constexpr Seconds kTimeToStart{120};
constexpr Seconds kTimeToLeave{1};
constexpr std::size_t kLongestGreeting = std::size_t{1} << 20;
constexpr std::size_t kLongestQuote = 200;
constexpr std::size_t kLongestLabel = 100;  // It is part of a folder's name.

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

Expected<std::map<std::string, std::string>> LabelsOfDeletions(const Json& reply) {
  std::map<std::string, std::string> labels;
  const auto deleted = reply.find("deleted");
  if (deleted == reply.end() || deleted->is_null()) return labels;
  if (!deleted->is_object()) return Fail("\"deleted\" is not an object");
  for (const auto& entry : deleted->items()) {
    const std::string label = entry.value().is_string() ? entry.value().get<std::string>() : "";
    if (label.size() > kLongestLabel || !IsLabel(label)) {
      return Fail(fmt::format("the label of '{}' in \"deleted\" is not 1 to {} of a-z, 0-9, '_' and '-'",
                              entry.key().substr(0, kLongestQuote), kLongestLabel));
    }
    labels.emplace(entry.key(), label);
  }
  return labels;
}

Expected<bool> FlagAt(const Json& greeting, const char* key) {
  const auto found = greeting.find(key);
  if (found == greeting.end() || found->is_null()) return false;
  if (!found->is_boolean()) return Fail(fmt::format("\"{}\" is neither true nor false", key));
  return found->get<bool>();
}

Expected<std::set<Obligation>> WaivedIn(const Json& greeting) {
  std::set<Obligation> waived;
  const auto names = greeting.find("waive");
  if (names == greeting.end() || names->is_null()) return waived;
  if (!names->is_array() || !std::all_of(names->begin(), names->end(), std::mem_fn(&Json::is_string)))
    return Fail("\"waive\" is not a list of names");
  for (const std::string& name : names->get<std::vector<std::string>>()) {
    const std::optional<Obligation> obligation = ParseObligation(name);
    if (!obligation)
      return Fail(fmt::format("it waives '{}', which is no obligation", name.substr(0, kLongestQuote)));
    waived.insert(*obligation);
  }
  return waived;
}

PassResult BadReply(std::string detail) {
  return {.kind = TrialKind::kUnreadable, .cause = "reply", .detail = std::move(detail)};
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
    const auto files = Prepare(before, limit);
    if (!files) return tl::unexpected(files.error());
    auto reply = Ask({{"out", files->out()}, {"first", files->first()}}, *files, limit);
    if (!reply) return std::move(reply.error());
    PassResult result = Understand(*reply, *files, before.graph);
    result.log = process_->TakeLog();
    return result;
  }

  Contract contract() const override { return contract_; }

  Expected<RealRun> RunForReal(const Document& before, const WaitLimit& limit) override {
    const auto files = Prepare(before, limit);
    if (!files) return tl::unexpected(files.error());
    const auto folder = files->MakeFolderForRealRun();
    if (!folder) return tl::unexpected(folder.error());
    const auto reply = Ask({{"confirm", *folder}}, *files, limit);
    // A reproducer is worth having even if running it killed the worker.
    RealRun run = {.files = files->CollectRealRun()};
    if (const auto refusal = reply ? Refusal(*reply) : std::optional(reply.error())) {
      run.detail = refusal->detail;
    } else if (const auto difference = TextAt(*reply, "differs")) {
      run.kind = RealRun::Kind::kDiffers;
      run.detail = *difference;
    } else {
      run.kind = RealRun::Kind::kAgrees;
    }
    if (reply) process_->TakeLog();  // It is not the next graph's.
    return run;
  }

 private:
  Expected<Exchange> Prepare(const Document& before, const WaitLimit& limit) {
    if (process_ == nullptr) {
      if (const auto started = Start(limit); !started) return tl::unexpected(started.error());
    }
    return Exchange::Prepare(before, format_);
  }

  // With no reply to this very request, the process is gone.
  tl::expected<Json, PassResult> Ask(Json request, const Exchange& files, const WaitLimit& limit) {
    request.update({{"id", ++id_}, {"in", files.in()}, {"options", files.options()}});
    process_->Send(request.dump(-1, ' ', false, Json::error_handler_t::replace));
    if (const Event event = process_->Await(limit, files.quota()); event != Event::kLine) {
      return tl::unexpected(Unanswered(*std::exchange(process_, nullptr), event, limit));
    }
    Json reply = ParseObject(process_->line());
    if (reply.contains("id") && reply["id"] == id_) return reply;
    PassResult result = BadReply("the worker printed garbage, not the reply to its request: " +
                                 process_->line().substr(0, kLongestQuote));
    result.log = std::exchange(process_, nullptr)->TakeLog();
    return tl::unexpected(std::move(result));
  }

  static std::optional<PassResult> Refusal(const Json& reply) {
    if (const auto error = TextAt(reply, "error")) {
      return PassResult{
          .kind = TrialKind::kCrash, .cause = "error", .detail = "the pass reported an error: " + *error};
    }
    if (const auto reason = TextAt(reply, "skip")) return PassResult{.detail = *reason};
    return std::nullopt;
  }

  PassResult Understand(const Json& reply, const Exchange& files, const Graph& before) const {
    if (auto refusal = Refusal(reply)) return *std::move(refusal);
    auto labels = LabelsOfDeletions(reply);
    if (!labels) return BadReply("in the worker's reply, " + labels.error().message);
    PassResult result = files.Collect(before);
    if (result.after && total_order_) {
      if (const auto ordered = ImposeFileOrder(*result.after); !ordered)
        return Garbage(ordered.error().message);
    }
    result.kept = ReasonsForKeeping(reply);
    result.deleted = *std::move(labels);
    return result;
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
    return ReadContract(greeting).map_error([&](const Error& error) {
      return Error{fmt::format("the greeting of the worker '{}': {}", words_.front(), error.message)};
    });
  }

  Expected<void> ReadContract(const Json& greeting) {
    const auto waived = WaivedIn(greeting);
    if (!waived) return tl::unexpected(waived.error());
    const auto total_order = FlagAt(greeting, "total_order");
    if (!total_order) return tl::unexpected(total_order.error());
    const auto confirms = FlagAt(greeting, "confirms");
    if (!confirms) return tl::unexpected(confirms.error());
    contract_ = {*waived, *confirms};
    total_order_ = *total_order;
    return {};
  }

  Words words_;
  Format format_;
  Contract contract_;
  bool total_order_ = false;
  std::unique_ptr<Process> process_;
  std::uint64_t id_ = 0;
};

}  // namespace

SubjectFactory WorkerSubject(Words command, Format format) {
  return [command = std::move(command), format] { return std::make_unique<Worker>(command, format); };
}

}  // namespace copyproof
