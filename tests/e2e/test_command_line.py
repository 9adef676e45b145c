"""Options, help, completion, `build`, and the errors that come before any frame."""

import json
import os
import pty
import re
import struct
import subprocess
from pathlib import Path

import pytest
from support import BUILD, PKTSMITH, ROOT, pktsmith, read_pcap, require_tool, run, tshark


def test_version_and_help_of_every_command():
    assert re.fullmatch(r"pktsmith \d+\.\d+\.\d+\n", pktsmith("--version").stdout)
    overview = pktsmith("--help").stdout
    assert pktsmith(status=2).stdout == overview
    commands = re.findall(r"^  (\w+)  ", overview, re.MULTILINE)
    assert {"build", "send", "run"} <= set(commands)
    for command in commands:
        assert pktsmith(command, "junk", "--help").stdout.startswith(f"Usage: pktsmith {command}")
    assert "--catch-up PERCENT" in pktsmith("help", "send").stdout


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("sned", "did you mean send?"),
        ("send eth/ip/udp", "add -i PORT"),
        ("send -i file:o", "nothing to send"),
        ("send -i file:o size=60", "no source"),
        ("send eth -i", "-i needs a value"),
        ("send -i file:o eth --duraton 1s", "did you mean --duration?"),
        ("send -i file:o eth -duration 1s", "write --duration"),
        ("send -i file:o eth --size 60", "write size=VALUE"),
        ("send -i file:o eth --tx a", "send has no option --tx"),
        ("send -i file:o eth --duration soon", "--duration: 'soon' is not a time"),
        ("send -i file:o eth --count 0", "--count"),
        ("send -i file:o eth --threads 65", "1 to 64"),
        ("send -i file:o eth --catch-up 10", "percentage"),
        ("send -i file:o eth --order best", "interleave, sequence, random"),
        ("send -i file:o eth --gateway router", "--gateway"),
        ("send -i file:o eth duration=1s", "--duration"),
        ("send -i file:o eth/ip ip.scr=1", "ip.src"),
        ("send -i file:o eth rate=1,5G", "comma"),
        ("send -i file:o eth size=60 size=70", "twice"),
        ("send -i file:o eth size = 60", "no spaces"),
        ("send -i file:o name=a eth eth", "two streams are named a"),
        ("send -i file:o eth cir=1G", "y1564"),
        ("send -i file:o eth step-time=1s", "nothing to step"),
        ("send -i file:o missing.pcap", "missing.pcap"),
        ("send -i file:- eth --json", "both"),
        ("build eth/ip/udp", "-o FILE"),
        ("build -o o", "nothing to build"),
        ("build eth loop=forever -o o", "end"),
        ("build eht/ip/udp -o o", "did you mean eth?"),
        ("send -i file:o mix.plan", "use pktsmith run"),
        ("run", "needs a plan"),
        ("analyze a.pcap --bottleneck 0", "--bottleneck: '0' is not a bit rate"),
    ],
)
def test_bad_usage_gets_one_line_and_writes_nothing(words, expected):
    done = pktsmith(*words.split(), status=2)
    assert expected in done.stderr and done.stderr.count("\n") == 1
    assert not os.listdir()


def test_errors_are_json_wherever_the_option_stands():
    error = json.loads(pktsmith("send", "--colour", "--json", status=2).stdout)["error"]
    assert error["kind"] == "input" and "--colour" in error["message"]
    done = pktsmith("send", "--json-lines", "-i", "file:o", os.fsdecode(b"\xff\x1b\n.pcap"), status=2)
    assert json.loads(done.stdout)["type"] == "error"
    assert done.stderr.count("\n") == 1 and "\x1b" not in done.stderr


def test_options_stand_anywhere():
    pktsmith("send", "--port", "file:a", "--count", "3", "eth/ip/udp", "gap=1us")
    pktsmith("--count=3", "send", "eth/ip/udp", "gap=1us", "-ifile:b", "--")
    assert read_pcap("a") == read_pcap("b") and len(read_pcap("a")) == 3


def test_build_writes_one_frame_then_edits_it_in_place():
    pktsmith("build", "eth/vlan/ip/udp", "vlan.id=100", "size=9000", "rate=1G", "-o", "a.pcap")
    done = pktsmith("build", "a.pcap", "ip.dst=198.19.0.7", "-o", "a.pcap")
    assert done.stdout == "Wrote 1 frame (9,000 bytes) to a.pcap\n"
    fields = ("frame.len", "vlan.id", "ip.dst", "ip.checksum.status", "udp.checksum.status")
    assert tshark("a.pcap", *fields) == [["9000", "100", "198.19.0.7", "1", "1"]]


def test_build_to_stdout_holds_only_the_capture():
    words = ("build", "eth/ip/udp", "count=12", "size=imix", "-o")
    pktsmith(*words, "a.pcap")
    assert pktsmith(*words, "-", text=False).stdout == Path("a.pcap").read_bytes()
    assert sorted(len(frame) for _, frame in read_pcap("a.pcap")) == [60] * 7 + [590] * 4 + [1514]


def test_build_keeps_a_captures_gaps():
    pktsmith("build", "eth/ip/udp", "count=3", "gap=1h", "-o", "a.pcap")
    pktsmith("build", "a.pcap", "udp.dstport=7..9", "-o", "b.pcap")
    ports = [(time, struct.unpack_from("!H", frame, 36)[0]) for time, frame in read_pcap("b.pcap")]
    assert ports == [(0, 7), (3600 * 10**9, 8), (7200 * 10**9, 9)]


def test_stopped_build_leaves_the_old_file():
    Path("a.pcap").write_text("old")
    reader, writer = os.pipe()
    os.close(reader)
    command = [PKTSMITH, "build", "eth/ip/udp", "count=20M", "-o", "a.pcap"]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    assert done.returncode == 4 and "not written" in done.stderr
    assert os.listdir() == ["a.pcap"] and Path("a.pcap").read_text() == "old"


def test_full_stdout_is_a_failure():
    with open("/dev/full", "w") as full:
        command = [PKTSMITH, "send", "-i", "file:a", "eth", "--json"]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 4 and "No space left" in done.stderr


def test_a_file_that_cannot_be_written_gets_no_summary():
    done = pktsmith("send", "-i", "file:/dev/full", "eth/ip/udp", status=4)
    assert "No space left" in done.stderr and "Sent" not in done.stdout


def test_a_terminal_is_told_of_a_capture_while_it_is_read():
    os.mkfifo("slow.pcap")
    screen, terminal = pty.openpty()
    with subprocess.Popen([PKTSMITH, "send", "-i", "file:out.pcap", "slow.pcap"], stdout=terminal) as sender:
        os.close(terminal)
        shown = os.read(screen, 100)
        sender.kill()
    os.close(screen)
    assert b"Reading and checking slow.pcap" in shown
    assert "Reading" not in pktsmith("send", "-i", "file:out.pcap", ROOT / "pcaps/imix.pcap").stdout


COMPLETIONS = {
    "se": ["send"],
    "send --dur": ["--duration"],
    "send --order s": ["sequence"],
    "send --order=r": ["random"],
    "send -i t": ["tx0"],
    "send -i xdp:r": ["rx0"],
    "build eth/vlan/ipv": ["eth/vlan/ipv6"],
    "build eth/ip/v": ["eth/ip/vrrp"],
    "build eth/ip ip.tt": ["ip.ttl="],
    "build eth/ip burst": ["burst=", "burst-gap="],
    "build eth/ip checksums=f": ["fix"],
    "build eth/ip/tcp tcp.flags=ur": ["urg"],
    "run jum": ["jumbo.plan"],
    "ctl jum": ["jumbo.plan"],
    "ctl load.sock st": ["status", "stop"],
    "ctl load.sock set voice g": ["gap="],
    "test --port a=t": ["tx0"],
    "test expect.vlan.i": ["expect.vlan.id="],
    "rfc2544 --tests loss,b": ["loss,back-to-back"],
    "y1564 --tests b": ["burst"],
    "y1564 --must-cross stp,ll": ["stp,lldp"],
    "rfc6349 --directions r": ["reverse"],
    "build a.pcap pop=vlan,vx": ["vlan,vxlan"],
}


def test_bash_completion(lab):
    Path("jumbo.plan").touch()
    script = """
        source "$0"
        for line; do
            COMP_LINE="pktsmith $line" COMP_POINT=999
            _pktsmith pktsmith "${line##*[ =:]}"
            echo "${COMPREPLY[*]}"
        done"""
    done = lab.run("bash", "-c", script, ROOT / "src/cli/pktsmith.bash", *COMPLETIONS)
    assert dict(zip(COMPLETIONS, map(str.split, done.stdout.splitlines()), strict=True)) == COMPLETIONS


def test_each_commands_man_page_has_its_options():
    pages = {page.name: page.read_text().replace("\\-", "-") for page in BUILD.glob("man/*.[15]")}
    commands = re.findall(r"^  (\w+)  +\w", pktsmith("--help").stdout, re.MULTILINE)
    assert len(commands) >= 20
    for command in set(commands) - {"run"}:  # which takes those of all the others
        own = [text for text in pages.values() if f"pktsmith-{command}" in text.split(".SH")[1]]
        [page] = own or [pages["pktsmith.1"]]
        options = re.findall(r"^  (?:-\w, )?(--[\w-]+)", pktsmith(command, "--help").stdout, re.MULTILINE)
        assert [option for option in options if option not in page] == [], command


def test_man_pages_are_clean_and_hold_the_tables():
    require_tool("mandoc")
    pages = [BUILD / "man" / page.name for page in (ROOT / "man").glob("*.[15]")]
    assert run("mandoc", "-T", "lint", *pages).stdout == ""
    page = (BUILD / "man/pktsmith.1").read_text().replace("\\-", "-")
    names = re.findall(r"^  (?:-\w, )?(--[\w-]+|[a-z-]+=)", pktsmith("send", "--help").stdout, re.MULTILINE)
    assert len(names) > 40
    assert [name for name in [*names, "ipv6.flow", "tcp.flags"] if name not in page] == []
