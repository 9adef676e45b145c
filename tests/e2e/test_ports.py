"""Naming and listing ports, and what the raw: port checks before and during a run."""

import json
import os
import signal
from pathlib import Path

import pytest
from receiving import add_wire, send
from support import PKTSMITH, Lab, require, require_tool
from wires import finish, stop, wait_for

FRAME = ["eth/ip/udp"]
FAST = [*FRAME, "rate=200M", "count=10"]


def ports(lab):
    return {port["name"]: port for port in json.loads(lab.pktsmith("ports", "--json").stdout)["ports"]}


def refusal(lab, port, *words, status):
    done = lab.pktsmith("send", "-i", port, *(words or FRAME), "--json", status=status)
    assert lab.counters()["packets"] == 0
    assert len(done.stderr.splitlines()) == 1
    return json.loads(done.stdout)["error"]


def start_sending(lab, *words, port="raw:tx0", under=()):
    before = lab.counters()["packets"]
    sender = lab.start(*under, PKTSMITH, "send", "-i", port, *FRAME, *words, "--duration", "60s", "--json")
    wait_for(lambda: lab.counters()["packets"] > before)
    return sender


def test_the_list_agrees_with_ip_even_where_sysfs_is_of_no_use(lab):
    add_wire(lab, "a0", "b0")
    lab.sh("""ip link set a0 down mtu 1280; ip addr add 198.18.0.1/24 dev tx0
              ip addr add 2001:2::1/64 dev tx0 nodad; mount -t tmpfs tmpfs /sys/class/net""")
    listed = ports(lab)
    for link in json.loads(lab.run("ip", "-j", "link").stdout):
        if link["link_type"] == "ether":
            assert (listed[link["ifname"]]["mtu"], listed[link["ifname"]]["mac"]) == (
                link["mtu"],
                link["address"],
            )
    assert [listed[name]["state"] for name in ("tx0", "a0", "b0")] == ["up", "down", "no-carrier"]
    assert listed["tx0"]["addresses"] == ["198.18.0.1/24", "2001:2::1/64"]
    assert (listed["a0"]["driver"], listed["a0"]["speed_bps"], listed["a0"]["queues"]) == ("veth", 10**10, 2)
    assert listed["lo"]["speed_bps"] is None
    rows = [line.split() for line in lab.pktsmith("ports").stdout.splitlines()]
    assert ["a0", "down", "10", "Gbit/s", "1280", "veth", listed["a0"]["mac"]] in rows


def test_bad_names_get_the_nearest(lab):
    for port, message in [
        ("tx9", "there is no interface tx9; did you mean tx0?"),
        ("raw:" + "x" * 200, "`pktsmith ports` lists them"),
        ("rwa:tx0", "did you mean raw:tx0?"),
        ("0000:03:00.0", "did you mean dpdk:0000:03:00.0?"),
        ("raw:", "write it like raw:eth1"),
    ]:
        assert message in refusal(lab, port, status=2)["message"]


def test_alternative_names_and_capitals_in_the_prefix_will_do(lab):
    lab.sh("ip link property add dev tx0 altname enp3s0f0np0-to-the-far-end")
    assert send(lab, *FRAME, port="RAW:enp3s0f0np0-to-the-far-end")["tx"]["frames"] == 1
    assert lab.counters()["packets"] == 1


@pytest.mark.parametrize("port", ["tx0", "raw:tx0"])
def test_faults_are_named_before_the_first_frame(lab, port):
    lab.sh("ip link set rx0 down")
    assert "tx0 has no carrier; check the cable" in refusal(lab, port, *FAST, status=4)["message"]
    lab.sh("ip link set rx0 up; ip link set tx0 down")
    assert "(ip link set tx0 up)" in refusal(lab, port, *FAST, status=4)["message"]


def test_the_mtu_allows_one_plain_tag_as_the_kernel_does(lab):
    lab.sh("ip link set tx0 mtu 1500")
    for stream, mtu in [
        (["eth/ip/udp", "size=1515"], 1501),
        (["eth/vlan/ip/udp", "size=1519"], 1501),
        (["eth/vlan/vlan/ip/udp", "eth.type=0x88a8", "size=1518"], 1504),
    ]:
        assert f"ip link set tx0 mtu {mtu}" in refusal(lab, "raw:tx0", *stream, status=2)["message"]
    send(lab, "eth/ip/udp", "size=1514", "eth/vlan/ip/udp", "size=1518")
    assert lab.counters()["bytes"] == 1514 + 1518


def test_cap_net_raw_is_needed_and_is_enough(lab):
    require_tool("setpriv")
    without = lab.run(
        "setpriv", "--bounding-set=-all", PKTSMITH, "send", "-i", "tx0", *FAST, "--json", status=4
    )
    error = json.loads(without.stdout)["error"]
    assert error["kind"] == "privilege"
    assert "sudo setcap cap_net_raw" in error["message"]
    only = ["setpriv", "--bounding-set=-all,+net_raw", PKTSMITH]
    for port in ("tx0", "raw:tx0"):
        lab.run(*only, "send", "-i", port, *FRAME, "rate=max", "count=5000", "size=9000")
    assert lab.counters()["packets"] == 10000
    lab.run(*only, "capture", "-i", "rx0", "-o", "seen.pcap", "--duration", "1ms", "--buffer", "1MB")


@pytest.mark.parametrize(
    ("setup", "guarded"),
    [
        ("ip route add default dev tx0", {"tx0"}),
        ("ip -6 route add default dev tx0", {"tx0"}),
        ("ip route add default dev tx0 table 77", {"tx0"}),
        ("ip route add default nexthop dev a0 nexthop dev tx0", {"tx0", "a0"}),
        ("ip route add 198.19.0.0/16 dev tx0; ip route add unreachable default", set()),
        (
            "ip link add br0 up type bridge; ip link set tx0 master br0; ip route add default dev br0",
            {"tx0", "br0"},
        ),
        (
            "ip link add m0 link tx0 type macvlan; ip link set m0 addrgenmode none; ip link set m0 up;"
            "ip link add m1 link tx0 type macvlan; ip route add default dev m0",
            {"tx0", "m0", "m1"},
        ),
    ],
)
def test_the_default_route_is_guarded_down_to_its_wire(lab, setup, guarded):
    add_wire(lab, "a0", "b0")
    done = lab.sh(setup, status=None)
    require(done.returncode == 0, f"a kernel that can: {setup}")
    assert {name for name, port in ports(lab).items() if port["default_route"]} == guarded
    unforced = lab.pktsmith("send", "-i", "tx0", *FAST, status=2 if guarded else 0)
    assert ("--force" in unforced.stderr) == bool(guarded)
    assert send(lab, *FAST, "--force")["tx"]["frames"] == 10


def test_a_bare_name_keeps_slow_runs_in_the_qdisc(lab):
    lab.sh("tc qdisc add dev tx0 root pfifo")
    fast = send(lab, *FRAME, "rate=max", "count=100000", port="tx0")
    assert (fast["backend"], fast["mode"]) in {("xdp", "copy"), ("raw", "qdisc bypass")}
    assert send(lab, *FRAME, "gap=1ms", "count=7", port="tx0")["backend"] == "raw"
    assert json.loads(lab.run("tc", "-j", "-s", "qdisc", "show", "dev", "tx0").stdout)[0]["packets"] == 7


@pytest.mark.parametrize("limit", [3000, 10_000_000])
def test_a_slow_shaper_loses_nothing_and_is_waited_for(lab, limit):
    lab.sh(f"tc qdisc add dev tx0 root tbf rate 8mbit burst 2000 limit {limit}")
    report = send(lab, *FRAME, "size=1000", "rate=5kpps", "count=300")
    assert report["mode"] != "qdisc bypass"
    assert report["tx"]["frames"] == lab.counters()["packets"] == 300


@pytest.mark.parametrize("pace", ["rate=max", "gap=30s"])
@pytest.mark.parametrize(
    ("change", "message"),
    [("set rx0 down", "no carrier"), ("set tx0 down", "is down"), ("del tx0", "tx0")],
)
def test_losing_the_link_ends_the_run_with_totals(lab, pace, change, message):
    sender = start_sending(lab, pace, "--threads", 1)
    lab.sh(f"ip link {change}")
    report = finish(sender, status=4)
    assert message in report["error"]["message"]
    assert report["tx"]["frames"] > 0
    if "del" not in change:
        assert report["tx"]["frames"] == lab.counters()["packets"]


def test_a_flap_between_two_looks_is_noticed(lab):
    sender = start_sending(lab, "gap=30s")
    sender.send_signal(signal.SIGSTOP)
    lab.sh("ip link set rx0 down; ip link set rx0 up")
    sender.send_signal(signal.SIGCONT)
    assert "lost its carrier for a moment" in finish(sender, status=4)["error"]["message"]


def test_a_lowered_mtu_is_named(lab):
    sender = start_sending(lab, "gap=1ms", "size=2000")
    lab.sh("ip link set tx0 mtu 1500")
    assert "lowered to 1500" in finish(sender, status=4)["error"]["message"]


def test_runs_in_any_namespace_take_different_cpus_and_a_kill_frees_them(lab, request):
    require(len(os.sched_getaffinity(0)) > 1, "two CPUs")
    other_lab = Lab()
    request.addfinalizer(other_lab.close)
    for each in (lab, other_lab):
        each.sh("touch claims; mount --bind claims /dev/null")  # other tests' runs take CPUs too

    def cpu_of(sender):
        masks = [os.sched_getaffinity(int(task.name)) for task in Path(f"/proc/{sender.pid}/task").iterdir()]
        (cpu,) = min(masks, key=len)
        return cpu

    def start_and_find_cpu(where=lab):
        sender = start_sending(where, "gap=30s")
        return sender, cpu_of(sender)

    first, first_cpu = start_and_find_cpu()
    second, second_cpu = start_and_find_cpu(other_lab)
    assert first_cpu not in (0, second_cpu)
    first.kill()
    first.wait()
    assert start_and_find_cpu()[1] == first_cpu
    # One that moved between CPUs would change queues, and reorder its frames.
    crowded = start_sending(lab, "gap=30s", under=["taskset", "-c", f"{first_cpu},{second_cpu}"])
    assert cpu_of(crowded) in (first_cpu, second_cpu)
    stop(second)
    assert "CPU 1000 is absent" in lab.pktsmith("send", "-i", "tx0", *FRAME, "--cpus", 1000, status=2).stderr
