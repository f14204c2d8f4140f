#include "fuzz/differential/process.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <system_error>
#include <thread>

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fuzz/differential/keeper.h"

namespace copyproof {
namespace {

constexpr std::size_t kLongestLog = std::size_t{1} << 14;
constexpr std::size_t kPipeBytes = std::size_t{1} << 16;
constexpr int kMillisecondsBetweenLooks = 20;
// A program's end follows the closing of its streams at once, if at all.
constexpr std::chrono::microseconds kPauseBeforeEnd(200);

void Close(int& descriptor) {
  if (descriptor >= 0) close(std::exchange(descriptor, -1));
}

void ReadInto(std::string& text, int& descriptor) {
  std::array<char, kPipeBytes> chunk;
  const ssize_t count = read(descriptor, chunk.data(), chunk.size());
  if (count > 0) {
    text.append(chunk.data(), count);
  } else if (count == 0 || errno != EINTR) {
    Close(descriptor);
  }
}

bool AnyIsTooLarge(const Process::Quota& quota) {
  return std::ranges::any_of(quota.files, [&](const std::filesystem::path& file) {
    std::error_code missing;
    return std::filesystem::file_size(file, missing) > quota.largest_file && !missing;
  });
}

}  // namespace

Expected<std::unique_ptr<Process>> Process::Start(const Words& command, Talk talk) {
  std::unique_ptr<Process> process(new Process);
  if (const int error = process->Spawn(command, talk); error != 0) {
    return Fail(fmt::format("cannot run '{}': {}", command.front(), std::generic_category().message(error)));
  }
  return process;
}

Expected<Process::Filtered> Process::Filter(const Words& command, std::string_view input,
                                            unsigned most_seconds) {
  return Start(command, Talk::kFilter).map([&](const std::unique_ptr<Process>& process) {
    const rlimit patience = {most_seconds, most_seconds};
    prlimit(process->id_, RLIMIT_CPU, &patience, nullptr);
    for (process->unsent_ = input; process->ReadSome(kMillisecondsBetweenLooks);) {
      if (process->unsent_.empty()) process->CloseInput();
    }
    process->CloseInput();
    while (!process->HasEnded()) std::this_thread::sleep_for(kPauseBeforeEnd);
    return Filtered{process->ending(), std::move(process->unread_), process->TakeLog()};
  });
}

int Process::Spawn(const Words& command, Talk talk) {
  for (Pipe* pipe : {&input_, &output_, &errors_}) {
    std::array<int, 2> ends = {};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) return errno;
    *pipe = {ends[0], ends[1]};
  }
  posix_spawn_file_actions_t streams;
  posix_spawn_file_actions_init(&streams);
  posix_spawn_file_actions_adddup2(&streams, input_.read, STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&streams, (talk == Talk::kNothing ? errors_ : output_).write,
                                   STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&streams, errors_.write, STDERR_FILENO);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSIGMASK | (talk == Talk::kFilter ? 0 : POSIX_SPAWN_SETPGROUP));
  Words words = command;
  std::vector<char*> arguments;
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  const Spawner spawn = [&](pid_t& id) {
    return posix_spawnp(&id, arguments[0], &streams, &attributes, arguments.data(), environ);
  };
  Keeper keeper;
  const int error = talk == Talk::kFilter ? spawn(keeper.id) : StartKept(spawn, keeper);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&streams);
  id_ = keeper.id;
  lifeline_ = keeper.lifeline;
  // The reading end of its input stays open here too, so that `Send` raises no SIGPIPE once it has died.
  Close(output_.write);
  Close(errors_.write);
  fcntl(input_.write, F_SETFL, O_NONBLOCK);
  if (talk == Talk::kNothing) CloseInput();
  return error;
}

Process::~Process() {
  // The child is reaped only after the kill, so that its id cannot have passed to a stranger.
  if (id_ > 0) {
    lifeline_ >= 0 ? shutdown(lifeline_, SHUT_RDWR) : kill(id_, SIGKILL);
    while (waitpid(id_, nullptr, 0) < 0 && errno == EINTR) continue;
  }
  Close(lifeline_);
  for (Pipe* pipe : {&input_, &output_, &errors_}) {
    Close(pipe->read);
    Close(pipe->write);
  }
}

Process::Event Process::Await(const WaitLimit& limit) { return Await(limit, Quota()); }

Process::Event Process::Await(const WaitLimit& limit, const Quota& quota) {
  const auto start = std::chrono::steady_clock::now();
  while (true) {
    if (const auto event = TakeLine(quota.longest_line)) return *event;
    if (limit.stop.stop_requested()) return Event::kStopped;
    if (HasEnded()) {
      // One read empties a pipe. Waiting for more would be waiting for a stranger who holds it.
      ReadSome(0);
      return TakeLine(quota.longest_line).value_or(Event::kEnded);
    }
    if (AnyIsTooLarge(quota)) return Event::kOversized;
    if (std::chrono::steady_clock::now() - start > limit.time) return Event::kTimedOut;
    if (!ReadSome(kMillisecondsBetweenLooks)) std::this_thread::sleep_for(kPauseBeforeEnd);
  }
}

void Process::Send(std::string_view line) {
  const std::string text = fmt::format("{}\n", line);
  while (write(input_.write, text.data(), text.size()) < 0 && errno == EINTR) continue;
}

void Process::CloseInput() { Close(input_.write); }

// False if both streams are closed.
bool Process::ReadSome(int milliseconds) {
  if (output_.read < 0 && errors_.read < 0) return false;
  std::array<pollfd, 3> streams = {{{output_.read, POLLIN, 0},
                                    {errors_.read, POLLIN, 0},
                                    {unsent_.empty() ? -1 : input_.write, POLLOUT, 0}}};
  if (poll(streams.data(), streams.size(), milliseconds) <= 0) return true;
  if (streams[0].revents != 0) ReadInto(unread_, output_.read);
  if (streams[1].revents != 0) ReadInto(log_, errors_.read);
  if (streams[2].revents != 0)
    unsent_.remove_prefix(std::max<ssize_t>(write(input_.write, unsent_.data(), unsent_.size()), 0));
  if (log_.size() > kLongestLog) log_.erase(0, log_.size() - kLongestLog);
  return true;
}

std::optional<Process::Event> Process::TakeLine(std::size_t longest) {
  const std::size_t end = std::min(unread_.find('\n'), unread_.size());
  if (end == unread_.size() && end <= longest) return std::nullopt;
  line_ = unread_.substr(0, end <= longest ? end : 0);
  unread_.erase(0, end + 1);
  return end <= longest ? Event::kLine : Event::kOversized;
}

bool Process::HasEnded() {
  if (ending_) return true;
  siginfo_t state = {};
  if (waitid(P_PID, id_, &state, WEXITED | WNOHANG | WNOWAIT) != 0) {
    if (errno == EINTR) return false;
    id_ = 0;  // SIGCHLD is ignored, so the system has reaped it and its status is lost.
    ending_ = Ending{};
  } else if (state.si_pid != 0) {
    ending_ =
        state.si_code == CLD_EXITED ? Ending{.status = state.si_status} : Ending{.signal = state.si_status};
  }
  return ending_.has_value();
}

}  // namespace copyproof
