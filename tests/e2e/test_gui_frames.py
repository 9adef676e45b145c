"""The Frame page in the real window: the hex editor, stepping through frames, and edits to a capture."""

from pathlib import Path

from gui_driver import desktop_fixture, save_plan, start_fixture, wait_for, write_plan  # noqa: F401
from support import pktsmith, read_pcap, tshark

GOOD = "1"  # tshark's checksum status


def frames_of(plan):
    pktsmith("run", plan, "-i", "file:out.pcap")
    return [frame for _, frame in read_pcap("out.pcap")]


def test_typing_changes_the_byte_under_the_cursor_and_the_checksums(start):
    plan = write_plan("[stream a]\nsource = eth/ip/tcp\nsize = 112\npayload = inc\ntcp.flags.syn = 1\n")
    [before] = frames_of(plan)
    window = start(plan)
    window.see("112 bytes")
    for offset, digits in ((22, "0b"), (47, "18"), (60, "41c3"), (111, "eeff")):
        window.click_byte(offset)
        window.type(digits)
    window.expect("Frame size", "113")
    window.expect("IPv4 Time to live", "11")
    save_plan(window, plan)
    [after] = frames_of(plan)
    lengths_and_sums = {16, 17, 24, 25, 50, 51}
    changed = {at: byte for at, byte in enumerate(after) if before[at : at + 1] != bytes([byte])}
    assert {at: changed[at] for at in changed.keys() - lengths_and_sums} == {
        22: 0x0B, 47: 0x18, 60: 0x41, 61: 0xC3, 111: 0xEE, 112: 0xFF,
    }  # fmt: skip
    assert tshark("out.pcap", "ip.len", "ip.checksum.status", "tcp.checksum.status") == [["99", GOOD, GOOD]]


def test_dumps_are_pasted_and_the_payload_takes_lines(start):
    plan = write_plan("[stream a]\nsource = eth/ip/udp\npayload = text:x\n")
    window = start(plan)

    def copy(text):
        window.fill("Payload content", text)
        window.keys("ctrl+a", "ctrl+c")

    # The text at the end of the last row reads as hex too.
    copy("0000  ff ff ff ff ff ff 02 00  00 00 00 09 88 b5 01 02  |..|\n0010  61 62   ab\n")
    assert "\\012" in save_plan(window, plan)[-1]
    window.click_byte(0)
    window.keys("ctrl+shift+v")
    window.expect("Frame size", "18")
    copy("0xde, 0xad,\n0xbe")
    window.click_byte(7)
    window.keys("ctrl+v")
    window.expect("Ethernet Source", "02:de:ad:be:00:09")
    save_plan(window, plan)
    assert [frame.hex() for frame in frames_of(plan)] == ["ffffffffffff02deadbe000988b5deadbede"]

    window.fill("Payload content", "abc")
    window.see("'abc' is not hex")


def test_any_frame_of_a_stream_or_an_edited_capture_is_shown_as_it_is_sent(start, tmp_path):
    pktsmith("build", "eth/ip/udp", "ip.src=10.0.0.1..10.0.0.9", "count=9", "-o", "nine.pcap")
    plan = write_plan(
        "[stream replay]\nsource = nine.pcap\n[stream built]\nsource = eth/ip/udp\ncount = 500\n"
        "size = 60..1514\nip.dst = random:198.19.0.0/16\n",
        "interface = file:out.pcap\norder = sequence",
    )
    window = start(plan)
    window.fill("Address map", "10.0.0.0/24=198.18.7.0/24")
    window.fill("Push layers", "vlan")
    window.find("entry", "VLAN tag VLAN ID")
    window.fill("Frame number", "6")
    window.keys("Return")
    window.click_byte(30)
    wait_for(lambda: "198.18.7.6" in window.table("Decoded frame"), "the sixth frame, edited")

    x, y, _, _ = window.find("table", "Streams").box()
    window.click_at(x + 100, y + 75)
    window.expect("Frame number", "1")
    window.fill("Frame number", "400")
    window.keys("Return")
    window.see("459 bytes")
    window.click("Save as pcap…")
    window.save_as(tmp_path / "one.pcap")
    save_plan(window, plan)
    assert [frame for _, frame in read_pcap(Path("one.pcap"))] == [frames_of(plan)[9 + 399]]

    window.click("Save as pcap…")
    window.fill("Frames to save", "20", window.dialog())
    window.save_as(tmp_path / "twenty.pcap")
    window.see("Saved 20 frames to twenty.pcap")
    assert [frame for _, frame in read_pcap("twenty.pcap")] == frames_of(plan)[9:29]
