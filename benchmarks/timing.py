"""Timing that survives a noisy machine: contenders take turns, and medians are compared."""

import argparse
import statistics
import subprocess
import time
from functools import partial

# Every contender's worker threads spin for a while after their work. This lets them sleep.
PAUSE = 0.03


def alternate(contenders, rounds, seconds=0.04):
    """Seconds for one call of each function in the dict `contenders`.

    One that runs in another process times itself, by a method like `seconds_per_call`.
    """
    samples = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, run in contenders.items():
            timed = getattr(run, "seconds_per_call", partial(seconds_per_call, run))
            time.sleep(PAUSE)
            calls = max(2, round(seconds / timed(2)))
            samples[name].append(timed(calls))
    return {name: statistics.median(times) for name, times in samples.items()}


def fastest(versions, seconds=0.005):
    """The function that is quickest in a short trial."""
    if len(versions) == 1:
        return versions[0]
    time.sleep(PAUSE)
    best = [seconds_per_call(run, 1) for run in versions]
    for _ in range(3):
        for i, run in enumerate(versions):
            best[i] = min(best[i], seconds_per_call(run, max(1, round(seconds / best[i]))))
    return versions[best.index(min(best))]


def seconds_per_call(run, calls):
    start = time.perf_counter()
    for _ in range(calls):
        run()
    return (time.perf_counter() - start) / calls


def printed_number(command, settings=None):
    """Without close_fds the process is spawned; a fork would disturb TBB's threads."""
    return float(subprocess.check_output(command, env=settings, close_fds=False))


def print_row(title, seconds, baseline, unit, scale):
    print(title)
    for name, value in seconds.items():
        print(f"  {name:<18}{value * scale:10.3f} {unit}{value / seconds[baseline]:8.2f}x")


def rounds_from_command_line(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--rounds", type=int, default=15, help="turns that each contender takes")
    return parser.parse_args().rounds
