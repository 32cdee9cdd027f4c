"""Images of kind 1d_buffer, alone and over a buffer; depth images; and defines with a condition."""

import pytest
from offline import check_twins, offline, validate

KERNELS = """
kernels:
  - code: |
      kernel void gather(read_only image1d_buffer_t src, global float4* dst) {
        dst[get_global_id(0)] = read_imagef(src, (int)get_global_id(0));
      }
      kernel void paint(write_only image1d_buffer_t dst, float v, global float4* unused) {
        write_imagef(dst, get_global_id(0), v);
      }
      kernel void count(global float* a) { a[get_global_id(0)] = get_global_id(0); }
"""


def shared(steps, buffer="", image=""):
    return KERNELS + f"""
images: {{texels: {{order: rgba, type: float, over: a, {image}}}}}
buffers: {{a: {{type: float, shape: 16, {buffer}}}, out: {{type: float4, shape: 4}}}}
steps: [{steps}]
"""


COUNT = "{id: count, run: count, args: [a], global: 16}"
GATHER = "{run: gather, args: [texels, out], global: 4}"


@pytest.mark.parametrize("options", [[], ["--guard"], ["--check-nan"], ["--sanitize"]])
def test_writes_show_through_both_names(clpipe, options):
    clpipe.run(shared(f"""{COUNT}, {GATHER}, {{expect: "out.y", equals: [1, 5, 9, 13]}},
        {{run: paint, args: [texels, 7, out], global: 2}}, {{expect: a, equals: "i -> if(i < 8, 7, i)"}},
        {{fill: "texels[3, :]", with: 2}}, {{copy: "a[12:16]", to: "texels[0, :]"}},
        {{copy: "texels[2, :]", to: "a[4:8]"}}, {{assert: "a[0] == 2 and texels[1, 1] == 9"}}"""), *options).clean()


@pytest.mark.parametrize("buffer, image", [("init: i -> i", ""), ("", 'init: "x, c -> 4 * x + c"')])
def test_either_has_the_init(clpipe, buffer, image):
    clpipe.write("p.yaml", shared(f'{GATHER}, {{expect: out.x, equals: [0, 4, 8, 12]}}, {{expect: a, equals: i -> i}}',
                                  buffer, image))
    clpipe("test", "p.yaml").clean()


def test_an_image_with_memory_of_its_own_swaps(clpipe):
    clpipe.run(KERNELS + """
images: {p: {order: rgba, type: float, size: 4, kind: 1d_buffer, init: 1}, q: {like: p, init: 2}}
buffers: {out: {type: float4, shape: 4}}
steps: [{swap: [p, q]}, {run: gather, args: [p, out], global: 4}, {expect: out, equals: 2},
        {copy: "q[1:3, :]", to: "p[0:2, :]"}, {copy: p, to: out}, {expect: out.x, equals: [1, 1, 2, 2]}]
""").clean()


def test_the_graph_and_the_total_know_of_the_sharing(clpipe):
    plan = offline(clpipe, "plan", shared(f"{COUNT}, {GATHER}"), "--json").json
    assert [edge["text"] for edge in plan["steps"][1]["edges"]] == ["reads 'a' after it is written"]
    assert plan["memory"]["bytes"] == 128 and plan["memory"]["resources"][0]["over"] == "a"
    check_twins(clpipe, shared(COUNT + ", " + GATHER.replace("}", ", after: [@]}")) + "order: explicit", "count", "",
                "missing-event")


def test_unwritten_data_is_followed_through_the_sharing(clpipe):
    check_twins(clpipe, shared("@" + GATHER), COUNT + ", ", "", "never-written", "'texels' is read before")
    check_twins(clpipe, shared("{run: paint, args: [texels, 7, out], global: 2}, {expect: 'a[0:@]', equals: 7}", "",
                               "size: 2"), 8, 9, "never-written", "element 8")


@pytest.mark.parametrize("buffer, image, right, wrong, phrase", [
    ("init: 0", "size: @", 4, 5, "is 80 bytes, but the buffer 'a' under it has 64"),
    ("init: 0", "kind: @", "1d_buffer", "1d", "'texels' is a 1d image"),
    ("init: 0, access: read_only", "access: @", "read_only", "read_write", "under it is read_only"),
    ("init: 0", "@", "", "init: 1", "both have an `init`")])
def test_an_image_must_suit_its_buffer(clpipe, buffer, image, right, wrong, phrase):
    check_twins(clpipe, shared(GATHER, buffer, image), right, wrong, "image-over-buffer", phrase)


def test_a_launch_that_writes_one_name_and_reads_the_other(clpipe):
    check_twins(clpipe, shared("{run: gather, args: [texels, @], global: 4}", "init: 0"), "out", "a",
                "image-in-place", status=0)


def test_the_width_has_a_limit_of_its_own(clpipe):
    image = "images: {i: {order: r, type: float, size: @, kind: 1d_buffer}}"
    check_twins(clpipe, image, 1000, 1001, "image-size", "allows 1000", image_max_buffer_size=1000)
    validate(clpipe, image.replace("@", "1001")).clean("image_max_buffer_size")


DEPTH = "kernel void probe(read_only image2d_depth_t z, global float* out) { *out = read_imagef(z, (int2)(0)); }"


def test_a_depth_parameter_needs_the_depth_order(clpipe):
    check_twins(clpipe, f"""
        kernels: [{{code: "{DEPTH}"}}]
        images: {{z: {{order: @, type: float, size: [4, 4], init: 1}}}}
        buffers: {{out: {{type: float, shape: 1}}}}
        steps: [{{run: probe, args: [z, out], global: 1}}]
        """, "depth", "r", "image-kind", "image2d_depth_t", extensions="cl_khr_depth_images")


def test_init_declares_both_kinds(clpipe):
    clpipe.write("k.cl", DEPTH + "kernel void layers(image2d_array_depth_t z, write_only image1d_buffer_t line) {}")
    clpipe("init", "k.cl", "--profile", "amd-gfx1010").check(0, "order: depth", "kind: 2d_array", "kind: 1d_buffer")


@pytest.mark.parametrize("n, wanted", [(1, 0), (9, 9)])
def test_a_define_with_a_condition(clpipe, n, wanted):
    clpipe.run("""
        params: {n: 0}
        kernels:
          - defines: {BIG: {when: n > 8}, N: {when: n > 8, text: "${n}"}}
            code: |
              #if defined(BIG) != defined(N)
              #error
              #elif !BIG
              #define N 0
              #endif
              kernel void f(global int* a) { *a = N; }
        buffers: {a: {type: int, shape: 1}}
        steps: [{run: f, args: [a], global: 1}, {print: "a[0]"}]
        """, "--set", f"n={n}").clean(f"a[0] = {wanted}")
