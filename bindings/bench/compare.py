"""Reads lines of round, language, work and nanoseconds, and prints each language's time over Rust's in the same round."""

import sys
from collections import defaultdict
from statistics import median

TARGET = 1.3

times: dict[tuple[str, str], dict[str, int]] = defaultdict(dict)
for turn, language, work, nanoseconds in map(str.split, sys.stdin):
    times[work, language][turn] = int(nanoseconds)
for (work, language), own in sorted(times.items()):
    ratios = [time / times[work, "Rust"][turn] for turn, time in own.items()]
    verdict = "met" if median(ratios) <= TARGET else "MISSED"
    spread = f"{median(ratios):.2f} times Rust's ({min(ratios):.2f} to {max(ratios):.2f}), {verdict}"
    print(f"{work:13}{language:7}{median(own.values()) / 1000:10.1f} µs  {'' if language == 'Rust' else spread}")
