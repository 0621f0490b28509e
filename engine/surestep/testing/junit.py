"""The JUnit XML that CI systems read."""

import re
from itertools import groupby
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

from surestep.testing.running import CaseResult
from surestep.testing.suite import Suite

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def write_junit(path: Path, suite: Suite) -> None:
    root = Element("testsuites", name="surestep")
    for file, in_file in groupby(suite.results, lambda result: _as_xml(result.case.position.file)):
        SubElement(root, "testsuite", name=file).extend([_case(file, result) for result in in_file])
    if suite.unmet:
        # CI systems judge by the cases alone, so what else fails the suite has to be one.
        name, tag = ("route coverage", "failure") if suite.results else ("no tests ran", "error")
        if suite.not_run:
            name, tag = "interrupted", "error"
        group = SubElement(root, "testsuite", name="surestep")
        _explain(SubElement(group, "testcase", classname="surestep", name=name, time="0"), tag, suite.unmet)
    for group in (root, *root):
        _add_totals(group)
    indent(root)
    ElementTree(root).write(path, encoding="utf-8", xml_declaration=True)


def _case(file: str, result: CaseResult) -> Element:
    where = {"classname": file, "file": file, "line": str(result.case.position.line)}
    case = Element("testcase", where, name=_as_xml(result.case.name), time=f"{result.seconds:.3f}")
    if not result.passed:
        _explain(case, "error" if result.case.faults else "failure", "\n".join(result.notes))
    return case


def _explain(case: Element, tag: str, reason: str) -> None:
    text = _as_xml(reason)
    SubElement(case, tag, message=text.partition("\n")[0]).text = text


def _add_totals(group: Element) -> None:
    for total, tag in (("tests", "testcase"), ("failures", "failure"), ("errors", "error")):
        group.set(total, str(len(list(group.iter(tag)))))
    group.set("time", f"{sum(float(case.attrib['time']) for case in group.iter('testcase')):.3f}")


def _as_xml(text: str) -> str:
    return _NOT_XML.sub(lambda match: ascii(match[0])[1:-1], text)
