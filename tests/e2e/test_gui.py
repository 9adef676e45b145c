"""The real window, by real input. Every test also fails on any GTK warning."""

from pathlib import Path

from gui_driver import desktop_fixture, received, save_plan, start_fixture, wait_for, write_plan  # noqa: F401
from support import ROOT, pktsmith, require, require_tool, run, tshark

GOOD = "1"  # tshark's checksum status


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
