"""The rules on the use of memory: each mistake with its message, beside a twin that stays silent."""

import pytest

from offline import check_twins, validate, with_kernel

KERNELS = """
kernel void twice(global const int* src, global int* dst) { dst[get_global_id(0)] = 2 * src[get_global_id(0)]; }
kernel void set(global int* dst) { dst[get_global_id(0)] = 1; }
kernel void add(global int* sum) { sum[get_global_id(0)] += 1; }
kernel void blend(global int* y, int beta) { *y = beta != 0 ? beta * *y : 1; }
kernel void solve(global int* x, int t) { int s = 1; for (int j = 0; j < t; j++) s += x[j]; x[t] = s; }
kernel void maybe(global const int* src, global int* dst, int use) { *dst = use ? *src : 0; }
kernel void count(global const int* at, global int* bins, int n) { if (get_global_id(0) < n) bins[*at]++; }
kernel void grid(global int* g, int width) { g[get_global_id(1) * width + get_global_id(0)] = 0; }
kernel void tile(local int* t) { t[get_local_id(0)] = 0; }
kernel void left(global const int* src, global int* dst) { int i = get_global_id(0); dst[i] = src[i - 1]; }
"""


def steps(*lines, top="", a="init: 1", b="", shape=64):
    return with_kernel(KERNELS, f"""{top}
buffers:
  a: {{type: int, shape: {shape}, {a}}}
  b: {{type: int, shape: {shape}, {b}}}
  c: {{like: a}}
steps:
""" + "".join(f"  - {line}\n" for line in lines))


def run(kernel, args, more="global: 32"):
    return f"{{run: {kernel}, args: [{args}], {more}}}"


@pytest.mark.parametrize("reader", [
    run("twice", "b, c"), run("add", "b"), "{copy: b, to: c}", "{save: b, to: b.npy}", "{print: b}",
    "{expect: b, equals: 0}", "{assert: 'b[3] == 0'}", "{fill: c, with: 'i -> b[i]'}",
])
def test_never_written(clpipe, reader):
    check_twins(clpipe, steps(reader, "{expect: b, equals: 0}", b="@"), "init: 0", "", "never-written",
                "is read before anything has written it", "give 'b' an `init`")


def test_never_written_follows_parts(clpipe):
    halves = steps("{fill: 'b[0:32]', with: 1}", "{fill: 'b[32:@]', with: 2}", "{save: b, to: b.npy}")
    check_twins(clpipe, halves, 64, 60, "never-written", "its elements 60 to 63")
    check_twins(clpipe, steps("{fill: 'b[0:@]', with: 1}", run("twice", "'b[32:64]', c")), 64, 32,
                "never-written", "'b[32:64]' is read")
    columns = steps("{fill: 'b[:, 0:4]', with: 1}", "{expect: 'b[2:4, 0:@]', equals: 1}", shape=[8, 8])
    check_twins(clpipe, columns, 4, 5, "never-written", "its element 20")


def test_never_written_follows_swaps(clpipe):
    check_twins(clpipe, steps("{swap: [a, b]}", run("twice", "@, c")), "b", "a", "never-written",
                "the name 'a' stands for what was declared as 'b'")


def test_reads_that_may_come_after_a_write_are_silent(clpipe):
    body = f"{run('twice', 'b, c', 'global: 1, if: t > 0')}, {run('set', 'b')}"
    validate(clpipe, steps(f"{{for: t in range(3), do: [{body}]}}")).clean()
    validate(clpipe, steps(f"{{for: 't in range(a[0])', do: [{body}]}}")).clean()
    validate(clpipe, steps(run("blend", "b, 0"))).clean()
    validate(clpipe, steps(run("twice", "b, c", "global: 1, if: 'a[0]'"))).check(2, "never-written")


def test_never_written_depends_on_the_arguments(clpipe):
    check_twins(clpipe, steps(run("solve", "b, @")), 0, 1, "never-written")
    check_twins(clpipe, steps(run("maybe", "b, c, @")), 0, 1, "never-written")
    check_twins(clpipe, steps(run("count", "a, b, 8"), b="@"), "init: 0", "", "never-written")


def test_a_broken_writer_causes_no_second_error(clpipe):
    assert validate(clpipe, steps(run("sett", "b"), run("twice", "b, c"))).codes == ["unknown-kernel"]


def test_a_step_that_fails_hides_only_what_it_could_have_written(clpipe):
    result = validate(clpipe, steps(run("grid", "c, 2.5"), run("twice", "c, a"), run("twice", "b, a")))
    assert result.codes[1:] == ["never-written"], result.output
    result.check(2, "'b' is read")


def test_access(clpipe):
    check_twins(clpipe, steps(run("twice", "a, b"), a="init: 1, access: @"), "read_only", "write_only",
                "access-conflict", "'twice' reads 'a', which is write_only")
    swapped = steps(f"{{for: t in range(@), do: [{run('twice', 'a, b')}, {{swap: [a, b]}}]}}",
                    a="init: 1, access: read_only")
    check_twins(clpipe, swapped, 1, 9, "access-conflict", "'twice' writes 'a', which is read_only", "t=1",
                "after a swap")


def test_overlaps(clpipe):
    check_twins(clpipe, steps(run("twice", "'a[0:@]', 'a[32:64]'")), 32, 40, "overlapping-arguments",
                "'a[32:64]' is written while 'a[0:40]' is also an argument", "elements 32 to 39")
    validate(clpipe, steps(run("twice", "a, a"))).clean()
    check_twins(clpipe, steps("{copy: 'a[0:8]', to: 'a[@:@ + 8]'}"), 8, 7, "overlapping-copy",
                "the target 'a[7:15]' overlaps the source 'a[0:8]'")
    check_twins(clpipe, steps("{copy: 'a[0:4, 0:4]', to: 'a[1:5, @:@ + 4]'}", shape=[8, 8]), 4, 3,
                "overlapping-copy")
    check_twins(clpipe, steps("{copy: 'a[0:2, 0:2]', to: 'a[@:@ + 4]'}", shape=[8, 8]), 4, 5, "overlapping-copy")


def test_missing_event(clpipe):
    named = steps(run("twice", "a, b", "global: 8, id: produce"), run("twice", "b, c", "global: 8, id: use, @"),
                  top="order: explicit")
    check_twins(clpipe, named, "after: [produce]", "", "missing-event",
                "'use' reads 'b', which 'produce' writes", "add `after: [produce]` to 'use'")
    unnamed = steps(run("twice", "a, b", "global: 8, queue: one"), "{fill: a, with: 0, queue: @}",
                    top="order: explicit")
    check_twins(clpipe, unnamed, "one", "two", "missing-event", "writes 'a', which 'run twice' on line 9 reads",
                "an id, such as `id: first`")


def test_out_of_bounds(clpipe):
    check_twins(clpipe, steps(run("twice", "a, b", "cover: 50, local: 32"), shape="@"), 64, 50, "out-of-bounds",
                "work-item 63 writes dst[63], but its buffer 'b' has 50 elements", "also, work-item 63 reads",
                "must return early")
    check_twins(clpipe, steps(run("grid", "b, 16", "global: @"), shape=[4, 16]), [16, 4], [4, 16],
                "out-of-bounds", "the range that matches [4, 16] is [16, 4]")
    check_twins(clpipe, steps(run("tile", "local(@)", "global: 64, local: 64")), 64, 32, "out-of-bounds",
                "'t' has 32 elements", "at least local(64)")
    check_twins(clpipe, steps(run("left", "a, b", "global: 8, offset: @")), 1, 0, "out-of-bounds",
                "work-item 0 reads src[-1]")
    growing = steps(f"{{for: w in range(@), do: [{run('grid', 'b, w', 'global: [1, 2]')}]}}")
    check_twins(clpipe, growing, 64, 99, "out-of-bounds", "w=64")


def test_an_overrun_under_reinterpret_is_an_error(clpipe):
    check_twins(clpipe, steps(run("set", "reinterpret(b)", "global: @")), 64, 65, "out-of-bounds")


def test_a_null_pointer_may_be_bound_but_not_used(clpipe):
    check_twins(clpipe, steps(run("maybe", "nullptr, b, @")), 0, 1, "out-of-bounds",
                "reads src[0], but nullptr is bound to 'src'")


def test_inputs_are_checked_unless_the_run_may_save_them(clpipe):
    pipeline = steps("{save: a, to: '@.npy'}", "{fill: b, with: {file: half-way.npy}}", run("twice", "b, c"))
    check_twins(clpipe, pipeline, "half-way", "other", "cannot-read", "half-way.npy")


@pytest.mark.parametrize("read, wrong", [("./d/../d/x.npy", "e/x.npy"), ("out/d/x.npy", "x.npy")])
def test_a_saved_file_is_known_by_its_whole_path(clpipe, read, wrong):
    check_twins(clpipe, steps("{save: a, to: d/x.npy}", "{fill: b, with: {file: '@'}}"), read, wrong, "cannot-read")


@pytest.mark.parametrize("path", ["x.npy", "./x.npy", "link.npy"])
def test_an_append_must_fit_what_a_plain_save_began(clpipe, path):
    (clpipe.folder / "link.npy").symlink_to("x.npy")
    pipeline = ("buffers: {a: {type: int, shape: 4, init: 1}, b: {type: @, shape: 2, init: 1}}\n"
                f"steps: [{{save: a, to: x.npy}}, {{save: b, to: {path}, append: true}}]")
    check_twins(clpipe, pipeline, "int", "float", "cannot-save", "cannot be appended to")


@pytest.mark.parametrize("code, step", [
    ("copy-size", "{copy: 'a[0:t + 1]', to: c}"), ("cannot-read", "{fill: b, with: {file: no.npy}}")])
def test_allow_silences_a_failure_only_if_the_run_may_avoid_it(clpipe, code, step):
    def allowed(block):
        loop = f"{{for: t in range(2), do: [{{{block}, do: [{step}]}}]}}"
        return validate(clpipe, steps("{set: {x: 'a[0]'}}", loop), "--allow", code)

    for certain in ("if: t > 0", "until: 'a[0] > 0', max: 9", "for: u in range(2)"):
        allowed(certain).check(2, f"[{code}]", "`allow` cannot silence this")
    for avoidable in ("if: x > 5", "while: 'a[0] > 5', max: 9", "for: u in range(x)"):
        allowed(avoidable).clean()


def test_a_foreseen_wrong_result_can_be_allowed(clpipe):
    code, = validate(clpipe, steps("{assert: 1 > 2}")).check(0, "a run will fail here").codes
    validate(clpipe, steps("{assert: 1 > 2}"), "--allow", code).clean()


@pytest.mark.parametrize("first, second", [("restrict", ""), ("", "restrict")])
def test_one_buffer_behind_a_restrict_pointer_and_another(clpipe, first, second):
    def pipeline(body):
        return with_kernel(
            f"kernel void k(global int* {first} x, global int* {second} y, global int* z) {{ {body} }}",
            "buffers: {a: {type: int, shape: 2, init: 0}, b: {like: a, init: 0}, c: {like: a}}\n"
            "steps: [{run: k, args: [a, @, c], global: 1}]")

    check_twins(clpipe, pipeline("x[1] = 1; *z = y[1];"), "b", "a", "restrict-alias", "both 'x' and 'y'", status=0)
    for harmless in ("*z = *x + *y;", "*x = 1;"):
        validate(clpipe, pipeline(harmless).replace("@", "a")).clean()


def test_a_launched_kernel_that_was_not_analysed_is_listed(clpipe):
    code = "kernel void jump(global int* a) { again: if (++*a < 9) goto again; } kernel void plain(global int* a) {}"
    pipeline = with_kernel(code, "buffers: {a: {type: int, shape: 1, init: 0}}\n"
                                 "steps: [{run: @, args: [a], global: 1}]")
    validate(clpipe, pipeline.replace("@", "jump")).clean("not checked: the memory accesses of the kernel 'jump'")
    assert "jump" not in validate(clpipe, pipeline.replace("@", "plain")).output


def test_another_error_does_not_hide_a_missing_input(clpipe):
    result = validate(clpipe, steps(run("set", "nothing"), a="init: nothing", b="init: {file: no.npy}"))
    assert "cannot-read" in result.codes and "not checked" not in result.output, result.output


def test_data_is_checked_as_the_run_will_use_it(clpipe):
    validate(clpipe, steps("{expect: a, equals: i -> i + 0.25, abs: 1}")).clean()
    validate(clpipe, """
        images: {m: {order: rgba, type: unorm_int8, size: 8, init: 0}}
        steps: [{save: m, to: m.png}]""").clean()
    appends = steps("{save: a, to: a.npy, append: true}", "{save: 'a[:, 0:@]', to: a.npy, append: true}",
                    shape=[8, 8])
    validate(clpipe, appends.replace("@", "8")).clean()
    validate(clpipe, appends.replace("@", "4")).check(2, "cannot be appended to")


def test_an_assertion_that_cannot_hold_is_a_warning(clpipe):
    check_twins(clpipe, steps("{assert: len(a) == @}"), 64, 65, "assertion", "a run will fail here", status=0)
    validate(clpipe, steps("{assert: false, if: 'a[0] == 7'}")).clean()
