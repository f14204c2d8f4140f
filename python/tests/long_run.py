"""The command line of a check that runs for as long as it is told."""
import argparse
import time


def run_for_a_while(description, start):
    """start(seed) gives an iterator of failures' texts, with None for a case that passes, and a summary."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--seconds", type=float, required=True)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep-going", action="store_true", help="do not stop at the first failure")
    options = parser.parse_args()
    cases, summary = start(options.seed)
    deadline = time.monotonic() + options.seconds
    failures = 0
    for failure in cases:
        if failure:
            failures += 1
            print(failure, flush=True)
        if time.monotonic() >= deadline or (failure and not options.keep_going):
            break
    print(f"{summary()}; {failures} failed")
    return int(failures > 0)
