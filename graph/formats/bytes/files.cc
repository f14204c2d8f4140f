#include "graph/formats/bytes/files.h"

#include <cerrno>
#include <csignal>
#include <system_error>
#include <utility>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include "graph/formats/bytes/decoding.h"
#include "graph/formats/input_limits.h"
#include "graph/formats/reading.h"

namespace copyproof {
namespace {

namespace fs = std::filesystem;
using Producer = std::function<Expected<void>(const Sink&)>;

constexpr std::size_t kChunkBytes = std::size_t{1} << 16;
constexpr mode_t kNewFileMode = 0666;  // Less the umask.

class Descriptor {
 public:
  explicit Descriptor(int fd) : fd_(fd) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (valid()) close(fd_);
  }
  bool valid() const { return fd_ >= 0; }
  int get() const { return fd_; }

 private:
  int fd_;
};

// Holds back Ctrl-C and its kin for as long as a temporary file has a name.
class SignalsHeld {
 public:
  SignalsHeld() {
    sigset_t held;
    sigemptyset(&held);
    for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGXFSZ}) sigaddset(&held, number);
    pthread_sigmask(SIG_BLOCK, &held, &before_);
  }
  SignalsHeld(const SignalsHeld&) = delete;
  SignalsHeld& operator=(const SignalsHeld&) = delete;
  ~SignalsHeld() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_;
};

// Removes the name unless it has been renamed away.
struct TemporaryName {
  explicit TemporaryName(const fs::path& folder)
      : path(folder / fmt::format(".copyproof-{}-{}.tmp", getpid(), gettid())) {
    unlink(path.c_str());
  }
  TemporaryName(const TemporaryName&) = delete;
  TemporaryName& operator=(const TemporaryName&) = delete;
  ~TemporaryName() { unlink(path.c_str()); }
  fs::path path;
};

tl::unexpected<Error> FailWith(int error) { return Fail(std::generic_category().message(error)); }

int WriteAll(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(fd, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return errno;
    if (written > 0) bytes.remove_prefix(written);
  }
  return 0;
}

Expected<void> Fill(int fd, const Producer& produce) {
  if (fd < 0) return FailWith(errno);
  std::string buffer;
  int error = 0;
  const auto put = [&](std::string_view bytes) { error = error != 0 ? error : WriteAll(fd, bytes); };
  auto produced = produce([&](std::string_view bytes) {
    if (buffer.size() + bytes.size() <= kChunkBytes) {
      buffer += bytes;
      return;
    }
    put(buffer);
    buffer.clear();
    put(bytes);
  });
  if (!produced) return produced;
  put(buffer);
  if (error != 0) return FailWith(error);
  return {};
}

// Old content is given up only once the new is on the disk.
Expected<void> FillReplacement(int fd, const fs::path& target, const Producer& produce) {
  if (auto filled = Fill(fd, produce); !filled) return filled;
  struct stat old = {};
  if (stat(target.c_str(), &old) != 0) return {};
  fchmod(fd, old.st_mode & ACCESSPERMS);  // Not every file system has modes.
  if (fsync(fd) != 0 && errno != EINVAL) return FailWith(errno);
  return {};
}

Expected<void> Rename(const TemporaryName& temporary, const fs::path& target) {
  if (rename(temporary.path.c_str(), target.c_str()) != 0) return FailWith(errno);
  return {};
}

// A file with no name vanishes with the process, even on SIGKILL. Where there are none, a named one must do.
Expected<void> Replace(const fs::path& target, const Producer& produce) {
  if (access(target.c_str(), W_OK) != 0 && errno != ENOENT) return FailWith(errno);
  const fs::path folder = target.has_parent_path() ? target.parent_path() : ".";
  if (const Descriptor file(open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, kNewFileMode));
      file.valid()) {
    if (auto filled = FillReplacement(file.get(), target, produce); !filled) return filled;
    const SignalsHeld held;
    const TemporaryName temporary(folder);
    const std::string self = fmt::format("/proc/self/fd/{}", file.get());
    if (linkat(AT_FDCWD, self.c_str(), AT_FDCWD, temporary.path.c_str(), AT_SYMLINK_FOLLOW) == 0) {
      return Rename(temporary, target);
    }
  }
  const SignalsHeld held;
  const TemporaryName temporary(folder);
  const Descriptor file(open(temporary.path.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, kNewFileMode));
  return FillReplacement(file.get(), target, produce).and_then([&] { return Rename(temporary, target); });
}

Expected<void> Write(fs::path path, const Producer& produce) {
  // Opening these by name would truncate a file that the shell has opened for appending.
  if (path == "-" || path == "/dev/stdout" || path == "/dev/fd/1") return Fill(STDOUT_FILENO, produce);
  if (path == "/dev/stderr" || path == "/dev/fd/2") return Fill(STDERR_FILENO, produce);
  struct stat status = {};
  if (stat(path.c_str(), &status) != 0) {
    if (errno != ENOENT) return FailWith(errno);
  } else if (!S_ISREG(status.st_mode)) {
    return Fill(Descriptor(open(path.c_str(), O_WRONLY | O_CLOEXEC)).get(), produce);
  }
  // A loop of links has failed `stat` already.
  for (std::error_code error; fs::is_symlink(path, error);) {
    path = path.parent_path() / fs::read_symlink(path, error);
    if (error) return FailWith(error.value());
  }
  return Replace(path, produce);
}

Expected<std::string> ReadAll(int fd) {
  struct stat status = {};
  if (fd < 0 || fstat(fd, &status) != 0) return FailWith(errno);
  const auto too_large = [] { return Fail("it exceeds the limit of 4 GiB"); };
  if (std::cmp_greater(status.st_size, formats::kMaxFileBytes)) return too_large();
  std::string bytes;
  bytes.reserve(status.st_size);
  std::string chunk(kChunkBytes, '\0');
  while (const ssize_t count = read(fd, chunk.data(), chunk.size())) {
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return FailWith(errno);
    if (bytes.size() + count > formats::kMaxFileBytes) return too_large();
    bytes.append(chunk, 0, count);
  }
  return bytes;
}

}  // namespace

Expected<std::string> ReadWholeFile(const fs::path& path) {
  Expected<std::string> bytes;
  try {
    bytes = path == "-" ? ReadAll(STDIN_FILENO)
                        : ReadAll(Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC)).get());
  } catch (const std::bad_alloc&) {
    bytes = FailWith(ENOMEM);
  }
  if (!bytes) return Fail(fmt::format("{}: cannot read: {}", path.string(), bytes.error().message));
  return bytes;
}

Expected<std::string> ReadTextFile(const fs::path& path) {
  try {
    return ReadWholeFile(path).map(formats::PlainText);
  } catch (const formats::BadInput& bad) {
    return tl::unexpected(bad.Located(path.string(), ""));
  }
}

Expected<void> StreamAtomically(const fs::path& path, const Producer& produce) {
  const auto written = Write(path, produce);
  if (!written) return Fail(fmt::format("{}: cannot write: {}", path.string(), written.error().message));
  return {};
}

Expected<void> WriteAtomically(const fs::path& path, std::string_view bytes) {
  return StreamAtomically(path, [&](const Sink& sink) -> Expected<void> {
    sink(bytes);
    return {};
  });
}

}  // namespace copyproof
