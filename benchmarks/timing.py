"""Timing that survives a noisy machine: contenders take turns, and medians are compared."""

import argparse
import statistics
import time

# Every contender's worker threads spin for a while after their work. This lets them sleep.
PAUSE = 0.03


def alternate(contenders, rounds, seconds=0.04):
    """Seconds for one call of each function in the dict `contenders`."""
    samples = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, run in contenders.items():
            time.sleep(PAUSE)
            calls = max(3, round(seconds / _seconds_per_call(run, 3)))
            samples[name].append(_seconds_per_call(run, calls))
    return {name: statistics.median(times) for name, times in samples.items()}


def _seconds_per_call(run, calls):
    start = time.perf_counter()
    for _ in range(calls):
        run()
    return (time.perf_counter() - start) / calls


def print_row(title, seconds, baseline, unit, scale):
    print(title)
    for name, value in seconds.items():
        print(f"  {name:<18}{value * scale:10.3f} {unit}{value / seconds[baseline]:8.2f}x")


def rounds_from_command_line(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--rounds", type=int, default=15, help="turns that each contender takes")
    return parser.parse_args().rounds
