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


def measure(name, case, with_peer_memory):
    case.ours()  # imports and compiled code are loaded outside the timing
    ours, our_time = best_time(case.ours)
    theirs, their_time = best_time(case.peer)
    our_peak = peak_megabytes(case.ours)
    their_peak = f"{peak_megabytes(case.peer):,.0f}" if with_peer_memory else ""
    difference = np.max(np.abs(case.read(ours) / np.asarray(theirs) - 1))
    faults = {
        "ANSWERS DIFFER": not difference <= case.tolerance,
        "TOO SLOW": our_time > their_time / case.floor + case.allowance,
        "TOO MUCH MEMORY": our_peak > case.most_megabytes,
    }
    verdict = ", ".join(fault for fault, found in faults.items() if found) or "ok"
    print(
        f"{name:20} {case.peer_name:20} {their_time:8.4f} {our_time:8.4f} "
        f"{their_time / our_time:8.2f} {case.floor:6g} {difference:8.0e} {our_peak:7,.0f} "
        f"{their_peak:>7}  {verdict}",
        flush=True,
    )
    return verdict == "ok"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(CASES))
    parser.add_argument("--peer-memory", action="store_true", help="trace the peers too (slow)")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(CASES):
        parser.error(f"no such case: {', '.join(unknown)}")
    warnings.simplefilter("ignore")
    print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    print(
        f"{'case':20} {'peer':20} {'peer s':>8} {'our s':>8} {'ratio':>8} {'floor':>6} "
        f"{'differ':>8} {'our MB':>7} {'peer MB':>7}"
    )
    passed = True
    for name in arguments.names or CASES:
        try:
            passed &= measure(name, CASES[name](np.random.default_rng(0)), arguments.peer_memory)
        except Unavailable as reason:
            print(f"{name:20} skipped: {reason}")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
