"""What the tests of recv, reflect and resolve share."""

import json
import signal

from support import BUILD, PKTSMITH, TIMEOUT_S, WHATEVER_THE_RATE, require, require_tool
from wires import require_root

PORT_KINDS = ["raw", "xdp", "dpdk"]


def port_name(lab, kind, interface):
    if kind != "raw":
        require_root()
    if kind == "dpdk":
        require(list(BUILD.glob("src/core/port/dpdk/module/*.so")), "the DPDK module")
        return f"dpdk:net_af_packet0,iface={interface},framecnt=8192"
    return f"{kind}:{interface}"


def add_wire(lab, one, other):
    """Another veth pair that sends no frames of its own."""
    lab.sh(f"""
        ip link add {one} numtxqueues 2 numrxqueues 2 type veth peer name {other} numtxqueues 2 numrxqueues 2
        for end in {one} {other}; do ip link set $end addrgenmode none; ip link set $end up; done""")


class Listener:
    """A recv or a reflect that has said that it is ready."""

    def __init__(self, lab, *arguments):
        self.process = lab.start(PKTSMITH, *arguments, "--json-lines", "--interval", "50ms")
        self.lines = []
        assert self.next_line()["type"] == "start", self.lines

    def next_line(self):
        line = self.process.stdout.readline()
        assert line, self.process.stderr.read()
        self.lines.append(json.loads(line))
        return self.lines[-1]

    def total(self, group, key):
        return sum(line[group][key] for line in self.lines if line["type"] == "interval")

    def wait_for(self, group, key, count):
        while self.total(group, key) < count:
            assert self.next_line()["elapsed_s"] < 30, f"{self.total(group, key)} of {count} {key}"
        return self

    def report(self, status=0):
        while self.lines[-1]["type"] != "report":
            assert self.next_line().get("elapsed_s", 0) < 30
        _, self.stderr = self.process.communicate(timeout=TIMEOUT_S)
        assert self.process.returncode == status, (self.lines[-1], self.stderr)
        return self.lines[-1]

    def stop(self, status=0):
        self.process.send_signal(signal.SIGINT)
        return self.report(status)


def send(lab, *words, port="raw:tx0"):
    return json.loads(lab.pktsmith("send", "-i", port, *words, "--json", *WHATEVER_THE_RATE).stdout)


def capture(lab, interface, path, count, expression, direction="in"):
    require_tool("tcpdump")
    options = ["-Z", "root", "--immediate-mode", "-Q", direction, "-c", count, "-w", path]
    tcpdump = lab.start("tcpdump", "-i", interface, *options, expression)
    assert "listening" in tcpdump.stderr.readline()
    return tcpdump


def counts(rx):
    return {
        key: rx[key]
        for key in ("frames", "lost", "duplicated", "reordered", "corrupted", "altered")
        if rx[key]
    }
