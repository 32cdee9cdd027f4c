#include <map>

#include "commands/test/recognise.hpp"
#include "commands/test/select.hpp"
#include "support/catch.hpp"

namespace clpipe::test {
namespace {

/// The shard of each of `count` cases.
std::map<std::string, size_t> shards_of(size_t count, size_t shards) {
    std::map<std::string, size_t> result;
    for (size_t index = 1; index <= shards; ++index) {
        std::vector<TestCase> cases(count);
        for (size_t i = 0; i < count; ++i) cases[i].portable_id = "p.yaml::n=" + std::to_string(i);
        keep_shard(cases, {index, shards});
        CHECK(cases.size() >= count / shards);
        CHECK(cases.size() <= divide_up(count, shards));
        for (const TestCase& each : cases) CHECK(result.emplace(each.portable_id, index).second);
    }
    CHECK(result.size() == count);
    return result;
}

TEST_CASE("shards are even, and a new case moves few others") {
    for (size_t shards = 1; shards <= 5; ++shards) {
        for (size_t count = 1; count < 25; ++count) {
            const auto after = shards_of(count + 1, shards);
            size_t moved = 0;
            for (const auto& [id, shard] : shards_of(count, shards)) moved += after.at(id) != shard ? 1 : 0;
            CHECK(moved < shards);
        }
    }
}

TEST_CASE("a shard is I/N with I from 1 to N") {
    CHECK(parse_shard("2/3").index == 2);
    for (const std::string text : {"0/3", "4/3", "1", "1/0", "1/2/3", "a/b", "-1/2", "1/99999999999", ""}) {
        CHECK(failure_of([&] { parse_shard(text); }) ==
              "bad-option: --shard takes I/N with I from 1 to N, not '" + text + "'");
    }
}

TEST_CASE("other tools' YAML is told from broken pipelines") {
    for (const char* foreign : {
             "on: push\njobs:\n  a:\n    steps:\n      - run: make\n",
             "stages: [test]\ntest:\n  script: !reference [.a, script]\n",
             "trigger: [main]\nsteps:\n  - script: make\n",
             "steps:\n- name: docker\n  args: [build]\nimages: [a]\n",
             "- hosts: all\n  vars:\n    kernels: [a]\n",
             "---\nkind: Pod\n---\nkind: Service\n",
             "name: setup\ndescription: d\ninputs: {}\nruns: {using: composite}\n",
             "model: a\nsampler: ddim\nsteps: 50\nseed: 1\n",
             "name: env\n",
             "[1, 2, 3]\n",
         }) {
        CHECK(is_foreign_yaml(foreign));
    }
    for (const char* pipeline : {
             "",
             "# nothing yet\n",
             "\xEF\xBB\xBFkernels: [a.cl\r\n",
             "  buffers:\n\ta: {",
             "{\"name\": \"a\", \"buffers\": {",
             "kernel: a.cl\nbufers: {}\nstep:\n  - run: a\n",
             "parms: {n: 1}\nsteps: [{assert: n == 1}]\n",
             "images: {a: {order: r, type: float, size: [2, 2]}}\nsteps: [{expct: a, equal: 1}]\n",
             "kernel: a.cl\nbuffer: {}\n",
             "name: a\nstpes:\n  - asert: false\n",
             "<<<<<<< HEAD\nclpipe: 2\n",
         }) {
        CHECK_FALSE(is_foreign_yaml(pipeline));
    }
}

}  // namespace
}  // namespace clpipe::test
