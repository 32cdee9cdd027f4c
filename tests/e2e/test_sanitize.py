"""--sanitize: each kind of finding at its line, and silence on correct kernels."""

import shutil

import pytest

needs_oclgrind = pytest.mark.skipif(not shutil.which("oclgrind"), reason="Oclgrind is not installed")

KERNELS = """\
int fetch(global const int* from, int at) { return from[at]; }
kernel void gather(global const int* index, global const int* src, global int* dst) {
    dst[get_global_id(0)] = fetch(src, index[get_global_id(0)]);
}
kernel void scatter(global const int* index, global int* dst) {
    dst[index[get_global_id(0)]] = get_global_id(0);
}
kernel void reverse(global int* a, local int* tile, int waiting) {
    tile[get_local_id(0)] = a[get_local_id(0)];
    if (get_local_id(0) < waiting) barrier(CLK_LOCAL_MEM_FENCE);
    a[get_local_id(0)] = tile[7 - get_local_id(0)];
}
kernel void look_up(global int* a) {
    int table[4] = {a[0] + 1, a[0] + 2, a[0] + 3, a[0] + 4};
    a[get_global_id(0)] = table[a[get_global_id(0)]];
}
kernel void shifted(global char* bytes, global const int* index) { *(global int*)(bytes + index[1]) = 1; }
typedef struct { char tag; float3 pos; } Point;
kernel void place(global Point* points, global float3* ends) {
    Point p;
    p.tag = 1;
    p.pos = (float3)(get_global_id(0), 2, 3);
    points[get_global_id(0)] = p;
    ends[get_global_id(0)] = 2 * p.pos;
}
"""


def write(clpipe, steps, index="i -> i", more=""):
    clpipe.write("my kernels.cl", KERNELS)
    clpipe.write("p.yaml", f"""\
params: {{k: 0}}
kernels: [my kernels.cl]
buffers:
  index: {{type: int, shape: 8, init: {index}}}
  a: {{type: int, shape: 8, init: 1}}
  b: {{type: int, shape: 8}}
  c: {{type: int, shape: 8}}
  wide: {{type: int, shape: 2048, init: 3}}
  points: {{type: Point, shape: 8}}
  ends: {{type: float3, shape: 8}}
steps: [{steps}]
{more}""")


def sanitize(clpipe, steps, *options, **parts):
    write(clpipe, steps, **parts)
    return clpipe("run", "p.yaml", "--sanitize", *options)


GATHER = "{id: pick, run: gather, args: [index, a, b], global: 8}"
SCATTER = "{run: scatter, args: [index, b], global: 8}"


@needs_oclgrind
@pytest.mark.parametrize("index, phrase", [
    ("i -> 2 * i", "work-item 4 reads a[8] out of bounds: 'a' has 8 elements"),
    ("i -> i - 4", "work-item 0 reads a[-4] out of bounds"),
])
def test_a_stray_read_is_one_finding_at_the_helper_function(clpipe, index, phrase):
    result = sanitize(clpipe, GATHER, index=index)
    result.check(1, phrase, "my kernels.cl:1:", "in step 'pick'", "p.yaml:11:", "first of 4")
    assert result.codes == ["sanitizer-bounds"]


@needs_oclgrind
def test_a_finding_gives_the_pass_and_the_name_after_a_swap(clpipe):
    loop = f"{{for: t in range(3), do: [{{fill: index, with: i -> i + t}}, {SCATTER}, swap: [b, c]]}}"
    sanitize(clpipe, loop).check(1, "writes b[8]", "(t=1)", "2 launches", "up to t=2", "first of 3")


@needs_oclgrind
def test_an_overrun_of_a_private_array(clpipe):
    result = sanitize(clpipe, "{run: look_up, args: [index], global: 1, offset: 4}")
    result.check(1, "work-item 4 reads the private memory 'table'", "index 4 in an array of 4", "my kernels.cl:15:")
    assert result.codes == ["sanitizer-bounds"] and "first of" not in result.output


@needs_oclgrind
def test_a_race_in_a_buffer(clpipe):
    result = sanitize(clpipe, SCATTER, index="5")
    assert result.check(1, "data race on b[5]", "my kernels.cl:6:").codes == ["sanitizer-race"]


@needs_oclgrind
@pytest.mark.parametrize("waiting, code, phrases", [
    (0, "sanitizer-race", ["local memory 'tile'", "my kernels.cl:9:", "my kernels.cl:11:"]),
    (4, "sanitizer-divergence", ["my kernels.cl:10:", "4 out of 8"]),
])
def test_a_missing_barrier(clpipe, waiting, code, phrases):
    result = sanitize(clpipe, f"{{run: reverse, args: [a, local(8), {waiting}], global: 8, local: 8}}")
    assert result.check(1, *phrases).codes.count(code) == 1


@needs_oclgrind
def test_reading_the_part_that_nothing_wrote(clpipe):
    steps = "{run: scatter, args: [index, b], global: 7}, {run: gather, args: [index, b, c], global: 8}"
    write(clpipe, steps)
    for command in ("run", "test"):
        clpipe(command, "p.yaml", "--sanitize").check(1, "sanitizer-uninitialized", "value to c[7]")


@needs_oclgrind
@pytest.mark.parametrize("step", ['{fill: "b[1:8]", with: 5}', '{copy: "a[0:7]", to: "b[1:8]"}'])
def test_writing_a_slice_initialises_just_that_slice(clpipe, step):
    result = sanitize(clpipe, step + ", {run: gather, args: [index, b, c], global: 8}")
    assert "first of" not in result.check(1, "uninitialised value to c[0]").output


@needs_oclgrind
def test_no_case_inherits_the_state_of_an_earlier_one(clpipe):
    clpipe.write("my kernels.cl", KERNELS)
    clpipe.write("p.yaml", """
        params: {n: 1, missed: 0}
        kernels: [my kernels.cl]
        buffers:
          index: {type: int, shape: n, init: i -> i}
          a: {like: index}
          b: {like: index}
        steps:
          - {run: scatter, args: [index, a], global: n - missed}
          - {run: gather, args: [index, a, b], global: n}
        cases: [matrix: {n: [2, 64, 8], missed: [0, 1]}]
        """)
    cases = clpipe("test", "p.yaml", "--sanitize", "--json").json["cases"]
    assert [case["outcome"] for case in cases] == ["passed", "failed"] * 3


@needs_oclgrind
def test_any_other_fault_is_passed_on(clpipe):
    result = sanitize(clpipe, "{run: shifted, args: [reinterpret(a), index], global: 1}")
    assert result.check(1, "not aligned", "my kernels.cl:17:").codes == ["sanitizer-finding"]


@needs_oclgrind
def test_fills_copies_slices_and_padding_raise_no_alarm(clpipe):
    sanitize(clpipe, ", ".join([
        GATHER,
        "{copy: b, to: c}",
        '{fill: "c[2:4]", with: 7}',
        "{run: gather, args: [index, c, b], global: 8}",
        '{run: gather, args: [index, "wide[1024:2048]", c], global: 8}',
        "{run: reverse, args: [b, local(8), 8], global: 8, local: 8}",
        "{run: place, args: [points, ends], global: 8}",
        "{expect: b, equals: [1, 1, 1, 1, 7, 7, 1, 1]}",
        "{expect: c, equals: 3}",
    ])).clean("Oclgrind")


@needs_oclgrind
def test_images_and_mixed_vector_widths_raise_no_alarm(clpipe):
    clpipe.run("""
        kernels:
          - code: |
              kernel void paint(global float3* colours, write_only image2d_t dst) {
                int2 at = (int2)(get_global_id(0), get_global_id(1));
                write_imagef(dst, at, (float4)(colours[at.x], 1));
              }
              kernel void grey(read_only image2d_t src, global float* dst) {
                int2 at = (int2)(get_global_id(0), get_global_id(1));
                dst[at.y * 8 + at.x] = dot(read_imagef(src, at).xyz, (float3)(1));
              }
        images:
          a: {order: rgba, type: float, size: [8, 8]}
          b: {like: a}
        buffers:
          colours: {type: float3, shape: 8, init: 2, access: read_only}
          sums: {type: float, shape: 64}
        steps:
          - {fill: "colours[2:3]", with: 2}
          - {run: paint, args: [colours, a], global: [8, 8]}
          - {run: grey, args: [a, sums], global: [8, 8]}
          - {copy: a, to: b}
          - {fill: "b[2:4, 2:4, 0:4]", with: 2}
          - {run: grey, args: [b, sums], global: [8, 8]}
          - {expect: sums, equals: 6}
        """, "--sanitize").clean("not checked: uninitialised values")


@needs_oclgrind
def test_json_and_allow(clpipe):
    [finding] = sanitize(clpipe, SCATTER, "--json", index="5").json["diagnostics"]
    assert (finding["code"], finding["location"]["line"]) == ("sanitizer-race", 6)
    sanitize(clpipe, SCATTER, "--allow", "sanitizer-race", index="5").clean()


@needs_oclgrind
def test_each_case_of_a_suite_has_only_its_own_findings(clpipe):
    write(clpipe, GATHER, index="i -> i + k", more="cases: [matrix: {k: [1, 0, 2]}]")
    cases = clpipe("test", "p.yaml", "--sanitize", "--json").check(1).json["cases"]
    assert [case["outcome"] for case in cases] == ["failed", "passed", "failed"]


def test_without_oclgrind_it_says_what_to_install(clpipe):
    write(clpipe, GATHER)
    for command in ("run", "test"):
        result = clpipe(command, "p.yaml", "--sanitize", env={"CLPIPE_OCLGRIND": "absent.so"})
        result.check(4, "no-sanitizer", "apt install oclgrind")


# The tests below put one body into this kernel. `in[i]` is i, and nothing has written `out` or `spare`.
PRELUDE = """\
typedef struct { char tag; float3 pos; } Point;
typedef struct { char c; int n; } Padded;
typedef struct { Padded pair[2]; } Nested;
typedef struct { int found; float t; } Hit;
typedef union { char c; float4 v; } Either;
constant float weights[4] = {1, 2, 3, 4};
inline float twice(float x) { return 2 * x; }
static inline float thrice(float x) { return 3 * x; }
Point point(float x) { Point p; p.tag = 1; p.pos = (float3)(x, 2, 3); return p; }
float first(Point p) { return p.pos.x; }
void set(float* to, float x) { *to = x; }
float maybe(int use, float x) { return use ? x : 0; }
kernel void k(global const float* in, global float* out, global float* spare, global int* count, int n) {
    int i = get_global_id(0), l = get_local_id(0);
"""


def run_body(clpipe, body, *options, equals=None, sizes="global: 16, local: 8", keys="", env=None):
    clpipe.write("k.cl", PRELUDE + body + "\n}\n")
    expect = f'- {{expect: out, equals: "i -> {equals}"}}' if equals else ""
    return clpipe.run(f"""
        kernels: [{{source: k.cl, {keys}}}]
        buffers:
          in: {{type: float, shape: 64, init: i -> i}}
          out: {{type: float, shape: 16}}
          spare: {{type: float, shape: 256}}
          count: {{type: int, shape: 1, init: 0}}
        steps:
          - {{run: k, args: [in, out, spare, count, 4], {sizes}}}
          {expect}
        """, "--sanitize", *options, env=env)


CORRECT = {
    "divmod": ("i // 4 * 10 + i % 4", """
        out[i] = i / n * 10 + i % n;"""),
    "rotate": ("32 * i", """
        uint v = in[i]; out[i] = (v << 5) | (v >> 27);"""),
    "switch": ("[5, 9, 7, 7][i % 4]", """
        int v; switch (i & 3) { case 0: v = 5; break; case 1: v = 9; break; default: v = 7; }
        out[i] = v;"""),
    "lanes": ("4 * i + 6", """
        float4 v; v.x = i; v.y = v.x + 1; v.z = v.y + 1; v.w = v.z + 1; out[i] = dot(v, (float4)1);"""),
    "two lanes": ("2 * i + 2", """
        float4 v; v.x = i; v.y = 1; v *= 2; out[i] = v.x + v.y;"""),
    "swap lanes": ("4 * i + 1", """
        float4 v = vload4(i, in); v.xy = v.yx; v = v.wzyx; out[i] = v.w;"""),
    "vec3 local": ("(i ^ 1) + 2", """
        local float3 t[8]; t[l] = (float3)(i, 1, 2); barrier(CLK_LOCAL_MEM_FENCE);
        out[i] = t[l ^ 1].x + t[l].z;"""),
    "vec3 lanes": ("i + 3", """
        global float3* p = (global float3*)spare; p[i].x = i; p[i].y = 1; p[i].z = 2; float3 v = p[i];
        out[i] = v.x + v.y + v.z;"""),
    "set xyz": ("12 * i + 7", """
        float4 v = vload4(i, in); v.xyz = v.xyz * 2; out[i] = v.z + v.w;"""),
    "own lanes": ("i", """
        global float* s = spare; global float4* p = (global float4*)s; if (i & 1) p[i / 2].x = i;
        else p[i / 2].y = i; out[i] = i;"""),
    "shuffle": ("8 * i + 4", """
        float4 v = vload4(i, in);
        out[i] = shuffle(v, (uint4)(3, 2, 1, 0)).x + shuffle2(v, v, (uint2)(5, 0)).x;"""),
    "padded": ("i", """
        global Padded* p = (global Padded*)spare; Padded a; a.c = 1; a.n = i; p[i] = a;
        out[i] = p[i].n;"""),
    "zeroed": ("i + 2", """
        float a[20] = {0}; Point p = {0}; Hit h = {.t = 2}; a[i] = i;
        out[i] = a[i] + a[19] + p.pos.y + h.t;"""),
    "helpers": ("5 * i", """
        float x, y; set(&x, i); out[i] = twice(x) + thrice(x) + maybe(0, y);"""),
    "tables": ("103", """
        const int t[4] = {4, 3, 2, 1}; out[i] = t[i & 3] + weights[i & 3] + "abc"[1];"""),
    "flat": ("i", """
        float m[2][8]; float* p = &m[0][0]; for (float* q = p; q != &m[1][8]; ++q) *q = q - p;
        out[i] = p[i];"""),
    "reduce": ("28 + i // 8 * 64", """
        local float t[8]; t[l] = in[i]; for (int s = 4; s; s /= 2) { barrier(CLK_LOCAL_MEM_FENCE);
        if (l < s) t[l] += t[l + s]; } barrier(CLK_LOCAL_MEM_FENCE); out[i] = t[0];"""),
    "global fence": ("i ^ 1", """
        spare[i] = i; barrier(CLK_GLOBAL_MEM_FENCE); out[i] = spare[i ^ 1];"""),
    "atomics": ("8", """
        local int c; if (l == 0) c = 0; barrier(CLK_LOCAL_MEM_FENCE); atomic_inc(&c);
        atomic_max(count, i); barrier(CLK_LOCAL_MEM_FENCE); out[i] = c;"""),
    "async": ("2 * i", """
        local float t[8]; event_t e = async_work_group_copy(t, in + i - l, 8, 0);
        wait_group_events(1, &e); t[l] *= 2; barrier(CLK_LOCAL_MEM_FENCE);
        e = async_work_group_copy(out + i - l, t, 8, 0); wait_group_events(1, &e);"""),
    "async in place": ("i ^ 1", """
        local float t[8]; out[i] = i; barrier(CLK_GLOBAL_MEM_FENCE);
        event_t e = async_work_group_copy(t, out + i - l, 8, 0); wait_group_events(1, &e);
        out[i] = t[l ^ 1];"""),
    "half": ("5 * i", """
        global half* h = (global half*)spare; vstore_half4(vload4(i, in), i, h);
        vstorea_half3((float3)i, i + 16, h); out[i] = vload_half(4 * i, h) + vloada_half3(i + 16, h).z;"""),
    "printf": ("i", r"""
        if (i == 0) printf("%s %d %v2hlf\n", "at", i, (float2)1); out[i] = i;"""),
}


@needs_oclgrind
@pytest.mark.parametrize("name", CORRECT)
def test_a_correct_kernel_is_checked_and_passes(clpipe, name):
    equals, body = CORRECT[name]
    assert "not checked" not in run_body(clpipe, body, equals=equals).clean("1 check").output


DOUBTED = {
    "sixteen": ("i + 11", """
        float16 v = vload16(0, in); float8 h = v.hi; out[i] = h.s3 + i;""", "uses float16"),
    "xchg": ("i", """
        local int c[8]; atomic_xchg(&c[l], i); out[i] = c[l];""", "uses atomic_xchg"),
    "async strided": ("i % 8 * 2", """
        local float t[8]; event_t e = async_work_group_strided_copy(t, in, 8, 2, 0);
        wait_group_events(1, &e); prefetch(in, 4); out[i] = t[l];""", "uses async_work_group_strided_copy"),
    "fract global": ("i + 0.5", """
        global float4* p = (global float4*)spare + i; float4 f = fract((float4)(i + 0.5f), p);
        out[i] = f.w + p->w;""", "uses fract"),
    "struct": ("i", """
        global Point* p = (global Point*)spare; p[i] = point(i); out[i] = first(p[i]);""", "copied at k.cl:"),
    "nested": ("i", """
        local Nested t[8]; Nested a; for (int j = 0; j < 2; ++j) { a.pair[j].c = j; a.pair[j].n = i; }
        t[l] = a; out[i] = t[l].pair[1].n;""", "padding"),
    "unset member": ("i * (i % 2)", """
        global Hit* p = (global Hit*)spare; Hit h; h.found = i & 1; if (h.found) h.t = i; p[i] = h;
        out[i] = p[i].found ? p[i].t : 0;""", "unused members"),
    "union": ("i", """
        local Either t[8]; Either e; e.c = i; t[l] = e; out[i] = t[l].c;""", "padding"),
    "cas": ("i", """
        volatile global int* p = count; int old; do old = *p;
        while (atomic_cmpxchg(p, old, as_int(as_float(old) + 1)) != old); out[i] = i;""", "compare-and-swap"),
}


@needs_oclgrind
@pytest.mark.parametrize("name", DOUBTED)
def test_what_oclgrind_logs_for_a_correct_kernel_is_listed_as_not_checked(clpipe, name):
    equals, body, phrase = DOUBTED[name]
    run_body(clpipe, body, equals=equals).clean("1 check", "not checked", phrase)


# With the check for uninitialised values on, Oclgrind crashes on the first and gives up on the others.
RETRIED = {
    "concat": ("i", """
        float2 a = i; float4 w = (float4)(a, a); out[i] = w.w;"""),
    "sincos": ("1", """
        float c; out[i] = sincos(0.0f * i, &c) + c;"""),
    "fract": ("i + 4", """
        float w; int e; out[i] = fract(i + 0.5f, &w) + w + frexp(4.0f, &e) + e;"""),
}


@needs_oclgrind
@pytest.mark.parametrize("name", RETRIED)
def test_a_case_that_breaks_the_check_for_uninitialised_values_runs_again_without(clpipe, name):
    equals, body = RETRIED[name]
    run_body(clpipe, body, equals=equals).clean("1 check", "not checked: uninitialised values")
    clpipe("test", "p.yaml", "--sanitize", env={"OCLGRIND_UNINITIALIZED": "1"}).clean("uninitialised values")


@needs_oclgrind
@pytest.mark.parametrize("command", ["run", "test"])
def test_the_second_run_keeps_what_the_first_found_with_that_check(clpipe, command):
    clpipe.write("p.yaml", """
        kernels:
          - code: "kernel void leak(global int* a) { local int t[4]; a[0] = t[get_local_id(0)]; }"
          - code: "kernel void join(global float2* a, global float4* b) { b[0] = (float4)(a[0], a[1]); }"
        buffers:
          word: {type: int, shape: 1}
          halves: {type: float2, shape: 2, init: 1}
          whole: {type: float4, shape: 1}
        steps:
          - {run: leak, args: [word], global: 1}
          - {run: join, args: [halves, whole], global: 1}
        """)
    result = clpipe(command, "p.yaml", "--sanitize").check(1, "not checked: uninitialised values")
    assert result.codes == ["unset-local-memory", "sanitizer-uninitialized"]


@needs_oclgrind
def test_the_second_run_still_finds_other_faults(clpipe):
    result = run_body(clpipe, "float2 a = i; float4 w = (float4)(a, a); out[n * i + count[0]] = w.w;")
    assert result.check(1, "writes out[16]", "not checked: uninitialised").codes == ["sanitizer-bounds"]


@needs_oclgrind
@pytest.mark.parametrize("body, phrase", [
    ("float a[4], b[4]; a[0] = 1; b[count[0] + i] = a[0];", "writes the private memory 'b' out of bounds: index 4"),
    ("Nested s[2]; s[count[0]].pair[count[0] + i].n += 1;", "the private memory 's' out of bounds: index 2"),
    ("float a[2][4] = {0}; out[i] = 1 + a[0][count[0] + i % 5];", "reads the private memory 'a' out of bounds"),
    ("float a[4]; set(a + count[0] + i, 1);", "writes the private memory 'to'"),
    ("local float a[8], b[4]; a[l] = 1; b[l + count[0]] = a[l];", "writes the local memory 'b' out of bounds"),
    ("local int a[8], b[4]; a[l] = 1; atom_xchg(&b[l + count[0]], 1);", "the local memory 'b' out of bounds"),
    ("out[i] = weights[count[0] + i];", "reads the constant memory 'weights' out of bounds: index 4"),
    ("out[(1L << 58) + count[0]] = 1;", "writes the global memory 'out' out of bounds"),
    ("global float* p = n ? 0 : out; p[i] = 1;", "writes through a null pointer"),
    ("local float a[8], b[8]; a[l] = 1; b[0] = l * a[l];", "data race on the local memory 'b'"),
    ("float sum; for (int j = 0; j < n; ++j) sum += j; out[i] = sum;", "uninitialised value to out[0]"),
    ("Hit h; h.found = 1; local Hit t[8]; t[l] = h; out[i] = t[l].t;", "uninitialised value to out[0]"),
    ("local float t[8]; if (l < n) t[l] = 1; out[i] = t[l] > 0 ? in[0] : in[1];", "in a branch"),
    ("atomic_inc(count); out[i] = *count;", "data race on count[0]"),
    ("local float t[8]; event_t e = async_work_group_copy(t, in + 60 + *count, 8, 0); wait_group_events(1, &e);",
     "an asynchronous copy reads in[64] out of bounds"),
])
def test_a_fault_is_found_and_its_memory_named(clpipe, body, phrase):
    run_body(clpipe, body).check(1, "error[sanitizer-", phrase)


@needs_oclgrind
def test_a_race_names_a_program_scope_variable(clpipe):
    result = run_body(clpipe, "static global int calls; calls += i;", "--allow", "language-version", keys="std: CL2.0")
    result.check(1, "data race on the program-scope memory 'calls'")


@needs_oclgrind
def test_copying_a_struct_that_nothing_wrote_from_a_buffer(clpipe):
    clpipe.run("""
        kernels:
          - code: |
              typedef struct { int a, b, c; } Triple;
              kernel void k(global const Triple* from, global Triple* to) { to[0] = from[to[0].a]; }
        buffers: {from: {type: Triple, shape: 2}, to: {type: Triple, shape: 1, init: 1}}
        steps: [{fill: "from[0:1]", with: 1}, {run: k, args: [from, to], global: 1}]
        """, "--sanitize").check(1, "copies an uninitialised value from from[1]")


IMAGES = """
    kernels:
      - code: |
          kernel void paint(write_only image2d_t one, write_only image2d_t two, int down, int step) {
            int2 at = (int2)(get_global_id(0), get_global_id(1));
            if (at.x < get_image_width(one)) write_imagef(one, at, (float4)(get_image_height(one)));
            write_imagef(two, at * step + (int2)(0, down), (float4)(at.x));
          }
    images:
      left: {order: rgba, type: float, size: [4, 2]}
      right: {like: left}
    steps: [{run: paint, args: [left, right, %s], global: [4, 2]}]
    """


@needs_oclgrind
def test_a_finding_names_the_image(clpipe):
    clpipe.run(IMAGES % "1, 1", "--sanitize").check(1, "work-item (0, 1) writes the image 'right' out of bounds")
    clpipe.run(IMAGES % "0, 0", "--sanitize").check(1, "data race on the image 'right'", "each pixel")
    clpipe.run(IMAGES % "0, 1", "--sanitize").clean()


@needs_oclgrind
@pytest.mark.parametrize("body, sizes, phrases", [
    ("spare[i] = i; barrier(CLK_LOCAL_MEM_FENCE); out[i] = spare[i ^ 1];", "global: 16, local: 8",
     ["one work-group", "CLK_GLOBAL_MEM_FENCE"]),
    ("local int t[8]; t[l] = i; barrier(CLK_GLOBAL_MEM_FENCE); out[i] = t[l ^ 1];", "global: 16, local: 8",
     ["one work-group", "CLK_LOCAL_MEM_FENCE"]),
    ("spare[i] = i; barrier(CLK_GLOBAL_MEM_FENCE); out[i] = spare[i ^ 8];", "global: 16, local: 8",
     ["different work-groups"]),
    # The first race is inside a group, but a barrier would leave the later ones.
    ("spare[i] = i; out[i] = spare[(i + 1) % 16];", "global: 16, local: 8", ["different work-groups"]),
    ("if (i == 7 || i == 8) out[0] = i;", "global: 8, local: 4, offset: 6",
     ["one work-group", "work-item 7", "work-item 8"]),
    ("out[0] = i;", "global: 2", ["different work-groups", "no `local`"]),
])
def test_the_cure_for_a_race_depends_on_the_groups(clpipe, body, sizes, phrases):
    result = run_body(clpipe, body, "--allow", "data-race", sizes=sizes).check(1, *phrases)
    assert result.codes == ["sanitizer-race"]
    assert ("put barrier(" in result.output) == ("one work-group" in phrases)


@needs_oclgrind
def test_a_finding_comes_before_the_wrong_result(clpipe):
    result = run_body(clpipe, "out[i] = i; out[count[0]] = i + 1;", equals="i")
    assert result.check(1).codes[0] == "sanitizer-race" and result.codes[-1] == "mismatch"


@needs_oclgrind
def test_a_finding_outlives_a_later_timeout(clpipe):
    clpipe.run("""
        kernels:
          - code: |
              kernel void clash(global int* a) { a[0] = get_global_id(0); }
              kernel void spin(volatile global int* a) { while (a[1]) {} }
        buffers: {a: {type: int, shape: 2, init: 1}}
        steps: [{run: clash, args: [a], global: 2}, {run: spin, args: [a], global: 1}]
        """, "--sanitize", "--timeout", "5").check(3, "error[sanitizer-race]", "error[timeout]")


@needs_oclgrind
def test_an_allowed_finding_does_not_hide_that_its_echoes_are_dropped(clpipe):
    result = run_body(clpipe, "out[i] = in[count[0] + 60 + i];", "--allow", "sanitizer-bounds")
    result.clean("not checked: uninitialised values, after the first finding")


@needs_oclgrind
@pytest.mark.parametrize("variable, value, body, phrase", [
    ("OCLGRIND_DATA_RACES", "0", "out[0] = i;", "not checked: data races"),
    ("OCLGRIND_UNINITIALIZED", "no", "out[i] = spare[i + 16];", "not checked: uninitialised values"),
    ("OCLGRIND_QUICK", "1", "out[i / 4 == 1 ? count[0] + 99 : i] = 1;", "not checked: all but the first and last"),
])
def test_a_check_that_the_environment_turns_off_is_listed(clpipe, variable, value, body, phrase):
    body = "spare[i] = 0; " + body
    sizes = "global: 16, local: 4, allow: [data-race]"
    run_body(clpipe, body, sizes=sizes).check(1, "error[sanitizer-")
    run_body(clpipe, body, sizes=sizes, env={variable: value}).clean(phrase, variable)


@needs_oclgrind
@pytest.mark.parametrize("options", [[], ["--allow", "sanitizer-failed"]])
def test_a_launch_that_oclgrind_abandons_ends_the_run(clpipe, options):
    result = run_body(clpipe, "if (i == n) __builtin_trap(); out[i] = i;", *options, equals="i")
    assert result.check(3, "trap").codes == ["sanitizer-failed"]


@needs_oclgrind
def test_opencl_c_3_and_sizes_beyond_oclgrinds_defaults(clpipe):
    run_body(clpipe, "out[i] = sqrt((double)i * i);", equals="i", keys="std: CL3.0").clean()
    run_body(clpipe, "local float t[30000]; t[l] = i; out[i] = t[l];", equals="i").clean()
    run_body(clpipe, "if (i < 16) out[i] = i;", equals="i", sizes="global: 2048, local: 2048").clean()


@needs_oclgrind
@pytest.mark.parametrize("body, keys", [
    ("out[i] = i;", "std: CL2.0"),
    ("out[i] = i;", "options: -cl-nv-verbose"),
    ("out[i] = __builtin_popcount(i);", ""),
    ("local float t[1 << 23]; t[l] = i; out[i] = t[l];", ""),
])
def test_what_oclgrind_lacks_is_not_the_users_mistake(clpipe, body, keys):
    assert run_body(clpipe, body, keys=keys).check(3, "Oclgrind cannot").codes == ["sanitizer-failed"]


@needs_oclgrind
def test_a_source_that_no_compiler_takes_is_still_the_users_mistake(clpipe):
    assert run_body(clpipe, "out[i] = absent;").check(2).codes == ["compile-error"]
