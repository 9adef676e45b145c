"""analyze on TCP: real transfers against tshark and the sender's kernel, and made ones with known answers."""

import json
import math
import re
import struct
import sys
from itertools import pairwise
from pathlib import Path

import pytest
from links import Namespace
from made_captures import MS, US, S, ethernet, packet
from receiving import Listener
from support import pktsmith, require_tool, tshark, write_pcap

TRANSFER = Path(__file__).with_name("tcp_transfer.py")
FIN, SYN, RST, ACK = 1, 2, 4, 16


def flows_of(path):
    return json.loads(pktsmith("analyze", path, "--json").stdout)["tcp"]["flows"]


class Host(Namespace):
    def start(self, *command):
        return self.lab.start(*self.enter, *command)


def add_path(lab):
    """From tx0 through a router, whose short queue overflows, to the host that is returned."""
    lab.sh("ip link set tx0 mtu 1500; ip link set rx0 mtu 1500")
    router = Host(lab, "rx0")
    router.sh(f"ip link add hop type veth peer name far netns {lab.pid}; ip link set hop addrgenmode none up")
    far = Host(lab, "far")
    addresses = (
        "ip address add 198.18.{1}.{2}/24 dev {0}; ip address add 2001:2:0:{1}::{2}/64 dev {0} nodad\n"
    )
    routes = (
        "ip route add 198.18.{0}.0/24 via 198.18.{1}.2; ip route add 2001:2:0:{0}::/64 via 2001:2:0:{1}::2"
    )
    lab.sh(addresses.format("tx0", 1, 1) + routes.format(2, 1))
    far.sh(addresses.format("far", 2, 1) + routes.format(1, 2))
    router.sh(f"""{addresses.format("rx0", 1, 2)}{addresses.format("hop", 2, 2)}
        ip address add fe80::2/64 dev hop nodad
        echo 1 > /proc/sys/net/ipv4/ip_forward; echo 1 > /proc/sys/net/ipv6/conf/all/forwarding
        tc qdisc add dev hop root tbf rate 50mbit burst 4k limit 12k""")
    far.sh("echo 0 > /proc/sys/net/ipv4/tcp_dsack")  # tshark takes a duplicate off the bytes in flight
    assert far.start(sys.executable, TRANSFER, "receive").stdout.readline() == "ready\n"
    return far


def transfer(lab, size):
    done = lab.run(sys.executable, TRANSFER, "send", size, "198.18.2.1", "2001:2:0:2::1")
    return {int(port): tuple(counts) for port, counts in json.loads(done.stdout).items()}


def start_capture(host, port, path):
    words = ["--direction", "both", "--filter", "tcp", "--buffer", "16MiB"]
    return Listener(host, "capture", "-i", port, "-o", path, *words)


def nanoseconds(text):
    return int(text.replace(".", ""))


def segments_by_tshark(path):
    names = {"time": "frame.time_epoch", "source": "tcp.srcport", "destination": "tcp.dstport"}
    names |= {name: f"tcp.{name}" for name in ("len", "seq", "nxtseq", "ack", "flags")}
    analysis = "ack_rtt initial_rtt bytes_in_flight retransmission out_of_order"
    names |= {name: f"tcp.analysis.{name}" for name in analysis.split()}
    options = ["-o", "tcp.bif_seq_based:TRUE", "-o", "tcp.desegment_tcp_streams:FALSE"]
    return [dict(zip(names, row, strict=True)) for row in tshark(path, *names.values(), options=options)]


def round_trips_by_karn(rows, port):
    """tshark's times, but for ACKs that cover something that was sent again."""
    times_ns, resent, acked = [], [], 0
    for row in rows:
        if row["source"] == port and (row["retransmission"] or row["out_of_order"]):
            resent.append((int(row["seq"]), int(row["nxtseq"])))
        elif row["destination"] == port and int(row["ack"]) > acked:
            if row["ack_rtt"] and not any(start < int(row["ack"]) and end > acked for start, end in resent):
                times_ns.append(nanoseconds(row["ack_rtt"]))
            acked = int(row["ack"])
    return times_ns


def check_spread(figures, values):
    values = sorted(values)
    assert (figures["count"], figures["min"], figures["max"]) == (len(values), values[0], values[-1])
    assert figures["mean"] == pytest.approx(sum(values) / len(values), rel=1e-4)
    assert figures["p50"] == pytest.approx(values[math.ceil(len(values) / 2) - 1], rel=0.008)


def gaps(rows):
    return [max(nanoseconds(b["time"]) - nanoseconds(a["time"]), 0) for a, b in pairwise(rows)]


def check_gaps(flow, rows):
    """Gives the flow's data segments."""
    port = str(flow["source_port"])
    data = [row for row in rows if row["source"] == port and row["len"] != "0"]
    acks = [row for row in rows if row["destination"] == port and int(row["flags"], 16) & 0x17 == ACK]
    assert (flow["segments"], flow["acks"]) == (len(data), len(acks))
    check_spread(flow["data_gap_ns"], gaps(data))
    check_spread(flow["ack_gap_ns"], gaps(acks))
    return data


def test_real_transfers_through_a_lossy_hop_against_tshark_and_the_kernel(lab):
    require_tool("ethtool")
    far = add_path(lab)
    capture = start_capture(lab, "tx0", "merged.pcap")
    merged = transfer(lab, 20_000)
    [warning] = capture.stop()["warnings"]
    assert {
        f["source_port"]: (f["bytes"], f["retransmitted_bytes"]) for f in flows_of("merged.pcap")
    } == merged
    lab.sh(re.search(r"\((ethtool .*)\)", warning)[1])

    captures = start_capture(lab, "tx0", "before.pcap"), start_capture(far, "far", "after.pcap")
    by_kernel = transfer(lab, 1_000_000)
    assert [capture.stop()["warnings"] for capture in captures] == [[], []]

    before, rows = flows_of("before.pcap"), segments_by_tshark("before.pcap")
    assert {f["source_port"]: (f["bytes"], f["retransmitted_bytes"]) for f in before} == by_kernel
    assert sum(flow["retransmitted_segments"] for flow in before) > 0
    for flow in before:
        data = check_gaps(flow, rows)
        resent = [row for row in data if row["retransmission"] or row["out_of_order"]]
        assert (flow["retransmitted_segments"], flow["out_of_order_segments"]) == (len(resent), 0)
        check_spread(flow["rtt_ns"], round_trips_by_karn(rows, str(flow["source_port"])))
        check_spread(
            flow["in_flight_bytes"], [int(r["bytes_in_flight"]) for r in data if r["bytes_in_flight"]]
        )
        assert flow["handshake_ns"] == nanoseconds(data[0]["initial_rtt"])

    after, rows = flows_of("after.pcap"), segments_by_tshark("after.pcap")
    assert {flow["source_port"] for flow in after} == set(by_kernel)
    for flow in after:
        late = [row for row in check_gaps(flow, rows) if row["retransmission"] or row["out_of_order"]]
        assert flow["retransmitted_segments"] + flow["out_of_order_segments"] == len(late)


def segment(number, ack, size=0, flags=ACK, back=False, port=40000, window=512, sack=()):
    """Its headers, and its length."""
    order = -1 if back else 1
    options = struct.pack(f">4B{len(sack)}I", 1, 1, 5, 2 + 4 * len(sack), *sack) if sack else b""
    header = struct.pack(
        ">HHIIBBHHH",
        *(port, 5201)[::order],
        number % 2**32,
        ack % 2**32,
        20 + len(options) << 2,
        flags,
        window,
        0,
        0,
    )
    frame = ethernet(packet(6, header + options + bytes(size), 16, *("198.18.0.1", "198.19.0.1")[::order]))
    return frame[: 54 + len(options)], len(frame)


def data(number, size=1000, **options):
    return segment(number, 1, size, **options)


def ack(number, **options):
    return segment(1, number, back=True, **options)


def handshake(at_us, first=1):
    """Of 10 ms. The data start at `first`."""
    syn_ack = segment(0, first, flags=SYN | ACK, back=True)
    return [
        (at_us, segment(first - 1, 0, flags=SYN)),
        (at_us + 9990, syn_ack),
        (at_us + 10_000, data(first, 0)),
    ]


def made(events, path="in.pcap"):
    return write_pcap(path, [(S + at_us * US, *frame) for at_us, frame in events])


def lossy_transfer(first, gap_us=100):
    """The second of four segments is lost and sent again; a fifth follows."""
    events = handshake(0, first) + [(20_000 + gap_us * i, data(first + 1000 * i)) for i in range(4)]
    events += [(30_000 + 50 * i, ack(first + 1000)) for i in range(3)]
    events += [(30_200, data(first + 1000)), (40_200, ack(first + 4000))]
    return events + [(41_000, data(first + 4000)), (53_000, ack(first + 5000))]


def spread(figures):
    return figures["count"], figures["min"], figures["max"]


@pytest.mark.parametrize("first", [1, 2**31 - 1500, 2**32 - 1500])
def test_a_loss_by_hand_wherever_the_numbers_wrap(first):
    [flow] = flows_of(made(lossy_transfer(first)))
    assert {key: spread(value) if isinstance(value, dict) else value for key, value in flow.items()} == {
        "source": "198.18.0.1",
        "destination": "198.19.0.1",
        "source_port": 40000,
        "destination_port": 5201,
        "start_s": 0,
        "exact": True,
        "segments": 6,
        "bytes": 6000,
        "acks": 5,
        "retransmitted_segments": 1,
        "retransmitted_bytes": 1000,
        "out_of_order_segments": 0,
        "handshake_ns": 10 * MS,
        "data_gap_ns": (5, 100 * US, 10_800 * US),
        "ack_gap_ns": (4, 50 * US, 12_800 * US),
        "rtt_ns": (3, 9990 * US, 12 * MS),  # not the 19.9 ms of the ACK that waited for the lost one
        "in_flight_bytes": (6, 1000, 4000),
    }


LATE = {
    "overtaken": ([(0, data(1)), (10, data(3001)), (20, data(2001)), (30, data(1001))], (0, 2)),
    "overtaken, then copied": ([(0, data(1)), (10, data(3001)), (20, data(1001)), (30, data(1001))], (1, 1)),
    "lost before the capture": ([(0, data(1)), (10, data(2001)), (10_010, data(1001))], (1, 0)),
    "sent again with more": ([(0, data(1, 500)), (90_000, data(1))], (1, 0)),
    "one byte sent again": ([(0, data(1, 1)), (90_000, data(1, 1))], (1, 0)),
    "a keep-alive": ([(0, data(1)), (10, ack(1001)), (90_000, data(1000, 1))], (0, 0)),
    "window probes": (
        [(0, data(1)), (9, ack(1001, window=0)), (99, data(1001, 1)), (999, data(1001, 1))],
        (0, 0),
    ),
    "a reset with text": ([(0, data(1)), (10, data(1, 20, flags=RST))], (0, 0)),
}


@pytest.mark.parametrize("case", LATE)
def test_only_what_was_sent_again_is_a_retransmission(case):
    events, counts = LATE[case]
    [flow] = flows_of(made(handshake(0) + [(20_000 + at_us, frame) for at_us, frame in events]))
    assert (flow["retransmitted_segments"], flow["out_of_order_segments"]) == counts


@pytest.mark.parametrize(
    ("sack", "in_flight"),
    [
        ((), 5000),
        ((4001, 5001, 2001, 3001), 3000),
        ((1, 1001, 2001, 3001), 4000),  # a duplicate of what is acknowledged
        ((2001, 3001, 2001, 4001), 3000),  # and of part of the second block
    ],
)
def test_what_was_selectively_acknowledged_is_not_in_flight_and_nor_is_a_fin(sack, in_flight):
    events = [(i, data(1 + 1000 * i)) for i in range(5)]
    [flow] = flows_of(made([*events, (9, ack(1001, sack=sack)), (10, data(5001, flags=ACK | FIN))]))
    assert spread(flow["in_flight_bytes"]) == (1, in_flight, in_flight)


def test_each_direction_and_each_use_of_the_ports_is_a_flow():
    events = [*handshake(0, 9001), (11_000, data(9001)), (12_000, segment(1, 10_001, 300, back=True))]
    events += [(15_000, segment(0, 0, flags=SYN)), *handshake(20_000), (31_000, data(1, 700))]
    assert [
        (f["source_port"], f["bytes"], f["start_s"], f["retransmitted_segments"], f["handshake_ns"])
        for f in flows_of(made(events))
    ] == [(40000, 1000, 0, 0, 10 * MS), (40000, 700, 0.015, 0, None), (5201, 300, 0, 0, 10 * MS)]


@pytest.mark.parametrize(("kept", "port"), [("data", 40000), ("ACKs", 5201)])
def test_a_capture_of_one_direction_says_so_and_claims_no_round_trip(kept, port):
    done = pktsmith("analyze", made(lossy_transfer(1)), "--filter", f"src port {port}", "--json")
    [flow] = json.loads(done.stdout)["tcp"]["flows"]
    assert (flow["rtt_ns"]["count"], flow["in_flight_bytes"]["count"]) == (0, 0)
    assert re.search(f"shows only its {kept}, .* --direction both", " ".join(done.stderr.split()))


def test_a_large_flow_outlasts_more_connections_than_the_table_holds():
    events = [(10 * i, data(1, 10, port=i)) for i in range(1, 6000)]
    events += [(15_005 + 100 * i, data(1 + 1000 * i)) for i in range(400)]
    tcp = json.loads(pktsmith("analyze", made(sorted(events)), "--json").stdout)["tcp"]
    assert not tcp["exact"] and 1024 <= len(tcp["flows"]) <= 2048
    assert (tcp["flows"][0]["segments"], tcp["flows"][0]["exact"]) == (400, True)


def test_the_text_and_the_page_compare_a_flow_before_and_after():
    paths = made(lossy_transfer(1), "before.pcap"), made(lossy_transfer(1, gap_us=10), "after.pcap")
    text = " ".join(pktsmith("analyze", *paths, "--report", "r.html").stdout.split())
    page = " ".join(re.sub("<[^>]*>", " ", Path("r.html").read_text()).split())
    for shown in text, page:
        assert (
            "data of 198.18.0.1:40000 to 198.19.0.1:5201 is 100 us before the path and 10.0 us after" in shown
        )
        assert (
            "resent 1 of 6 segments (16.7%); the median time to an ACK is 10.0 ms; up to 4,000 bytes" in shown
        )
        assert "after 1 198.18.0.1:40000 198.19.0.1:5201 6 1 0 10.0 ms" in shown
        assert "before 1 bytes in flight 6 1,000 2,000 2,333 4,000 4,000" in shown
    charts = re.findall('aria-label="(TCP [^"]*)"', Path("r.html").read_text())
    assert charts == [
        f"TCP {what}, {side}" for side in ("before", "after") for what in ("round trip", "bytes in flight")
    ]
