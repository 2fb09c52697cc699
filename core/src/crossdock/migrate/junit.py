"""A matrix as JUnit XML: one suite for each target, and one case for each node."""

import re
from xml.etree import ElementTree

from crossdock.migrate.matrix import Matrix
from crossdock.migrate.verdicts import Verdict

_NOT_IN_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


def as_junit(matrix: Matrix, *, strict: bool) -> bytes:
    root = ElementTree.Element("testsuites", name="crossdock matrix")
    for target in matrix.targets:
        suite = _add(root, "testsuite", name=target)
        if error := matrix.errors.get(target):
            _add(_add(suite, "testcase", classname=target, name="start"), "error", message=error)
        for name, cell in ((name, row[target]) for name, row in matrix.grid.items() if target in row):
            case = _add(suite, "testcase", classname=target, name=name)
            message = ": ".join(filter(None, [str(cell), cell.message, ", ".join(cell.failed_tests)]))
            if not cell.ok:
                _add(case, "error" if cell.outcome == Verdict.ERROR else "failure", message=message)
            elif cell.outcome == Verdict.UNPROVEN:
                _add(case, "failure" if strict else "skipped", message=message)
        suite.set("tests", str(len(suite)))
        for total, tag in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
            suite.set(total, str(len(suite.findall(f"testcase/{tag}"))))
    ElementTree.indent(root)
    return ElementTree.tostring(root, "utf-8", xml_declaration=True)  # type: ignore[no-any-return]


def _add(parent: ElementTree.Element, tag: str, **attributes: str) -> ElementTree.Element:
    return ElementTree.SubElement(parent, tag, {key: _NOT_IN_XML.sub("?", text) for key, text in attributes.items()})
