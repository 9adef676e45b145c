"""The real window, by real input. Every test also fails on any GTK warning."""

import json
import os
import re
import shlex
import shutil
import signal
import struct
import time
from pathlib import Path

import pytest
from gui_driver import (  # noqa: F401
    GUI,
    desktop_fixture,
    received,
    save_plan,
    start_fixture,
    wait_for,
    write_plan,
)
from support import PKTSMITH, ROOT, pktsmith, read_pcap, require, require_tool, run, tshark

GOOD = "1"  # tshark's checksum status


def sent_by_stream(window):
    cells = window.table("Counters")
    width = cells.index("s2")
    return {cells[at]: int(cells[at + 2].replace(",", "")) for at in range(0, len(cells), width)}


def senders(window):
    tasks = Path(f"/proc/{window.process.pid}/task")
    return (tasks / str(window.process.pid) / "children").read_text().split()


def has_ended(pid):
    try:
        return ") Z " in Path(f"/proc/{pid}/stat").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return True


def test_jumbo_frame_in_5_steps_and_rotation_in_2(start, tmp_path):
    window = start()
    window.fill("Frame size", "9000")
    window.click("Save as pcap…")
    window.save_as(tmp_path / "jumbo.pcap")
    assert window.steps <= 5

    window.steps = 0
    window.click("Vary IPv4 Source")
    window.click("Rotate 256 Addresses")
    window.expect("IPv4 Source", "198.18.0.0/24")
    assert window.steps <= 2

    window.click("Save as pcap…")
    window.fill("Frames to save", "300", window.dialog())
    window.save_as(tmp_path / "rotating.pcap")
    window.see("Saved 300 frames to rotating.pcap")
    fields = ("frame.len", "udp.length", "ip.checksum.status", "udp.checksum.status", "ip.src")
    assert tshark("jumbo.pcap", *fields) == [["9000", "8966", GOOD, GOOD, "198.18.0.1"]]
    assert tshark("rotating.pcap", *fields) == [
        ["9000", "8966", GOOD, GOOD, f"198.18.0.{n % 256}"] for n in range(300)
    ]


def test_four_streams_in_12_steps_match_the_receiver_and_restart(start):
    window = start()
    window.fill("Frame size", "9000")
    window.click("Rate")
    window.fill("Wire rate", "7.2192M")
    for _ in range(3):
        window.click("Duplicate Stream")
    window.use_port("tx0")
    window.expect("Frames a second", "100 pps")
    window.expect("Share of the link", "0.07219%")
    window.see("0.3% of 10 Gbit/s")

    for _ in range(2):
        before, steps = received(window), window.steps
        window.click("Start")
        assert window.steps <= 12
        window.see("Sending on tx0")
        wait_for(lambda: "s4" in window.table("Counters"), "live counters")
        window.find("chart", "Wire rate")
        window.click("Stop")
        window.see("Stopped")
        sent = sent_by_stream(window)
        assert list(sent) == ["s1", "s2", "s3", "s4", "Total"]
        assert sent.pop("Total") == sum(sent.values()) == received(window) - before
        assert 0 < max(sent.values()) <= min(sent.values()) + 1
        window.steps = steps


def start_sending_at_50_pps(window):
    """Gives the peer's count from before, once the first frame has come."""
    before = received(window)
    window.click("Start")
    wait_for(lambda: received(window) > before, "the first frame")
    return before


def stop_and_count(window, before):
    window.click("Stop")
    window.see("Stopped")
    sent = int(window.table("Counters")[2])
    assert sent == received(window) - before
    return sent


def test_a_slow_endless_stream_keeps_going_stops_and_restarts(start):
    window = start(write_plan("[stream a]\nsource = eth/ip/udp\nrate = 50pps\n"))
    for frames in (60, 5):  # the first run lasts over a second
        before = start_sending_at_50_pps(window)
        wait_for(lambda goal=before + frames: received(window) >= goal, f"{frames} frames")
        assert stop_and_count(window, before) >= frames
        assert senders(window) == []


@pytest.mark.slow
def test_50_pps_gives_250_frames_in_5_s_twice(start):
    window = start(write_plan("[stream a]\nsource = eth/ip/udp\nrate = 50pps\n"))
    for _ in range(2):
        before = start_sending_at_50_pps(window)
        time.sleep(5)
        assert 245 <= stop_and_count(window, before) <= 275


def test_an_icmpv6_echo_built_layer_by_layer(start, tmp_path):
    window = start(write_plan("[stream a]\nsource = eth\n"))
    for layer in ("IPv6", "ICMPv6"):
        window.click("Add Layer")
        window.fill("Search layers", layer)
        window.keys("Return")
        window.find("button", f"Remove {layer}")
    window.fill("IPv6 Destination", "2001:2::99")
    window.fill("ICMPv6 Identifier", "0x1234")
    window.fill("ICMPv6 Sequence number", "7")
    window.click("Save as pcap…")
    window.save_as(tmp_path / "echo.pcap")
    fields = ("type", "code", "echo.identifier", "echo.sequence_number", "checksum.status")
    assert tshark("echo.pcap", "ipv6.dst", *(f"icmpv6.{name}" for name in fields), "_ws.expert.message") == [
        ["2001:2::99", "128", "0", "0x1234", "7", GOOD, ""]
    ]


def test_layers_auto_fields_and_the_hex_view(start, tmp_path):
    window = start()
    window.click("Presets")
    window.click("Ping over IPv6")
    window.find("entry", "IPv6 Source")
    window.click("Add Layer")
    window.click("VLAN tag")
    window.fill("VLAN tag VLAN ID", "100")
    window.click("Save as pcap…")
    window.save_as(tmp_path / "ping.pcap")
    assert tshark("ping.pcap", "vlan.id", "icmpv6.type", "icmpv6.checksum.status") == [["100", "128", GOOD]]

    # The second byte of the first row is in the destination address.
    x, y, _, _ = window.find("drawing", "Frame bytes").box()
    window.click_at(x + 76, y + 16)
    window.keys("Return")
    wait_for(lambda: window.find("entry", "Ethernet Destination").has("focused"), "the byte's field")

    window.click("All Fields of Ethernet")
    window.expect("Ethernet EtherType", "0x8100")
    assert window.value("Ethernet 802.3 length") == ""
    window.fill("Ethernet EtherType", "46")
    window.expect("Ethernet 802.3 length", "46")
    window.click("Ethernet 802.3 length", "entry")
    wait_for(lambda: {"802.3 length", "46"} <= set(window.table("Decoded frame")), "the length's row")
    window.fill("Ethernet EtherType", "0x88a8")
    switch = window.find("button", "Automatic Ethernet EtherType")
    assert not switch.has("checked")
    window.click_on(switch)
    window.expect("Ethernet EtherType", "0x8100")


def test_by_keyboard_alone(start):
    plan = write_plan("[stream a]\nsource = eth/ip/udp\n")
    window = start(plan)
    window.find("entry", "Frame size")
    window.desktop.xdotool("mousemove", 100, 400)  # with no window manager, keys go where the pointer is
    wait_for(lambda: window.find("entry", "Frame size").has("focused"), "the first box")
    window.keys("alt+f")
    wait_for(lambda: window.find("entry", "Field name").has("focused"), "the field's name")
    window.type("byte@50:2")
    window.keys("Return")
    wait_for(lambda: window.find("entry", "byte@50:2").has("focused"), "the new field")
    window.type("0xbeef")
    window.expect("byte@50:2", "0xbeef")
    window.find("table", "Streams").call("Component.GrabFocus")
    window.keys("alt+2")
    wait_for(lambda: window.find("entry", "Wire rate").has("focused"), "the page's first box")
    window.keys("Tab")
    window.type("1k")
    window.expect("Gap, start to start", "1.00 ms")
    window.keys("ctrl+s")
    window.find("frame", "job.plan")
    assert plan.read_text().splitlines()[-2:] == ["byte@50:2 = 0xbeef", "rate = 1kpps"]


def test_a_layers_settings_follow_it(start):
    plan = write_plan("[stream a]\nsource = eth/vlan/vlan/ip/udp\nvlan.id = 10\nvlan.id#2 = 20\n")
    window = start(plan)
    window.click("Move VLAN tag inwards")
    assert {"vlan.id = 20", "vlan.id#2 = 10"} <= set(save_plan(window, plan))
    window.click("Remove VLAN tag")
    assert save_plan(window, plan)[-2:] == ["source = eth/vlan/ip/udp", "vlan.id = 10"]


def test_a_wrong_value_is_marked_refused_and_undone(start):
    window = start(write_plan("[stream a]\nsource = eth/ip/udp\nip.ttl = 7\n"))
    before = received(window)
    window.fill("IPv4 Time to live", "300")
    entry = window.find("entry", "IPv4 Time to live")
    assert "255" in wait_for(lambda: entry.property("Description"), "the reason")
    window.click("Start")
    window.click("Dismiss")
    wait_for(lambda: not window.look("button", "Dismiss"), "the message to go")
    assert received(window) == before

    window.keys("ctrl+z")
    window.expect("IPv4 Time to live", "7")
    window.find("frame", "job.plan")
    assert entry.property("Description") == ""
    window.keys("ctrl+shift+z")
    window.expect("IPv4 Time to live", "300")


def test_a_wrong_rate_is_marked_in_the_box_where_it_was_typed(start):
    window = start(write_plan("[stream a]\nsource = eth/ip/udp\n"))
    window.click("Rate")
    for box in ("Share of the link", "Frames a second", "Wire rate"):
        window.fill(box, "1,5k")
        entry = window.find("entry", box)
        wait_for(lambda entry=entry: "has a comma" in entry.property("Description"), f"the reason in {box}")


def test_a_plan_at_line_rate_asks_for_a_port(start):
    window = start(ROOT / "pcaps/jumbo-rotation.plan")
    request = window.see("choose a port")
    window.use_port("tx0")
    window.see("100.0% of 10 Gbit/s")
    wait_for(lambda: request not in window.names("label"), "the request to go")


def test_a_killed_sender_is_a_run_that_broke_off(start):
    window = start(write_plan("[stream a]\nsource = eth/ip/udp\nrate = 50pps\ncount = 5000\n"))
    window.click("Start")
    window.see("Sending on tx0")
    [sender] = senders(window)
    os.kill(int(sender), signal.SIGKILL)
    window.see("The Run Broke Off")
    window.see("ended by signal 9")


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


def test_rates_under_a_comma_decimal_locale(start, tmp_path):
    require_tool("localedef")
    require(Path("/usr/share/i18n/locales/de_DE").exists(), "locales")
    run("localedef", "-i", "de_DE", "-f", "ISO-8859-1", tmp_path / "de_DE")
    plan = write_plan("[stream a]\nsource = eth/ip/udp\nsize = 1226\n")
    window = start(plan, LC_ALL="", LANG="C.UTF-8", LC_NUMERIC="de_DE", LOCPATH=str(tmp_path))
    window.click("Rate")
    window.fill("Share of the link", "12.5")
    window.expect("Wire rate", "1.250 Gbit/s")
    window.fill("Frames a second", "2.5k")
    window.expect("Share of the link", "0.25%")
    window.fill("Final rate", "5k")
    window.fill("Rate step", "2.5k")
    window.fill("Step time", "0.5s")
    window.see("This stream ramps as high as 50 Mbit/s, for 1.00 s.")
    window.expect("Wire rate", "25.000 Mbit/s")
    assert "rate = 2.5kpps..5kpps:2.5kpps" in save_plan(window, plan)
    assert "de_DE/LC_NUMERIC" in Path(f"/proc/{window.process.pid}/maps").read_text()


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


def test_send_once_says_what_was_sent_or_why_not(start):
    window = start(write_plan("[stream a]\nsource = eth/ip/udp\nsize = 9000\nrate = 1G\n"))
    before = received(window)
    window.click("Send Once")
    window.see("Sent 9000 bytes on tx0")
    window.fill("Frame size", "9100")
    refusal = "Stream a: its frame is 9100 bytes but tx0 carries 9014; raise the MTU"
    window.click("Send Once")
    wait_for(
        lambda: sum(text.startswith(refusal) for text in window.names("label")) == 2, "warning and refusal"
    )
    assert received(window) == before + 1
    warning = window.see(refusal)

    window.click("Dismiss")
    window.desktop.lab.run("ip", "link", "set", "tx0", "mtu", "9100")
    try:
        wait_for(
            lambda: window.find("entry", "Frame size") and not window.look("label", warning), "no warning"
        )
    finally:
        window.desktop.lab.run("ip", "link", "set", "tx0", "mtu", "9000")


def test_an_acceptance_test_gives_its_verdict_and_report(start, tmp_path):
    options = "command = rfc2544\ntx = tx0\ntrial = 5s\nrate-tolerance = 99%"
    window = start(write_plan("[stream a]\nsource = eth/ip/udp\nrate = 100pps\ncount = 30\n", options))
    window.click("Run")
    window.choose("Kind of run", "Acceptance test")
    window.click("Start")
    window.click("rx0")
    window.fill("Most latency", "7s")
    for kind in ("Send only", "Acceptance test"):
        window.choose("Kind of run", kind)
    window.expect("Most latency", "7s")
    window.click("Start")
    window.see("The Link Passed")
    assert window.table("Counters")[2:5] == ["30", "30", "0"]
    window.click("Save Report…")
    window.save_as(tmp_path / "link.html")
    assert "PASS" in Path("link.html").read_text() and "7.00 s" in Path("link.html").read_text()

    window.click("Save Report…")
    window.fill("Customer", "Smith & Sons", window.dialog())
    window.save_as(tmp_path / "link.pdf")
    require_tool("pdftotext")
    assert "Smith & Sons" in run("pdftotext", "link.pdf", "-").stdout

    window.keys("ctrl+n")
    window.answer("Discard")
    window.dialog_closes()
    window.click("Run")
    window.see("No Run Yet")


def test_rfc2544_shows_its_phase_and_stops(start):
    window = start(write_plan("", "command = rfc2544\ntx = tx0\nrx = rx0\nrate = 100k\nframes = 128"))
    window.click("Add Stream")
    window.click("Start")
    window.see("Throughput, 128 bytes")
    assert re.fullmatch(
        r"About \d+ (h \d+ )?min left", window.find("progress", "Progress").property("Description")
    )
    window.click("Stop")
    window.see("Inconclusive")


def test_every_table_of_a_standard_test_is_shown(start, tmp_path):
    """A stand-in for pktsmith gives the reports, since a busy host may cut a real test short."""
    benchmarks = {
        "throughput": [{"frame_size": 64, "limited_by": "line_rate"}],
        "latency": [{"frame_size": 128, "latency_ns": {"max": 20000}}],
        "frame_loss": [{"frame_size": 256, "lost": 1234}],
        "back_to_back": [{"frame_size": 512, "mean_frames": 77}],
        "recovery": [{"frame_size": 1024}],
        "reset": [{"frame_size": 1280}],
    }
    services = [
        {"name": "voice", "verdict": "pass", "steps": [{"step": "cir-25", "verdict": "pass"}]},
        {"name": "<b>", "verdict": "fail", "steps": [{"step": "eir", "loss_percent": 3, "verdict": "fail"}]},
    ]
    streams = [{"name": "voice", "tx": {"frames": 9}, "rx": {"frames": 8, "lost": 1}}]
    (tmp_path / "pktsmith").write_text("#!/bin/sh\ncat report.json\n")
    (tmp_path / "pktsmith").chmod(0o755)
    window = start(
        write_plan("[stream a]\nsource = eth/ip/udp\n", "command = rfc2544\ntx = tx0\nrx = rx0"),
        program=shutil.copy(GUI, tmp_path),
    )

    def tables_after(verdict, headline, **results):
        Path("report.json").write_text(json.dumps({"type": "report", "verdict": verdict, **results}))
        window.click("Start")
        window.see(headline)
        tables = {table.name(): window.names("cell", table) for table in window.look("table")}
        del tables["Streams"]
        return tables

    assert tables_after("pass", "Measured", command="rfc2544", **benchmarks) == {
        "Throughput": ["64", "line rate"],
        "Latency": ["128", "20.0 us"],
        "Frame loss": ["256", "1,234"],
        "Back-to-back frames": ["512", "77"],
        "System recovery": ["1024"],
        "Reset": ["1280"],
    }
    assert tables_after("fail", "The Link Failed", command="y1564", services=services, streams=streams) == {
        "voice: CIR 0 bit/s, EIR 0 bit/s, frames of 0 bytes with the FCS: pass": ["cir-25", "pass"],
        "<b>: CIR 0 bit/s, EIR 0 bit/s, frames of 0 bytes with the FCS: fail": ["eir", "fail"],
        "<b>: loss and delay": ["eir", "3.00%"],
        "Counters": ["voice", "9", "8", "1"],
    }


def test_the_window_fits_a_screen_of_1024_pixels(start):
    window = start(write_plan("[stream a]\nsource = eth/vlan/ip/udp\nsize = 9000\n"))
    window.see("9000 bytes")
    window.resize(1024, 700)
    wait_for(lambda: window.find("frame", "job.plan").box()[2:] == (1024, 700), "the new size")
    window.click("Start")
    window.see("Finished")
    assert window.find("frame", "job.plan").box()[2:] == (1024, 700)


def test_every_control_has_a_name(start):
    pktsmith("build", "eth/vlan/ip/tcp", "count=2", "-o", "two.pcap")
    window = start("two.pcap")
    window.see("two.pcap: 2 frames")
    for button in ("Capture", "Frame", "Vary Ethernet Destination", "Rate", "Run", "Sending port"):
        window.click(button)
        wait_for(lambda button=button: window.find("button", button).has("checked"), button)
        controls = wait_for(lambda: window.names("control"), "the controls")
        assert "" not in controls, f"after {button}: {controls}"
        window.keys("Escape")


def test_the_default_route_is_a_question_and_closing_stops_the_traffic(start, desktop):
    desktop.lab.run("ip", "route", "add", "default", "dev", "tx0")
    try:
        window = start(write_plan("[stream a]\nsource = eth/ip/udp\nrate = 50pps\n"))
        before = received(window)
        window.click("Start")
        window.see("Send on tx0 anyway?")
        window.answer("Cancel")
        window.dialog_closes()
        assert received(window) == before
        window.click("Start")
        window.answer("Send Anyway")
        wait_for(lambda: received(window) > before, "traffic")
        [sender] = senders(window)
        window.dialog_closes()
        window.click("Close")
        assert window.process.wait(60) == 0
        wait_for(lambda: has_ended(sender), "the sender to end")
    finally:
        desktop.lab.run("ip", "route", "del", "default")


def test_a_port_that_needs_privilege_goes_through_pkexec(start, tmp_path):
    """This pkexec refuses once, then grants the privilege by making a lab of its own."""
    require_tool("setpriv")
    pkexec = tmp_path / "pkexec"
    pkexec.write_text(
        '#!/bin/sh\n[ -e asked ] || { echo "$@" > asked; exit 126; }\nshift\nexec pktsmith-lab "$@"\n'
    )
    pkexec.chmod(0o755)
    window = start(
        write_plan("[stream a]\nsource = eth/ip/udp\nrate = 50pps\n"),
        prefix=("setpriv", "--bounding-set=-net_raw,-net_admin,-sys_admin"),
        PATH=f"{tmp_path}:{os.environ['PATH']}",
    )
    window.click("Start")
    window.see("permission, which was not given")
    assert Path("asked").read_text().split()[1:4] == [str(PKTSMITH), "run", "-"]

    # No signal reaches a sender that runs as root, so the end of its input must be enough.
    window.click("Start")
    window.see("Sending on tx0")
    [sender] = senders(window)
    window.process.kill()
    wait_for(lambda: has_ended(sender), "the sender to end")
