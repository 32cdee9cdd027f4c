"""Which file a path means, when a run saves to it, appends to it or reads it again."""

import resource
import subprocess

import numpy as np
import pytest

BUFFERS = "params: {v: 2, name: s.npy}\nbuffers: {a: {type: int2, shape: 2, init: v}, b: {like: a, init: 0}}\n"


def pipeline(*steps):
    return BUFFERS + f"steps: [{', '.join(steps)}]\n"


@pytest.mark.parametrize("reader", [
    "{fill: b, with: {file: ./s.npy}}, {expect: b, equals: v}",
    "{fill: b, with: {file: '${name}'}}, {expect: b, equals: v}",
    "{fill: b, with: v}, {expect: b, equals: {file: s.npy}}",
    "{fill: b, with: v}, {expect: b, golden: s.npy}",
    "{save: a.x, to: x.npy}, {fill: b, with: {fields: {y: {file: x.npy}}}}, {expect: b.y, equals: v}",
])
def test_a_step_reads_what_the_run_saved_and_not_a_stale_file(clpipe, reader):
    clpipe.write("sub/p.yaml", pipeline("{save: a, to: s.npy}", reader))
    stale = np.ones((2, 2), np.int32)
    for path in ("s.npy", "sub/s.npy"):
        np.save(clpipe.folder / path, stale)
    clpipe("run", "sub/p.yaml", "--out", "out", "--set", "name=s.npy").clean()
    clpipe("test", "sub/p.yaml").clean()
    before = sorted(clpipe.folder.rglob("*"))
    clpipe("bench", "sub/p.yaml", "--repeats", "1", env={"TMPDIR": str(clpipe.folder / "out")}).check(0)
    assert sorted(clpipe.folder.rglob("*")) == before
    assert (np.load(clpipe.folder / "sub/s.npy") == stale).all()


def test_a_buffer_that_is_saved_over_its_own_golden_gets_a_warning(clpipe):
    result = clpipe.run(pipeline("{save: a, to: s.npy}", "{expect: a, golden: s.npy}"), "--out", "out")
    assert result.check(0).codes == ["golden-is-output"]


@pytest.mark.parametrize("command", ["run", "test"])
def test_a_stored_golden_comes_before_the_buffers_own_save(clpipe, command):
    clpipe.write("p.yaml", """
        params: {v: 1, later: 0}
        buffers: {a: {type: int, shape: 2, init: v}}
        steps: [{save: a, to: s.npy}, {fill: a, with: later, if: later > 0}, {expect: a, golden: s.npy}]
        """)
    np.save(clpipe.folder / "s.npy", np.ones(2, np.int32))
    clpipe(command, "p.yaml", "--out", "out").clean()
    clpipe(command, "p.yaml", "--out", "out", "--set", "v=2").check(1, "error[mismatch]")
    # Once the buffer has been written again, comparing it with the save is a real check.
    clpipe(command, "p.yaml", "--out", "out", "--set", "v=2", "--set", "later=2").clean()


@pytest.mark.parametrize("command, option, target", [
    ("test", "--junit", "p.yaml"), ("run", "--trace", "k.cl"), ("bench", "--save-baseline", "link.json")])
def test_a_report_never_replaces_a_source(clpipe, command, option, target):
    sources = [clpipe.write("k.cl", "kernel void k() {}"),
               clpipe.write("p.yaml", "kernels: [k.cl]\nsteps: [{run: k, global: 1}]")]
    (clpipe.folder / "link.json").symlink_to("k.cl")
    before = [each.read_text() for each in sources]
    clpipe(command, option, target, "p.yaml").check(2, "error[bad-option]", f"would replace '{target}'")
    assert [each.read_text() for each in sources] == before


@pytest.mark.parametrize("steps", [
    "{save: a, to: ./d/../x0.bin, append: true}",
    "{save: a, to: link.bin, append: true}",
    "{for: t in range(1), do: {save: a, to: 'x${t}.bin', append: true}}",
    "{save: a, to: 'x${b[0].x}.bin', append: true}",
])
def test_an_append_follows_a_plain_save_however_the_path_is_spelled(clpipe, steps):
    (clpipe.folder / "link.bin").symlink_to("x0.bin")
    clpipe.run(pipeline("{save: a, to: x0.bin}", "{fill: a, with: 3}", steps)).clean()
    assert np.fromfile(clpipe.folder / "x0.bin", np.int32).tolist() == [2] * 4 + [3] * 4


def test_a_plain_save_survives_an_early_end_beside_an_append_to_an_unknown_path(clpipe):
    clpipe.run(pipeline("{save: a, to: s.npy}", "{save: a, to: 'x${b[0].x}.bin', append: true}",
                        "{assert: 'b[0].x == 1'}")).check(1)
    assert (np.load(clpipe.folder / "s.npy") == 2).all()
    assert not (clpipe.folder / "x0.bin").exists()


def test_too_many_appended_files_say_what_the_limit_is(clpipe):
    clpipe.write("p.yaml", pipeline("{for: t in range(300), do: {save: a, to: 'f${t}.npy', append: true}}"))
    done = subprocess.run([clpipe.binary, "run", "p.yaml"], cwd=clpipe.folder, env=clpipe.env, capture_output=True,
                          text=True, check=False,
                          preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (200, 200)))
    assert done.returncode == 3 and "open for appending, and a process may have 200 open" in done.stderr


@pytest.mark.parametrize("step, options, is_early", [
    ("{save: a, to: p.yaml}", [], True),
    ("{save: a, to: d/../k.cl}", [], True),
    ("{save: a, to: link.bin}", [], True),
    ("{for: t in range(1), do: {save: a, to: 'h${t}.h'}}", [], False),
    ("{expect: a, golden: h0.h}", ["--update-golden"], False),
    ("{fill: a, with: 1}", ["--dump", "a"], True),
])
def test_no_output_replaces_a_source(clpipe, step, options, is_early):
    sources = {"k.cl": '#include "h0.h"\nkernel void k() {}\n', "h0.h": "// header\n",
               "p.yaml": "kernels: [k.cl]\n" + pipeline("{print: '\"started\"'}", step)}
    for name, text in sources.items():
        clpipe.write(name, text)
    for link in ("link.bin", "a.npy"):
        (clpipe.folder / link).symlink_to("h0.h")
    result = clpipe("run", "p.yaml", *options).check(2, "error[overwrites-source]")
    assert ("started" in result.stdout) != is_early
    assert {name: (clpipe.folder / name).read_text() for name in sources} == sources


def test_a_loop_over_files_lists_what_the_run_saved(clpipe):
    clpipe.write("sub/p.yaml", pipeline(
        "{for: t in range(3), do: {save: a, to: 'f${t}.npy', scale: t}}", "{set: {total: 0}}",
        "{for: f in files('f*.npy'), do: [{fill: b, with: {file: '${f}'}}, {set: {total: 'total + b[0].x + 1'}}]}",
        "{assert: total == 9}"))
    (clpipe.folder / "out").mkdir()
    for stale in ("sub/f1.npy", "out/f7.npy"):
        np.save(clpipe.folder / stale, np.ones((2, 2), np.int32))
    clpipe("run", "sub/p.yaml", "--out", "out").clean()
    clpipe("bench", "sub/p.yaml", "--repeats", "1").check(0)


def test_a_loop_over_files_lists_a_save_from_an_earlier_pass(clpipe):
    clpipe.run(pipeline(
        "{set: {found: 0}}",
        "{for: t in range(3), do: [{if: t > 0, for: f in files('f*.npy'), do: {set: {found: found + 1}}}, "
        "{save: a, to: 'f${t}.npy'}]}", "{assert: found == 3}"), "--out", "out").clean("1 check")


def test_the_dry_run_does_not_count_files_that_a_save_may_add_to(clpipe):
    np.save(clpipe.folder / "f0.npy", np.ones((2, 2), np.int32))
    count = ["{save: a, to: f1.npy}", "{set: {n: 0}}", "{for: f in files('f*.npy'), do: {set: {n: n + 1}}}"]
    clpipe.validate(pipeline(*count, "{assert: n == 2}")).clean("not checked: the passes of 'for f'")
    kernel = "kernels: [{code: 'kernel void k(global int2* p) { p[get_global_id(0) + 1] = 1; }'}]\n"
    result = clpipe.run(kernel + pipeline(*count, "{run: k, args: [a], global: n}"), "--out", "out")
    assert result.check(2, "writes p[2]").codes == ["out-of-bounds"]
