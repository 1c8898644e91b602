"""A report as JUnit XML: a suite for each set-up, a case for each run, and one for the gate."""

import re
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from makegood.evaluation.report import Report
from makegood.evaluation.trial import CUT_OFF

# XML 1.0 cannot hold these, even escaped.
_ILLEGAL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def as_junit(report: Report) -> str:
    mark = " (stand-in model: says nothing about Claude)" if report.stand_in else ""
    root = Element("testsuites", name=f"makegood eval{mark}")
    for setup in report.setups:
        suite = SubElement(root, "testsuite", name=setup.name + mark)
        for run in (run for run in report.runs if run.setup == setup.name):
            name = f"{run.scenario} #{run.repeat}" if report.repeats > 1 else run.scenario
            case = SubElement(
                suite, "testcase", classname=setup.name + mark, name=name, time=str(run.seconds)
            )
            if not run.success:
                fault = SubElement(
                    case, "error" if run.ended == CUT_OFF else "failure", message=run.faults[0]
                )
                fault.text = "\n".join([*run.faults, *([f"reply: {run.reply}"] if run.reply else [])])
        SubElement(suite, "system-out").text = "\n".join(report.notices)
    if report.threshold is not None:
        suite = SubElement(root, "testsuite", name=f"gate{mark}")
        case = SubElement(suite, "testcase", classname=f"gate{mark}", name=f"success >= {report.threshold:g}")
        if report.objection:
            SubElement(case, "failure", message=report.objection)
    for element in (root, *root):
        for attribute, tag in (("tests", "testcase"), ("failures", "failure"), ("errors", "error")):
            element.set(attribute, str(len(element.findall(f".//{tag}"))))
    indent(root)
    text = _ILLEGAL.sub("\ufffd", tostring(root, encoding="unicode"))
    return f'<?xml version="1.0" encoding="utf-8"?>\n{text}\n'
