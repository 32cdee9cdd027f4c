import os
import subprocess
import sys
import textwrap

import pytest


@pytest.fixture(scope="session", autouse=True)
def own_caches(tmp_path_factory):
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))
    os.environ["CLPIPE_DEVICE"] = "Portable Computing Language"


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def python():
    """Starts a script in a process of its own."""
    def start(script, *options):
        with open("test_script.py", "w") as file:
            file.write(textwrap.dedent(script))
        return subprocess.Popen([sys.executable, *options, "test_script.py"], stdout=subprocess.PIPE,
                                stderr=subprocess.STDOUT, text=True)
    return start
