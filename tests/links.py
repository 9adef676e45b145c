"""Links to test, built in the lab. tx0 is the near end of each, and far1 the far one."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

from support import PKTSMITH, TIMEOUT_S, require, require_tool

PORTS = ["--tx", "tx0", "--rx", "far1"]
BUSY_MACHINE = ["--rate-tolerance", "90%"]  # stalls are borne, and a sender ten times too slow is not
TEST_FRAMES = "udp dport 49185"


def wire(one, other):
    return f"""
        ip link add {one} mtu 9000 type veth peer name {other} mtu 9000
        for end in {one} {other}; do ip link set $end addrgenmode none; ip link set $end up; done"""


def bridge(name, *ports):
    return f"""
        ip link add {name} type bridge mcast_snooping 0; ip link set {name} addrgenmode none up
        for end in {" ".join(ports)}; do
            ip link set $end master {name}
            until bridge link show dev $end | grep -q forwarding; do sleep 0.02; done
        done"""


SWITCH = wire("far0", "far1") + bridge("switch", "rx0", "far0")


def fault(rule, port="rx0"):
    """An nftables rule for the test frames that enter the switch."""
    return f"""
        nft add table netdev faults
        nft add chain netdev faults {port} '{{ type filter hook ingress device {port} priority 0; }}'
        nft add rule netdev faults {port} '{TEST_FRAMES} {rule}'"""


def add_middlebox(lab, code, near="rx0", far="far0"):
    """See middlebox.py."""
    lab.sh(wire("far0", "far1"))
    box = lab.start(sys.executable, Path(__file__).with_name("middlebox.py"), near, far, code)
    assert box.stdout.readline() == "ready\n", box.stderr.read()


def shaper(mbit, queue_bytes):
    """tbf counts a frame without its FCS."""
    return f"tc qdisc replace dev far0 root tbf rate {mbit}mbit burst 16k limit {queue_bytes}"


def add_delay(lab, milliseconds):
    """wirefilter between two bridges. It carries frames of up to 1514 bytes."""
    require_tool("wirefilter")
    require(os.access("/dev/net/tun", os.W_OK), "tap devices")
    lab.sh("for tap in near far; do ip tuntap add $tap mode tap; ip link set $tap addrgenmode none up; done")
    hub = lab.start(
        "vde_switch", "--hub", "--tap", "near", "--sock", Path("hub").resolve(), stdin=subprocess.PIPE
    )
    lab.sh(f"until [ -S hub/ctl ]; do kill -0 {hub.pid}; sleep 0.02; done")
    lab.start(
        "wirefilter", "-v", f"{Path('hub').resolve()}:tap://far", "-d", milliseconds, stdin=subprocess.PIPE
    )
    lab.sh(wire("far0", "far1") + bridge("one", "rx0", "near") + bridge("two", "far", "far0"))


def add_access_port(lab, trunk, tap, vlan):
    """A new tap with one VLAN of `trunk`, untagged. vde_switch does it, as not every kernel can."""
    require_tool("vde_switch")
    require(os.access("/dev/net/tun", os.W_OK), "tap devices")
    tagged, folder = f"{tap}-tags", Path(tap).resolve()
    for name in (tagged, tap):
        lab.sh(f"ip tuntap add {name} mode tap; ip link set {name} addrgenmode none up")
    Path(f"{tap}.rc").write_text(f"vlan/create {vlan}\nvlan/addport {vlan} 1\nport/setvlan 2 {vlan}\n")
    options = ["--tap", tagged, "--tap", tap, "--sock", folder, "--rcfile", f"{folder}.rc"]
    switch = lab.start("vde_switch", *options, stdin=subprocess.PIPE)
    lab.sh(f"until [ -S {folder}/ctl ]; do kill -0 {switch.pid}; sleep 0.02; done")
    lab.sh(bridge(f"{tap}-br", trunk, tagged))


class Namespace:
    """Another host in the lab, which takes over some of its interfaces."""

    def __init__(self, lab, *interfaces):
        self.lab = lab
        holder = lab.start("unshare", "-n", "sh", "-c", "echo ready; exec sleep 600")
        holder.stdout.readline()
        self.pid = holder.pid
        self.enter = ["nsenter", "-t", holder.pid, "-n"]
        lab.sh("\n".join(f"ip link set {name} netns {holder.pid}" for name in interfaces))
        self.sh(f"""
            for end in {" ".join(interfaces)}; do ip link set $end addrgenmode none; ip link set $end up; done
            while ip link show up | grep -q 'state [DL]'; do sleep 0.02; done""")

    def sh(self, script):
        return self.lab.run(*self.enter, "sh", "-euc", script).stdout


def add_router(lab):
    lab.sh(wire("far0", "far1"))
    router = Namespace(lab, "rx0", "far0")
    router.sh("""
        ip address add 198.18.0.1/16 dev rx0; ip address add 198.19.0.1/16 dev far0
        sysctl -qw net.ipv4.ip_forward=1""")
    return router


def add_far_machine(lab, monkeypatch):
    """Debian's sshd, on a host called far that has rx0. `ssh` then reads only the test's own files."""
    require_tool("sshd")
    require(os.geteuid() == 0, "root, for sshd")
    here = Path.cwd()
    lab.sh(wire("near", "admin") + "\nip address add 198.19.255.1/30 dev near")
    far = Namespace(lab, "rx0", "admin")
    far.sh("""
        ip address add 198.19.255.2/30 dev admin
        mount -t tmpfs tmpfs /run; mkdir -m 755 /run/sshd
        for key in host user; do ssh-keygen -q -t ed25519 -N '' -f $key; done
        echo "* $(cat host.pub)" > known_hosts""")
    Path("sshd_config").write_text(f"""
        ListenAddress 198.19.255.2:2222
        HostKey {here}/host
        AuthorizedKeysFile {here}/user.pub
        StrictModes no
        PidFile none
        SetEnv HOME={here} PATH={here}/bin:{PKTSMITH.parent}:/usr/bin:/bin""")
    Path("ssh_config").write_text(f"""
        Host far
            HostName 198.19.255.2
            Port 2222
        Host *
            IdentityFile {here}/user
            IdentitiesOnly yes
            IdentityAgent none
            UserKnownHostsFile {here}/known_hosts
            KexAlgorithms curve25519-sha256
            BatchMode yes""")
    script("bin/ssh", f'exec /usr/bin/ssh -F {here}/ssh_config "$@"')
    monkeypatch.setenv("PATH", f"{here}/bin:{os.environ['PATH']}")
    sshd = lab.start(*far.enter, "/usr/sbin/sshd", "-D", "-e", "-f", here / "sshd_config")
    assert "listening" in sshd.stderr.readline()
    return far


def start_iperf3(lab, enter=()):
    """A stock server. It ends at once if that host has one already."""
    require_tool("iperf3")
    server = lab.start(*enter, "iperf3", "--server", "--forceflush", "--interval", 0)
    server.stdout.readline()
    return server


def script(path, body):
    path = Path(path).resolve()
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


def judged(lab, *words, verdict="pass", command="test"):
    """The report of a test that ends with this verdict."""
    status = {"pass": 0, "fail": 1, "inconclusive": 3}[verdict]
    report = json.loads(lab.pktsmith(command, *words, "--json", status=status).stdout)
    assert report["verdict"] == verdict and bool(report["reasons"]) == (verdict != "pass")
    return report


class Running:
    """A test that has frames arriving, in a process group of its own as at a terminal."""

    def __init__(self, lab, *words, command="test"):
        self.process = lab.start(
            PKTSMITH, command, *words, "--json-lines", "--interval", "20ms", start_new_session=True
        )
        self.first_line = self.next_line()
        while not self.next_line()["rx"]["frames"]:
            pass

    def next_line(self):
        line = self.process.stdout.readline()
        assert line, self.process.stderr.read()
        return json.loads(line)

    def press_ctrl_c(self):
        os.killpg(self.process.pid, signal.SIGINT)

    def report(self, status):
        lines = self.process.stdout.readlines()
        assert self.process.wait(TIMEOUT_S) == status, (lines[-1:], self.process.stderr.read())
        return json.loads(lines[-1])
