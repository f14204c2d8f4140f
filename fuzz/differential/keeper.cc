// Other threads may hold locks at the fork, so the keeper allocates nothing and makes only system calls.
#include "fuzz/differential/keeper.h"

#include <array>
#include <cerrno>
#include <charconv>
#include <csignal>

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

namespace copyproof {
namespace {

constexpr int kLifeline = 0;  // The keeper's end, once it has closed all else.

// Reaps the orphans that have ended. The program stays a zombie, so that its id cannot pass to a stranger.
bool HasEnded(pid_t program) {
  while (true) {
    siginfo_t child = {};
    if (waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) != 0 || child.si_pid == program) return true;
    if (child.si_pid == 0) return false;
    waitpid(child.si_pid, nullptr, 0);
  }
}

// Until the program or its owner ends. What the program signals to its parent is meant for the owner.
void Watch(pid_t program, pid_t owner) {
  sigset_t watched;
  sigemptyset(&watched);
  for (const int number : {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM}) sigaddset(&watched, number);
  const int signals = signalfd(-1, &watched, 0);
  while (signals >= 0 && !HasEnded(program)) {
    std::array<pollfd, 2> events = {{{kLifeline, POLLIN, 0}, {signals, POLLIN, 0}}};
    if (poll(events.data(), events.size(), -1) <= 0) continue;
    if (events[0].revents != 0) return;
    signalfd_siginfo received = {};
    if (read(signals, &received, sizeof received) > 0 && received.ssi_signo != SIGCHLD && getppid() == owner)
      kill(owner, static_cast<int>(received.ssi_signo));
  }
}

// Kills and reaps the keeper's children, whose own children then become its. False if it found none to kill.
bool KillOrphans() {
  std::array<char, 4096> list;
  const int file = open("/proc/thread-self/children", O_RDONLY);
  if (file < 0) return false;
  const ssize_t size = read(file, list.data(), list.size());
  close(file);
  bool killed = false;
  for (const char *at = list.data(), *end = at + size; at < end;) {
    pid_t child = 0;
    at = std::from_chars(at, end, child).ptr;
    // A number that no space follows has been cut short.
    if (at++ == end || child <= 0 || kill(child, SIGKILL) != 0) continue;
    waitpid(child, nullptr, 0);
    killed = true;
  }
  return killed;
}

[[noreturn]] void EndAs(int status) {
  if (WIFSIGNALED(status)) {
    prctl(PR_SET_DUMPABLE, 0);
    signal(WTERMSIG(status), SIG_DFL);
    sigset_t fatal;
    sigemptyset(&fatal);
    sigaddset(&fatal, WTERMSIG(status));
    sigprocmask(SIG_UNBLOCK, &fatal, nullptr);
    kill(getpid(), WTERMSIG(status));
  }
  _exit(WEXITSTATUS(status));
}

[[noreturn]] void Keep(const Spawner& spawn, int lifeline, pid_t owner) {
  // What kills the owner by its group or by its name must spare the keeper.
  setpgid(0, 0);
  prctl(PR_SET_NAME, "pass-keeper");
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  signal(SIGCHLD, SIG_DFL);
  pid_t program = 0;
  const int error = spawn(program);
  dup2(lifeline, kLifeline);
  closefrom(kLifeline + 1);
  send(kLifeline, &error, sizeof error, MSG_NOSIGNAL);
  if (error != 0) _exit(1);
  Watch(program, owner);
  kill(-program, SIGKILL);
  kill(program, SIGKILL);  // In case it has left its group.
  int status = 0;
  waitpid(program, &status, 0);
  while (KillOrphans()) continue;
  EndAs(status);
}

}  // namespace

int StartKept(const Spawner& spawn, Keeper& keeper) {
  std::array<int, 2> ends = {};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) return errno;
  keeper.lifeline = ends[0];
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all,
                  &before);  // The keeper leaves them blocked, and so runs no handler of ours.
  const pid_t owner = getpid();
  const pid_t id = fork();
  if (id == 0) Keep(spawn, ends[1], owner);
  int error = id < 0 ? errno : 0;
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  close(ends[1]);
  if (id < 0) return error;
  keeper.id = id;
  while (read(keeper.lifeline, &error, sizeof error) < 0 && errno == EINTR) continue;
  return error;
}

}  // namespace copyproof
