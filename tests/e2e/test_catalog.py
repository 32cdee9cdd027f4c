"""Each diagnostic code is described once, and `explain` prints that description."""

import re
from collections import Counter
from pathlib import Path

import pytest

from conftest import ROOT


def text_of(paths):
    return "\n".join(path.read_text(errors="replace") for path in paths)


PAGES = [path for path in (ROOT / "docs/diagnostics").glob("*.md") if path.name != "README.md"]
HEADINGS = re.findall(r"(?m)^## (.*)$", text_of(PAGES))
DESCRIBED = [heading for heading in HEADINGS if not heading.startswith("CL_")]
SOURCES = re.sub(r"(?m)^ *//.*", "", text_of((ROOT / "src").rglob("*.[ch]pp")))


def test_each_code_is_described_once():
    assert [heading for heading, count in Counter(HEADINGS).items() if count > 1] == []


def test_each_described_code_exists():
    assert [code for code in DESCRIBED if f'"{code}"' not in SOURCES] == []


def test_the_index_lists_every_page():
    index = (ROOT / "docs/diagnostics/README.md").read_text()
    assert [page.name for page in PAGES if f"({page.name})" not in index] == []


def test_opencl_errors_name_real_rules():
    page = (ROOT / "docs/diagnostics/opencl.md").read_text()
    named = re.findall(r"`([^`]+)`", " ".join(re.findall(r"(?ms)^Rules: (.*?)\.$", page)))
    assert named and set(named) <= set(DESCRIBED)


def test_every_error_of_the_opencl_header_is_described():
    header = Path("/usr/include/CL/cl.h").read_text()
    errors = re.findall(r"#define (CL_\w+) +(-\d+)", header.partition("CL_FALSE")[0])
    assert len(errors) > 60
    assert [name for name, number in errors if f"{name} ({number})" not in HEADINGS] == []


@pytest.mark.parametrize("topic", ["-52", "52", "CL_INVALID_KERNEL_ARGS", "invalid_kernel_args"])
def test_explain_an_opencl_error(clpipe, topic):
    clpipe("explain", topic).clean("CL_INVALID_KERNEL_ARGS (-52)", "was never set")


def test_explain_a_code(clpipe):
    text = clpipe("explain", "--json", "error[uneven-groups]").json["text"]
    assert "`cover`" in text and text in text_of(PAGES)
    clpipe("explain", "uneven-group").check(2, "unknown-code", "did you mean 'uneven-groups'?")


def test_explain_lists_the_codes(clpipe):
    listed = [line.split()[0] for line in clpipe("explain").clean().stdout.split("\n\n")[0].splitlines()]
    assert listed == sorted(DESCRIBED)
