"""What `run` and `test` own up to, and what they leave out because the run itself checks it."""

import pytest


@pytest.mark.parametrize("command", ["validate", "run", "test"])
def test_a_kernel_that_was_not_analysed_is_listed_once(clpipe, command):
    clpipe.write("p.yaml", """
        params: {n: 1}
        kernels: [{code: "kernel void k(global int* a) { goto end; end: a[0] = 1; }"}]
        buffers: {a: {type: int, shape: n}}
        steps: [{run: k, args: [a], global: 1}]
        cases: [{matrix: {n: [1, 2]}}]
        """)
    assert clpipe(command, "p.yaml").clean().stderr.count("not checked: the memory accesses of the kernel 'k'") == 1


def test_a_run_does_not_list_what_it_checks_as_it_goes(clpipe):
    pipeline = """
        kernels: [{code: "kernel void k() {}"}]
        buffers: {n: {type: int, shape: 1, init: 4}}
        steps: [{run: k, global: "n[0]"}]
        """
    clpipe.validate(pipeline).clean("not checked: the values that")
    assert "not checked" not in clpipe.run(pipeline).clean().output
    assert "not checked" not in clpipe("test", "p.yaml").clean().output


def test_the_rest_of_a_union_is_listed(clpipe):
    pipeline = """
        kernels:
          - code: "typedef union { char c; int i; } U; kernel void k(global U* b) { b->i = 261; }"
        buffers: {b: {type: U, shape: 1}}
        steps: [{run: k, args: [b], global: 1}, {expect: %s}]
        """
    clpipe.run(pipeline % "b, equals: [{c: 5}]").clean("not checked: the union U in 'b' beyond its first field")
    assert "the union" not in clpipe.run(pipeline % "b.i, equals: 5").check(1, "mismatch").output
