"""Saving plans, running them, and reading them as people type them."""

import json
import shutil
from pathlib import Path

import pytest
from support import ROOT, pktsmith, read_pcap, write_pcap

FIXTURE = ROOT / "tests/fixtures/version1.plan"
HEAD = "[plan]\nversion = 1\n"
STREAM = HEAD + "[stream a]\nsource = eth/ip/udp\n"


def frames_of(plan_bytes):
    Path("typed.plan").write_bytes(plan_bytes)
    pktsmith("run", "typed.plan", "-i", "file:typed.pcap")
    return read_pcap("typed.pcap")


def test_version_1_plan_keeps_its_meaning():
    shutil.copy(FIXTURE, ".")
    report = json.loads(pktsmith("run", "version1.plan", "--json").stdout)
    frames = read_pcap("out.pcap")
    assert [stream["name"] for stream in report["streams"]] == ["bulk", "odd ] name"]
    assert [(time, len(frame)) for time, frame in frames] == [
        (0, 1226),
        (5000, 67),
        (10000, 1226),
        (20000, 1226),
        (25000, 67),
    ]
    assert [frame[33] for _, frame in frames if len(frame) == 1226] == [0, 1, 0]
    assert frames[1][1].endswith(b"a #b\\")


@pytest.mark.parametrize(
    "retype",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace(" = ", "=").rstrip(),
        lambda text: text.replace(" = ", "\t\u00a0=\u00a0 ").replace("\n", " \t\n\n  "),
        lambda text: "\n".join(line if "text:" in line else line.upper() for line in text.splitlines()),
        lambda text: text.replace("\n", " # a note\n; another = 1\n"),
        lambda text: text.replace("10%", "1 Gbit/s").replace("20us", '"20 \u00b5s"'),
    ],
    ids=["windows", "tight", "loose", "capitals", "comments", "units"],
)
def test_any_editor_gives_the_same_frames(retype):
    assert frames_of(retype(FIXTURE.read_text()).encode()) == frames_of(FIXTURE.read_bytes())


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("", 1, "version = 2"),
        ("rate = 1G\n", 1, "outside any section"),
        ("[stream a]\nwarp = 9\n[plan]\nflux = 1\nversion = 3\n", 5, "version 3"),
        (HEAD + "duraton = 1s\n", 3, "did you mean duration?"),
        (HEAD + "size = 60\n", 3, "[stream NAME]"),
        (HEAD + "tx = eth1\n", 3, "not an option of send"),
        (HEAD + "command = doctor\n", 3, "send, test"),
        (HEAD + "[defaults]\n", 3, "not a section"),
        (HEAD + "[PLAN]\n", 3, "already on line 1"),
        (HEAD + "[stream a]\nsize = 60\n", 3, "no source"),
        (STREAM + "sise = 60\n", 5, "did you mean size?"),
        (STREAM + "size = 60\n\nSIZE = 70\n", 7, "already set on line 5"),
        (STREAM + "ip.ttl = 1\nip.ttl#1 = 2\n", 6, "same field"),
        (STREAM + "[stream a]\nsource = eth\n", 5, "already on line 3"),
        (STREAM + "rate = 9,28G\n", 5, "comma"),
        (STREAM + "rate = 1G\ngap = 1us\n", 6, "keep one"),
        (STREAM + "rate: 1G\n", 5, "key = value"),
        (STREAM + "payload = text:a # b\n", 5, "double quotes"),
        (STREAM + 'payload = "text:a\n', 5, "not closed"),
        (STREAM + "speed = 2\n", 5, "for captures"),
        (STREAM + "rate = 1G,2G\n", 3, "step-time="),
        (STREAM + "burst = 5\n", 3, "burst-gap="),
    ],
)
def test_errors_give_file_and_line(text, line, words):
    Path("bad.plan").write_text(text)
    message = pktsmith("run", "bad.plan", "-i", "file:out.pcap", status=2).stderr
    assert message.startswith(f"pktsmith: bad.plan:{line}: ") and message.count("\n") == 1
    assert words in message
    assert not Path("out.pcap").exists()


def test_what_is_not_a_plan_is_named():
    Path("wide.plan").write_text(STREAM, encoding="utf-16")
    assert "UTF-8" in pktsmith("run", "wide.plan", status=2).stderr
    assert "No such file" in pktsmith("run", "none.plan", status=2).stderr
    assert "directory" in pktsmith("run", ".", status=2).stderr
    assert "16 MiB" in pktsmith("run", "/dev/zero", status=2).stderr


def test_saved_plan_gives_the_frames_of_its_command_line_wherever_it_moves():
    Path("job/plans").mkdir(parents=True)
    Path("job/body; #1.bin").write_bytes(b"\x01\x02\x03")
    pktsmith("build", "eth/ip/tcp", "count=3", "ip.id=1..3", "gap=1ms", "-o", "job/a #b.pcap")
    words = [
        *("--seed", "5", "--count", "200", "ip.src=random:198.18.0.0/24"),
        *("job/a #b.pcap", "name= [x] ; y\\n", "speed=3"),
        *("eth/ip/udp", "size=imix", "rate=1M", "payload=file:job/body; #1.bin"),
        *("eth/ip/udp", "gap=1ms", 'payload=text: "a" \\t # b; '),
    ]
    direct = json.loads(pktsmith("send", "-i", "file:direct.pcap", *words, "--json").stdout)
    pktsmith("send", "-i", "file:job/out.pcap", *words, "--save-plan", "job/plans/saved.plan")
    assert not Path("job/out.pcap").exists()

    Path("job").rename("moved")
    saved = json.loads(pktsmith("run", "moved/plans/saved.plan", "--json").stdout)
    assert read_pcap("moved/out.pcap") == read_pcap("direct.pcap")
    assert saved["streams"] == direct["streams"] and saved["streams"][0]["name"] == " [x] ; y\\n"


def test_command_line_overrides_the_plan():
    Path("plans").mkdir()
    Path("plans/p.plan").write_text(
        HEAD + "count = 9\njson = yes\ninterface = file:x.pcap\n[stream]\nsource = eth/ip/udp\nrate = 1G\n"
    )
    done = pktsmith("run", "plans/p.plan", "--count=2", "--json=no", "-i", "file:here.pcap", "gap=3us")
    assert "Sent 2 frames" in done.stdout
    assert [time for time, _ in read_pcap("here.pcap")] == [0, 3000]
    assert "not an option of send" in pktsmith("run", "plans/p.plan", "--tx", "a", status=2).stderr


def test_plan_goes_through_a_pipe():
    text = pktsmith("send", "eth/ip/udp", "count=4", "--save-plan", "-").stdout
    pktsmith("run", "-", "-i", "file:out.pcap", input=text)
    assert len(read_pcap("out.pcap")) == 4


def test_bad_stream_leaves_the_old_plan():
    Path("p.plan").write_text("old")
    pktsmith("send", "eth/ip/udp", "size=5", "--save-plan", "p.plan", status=2)
    assert Path("p.plan").read_text() == "old"


@pytest.mark.parametrize("link_type", [1, 127], ids=["Ethernet", "Wi-Fi"])
def test_a_plan_is_not_saved_over_a_capture(link_type):
    write_pcap("a.pcap", [(0, bytes(60))], link_type)
    before = Path("a.pcap").read_bytes()
    message = pktsmith("send", "--save-plan", "a.pcap", "eth/ip/tcp", status=2).stderr
    assert "would replace the capture a.pcap" in message
    assert Path("a.pcap").read_bytes() == before


def test_ten_thousand_streams_and_no_more():
    text = HEAD + "".join(f"[stream n{i}]\nsource = eth/ip/udp\nudp.srcport = {i}\n" for i in range(10_000))
    done = pktsmith("run", "-", "-i", "file:out.pcap", "--csv", "out.csv", input=text)
    assert {frame[34] << 8 | frame[35] for _, frame in read_pcap("out.pcap")} == set(range(10_000))
    assert len(done.stdout.splitlines()) < 50 and "9,968 more" in done.stdout
    assert len(Path("out.csv").read_text().splitlines()) == 10_002
    assert "10000 streams" in pktsmith("run", "-", input=text + "[stream]\n", status=2).stderr
