"""Starting, following and stopping a run in the real window."""

import json
import os
import re
import shutil
import signal
import time
from pathlib import Path

import pytest
from gui_driver import GUI, desktop_fixture, received, start_fixture, wait_for, write_plan  # noqa: F401
from support import PKTSMITH, require_tool, run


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


def test_a_killed_sender_is_a_run_that_broke_off(start):
    window = start(write_plan("[stream a]\nsource = eth/ip/udp\nrate = 50pps\ncount = 5000\n"))
    window.click("Start")
    window.see("Sending on tx0")
    [sender] = senders(window)
    os.kill(int(sender), signal.SIGKILL)
    window.see("The Run Broke Off")
    window.see("ended by signal 9")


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
