"""recv, at the end of links whose faults are known."""

import csv
import json
import signal

import pytest
from links import Namespace, wire
from receiving import PORT_KINDS, Listener, add_wire, counts, port_name, send
from support import pktsmith, read_pcap, require_tool, tshark, write_pcap

IP_ID = "@ll,144,16"


def faulty_link(lab, *rules):
    """What is sent on tx0 comes out at far1, after these nftables rules."""
    require_tool("nft")
    add_wire(lab, "far0", "far1")
    chain = "\n".join(['type filter hook ingress device "rx0" priority 0', *rules, 'fwd to "far0"'])
    lab.run("nft", "-f", "-", input=f"table netdev link {{\nchain faults {{\n{chain}\n}}\n}}\n")


def flip(bit):
    return f"@ll,{bit // 8 * 8},8 set @ll,{bit // 8 * 8},8 ^ {0x80 >> bit % 8}"


def signed_frames(tmp_path, *words):
    pktsmith("send", "-i", f"file:{tmp_path}/signed.pcap", "sign=yes", *words)
    return [frame for _, frame in read_pcap(tmp_path / "signed.pcap")]


def replay(lab, tmp_path, frames):
    send(lab, write_pcap(tmp_path / "changed.pcap", [(0, frame) for frame in frames]), "rate=max")


@pytest.mark.parametrize("kind", PORT_KINDS)
def test_drops_copies_and_flipped_bits_are_counted_to_the_frame(lab, kind):
    faulty_link(
        lab,
        f"{IP_ID} {{ 1, 40-49 }} drop",
        f'{IP_ID} {{ 7, 8 }} dup to "far0"',
        f"{IP_ID} 20 {flip(50 * 8)}",
        f"{IP_ID} 21 {flip(82 * 8 + 3)}",  # the signature's run
        f"{IP_ID} 22 {flip(82 * 8 + 32)}",  # its stream
        f"{IP_ID} 23 {flip(82 * 8 + 90)}",  # its sequence
    )
    receiver = Listener(lab, "recv", "-i", port_name(lab, kind, "far1"))
    send(lab, "eth/ip/udp", "ip.id=100", "count=5")
    streams = ["eth/ip/udp", "ip.id=1..100", "eth/ip/tcp", "ip.id=0x1000"]
    send(lab, "sign=yes", "size=100", "count=1000", "rate=20kpps", *streams)
    report = receiver.wait_for("rx", "frames", 1850).stop(status=1)

    assert counts(report["streams"][0]["rx"]) == {
        "frames": 850,
        "lost": 110,
        "duplicated": 20,
        "corrupted": 40,
    }
    assert counts(report["streams"][1]["rx"]) == {"frames": 1000}
    assert (report["rx"]["foreign"], report["rx"]["tester_drops"]) == (5, 0)
    assert report["rx"]["bytes"] == 185000
    assert report["verdict"] == "fail"
    assert report["reasons"] == [
        "110 lost and 40 corrupted of 2,000 frames (7.5%); the limit is 0",
        "20 duplicated of 2,000 frames; the limit is 0 (--max-duplicated); look for a loop or a mirror",
    ]
    for key in ("frames", "bytes", "lost", "duplicated", "corrupted", "foreign"):
        assert receiver.total("rx", key) == report["rx"][key]


@pytest.mark.parametrize("kind", ["raw", "xdp"])
def test_several_queues_at_both_ends_are_not_reordering(lab, kind, tmp_path):
    add_wire(lab, "far0", "far1")
    port = port_name(lab, kind, "far1")
    options = [
        "--threads",
        2,
        "--expect",
        4000,
        "--synced-clocks",
        "--settle",
        "20s",
        "--csv",
        tmp_path / "rx.csv",
    ]
    receiver = Listener(lab, "recv", "-i", port, *options)
    streams = ["eth/ip/udp", "size=imix", "ip.src=198.18.0.0/24", "eth/vlan/ipv6/udp", "size=101"]
    sent = send(lab, "--threads", 2, "sign=yes", "count=2000", "rate=40kpps", *streams, port="raw:far0")
    report = receiver.report()

    assert counts(report["rx"]) == {"frames": 4000}
    assert (report["verdict"], report["warnings"]) == ("pass", [])
    assert report["rx"]["bytes"] == sent["tx"]["bytes"]
    latency = report["latency_ns"]
    assert 0 < latency["min"] <= latency["p50"] <= latency["p99"] <= latency["p99_9"] <= latency["max"]
    assert report["rx_clock"]
    rows = list(csv.DictReader((tmp_path / "rx.csv").open()))
    assert [row["rx_frames"] for row in rows] == ["2000", "2000", "4000"]


def test_reordering_and_loss_at_both_ends(lab, tmp_path):
    frames = signed_frames(tmp_path, "eth/ip/udp", "count=20")
    order = [2, 3, 6, 4, 5, 7, 9, 8, 8, 10]
    receiver = Listener(lab, "recv", "-i", "rx0", "--expect", 20, "--settle", "500ms")
    replay(lab, tmp_path, [frames[i] for i in order])
    report = receiver.report(status=1)
    assert counts(report["rx"]) == {"frames": 9, "lost": 11, "reordered": 3, "duplicated": 1}
    assert report["streams"][0]["rx"]["lost"] == 11
    assert "latency_ns" not in report
    assert "jitter_ns" in report


def test_a_second_run_is_foreign(lab):
    receiver = Listener(lab, "recv", "-i", "rx0")
    for count in (5, 8):
        send(lab, "eth/ip/udp", "sign=yes", f"count={count}")
    report = receiver.wait_for("rx", "foreign", 8).stop()
    assert (counts(report["rx"]), report["rx"]["foreign"]) == ({"frames": 5}, 8)
    assert "8 test frames of another run" in report["warnings"][0]


def test_tags_may_be_added_and_taken_off(lab, tmp_path):
    frames = signed_frames(tmp_path, "count=4", "size=60", "eth/vlan/ip", "eth/vlan/ip/udp", "size=64")
    tags = [b"", b"\x81\x00\x00\x05", b"\x88\xa8\x00\x06\x81\x00\x00\x07", b""]
    untagged = [(frame[:12] + frame[16:]).ljust(60, b"\0") for frame in frames]
    receiver = Listener(lab, "recv", "-i", "rx0", "--expect", 8, "--settle", "20s")
    replay(lab, tmp_path, [frame[:12] + tags[i // 2] + frame[12:] for i, frame in enumerate(untagged)])
    report = receiver.report()
    assert counts(report["rx"]) == {"frames": 8}
    assert [stream["rx"]["unchecked"] for stream in report["streams"]] == [4, 0]
    assert "4 frames have no checksum" in report["warnings"][0]


def test_its_own_drops_do_not_fail_the_link(lab):
    receiver = Listener(lab, "recv", "-i", "raw:rx0", "--expect", 20000, "--settle", "300ms")
    receiver.process.send_signal(signal.SIGSTOP)
    send(lab, "eth/ip/udp", "sign=yes", "size=9000", "count=20000")
    receiver.process.send_signal(signal.SIGCONT)
    report = receiver.report(status=3)
    assert report["verdict"] == "inconclusive"
    assert report["rx"]["tester_drops"] == report["rx"]["lost"] == 20000 - report["rx"]["frames"] > 0


@pytest.mark.parametrize("count", [0, 5])
def test_frames_that_it_did_not_wait_for_are_not_lost(lab, count):
    receiver = Listener(lab, "recv", "-i", "rx0", "--expect", 10, "--settle", "60s")
    if count:
        send(lab, "eth/ip/udp", "sign=yes", f"count={count}")
        seen_s = receiver.wait_for("rx", "frames", count).lines[-1]["elapsed_s"]
        while receiver.next_line()["elapsed_s"] < seen_s + 0.3:
            pass
    report = receiver.stop(status=3)
    assert (report["rx"]["frames"], report["rx"]["lost"]) == (count, 0)


def test_a_last_fragment_alone_does_not_pass(lab):
    lab.sh(wire("far0", "far1"))
    Namespace(lab, "rx0", "far0").sh("""
        echo 1 > /proc/sys/net/ipv4/ip_forward; ip link set far0 mtu 2000
        ip address add 198.18.0.1/24 dev rx0; ip address add 198.19.0.1/24 dev far0""")
    lab.sh("ip link set far1 mtu 1500")  # too small for the first fragments
    receiver = Listener(
        lab, "recv", "-i", "far1", "--rx-address", "198.19.0.9", "--expect", 5, "--settle", "20s"
    )
    stream = ["eth/ip/udp", "ip.src=198.18.0.2", "ip.dst=198.19.0.9", "size=2100", "sign=yes", "count=5"]
    send(lab, "--gateway", "198.18.0.1", *stream)
    assert "5 frames came as IP fragments" in receiver.report(status=3)["reasons"][0]


def test_nothing_coming(lab):
    failed = lab.pktsmith("recv", "-i", "rx0", "--duration", "20ms", "--expect", 5, status=1)
    assert "Verdict: fail\n  5 lost of 5 frames" in failed.stdout
    assert "sign=yes" in failed.stderr
    report = json.loads(lab.pktsmith("recv", "-i", "rx0", "--duration", "20ms", "--json").stdout)
    assert (report["streams"], "verdict" in report) == ([], False)


def test_a_port_that_goes_away_ends_it_with_the_counts_so_far(lab):
    receiver = Listener(lab, "recv", "-i", "rx0")
    send(lab, "eth/ip/udp", "sign=yes", "count=10")
    receiver.wait_for("rx", "frames", 10)
    lab.run("ip", "link", "delete", "rx0")
    report = receiver.report(status=4)
    assert (report["rx"]["frames"], "verdict" in report) == (10, False)
    assert "rx0" in report["error"]["message"]


def test_signing_keeps_checksums_right(tmp_path):
    stacks = [
        f"eth/{tags}{ip}/{l4}"
        for tags in ("", "vlan/", "vlan/vlan/")
        for ip in ("ip", "ipv6")
        for l4 in ("udp", "tcp")
    ]
    frames = signed_frames(tmp_path, "size=110..113", "payload=random", "count=8", *stacks)
    assert len({frame[-18:] for frame in frames}) == 96
    statuses = tshark(tmp_path / "signed.pcap", "udp.checksum.status", "tcp.checksum.status")
    assert ["".join(row) for row in statuses] == ["1"] * 96


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("recv", "add -i PORT"),
        ("recv -i rx0 eth/ip/udp", "'eth/ip/udp' is not an option"),
        ("recv -i rx0 --expect 0", "out of range"),
        ("recv -i rx0 --rx-address 198.19.0", "not an IP address"),
        ("reflect -i rx0 --threads 65", "use 1 to 64"),
        ("resolve -i tx0", "give one IP address"),
        ("resolve -i tx0 --vlan 4096 198.18.0.254", "VLAN ids from 0 to 4095"),
    ],
)
def test_bad_usage(lab, words, message):
    assert message in lab.pktsmith(*words.split(), status=2).stderr
