"""Drives pktsmith-gui as a person does: AT-SPI finds the widgets, and xdotool clicks and types.

The X server and the window are inside the lab, so the window sees only the lab's ports.
"""

import contextlib
import os
import re
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import pytest
from support import BUILD, Lab, require, require_tool

try:
    from gi.repository import Gio, GLib
except ImportError:
    Gio = None

GUI = BUILD / "src/gui/pktsmith-gui"
REGISTRY = "/usr/libexec/at-spi2-registryd"
SCREEN = (1366, 768)
WINDOW_HEIGHT = 720
PATIENCE_S = 60
ROOT_OBJECT = "/org/a11y/atspi/accessible/root"

# From atspi-constants.h.
STATES = {"checked": 4, "focused": 12, "sensitive": 24, "showing": 25}
ROLES = {
    "button": (43, 62, 44),
    "cell": (56,),
    "chart": (80,),
    "control": (7, 11, 18, 35, 42, 43, 44, 51, 52, 55, 61, 62, 66, 80, 103),
    "check": (7,),
    "dialog": (2, 16, 19),
    "drawing": (18,),
    "entry": (61, 52),
    "frame": (23,),
    "item": (35,),
    "label": (29,),
    "list": (11,),
    "progress": (42,),
    "table": (55, 66),
}

# The lab may map the user to root, which the bus could not tell from a stranger.
BUS_CONFIG = """<busconfig><listen>unix:dir={folder}</listen><auth>ANONYMOUS</auth><allow_anonymous/>
<policy context="default"><allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy>
</busconfig>"""

# There is no window manager to fit the file dialog to the screen.
SETTINGS = {
    "glib-2.0/settings/keyfile": """[org/gtk/settings/file-chooser]
window-position=(99, 99)
window-size=(900, 500)
""",
    "gtk-3.0/settings.ini": """[Settings]
gtk-enable-animations=0
gtk-cursor-blink=0
gtk-double-click-time=1
gtk-font-name=Cantarell 11
gtk-dialogs-use-header=1
""",
}


# GLib drops its first table of quarks when that fills. The trace is too short to name in a suppression.
QUARK_TABLE_LEAK = re.compile(
    r"\s*=+\s+==\d+==ERROR: LeakSanitizer.*Sanitizer: 16384 byte\(s\) leaked in 1 allocation\(s\)\.\s*",
    re.S,
)


def wait_for(condition, what):
    deadline = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return result


def bit_words(numbers, words):
    bits = sum(1 << number for number in numbers)
    return [((bits >> 32 * i & 0xFFFFFFFF) ^ 1 << 31) - (1 << 31) for i in range(words)]


class Desktop:
    """A lab with an X server and an accessibility bus."""

    def __init__(self, folder):
        require(GUI.exists(), "pktsmith-gui")
        require(Gio, "python3-gi")
        for tool in ("Xvfb", "xdotool", "dbus-daemon", REGISTRY):
            require_tool(tool)
        self.lab = Lab()
        screen = "{}x{}x24".format(*SCREEN)
        # Its only socket is an abstract one, which is private to the lab.
        server = self.lab.start(
            *f"Xvfb -displayfd 1 -screen 0 {screen} -noreset -extension GLX".split(),
            *("-nolisten", "tcp", "-nolisten", "unix"),
            stderr=subprocess.DEVNULL,
        )
        (folder / "leaks").write_text("leak:libfontconfig\n")
        (folder / "bus.conf").write_text(BUS_CONFIG.format(folder=folder))
        bus = self.lab.start("dbus-daemon", "--config-file", folder / "bus.conf", "--print-address")
        address = bus.stdout.readline().strip()
        flags = Gio.DBusConnectionFlags.AUTHENTICATION_CLIENT | Gio.DBusConnectionFlags.MESSAGE_BUS_CONNECTION
        self.bus = Gio.DBusConnection.new_for_address_sync(address, flags)
        self.environment = {
            "PATH": os.environ["PATH"],
            "DISPLAY": ":" + server.stdout.readline().strip(),
            "AT_SPI_BUS_ADDRESS": address,
            "DBUS_SESSION_BUS_ADDRESS": address,
            "GSETTINGS_BACKEND": "keyfile",
            "GIO_USE_VFS": "local",
            "GDK_GL": "disable",
            "LC_ALL": "C.UTF-8",
            "XDG_CACHE_HOME": str(folder),
            "XDG_RUNTIME_DIR": str(folder),
            "UBSAN_OPTIONS": "halt_on_error=1",
            "LSAN_OPTIONS": f"suppressions={folder}/leaks:print_suppressions=0:exitcode=0",
        }
        self.lab.start(REGISTRY, env=self.environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        wait_for(lambda: "org.a11y.atspi.Registry" in self.clients(), "the accessibility registry")

    def call(self, owner, path, method, signature="", *arguments):
        interface, name = method.rsplit(".", 1)
        parameters = GLib.Variant(f"({signature})", arguments)
        timeout_ms = PATIENCE_S * 1000
        return self.bus.call_sync(owner, path, interface, name, parameters, None, 0, timeout_ms).unpack()[0]

    def clients(self):
        return set(self.call("org.freedesktop.DBus", "/", "org.freedesktop.DBus.ListNames"))

    def applications(self):
        return self.call("org.a11y.atspi.Registry", ROOT_OBJECT, "org.a11y.atspi.Accessible.GetChildren")

    def xdotool(self, *words):
        return self.lab.run("xdotool", *words, env=self.environment).stdout

    def close(self):
        self.bus.close_sync()
        self.lab.close()


@dataclass
class Widget:
    desktop: Desktop
    owner: str
    path: str

    def call(self, method, signature="", *arguments):
        return self.desktop.call(self.owner, self.path, f"org.a11y.atspi.{method}", signature, *arguments)

    def property(self, name):
        getter = "org.freedesktop.DBus.Properties.Get"
        return self.desktop.call(self.owner, self.path, getter, "ss", "org.a11y.atspi.Accessible", name)

    def name(self):
        return self.property("Name")

    def text(self):
        return self.call("Text.GetText", "ii", 0, -1)

    def has(self, state):
        return bool(self.call("Accessible.GetState")[0] >> STATES[state] & 1)

    def box(self):
        return self.call("Component.GetExtents", "u", 0)

    def showing(self, role):
        match_all, match_any, in_order = 1, 2, 1
        states, roles = bit_words([STATES["showing"]], 2), bit_words(ROLES[role], 4)
        rule = (states, match_all, {}, match_all, roles, match_any, [], match_all, False)
        found = self.call("Collection.GetMatches", "(aiia{ss}iaiiasib)uib", rule, in_order, 0, True)
        return [Widget(self.desktop, self.owner, path) for _, path in found]


class Window:
    """One run of the program. `steps` counts each click and each filled field."""

    def __init__(self, desktop, home, *arguments, program=GUI, prefix=(), **environment):
        self.desktop, self.steps = desktop, 0
        for name, text in SETTINGS.items():
            (home / ".config" / name).parent.mkdir(parents=True, exist_ok=True)
            (home / ".config" / name).write_text(text)
        self.log = home / "gui.log"
        with self.log.open("w") as log:
            environment = {**desktop.environment, "HOME": str(home), **environment}
            self.process = desktop.lab.start(
                *prefix, program, *arguments, env=environment, stdout=log, stderr=log
            )
        owner, _ = wait_for(lambda: self.is_alive() and desktop.applications(), "the program")[0]
        self.root = Widget(desktop, owner, ROOT_OBJECT)

    def is_alive(self):
        assert self.process.poll() is None, f"the program ended: {self.log.read_text()}"
        return True

    def look(self, role, name=None, within=None):
        """The widgets on show that have this name. One that goes away meanwhile spoils the look."""
        try:
            return [found for found in (within or self.root).showing(role) if name in (None, found.name())]
        except GLib.Error:
            self.is_alive()
            return []

    def find(self, role, name, within=None):
        """The last is the one on top: that of a popover or a dialog."""
        return wait_for(lambda: self.look(role, name, within), f"the {role} {name!r}")[-1]

    def names(self, role, within=None):
        try:
            return [found.name() for found in self.look(role, within=within)]
        except GLib.Error:
            return []

    def see(self, text):
        """Waits for a label that holds this text, and gives all of it."""
        return wait_for(lambda: [name for name in self.names("label") if text in name], repr(text))[0]

    def table(self, name):
        return self.names("cell", self.find("table", name))

    def value(self, entry):
        return self.find("entry", entry).text()

    def expect(self, entry, text):
        wait_for(lambda: self.value(entry) == text, f"{entry!r} to be {text!r}")

    def click_at(self, x, y):
        self.desktop.xdotool("mousemove", x, y, "click", "--delay", 0, 1)
        self.steps += 1

    def click_on(self, widget, across=0.5):
        boxes = [None]

        def has_settled():
            boxes.append(widget.box())
            return (
                boxes[-1] == boxes[-2] and boxes[-1][0] >= 0 and boxes[-1][2] > 1 and widget.has("sensitive")
            )

        wait_for(has_settled, f"{widget.name()!r} to be ready")
        x, y, width, height = boxes[-1]
        assert y + height // 2 < WINDOW_HEIGHT, f"{widget.name()!r} is out of sight"
        self.click_at(x + int(width * across), y + height // 2)

    def click(self, name, role="button"):
        self.use(role, name, None, self.click_on)

    def use(self, role, name, within, action):
        """An edit may rebuild the form between finding a widget and using it."""

        def attempt():
            with contextlib.suppress(GLib.Error):
                action(self.find(role, name, within))
                return True

        wait_for(attempt, f"the {role} {name!r} to stay")

    def keys(self, *keys):
        self.desktop.xdotool("key", "--delay", 0, *keys)

    def type(self, text):
        self.desktop.xdotool("type", "--delay", 0, "--", text.replace("\n", "\r"))

    def fill(self, name, text, within=None):
        self.use("entry", name, within, lambda entry: self.fill_in(entry, text))

    def fill_in(self, entry, text):
        name = entry.name()
        self.click_on(entry, across=0.2)  # clear of a spin button's arrows
        wait_for(lambda: entry.has("focused"), f"{name!r} to take the focus")
        self.keys("ctrl+a")
        self.type(text)
        wait_for(lambda: entry.text() == text, f"{name!r} to take {text!r}")

    def click_byte(self, offset):
        """By keys from the first byte, since a byte's place depends on the font."""
        view = self.find("drawing", "Frame bytes")
        self.click_on(view)
        wait_for(lambda: view.has("focused"), "the bytes to take the focus")
        self.keys("Home", *["Right"] * offset)

    def choose(self, name, item):
        self.click(name, "list")
        self.click(item, "item")

    def save_as(self, path):
        """Answers the file dialog that is opening."""
        dialog = self.dialog()
        self.fill_in(wait_for(lambda: self.look("entry", within=dialog), "the name's box")[0], str(path))
        self.click_on(self.find("button", "Save", dialog))
        self.dialog_closes()
        wait_for(path.exists, path)

    def dialog(self):
        def topmost():
            windows = [path for _, path in self.root.call("Accessible.GetChildren")]
            return [found for found in self.look("dialog") if found.path in windows]

        return wait_for(topmost, "a dialog")[-1]

    def dialog_closes(self):
        wait_for(lambda: not self.look("dialog"), "the dialog to close")

    def answer(self, button):
        self.click_on(self.find("button", button, self.dialog()))

    def use_port(self, port, chooser="Sending port"):
        self.click(chooser)
        self.click(port)
        wait_for(lambda: self.find("button", chooser).property("Description") == port, port)

    def resize(self, width, height):
        for window in self.desktop.xdotool("search", "--onlyvisible", "--class", "pktsmith").split():
            self.desktop.xdotool("windowsize", window, width, height)

    def screenshot(self, path):
        self.desktop.lab.run("import", "-window", "root", path, env=self.desktop.environment)

    def end(self):
        """Gives what the program printed, which is where GTK's warnings go."""
        self.process.kill()
        self.process.wait()
        wait_for(lambda: not self.desktop.applications(), "the program to leave the bus")
        return QUARK_TABLE_LEAK.sub("", self.log.read_text())


def write_plan(text, options="interface = tx0"):
    path = Path("job.plan").absolute()
    path.write_text(f"[plan]\nversion = 1\n{options}\n{text}")
    return path


def save_plan(window, path):
    """Saves a plan that has a file, and gives its lines."""
    window.find("frame", f"• {path.name}")
    window.click("Save Plan")
    window.find("frame", path.name)
    return path.read_text().splitlines()


def received(window):
    return window.desktop.lab.counters()["packets"]


@pytest.fixture(scope="module", name="desktop")
def desktop_fixture(tmp_path_factory):
    desktop = Desktop(tmp_path_factory.mktemp("desktop"))
    yield desktop
    desktop.close()


@pytest.fixture(name="start")
def start_fixture(desktop, tmp_path):
    """Starts the program, and fails the test if it printed anything."""
    windows = []

    def start(*arguments, **options):
        windows.append(Window(desktop, tmp_path, *arguments, **options))
        return windows[-1]

    yield start
    assert [window.end() for window in windows] == [""] * len(windows)
