"""The installed tree and the package work away from the checkout."""

import re
import shutil
import subprocess

import pytest
from conftest import BINARY, HOST, ROOT

BUILD = BINARY.parent
pytestmark = pytest.mark.skipif(not (BUILD / "cmake_install.cmake").exists(), reason="the binary is in no build tree")


def output_of(*command, folder=None):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def needs(*programs):
    missing = [program for program in programs if not shutil.which(program)]
    return pytest.mark.skipif(bool(missing), reason=f"{' and '.join(missing)} is not installed")


def run_example(clpipe, prefix):
    clpipe.binary = prefix / "bin/clpipe"
    clpipe("run", prefix / "share/clpipe/pipelines/saxpy.yaml").clean()
    clpipe("capture", "--", HOST, "passes").clean("1 launch")


def build_and_run_the_readmes_program(clpipe, prefix, folder):
    readme = dict(reversed(re.findall(r"(?ms)^```(\w+)\n(.*?)^```$", (ROOT / "README.md").read_text())))
    for name, language in [("scale.cl", "c"), ("scale.yaml", "yaml"), ("main.cpp", "cpp")]:
        clpipe.write(f"{folder}/{name}", readme[language])
    clpipe.write(f"{folder}/CMakeLists.txt", """
        cmake_minimum_required(VERSION 3.19)
        project(user CXX)
        enable_testing()
        find_package(clpipe 0.1 REQUIRED)
        add_executable(user main.cpp)
        target_link_libraries(user PRIVATE clpipe::clpipe)
        add_test(NAME as_library COMMAND user WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
        add_test(NAME as_program COMMAND clpipe::clpipe --version)
    """)
    # A library with sanitizers needs them in the program too.
    flags = re.search(r"CMAKE_CXX_FLAGS:STRING=(.*)", (BUILD / "CMakeCache.txt").read_text())[1]
    build = clpipe.folder / folder / "build"
    output_of("cmake", "-S", build.parent, "-B", build, f"-DCMAKE_PREFIX_PATH={prefix}",
              f"-DCMAKE_CXX_FLAGS={flags} -Wall -Wextra -Werror")
    output_of("cmake", "--build", build)
    assert "0 tests failed out of 2" in output_of("ctest", "--output-on-failure", folder=build)


# One test, because installing and packaging both write in the build tree.
@needs("cmake", "cpack", "dpkg-deb", "dpkg-shlibdeps", "file")
def test_a_moved_tree_and_the_package_run_an_example(clpipe, tmp_path):
    output_of("cmake", "--install", BUILD, "--prefix", tmp_path / "first")
    prefix = (tmp_path / "first").rename(tmp_path / "moved here")
    run_example(clpipe, prefix)
    clpipe.write("user/CMakeLists.txt", f"""
        cmake_minimum_required(VERSION 3.19)
        project(user NONE)
        enable_testing()
        find_package(clpipe 0.1 REQUIRED)
        clpipe_add_tests("{prefix}/share/clpipe/pipelines/saxpy.yaml")
    """)
    output_of("cmake", "-S", "user", "-B", "user/build", f"-DCMAKE_PREFIX_PATH={prefix}", folder=tmp_path)
    assert "100% tests passed" in output_of("ctest", folder=tmp_path / "user/build")

    build_and_run_the_readmes_program(clpipe, prefix, "from prefix")
    exported = output_of("nm", "-DC", "--defined-only", next(prefix.glob("lib*/**/libclpipe.so")))
    assert [line for line in exported.splitlines() if " T " in line and "clpipe::v1::" not in line] == []

    output_of("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", tmp_path / "deb", folder=tmp_path)
    (package,) = (tmp_path / "deb").glob("clpipe_*.deb")
    depends = output_of("dpkg-deb", "--field", package, "Depends")
    assert all(name in depends for name in ("libclang", "libyaml-cpp", "opencl")), depends
    output_of("dpkg-deb", "--extract", package, tmp_path / "root")
    run_example(clpipe, tmp_path / "root/usr")
    build_and_run_the_readmes_program(clpipe, tmp_path / "root/usr", "from package")
    for name in ("man/man1/clpipe.1", "bash-completion/completions/clpipe", "zsh/vendor-completions/_clpipe",
                 "clpipe/schemas/pipeline.schema.json", "doc/clpipe/docs/format.md", "doc/clpipe/copyright"):
        assert (tmp_path / "root/usr/share" / name).stat().st_size > 0


@needs("groff")
def test_the_man_page_has_every_option(clpipe):
    page = clpipe.write("clpipe.1", clpipe("generate", "man").stdout)
    done = subprocess.run(["groff", "-man", "-ww", "-Tascii", "-P-cbou", page], capture_output=True, text=True,
                          check=True)
    assert done.stderr == ""
    for command in ("run", "test", "init"):
        assert f"clpipe {command}" in done.stdout
        assert all(flag in done.stdout for flag in re.findall(r"--[a-z-]+", clpipe(command, "--help").stdout))


@pytest.mark.parametrize("line, offered", [
    ("va", ["validate"]), ("run --ser", ["--serial"]), ("plan x --format d", ["dot"]), ("run a", ["a b.yaml"]),
    ("validate --profile apple", ["apple-m1"]), ("explain yaml-t", ["yaml-tag"]), ("--vers", ["--version"])])
def test_bash_completes(clpipe, line, offered):
    clpipe.write("a b.yaml", "")
    script = clpipe("generate", "bash").stdout + f"""
        COMP_WORDS=(clpipe {line}); COMP_CWORD={len(line.split())}; _clpipe; printf '%s\\n' "${{COMPREPLY[@]}}" """
    assert output_of("bash", "-c", script, folder=clpipe.folder).splitlines() == offered


@needs("zsh")
def test_the_zsh_script_parses(clpipe):
    script = clpipe.write("_clpipe", clpipe("generate", "zsh").check(0, "#compdef clpipe", "--serial[").stdout)
    output_of("zsh", "-n", script)
