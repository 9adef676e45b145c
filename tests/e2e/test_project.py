"""The shape of the source tree, and the lab."""

import re

from support import BUILD, ROOT, run

CORE_FOLDERS = "base proto frame capture plan traffic host port measure analyze engine".split()
CORE_FOLDERS += "judge agent session methods report".split()


def test_core_folders_use_only_those_before_them():
    assert sorted(path.name for path in (ROOT / "src/core").iterdir() if path.is_dir()) == sorted(
        CORE_FOLDERS
    )
    for rank, folder in enumerate(CORE_FOLDERS):
        for path in (ROOT / "src/core" / folder).rglob("*.[ch]"):
            used = set(re.findall(r'#include "(\w+)/', path.read_text()))
            assert used <= set(CORE_FOLDERS[: rank + 1]), path


def test_core_never_prints_or_exits():
    symbols = set(run("nm", "-u", BUILD / "src/core/libpktsmith-core.a").stdout.split())
    assert "g_set_error" in symbols
    assert not symbols & {
        "printf",
        "puts",
        "perror",
        "exit",
        "_exit",
        "g_print",
        "g_printerr",
        "__printf_chk",
    }


def test_every_known_fault_names_tests_that_exist():
    code = "".join(
        path.read_text() for pattern in ("*.py", "*.c") for path in (ROOT / "tests").rglob(pattern)
    )
    defined = set(re.findall(r"^(?:def|static void) (\w+)\(", code, re.MULTILINE))
    rows = re.findall(r"^\| .*", (ROOT / "tests/known_faults.md").read_text(), re.MULTILINE)[1:]
    named = [set(re.findall(r"`(\w+)`", row)) for row in rows]
    assert named and all(named) and set().union(*named) - defined == set()


def anchors_of(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_manuals_links_lead_somewhere_and_reach_every_page():
    pages, reached = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")], set()
    for page in pages:
        for name, anchor in re.findall(r"\]\((?!\w+://)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = (page.parent / name).resolve() if name else page
            assert target.exists() and (not anchor or anchor in anchors_of(target)), (page, name, anchor)
            reached.add(target)
    assert set(ROOT.glob("docs/*")) - reached == set()

    for page in ROOT.glob("man/*.[15]"):
        text = page.read_text().replace("\\-", "-")
        named = re.findall(r"docs/\w+\.md", text)
        named += [f"man/{name}.{part}" for name, part in re.findall(r"(pktsmith[\w-]*) \((\d)\)", text)]
        assert [name for name in named if not (ROOT / name).exists()] == [], page


def test_lab_needs_no_root_and_has_no_way_out(tmp_path):
    as_nobody = (
        ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
        if run("id", "-u").stdout == "0\n"
        else []
    )
    script = (ROOT / "src/cli/pktsmith-lab").read_text()
    done = run(*as_nobody, "sh", "-c", script, "/pktsmith-lab", "sh", "-c", "ip -o link; ip route", cwd="/")
    assert re.findall(r"^\d+: (\w+)", done.stdout, re.MULTILINE) == ["lo", "rx0", "tx0"]
    assert done.stdout.count("mtu 9000") == 2
    assert len(done.stdout.splitlines()) == 3
