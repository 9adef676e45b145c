"""Each kind of port, wired to a witness that we did not write, which records what arrives."""

import json
import os
import signal
import struct
import subprocess
import time
from pathlib import Path

from support import BUILD, PKTSMITH, TIMEOUT_S, require, require_tool

DPDK_MODULE = BUILD / "src/core/port/dpdk/module/pktsmith-dpdk.so"
SEEN = Path("seen.pcap")
NEVER = ["eth/ip/udp", "name=never", "start=1h", "count=1"]  # keeps a run open until it is stopped


def require_dpdk():
    require(DPDK_MODULE.exists(), "the DPDK module")


def require_root():
    require(os.geteuid() == 0, "root, for XDP programs and large locked rings")


def wait_for(condition):
    deadline = time.monotonic() + TIMEOUT_S
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.005)


def recorded(path):
    """[(time_ns, bytes)] of the whole records in a nanosecond pcap that may still be growing."""
    data = path.read_bytes() if path.exists() else b""
    frames, at = [], 24
    while at + 16 <= len(data):
        seconds, ns, size, _ = struct.unpack_from("<IIII", data, at)
        at += 16 + size
        if at <= len(data):
            frames.append((seconds * 10**9 + ns, data[at - size : at]))
    return frames


def stop(process, status=0):
    """Interrupts a pktsmith that was started with --json, and gives its report."""
    process.send_signal(signal.SIGINT)
    return finish(process, status)


def finish(process, status=0):
    out, errors = process.communicate(timeout=TIMEOUT_S)
    # On a busy machine a sender may fall short of its rate, and says so with 3.
    assert process.returncode == status, errors
    return json.loads(out)


def start_receiver(lab, port, *words):
    """Returns once it is counting."""
    receiver = lab.start(PKTSMITH, "recv", "-i", port, "--json-lines", "--duration", "100s", *words)
    assert json.loads(receiver.stdout.readline())["type"] == "start"
    return receiver


def last_report(process, status=0):
    """Of a pktsmith that was started with --json-lines."""
    lines = process.stdout.readlines()
    assert process.wait() == status, process.stderr.read()
    return json.loads(lines[-1])


class Wire:
    """`send` gives the report and [(time_ns, bytes)] of a run that is expected to deliver `count` frames."""

    backend = "dpdk"

    def __init__(self, lab):
        self.lab = lab

    def listen(self, threads):
        """Starts the witness, and returns the port's name."""
        raise NotImplementedError

    def start(self, *words, threads=1, output="--json"):
        port = self.listen(threads)
        return self.lab.start(PKTSMITH, "send", "-i", port, output, "--threads", threads, *words)

    def arrived(self, count):
        wait_for(lambda: len(self.frames()) >= count)
        return self.frames()

    def frames(self):
        return recorded(SEEN)

    def send(self, count, *words, threads=1):
        return finish(self.start(*words, threads=threads)), self.arrived(count)

    def count(self, count, *words):
        """The report, and how many frames arrived."""
        report, frames = self.send(count, *words)
        return report, len(frames)


class File(Wire):
    backend = "file"

    def listen(self, threads):
        return f"file:{SEEN}"


class Veth(Wire):
    def __init__(self, lab, backend):
        super().__init__(lab)
        self.backend = backend
        self.tcpdump = None

    def port(self, threads):
        if self.backend != "dpdk":
            return f"{self.backend}:tx0"
        require_dpdk()
        return f"dpdk:net_af_packet0,iface=tx0,qpairs={threads},framecnt=128"

    def listen(self, threads):
        require_tool("tcpdump")
        options = ["-Z", "root", "--immediate-mode", "-U", "--nano", "-s", 9100, "-B", 32768]
        with SEEN.open("wb") as seen:
            self.tcpdump = self.lab.start("tcpdump", "-i", "rx0", *options, "-w", "-", stdout=seen)
        assert "listening" in self.tcpdump.stderr.readline()
        return self.port(threads)

    def send(self, count, *words, threads=1):
        report, frames = super().send(count, *words, threads=threads)
        assert self.lab.counters()["packets"] == len(frames)
        return report, frames

    def count(self, count, *words):
        before = self.lab.counters()["packets"]
        report = json.loads(self.lab.pktsmith("send", "-i", self.port(1), "--json", *words).stdout)
        return report, self.lab.counters()["packets"] - before


class Pcap(Wire):
    """DPDK's own pcap writer, with a file for each queue."""

    def listen(self, threads):
        require_dpdk()
        self.files = [Path(f"queue{index}.pcap") for index in range(threads)]
        return "dpdk:net_pcap0" + "".join(f",tx_pcap={path}" for path in self.files)

    def frames(self):
        return [frame for path in self.files for frame in recorded(path)]


class Memif(Wire):
    """Shared memory into dpdk-testpmd, which forwards to a pcap."""

    far_end = "net_memif0,role=server,socket=wire"
    near_end = "dpdk:net_memif0,socket=wire,bsize=9216,rsize=8"

    def listen(self, threads):
        require_dpdk()
        require_tool("dpdk-testpmd")
        self.files = [Path(f"queue{index}.pcap") for index in range(threads)]
        writer = "net_pcap0" + "".join(f",tx_pcap={path}" for path in self.files)
        cpus = ",".join(map(str, os.sched_getaffinity(0)))
        eal = [
            "--no-pci",
            "--no-huge",
            "--no-shconf",
            "--no-telemetry",
            "-m",
            128,
            f"--lcores=(0,1)@({cpus})",
        ]
        devices = ["--vdev", self.far_end.format(threads=threads), "--vdev", writer]
        queues = [f"--rxq={threads}", f"--txq={threads}", "--total-num-mbufs=2048", "--mbuf-size=9400"]
        options = [*queues, "--no-flush-rx", "--disable-link-check", "--no-mlockall"]
        self.testpmd = self.lab.start(
            *["stdbuf", "-oL", "dpdk-testpmd", *eal, *devices, "--", *options],
            stdin=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        assert any("Press enter" in line for line in self.testpmd.stdout)
        return self.near_end.format(threads=threads)

    frames = Pcap.frames

    def send(self, count, *words, threads=1):
        # Frames in the ring vanish when either side hangs up, so the sender stays until they are read.
        sender = self.start(*words, *NEVER, threads=threads)
        wait_for(lambda: len(self.frames()) >= count or sender.poll() is not None)
        return stop(sender), self.frames()


class Virtio(Memif):
    """The nearest thing to a NIC: its ring holds our mbufs, and gives them back to their pool later."""

    far_end = "net_vhost0,iface=wire.sock,queues={threads}"
    near_end = "dpdk:net_virtio_user0,path=wire.sock,queues={threads},queue_size=256"


WIRES = {
    "file": File,
    "raw": lambda lab: Veth(lab, "raw"),
    "xdp": lambda lab: Veth(lab, "xdp"),
    "dpdk-af_packet": lambda lab: Veth(lab, "dpdk"),
    "dpdk-pcap": Pcap,
    "dpdk-memif": Memif,
    "dpdk-virtio": Virtio,
}
