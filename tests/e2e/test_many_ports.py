"""One run on any number of named ports."""

import json
import os
import re
from pathlib import Path

import pytest
from documents import Page, junit_cases, pdf_pages
from links import BUSY_MACHINE, Running, add_far_machine, bridge, judged, script, wire
from receiving import port_name
from support import PKTSMITH, pktsmith, read_pcap

BRIEF = ["--settle", "200ms", *BUSY_MACHINE]


def add_switch(lab, names):
    """Gives the --port options for a port pX on each."""
    lab.sh(
        "".join(wire(f"p{name}", f"s{name}") for name in names)
        + bridge("switch", *(f"s{name}" for name in names))
    )
    return [word for name in names for word in ("--port", f"{name}=p{name}")]


def matrix(report, key="frames"):
    return {pair["from"] + pair["to"]: pair["rx"][key] for pair in report["matrix"] if pair["rx"][key]}


@pytest.mark.parametrize(
    ("pattern", "pairs"),
    [
        ("mesh", "ab ac ad ba bc bd ca cb cd da db dc"),
        ("pairs", "ab ba cd dc"),
        ("many-to-one", "ad bd cd"),
        ("one-to-many", "ab ac ad"),
    ],
)
def test_a_pattern_shares_each_ports_rate_among_its_copies(lab, pattern, pairs):
    ports = add_switch(lab, "abcd")
    report = judged(lab, *ports, "--pattern", pattern, "size=1060", "rate=600pps", "--count", 300, *BRIEF)
    copies = sum(pair[0] == "a" for pair in pairs.split())
    assert matrix(report) == dict.fromkeys(pairs.split(), 300 // copies)
    assert {round(stream["asked"]["pps"]) for stream in report["streams"]} == {600 // copies}
    assert [stream["from"] + stream["to"] for stream in report["streams"]] == pairs.split()
    for port in report["ports"]:  # all other frames are of 60 bytes or little more
        arrived = lab.counters(port["port"])
        assert (arrived["bytes"] - 60 * arrived["packets"]) // 1000 == port["rx"]["frames"]


def test_a_mesh_of_sixteen_counts_exactly_and_has_a_short_report(lab):
    files = ["--report", "r.pdf", "--report", "r.xml"]
    report = judged(
        lab,
        *add_switch(lab, "abcdefghijklmnop"),
        "--pattern",
        "mesh",
        "rate=300pps",
        "count=10",
        *BRIEF,
        *files,
    )
    assert [(stream["tx"]["frames"], stream["rx"]["frames"]) for stream in report["streams"]] == [
        (10, 10)
    ] * 240
    pages = pdf_pages("r.pdf")
    rows = [f"{name} " + " ".join("-" if name == to else "10" for to in "abcdefghijklmnop") for name in "ap"]
    assert len(pages) <= 8 and any(set(rows) <= set(page) for page in pages[:2])
    lines = [line for page in pages for line in page]
    assert {"s1 all 240 2,400 2,400 0 0 0 0", "Sending on 16 ports, with seed 1"} <= set(lines)
    assert len(junit_cases("r.xml")) == 1 + 240


def test_a_killed_runs_report_has_its_matrix_and_both_ends_of_each_stream(lab):
    ports = add_switch(lab, "abc")
    lab.sh("bridge link set dev sb learning off")
    test = Running(lab, *ports, "eth/ip/udp", "from=a", "to=b", "rate=1kpps", "count=5000", *BRIEF)
    last = test.next_line()
    while not last["so_far"]["rx"]["misdelivered"]:
        last = test.next_line()
    test.process.kill()
    pktsmith("report", "-", "-o", "r.html", input=f"{json.dumps(test.first_line)}\n{json.dumps(last)}\n")
    rows, got = Page("r.html").rows, last["so_far"]["rx"]
    assert ["a", "-", f"{got['frames']:,}", "-"] in rows and [
        "a",
        "-",
        "0",
        f"{got['misdelivered']:,}",
    ] in rows
    assert ["s1", "a → b"] in [row[:2] for row in rows]


def test_a_leak_to_a_third_port_fails(lab):
    ports = add_switch(lab, "abc")
    lab.sh("bridge link set dev sb learning off")
    words = ["test", *ports, "eth/ip/udp", "from=a", "to=b", "rate=1kpps", "count=100", *BRIEF]
    report = judged(lab, *words[1:], verdict="fail")
    assert (matrix(report), matrix(report, "misdelivered")) == ({"ab": 100}, {"ac": 100})
    assert "100 misdelivered of 100 frames; they came to port c" in report["reasons"][0]
    shown = lab.pktsmith(*words, "--report", "r.html", status=1).stdout
    assert "100 misdelivered" in shown.partition("Frames received")[2]
    page = Page("r.html")
    assert "Frames misdelivered" in page.texts and ["a", "-", "0", "100"] in page.rows


def test_rfc2544_calls_a_leak_misdelivered(lab):
    words = [*add_switch(lab, "abc"), "eth/ip/udp", "from=a", "to=b", "--frames", 1518, "--link-speed", "2M"]
    lab.sh("bridge link set dev sb learning off")
    words += ["--tests", "throughput", "--trial", "100ms", "--settle", "40ms", *BUSY_MACHINE]
    done = lab.pktsmith("rfc2544", *words, status=1)
    assert " misdelivered to port c" in done.stdout and "reordered" not in done.stdout
    assert "frames were misdelivered at every rate; they came to port c" in done.stdout


def test_a_stream_that_must_not_arrive(lab):
    words = [*add_switch(lab, "abc"), "rate=1kpps", "count=50", *BRIEF]
    words += "eth/vlan/ip/udp vlan.id=10 from=a to=b eth/vlan/ip/udp vlan.id=99 from=a to=none".split()
    report = judged(lab, *words, verdict="fail")
    assert (
        report["streams"][1]["rx"]["misdelivered"] == 100 and "came to ports b and c," in report["reasons"][0]
    )
    lab.sh("""
        nft add table netdev acl
        nft add chain netdev acl in '{ type filter hook ingress device sa priority 0; }'
        nft add rule netdev acl in vlan id 99 drop""")
    report = judged(lab, *words, "--report", "r.html")
    summary = Page("r.html").banner[1]
    assert summary.startswith("50 frames at ") and summary.endswith("; 50 other frames blocked, as required.")
    assert matrix(report) == {"ab": 50} and not any(
        "reaches the device" in line for line in report["warnings"]
    )
    lab.sh("ip link set sc nomaster")
    report = judged(lab, *words, "eth/ip/udp", "from=c", "to=none")
    assert any("no test frame crossed port c" in line for line in report["warnings"])


def test_a_broadcast_must_reach_each_of_its_ports(lab):
    words = [*add_switch(lab, "abc"), "eth/ip/udp", "from=a", "to=b,c", "rate=1kpps", "count=50", *BRIEF]
    assert matrix(judged(lab, *words)) == {"ab": 50, "ac": 50}
    lab.sh("""
        nft add table bridge acl; nft add chain bridge acl out '{ type filter hook forward priority 0; }'
        nft add rule bridge acl out oifname sc udp dport 49185 numgen inc mod 10 == 0 drop""")
    assert "5 lost at port c" in judged(lab, *words, verdict="fail")["reasons"][0]


def test_kernel_dpdk_and_ssh_ports_share_a_run_and_a_host_has_one_connection(lab, monkeypatch):
    add_switch(lab, "abc")
    far = add_far_machine(lab, monkeypatch)
    lab.sh(f"ip link set tx0 master switch; ip link set pc netns {far.enter[2]}")
    far.sh("ip link set pc addrgenmode none up")
    script("bin/ssh", f'echo >> {Path.cwd()}/connections; exec /usr/bin/ssh -F {Path.cwd()}/ssh_config "$@"')
    ports = {"a": "pa", "b": port_name(lab, "dpdk", "pb"), "c": "ssh://far/pc", "d": "ssh://far/rx0"}
    words = [word for pair in ports.items() for word in ("--port", "=".join(pair))]
    report = judged(lab, *words, "--pattern", "mesh", "size=200", "rate=600pps", "count=50", *BRIEF)
    assert list(matrix(report).values()) == [50] * 12 and Path("connections").read_text() == "\n"
    timed = [stream["from"] + stream["to"] for stream in report["streams"] if "latency_ns" in stream]
    assert timed == ["ab", "ba", "cd", "dc"]


def test_a_port_under_two_names_of_its_host_is_refused_before_any_frame(lab, monkeypatch):
    add_far_machine(lab, monkeypatch)
    Path("ssh_config").write_text(Path("ssh_config").read_text().replace("Host far", "Host far alias"))
    for words, message in (
        (
            "--port a=tx0 --port b=ssh://far/rx0 --port c=ssh://alias/rx0 --pattern mesh",
            "ports b and c are both",
        ),
        ("--tx ssh://far/rx0 --rx ssh://alias/rx0", "are the same port"),
    ):
        assert message in lab.pktsmith("test", *words.split(), "count=1", status=2).stderr
    assert lab.counters("tx0")["packets"] == lab.counters("tx0", "tx")["packets"] == 0


def test_the_standard_methods_take_the_same_ports(lab):
    words = [*add_switch(lab, "abc"), "--pattern", "mesh", "--trial", "200ms", *BRIEF]
    report = judged(
        lab, *words, "--tests", "throughput", "--frames", 512, "--link-speed", "4M", command="rfc2544"
    )
    assert report["trials"][0]["lost"] == 0 and report["tx"]["frames"] == report["rx"]["frames"] > 3 * 18
    report = judged(
        lab, *words, "--tests", "performance", "--duration", "200ms", "eth/ip/udp", "cir=1M", command="y1564"
    )
    assert [service["name"] for service in report["services"]][:3] == ["s1:a>b", "s1:a>c", "s1:b>a"]
    assert list(matrix(report).values()) == [49] * 6
    pktsmith("report", "-", "-o", "r.html", input=json.dumps(report))
    assert ["performance", "a → c"] in [row[:2] for row in Page("r.html").rows]


def test_send_gives_each_port_its_streams_and_a_plan_keeps_them():
    words = "--port a=file:a.pcap --port b=file:b.pcap".split()
    words += "eth/ip/udp count=3 from=a eth/ip/tcp count=5 from=B".split()
    pktsmith("send", *words, "--save-plan", "two.plan")
    assert "[port a]\nport = file:a.pcap\n" in Path("two.plan").read_text()
    report = json.loads(pktsmith("run", "two.plan", "--port", "b=file:other.pcap", "--json").stdout)
    assert [(port["name"], port["tx"]["frames"]) for port in report["ports"]] == [("a", 3), ("b", 5)]
    pktsmith("send", "-i", "file:alone.pcap", "eth/ip/udp", "count=3")
    assert [frame for _, frame in read_pcap("a.pcap")] == [frame for _, frame in read_pcap("alone.pcap")]
    assert len(read_pcap("other.pcap")) == 5


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--port a=tx0 --port a=rx0", "two ports are named a"),
        ("--port a=tx0 --port b=raw:tx0", "ports a and b are both"),
        ("--port near=tx0 --port far=rx0 from=near to=fat", "no port 'fat'; did you mean far?"),
        ("--port a=tx0 --port b=rx0 from=c", "no port 'c'"),
        ("--port a=tx0 --port b=rx0 --port c=lo", "does not say which port sends it"),
        ("--port a=tx0 --rx rx0", "--rx is for one or two ports with no names"),
        ("--tx tx0 --rx rx0 to=b", "take named ports"),
        ("--port a=tx0 --port b=rx0 --port c=lo --pattern pairs", "even number"),
        ("--port a=tx0 --port b=ssh://far/rx0 --max-latency 1ms", "clocks of two machines"),
        ("--port a=tx0 --port b=rx0 eth/ipv6/tcp size=80", "no room for the 18-byte signature"),
        ("--port a=tx0 --port b=rx0 --report r.docx", "end it in .html"),
    ],
)
def test_a_mistake_in_the_ports_is_refused_before_any_frame(lab, words, message):
    assert message in lab.pktsmith("test", *words.split(), "count=1", status=2).stderr
    assert lab.counters()["packets"] == 0
    if "raw:" not in words:  # that takes the ports themselves to tell
        assert message in pktsmith("test", *words.split(), "--save-plan", "p.plan", status=2).stderr
        assert not Path("p.plan").exists()


@pytest.mark.parametrize(
    "command, measured, options",
    [
        ("rfc2544", [], ["--frames", 128, "--tests", "throughput", "--link-speed", "1M"]),
        ("y1564", ["cir=1M"], ["--tests", "cir"]),
    ],
)
def test_the_standards_try_a_stream_that_must_not_arrive(lab, command, measured, options):
    words = [*add_switch(lab, "abc"), *options, "--trial", "50ms", *BRIEF]
    words += ["eth/ip/udp", "from=a", "to=b", *measured, "eth/ip/udp", "from=c", "to=none", "name=barred"]
    reasons = "\n".join(judged(lab, *words, command=command, verdict="fail")["reasons"])
    ((seen, sent),) = re.findall(r"Isolation: from c, stream barred: (\d+) misdelivered of (\d+)", reasons)
    assert int(seen) == 2 * int(sent)  # at both other ports
    lab.sh("ip link set sc nomaster")
    judged(lab, *words, command=command)


def test_ports_share_threads_where_they_outnumber_the_cpus(lab):
    ports = add_switch(lab, "abcdefgh")
    words = ["test", *ports, "--pattern", "pairs", "rate=100pps", "--duration", "5s", "--json-lines"]
    test = lab.start("taskset", "-c", min(os.sched_getaffinity(0)), PKTSMITH, *words, "--interval", "10ms")
    while "rx" not in json.loads(test.stdout.readline()):
        pass
    names = sorted(task.read_text().strip() for task in Path(f"/proc/{test.pid}/task").glob("*/comm"))
    assert [name for name in names if name.endswith(("-send", "-rx"))] == ["pks-send"] * 2 + [
        "pktsmith-rx"
    ] * 2
