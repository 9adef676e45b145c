"""What goes wrong around a run, and input past the limits: no hang, no false pass, nothing lost."""

import json
import os
import resource
import signal
import subprocess
import time
from datetime import datetime
from pathlib import Path

import pytest
from links import BUSY_MACHINE, SWITCH, Running
from receiving import Listener
from support import BUILD, PKTSMITH, ROOT, TIMEOUT_S, WHATEVER_THE_RATE, pktsmith, require_tool, run
from wires import require_root, wait_for

DIRECT = ["--tx", "tx0", "--rx", "rx0"]
LONG = [*BUSY_MACHINE, "rate=1kpps", "size=200", "--duration", "60s"]
SEND = ["send", "-i", "raw:tx0", "eth/ip/udp"]
HEAD = "[plan]\nversion = 1\n"


@pytest.fixture(params=["raw", "xdp"])
def kind(request):
    if request.param == "xdp":
        require_root()
    return request.param


def direct(kind):
    return ["--tx", f"{kind}:tx0", "--rx", f"{kind}:rx0"]


def settings(lab):
    """All that a run could leave changed on its interfaces."""
    require_tool("ethtool")
    wait_for(lambda: lab.sh("ip link show").stdout.count("state UP") == 2)  # the kernel says so a little late
    return lab.sh("ip -d link show; ip address show; tc qdisc show; ethtool -k tx0; ethtool -k rx0").stdout


def assert_changed(lab, kind):
    """So that finding it as it was afterwards shows something."""
    shown = lab.sh("ip -d link show rx0").stdout
    assert "promiscuity 1" in shown and ("prog/xdp" in shown) == (kind == "xdp")


@pytest.mark.parametrize("command", ["test", "rfc2544", "y1564"])
def test_a_deleted_link_does_not_pass(lab, kind, command):
    words = {
        "test": LONG,
        "rfc2544": ["--link-speed", "1M", "--settle", "50ms"],
        "y1564": ["eth/ip/udp", "size=200", "cir=1M"],
    }[command]
    test = Running(lab, *direct(kind), *words, command=command)
    lab.sh("ip link del tx0")
    report = test.report(4)
    assert report["verdict"] == "inconclusive" and "x0" in report["error"]["message"]


@pytest.mark.parametrize("port, named", [("tx0", "tx0"), ("far1", "far1"), ("far0", "far1")])
def test_a_link_that_goes_down_ends_the_test_and_does_not_pass(lab, kind, port, named):
    lab.sh(SWITCH)
    test = Running(lab, "--tx", f"{kind}:tx0", "--rx", f"{kind}:far1", *LONG, "--max-loss", "100%")
    lab.sh(f"ip link set {port} down; ip link set {port} up")
    report = test.report(4)
    assert report["verdict"] == "inconclusive" and named in report["error"]["message"]
    assert report["tx"]["frames"] < 60_000


def test_a_link_that_is_reset_while_the_other_port_starts_is_not_blamed(lab):
    """As by an XDP program on a real NIC. Only the far end's conversation can be held up at that point."""
    end = lab.start(PKTSMITH, "far-end", stdin=subprocess.PIPE)
    replies = (json.loads(line) for line in end.stdout if line.strip())
    next(replies)

    def ask(verb, **request):
        print(json.dumps({"do": verb, **request}), file=end.stdin, flush=True)
        reply = next(replies)
        assert not {"error", "failure"} & reply.keys()
        return reply

    options = [["command", "test"], ["tx", "raw:tx0"], ["rx", "ssh://far/raw:rx0"]]
    plan = {"options": options, "streams": [{"name": "s1", "source": "eth/ip/udp", "settings": []}]}
    facts = ask("configure", step=0, plan=plan, host="ssh://far")["facts"][1:] * 2
    flags = ["shares_clock", "measures_pdv", "is_reflected", "allows_any_marks"]
    setup = {"run_id": 1, "earlier_runs": 0, **dict.fromkeys(flags, False)}
    run = {
        "arrivals": [],
        "legs": [],
        "receiving": setup,
        "outlasts_link": False,
        "max_frame_bytes": 1514,
        "top_bps": 0,
    }
    ask("configure", step=1, facts=facts, run=run)
    lab.sh("ip link set tx0 down; ip link set tx0 up")
    assert ask("configure", step=2)["facts"][1]["has_bounced"]
    others = [{"arrived": [0, 0]}, None]
    ask("start", duty=1)
    ask("start", duty=2)
    ask("stop", duty=2, snapshots=others)
    ask("stop", duty=1, snapshots=others)


@pytest.mark.parametrize("kind, number", [("raw", signal.SIGHUP), ("xdp", signal.SIGTERM)], indirect=["kind"])
def test_a_signal_gives_the_report_and_leaves_the_interfaces_as_they_were(lab, kind, number):
    before = settings(lab)
    handler = signal.signal(signal.SIGHUP, signal.SIG_DFL)  # the suite may run under nohup
    test = Running(lab, *direct(kind), *LONG, "--report", "link.html")
    signal.signal(signal.SIGHUP, handler)
    assert_changed(lab, kind)
    test.process.send_signal(number)
    report = test.report(3)
    assert report["verdict"] == "inconclusive" and "stopped after" in report["reasons"][0]
    assert report["tx"]["frames"] + report["probe_frames"] == lab.counters()["packets"]
    assert Path("link.html").read_text().rstrip().endswith("</html>")
    assert settings(lab) == before


def test_a_killed_test_leaves_the_interfaces_and_the_old_report_as_they_were(lab, kind):
    before = settings(lab)
    Path("link.html").write_text("old")
    test = Running(lab, *direct(kind), *LONG, "--report", "link.html")
    assert_changed(lab, kind)
    test.process.kill()
    test.process.wait()
    assert os.listdir() == ["link.html"] and Path("link.html").read_text() == "old"
    wait_for(lambda: settings(lab) == before)


@pytest.mark.parametrize("command", ["recv", "reflect"])
def test_sigterm_ends_a_listener_with_its_report(lab, kind, command):
    before = settings(lab)
    listener = Listener(lab, command, "-i", f"{kind}:rx0", "--duration", "60s")
    assert_changed(lab, kind)
    listener.process.send_signal(signal.SIGTERM)
    assert listener.report()["duration_s"] < 60
    assert settings(lab) == before


def test_a_listener_outlasts_a_pulled_cable_and_says_so(lab, kind):
    listener = Listener(lab, "recv", "-i", f"{kind}:rx0", "--expect", 5, "--settle", "20s")
    lab.sh("ip link set tx0 down; ip link set tx0 up")
    settings(lab)
    lab.pktsmith(*SEND, "sign=yes", "count=5")
    assert "rx0 lost its carrier" in listener.report()["warnings"][0]


def test_a_test_whose_reader_goes_stops_and_does_not_pass(lab, kind):
    before = settings(lab)
    test = Running(lab, *direct(kind), *LONG)
    test.process.stdout.close()
    assert test.process.wait(TIMEOUT_S) == 3
    assert lab.counters()["packets"] < 60_000 and settings(lab) == before


def test_with_stdout_closed_from_the_start_only_frames_reach_the_wire(lab, kind):
    words = [
        "send",
        "-i",
        f"{kind}:tx0",
        "eth/ip/udp",
        "size=100",
        "rate=2kpps",
        "count=100",
        "--interval",
        "10ms",
    ]
    lab.run("sh", "-c", 'exec "$@" <&- >&- 2>&-', "sh", PKTSMITH, *words, *WHATEVER_THE_RATE)
    assert (lab.counters()["packets"], lab.counters()["bytes"]) == (100, 10_000)


@pytest.mark.parametrize(
    "words",
    [
        [*SEND, "count=10", "--csv"],
        [*SEND, "count=10", "--save-plan"],
        ["test", *DIRECT, *BUSY_MACHINE, "rate=2kpps", "--count", "10", "--settle", "50ms", "--report"],
    ],
    ids=["csv", "plan", "report"],
)
def test_a_full_disk_is_named_and_keeps_the_old_file(lab, words):
    lab.sh("""mkdir small; mount -t tmpfs -o size=64k tmpfs $PWD/small
              echo old > $PWD/small/result.html; cat /dev/zero > $PWD/small/filler || true""")
    folder = Path("small").resolve()
    assert "free some space" in lab.pktsmith(*words, folder / "result.html", status=4).stderr
    assert lab.sh(f"cd {folder}; ls -A; cat result.html").stdout.split() == ["filler", "result.html", "old"]


def suspend(process, seconds):
    process.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
    time.sleep(seconds)
    process.send_signal(signal.SIGCONT)


def test_a_stopped_and_resumed_sender_keeps_its_count(lab, kind):
    words = ["send", "-i", f"{kind}:tx0", "eth/ip/udp", "rate=2kpps", "count=500", "--json-lines"]
    sender = lab.start(PKTSMITH, *words)
    assert json.loads(sender.stdout.readline())["type"] == "start"
    suspend(sender, 0.1)
    report = json.loads(sender.communicate(timeout=TIMEOUT_S)[0].splitlines()[-1])
    assert sender.returncode == 0
    assert report["tx"]["frames"] == lab.counters()["packets"] == 500


def test_a_stopped_and_resumed_test_does_not_pass(lab, kind):
    test = Running(lab, *direct(kind), "rate=1kpps", "--duration", "1s", "--catch-up", "10000%")
    suspend(test.process, 0.4)
    report = test.report(3)
    assert "stood still" in " ".join(report["reasons"]) and report["rx"]["lost"] == 0


@pytest.fixture(params=[3600, -3600], ids=["forward", "back"])
def set_clock(request, lab, monkeypatch):
    """Steps the date as later processes see it. No namespace has a date of its own to set."""
    require_tool("cc")
    run("cc", "-shared", "-fPIC", "-o", "set_clock.so", ROOT / "tests/fixtures/set_clock.c")
    monkeypatch.setenv("LD_PRELOAD", str(Path("set_clock.so").resolve()))
    monkeypatch.setenv("ASAN_OPTIONS", os.environ["ASAN_OPTIONS"] + ":verify_asan_link_order=0")
    monkeypatch.setenv("CLOCK_STEP_S", str(request.param))
    return Path("clock-is-set").touch


def test_setting_the_clock_neither_ends_nor_stalls_a_sender(lab, set_clock):
    sender = lab.start(
        PKTSMITH, *SEND, "rate=1kpps", "--duration", "60s", "--json-lines", "--interval", "20ms"
    )
    lines = (json.loads(line) for line in sender.stdout)
    before = next(line for line in lines if line["type"] == "interval")

    def is_stepped(line):
        return (
            abs(datetime.fromisoformat(line["time"]) - datetime.fromisoformat(before["time"])).seconds > 1800
        )

    set_clock()
    next(line for line in lines if is_stepped(line))
    sent_before = lab.counters()["packets"]
    wait_for(lambda: lab.counters()["packets"] > sent_before + 50)
    sender.send_signal(signal.SIGINT)
    report = list(lines)[-1]
    assert report["tx"]["frames"] == lab.counters()["packets"] <= report["duration_s"] * 1000 + 2 < 60_000


def test_setting_the_clock_is_noticed_by_a_test_of_latency(lab, kind, set_clock):
    test = Running(lab, *direct(kind), *LONG, "--max-latency", "10s")
    set_clock()
    for _ in range(10):  # so that frames carry the new date
        test.next_line()
    test.press_ctrl_c()
    assert "the clock was set" in " ".join(test.report(3)["reasons"])


def resident_kib(pid):
    return int(Path(f"/proc/{pid}/status").read_text().partition("VmRSS:")[2].split()[0])


@pytest.mark.slow
def test_soak(lab, kind):
    """For 15 minutes, or PKS_SOAK_S seconds. The receiver's window of recent frames may grow by 1 MiB."""
    seconds = int(os.environ.get("PKS_SOAK_S", 15 * 60))
    streams = ["eth/ip/udp", "ip.src=198.18.0.0/16", "size=imix", "eth/vlan/ipv6/tcp", "size=1518"]
    frames = seconds * 10_000  # a count, so that a busy machine takes longer and sends no fewer
    words = [*direct(kind), *BUSY_MACHINE, "--rate", "10kpps", *streams, "--count", frames]
    test = lab.start(PKTSMITH, "test", *words, "--json-lines")
    memory_kib = []
    for line in map(json.loads, test.stdout):
        if line["type"] == "interval" and seconds / 4 < line["elapsed_s"] < seconds - 1:
            memory_kib.append(resident_kib(test.pid))
    assert test.wait(TIMEOUT_S) == 0, line.get("reasons")
    arrived, probes = lab.counters(), line["probe_frames"]
    assert line["tx"]["frames"] == line["rx"]["frames"] == arrived["packets"] - probes == frames
    # A veth with an XDP program counts bytes without the Ethernet header.
    uncounted_bytes = 14 * arrived["packets"] if kind == "xdp" else 0
    assert line["tx"]["bytes"] == line["rx"]["bytes"] == arrived["bytes"] + uncounted_bytes - 60 * probes
    print(f"{line['tx']['frames']} frames; resident {memory_kib[0]} KiB, then at most {max(memory_kib)}")
    assert max(memory_kib) - memory_kib[0] < 2048


def capped(*words, **options):
    """With 256 MB and 10 s of CPU time, which a busy machine does not use up as it does wall time."""

    def set_limits():
        resource.setrlimit(resource.RLIMIT_CPU, (10, 10))
        if b"__asan_init" not in program:  # its shadow memory counts as data
            resource.setrlimit(resource.RLIMIT_DATA, (256 << 20,) * 2)

    program = PKTSMITH.read_bytes()
    return pktsmith(*words, preexec_fn=set_limits, **options)


@pytest.mark.parametrize(
    "words, limit",
    [
        (["eth/ip/udp", "size=65536"], "65535"),
        (["eth/ip/udp", "size=60..4000000000"], "65535"),
        (["eth/ip/udp", "payload=file:/dev/zero"], "65535"),
        (["eth" + "/vlan" * 20_000], "16"),
        (["eth/ip/udp", "ip.src=0.0.0.0/0,198.18.0.1"], "65536"),
        (["eth/ip/udp", "rate=1k..40G:1k", "step-time=1s"], "65536"),
        (["eth/ip/udp", "--threads", "1e9"], "64"),
        (["eth"] * 10_001, "10000"),
    ],
    ids=["size", "sizes", "payload", "layers", "values", "steps", "threads", "streams"],
)
def test_a_command_line_past_a_limit_is_refused_in_little_memory(words, limit):
    message = capped("send", "-i", "file:out.pcap", *words, status=2).stderr
    assert limit in message.replace(",", "") and message.count("\n") == 1 and len(message) < 2100
    assert not os.listdir()


@pytest.mark.parametrize(
    "start, line, limit",
    [
        ("", "# {}" + "x" * 200, "16 MiB"),
        ("", "[stream s{}]\nsource = eth", "10000 streams"),
        ("[stream a]\n", "key{} = 1", "1024 keys"),
    ],
    ids=["bytes", "streams", "keys"],
)
def test_a_plan_past_a_limit_is_refused_in_little_memory(start, line, limit):
    text = HEAD + start + "\n".join(line.format(i) for i in range(100_000))
    assert limit in capped("run", "-", "-i", "file:out.pcap", input=text, status=2).stderr


@pytest.mark.skipif("asan" in BUILD.name, reason="the sanitizer reserves terabytes of addresses")
@pytest.mark.parametrize("words", [SEND, ["test", *DIRECT, "--count", "100"]], ids=["send", "test"])
def test_threads_that_cannot_start_are_an_error_and_nothing_is_sent(lab, words):
    limits = ["prlimit", f"--stack={1 << 30}", f"--as={4 << 30}"]
    done = lab.run(*limits, PKTSMITH, *words, "size=1000", "--threads", 16, "--json", status=4)
    assert "cannot start another thread" in json.loads(done.stdout)["error"]["message"]
    assert lab.counters()["bytes"] < 1000  # a test's learning frames


LARGE_FRAMES = ["send", "-i", "file:out.pcap", "payload=random", "count=1"]


def test_large_streams_share_their_payload():
    streams = [word for port in range(2500) for word in ("eth/ip/udp", f"udp.srcport={port}")]
    assert (
        json.loads(capped(*LARGE_FRAMES, "--json", "size=60..65535", *streams).stdout)["tx"]["frames"] == 2500
    )


@pytest.mark.skipif("asan" in BUILD.name, reason="the sanitizer's memory cannot be capped")
@pytest.mark.parametrize("setting", ["size={}..65535", "payload=text:{}", "byte@{}:1=1..9"])
def test_large_streams_that_cannot_share_are_refused_in_little_memory(setting):
    own = [word for i in range(300, 5300) for word in ("eth/ip/udp", setting.format(i))]
    message = capped(*LARGE_FRAMES, "size=6000..65535", *own, status=2).stderr
    assert "take over 128 MiB" in message and "the same payload= and size=" in message
    assert not os.listdir()


@pytest.mark.skipif("asan" in BUILD.name, reason="the sanitizer's memory cannot be capped")
def test_a_test_of_more_streams_than_fit_is_refused(lab):
    words = ["test", *DIRECT, "count=1", "rate=1pps", *["eth/ip/udp"] * 10_000]
    done = lab.run("prlimit", f"--as={500 << 20}", PKTSMITH, *words, status=2)
    assert "10000 streams take about 312 MiB" in done.stderr and not lab.counters()["packets"]


def test_a_count_of_a_trillion_needs_no_more_memory():
    words = ["eth/ipv6/udp", "ipv6.src=random:2001:2::/48", "count=1e12", "rate=1Mpps", "--duration", "10ms"]
    assert (
        json.loads(capped("send", "-i", "file:/dev/null", *words, "--json").stdout)["tx"]["frames"] == 10_000
    )


def test_frames_above_9000_bytes_need_only_the_mtu(lab):
    lab.sh("ip link set tx0 mtu 9964; ip link set rx0 mtu 9964")
    lab.pktsmith(*SEND, "size=9978", "count=100")
    assert (lab.counters()["packets"], lab.counters()["bytes"]) == (100, 997_800)


@pytest.mark.parametrize(
    "words",
    [
        ["send", "-i", "tx0", "a.pcap", "--csv", "a.pcap"],
        ["send", "-i", "tx0", "a.pcap", "--csv", "alias"],
        ["run", "a.plan"],
        ["test", *DIRECT, "--count", "1", "--report", "a.pcap"],
        ["test", *DIRECT, "--count", "1", "a.pcap", "--csv", "./a.pcap"],
        ["recv", "-i", "rx0", "--duration", "1ms", "--csv", "a.pcap"],
        ["report", "-", "-o", "alias"],
    ],
)
def test_results_do_not_replace_a_capture(lab, words):
    pktsmith("build", "eth/ip/udp", "-o", "a.pcap")
    Path("alias").symlink_to("a.pcap")
    Path("a.plan").write_text(HEAD + "interface = tx0\ncsv = a.pcap\n[stream a]\nsource = a.pcap\n")
    before = Path("a.pcap").read_bytes()
    assert "would replace a capture" in lab.pktsmith(*words, status=2).stderr
    assert Path("a.pcap").read_bytes() == before and lab.counters()["packets"] == 0


@pytest.mark.parametrize(
    "words, message",
    [
        ("report mine -o mine", "would replace an input"),
        ("report mine -o new --csv alias", "would replace an input"),
        ("report - --csv mine", "would replace an input"),
        ("run mine --csv mine", "would replace an input"),
        ("send -i file:new eth/ip/udp payload=file:mine --csv mine", "would replace an input"),
        ("report mine -o new --csv ./new", "a file of its own"),
        ("send -i file:new eth/ip/udp --csv new", "a file of its own"),
    ],
)
def test_results_replace_neither_an_input_nor_each_other(words, message):
    text = HEAD + "interface = file:new\n[stream a]\nsource = eth\n"
    Path("mine").write_text(text)
    Path("alias").symlink_to("mine")
    with open("mine") as stdin:
        assert message in pktsmith(*words.split(), stdin=stdin, status=2).stderr
    assert Path("mine").read_text() == text and sorted(os.listdir()) == ["alias", "mine"]


def test_a_plans_missing_capture_is_named_by_its_line_unless_it_is_disabled():
    text = HEAD + "[stream a]\nsource = eth/ip/udp\n[stream b]\nsource = gone.pcap\n"
    message = pktsmith("run", "-", "-i", "file:out.pcap", input=text, status=2).stderr
    assert "stdin:5: stream b: cannot open gone.pcap: No such file" in message
    pktsmith("run", "-", "-i", "file:out.pcap", input=text + "enabled = no\n")
