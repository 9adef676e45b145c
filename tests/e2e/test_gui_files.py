"""Plans, captures and the address book in the real window."""

import json
import os
import shlex
import shutil
import struct
from pathlib import Path

from gui_driver import desktop_fixture, save_plan, start_fixture, wait_for, write_plan  # noqa: F401
from support import ROOT, pktsmith, read_pcap, require_tool, run, tshark

GOOD = "1"  # tshark's checksum status


def test_comments_stay_with_their_lines(start):
    plan = write_plan("# Far rack\n[stream a]\nsource = eth/ip/udp\nsize = 99 ; odd on purpose\n")
    window = start(plan)
    window.fill("Frame size", "101")
    window.click("Duplicate Stream")
    window.click("Move Stream Up")
    assert save_plan(window, plan)[-8:] == [
        *("[stream a2]", "source = eth/ip/udp", "size = 101", ""),
        *("# Far rack", "[stream a]", "source = eth/ip/udp", "size = 101  ; odd on purpose"),
    ]


def test_saving_spares_another_programs_changes_and_a_plan_that_opens(start):
    plan = write_plan("[stream a]\nsource = eth/ip/udp\n")
    window = start(plan)
    window.click("Run")
    window.fill("Duration", "soon")
    window.click("Save Plan")
    window.see("The plan was not saved: ")
    window.fill("Duration", "3s")
    with plan.open("a") as file:
        file.write("# by hand\n")
    window.click("Save Plan")
    window.answer("Cancel")
    window.dialog_closes()
    assert "by hand" in plan.read_text() and "duration" not in plan.read_text()
    window.click("Save Plan")
    window.answer("Replace")
    window.find("frame", "job.plan")
    assert "duration = 3s" in plan.read_text()


def test_stream_list_saving_and_the_command_line(start, tmp_path):
    streams = "".join(
        f"[stream {name}]\nsource = eth/ip/udp\nsize = {size}\n" for name, size in ["a7", "b8", "c9"]
    )
    plan = write_plan(streams.replace("size = ", "size = 10"), "interface = file:out.pcap\norder = sequence")
    window = start(plan)
    window.expect("Frame size", "107")
    window.click("Move Stream Down")
    window.click("Rename Stream")
    window.fill("Stream name", "b")
    window.click("Rename")
    window.see("Another stream has this name")
    window.fill("Stream name", "<i>it's & more")
    window.click("Rename")
    x, y, _, _ = window.find("table", "Streams").box()
    window.click_at(x + 20, y + 25)
    assert "[stream <i>it's & more]" in wait_for(lambda: save_plan(window, plan), "the plan")
    pktsmith("run", plan)
    assert [len(frame) for _, frame in read_pcap("out.pcap")] == [107, 109]

    os.remove("out.pcap")
    window.keys("ctrl+shift+c")
    window.see("Copied the command line")
    window.click("Sending port")
    window.fill("Other port", "-")
    window.keys("ctrl+a", "ctrl+v")
    line = wait_for(lambda: window.value("Other port").removeprefix("-"), "the pasted line")
    window.keys("Escape")
    pktsmith(*shlex.split(line)[1:])
    assert [len(frame) for _, frame in read_pcap("out.pcap")] == [107, 109]

    saved = plan.read_text()
    window.click("Remove Stream")
    window.keys("ctrl+w")
    window.see("Save the changes to “job.plan”?")
    window.answer("Cancel")
    window.dialog_closes()
    window.click("Recent Files")
    window.click("job.plan")
    window.answer("Discard")
    window.dialog_closes()
    window.find("frame", "job.plan")
    window.click("Close")
    assert window.process.wait(60) == 0
    assert plan.read_text() == saved


def test_a_packeth_file_fills_the_form_and_saves_back_byte_for_byte(start, tmp_path):
    """Unpadded, with a wrong checksum, and with the source address that is also our default."""
    frame = bytes.fromhex(
        "020000000063 020000000001 0800 4500001f12344000ff11abcdc6120009c6130009 1388 1389 000b 0000 616263"
    )
    original = (
        struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 102400, 1) + struct.pack("<4I", 0, 0, 45, 45) + frame
    )
    Path(".defaultBuilder").write_bytes(original)
    window = start(".defaultBuilder")
    window.expect("IPv4 Source", "198.18.0.9")
    window.expect("IPv4 Time to live", "255")
    window.use_port("tx0")
    window.click("Save as pcap…")
    window.save_as(tmp_path / "again.pcap")
    assert Path("again.pcap").read_bytes() == original


def test_a_million_frames_list_filter_chart_and_edit(start):
    stream = ("eth/ip/udp", "udp.srcport=1..50000", "ip.id=1..60000", "gap=10us", "count=1M")
    pktsmith("send", "-i", "file:many.pcap", *stream)
    window = start("many.pcap")
    window.see("many.pcap: 1,000,000 frames")
    window.click("3", "cell")
    window.keys("End")
    window.find("cell", "9.999990")

    window.fill("Capture filter", "udp src port")
    window.keys("Return")
    window.see("syntax error")
    window.fill("Capture filter", "udp src port 777")
    window.keys("Return")
    window.see("20 frames by this filter")
    window.click("Charts")
    window.find("chart", "Gaps between frames")
    window.click("Frames")
    window.click("50777", "cell")
    window.click("Edit in Builder")
    window.expect("IPv4 Identification", hex(50777))
    os.remove("many.pcap")


def test_a_compressed_capture_replays_with_an_edit(start):
    pktsmith("send", "-i", "file:few.pcap", "eth/ip/udp", "udp.srcport=1..5", "gap=10s", "count=5")
    require_tool("zstd")
    run("zstd", "few.pcap", "-o", "few.zst")
    window = start("few.zst")
    window.click("Replay File")
    window.fill("IPv4 Source", "random:198.18.0.0/16")
    window.fill("IPv4 Time to live", "9")
    window.click("Start")
    window.fill("Other port", "file:out.pcap")
    window.keys("Return")
    window.click("Start")
    window.see("Sent 5 frames")
    assert tshark("out.pcap", "udp.srcport", "ip.ttl", "ip.checksum.status") == [
        [str(port), "9", GOOD] for port in range(1, 6)
    ]
    window.click("Frame")
    window.click_on(window.find("entry", "IPv4 Source"))
    [first_source] = tshark("out.pcap", "ip.src")[0]
    wait_for(lambda: first_source in window.table("Decoded frame"), "the first frame as it was sent")


def test_addresses_from_the_port_the_next_hop_and_the_book(start, desktop, tmp_path):
    ports = {
        port["ifname"]: port["address"] for port in json.loads(desktop.lab.run("ip", "-j", "link").stdout)
    }
    Path("addresslist").write_text("# lab\r\n198.18.7.7,,,far_end\r\n,2001:2::7,,six")
    book = tmp_path / ".config/pktsmith/addresses.ini"
    book.parent.mkdir(parents=True)
    shutil.copy(ROOT / "tests/fixtures/addresses1.ini", book)  # as the first release stored it
    stored = book.read_text()
    window = start(write_plan("[stream a]\nsource = eth/ip/udp\neth.src = 02:00:00:00:00:99\n"))
    window.click("Vary Ethernet Source")
    window.click("Use This Port’s Address")
    window.expect("Ethernet Source", ports["tx0"])

    desktop.lab.run("ip", "address", "add", "198.19.0.1/24", "dev", "rx0")
    try:
        window.click("Vary Ethernet Destination")
        window.click("Resolve Next Hop")
        window.expect("Ethernet Destination", ports["rx0"])
    finally:
        desktop.lab.run("ip", "address", "flush", "dev", "rx0")

    window.keys("ctrl+b")
    assert wait_for(lambda: window.table("Addresses"), "the book") == [
        *("far end", "02:00:00:00:00:02", "198.19.0.2", "2001:2::2"),
        *("Zürich, rack 1; [left] = #2 \\n", "", "198.18.0.7", ""),
        *("", "", "", "2001:2::a"),
        *("MAC only", "02:00:00:00:00:0a", "", ""),
        *("name only", "", "", ""),
    ]
    window.answer("Import from packETH…")
    window.click("addresslist", "cell")
    window.answer("Open")
    window.see("Imported 2 of 2")
    window.answer("Close")
    window.dialog_closes()
    assert book.read_text().startswith(stored)
    window.click("Vary IPv4 Destination")
    window.click("far_end")
    window.expect("IPv4 Destination", "198.18.7.7")
