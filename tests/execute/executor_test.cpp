#include <filesystem>

#include "execute/execute.hpp"
#include "execute/observer.hpp"
#include "opencl/session.hpp"
#include "support/on_device.hpp"
#include "support/scratch.hpp"

namespace clpipe {
namespace {

using test::OnDevice;

RunRecord run_clean(Device& device, const OnDevice& job, const RunOptions& options = {}) {
    Diagnostics found;
    RunRecord record = execute(device, job.pipeline, job.built, job.dry, options, found);
    for (const Diagnostic& each : found.all()) FAIL(each.message);
    return record;
}

constexpr const char* counting = R"yaml(
kernels: [{code: "kernel void add(global int* a, int n) { a[0] += n; }"}]
buffers: {a: {type: int, shape: 1, init: 0}, unset: {like: a}}
steps:
  - {for: "t in range(1, 4)", do: {run: add, args: [a, t], global: 1}}
  - {expect: a, equals: 6}
)yaml";

class Recorder : public Observer {
public:
    explicit Recorder(bool serial) : serial_(serial) {}

    bool needs_serial_run() const override { return serial_; }
    void begin(ObservedRun& run) override {
        seen.emplace_back(run.session().is_serial() ? "serial" : "parallel");
    }
    void after(const Command& command, WalkState& state, ObservedRun& run) override {
        const auto* launch = std::get_if<Launch>(&command.work);
        if (launch == nullptr) return;
        const HostArray data = run.read(launch->arguments[0].memory);
        seen.push_back(state.position() + ": " + std::to_string(test::ints_of(data.data(), 4)[0]));
    }
    void judged(const JudgedExpect& check, ObservedRun& /*run*/) override {
        seen.emplace_back(check.comparison->passed ? "passed" : "failed");
    }
    void end(ObservedRun& /*run*/) override { seen.emplace_back("end"); }

    std::vector<std::string> seen;

private:
    bool serial_;
};

TEST_CASE("an observer sees the data after each command") {
    Device device("cpu");
    Recorder recorder(true);
    run_clean(device, OnDevice(device, counting), {.observers = {&recorder}});
    CHECK(recorder.seen == std::vector<std::string>{"serial", "t=1: 1", "t=2: 3", "t=3: 6", "passed", "end"});
}

TEST_CASE("poison does not make a run serial, nor repeat it without a doubt") {
    Device device("cpu");
    Recorder recorder(false);
    RunOptions options{{.poison = true}};
    options.observers = {&recorder};
    options.before_second_run = [] { FAIL("it ran again"); };
    run_clean(device, OnDevice(device, counting), options);
    CHECK(recorder.seen == std::vector<std::string>{"parallel", "passed", "end"});
}

TEST_CASE("a second run for a doubt is not counted or printed") {
    Device device("cpu");
    const OnDevice job(device, R"(
buffers: {a: {type: uchar, shape: 1}}
steps: [{fill: a, with: 165}, {print: a}, {expect: a, equals: 165}])");
    int prints = 0;
    int second_runs = 0;
    RunOptions options{{.poison = true}};
    options.print = [&](const std::string&) { ++prints; };
    options.before_second_run = [&] { ++second_runs; };
    CHECK(run_clean(device, job, options).checks == 1);
    CHECK(prints == 1);
    CHECK(second_runs == 1);
}

TEST_CASE("devices can be opened and closed again and again, and leave no thread or file") {
    const auto entries = [](const char* folder) {
        return std::distance(std::filesystem::directory_iterator(folder), {});
    };
    const auto use_device = [] {
        Device device("cpu");
        const OnDevice job(device, counting);
        for (int run = 0; run < 2; ++run) CHECK(run_clean(device, job).launches == 3);
    };
    // The driver keeps the threads that it starts on first use.
    use_device();
    const auto threads = entries("/proc/self/task");
    const auto files = entries("/proc/self/fd");
    use_device();
    CHECK(entries("/proc/self/task") <= threads);
    CHECK(entries("/proc/self/fd") <= files);
}

TEST_CASE("a program that has the driver read a file is not kept in memory") {
    Device device("cpu");
    const test::Scratch scratch;
    const Path header = scratch.folder() / "value.h";
    scratch.write("k.cl", "#import \"value.h\"\nkernel void k(global int* a) { a[0] = VALUE; }");
    for (const std::string value : {"1", "2"}) {
        write_file(header, "#define VALUE " + value);
        const OnDevice job(device,
                           "kernels: [k.cl]\nbuffers: {a: {type: int, shape: 1}}\nsteps: [{run: k, args: "
                           "[a], global: 1}, {expect: a, equals: " +
                               value + "}]",
                           scratch.folder() / "p.yaml");
        CHECK(!job.pipeline.programs[0].source.cacheable);
        CHECK(run_clean(device, job).checks == 1);
    }
}

TEST_CASE("a timed run has a time for each command, and what it followed") {
    Device device("cpu");
    const RunRecord record = run_clean(device, OnDevice(device, counting), {{.timed = true}});
    REQUIRE(record.commands.size() == 5);
    CHECK(record.commands[2].position == "t=2");
    CHECK(record.commands[2].follows == std::vector{record.commands[1].serial});
    CHECK(record.commands[4].bytes == 4);
}

TEST_CASE("a missing golden names the command that creates it") {
    Device device("cpu");
    const OnDevice job(
        device, "buffers: {a: {type: int, shape: 1, init: 0}}\nsteps: [{expect: a, golden: none/a.npy}]");
    Diagnostics found;
    execute(device, job.pipeline, job.built, job.dry, {{.update_command = "make goldens"}}, found);
    REQUIRE(found.all().size() == 1);
    CHECK(found.all()[0].remarks.back().message.starts_with("run `make goldens`"));
}

}  // namespace
}  // namespace clpipe
