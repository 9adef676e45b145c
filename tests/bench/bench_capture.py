"""capture against tcpdump, with the same snap length and buffer, under the most that one core sends."""

import json
import os
import resource
import subprocess
import time
from functools import partial

from harness import ONE_CORE, OTHER_CORE, PKTSMITH, interleaved, report, report_ratio, run, running

SNAP_BYTES = 128
BUFFER_KIB = 2048  # tcpdump's default


def ours():
    words = ["-i", "rx0", "-o", "seen.pcap", "--snap", SNAP_BYTES, "--buffer", f"{BUFFER_KIB}KiB"]
    return [PKTSMITH, "capture", *words], 0.05


def tcpdump():
    words = ["-i", "rx0", "-w", "seen.pcap", "-s", SNAP_BYTES, "-B", BUFFER_KIB, "--nano", "-Z", "root"]
    return ["tcpdump", *words], 1.1  # it gets the last frames only when its one-second timeout ends


def children_cpu_s():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(tool, size, seconds):
    """The frames sent, those missing from the file, and the frames written in a second of the tool's CPU."""
    command, settle_s = tool()
    stream = ["eth/ip/udp", "ip.src=198.18.0.0/16", f"size={size}", "rate=max"]
    with running(*OTHER_CORE, *command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        process.stdout.readline()  # it is ready
        done = run(
            *ONE_CORE,
            PKTSMITH,
            "send",
            "-i",
            "tx0",
            "--threads",
            1,
            "--duration",
            seconds,
            "--json",
            *stream,
        )
        time.sleep(settle_s)
        others_cpu_s = children_cpu_s()
    cpu_s = children_cpu_s() - others_cpu_s
    sent = json.loads(done.stdout)["tx"]["frames"]
    written = (os.path.getsize("seen.pcap") - 24) // (16 + min(size, SNAP_BYTES))
    os.remove("seen.pcap")
    return sent, sent - written, written / cpu_s / 1e6


def bench_capture():
    """The CPU time includes start-up, which is much of a short run's."""
    for size, seconds in ((60, 0.5), (60, 2), (1514, 2), (9000, 2)):
        results = interleaved(*(partial(measure, tool, size, seconds) for tool in (ours, tcpdump)))
        (sent, missed, speed), (their_sent, their_missed, their_speed) = (
            zip(*r, strict=True) for r in results
        )
        shares = sum(missed) / sum(sent), sum(their_missed) / sum(their_sent)
        figures = f"{sum(missed)} of {sum(sent)} / {sum(their_missed)} of {sum(their_sent)}"
        report(
            f"`capture` / tcpdump, {size} bytes for {seconds} s: frames dropped",
            figures,
            "no more",
            shares[0] <= shares[1],
        )
        title = f"`capture` / tcpdump, {size} bytes for {seconds} s: frames a CPU second"
        report_ratio(title, speed, their_speed, 1.1, "million")
