"""packETHcli's syntax: its modes, lines and bytes, and none of its defects."""

import re
import shlex
import signal
import struct
import sys
from collections import Counter
from itertools import pairwise
from pathlib import Path

import pytest
from support import PKTSMITH, pktsmith, read_pcap, run, tshark, write_pcap

MARKER = b"a9b8c7d6"
RULE = "-" * 48
SUMMARY = re.compile(rf"{RULE}\n  Sent (\d+) packets on (\S+) in \d+\.\d{{6}} second\(s\)\. \n{RULE}\n\Z")
SENT = re.compile(
    r"  Sent (\d+) packets on tx0; (\d+) bytes packet length; (\d+) packets/s; "
    r"(\d+\.\d{3}) Mbit/s data rate; (\d+\.\d{3}) Mbit/s link utilization\n"
)
ELAPSED = re.compile(
    r"Elapsed (\d+)s; Interface rx0; Matched packets: (\d+) pps, \d+\.\d{3} Mbit/s, total (\d+) packets, "
    r"(\d+) sequence errors; All packets: \d+ pps, total (\d+) \n"
)


@pytest.fixture
def frame():
    pktsmith("build", "eth/ip/udp", "size=1000", "payload=fill:0xee", "-o", "f.pcap")
    return read_pcap("f.pcap")[0][1]


def sent(flags, **options):
    """The frames that a command line sends, as (time_ns, bytes)."""
    pktsmith("-i", "file:out.pcap", *shlex.split(flags), **options)
    return read_pcap("out.pcap")


def in_lab(lab, flags, **options):
    return lab.pktsmith("-i", "raw:tx0", *shlex.split(flags), **options)


def test_mode_1_sends_the_picked_record_as_stored():
    frames = [bytes([number]) * 42 for number in (2, 4, 6)]
    write_pcap("three.pcap", [(0, frame) for frame in frames])
    done = pktsmith("-ifile:out.pcap", "-f", "three.pcap", "-c2")
    assert done.stdout == "\nSent 1 packet (42 bytes) on interface file:out.pcap\n\n"
    assert read_pcap("out.pcap") == [(0, frames[1])]


def test_the_link_name_selects_the_syntax():
    Path("packETHcli").symlink_to(PKTSMITH)
    assert "Mode 9" in run("./packETHcli", "-h").stdout
    assert "Usage: packETHcli" in run("./packETHcli", status=2).stdout
    assert "Mode 9" not in pktsmith("-h").stdout
    assert "-z|-Z" in pktsmith("-m", "3").stdout


def test_the_examples_are_valid(frame):
    pktsmith("build", "eth/ip/udp", "size=1500", "-o", "frame.pcap")
    Path("local.rules").write_text('alert tcp any any -> any any (content:"x";)\n')
    lines = [line for line in pktsmith("-e").stdout.splitlines() if not line.startswith("#")]
    assert len(lines) == 7
    for line in lines:
        assert pktsmith("--explain", *shlex.split(line)[1:]).stdout.startswith("pktsmith ")


@pytest.mark.parametrize(
    ("pace", "period_ns"),
    [("-d 7", 7000), ("-D 500", 500), ("-b 8000", 10**6), ("-B 100", 80_000), ("-B 0.5", 16 * 10**6)],
)
def test_mode_2_periods(frame, pace, period_ns):
    assert sent(f"-m 2 -f f.pcap -n 1e2 {pace}") == [(i * period_ns, frame) for i in range(100)]


def test_time_limit(frame):
    assert len(sent("-m 2 -f f.pcap -t 1 -d 700000")) == 2
    assert len(sent("-m 2 -f f.pcap -t 3 -d 1000")) == 3000


@pytest.mark.parametrize(
    ("ramp", "per_second"),
    [
        ('-n 0 -z "3000 500 1000"', [375, 250, 125]),
        ('-n 0 -Z "1 3 1"', [125, 250, 375]),
        ('-n 0 -Z "1 2 5"', [125]),
        ('-t 3 -Z "2 9"', [250, 250, 250]),
        ('-n 200 -Z "1 3 1"', [125, 75]),
    ],
)
def test_mode_3_steps(frame, ramp, per_second):
    seconds = Counter(time // 10**9 for time, _ in sent(f"-m 3 -f f.pcap -p 1 {ramp}"))
    assert list(seconds.values()) == per_second


@pytest.mark.parametrize("flags", ['-m 3 -Z "2500 5000 2500"', '-m 4 -B 2500 -s "1000 1000 0"'])
def test_defect_1_rates_above_2147_mbit(frame, flags):
    assert {b[0] - a[0] for a, b in pairwise(sent(f"{flags} -f f.pcap -p 1 -n 500"))} == {3200}


def test_builtin_marker_bytes(frame):
    frames = [data for _, data in sent("-m 2 -f f.pcap -n 258 -d 1 -x")]
    assert [data[-10:] for data in frames] == [MARKER + bytes([0, (i + 1) % 256]) for i in range(258)]
    assert {data[:40] + data[42:-10] for data in frames} == {frame[:40] + frame[42:-10]}


def test_custom_marker_bytes(frame):
    frames = [data for _, data in sent("-m 2 -f f.pcap -n 20 -d 1 -o 50 -q 52 -w ABC")]
    assert [data[48:56] for data in frames] == [
        b"\xee%c\xee\xeeABC\xee" % ((0xEE + i) % 256) for i in range(20)
    ]


def test_defects_2_3_4_markers_and_cuts_keep_frames_valid():
    everything = []
    for stack in ("eth/ip/udp", "eth/vlan/ipv6/tcp"):
        pktsmith("build", stack, "size=1001", "payload=random", "-o", "f.pcap")
        stored = read_pcap("f.pcap")[0][1]
        everything += sent("-m 2 -f f.pcap -n 258 -d 1 -x")
        everything += sent('-m 4 -f f.pcap -n 0 -d 100000 -s "101 350 100" -p 1 -o 90 -q 92 -w ABC')
        ramp = sent('-m 4 -f f.pcap -n 0 -d 10000 -s "101 350 100" -p 1 -x')
        assert [len(data) for _, data in ramp] == [101] * 100 + [201] * 100 + [301] * 100
        assert [data[-10:] for _, data in ramp] == [MARKER + bytes([0, (i + 1) % 256]) for i in range(300)]
        assert all(data[80:-10] == stored[80 : len(data) - 10] for _, data in ramp)
        everything += ramp
    fields = (
        "frame.len",
        "ip.len",
        "ipv6.plen",
        "ip.checksum.status",
        "udp.checksum.status",
        "tcp.checksum.status",
    )
    rows = tshark(write_pcap("all.pcap", everything), *fields)
    assert len(rows) == 2 * (258 + 30 + 300)
    for size, *rest in rows:
        assert rest in ([str(int(size) - 14), "", "1", "1", ""], ["", str(int(size) - 58), "", "", "1"])


def test_mode_4_keeps_the_bit_rate(frame):
    for marker in ("", "-x"):
        frames = sent(f'-m 4 -f f.pcap -n 0 -b 80 -s "100 200 100" -p 1 {marker}')
        assert Counter((time // 10**9, len(data)) for time, data in frames) == {(0, 100): 100, (1, 200): 50}


def test_mode_6_bursts(frame):
    times = [time // 10**6 for time, _ in sent('-m 6 -f f.pcap -n 7 -L "3 1000 10000"')]
    assert times == [0, 1, 2, 12, 13, 14, 24]


def test_defect_17_long_burst_gaps(frame):
    times = [time // 10**9 for time, _ in sent('-m 6 -f f.pcap -n 3 -L "2 3000000 5000000"')]
    assert times == [0, 3, 8]


@pytest.mark.parametrize(
    ("flags", "status", "cause"),
    [
        ("-m 7", 2, "no mode 7"),
        ("-m 2 -f f.pcap -d 1", 2, "exactly one of -n and -t"),
        ("-m 2 -f f.pcap -n 1 -t 1 -d 1", 2, "exactly one of -n and -t"),
        ("-m 2 -f f.pcap -n 1 -d 1 -B 1", 2, "-d, -D, -b and -B"),
        ("-m 2 -f f.pcap -n 12x -d 1", 2, "-n: '12x'"),
        ("-m 2 -f f.pcap -n 1 -B 0,5", 2, "comma"),
        ("-m 2 -f f.pcap -n 1 -D 2e9", 2, "out of range"),
        ("-m 2 -f f.pcap -n 5 -d -1", 2, "-n 0"),
        ("-m 2 -f f.pcap -n 1 -d 1 -S 100", 2, "does not take -S"),
        ("-m 2 -f f.pcap -n 1 -d 1 -x -o 50", 2, "one kind"),
        ("-m 2 -f f.pcap -n 1 -d 1 -o 50", 2, "-o, -q and -w"),
        ("-m 2 -f f.pcap -n 1 -d 1 -o 53 -q 52 -w ABC", 2, "counter in the marker"),
        ("-m 2 -f f.pcap -n 1 -d 1 -o 50 -q 998 -w ABC", 2, "beyond"),
        ('-m 4 -f f.pcap -n 1 -d 1 -s "100 2000 100" -p 1', 2, "1000 bytes"),
        ('-m 4 -f f.pcap -n 1 -d 1 -s "200 100 100" -p 1', 2, "only go up"),
        ("-m 4 -f f.pcap -n 1 -d 1 -s 100 200 100 -p 1", 2, "quote a triple"),
        ("-f f.pcap -y", 2, "-y is not a flag"),
        ("-f", 2, "needs a value"),
        ("-f missing.pcap", 1, "missing.pcap"),
        ("-f f.pcap -c 2", 1, "no frame 2"),
        ("-m 5 -f f.pcap -a 1 -n 1 -d 1 -S 100", 1, "not text"),
        ("-m 5 -f /dev/null -a 1 -n 1 -d 1 -S 100", 1, "no rule"),
    ],
)
def test_defect_6_errors_exit_non_zero(frame, flags, status, cause):
    done = pktsmith("-i", "file:out.pcap", *shlex.split(flags), status=status)
    assert cause in done.stderr
    assert done.stderr.count("\n") == 1
    assert not done.stdout and not Path("out.pcap").exists()


def test_no_interface_exits_1(frame):
    assert "-i PORT" in pktsmith("-f", "f.pcap", status=1).stderr


def test_defect_9_any_capture_format(frame):
    size = len(frame)
    big_endian = struct.pack(">IHHiIII4I", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 1, 0, 0, size, size) + frame
    pcapng = struct.pack("<IIIHHqI", 0x0A0D0D0A, 28, 0x1A2B3C4D, 1, 0, -1, 28)
    pcapng += struct.pack("<IIHHII", 1, 20, 1, 0, 0, 20)
    pcapng += struct.pack("<7I", 6, size + 32, 0, 0, 0, size, size) + frame + struct.pack("<I", size + 32)
    for content in (big_endian, pcapng, Path("f.pcap").read_bytes()):
        Path("in").write_bytes(content)
        assert sent("-f in") == [(0, frame)]
        assert sent("-m 2 -f - -n 1 -d 1 -x", input=content, text=False)[0][1][-10:] == MARKER + b"\0\1"


def test_defect_10_other_link_types_and_clipped_records(frame):
    write_pcap("raw.pcap", [(0, frame[14:])], link_type=101)
    assert sent("-f raw.pcap")[0][1][12:] == frame[12:]
    write_pcap("clipped.pcap", [(0, frame[:96], 1000)])
    assert sent("-f clipped.pcap")[0][1] == frame[:96] + bytes(904)
    write_pcap("wifi.pcap", [(0, frame)], link_type=105)
    assert "802.11" in pktsmith("-i", "file:out.pcap", "-f", "wifi.pcap", status=1).stderr


def test_defect_11_long_records_and_names(frame, lab):
    write_pcap("long.pcap", [(0, frame * 20), (0, frame)])
    assert sent("-f long.pcap") == [(0, frame * 20)]
    assert sent("-f long.pcap -c 2") == [(0, frame)]
    assert lab.pktsmith("-i", "x" * 5000, "-f", "f.pcap", status=1).stderr.count("\n") == 1


def test_defect_5_oversize_frames_are_refused(lab):
    pktsmith("build", "eth/ip/udp", "size=9015", "-o", "big.pcap")
    for limit in ("-n 5", "-t 1"):
        assert "9015 bytes" in in_lab(lab, f"-m 2 -f big.pcap -d 1 {limit}", status=1).stderr


def test_defect_5_a_timed_run_that_the_port_refuses_fails(lab):
    pktsmith("build", "eth/ip/udp", "size=9000", "-o", "f.pcap")
    lab.sh("ip link set rx0 mtu 1500")
    done = in_lab(lab, "-m 2 -f f.pcap -d 0 -t 1", status=1)
    assert re.search(r"taken no frame.*MTU", done.stderr)
    assert lab.counters()["packets"] == 0


def test_defect_7_a_shortfall_is_said(frame, lab):
    done = in_lab(lab, "-m 2 -f f.pcap -D 1 -n 200000")
    assert SUMMARY.search(done.stdout)[1] == "200000"
    assert re.search(r"warning: .*asked.*achieved.*taskset", done.stderr)
    assert "--" not in done.stderr
    assert lab.counters()["packets"] == 200000


def test_defect_8_lines_and_the_summary_on_ctrl_c(frame, lab):
    sender = lab.start(PKTSMITH, *shlex.split("-i tx0 -m 2 -f f.pcap -n 0 -d 10000"))
    total, size, pps, data_rate, link_rate = SENT.fullmatch(sender.stdout.readline()).groups()
    assert size == "1000" and 0 < int(pps) <= int(total)
    assert (data_rate, link_rate) == tuple(f"{int(pps) * n // 125 / 1000:.3f}" for n in (1000, 1024))
    sender.send_signal(signal.SIGINT)
    rest, _ = sender.communicate()
    assert sender.returncode == 0
    assert int(SUMMARY.search(rest)[1]) == lab.counters()["packets"]


LISTENER = """
import socket
listener = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
listener.settimeout(30)
listener.bind(("rx0", 0x0800))
print(flush=True)
print([listener.recv(2000)[-1] for _ in range(20)])
"""


def test_defect_16_silent_mode_counts_too(frame, lab):
    listener = lab.start(sys.executable, "-c", LISTENER)
    listener.stdout.readline()
    sender = lab.start(PKTSMITH, *shlex.split("-i tx0 -m 2 -f f.pcap -n 0 -d -1 -x"))
    counts = listener.stdout.readline()
    sender.send_signal(signal.SIGINT)
    out, err = sender.communicate()
    assert counts == f"{list(range(1, 21))}\n"
    assert (sender.returncode, out) == (0, "")
    assert "packets on tx0 in" in err


def test_the_guard_only_warns(frame, lab):
    lab.sh("ip address add 198.18.0.1/24 dev tx0; ip route add default via 198.18.0.2")
    done = in_lab(lab, "-m 2 -f f.pcap -n 20000 -B 20000")
    assert "default route" in done.stderr
    assert SUMMARY.search(done.stdout)[1] == "20000"


RULES = r"""
# alert tcp any any -> any any (msg:"off"; content:"commented";)
ipvar HOME_NET [198.18.0.0/15]
alert tcp any any -> $HOME_NET 80 (msg:"says content:\"no\"; (really)"; content:"GET|20 2f|a"; sid:1;)
alert tcp any any -> any any (msg:"two"; \
    content:!"negated"; content: "q\"\;\\\|#"; nocase; \
    pcre:"/a"b\;/"; content:"|00ff|"; sid:2;)
alert icmp any any -> any any (msg:"no content"; itype:8; sid:3;)
alert http (
    # the layout of Snort 3
    content:"a;b", nocase;
    sid:4
)
"""
CONTENTS = [b"GET /a", b'q";\\|#', b"a;b"]


def ids_payloads(flags, rules=RULES):
    Path("local.rules").write_bytes(rules.encode())
    return [data[54:] for _, data in sent(f"-m 5 -f local.rules {flags}")]


@pytest.mark.parametrize(("share", "mix"), list(enumerate(["....", "A...", "A.A.", ".AAA", "AAAA"])))
@pytest.mark.parametrize("pace", ["-d 0", "-B 7"])
def test_defect_18_mode_5_mixes_the_rules_in(share, mix, pace):
    payloads = ids_payloads(f"-a {share} -n 48 -S 100 {pace}")
    assert "".join("A" if any(payload) else "." for payload in payloads) == mix * 12
    assert [payload.split(b"\0")[0] for payload in payloads if any(payload)] == CONTENTS * 4 * share


def test_rules_from_other_editors():
    plain = ids_payloads("-a 4 -n 6 -S 80 -d 5")
    for rules in RULES.replace("\n", "\r"), RULES.replace("; ", ";\u00a0").replace("    ", "\u00a0" * 4):
        assert ids_payloads("-a 4 -n 6 -S 80 -d 5", rules) == plain


@pytest.mark.parametrize("rules", [RULES, "\ufeff" + RULES.replace("\n", "\r\n")], ids=["plain", "windows"])
def test_mode_5_frames(rules):
    payloads = ids_payloads("-a 4 -n 30 -S 80 -d 5", rules)
    assert payloads[1] == b'q";\\|#\0\0\xffa;bGET /aq";\\|#\0\xff'
    fields = "ip.src", "ip.ttl", "tcp.srcport", "tcp.flags", "tcp.window_size_value", "tcp.checksum.status"
    rows = tshark("out.pcap", *fields, "tcp.dstport", "tcp.seq_raw")
    assert {tuple(row[:6]) for row in rows} == {("198.18.0.1", "32", "80", "0x0010", "5840", "1")}
    assert len({tuple(row[6:]) for row in rows}) == 30


def test_mode_5_ramp_holds_the_rate_with_more_rules_than_frames():
    rules = "".join(f'alert tcp any any -> any any (content:"rule{i}";)\n' for i in range(500))
    payloads = ids_payloads('-a 4 -n 0 -s "100 200 100" -p 1 -b 80', rules)
    assert [payload.split(b"\0")[0] for payload in payloads] == [b"rule%d" % i for i in range(150)]
    expected = [(i * 10**7, 100) for i in range(100)] + [(10**9 + i * 2 * 10**7, 200) for i in range(50)]
    assert [(time, len(data)) for time, data in read_pcap("out.pcap")] == expected


def test_mode_5_carries_every_content_of_a_large_file():
    rules = "".join(f'alert tcp any any -> any any (content:"<{i}>";)\n' for i in range(12000))
    payloads = ids_payloads("-a 1 -n 10000 -S 100 -d 1", rules)
    assert len(set(re.findall(rb"<\d+>", b"".join(payloads)))) == 12000


@pytest.mark.parametrize(
    ("rule", "cause"),
    [('(content:"|0g|";)', "hex"), ('(content:"open;)', "quote"), ('(content:"a"; sid:1;', "parenthesis")],
)
def test_a_bad_rule_is_named_by_its_line(rule, cause):
    Path("bad.rules").write_text(f"# rules\nalert tcp any any -> any any {rule}\n")
    done = pktsmith(*shlex.split("-i file:out.pcap -m 5 -f bad.rules -a 1 -n 1 -d 1 -S 100"), status=1)
    assert re.search(f"bad.rules:2: .*{cause}", done.stderr)


@pytest.mark.parametrize(
    "flags",
    [
        "-f f.pcap",
        "-m 2 -f f.pcap -n 300 -d 7 -x",
        '-m 3 -f f.pcap -t 2 -z "100 300 100" -p 1 -o 50 -q 52 -w "it\'s"',
        '-m 4 -f f.pcap -n 0 -s "100 300 100" -p 1 -b 50 -x',
        "-m 5 -f local.rules -a 3 -n 50 -S 200 -B 3",
        "-m 5 -f local.rules -a 3 -n 50 -S 9000 -B 3",
        "-m 5 -f many.rules -a 4 -n 50 -S 9000 -d 3",
        '-m 6 -f f.pcap -n 9 -L "2 5 100"',
    ],
)
def test_explain_gives_a_command_that_sends_the_same(frame, flags):
    Path("local.rules").write_text(RULES)
    Path("many.rules").write_text(RULES * 4)
    command = pktsmith("-i", "file:out.pcap", *shlex.split(flags), "--explain").stdout
    assert not Path("out.pcap").exists()
    run("sh", input=command)
    native = read_pcap("out.pcap")
    assert native == sent(flags)


def start_receiver(lab, *marker):
    receiver = lab.start(PKTSMITH, "-m", "9", "-i", "rx0", *marker)
    assert receiver.stderr.readline().startswith("Receiving on rx0")
    return receiver


def finish_receiver(receiver):
    """(matched, sequence errors, all, stderr)"""
    out, err = receiver.communicate()
    assert receiver.returncode == 0
    *lines, top, summary, bottom = out.splitlines(keepends=True)
    reports = [[int(figure) for figure in ELAPSED.fullmatch(line).groups()] for line in lines]
    _, _, matched, errors, everything = reports[-1]
    assert [report[0] for report in reports] == list(range(len(reports)))
    assert sum(report[1] for report in reports) == matched
    assert top == bottom == "----\n"
    assert summary == f"Received {matched} my packets and {everything} all packets on inteface rx0\n"
    return matched, errors, everything, err


def turns(*senders, each):
    return [n for at in range(0, 300, each) for sender in senders for n in sender[at : at + each]]


COUNTS = list(range(1, 301))
SEQUENCES = {
    "clean": (COUNTS, 0),
    "gaps": (COUNTS[:10] + COUNTS[11:50] + COUNTS[90:], 2),
    "swapped": ([1, 2, 4, 3, 5, 6], 3),
    "repeated": ([1, 2, 2, 3], 1),
    "defect12": (COUNTS[:20] * 3, 2),
    "defect13": (turns(*[COUNTS[:75]] * 4, each=1), 0),
    "sliced": (turns(*[COUNTS] * 4, each=64), 0),
    "joined": (turns(COUNTS, COUNTS[30:], COUNTS[100:], each=5), 0),
    "parallel+loss": (turns(COUNTS, COUNTS, COUNTS[:70] + COUNTS[80:], each=7), 1),
}


def test_defects_12_to_15_mode_9(frame, lab):
    """Each sequence has a marker and a receiver of its own, so that all share one wait for the clock."""
    frames = [
        (0, frame[:49] + bytes([count % 256]) + frame[50:52] + name.encode() + frame[52 + len(name) : 100])
        for name, (counts, _) in SEQUENCES.items()
        for count in counts
    ]
    write_pcap("counts.pcap", frames)
    receivers = {name: start_receiver(lab, "-o", "50", "-q", "52", "-w", name) for name in SEQUENCES}
    receivers |= {"builtin": start_receiver(lab, "-x"), "none": start_receiver(lab)}
    assert "promiscuity 0" not in lab.run("ip", "-d", "link", "show", "rx0").stdout
    lab.pktsmith("send", "-i", "raw:tx0", "counts.pcap", "rate=max")
    lab.pktsmith("-i", "raw:rx0", "-f", "f.pcap")
    marked = [data for _, data in sent("-m 2 -f f.pcap -n 600 -d 1 -x")]
    write_pcap("marked.pcap", [(0, data) for data in marked[3:20] + marked[276:]])
    lab.pktsmith("send", "-i", "raw:tx0", "marked.pcap", "rate=max")
    for receiver in receivers.values():
        receiver.send_signal(signal.SIGINT)
    results = {name: finish_receiver(receiver) for name, receiver in receivers.items()}

    for name, (counts, errors) in SEQUENCES.items():
        assert results[name][:2] == (len(counts), errors), name
    assert results["none"][:3] == (0, 0, len(frames) + 1 + 341)
    matched, _, _, warnings = results["builtin"]
    assert matched == 341
    assert "first count was 4" in warnings and "multiples of 256" in warnings
    assert "promiscuity 0" in lab.run("ip", "-d", "link", "show", "rx0").stdout


def test_defect_14_the_receiver_owns_up_to_its_drops(lab):
    pktsmith("build", "eth/ip/udp", "size=9000", "-o", "jumbo.pcap")
    receiver = start_receiver(lab, "-x")
    receiver.send_signal(signal.SIGSTOP)
    in_lab(lab, "-m 2 -f jumbo.pcap -n 40000 -d 0 -x")
    receiver.send_signal(signal.SIGCONT)
    receiver.send_signal(signal.SIGINT)
    matched, _, _, warnings = finish_receiver(receiver)
    assert matched + int(re.search(r"dropped ([\d,]+) frames", warnings)[1].replace(",", "")) == 40000
