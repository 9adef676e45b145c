"""Runs in a guest, checked against the wire."""

import json
import re
from collections import Counter

from cards.guest import MACS

KINDS = ["raw", "xdp", "bare", "dpdk"]
# A rate that an emulated guest holds on a busy host. virtio states no speed.
SLOW = ["rate=200pps", "count=200", "--rate-tolerance", "90%", "--link-speed", "1G"]
LEARNING_OR_PROBE = re.compile(rb".{12}((\x81\x00|\x88\xa8)..)*\x88\xb5", re.DOTALL)


def frames_from(card, wire):
    """Of the last attempt. Each starts with three rounds of learning frames; single ones come during it."""
    mac = bytes.fromhex(MACS[card].replace(":", ""))
    frames, learning = [], Counter()
    for size, head in wire:
        if LEARNING_OR_PROBE.match(head):
            learning[head] += 1
            continue
        if max(learning.values(), default=0) >= 3:
            frames = []
        learning.clear()
        if head[6:12] == mac:
            frames.append((size, head))
    return frames


def take_frames_at(guest, port):
    """QEMU holds virtio's frames back for as long as no driver runs the card at the other end."""
    if port.startswith("dpdk:"):
        guest.start("recv", "-i", port, "--json-lines", "--duration", "200s").await_output('"start"')


def run_test(guest, tx, rx, *words, **options):
    return json.loads(guest.pktsmith("test", "--tx", tx, "--rx", rx, "--json", *words, **options).stdout)


def check_cable_is_not_blamed(guest, tx, rx, *words):
    """The guest decides whether it keeps up. If it does the cable passes, and if not nothing is known."""
    report = run_test(guest, tx, rx, *words, status=None)
    is_whole = (
        report["rx"]["frames"] == report["tx"]["frames"]
        and not report["tx"]["failed"] + report["rx"]["reordered"]
    )
    assert report["verdict"] == ("pass" if is_whole else "inconclusive"), (report["reasons"], report["rx"])
    return report


def check_pass(guest, tx, rx, *words, count=200, **options):
    """Gives the report and the frames from a0."""
    report = run_test(guest, tx, rx, *words, **options)
    frames = frames_from("a0", guest.wire())
    assert report["verdict"] == "pass"
    assert report["tx"]["frames"] == report["rx"]["frames"] == len(frames) == count
    assert report["tx"]["bytes"] == report["rx"]["bytes"] == sum(size for size, _ in frames)
    return report, frames


def numbered(count):
    """Settings for frames that `numbers` tells apart."""
    return ["eth/ip/udp", "ip.id=0..65535", f"count={count}", "--threads", 1]


def numbers(frames):
    return [int.from_bytes(head[18:20], "big") for _, head in frames]
