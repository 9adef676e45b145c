"""rfc6349 beside iperf3's own client, each against its own far end."""

import json
import os
import sys
import time
from pathlib import Path

from harness import PKTSMITH, interleaved, report, report_ratio, run, running

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from links import script

FAR = "198.19.0.2"
ROUNDS = min(3, int(os.environ.get("PKS_BENCH_ROUNDS", 3)))


def ours():
    words = [
        "--to",
        FAR,
        "--far",
        "ssh://far",
        "--duration",
        "2s",
        "--warm-up",
        "1s",
        "--connections",
        1,
        "--window-steps",
        0,
    ]
    path = {**os.environ, "PATH": f"{Path.cwd()}/bin:{os.environ['PATH']}"}
    done = run(PKTSMITH, "rfc6349", *words, "--directions", "forward", "--json", check=False, env=path)
    return json.loads(done.stdout)["tcp"][0]["bps"] / 1e6


def theirs():
    time.sleep(0.1)
    done = run("iperf3", "-c", FAR, "-t", 2, "-O", 1, "--json")
    return json.loads(done.stdout)["end"]["sum_received"]["bits_per_second"] / 1e6


def measure(qdisc):
    """Each side's rates, over a wire of their own to another namespace."""
    far = f"""echo $$ > pid; until ip address add {FAR}/24 dev tcp1; do sleep 0.05; done
              ip link set tcp1 up; exec iperf3 -s"""
    with running("unshare", "-n", "sh", "-c", far):
        run(
            "sh",
            "-euc",
            f"""until [ -s pid ]; do sleep 0.05; done
                ip link add tcp0 type veth peer name tcp1 netns $(cat pid)
                ip address add 198.19.0.1/24 dev tcp0; ip link set tcp0 up; {qdisc}
                until nsenter -t $(cat pid) -n ss -ltn | grep -q 5201; do sleep 0.05; done""",
        )
        script("bin/ssh", f"exec nsenter -t $(cat pid) -n {PKTSMITH} far-end")
        try:
            return interleaved(ours, theirs, rounds=ROUNDS)
        finally:
            run("ip", "link", "delete", "tcp0")


def bench_shaped():
    ratios = sorted(
        a / b
        for a, b in zip(
            *measure("tc qdisc add dev tcp0 root tbf rate 200mbit burst 256k limit 1m"), strict=True
        )
    )
    error = ratios[len(ratios) // 2] - 1
    report("rfc6349 against iperf3, tbf at 200 Mbit/s", f"{error:+.2%}", "within 3%", abs(error) <= 0.03)


def bench_unshaped():
    report_ratio("rfc6349 against iperf3, unshaped veth", *measure(":"), 1, "Mbit/s")
