"""Whichever OpenCL call fails, a run ends with a located message, exit status 3 and no partial output."""

import collections
import re

import numpy as np
import pytest

from conftest import Clpipe, faulty

PIPELINE = """
    timeout: 60
    kernels:
      - code: |
          kernel void twice(global const int* src, global int* dst) {
            dst[get_global_id(0)] = 2 * src[get_global_id(0)];
          }
          kernel void pick(read_only image2d_t src, sampler_t s, global int* dst, local int* unused) {
            dst[0] = read_imagei(src, s, (int2)(1, 0)).x;
          }
    buffers:
      a: {type: int, shape: [2, 1024], init: i -> i}
      b: {like: a}
      c: {like: a, init: 7}
      large: {type: int, shape: 1 << 20, init: i -> i}
      patch: {type: int, shape: [2, 8]}
    images:
      picture: {order: rgba, type: signed_int32, size: [2, 2], init: i -> i}
      other: {like: picture, init: 0}
    samplers: {nearest: {}}
    steps:
      - {run: twice, args: [a, b], global: 2048, local: 64}
      - {run: twice, args: ["large[1024:3072]", c], global: 2048, local: 64}
      - {copy: "b[0:2, 8:16]", to: patch}
      - {copy: patch, to: other}
      - {copy: picture, to: other}
      - {copy: other, to: patch}
      - {run: pick, args: [other, nearest, patch, local(1)], global: 1}
      - {fill: "a[0:2, 0:2]", with: [1, 2, 3, 4]}
      - {copy: c, to: a}
      - assert: patch[0] == 4 and sum(b[0:2, 0:2]) == 4100
      - {expect: other, equals: i -> i}
      - {save: a, to: a.npy}
      - {save: large, to: large.npy}
    """
WANTED = {"a.npy": 2 * np.arange(1024, 3072), "large.npy": np.arange(1 << 20)}

# clpipe does without what these tell: an optional property, a log, a binary to cache, the names of arguments.
OPTIONAL = {"clGetPlatformInfo", "clGetDeviceInfo", "clGetProgramInfo", "clGetProgramBuildInfo", "clGetKernelArgInfo"}
# These come before the pipeline is looked at, so no line of it is to blame.
START_UP = {"clGetPlatformIDs", "clGetPlatformInfo", "clGetDeviceIDs", "clGetDeviceInfo", "clCreateContext",
            "clGetSupportedImageFormats"}


def run(clpipe, *options, **faults):
    """Gives the result and the calls that were made. An output is either whole or as it was before."""
    log = clpipe.write("calls.log", "")
    for name in WANTED:
        clpipe.write(f"out/{name}", "earlier")
    env = faulty(FAULT_LOG=str(log), **faults)
    result = clpipe.run(PIPELINE, "--out", "out", *options, env=env)
    assert sorted(path.name for path in (clpipe.folder / "out").iterdir()) == sorted(WANTED)
    for name, wanted in WANTED.items():
        path = clpipe.folder / "out" / name
        if result.status == 0 or path.read_bytes() != b"earlier":
            assert np.array_equal(np.load(path).ravel(), wanted), (faults, result.output)
    return result, log.read_text().split()


@pytest.fixture(scope="module")
def calls(tmp_path_factory):
    result, made = run(Clpipe(tmp_path_factory.mktemp("healthy")), "--no-cache", "--timings")
    result.clean()
    assert {"clBuildProgram", "clEnqueueNDRangeKernel", "clCreateSubBuffer", "clCreateImage"} <= set(made)
    return collections.Counter(made)


def complaint(result, call, error):
    if result.status == 0 and call in OPTIONAL:
        return None
    if result.status != 3 or result.codes != ["driver-error"] or not re.search(error, result.stderr):
        return "is not one named driver error with exit status 3"
    return None if "p.yaml:" in result.stderr or call in START_UP else "has no place"


def complaints(clpipe, variable, faults, error, *options):
    found = []
    for call, number in faults:
        result, made = run(clpipe, "--no-cache", *options, **{variable: f"{call}:{number}"})
        # Timing decides how often some calls are made.
        problem = complaint(result, call, error) if call + "!" in made else None
        found += [f"{call}:{number} {problem} (exit {result.status})\n{result.stderr}"] if problem else []
    return "\n".join(found)


def first_and_last(calls):
    return sorted({(call, number) for call, count in calls.items() for number in (1, count)})


def test_each_kind_of_call_fails_in_turn(clpipe, calls):
    found = complaints(clpipe, "FAULT_CALL", first_and_last(calls), "CL_OUT_OF_HOST_MEMORY", "--timings")
    assert not found, found


def test_each_kind_of_command_ends_in_error(clpipe, calls):
    commands = [(call, 1) for call in calls if call.startswith("clEnqueue")]
    found = complaints(clpipe, "FAULT_EVENT", commands, "CL_OUT_OF_RESOURCES|CL_EXEC_STATUS_ERROR")
    assert not found, found


def test_a_live_device_is_held_to_the_limits_that_it_reports(clpipe):
    max_work_group_size = "0x1004"
    result, made = run(clpipe, FAULT_LIMIT=f"{max_work_group_size}:32")
    result.check(2, "64", "32")
    assert "clEnqueueNDRangeKernel" not in made
