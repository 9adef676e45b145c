"""pktsmith doctor on a veth. The checks of hardware are in tests/unit/test_doctor.c."""

import json

from support import require_tool


def examine(lab, *words):
    report = json.loads(lab.pktsmith("doctor", "-i", "tx0", "--json", *words).stdout)
    return report, {check["name"]: check for check in report["checks"]}


def test_what_a_veth_cannot_tell_is_unknown(lab):
    report, checks = examine(lab)
    assert report["bdp_bytes"] is None
    assert "tcp_sack" not in checks
    untold = "speed rings coalescing pause pcie_link pcie_read_request numa irq_affinity iommu"
    assert {checks[name]["status"] for name in untold.split()} == {"unknown"}
    assert {checks[name]["status"] for name in ("carrier", "mtu", "offloads", "errors", "privileges")} == {
        "ok"
    }
    assert all(check["found"] and check["why"] for check in report["checks"])


def test_it_changes_nothing_and_its_advice_mends_each_fault(lab):
    require_tool("ethtool")
    lab.sh("""ip link set tx0 mtu 1500 down; ethtool -K tx0 gro on; cd /proc/sys/net/ipv4
              echo 0 > tcp_sack; echo 0 > tcp_timestamps; echo 0 > tcp_window_scaling
              echo 4096 8192 100000 > tcp_rmem; echo 4096 8192 100000 > tcp_wmem""")
    state = "ip -d link; ethtool -k tx0; cd /proc/sys/net/ipv4; cat tcp_sack tcp_rmem"
    before = lab.sh(state).stdout
    job = ["--size", 9014, "--rate", "10G", "--rtt", "20ms"]
    report, checks = examine(lab, *job)
    text = lab.pktsmith("doctor", "-i", "tx0", *job).stdout
    assert lab.sh(state).stdout == before
    assert report["bdp_bytes"] == 25_000_000
    assert "25,000,000 bytes" in text
    assert "pktsmith rfc6349 --to ADDRESS --far ssh://HOST --link-speed 10000000000bps" in text

    # Only these: their advice reaches no further than the lab.
    faults = dict.fromkeys(["carrier", "mtu", "tcp_window_scaling"], "fail")
    faults |= dict.fromkeys(["offloads", "tcp_sack", "tcp_timestamps", "tcp_rmem", "tcp_wmem"], "warn")
    assert {name: checks[name]["status"] for name in faults} == faults
    for name in faults:
        assert checks[name]["advice"] in text
        assert checks[name]["why"] in text
    lab.sh("\n".join(checks[name]["advice"] for name in faults))
    _, checks = examine(lab, *job)
    assert {checks[name]["status"] for name in faults} == {"ok"}


def test_an_odd_name_is_quoted_in_advice(lab):
    lab.run("ip", "link", "set", "tx0", "down", "name", "a;b$c")
    report = json.loads(lab.pktsmith("doctor", "-i", "a;b$c", "--json").stdout)
    assert report["checks"][0]["advice"] == "ip link set 'a;b$c' up"


def test_bad_requests(lab):
    for words, message in [
        ([], "add -i PORT"),
        (["tx0"], "name the port with -i"),
        (["-i", "tx1"], "did you mean tx0?"),
        (["-i", "file:a.pcap"], "not a device of this host"),
        (["-i", "dpdk:ffff:ff:1f.7"], "no PCI device"),
        (["-i", "tx0", "--rtt", "20"], "write it like 20ms"),
        (["-i", "tx0", "--size", "70000"], "give 14 to 65535"),
        (["-i", "tx0", "--cpus", "two"], "not a list of CPUs"),
        (["-i", "tx0", "--cpus", "1023"], "CPU 1023 is absent"),
    ]:
        assert message in lab.pktsmith("doctor", *words, status=2).stderr
