"""y1564's policing step against the kernel's token bucket, at rates that need a quiet machine."""

import json
import sys
from pathlib import Path

from harness import PKTSMITH, report, run

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from links import bridge, wire

CASES = [
    ("20mbit burst 64k", "cir=20M", "pass"),
    ("20mbit burst 64k", "cir=20M cbs=64KiB", "pass"),
    ("120mbit burst 256k", "cir=100M eir=20M cbs=128KiB ebs=128KiB", "pass"),
    ("21mbit burst 64k", "cir=20M", "fail"),
    ("21mbit burst 64k", "cir=20M cbs=64KiB", "fail"),
    ("19mbit burst 256k", "cir=20M cbs=256KiB", "fail"),
]


def bench_policing():
    run("sh", "-euc", wire("pol0", "pol1") + wire("pol2", "pol3") + bridge("policer", "pol1", "pol2"))
    words = ["--tx", "pol0", "--rx", "pol3", "--tests", "policing", "--trial", "1s", "--settle", "100ms"]
    for bucket, terms, wanted in CASES:
        run("sh", "-euc", f"tc qdisc replace dev pol2 root tbf rate {bucket} limit 3000 overhead 4")
        done = run(PKTSMITH, "y1564", *words, *terms.split(), "--json", check=False)
        (step,) = json.loads(done.stdout)["services"][0]["steps"]
        result = f"{step['verdict']} at {step.get('sustained_bps', step['received_bps']) / 1e6:.2f} Mbit/s"
        report(f"y1564 {terms}, tbf at {bucket}", result, wanted, step["verdict"] == wanted)
    run("sh", "-euc", "for link in policer pol0 pol2; do ip link delete $link; done")
