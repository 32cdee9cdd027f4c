"""The folders of src/ include one another in one direction, and each heavy library has one user."""

import re
from collections import Counter

from conftest import ROOT

FOLDERS = re.search(r"set\(CLPIPE_FOLDERS([^)]*)\)", (ROOT / "cmake/Folders.cmake").read_text())[1].split()
ONLY_USER = {"yaml-cpp/": "document", "clang-c/": "reflect", "CL/opencl.hpp": "runtime", "CLI/": "cli"}


def includes():
    for path in (ROOT / "src").rglob("*.[ch]pp"):
        for header in re.findall(r'(?m)^#include ["<](.*)[">]', path.read_text()):
            yield path.relative_to(ROOT / "src"), header


def test_every_folder_has_its_place():
    assert sorted(FOLDERS) == sorted(path.name for path in (ROOT / "src").iterdir() if path.is_dir())


def test_includes_go_one_way():
    rank = {folder: index for index, folder in enumerate(FOLDERS)} | {"..": len(FOLDERS)}
    assert [(path, header) for path, header in includes()
            if rank.get(header.split("/")[0], -1) > rank[path.parts[0]]] == []


def test_heavy_libraries_stay_in_their_folder():
    assert [(path, header) for path, header in includes() for prefix, folder in ONLY_USER.items()
            if header.startswith(prefix) and path.parts[0] != folder] == []


def test_no_two_headers_define_one_class():
    """The linker would merge their inline members without a word."""
    names = [name for path in (ROOT / "src").rglob("*.hpp")
             for name in re.findall(r"(?m)^(?:struct|class) (\w+)(?: final)?(?: : [^{;]*)? \{", path.read_text())]
    assert [name for name, count in Counter(names).items() if count > 1] == []
