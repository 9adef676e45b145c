"""Reads reports back with other people's parsers."""

import xml.etree.ElementTree as ElementTree
from html.parser import HTMLParser
from pathlib import Path

from support import require_tool, run


class Page(HTMLParser):
    """An HTML report, which must need no other file."""

    def __init__(self, path):
        super().__init__()
        self.tags, self.texts, self.rows, self.banner, self.images = [], [], [], [], []
        self.into = None
        self.feed(Path(path).read_text())

    def handle_starttag(self, tag, attributes):
        values = dict(attributes)
        assert "href" not in values and values.get("src", "data:").startswith("data:")
        self.tags.append(tag)
        if tag == "img":
            self.images.append(values["src"])
        elif tag == "tr":
            self.rows.append([])
            self.into = self.rows[-1]
        elif values.get("class", "").startswith("banner"):
            self.into = self.banner

    def handle_endtag(self, tag):
        if tag in ("tr", "div"):
            self.into = None

    def handle_data(self, data):
        self.texts.append(data.strip())
        if self.into is not None and data.strip():
            self.into.append(data)


def pdf_pages(path):
    """Each page's lines, with single spaces."""
    require_tool("pdftotext")
    done = run("pdftotext", "-layout", path, "-")
    assert done.stderr == ""
    pages = done.stdout.split("\f")[:-1]
    return [[" ".join(line.split()) for line in page.splitlines() if line.strip()] for page in pages]


def pdf_lines(path):
    return [line for page in pdf_pages(path) for line in page]


def junit_cases(path):
    """{"class name": outcome}, which must agree with the suite's own counts."""
    (suite,) = ElementTree.parse(path).getroot()
    cases = {
        f"{case.get('classname').removeprefix('pktsmith.')} {case.get('name')}": next(
            (child.tag for child in case if child.tag != "system-out"), "pass"
        )
        for case in suite.iter("testcase")
    }
    outcomes = list(cases.values())
    counts = [int(suite.get(key)) for key in ("tests", "failures", "errors")]
    assert counts == [len(cases), outcomes.count("failure"), outcomes.count("error")]
    return cases
