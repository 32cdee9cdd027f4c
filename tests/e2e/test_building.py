"""The device's compiler, the cache of its binaries, and the probe of its struct layouts."""

import shutil

import pytest

SET = """
    params: {options: ""}
    kernels:
      - options: ${options}
        code: |
          #include "value.h"
          kernel void set(global int* a) { a[0] = VALUE; }
    buffers:
      a: {type: int, shape: 1}
    steps:
      - {run: set, args: [a], global: 1}
      - print: a[0]
    """


def test_the_cache_follows_included_files_and_survives_damage(clpipe):
    # Only clpipe's cache starts empty; PoCL's own stays where it was.
    clpipe.env.setdefault("POCL_CACHE_DIR", clpipe.env.get("XDG_CACHE_HOME", clpipe.env["HOME"] + "/.cache") + "/pocl")
    clpipe.env["XDG_CACHE_HOME"] = str(clpipe.folder / "cache")
    programs = clpipe.folder / "cache" / "clpipe" / "programs"
    clpipe.write("value.h", "#define VALUE 1")
    clpipe.run(SET, env={"CLPIPE_NO_CACHE": "1"}).clean("a[0] = 1")
    assert not programs.exists()

    clpipe.run(SET).clean("a[0] = 1")
    [entry] = programs.iterdir()
    whole, inode = entry.read_bytes(), entry.stat().st_ino
    clpipe.run(SET).clean("a[0] = 1")
    assert entry.stat().st_ino == inode

    entry.write_bytes(whole[:len(whole) // 2])
    clpipe.run(SET).clean("a[0] = 1")
    assert entry.stat().st_size >= len(whole)

    clpipe.write("value.h", "#define VALUE 2")
    clpipe.run(SET).clean("a[0] = 2")


def test_options_that_the_compiler_refuses(clpipe):
    clpipe.write("value.h", "#define VALUE 1")
    clpipe.run(SET, "--set", "options=-cl-nv-verbose").check(2, "error[build-options]", "-cl-nv-verbose")


def test_a_compiler_error_is_reported_once_at_its_line(clpipe):
    clpipe.write("value.h", "#define VALUE missing_name")
    assert len(clpipe.run(SET).check(2, "missing_name", "p.yaml:6").codes) == 1


def test_the_probe_finds_a_layout_that_only_the_device_has(clpipe):
    clpipe.run("""
        kernels:
          - code: |
              typedef struct { short id; float3 at[2]; } Same;
              struct Shifted {
                char first;
              #ifdef POCL_DEVICE_ADDRESS_BITS
                long hidden;
              #endif
                int last;
              };
              kernel void use(global struct Shifted* restrict a, const Same same) { a->last = same.id; }
        buffers:
          a: {type: Shifted, shape: 1, init: 0}
        steps:
          - {run: use, args: [a, {id: 1, at: 0}], global: 1}
        """).check(2, "error[device-struct-layout]", "Shifted.last' is at byte 16", "but at 4")


def test_kernels_that_the_compiler_renames_or_leaves_out(clpipe):
    pipeline = """
        params: {chosen: step}
        kernels:
          - code: |
              kernel void step(global int* a) { a[0] = 1; }
              #ifndef POCL_DEVICE_ADDRESS_BITS
              kernel void elsewhere(global int* a) { a[0] = 1; }
              #endif
        buffers:
          a: {type: int, shape: 1}
        steps:
          - {run: "${chosen}", args: [a], global: 1}
          - {expect: a, equals: 1}
        """
    clpipe.run(pipeline).clean()
    clpipe.run(pipeline, "--set", "chosen=elsewhere").check(2, "error[kernel-not-built]", "'elsewhere'", "p.yaml:6")


@pytest.mark.skipif(not shutil.which("oclgrind"), reason="Oclgrind is not installed")
def test_program_scope_variables_start_afresh_in_each_run(clpipe):
    # The 0xa5 in `mark` looks like poison, so one built program is run twice.
    clpipe.write("p.yaml", """
        allow: [language-version]
        params: {k: 0}
        kernels:
          - std: CL2.0
            code: |
              global uchar calls = 0xa4;
              kernel void count(global uchar* mark) { mark[0] = ++calls; }
        buffers:
          mark: {type: uchar, shape: 1}
        steps:
          - {run: count, args: [mark], global: 1}
          - {expect: mark, equals: 0xa5}
        cases:
          - matrix: {k: [1, 2]}
        """)
    clpipe("test", "p.yaml", "--sanitize", "--jobs", "1").check(0)
    clpipe("run", "p.yaml", "--sanitize", "--check-nan").check(0)
