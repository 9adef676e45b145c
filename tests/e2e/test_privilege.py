"""A copy of the program with file capabilities, run by a user who has none."""

import contextlib
import json
import os
import re
from pathlib import Path

import pytest
from support import BUILD, PKTSMITH, require, require_tool
from wires import DPDK_MODULE, require_dpdk, wait_for

AS_NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
COPY = "/mnt/pktsmith"  # on a file system that only the lab sees


@pytest.fixture
def grant(lab):
    require(os.geteuid() == 0 and "-U" not in lab.enter, "root, to become another user")
    require_tool("setcap")
    with PKTSMITH.open("rb") as program:
        lab.sh(f"mount -t tmpfs -o mode=1777 tmpfs /mnt; cat > {COPY}; chmod 755 {COPY}", stdin=program)
    return lambda capabilities: lab.run("setcap", capabilities, COPY)


@contextlib.contextmanager
def started(lab, *words, environment=()):
    """Killed, not left to exit: LeakSanitizer cannot inspect a process that was given privileges."""
    process = lab.start("env", "-C", "/mnt", *environment, *AS_NOBODY, COPY, *words)
    yield process
    process.kill()


def capabilities_of(pid, sets=("CapPrm", "CapEff", "CapInh", "CapAmb")):
    lines = [
        line for path in Path(f"/proc/{pid}/task").glob("*/status") for line in path.read_text().splitlines()
    ]
    return {int(line.split()[1], 16) for line in lines if line.startswith(sets)}


@pytest.mark.parametrize(
    "capabilities", ["cap_net_raw+p", "cap_net_raw,cap_net_admin,cap_bpf,cap_ipc_lock+ep"]
)
@pytest.mark.parametrize("port", ["tx0", "raw:tx0"])
def test_no_thread_holds_a_capability_while_sending(lab, grant, capabilities, port):
    grant(capabilities)
    with started(lab, "send", "-i", port, "eth/ip/udp", "rate=50kpps", "--duration", "60s") as sender:
        wait_for(lambda: lab.counters()["packets"] or sender.poll() is not None)
        assert sender.poll() is None, sender.stderr.read()
        assert capabilities_of(sender.pid) == {0}


@pytest.mark.parametrize(
    "command", [["recv"], ["reflect"], ["capture", "-o", "seen.pcap", "--buffer", "1MB"]]
)
def test_no_thread_holds_a_capability_while_receiving(lab, grant, command):
    grant("cap_net_raw+p")
    with started(lab, *command, "-i", "rx0", "--duration", "60s", "--json-lines") as receiver:
        assert json.loads(receiver.stdout.readline())["type"] == "start"
        assert capabilities_of(receiver.pid) == {0}


@contextlib.contextmanager
def reading(lab, words):
    """A process that has opened the FIFO `in.pcap`, and waits for its bytes."""
    lab.sh("mkfifo -m 666 /mnt/in.pcap")
    writers = []

    def is_reading():
        with contextlib.suppress(OSError):  # until the other end is opened
            writers.append(os.open(f"/proc/{lab.pid}/root/mnt/in.pcap", os.O_WRONLY | os.O_NONBLOCK))
        return writers

    with started(lab, *words.split(), "in.pcap") as process:
        wait_for(is_reading)
        yield process
    os.close(writers[0])


@pytest.mark.parametrize(
    "words", ["show", "analyze", "build -o out.pcap", "report -o out.html", "send -i file:out.pcap"]
)
def test_a_command_on_files_holds_no_capability_while_reading(lab, grant, words):
    grant("cap_net_raw+p")
    with reading(lab, words) as process:
        assert capabilities_of(process.pid) == {0}


@pytest.mark.parametrize("words", ["send -i tx0", "run"])
def test_capabilities_for_a_port_are_not_in_effect_while_reading(lab, grant, words):
    grant("cap_net_raw,cap_net_admin+ep")
    with reading(lab, words) as process:
        assert capabilities_of(process.pid, "CapEff") == {0}


@pytest.mark.parametrize("command", ["send -i tx0", "test --tx tx0 --rx rx0", "send -i dpdk:net_null0"])
def test_a_file_that_cap_net_admin_unlocks_stays_locked(lab, grant, command):
    grant("cap_net_raw,cap_net_admin+ep")
    if "dpdk" in command:
        install_module(lab)
    words = [*command.split(), "eth/ip/udp", "payload=file:/proc/sys/net/ipv4/tcp_fastopen_key", "count=1"]
    with started(lab, *words) as process:
        assert "Permission denied" in process.stderr.readline()


def install_module(lab):
    """In the one folder that counts, for the lab's eyes only."""
    require_dpdk()
    folder = Path(re.search(r'PKS_MODULE_DIR "(.*)"', (BUILD / "config.h").read_text())[1])
    top = next(path for path in (folder, *folder.parents) if path.exists())
    if top != folder and not top.is_relative_to("/usr/local"):
        pytest.skip(f"the module's folder would hide {top}")
    lab.sh(f"mount -t tmpfs -o mode=755 tmpfs {top}; install -D {DPDK_MODULE} {folder / DPDK_MODULE.name}")


def test_no_thread_holds_a_capability_while_dpdk_sends(lab, grant):
    grant("cap_net_raw,cap_ipc_lock+ep")
    install_module(lab)
    words = ["send", "-i", "dpdk:net_null0", "eth/ip/udp", "rate=1kpps", "--duration", "60s", "--json-lines"]
    with started(lab, *words) as sender:
        assert json.loads(sender.stdout.readline())["type"] == "start"
        wait_for(lambda: capabilities_of(sender.pid) == {0})  # DPDK's own thread drops them by itself


def test_a_grant_that_overrides_file_permissions_is_not_used(lab, grant):
    grant("cap_net_raw,cap_dac_override+ep")
    lab.sh(f"{COPY} build eth/ip/udp -o /mnt/secret.pcap; chmod 600 /mnt/secret.pcap")
    with started(lab, "show", "secret.pcap") as process:
        assert "Permission denied" in process.stderr.readline()


def test_ssh_inherits_no_capability_and_no_library_path(lab, grant):
    grant("cap_net_raw+eip")
    Path("ssh").write_text(
        "#!/bin/sh\n{ grep ^Cap /proc/self/status; env; } > /mnt/part; mv /mnt/part /mnt/seen\n"
    )
    lab.sh("install -m 755 ssh /mnt/ssh")
    environment = [
        "PATH=/mnt:/usr/bin:/bin",
        "GIO_EXTRA_MODULES=/mnt",
        "RDMAV_DRIVERS=/mnt",
        "SSH_AUTH_SOCK=kept",
    ]
    words = ["test", "--tx", "tx0", "--rx", "ssh://198.18.0.2/eth1", "--duration", "10ms"]
    with started(lab, *words, environment=environment) as process:
        seen = Path(f"/proc/{lab.pid}/root/mnt/seen")
        wait_for(lambda: process.poll() is not None or seen.exists())
    lines = seen.read_text().splitlines()
    assert {line.split()[1] for line in lines if line.startswith("Cap") and "Bnd" not in line} == {"0" * 16}
    assert "SSH_AUTH_SOCK=kept" in lines
    assert not [line for line in lines if line.startswith(("GIO_EXTRA", "RDMAV"))]


def test_the_doctor_knows_of_the_grant(lab, grant):
    for status in ("FAIL", "ok"):
        with started(lab, "doctor", "-i", "tx0") as doctor:
            assert [line.split()[0] for line in doctor.stdout if " privileges " in line] == [status]
        grant("cap_net_raw+p")


def test_the_grant_that_is_advised_is_for_the_callers_group_alone(lab, grant):
    with started(lab, "send", "-i", "tx0", "eth/ip/udp") as refused:
        advice = refused.stderr.readline().partition("(")[2].rpartition(")")[0]
    lab.sh(advice.replace("sudo ", ""))
    with started(lab, "send", "-i", "tx0", "eth/ip/udp"):
        wait_for(lambda: lab.counters()["packets"] == 1)
    as_another = ["setpriv", "--reuid=65533", "--regid=65533", "--clear-groups", "sh", "-c"]
    lab.run(*as_another, f"exec {COPY} --version", status=126)


def test_both_ports_of_a_test_are_opened_before_the_drop(lab, grant):
    grant("cap_net_raw+p")
    words = ["test", "--tx", "tx0", "--rx", "rx0", "eth/ip/udp", "rate=2kpps", "--duration", "60s"]
    with started(lab, *words) as tester:
        wait_for(lambda: lab.counters()["packets"] > 100 or tester.poll() is not None)
        assert tester.poll() is None, tester.stderr.read()
        assert capabilities_of(tester.pid) == {0}


def test_the_advised_ethtool_stops_the_merging_that_a_user_cannot(lab, grant):
    require_tool("ethtool")
    grant("cap_net_raw+p")
    lab.sh("ethtool -K rx0 gro on")

    def warnings():
        with started(lab, "recv", "-i", "raw:rx0", "--duration", "60s", "--json-lines") as receiver:
            assert json.loads(receiver.stdout.readline())["type"] == "start"
        return receiver.stderr.read()

    lab.sh(re.search("could not stop; .*: (ethtool .*)", warnings())[1])
    assert "could not stop" not in warnings()
