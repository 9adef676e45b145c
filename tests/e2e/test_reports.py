"""A test's report as PDF, HTML and JUnit."""

import base64
import json
import os
import re
import struct
import xml.etree.ElementTree as ElementTree
import zlib
from pathlib import Path

import pytest
from documents import Page, junit_cases, pdf_lines, pdf_pages
from links import PORTS, SWITCH, fault, judged
from support import ROOT, WHATEVER_THE_RATE, pktsmith, require_tool, run

RELEASE = ROOT / "tests/fixtures/release1"
ALL_FORMATS = ["-o", "r.pdf", "-o", "r.html", "-o", "r.xml"]


def stored(command="test"):
    return json.loads((RELEASE / f"{command}.json").read_text())


def render(report, *words, **options):
    return pktsmith("report", "-", *(words or ALL_FORMATS), input=json.dumps(report), **options)


def png(width, height):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0))
    pixels = chunk(b"IDAT", zlib.compress((b"\0" + b"\x20\x60\xc0" * width) * height))
    return b"\x89PNG\r\n\x1a\n" + header + pixels + chunk(b"IEND", b"")


def test_each_stream_has_its_frames_its_limits_and_its_own_verdict(lab):
    require_tool("nft")
    lab.sh(SWITCH + fault("ip dscp 46 ip dscp set 0") + fault("ip dscp 10 numgen inc mod 100 == 7 drop"))
    words = "rate=5kpps count=200 eth/ip/udp name=voice size=200 ip.dsfield.dscp=46"
    words += " eth/ip/udp name=video size=100,300 ip.dsfield.dscp=10 max-loss=1"
    words += " eth/vlan/vlan/ipv6/udp name=data size=500 vlan.id=10..49 vlan.id#2=7 vlan.priority=5"
    words += " --settle 100ms --max-latency 9s --percentile 100 --catch-up 0% --technician Ada"
    words += " --report r.pdf --report r.html --report r.xml"
    report = judged(lab, *PORTS, *WHATEVER_THE_RATE, *words.split(), verdict="fail")
    assert [stream["frame"] for stream in report["streams"]] == [
        {"source": "eth/ip/udp", "size": "200", "dscp": "46"},
        {"source": "eth/ip/udp", "size": "100,300 (mean 200)", "dscp": "10"},
        {
            "source": "eth/vlan/vlan/ipv6/udp",
            "size": "500",
            "vlan": "10..49 / 7",
            "priority": "5 / 0",
            "dscp": "0",
        },
    ]
    assert junit_cases("r.xml") == {
        "test verdict": "failure",
        "stream voice, forward": "failure",
        "stream video, forward": "failure",
        "stream data, forward": "pass",
    }
    page, lines = Page("r.html"), pdf_lines("r.pdf")
    for row in "video 200 198 2 0 0 1", "voice ip.dsfield.dscp 46 0 200 no", "Technician Ada":
        assert row.split() in page.rows and row in lines
    assert "Stream Min Mean Median 99% 99.9% Max Limit" in lines
    assert report["started"] < report["ended"] and f"Ended {report['ended'][:10]}" in "".join(lines)
    assert "Signature Signature" in lines and page.texts.count("Signature") == 2

    assert "Stream voice: ip.dsfield.dscp was sent as 46 and arrived as 0 in 200 frames." in page.banner
    assert "expect." not in "".join(page.banner) and "set expect.ip.dsfield.dscp=0" in "".join(page.texts)


@pytest.mark.parametrize(
    "reason, finding",
    [
        ("2 duplicated; the limit is 0 (--max-duplicated); look for a loop", "2 duplicated; the limit is 0."),
        ("90% of it; run 'pktsmith doctor -i a', or try more --threads", "90% of it."),
        ("1 misdelivered; they came to port c", "1 misdelivered; they came to port c."),
        ("5 lost; if there is no policer, give --tests cir", "5 lost."),
    ],
)
def test_advice_stays_out_of_the_verdict(reason, finding):
    render({**stored(), "verdict": "inconclusive", "reasons": [reason]}, "-o", "r.html", "-o", "r.xml")
    assert Page("r.html").banner == ["INCONCLUSIVE", finding] and f"{reason}." in Page("r.html").texts
    assert set(junit_cases("r.xml").values()) == {"error"}


@pytest.mark.parametrize(
    "command, list_name", [("test", "streams"), ("rfc2544", "throughput"), ("y1564", "")]
)
def test_stored_reports_give_every_format_with_the_same_rows(command, list_name):
    report = stored(command)
    render(report)
    rows = report[list_name] if list_name else [step for s in report["services"] for step in s["steps"]]
    group = {"test": "stream", "y1564": "step"}.get(command, list_name)
    assert sum(name.startswith(f"{group} ") for name in junit_cases("r.xml")) == len(rows) > 0
    words = set(" ".join(pdf_lines("r.pdf")).split())
    figures = {
        word for row in Page("r.html").rows for cell in row for word in cell.split() if word[0].isdigit()
    }
    assert len(figures) > 10 and figures <= words


def test_an_analysis_has_every_format_too():
    pktsmith("build", "eth/ip/udp", "count=1234", "rate=1G", "-o", "in.pcap")
    pktsmith("analyze", "in.pcap", "--report", "r.pdf", "--report", "r.html", "--report", "r.xml")
    row = ["Capture", "in.pcap"]
    assert row in Page("r.html").rows and " ".join(row) in pdf_lines("r.pdf")
    assert "1,234" in " ".join(pdf_pages("r.pdf")[0]).split()
    assert junit_cases("r.xml") == {"analyze in.pcap": "pass"}
    assert "end it in .html" in pktsmith("analyze", "in.pcap", "--report", "r.txt", status=2).stderr


def test_users_text_stays_text():
    text = '<b>&amp; "Söhne" %s ]]> Ωμέγα Юг office'
    report = stored()
    report["streams"][0]["name"] = "<i>"
    head = [
        "--customer",
        text,
        "--note",
        "one\r\ntwo\x1b",
        "--site",
        os.fsdecode(b"caf\xe9"),
        "--circuit",
        "שלום",
    ]
    assert render(report, *ALL_FORMATS, *head).stderr == ""
    facts = {"Customer": text, "Note": "one\ntwo\ufffd", "Site": "caf\ufffd", "Circuit": "שלום"}
    properties = {item.get("name"): item.get("value") for item in ElementTree.parse("r.xml").iter("property")}
    assert facts.items() <= properties.items() and "stream <i>, forward" in junit_cases("r.xml")
    page, lines = Page("r.html"), pdf_lines("r.pdf")
    assert all(list(fact) in page.rows for fact in facts.items()) and "i" not in page.tags
    assert {f"Customer {text}", "Note one", "two\ufffd", "Site caf\ufffd"} <= set(lines)
    assert "שלום" in "".join(lines) and any(line.startswith("<i> ") for line in lines)


@pytest.mark.parametrize("circuit", ["שלום 17", "\u202eC-17", "\u2069שלום\n17"])
def test_right_to_left_text_leaves_the_words_around_it_in_order(circuit):
    report = {**stored(), "started": "2026-01-02T03:04:05Z", "verdict": "fail"}
    render({**report, "reasons": ["שלום: 12 lost of 345 frames"]}, *ALL_FORMATS, "--circuit", circuit)
    boxes = run("pdftotext", "-bbox", "-l", 1, "r.pdf", "-").stdout
    found = re.findall(r'xMin="([\d.]+)" yMin="([\d.]+)"[^>]*>([^<]*)', boxes)
    for last, *words in ("UTC", "FAIL", "2026-01-02", "03:04:05"), ("frames.", "12", "lost", "345"):
        y = max(float(y) for _, y, word in found if word == last)
        line = sorted((float(x), word) for x, own, word in found if abs(float(own) - y) < 3)
        assert [word for _, word in line if word in (*words, last)] == [*words, last]
    page = Page("r.html")
    assert re.fullmatch(
        "FAIL · \u2068[^\u202e\u2069\n]+\u2069 · 2026-01-02 .*", [text for text in page.texts if text][-1]
    )
    assert page.banner[1] == "\u200e\u2068שלום\u2069: 12 lost of 345 frames."


def test_a_character_that_no_font_has_is_told_of():
    assert "install fonts-noto" in render(stored(), "-o", "r.pdf", "--site", "\U000e0fff\U0010fffd").stderr


def test_long_and_wide_content_is_paged_and_nothing_leaves_the_paper():
    report = stored()
    names = [f"p{i}" for i in range(24)]
    report["ports"] = [{"name": name} for name in names]
    report["matrix"] = [
        {"from": a, "to": b, "sent": 1, "rx": {"frames": 10**11 + i * 100 + k}}
        for i, a in enumerate(names[:3])
        for k, b in enumerate(names)
    ]
    report["events"] = [{"time_s": 3600 + i / 4, "what": f"event {i}"} for i in range(120)]
    report["outages"] = [{"start_s": 61.5, "duration_ns": 300_000_000, "flows": 32, "lost": 1234}]
    note = [f"word{i}" for i in range(1500)]
    render(report, "-o", "r.pdf", "--note", " ".join(note), "--circuit", "C-17", "--site", "x" * 400)

    pages = pdf_pages("r.pdf")
    for number, page in enumerate(pages, 1):
        assert " · C-17 · " in page[-1] and page[-1].endswith(f"Page {number} of {len(pages)}")
        assert ("Time Event" in page) == any(" event " in line for line in page)
    text = " ".join(line for page in pages for line in page)
    assert re.findall(r"word\d+", text) == note and sum(map(len, re.findall("xxx+", text))) == 400
    assert all(f"{pair['rx']['frames']:,}" in text for pair in report["matrix"])
    assert "1:00:29.750 event 119" in text and "0:01:01.500 300 ms 32 1,234" in text
    boxes = run("pdftotext", "-bbox", "r.pdf", "-").stdout
    assert max(map(float, re.findall(r'xMax="([\d.]+)"', boxes))) < 595 - 40
    assert max(map(float, re.findall(r'yMax="([\d.]+)"', boxes))) < 842 - 30


def test_a_logo_is_kept_and_a_later_head_replaces_only_what_it_gives():
    Path("logo.png").write_bytes(png(30, 20))
    uri = "data:image/png;base64," + base64.b64encode(png(30, 20)).decode()
    head = {"customer": "Old", "site": "Here", "logo": uri}
    render({**stored(), "head": head}, "-o", "kept.html", "-o", "kept.pdf", "--customer", "New")
    assert Page("kept.html").images == [uri]
    assert Page("kept.html").rows[:2] == [["Customer", "New"], ["Site", "Here"]]
    assert re.search(r"image +30 +20 ", run("pdfimages", "-list", "kept.pdf").stdout)

    run("pdftoppm", "-jpeg", "-singlefile", "-scale-to-x", 40, "-scale-to-y", 50, "kept.pdf", "photo")
    render(stored(), "-o", "r.pdf", "--logo", "photo.jpg")
    run("pdfimages", "-j", "r.pdf", "inside")
    assert Path("inside-000.jpg").read_bytes() == Path("photo.jpg").read_bytes()

    render({**stored(), "head": {"logo": 'x" onerror="y'}}, "-o", "r.html")
    assert Page("r.html").images == [] and ["Logo", "the saved picture is damaged"] in Page("r.html").rows


@pytest.mark.parametrize(
    "content, message",
    [
        (None, "No such file"),
        (b"", "not a whole PNG or JPEG"),
        (b"<svg/>", "not a whole PNG or JPEG"),
        (png(30, 20)[:50], "not a whole PNG or JPEG"),
        (b"\xff\xd8\xff\xe0\xff\xff" + bytes(20), "not a whole PNG or JPEG"),
        (png(5000, 1), "save a smaller copy"),
        (png(1, 1) + bytes(2 << 20), "save a smaller copy"),
    ],
    ids=range(7),
)
def test_a_bad_logo_is_refused(content, message):
    if content is not None:
        Path("logo").write_bytes(content)
    assert message in render(stored(), "-o", "r.pdf", "--logo", "logo", status=2).stderr
    assert not Path("r.pdf").exists()


@pytest.mark.parametrize(
    "words, message",
    [
        ("--report r.pdf --report r.docx", "end it in .html, .pdf, or .xml"),
        ("--report r.pdf --report ./r.pdf", "a file of its own"),
        ("--report r.pdf --logo gone.png", "cannot read the logo"),
    ],
)
def test_a_report_that_cannot_be_made_is_refused_before_the_run(lab, words, message):
    assert message in lab.pktsmith("test", "--tx", "tx0", "--rx", "rx0", *words.split(), status=2).stderr
    assert lab.counters()["packets"] == 0 and not Path("r.pdf").exists()


def test_a_plan_keeps_its_reports_and_a_command_line_replaces_them_all(lab):
    words = [
        "--tx",
        "tx0",
        "--rx",
        "rx0",
        *WHATEVER_THE_RATE,
        "rate=2kpps",
        "--count",
        10,
        "--site",
        "Rack #4",
    ]
    os.mkdir("job")
    pktsmith("test", *words, "--report", "job/a.HTML", "--report", "job/b.xml", "--save-plan", "job/p.plan")
    plan = Path("job/p.plan")
    plan.write_text(plan.read_text().replace("a.HTML", "a.HTML  # one").replace("b.xml", "b.xml  # two"))
    pktsmith("run", plan, "--save-plan", plan)
    assert re.findall(r"a\.HTML|b\.xml|# one|# two", plan.read_text()) == [
        "a.HTML",
        "# one",
        "b.xml",
        "# two",
    ]

    lab.pktsmith("run", plan, "--report", "c.xml", "--report", "d.html")
    assert os.listdir("job") == ["p.plan"] and ["Site", "Rack #4"] in Page("d.html").rows
    assert junit_cases("c.xml") == {"test verdict": "pass", "stream s1, forward": "pass"}
    lab.pktsmith("run", plan)
    assert sorted(os.listdir("job")) == ["a.HTML", "b.xml", "p.plan"]
