"""Runs in the real window: the problems before one, many ports, changed headers, capture and doctor."""

from gui_driver import desktop_fixture, received, save_plan, start_fixture, wait_for, write_plan  # noqa: F401
from stamp_reflector import start_reflector
from support import read_pcap

LENIENT_TEST = "command = test\nrate-tolerance = 99%\nsettle = 1s\n"


def test_the_load_and_the_problems_speak_in_the_windows_words(start):
    streams = "[stream a]\nsource = eth/ip/udp\nrate = 200pps\n[stream once]\nsource = eth/ip/udp\n"
    window = start(write_plan(streams))
    window.see("0.0% of 10 Gbit/s")
    assert "134.4 kbit/s" in window.names("label")

    window.click("Run")
    window.choose("Kind of run", "RFC 2544")
    problem = window.see(
        "RFC 2544 sets sizes and timing itself; leave “Wire rate” out, and use “Frame sizes, with FCS”"
    )
    window.click("Go to the Box")
    box = window.find("entry", "Frames a second")
    wait_for(lambda: box.has("focused"), "the rate's box")
    assert box.property("Description") == problem

    window.click("Run")
    window.choose("Kind of run", "Y.1564")
    window.click("Frame")
    window.see("508 bytes, 512 with the FCS")


def test_a_new_plan_sends_what_the_command_would_and_asks_for_no_more(start):
    window = start()
    for kind, size, source in (
        ("Acceptance test", "1514", "198.18.0.2..198.18.0.129"),
        ("Send only", "60", "198.18.0.1"),
        ("RFC 2544", "60", "198.18.0.2..198.18.0.129"),
    ):
        window.click("Run")
        window.choose("Kind of run", kind)
        window.click("Frame")
        window.expect("Frame size", size)
        window.expect("IPv4 Source", source)
    window.click("Rate")
    window.see("The test sets the rate")
    assert not {"Rate", "Ramp", "Amount", "Bursts"} & set(window.names("label"))


def test_a_third_port_makes_a_mesh_with_a_matrix(start, desktop):
    desktop.lab.sh(
        "ip link add switch up type bridge; for n in 1 2 3; do ip link add p$n up type veth peer name s$n;"
        " ip link set s$n master switch up; done"
    )
    stream = "[stream s]\nsource = eth/ip/udp\nrate = 400pps\ncount = 20\n"
    plan = write_plan(stream, LENIENT_TEST + "tx = p1\nrx = p2")
    window = start(plan)
    window.click("Run")
    window.click("Add Port")
    window.click("Start")
    window.click("p3")
    window.click("Start")
    window.see("The Link Passed")
    assert window.table("Frames received, by port") == [
        *("a", "-", "20", "20"),
        *("b", "20", "-", "20"),
        *("c", "20", "20", "-"),
    ]

    window.click("Rate")
    window.click("Choose From port")
    window.click("p3")
    window.fill("To ports", "a,b")
    window.click("Run")
    window.fill("Port 3 name", "far")
    window.click("Remove Port 1")
    lines = save_plan(window, plan)
    assert {"[port far]", "port = p3", "from = far", "to = b"} <= set(lines) and "port = p1" not in lines


def test_a_changed_header_is_shown_and_can_be_expected(start):
    stream = "[stream a]\nsource = eth/vlan/ip/udp\nvlan.id = 7\nrate = 400pps\ncount = 20\n"
    window = start(write_plan(stream + "expect.vlan.id = 8\n", LENIENT_TEST + "tx = tx0\nrx = rx0"))
    window.click("Start")
    window.see("The Link Failed")
    assert window.table("Header changes") == ["a", "vlan.id", "7", "7", "20", "no"]
    window.click("Expect These Changes")
    window.click("Start")
    window.see("The Link Passed")


def test_a_capture_is_recorded_beside_a_run_and_opened(start, tmp_path):
    window = start(write_plan("[stream a]\nsource = eth/ip/udp\nrate = 1kpps\ncount = 25\n"))
    window.click("Capture")
    window.click("Record from a Port…")
    window.use_port("rx0", "Port to listen on")
    window.fill("File", "seen.pcap")
    window.fill("Stop after a time", "1h")
    window.click("Record")
    window.see("Recording: 0 frames")
    window.click("Start")
    window.see("Recording: 25 frames")
    window.click("Stop and Open")
    window.see("seen.pcap: 25 frames")
    assert len(read_pcap(tmp_path / "seen.pcap")) == 25


def test_the_doctor_examines_the_plans_port_for_its_frames(start):
    window = start(write_plan("[stream a]\nsource = eth/ip/udp\nsize = 9100\n"))
    window.see("raise the MTU")
    window.click("Menu")
    window.click("Doctor…")
    window.see("1 failed")
    window.find("button", "Copy the commands for mtu")
    window.fill("Largest frame", "9000")
    window.see("0 failed")


def test_a_kind_of_run_without_streams_runs_and_gives_them_back(start, desktop):
    desktop.lab.run("ip", "link", "set", "lo", "up")
    start_reflector(desktop.lab, "127.0.0.1")
    plan = write_plan("[stream a]\nsource = eth/ip/udp\n", "interface = tx0\ncount = 5\nrate = 500pps")
    window = start(plan)
    window.click("Run")
    window.choose("Kind of run", "Delay and loss (STAMP)")
    window.fill("Far end", "127.0.0.1")
    window.click("Start")
    window.see("The Link Passed")
    assert window.table("Counters")[2:5] == ["5", "5", "0"]
    window.choose("Kind of run", "Send only")
    assert {"interface = tx0", "[stream a]"} <= set(save_plan(window, plan))


def test_a_run_follows_rates_and_pauses_and_locks_the_rest(start):
    streams = "[stream a]\nsource = eth/ip/udp\ngap = 1h\n[stream b]\nsource = eth/ip/udp\n"
    window = start(write_plan(streams, "interface = tx0\nrate = 0.01pps\nduration = 5m"))
    before = received(window)
    window.click("Start")
    window.find("button", "Pause Stream")
    assert not window.find("entry", "Duration").has("sensitive")
    window.click("Rate")
    window.fill("Gap, start to start", "5m")
    window.see("This stream sends at")
    window.click("Pause Stream")
    window.see("This stream is paused.")
    window.click("Run")
    window.fill("Total rate", "900pps")
    wait_for(lambda: received(window) > before + 100, "the new rate")
    window.click("Stop")
    window.see("Stopped")
    assert {"stream a set to gap=5m", "stream a paused"} <= set(window.table("Events"))
    assert int(window.table("Counters")[-1].replace(",", "")) == received(window) - before
