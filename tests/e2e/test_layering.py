"""A folder of src/ includes only the folders that it links, and each heavy library has one user."""

import re
from collections import Counter
from functools import cache

from conftest import ROOT

FOLDERS = re.search(r"set\(CLPIPE_FOLDERS([^)]*)\)", (ROOT / "cmake/Folders.cmake").read_text())[1].split()
ONLY_USER = {"yaml-cpp/": "document", "clang-c/": "frontend", "CL/opencl.hpp": "opencl", "CLI/": "cli",
             "elfutils/": "capture"}


def includes():
    for path in (ROOT / "src").rglob("*.[ch]pp"):
        for header in re.findall(r'(?m)^#include ["<](.*)[">]', path.read_text()):
            yield path.relative_to(ROOT / "src"), header


def test_every_folder_has_its_place():
    assert sorted(FOLDERS) == sorted(path.name for path in (ROOT / "src").iterdir() if path.is_dir())


@cache
def linked_by(folder):
    """The folder, and those that it links directly or not."""
    library = re.search(r"clpipe_library\(([^)]*)\)", (ROOT / "src" / folder / "CMakeLists.txt").read_text())
    named = library[1].split() if library else []
    assert all(FOLDERS.index(name) < FOLDERS.index(folder) for name in named[1:])
    return {folder}.union(*map(linked_by, named[1:]))


def test_includes_follow_the_link_graph():
    linked = {folder: linked_by(folder) for folder in FOLDERS}
    assert [(path, header) for path, header in includes()
            if header.split("/")[0] in {*FOLDERS, ".."} - linked[path.parts[0]]] == []


def test_heavy_libraries_stay_in_their_folder():
    assert [(path, header) for path, header in includes() for prefix, folder in ONLY_USER.items()
            if header.startswith(prefix) and path.parts[0] != folder] == []


def test_no_two_headers_define_one_class():
    """The linker would merge their inline members without a word."""
    names = [name for path in (ROOT / "src").rglob("*.hpp")
             for name in re.findall(r"(?m)^(?:struct|class) (\w+)(?: final)?(?: : [^{;]*)? \{", path.read_text())]
    assert [name for name, count in Counter(names).items() if count > 1] == []


def test_each_folder_introduces_itself_where_the_manual_says():
    rows = re.findall(r"(?m)^\| `(\w+)` \| `(\w+\.hpp)` \|", (ROOT / "docs/architecture.md").read_text())
    assert [folder for folder, _ in rows] == FOLDERS
    openings = {folder: (ROOT / "src" / folder / name).read_text().partition("namespace")[0] for folder, name in rows}
    assert [folder for folder, opening in openings.items() if opening.count("\n// ") < 2] == []


def test_the_engine_knows_no_json_and_no_report():
    assert [(path, header) for path, header in includes() if path.parts[0] == "engine" and "json" in header] == []
    assert linked_by("engine").isdisjoint({"report", "isolate"})
