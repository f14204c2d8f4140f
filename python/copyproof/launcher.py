"""The `copyproof` that pip puts on the PATH. It turns into the command that the wheel holds."""
import os
import signal
import sys


def main() -> int:
    command = os.path.join(os.path.dirname(__file__), "bin", "copyproof")
    if not os.path.exists(command):
        # The Python part was installed alone. The variable is used up, as it may lead back here.
        command = os.environ.pop("COPYPROOF", "") or command
    # Python ignores these, and the command would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execvp(command, [command, *sys.argv[1:]])
    except OSError as error:
        print(f"error: cannot run {command}: {error.strerror}; install a wheel that holds the command, "
              "or set $COPYPROOF to it", file=sys.stderr)
        return 2
