"""What the tests share: the built programs, tshark, pcap files and the lab."""

import json
import os
import shutil
import struct
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("PKS_BUILD", ROOT / "build")).resolve()
PKTSMITH = BUILD / "src/cli/pktsmith"
LAB = BUILD / "src/cli/pktsmith-lab"
SAMPLE_CAPTURES = os.environ.get("PKS_SAMPLE_CAPTURES") and Path(os.environ["PKS_SAMPLE_CAPTURES"]).resolve()
TIMEOUT_S = 120
os.environ["PATH"] = f"{PKTSMITH.parent}:{os.environ['PATH']}:/usr/sbin:/sbin"
os.environ.setdefault("UBSAN_OPTIONS", "halt_on_error=1:print_stacktrace=1:exitcode=99")
os.environ.setdefault("ASAN_OPTIONS", "exitcode=99")

# For sends that are about counts and bytes, at rates that a busy machine may not reach.
WHATEVER_THE_RATE = ["--rate-tolerance", "100%"]


def require(condition, what):
    """A missing tool or privilege is a skip for users and a failure in CI."""
    if not condition:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"needs {what}")


def require_tool(name):
    require(shutil.which(name), name)


def sample_capture(name):
    """A third party's capture, for file: ports only. They are not part of the project."""
    if not SAMPLE_CAPTURES:
        pytest.skip("needs the sample captures (PKS_SAMPLE_CAPTURES)")
    return SAMPLE_CAPTURES / name


def run(*command, status=0, **options):
    """Runs a command and checks its exit status, unless that is None and the caller does."""
    options = {"text": True, "timeout": TIMEOUT_S, **options}
    done = subprocess.run([str(word) for word in command], capture_output=True, **options)
    assert status in (None, done.returncode), f"exit {done.returncode}: {done.stdout}{done.stderr}"
    return done


def pktsmith(*arguments, **options):
    """Outside the lab, so for file: ports only."""
    return run(PKTSMITH, *arguments, **options)


def tshark(path, *fields, options=()):
    """One list of the named fields for each frame, with checksums verified. Repeats are joined by commas."""
    require_tool("tshark")
    checks = [word for name in ("ip", "udp", "tcp") for word in ("-o", f"{name}.check_checksum:TRUE")]
    columns = [word for field in fields for word in ("-e", field)]
    done = run("tshark", "-n", "-r", path, *checks, *options, "-T", "fields", *columns)
    return [line.split("\t") for line in done.stdout.splitlines()]


def read_pcap(path):
    """[(time_ns, bytes)] from a little-endian classic pcap."""
    data = Path(path).read_bytes()
    fraction_ns = {0xA1B2C3D4: 1000, 0xA1B23C4D: 1}[struct.unpack_from("<I", data)[0]]
    frames, at = [], 24
    while at < len(data):
        seconds, fraction, captured, _ = struct.unpack_from("<IIII", data, at)
        frames.append((seconds * 10**9 + fraction * fraction_ns, data[at + 16 : at + 16 + captured]))
        at += 16 + captured
    return frames


def write_pcap(path, frames, link_type=1):
    """Writes a nanosecond pcap of (time_ns, bytes) or (time_ns, bytes, original_length)."""
    with open(path, "wb") as out:
        out.write(struct.pack("<IHHiIII", 0xA1B23C4D, 2, 4, 0, 0, 262144, link_type))
        for time_ns, data, *length in frames:
            out.write(struct.pack("<IIII", *divmod(time_ns, 10**9), len(data), (length or [len(data)])[0]))
            out.write(data)
    return path


def side_by_side(*cases):
    """Calls each case with a lab of its own, all at once, for cases that mostly wait. Gives their results."""

    def in_a_lab(case):
        with closing(Lab()) as lab:
            return case(lab)

    with ThreadPoolExecutor(len(cases)) as pool:
        return list(pool.map(in_a_lab, cases))


class Lab:
    """A private network namespace where tx0 is wired to rx0. All that it starts ends with it."""

    def __init__(self):
        self.children = []
        self.holder = subprocess.Popen(
            [LAB, "sh", "-c", "echo ready; exec cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        require(self.holder.stdout.readline() == b"ready\n", "network namespaces")
        self.pid = self.holder.pid
        own_user = os.readlink(f"/proc/{self.pid}/ns/user") != os.readlink("/proc/self/ns/user")
        user = ["-U", "--preserve-credentials"] if own_user else []
        self.enter = ["nsenter", "-t", str(self.pid), *user, "-n", "-m", "--wd=."]

    def run(self, *command, **options):
        return run(*self.enter, *command, **options)

    def sh(self, script, **options):
        return self.run("sh", "-euc", script, **options)

    def pktsmith(self, *arguments, **options):
        return self.run(PKTSMITH, *arguments, **options)

    def start(self, *command, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, **options}
        self.children.append(subprocess.Popen([*self.enter, *map(str, command)], **options))
        return self.children[-1]

    def counters(self, interface="rx0", direction="rx"):
        """The kernel's counters: packets, bytes, dropped, errors."""
        link = json.loads(self.run("ip", "-j", "-s", "link", "show", interface).stdout)[0]
        return link["stats64"][direction]

    def close(self):
        for child in [*self.children, self.holder]:
            child.kill()
            child.wait()
