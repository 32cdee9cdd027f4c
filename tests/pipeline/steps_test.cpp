#include <fmt/core.h>

#include "base/overloaded.hpp"
#include "pipeline/walk.hpp"
#include "support/resolved.hpp"
#include "support/scratch.hpp"

using namespace clpipe;

namespace {

const std::string declarations = R"(kernels:
  - code: |
      kernel void k(global int* p, uchar v) { p[0] = v; }
      typedef struct { char x, y; } Pair;
      kernel void paired(Pair p) {}
      kernel void wide(global float4* p, local int* tile) {}
      __attribute__((reqd_work_group_size(8, 1, 1))) kernel void fixed() {}
buffers: {a: {type: int, shape: [4, 4]}, b: {type: int, shape: 8}, f: {type: float, shape: 16}}
images: {m: {order: rg, type: float, size: [4, 2]}}
samplers: {s: {filter: nearest}}
)";

/// Writes down a dry walk. An uncertain command has a question mark.
class Tracer final : public Visitor {
public:
    explicit Tracer(const Pipeline& pipeline) : pipeline_(pipeline) {}

    void issue(const Command& command, WalkState& /*state*/) override {
        const std::string text =
            std::visit(Overloaded{
                           [&](const Launch& launch) {
                               return launch_text(launch) + (command.repeated ? " again" : "");
                           },
                           [&](const Fill& fill) { return "fill " + to_string(fill.target, pipeline_); },
                           [](const Copy&) { return std::string("copy"); },
                           [](const Print& print) { return print.text; },
                           [](const auto&) { return std::string(); },
                       },
                       command.work);
        if (!text.empty()) trace += text + (command.certain ? "; " : "?; ");
    }
    std::optional<HostArray> read(const Command& /*command*/, WalkState& /*state*/) override {
        return std::nullopt;
    }
    void failed(const Diagnostic& diagnostic, const Step& /*step*/, WalkState& /*state*/) override {
        note(diagnostic);
    }
    void note(const Diagnostic& diagnostic) {
        trace += test::code_of(diagnostic) + ": " + diagnostic.message;
        if (!diagnostic.remarks.empty() && diagnostic.remarks[0].message.starts_with("at "))
            trace += " " + diagnostic.remarks[0].message;
        trace += "; ";
    }

    std::string trace;

private:
    std::string launch_text(const Launch& launch) const {
        std::string text = "run";
        for (const Argument& argument : launch.arguments) {
            if (!argument.known)
                text += " ?";
            else if (argument.kind == Binding::Kind::memory)
                text += " " + pipeline_.resources[argument.memory.resource].name.text;
            else if (argument.kind == Binding::Kind::value)
                text += fmt::format(" {}", static_cast<int>(argument.value[0]));
            else
                text += fmt::format(" {} bytes", argument.local_bytes);
        }
        return text + " over " +
               (launch.global_known ? to_string(launch.range.global, launch.range.dimensions) : "?");
    }

    const Pipeline& pipeline_;
};

/// The errors of resolving, or else the commands and errors of walking.
std::string outcome(const std::string& steps, const std::string& more = "") {
    const test::Resolved resolved(declarations + more + "steps: [" + steps + "]");
    Tracer tracer(resolved.pipeline());
    for (const Diagnostic& each : resolved.diagnostics.all()) tracer.note(each);
    if (tracer.trace.empty()) walk(resolved.pipeline(), tracer);
    return tracer.trace.substr(0, tracer.trace.size() - 2);
}

using Outcomes = std::vector<std::pair<std::string, std::string>>;

void check_outcomes(const Outcomes& cases, const std::string& more = "") {
    for (const auto& [steps, wanted] : cases) CHECK(outcome(steps, more) == wanted);
}

}  // namespace

TEST_CASE("arguments bind by name or by position") {
    check_outcomes({
        {"{run: k, args: {v: 3, p: a}, global: 4}", "run a 3 over 4"},
        {"{run: k, args: [reinterpret(f), reinterpret(char(-1))], global: 4}", "run f 255 over 4"},
        {"{run: k, args: [f, 1], global: 4, allow: element-type}", "run f 1 over 4"},
        {"{run: wide, args: [f, local(5)], global: 1}", "run f 20 bytes over 1"},
        {"{run: paired, args: [{x: 1, y: 2}], global: 1}", "run 1 over 1"},
        {"{run: paired, args: [{y: 2}], global: 1}",
         "unbound-field: this Pair has no value for 'x'; run ? over 1"},
        {"{run: kk, global: 1}", "unknown-kernel: there is no kernel 'kk'"},
        {"{run: k, args: [a], global: 1}", "unbound-argument: k gets no argument for 'v'"},
        {"{run: k, args: [a, 1, 2], global: 1}", "unknown-argument: k takes 2 arguments, but this gives 3"},
        {"{run: k, args: {p: a, w: 1}, global: 1}", "unknown-argument: k has no parameter 'w'"},
        {"{run: k, args: [1, a], global: 1}",
         "argument-kind: 'p' takes a buffer, but this is a value; argument-kind: 'v' takes a value, but 'a' "
         "is a buffer"},
        {"{run: wide, args: [m, s], global: 1}",
         "argument-kind: 'p' takes a buffer, but 'm' is an image; argument-kind: 'tile' takes a size of "
         "local memory, but 's' is a sampler"},
        {"{run: k, args: [f, 1], global: 1}", "element-type: 'f' holds float, but 'p' points to int"},
        {"{run: k, args: [a, reinterpret(int(1))], global: 1}",
         "argument-size: int is 4 bytes, but 'v' takes 1"},
        {"{run: k, args: ['a[0:2, 0:2]', 300], global: 1}",
         "slice-argument: a[0:2, 0:2] has gaps between its rows, and an argument cannot; "
         "value-does-not-fit: 300 does not fit in uchar; run ? ? over 1"},
        {"{if: false, run: k, args: [f, 1 // 0], global: 1}, {print: 1}", "1 = 1"},
    });
}

TEST_CASE("equal kernel names are told apart by their entry's name") {
    const auto errors = [](const std::string& kernel) {
        return test::summary(
            test::Resolved(
                "kernels: [{name: x, code: 'kernel void k() {}'}, {name: y, code: 'kernel void k() {}'}]\n"
                "steps: [{run: " +
                kernel + ", global: 1}]")
                .diagnostics);
    };
    CHECK(errors("k") == "2:15 ambiguous-kernel: 2 sources have a kernel 'k'\n");
    CHECK(errors("y.k").empty());
}

TEST_CASE("a range is exact, in groups, or rounded up") {
    check_outcomes({
        {"{run: fixed, cover: 9}, {run: fixed, groups: 3}", "run over 16; run over 24"},
        {"{run: k, args: [a, 1], cover: [5, 7], local: [4, 2]}", "run a 1 over [8, 8]"},
        {"{run: k, args: ['a[0:0]', 1], global: 0}, {print: 1}", "1 = 1"},
        {"{run: fixed, groups: 1 << 62}",
         "range-overflow: `groups` of 4611686018427387904 with `local` of 8 is more work-items than 64 bits "
         "can count"},
        {"{run: k, args: [a, 1], groups: 2}", "missing-local: `groups` needs the size of a group"},
        {"{run: k, args: [a, 1], global: [4, 4], local: 2}",
         "range-dimensions: `local` has 1 dimension, but `global` has 2"},
        {"{run: k, args: [a, 1], global: -1}", "invalid-size: `global` is -1, but the least is 0"},
    });
}

TEST_CASE("data steps check their operands") {
    check_outcomes({
        {"{copy: 'a[0:2, :]', to: b}, {copy: m, to: f}, {fill: 'm[0:1, 1:3, :]', with: 0}",
         "copy; copy; fill m[0:1, 1:3, 0:2]"},
        {"{copy: a, to: b}", "copy-size: 'a' is int[4, 4] (64 bytes), but 'b' is int[8] (32 bytes)"},
        {"{copy: a, to: f}", "copy-type: 'a' is int[4, 4], but 'f' is float[16]"},
        {"{fill: 'm[:, :, 0]', with: 0}", "image-region: m[0:2, 0:4, 0] is not a box of whole pixels"},
        {"{expect: 1 + 1, equals: 2}", "not-a-resource: `expect` takes a buffer, an image or a slice of one"},
        {"{expect: a, equals: 2, abs: -1}", "invalid-value: `abs` cannot be -1"},
        {"{save: a, to: x/../../a.npy}", "save-path: 'x/../../a.npy' is outside the output folder"},
        {"{swap: [a, f]}", "swap-mismatch: 'a' is a buffer of int, but 'f' is a buffer of float"},
        {"{assert: len(a) == 16}, {assert: len(b) > 8}", "assertion: `len(b) > 8` is false"},
    });
}

TEST_CASE("loops, variables and swaps run on the host") {
    check_outcomes({
        {"{for: 't in range(5, 0, -2)', do: [{print: t}]}", "t = 5; t = 3; t = 1"},
        {"{for: 't in range(2, 2)', do: [{print: t}]}, {for: 't in [7, 9]', do: [{print: t}]}",
         "t = 7; t = 9"},
        {"{for: t in range(3), do: [{run: k, args: [a, t // 2], global: 1}]}",
         "run a 0 over 1; run a 0 over 1 again; run a 1 over 1"},
        {"{for: t in range(2), do: [{run: k, args: [a, 0], global: len(a)}, {swap: [a, b]}]}",
         "run a 0 over 16; run b 0 over 8"},
        {"{set: {n: 1}}, {while: n < 4, do: [{set: {n: n * 2, z: n}}]}, {print: z}", "z = 4"},
        {"{until: true, do: [{print: 1}], max: 1}", "1 = 1"},
        {"{while: true, do: [{print: 1}], max: 2}",
         "1 = 1; 1 = 1; loop-limit: the loop has not ended after 2 passes"},
        {"{for: 't in [1, 0]', do: [{print: 1 // t}]}",
         "1 // t = 1; division-by-zero: 1 // 0 divides by zero at t=0"},
        {"{set: {x: 1, y: 2}}, {swap: [x, y]}, {print: '${x} ${y}'}", "2 1"},
        {"{until: z == 0, do: [{set: {y: 'b[0]', z: y + 1}}]}",
         "missing-max: this loop ends on device data, so it needs a `max`"},
        {"{set: {y: 'b[0]', z: 0}}, {until: z >= y, do: [{set: {z: z + 1}}]}, {print: 1}", "1 = 1"},
        {"{until: b == 0, max: 1, do: [{print: 1}]}",
         "wrong-type: a condition needs one answer, but this has one for each element of 'b'"},
        {"{assert: 'b == a[0:8] and all(b > 0)'}, {print: 1}", "1 = 1"},
        {"{print: n}, {set: {n: 1}}", "unset-variable: 'n' has no value yet"},
        {"{until: 'b[0] == 0', do: [{print: 1}]}",
         "missing-max: this loop ends on device data, so it needs a `max`"},
        {"{for: t in range(1), do: [{for: t in range(1), do: [{print: t}]}]}",
         "duplicate-name: 't' already counts a loop around this one"},
        {"{for: 'p in files(\"*.absent\")', do: [{print: p}]}", "no-files: no file matches '*.absent'"},
    });
}

TEST_CASE("a dry walk keeps what device data decides unknown") {
    check_outcomes({
        {"{set: {n: 'b[0]'}}, {run: k, args: [a, n], global: n}", "run a ? over ?"},
        {"{until: 'b[0] == 0', max: 9, do: [{run: k, args: [a, 1], global: 1}]}",
         "run a 1 over 1; run a 1 over 1 again?"},
        {"{for: 't in [300]', do: [{if: 't < b[0]', run: k, args: [a, t], global: 1}, {print: t}]}",
         "run a ? over 1?; t = 300"},
        {"{set: {n: 1}}, {if: 'b[0]', set: {n: 2}}, {print: n}", "n = ?"},
    });
}

TEST_CASE("files are visited in natural order") {
    const test::Scratch scratch;
    for (const char* name : {"f10.png", "f9.png", "f1.png", "other.txt"}) scratch.write(name, "");
    CHECK(outcome("{for: 'p in files(\"" + scratch.folder().string() +
                  "/*.png\")', do: [{print: '${stem(p)}'}]}") == "f1; f9; f10");
}

TEST_CASE("ids order steps") {
    const std::string forwards = "{id: x, fill: a, with: 0, after: y}, {id: y, fill: b, with: 0}";
    check_outcomes({
        {forwards, "later-step: 'y' comes later, and steps take effect as written"},
        {"{id: x, print: 1}, {id: x, print: 1}", "duplicate-id: two steps have the id 'x'"},
        {"{after: x, print: 1}", "unknown-id: no step has the id 'x'"},
        {"{id: x, do: [{after: x, print: 1}]}", "event-cycle: a cycle: 'x' would wait for itself"},
    });
    check_outcomes(
        {{forwards + ", {fill: f, with: 0}", "fill b; fill a; fill f"},
         {"{fill: a, with: 0, after: y}, {print: a}, {id: y, fill: b, with: 0}", "fill b; fill a; a"},
         {"{id: x, fill: a, with: 0, after: y, queue: q}, {id: y, fill: b, with: 0, queue: q}",
          "event-cycle: a cycle of events: x -> y -> x"}},
        "order: explicit\n");
}
