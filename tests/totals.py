"""Adds up pytest's result files into one closing line."""

import sys
from collections import Counter
from xml.etree import ElementTree

totals = Counter()
for path in sys.argv[1:]:
    for case in ElementTree.parse(path).iter("testcase"):
        tags = {child.tag for child in case}
        totals["failed" if tags & {"failure", "error"} else "skipped" if "skipped" in tags else "passed"] += 1
if totals["skipped"]:
    print(f"{totals['skipped']} skipped")
print(f"{totals['passed']} passed, {totals['failed']} failed")
