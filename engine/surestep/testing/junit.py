"""The JUnit XML that CI systems read."""

import re
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

from surestep.testing.running import CaseResult

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def write_junit(path: Path, results: Sequence[CaseResult]) -> None:
    root = Element("testsuites", _totals("surestep", results))
    for file, group in groupby(results, lambda result: _as_xml(result.case.position.file)):
        in_file = list(group)
        suite = SubElement(root, "testsuite", _totals(file, in_file))
        for result in in_file:
            where = {"classname": file, "file": file, "line": str(result.case.position.line)}
            case = SubElement(
                suite, "testcase", where, name=_as_xml(result.case.name), time=f"{result.seconds:.3f}"
            )
            if not result.passed:
                text = _as_xml("\n".join(result.notes))
                tag = "error" if result.case.faults else "failure"
                SubElement(case, tag, message=text.partition("\n")[0]).text = text
    indent(root)
    ElementTree(root).write(path, encoding="utf-8", xml_declaration=True)


def _totals(name: str, results: Sequence[CaseResult]) -> dict[str, str]:
    return {
        "name": name,
        "tests": str(len(results)),
        "failures": str(sum(bool(result.failures) for result in results)),
        "errors": str(sum(bool(result.case.faults) for result in results)),
        "time": f"{sum(result.seconds for result in results):.3f}",
    }


def _as_xml(text: str) -> str:
    return _NOT_XML.sub(lambda match: ascii(match[0])[1:-1], text)
