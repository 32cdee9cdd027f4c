#include "engine/engine.hpp"

#include <unistd.h>

#include "support/catch.hpp"
#include "support/scratch.hpp"

namespace clpipe::test {
namespace {

constexpr const char* doubling = R"(
params: {n: 4, want: 2}
require: [n < 100]
kernels: [{code: "kernel void twice(global int* a) { a[get_global_id(0)] *= 2; }"}]
buffers: {a: {type: int, shape: n, init: 1}}
steps:
  - {id: work, run: twice, args: [a], global: n}
  - print: a[0]
  - {expect: a, equals: want}
cases: [{name: wrong, params: {want: 3}}]
)";

struct Printed : Listener {
    void printed(const std::string& line) override { text += line; }
    std::string text;
};

Request request_for(const Scratch& scratch, const char* pipeline = doubling) {
    return {.file = scratch.write("p.yaml", pipeline), .device = "cpu", .build = {.use_cache = false}};
}

size_t thread_count() {
    return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
}

TEST_CASE("engines come and go in one process, and leave no thread behind") {
    const Scratch scratch;
    const Request request = request_for(scratch);
    Printed listener;
    // The driver starts threads of its own, once.
    REQUIRE(Engine(request, listener).run(request).status == ExitStatus::ok);
    const size_t threads = thread_count();
    {
        const Engine unused(request, listener);
        Engine first(request, listener);
        Engine second(request, listener);
        for (Engine* engine : {&first, &second, &first}) CHECK(engine->run(request).record->checks == 1);
    }
    CHECK(listener.text == "a[0] = 2\na[0] = 2\na[0] = 2\na[0] = 2\n");
    // A thread that has been joined may still be listed for a moment.
    for (int tries = 0; tries < 1000 && thread_count() > threads; ++tries) usleep(1000);
    CHECK(thread_count() <= threads);
}

TEST_CASE("each way of ending is an outcome, and leaves the engine usable") {
    const Scratch scratch;
    Request request = request_for(scratch);
    Listener listener;
    Engine engine(request, listener);

    request.case_name = "wrong";
    const Outcome wrong = engine.run(request);
    CHECK(wrong.status == ExitStatus::wrong_result);
    CHECK(wrong.diagnostics.first_error()->code.name() == "mismatch");
    CHECK(wrong.record->failed_checks == 1);

    request.case_name = "absent";
    CHECK(engine.run(request).diagnostics.first_error()->code.name() == "unknown-case");

    request.case_name = "";
    request.assignments = {"n=100"};
    const Outcome skipped = engine.run(request);
    CHECK(skipped.status == ExitStatus::skipped);
    CHECK(skipped.unmet->text == "n < 100");
    CHECK_FALSE(skipped.record);

    request.assignments = {"n=8"};
    request.mode.timed = true;
    request.repeats = {2, 3};
    const Outcome timed = engine.run(request);
    CHECK(timed.status == ExitStatus::ok);
    CHECK(to_string(timed.params->at(0).value) == "8");
    CHECK(timed.times.size() == 3);
    CHECK(std::ranges::count_if(timed.steps, [](const auto& each) { return each.second.is_work; }) == 1);
}

TEST_CASE("a missing device is an outcome, unless the file has errors of its own") {
    const Scratch scratch;
    Request request = request_for(scratch);
    request.device = "no such device";
    Listener listener;
    Engine engine(request, listener);
    CHECK(engine.run(request).status == ExitStatus::no_device);
    const Outcome invalid = engine.run(request_for(scratch, "steps: [{prnt: 1}]"));
    CHECK(invalid.status == ExitStatus::invalid);
    CHECK(invalid.diagnostics.unchecked().size() == 1);
}

TEST_CASE("the critical path is the longest chain of commands") {
    const std::vector<StepTime> times = step_times({{StepId(0), 1, 0, 0, 1},
                                                    {StepId(1), 2, 0, 1, 6, 0, {1}},
                                                    {StepId(2), 3, 1, 1, 3, 0, {1}},
                                                    {StepId(0), 4, 0, 6, 7, 0, {2, 3}}});
    REQUIRE(times.size() == 3);
    CHECK(times[0].commands == 2);
    CHECK(times[0].critical_seconds == 2);
    CHECK(times[1].critical_seconds == 5);
    CHECK(times[2].seconds == 2);
    CHECK(times[2].critical_seconds == 0);
}

}  // namespace
}  // namespace clpipe::test
