"""The checks inside kernels: each mistake with its message, beside a twin that stays silent."""

import pytest

from offline import check_twins, validate, with_kernel

IDS = "int g = get_global_id(0), l = get_local_id(0), y = get_global_id(1); local int t[16];"
LOCAL = "barrier(CLK_LOCAL_MEM_FENCE);"
GLOBAL = "barrier(CLK_GLOBAL_MEM_FENCE);"
ROOMY = {"global_mem_size": 2 ** 40, "max_mem_alloc_size": 2 ** 40}


def launch(body, size="global: 64, local: 16", helpers="", args="a, b, 50", length=4096, settings=""):
    code = f"{helpers}\nkernel void k(global int* in, global int* out, int n) {{ {IDS}\n{body} }}"
    return with_kernel(code, f"""
        buffers:
          a: {{type: int, shape: {length}, init: 1}}
          b: {{like: a, init: 0}}
        steps:
          - {{run: k, args: [{args}], {size}}}
        """, settings)


def warns(clpipe, pipeline, right, wrong, code, *phrases, **limits):
    return check_twins(clpipe, pipeline, right, wrong, code, *phrases, status=0, **limits)


@pytest.mark.parametrize("body, right, wrong, phrases", [
    (f"if (g >= @) return; {LOCAL}", 48, "n", ["of the same group never does", "returns here", "keep every work-item"]),
    (f"if (@ == 3) {{ {LOCAL} }}", "n", "l", ["work-item 3 reaches this barrier", "move it out of the branch"]),
    (f"for (int i = @; i < n * 1000 + 5; i += 16) {{ {LOCAL} }}", 0, "l", ["when i = 50", "does not in that pass"]),
    ("if (@ < 8) sync(); else sync();", "n", "l", ["never does"]),
    ("if (@ < 8) { event_t e = async_work_group_copy(t, in, 16, 0); wait_group_events(1, &e); }", "n", "l",
     ["call of async_work_group_copy"]),
])
def test_divergent_barrier(clpipe, body, right, wrong, phrases):
    warns(clpipe, launch(body, helpers=f"void sync() {{ {LOCAL} }}"), right, wrong, "divergent-barrier", *phrases)


@pytest.mark.parametrize("body, right, wrong, phrases", [
    ("t[l] = in[g]; @ out[g] = t[15 - l];", LOCAL, "", ["writes t[", "put `barrier(CLK_LOCAL_MEM_FENCE)`"]),
    ("t[l] = in[g]; @ out[g] = t[15 - l];", LOCAL, GLOBAL, ["add CLK_LOCAL_MEM_FENCE to the flags"]),
    ("out[g] = g; @ in[g] = out[g ^ 1];", GLOBAL, LOCAL, ["add CLK_GLOBAL_MEM_FENCE to the flags"]),
    (f"out[g] = g; {GLOBAL} in[g] = out[g ^ @];", 1, 16, ["of another group", "split the kernel"]),
    (f"for (int i = 0; i < n; i++) {{ t[l] = in[i + g]; {LOCAL} out[g] += t[15 - l]; @ }}", LOCAL, "", ["when i = 1"]),
    ("@;", "atomic_add(out, in[g])", "out[0] += in[g]", ["changes out[0]", "atomic_add"]),
    ("@;", "atomic_inc(out)", "out[0] = out[0] + 1", ["atomic_add"]),
    ("if (g == 7) out[@] = 0; atomic_inc(out);", 1, 0, ["atomically changes"]),
    ("out[0] = in[@];", "n", "g", ["writes another value there"]),
    ("out[g / 4] = g / @;", 4, 2, ["writes another value there"]),
    (f"t[l] = in[g]; {LOCAL} if (l == 0) out[@] = t[1];", "get_group_id(0)", 0, ["of another group"]),
    (f"local int one; if (@) one = l; {LOCAL} out[g] = one;", "l == 0", "true", ["writes 'one'"]),
    ("event_t e = async_work_group_copy(t, in, 16, 0); @ out[g] = t[l]; wait_group_events(1, &e);",
     "wait_group_events(1, &e);", LOCAL, ["t[", "call `wait_group_events`"]),
    ("event_t e = async_work_group_copy(t, in, 16, 0); @ t[l] += 1; wait_group_events(1, &e);",
     "wait_group_events(1, &e);", "", ["call `wait_group_events`"]),
    (f"t[l] = in[g]; {LOCAL} if (l > 0) t[l] += t[l - @];", 0, 1, ["read into a variable first"]),
    # Only a middle pass of the loop meets the next work-item's elements.
    ("for (int i = 0; i < n; i++) out[g * @ + i] = g;", 50, 37, ["writes another value there"]),
])
def test_data_race(clpipe, body, right, wrong, phrases):
    warns(clpipe, launch(body), right, wrong, "data-race", *phrases)


def test_a_race_between_far_work_items_of_a_large_range(clpipe):
    rows = launch("if (@) out[y * 30001L + g] = g;", "cover: [30001, 30000], local: [16, 16]", length=2 ** 30)
    warns(clpipe, rows, "g < 30001 && y < 30000", "y < 30000", "data-race", **ROOMY)


def test_a_race_of_the_work_items_that_cover_adds(clpipe):
    rows = launch("out[y * 30 + g] = g < 30 ? in[y * 30 + g] : 0;", "cover: [30, 8], local: [@, 8]")
    warns(clpipe, rows, 15, 16, "data-race", "`cover` rounds the range up")


def test_the_driver_may_split_a_small_range(clpipe):
    shift = launch(f"int v = out[g + 1]; {GLOBAL} out[g] = v;", "global: 16, @")
    warns(clpipe, shift, "local: 16", "", "data-race", "of another group", "may choose groups of 8")
    warns(clpipe, launch("out[g] = out[g + @];", "global: 16"), 16, 1, "data-race", "second buffer")


def test_restrict_holds_for_separate_elements(clpipe):
    halves = launch("out[n + g] = in[g];", args="a, a, @", settings="").replace("int* in", "int* restrict in")
    warns(clpipe, halves, 64, 0, "restrict-alias")


def test_a_race_through_two_parameters(clpipe):
    stencil = launch("out[g] = in[g + 1];", args="a, @, 0")
    warns(clpipe, stencil, "b", "a", "data-race", "'a' is bound to both 'out' and 'in'", "`swap`")
    validate(clpipe, launch("out[g] = 2 * in[g];", args="a, a, 0")).clean()


@pytest.mark.parametrize("body", [
    "out[0] = 1; in[g] = out[0];",
    "out[in[g]] = g;",
    "if (in[g] > 0) out[0] = g;",
    f"if (in[g] > 0) {{ {LOCAL} }}",
    f"t[l] = in[g]; if (in[0]) {{ {LOCAL} }} out[g] = t[15 - l];",
    "int found = 0; if (l > 3 && in[g]) found = 1; out[0] = found;",
    "float sum = 0; for (int i = 0; i < n; i++) sum += in[i]; out[0] = sum;",
    "((global float*)out)[g] = 0; ((global float*)out)[g + 1] = 0.0f;",
    "int old; do old = out[0]; while (atomic_cmpxchg(out, old, old + g) != old);",
    "while (atomic_xchg(in, 1)); out[0] += g; atomic_xchg(in, 0);",
    "global int4* v = (global int4*)out + g / 2; if (g % 2) v->odd = g; else v->even = g;",
    "vstore4(vload4(0, in + g), 0, out + g);",
    "int v = out[g / 2]; out[g / 2] = v;",
    f"out[l] = in[l]; {GLOBAL} in[16 + g] = out[15 - l];",
    "if (l == 0) t[0] = g; barrier(l == 0 ? CLK_LOCAL_MEM_FENCE : 0); out[g] = t[0];",
    "t[l] = in[get_group_id(0)]; out[get_group_id(0)] = t[l];",
    # Undefined values that reach no result.
    f"int v; if (g < n) v = in[g]; t[l] = v * 2; {LOCAL} if (g < n) out[g] = t[l];",
    "int q = g / (n - 50); if (n != 50) out[g] = q;",
    "int v; if (in[g]) v = 1; out[g] = v;",
    "float4 v; v.x = 1; out[g] = v.x;",
    "int4 v; v.x = 1; out[g] = convert_float4(v + 1).x;",
    "struct { int a, b; } s; s.a = 1; out[g] = s.a;",
    "float whole; fract(1.5f, &whole); out[g] = whole;",
    "int p[64]; for (int i = 0; i < 64; i++) p[i] = i; out[g] = p[g];",
    f"t[in[l]] = 1; {LOCAL} out[g] = t[l];",
    # Arithmetic that is meant to wrap.
    "out[g] = in[(g * 1103515245 + 12345) & 255];",
    "uint back = -1; out[g] = in[g + 1 + back];",
])
def test_correct_or_doubtful_kernels_stay_silent(clpipe, body):
    validate(clpipe, launch(body), "--strict").clean()


def test_a_value_that_the_group_shares_is_no_race(clpipe):
    pipeline = launch("out[get_group_id(0)] = work_group_reduce_add(in[g]);", settings="std: CL2.0,")
    validate(clpipe, pipeline, version="OpenCL 2.0", opencl_c_version="OpenCL C 2.0").clean()


@pytest.mark.parametrize("body, right, wrong, code, phrases", [
    ("float sum@; for (int i = 0; i < n; i++) sum += in[i]; out[g] = sum;", " = 0", "", "unset-private-memory",
     ["uses 'sum' before it is set", "stores a result of it"]),
    ("float sum@; for (int i = 0; i < in[g]; i++) sum += 1; out[g] = sum;", " = 0", "", "unset-private-memory", []),
    ("int ok; if (g < @) ok = 1; if (ok) out[g] = 1;", 64, "n", "unset-private-memory", ["tests a result of it"]),
    ("int at@; out[g] = in[at];", " = 0", "", "unset-private-memory", ["takes an address from it"]),
    ("int p[4]@; for (int i = 0; i < 4; i++) p[i] += in[i]; out[g] = p[0];", " = {0}", "", "unset-private-memory",
     ["reads p[0] when i = 0 before it is set"]),
    ("int sum@; add(&sum); out[g] = sum;", " = 0", "", "unset-private-memory", ["reads 'sum'"]),
    (f"@ {LOCAL} atomic_inc(t + in[g]); {LOCAL} atomic_add(out + l, t[l]);", "t[l] = 0;", "", "unset-local-memory",
     ["set 't' first"]),
    (f"if (g < n) t[l] = in[g]; @ for (int s = 8; s > 0; s /= 2) {{ {LOCAL} if (l < s) t[l] += t[l + s]; }}"
     "if (l == 0) out[g] = t[0];", "else t[l] = 0;", "", "unset-local-memory", ["that have no data"]),
    ("out[g] = g % (n - @);", 49, 50, "zero-divisor", ["'(n - 50)', which is 0"]),
    ("out[g] /= g + @;", 1, 0, "zero-divisor", ["work-item 0 divides"]),
    ("out[g] = mul24(g * @, 2);", 1000, 1000000, "mul24-range", ["the factor 63000000"]),
    ("out[g] = ((global int4*)(in + @))[g].y;", 4, 3, "misaligned-access", []),
    ("out[g] = ((global int4*)(in + @))->z;", 4, 2, "misaligned-access", ["at byte 8"]),
    ("*(global long*)(out + g * @) = 1;", 2, 3, "misaligned-access", ["a multiple of 8"]),
    ("event_t e = async_work_group_copy(t, in, 16, 0); @", "if (in[0]) wait_group_events(1, &e);", LOCAL,
     "copy-not-awaited", ["wait_group_events"]),
])
def test_undefined_results(clpipe, body, right, wrong, code, phrases):
    warns(clpipe, launch(body, helpers="void add(int* to) { *to += 1; }"), right, wrong, code, *phrases)


@pytest.mark.parametrize("index, narrow, phrase", [
    ("y * (@)70000 + g", "int", "in int, where it overflows"), ("y * (@)70000 + g", "uint", "wraps around"),
])
def test_index_overflow(clpipe, index, narrow, phrase):
    pipeline = launch(f"in[0] = 0; t[l] = out[{index}];", "global: [70000, 70000], local: [16, 1]", length=70000 ** 2)
    warns(clpipe, pipeline, "long", narrow, "index-overflow", "should read out[4899999999]", phrase, **ROOMY)


@pytest.mark.parametrize("call, right, wrong, phrase", [
    ("write_imagef(to, (int2)(x, y + @), 0)", 0, 1, "writes 'to' at y = 4, but its size is [8, 4]"),
    ("read_imagef(from, (int2)(x - @, y))", 0, 1, "with no sampler"),
    ("read_imagef(from, @, (int2)(x + 1, y))", "edge", "bare", "its sampler has no addressing mode"),
])
def test_outside_image(clpipe, call, right, wrong, phrase):
    pipeline = with_kernel(f"""
        constant sampler_t edge = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
        kernel void k(read_only image2d_t from, write_only image2d_t to, sampler_t bare) {{
            int x = get_global_id(0), y = get_global_id(1); {call};
        }}""", """
        images: {a: {order: rgba, type: float, size: [8, 4], init: 1}, b: {order: rgba, type: float, size: [8, 4]}}
        samplers: {s: {addressing: none}}
        steps: [{run: k, args: [a, b, s], global: [8, 4]}]
        """)
    warns(clpipe, pipeline, right, wrong, "outside-image", phrase, max_samplers=2)


def test_a_group_that_the_driver_may_choose(clpipe):
    pipeline = launch(f"t[l] = in[g]; {LOCAL} out[g] = t[0];", "global: 512@")
    warns(clpipe, pipeline, ", local: 16", "", "driver-group-size", "may write t[255]", "may choose groups of 256")


def test_private_memory_counts_on_a_cpu_only(clpipe):
    pipeline = launch("int p[@]; p[in[g]] = 1; out[g] = p[in[0]];")
    warns(clpipe, pipeline, 2 ** 16, 2 ** 17, "private-memory", "'p' takes 524288 bytes", type="cpu")
    validate(clpipe, pipeline.replace("@", str(2 ** 17)), type="gpu").clean()


def test_advice_on_an_overrun_keeps_the_barrier(clpipe):
    pipeline = launch(f"t[l] = in[g]; {LOCAL}", "cover: 50, local: 16", length=50)
    assert "return" not in validate(clpipe, pipeline).check(2, "go on to the barriers").output


def test_warnings_fail_only_under_strict_and_can_be_allowed(clpipe):
    racy = launch("out[0] += 1;")
    validate(clpipe, racy, "--strict").check(2, "data-race")
    validate(clpipe, racy, "--strict", "--allow", "data-race").clean()
    assert clpipe.run(racy).check(0).codes == ["data-race"]


def test_a_later_pass_is_checked_and_a_spent_budget_is_listed(clpipe):
    loop = launch("out[g * (n != 37)] = g; in[n + 64] = 0;", args="a, b, t").replace(
        "- {run:", "- for: t in range(@)\n    do: {run:")
    warns(clpipe, loop, 37, 38, "data-race", "at t=37")
    validate(clpipe, loop.replace("(@)", "(38, 3000)")).clean("undefined values in 'run k' on line", "from t=")


def writes_then(body, reader, size="global: 64, local: 16", shape=64, init=""):
    code = f"""kernel void fill(global int* out, global int* data, int n) {{ {IDS} {body} }}
               kernel void use(global int* in, global int* out) {{ out[get_global_id(0)] = in[get_global_id(0)]; }}"""
    return with_kernel(code, f"""
        buffers:
          part: {{type: int, shape: {shape}, {init}}}
          data: {{type: int, shape: 64, init: 0}}
        steps:
          - {{run: fill, args: [part, data, 50], {size}}}
          - {reader}
        """)


@pytest.mark.parametrize("reader, phrase", [
    ("{save: part, to: p.npy}", "its elements 50 to 63"), ("{expect: 'part[40:51]', equals: 1}", "its element 50"),
    ("{assert: 'sum(part) > 0'}", "its elements 50 to 63"),
    ("{run: use, args: [part, data], global: 64}", "work-item 63 reads in[63]"),
])
def test_readers_of_a_partly_written_buffer(clpipe, reader, phrase):
    warns(clpipe, writes_then("if (g < @) out[g] = 1;", reader), 64, "n", "partly-written", phrase, "only a part")
    validate(clpipe, writes_then("if (g < n) out[g] = 1;", reader, init="init: 1")).clean()


@pytest.mark.parametrize("body, right, wrong, phrase", [
    ("if (g < 32) { out[2 * g] = 1; out[2 * g + @] = 1; }", 1, 0, "its element 1"),
    ("if (g < 5) for (int i = g; i < @; i += 5) out[i] = 1;", 64, 63, "its element 63"),
    ("if (g > 0 && g < 63 || @) out[get_group_id(0) * get_local_size(0) + l] = 1;", "true", "false", "its element 0"),
    ("if (l == 0) for (uint i = 0; i < @; ++i) out[get_group_id(0) * 16 + i] = 1;", 16, 15, "its element 15"),
    ("if (g < n) out[@] = 1;", "data[g]", "g", "its elements 50 to 63"),
    ("if (data[g] && g < @) out[g] = 1;", 64, 0, "writes none of it"),
])
def test_footprints(clpipe, body, right, wrong, phrase):
    warns(clpipe, writes_then(body, "{save: part, to: p.npy}"), right, wrong, "partly-written", phrase)


def test_gaps_travel_with_a_copy(clpipe):
    steps = "{copy: 'part[32:64]', to: 'more[8:40]'}\n          - {save: 'more[8:40]', to: p.npy}"
    pipeline = writes_then("if (g < @) out[g] = 1;", steps).replace("  data:", "  more: {like: part}\n  data:")
    warns(clpipe, pipeline, 64, 50, "partly-written", "its elements 26 to 39")


@pytest.mark.parametrize("first", ["{run: start, args: [t], global: 4}", "{fill: 't[:, 0]', with: 1}"])
def test_a_recurrence_reads_its_own_results(clpipe, first):
    code = """kernel void start(global int* t) { t[get_global_id(0) * 8] = 1; }
              kernel void extend(global int* t, int from) {
                  t += get_global_id(0) * 8;
                  for (int j = from; j < 8; j++) t[j] = t[j - 1] + 1;
              }"""
    rows = with_kernel(code, f"""
        buffers: {{t: {{type: int, shape: [4, 8]}}}}
        steps: [{first}, {{run: extend, args: [t, @], global: 4}}]
        """)
    warns(clpipe, rows, 1, 2, "partly-written", "when j = 2")


def test_a_flat_range_is_named_as_the_cause(clpipe):
    pipeline = writes_then("if (g < 8) out[y * 8 + g] = 1;", "{save: part, to: p.npy}", "global: @")
    warns(clpipe, pipeline, "[8, 8]", 64, "partly-written", "dimension 1, which is always 0", "[width, height]")


def test_launches_that_each_write_a_part_add_up(clpipe):
    code = "kernel void row(global int* out, int r) { out[r * 8 + get_global_id(0)] = r; }"
    rows = with_kernel(code, """
        buffers: {grid: {type: int, shape: [8, 8]}, more: {type: int, shape: 1, init: 1}}
        steps:
          - set: {r: 0}
          - {do: [{run: row, args: [grid, r], global: 8}, {set: {r: r + 1}}], while: "@", max: 8}
          - {save: grid, to: g.npy}
        """)
    warns(clpipe, rows, "r < 8", "r < 7", "partly-written", "its elements 56 to 63")
    validate(clpipe, rows.replace("@", "more[0] > 0")).clean()


@pytest.mark.parametrize("helpers, right, wrong, code, phrase", [
    ("int f(int); int h(int v) { return v ? @ : 0; } int f(int v) { return h(v); }", "v", "f(v - 1)", "recursion",
     "'f' comes to call itself"),
    ("int f(int v)@", "{ return v; }", ";", "undefined-function", "'f' is called, but no source defines it"),
])
def test_what_cannot_build(clpipe, helpers, right, wrong, code, phrase):
    pipeline = launch("out[g] = f(g);", helpers=helpers)
    check_twins(clpipe, pipeline, right, wrong, code, phrase)
    assert clpipe.run(pipeline.replace("@", wrong)).check(2, phrase).codes == [code]


@pytest.mark.parametrize("text, right, wrong, code, phrase", [
    ('printf("%@\\n", 1.5f);', "f", "d", "printf-format", "specifies type 'int'"),
    ('printf("%d %d\\n", g@);', ", l", "", "printf-format", "more '%' conversions"),
    ("out[g] =@1;  // \u00a0", " ", "\u00a0", "invisible-character", "a no-break space (U+00A0)"),
])
def test_warnings_on_the_text(clpipe, text, right, wrong, code, phrase):
    warns(clpipe, launch(text + "\n"), right, wrong, code, phrase)


@pytest.mark.parametrize("code, phrase", [
    ("kernel void k(global int* a) { a[0] = 1 \u2013 2; }", "a dash in place of a minus (U+2013)"),
    ("kernel void k(global int* a) { a\u200b[0] = 1; }", "a zero-width space (U+200B)"),
    ('// For the host.\nR"(\nkernel void k(global int* a) { a[0] = 1; }\n)"', "wrapped in a C++ raw string"),
])
def test_compile_errors_name_their_cause(clpipe, code, phrase):
    pipeline = with_kernel(code, "buffers: {a: {type: int, shape: 1}}\nsteps: [{run: k, args: [a], global: 1}]")
    validate(clpipe, pipeline).check(2, phrase)
    clpipe.run(pipeline).check(2, phrase)


def test_a_space_in_an_option(clpipe):
    check_twins(clpipe, launch("", settings="options: '-I @',"), '"my headers"', "my headers", "bad-build-option",
                "'headers' is not an option")
