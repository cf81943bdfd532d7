"""Time outsample beside its peers: ``python benchmarks/run.py [NAME ...]``.

Each case runs both sides in this process, checks that their answers agree, and reports the best
of several runs. Peak memory is what a further run allocates beyond its inputs. The exit code is
1 if answers differ or a floor is missed.
"""

import argparse
import os
import platform
import sys
import time
import tracemalloc
import warnings

import numpy as np
from cases import CASES
from peers import Timed, Unavailable

SECONDS_PER_SIDE = 3.0


def best_time(function):
    """Return the answer and the least time. A peer in another process reports its own time."""
    times, started = [], time.perf_counter()
    while not times or (time.perf_counter() - started < SECONDS_PER_SIDE and len(times) < 200):
        before = time.perf_counter()
        answer = function()
        times.append(answer.seconds if isinstance(answer, Timed) else time.perf_counter() - before)
    return answer.value if isinstance(answer, Timed) else answer, min(times)


def peak_megabytes(function):
    tracemalloc.start()
    function()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def measure(name):
    case = CASES[name](np.random.default_rng(0))
    case.ours()  # imports and compiled code are loaded outside the timing
    ours, our_time = best_time(case.ours)
    theirs, their_time = best_time(case.peer)
    peak = peak_megabytes(case.ours)
    difference = np.max(np.abs(case.read(ours) / np.asarray(theirs) - 1))
    faults = {
        f"answers differ by {difference:.0e}": not difference <= case.tolerance,
        f"below its floor of {case.floor:g}": our_time > their_time / case.floor + case.allowance,
        "too much memory": peak > case.most_megabytes,
    }
    times = " | ".join(f"{value:.3g}" for value in (their_time, our_time))
    ratio = float(f"{their_time / our_time:.{2 + (their_time < 2 * our_time)}g}")
    print(
        f"| {CASES[name].job} | {case.peer_name} | {times} | {ratio:,g} | {peak:,.0f} |", flush=True
    )
    for fault in (fault for fault, found in faults.items() if found):
        print(f"{name}: {fault}", file=sys.stderr)
    return not any(faults.values())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(CASES))
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(CASES):
        parser.error(f"no such case: {', '.join(unknown)}")
    warnings.simplefilter("ignore")
    print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}\n")
    print("| Job | Peer | Peer, s | Ours, s | Ratio | Our MB |\n|---|---|--:|--:|--:|--:|")
    passed = True
    for name in arguments.names or CASES:
        try:
            passed &= measure(name)
        except Unavailable as reason:
            print(f"{name}: skipped, since {reason}", file=sys.stderr)
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
