"""Runs in a guest, checked against the wire."""

import json

from cards.guest import MACS

KINDS = ["raw", "xdp", "bare", "dpdk"]
# A rate that an emulated guest holds on a busy host. virtio states no speed.
SLOW = ["rate=200pps", "count=200", "--rate-tolerance", "90%", "--link-speed", "1G"]
LEARNING_TYPE = b"\x88\xb5"


def frames_from(card, wire):
    """Of the last attempt: each starts with learning frames."""
    learning = [index for index, (_, head) in enumerate(wire) if head[12:14] == LEARNING_TYPE]
    mac = bytes.fromhex(MACS[card].replace(":", ""))
    return [frame for frame in wire[learning[-1] + 1 if learning else 0 :] if frame[1][6:12] == mac]


def run_test(guest, tx, rx, *words, **options):
    return json.loads(guest.pktsmith("test", "--tx", tx, "--rx", rx, "--json", *words, **options).stdout)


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
