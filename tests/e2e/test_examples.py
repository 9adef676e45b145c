"""Runs the commands that the README, docs/, the man pages and the example plans show, in the lab.

There eth1 is wired to eth2. Hardware and remote ports are replaced by those two, captures that no earlier
example made are supplied, and a run that does not end at once gets Ctrl-C."""

import gzip
import os
import re
import shlex
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from links import start_iperf3
from stamp_reflector import start_reflector
from support import PKTSMITH, ROOT, TIMEOUT_S, WHATEVER_THE_RATE, read_pcap, write_pcap

BLOCKS = {
    ".md": r"^ *```.*?\n(.*?)^ *```",
    ".plan": r"^#    (.*?\n)",
    ".1": r"^\.(?:EX|nf|Bd -literal).*?\n(.*?)^\.(?:EE|fi|Ed)",
}
BLOCKS[".5"] = BLOCKS[".1"]
ROFF_ESCAPES = {"\\-": "-", "\\&": "", "\\(dq": '"', "\\(aq": "'", "\\e": "\\"}
COMMAND = re.compile(r"^ *(?:\$ )?(?:sudo )?((?:pktsmith|pktsmith-lab|packETHcli) .*)", re.MULTILINE)
PLACEHOLDER = re.compile(r"(?<![\w-])[A-Z]{4,}(?!\w)")
ENDS_BY_ITSELF = {"build", "show", "fields", "ports", "analyze", "doctor", "resolve", "report"}
GRACE_S = 0.05

NETWORK = """
    ip link add eth1 mtu 9000 numtxqueues 4 numrxqueues 4 type veth \
        peer name eth2 mtu 9000 numtxqueues 4 numrxqueues 4
    ip link add eth0 mtu 9000 type veth peer name eth3 mtu 9000
    for port in eth0 eth1 eth2 eth3; do ip link set $port addrgenmode none up; done"""


def examples_in(path):
    text = "".join(re.findall(BLOCKS[path.suffix], path.read_text(), re.MULTILINE | re.DOTALL))
    if path.parent.name == "man":
        for escape, character in ROFF_ESCAPES.items():
            text = text.replace(escape, character)
    lines = COMMAND.findall(text.replace("\\\n", " "))
    commands = [re.split(r" (?:[|&;<#]|\d?>)", line)[0] for line in lines]
    return [shlex.split(command) for command in commands if not PLACEHOLDER.search(command)]


PATTERNS = ("README.md", "docs/*.md", "man/*.[15]", "pcaps/*.plan")
DOCUMENTS = [path for pattern in PATTERNS for path in sorted(ROOT.glob(pattern)) if examples_in(path)]


def as_in_lab(previous, word):
    if re.match(r"ssh://|dpdk:[0-9a-f:]+\.\d|dpdk:net_memif", word):
        return "eth2" if previous == "--rx" else "eth1"
    if previous == "--cpus":
        return ",".join(map(str, os.sched_getaffinity(0)))
    return re.sub(r"^/usr(/local)?/share/pktsmith/", "pcaps/", word)


def supply_capture(name):
    frame = read_pcap(ROOT / "pcaps/udp-1514.pcap")[0][1]
    answer = frame[:26] + frame[30:34] + frame[26:30] + frame[34:] if "two-sided" in name else frame
    write_pcap(name, [(index * 10_000, (frame, answer)[index % 2]) for index in range(30)])
    if name.endswith(".gz"):
        Path(name).write_bytes(gzip.compress(Path(name).read_bytes()))


def prepare(lab, words):
    """Supplies what the example takes for granted: captures, rules, and a router at its gateway's address."""
    for previous, word in zip(words, words[1:], strict=False):
        is_capture = re.fullmatch(r"[\w.*-]+\.(pcap|pcapng)(\.gz)?", word)
        if is_capture and previous != "-o" and (not Path(word).exists() or Path(word).stat().st_size < 100):
            supply_capture(word)
        if word.endswith(".rules"):
            Path(word).write_text('alert tcp any any -> any 80 (msg:"example"; content:"example"; sid:1;)\n')
        if previous == "--to" and words[1] == "stamp":
            lab.sh(f"ip address replace {word} dev lo")
            start_reflector(lab, word)
        if previous == "--to" and words[1] == "rfc6349":
            lab.sh(f"ip address replace {word} dev lo")
            start_iperf3(lab)
        if previous in ("--gateway", "--rx-gateway") or (words[1] == "resolve" and word.count(".") == 3):
            port = "eth1" if previous == "--rx-gateway" else "eth2"
            lab.sh(f"ip address replace {word}/{'64 nodad' if ':' in word else 24} dev {port}")


def handles_ctrl_c(pid):
    status = Path(f"/proc/{pid}/status").read_text()
    caught = int(re.search(r"SigCgt:\s*(\w+)", status)[1], 16)
    return re.match(r"Name:\s*(pktsmith|packETHcli)\n", status) and caught >> (signal.SIGINT - 1) & 1


def run_briefly(lab, words):
    with open("output.txt", "w") as output:
        child = lab.start(*words, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
    deadline = time.monotonic() + TIMEOUT_S
    while child.poll() is None and not ENDS_BY_ITSELF & set(words) and time.monotonic() < deadline:
        is_running = handles_ctrl_c(child.pid)
        time.sleep(GRACE_S if is_running else 0.005)
        if is_running:
            child.send_signal(signal.SIGINT)
            break
    return child.wait(TIMEOUT_S)


def right_status(output):
    """What judges a link has no verdict when it is stopped, and passes the lab's where it is not."""
    was_stopped = re.search(r"was stopped (after|before)|ended while frames could still come", output)
    return 3 if was_stopped else 0


@pytest.mark.parametrize("document", DOCUMENTS, ids=lambda path: path.name)
def test_examples_run(lab, document, monkeypatch):
    Path("packETHcli").symlink_to(PKTSMITH)
    monkeypatch.setenv("PATH", os.getcwd(), prepend=":")
    lab.sh(NETWORK)
    shutil.copytree(ROOT / "pcaps", "." if document.suffix == ".plan" else "pcaps", dirs_exist_ok=True)
    for example in examples_in(document):
        words = [as_in_lab(*pair) for pair in zip(["", *example], example, strict=False)]
        if words[1:2] == ["ctl"]:
            continue  # test_steering.py has a run for these
        prepare(lab, words)
        if len(words) > 1 and words[1] in ("send", "run") and "--rate-tolerance" not in words:
            words += WHATEVER_THE_RATE  # the lab is no 40 Gbit/s link
        status = run_briefly(lab, words)
        output = Path("output.txt").read_text(errors="replace")
        assert status == right_status(output), f"{shlex.join(example)}\n{output}"


def test_examples_are_found():
    assert {"cookbook.md", "pktsmith.1", "pktsmith-plan.5", "wan-phy.plan"} <= {p.name for p in DOCUMENTS}
    assert ["pktsmith", "show", "jumbo.pcap"] in examples_in(ROOT / "man/pktsmith.1")
