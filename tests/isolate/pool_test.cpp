#include "isolate/pool.hpp"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <fstream>
#include <nlohmann/json.hpp>

#include "report/console.hpp"
#include "report/json.hpp"
#include "support/catch.hpp"

namespace clpipe::test {
namespace {

/// Writes down all that it is told, in order.
struct Log : Report {
    void diagnose(const Diagnostics& diagnostics) override {
        text += render(diagnostics);
        for (const Diagnostic& each : diagnostics.all()) codes.push_back(code_of(each));
    }
    void print(std::string_view words) override { text += words; }
    void output(std::string_view words) override { text += words; }
    void inform(std::string_view words) override { text += words; }
    void set(const std::string& field, Json value) override { text += field + "=" + value.dump(); }
    bool wants_json() const override { return true; }

    std::string text;
    std::vector<std::string> codes;
};

TEST_CASE("a worker's words arrive whole and in order") {
    const Diagnostic found =
        error("yaml-syntax", span_over("a\nb: \xff bad", "p\xff.yaml").part(7, 3), "m").help("h");
    Log log;
    const ExitStatus status = supervise(log, {}, [&](const Request&, Watch& watch) {
        for (int i = 0; i < 50; ++i) {
            watch.inform("a");
            std::printf("b");
            watch.print("c");
            watch.output("d");
        }
        watch.output(std::string(300000, 'e'));
        watch.set("n", 1);
        watch.refuse(found);
        return ExitStatus::skipped;
    });
    std::string expected;
    for (int i = 0; i < 50; ++i) expected += "abcd";
    CHECK(status == ExitStatus::skipped);
    CHECK(log.text == expected + std::string(300000, 'e') + "n=1" + render(found) + "\n");
}

TEST_CASE("a crash or a hang names the activity and keeps what was deposited") {
    const auto outcome = [](const std::function<void()>& ending) {
        Log log;
        const ExitStatus status = supervise(log, {.timeout = 60}, [&](const Request&, Watch& watch) {
            watch.found(warning("nan-input", {}, "kept"));
            watch.doing("building k.cl", span_over("k.cl"));
            watch.limit(0.2);
            ending();
            return ExitStatus::ok;
        });
        CHECK(status == ExitStatus::broken);
        return log.text;
    };
    const std::string killed = outcome([] { std::raise(SIGKILL); });
    CHECK(
        killed.starts_with("warning[nan-input]: kept\n\nerror[crash]: the run crashed while building k.cl"));
    CHECK(contains(killed, "test.yaml:1:1"));
    CHECK(contains(killed, "signal 9"));
    CHECK(contains(outcome([] { _exit(0); }), "ended with exit status 0"));
    CHECK(contains(outcome([] { pause(); }),
                   "error[timeout]: the timeout of 0.2 s passed while building k.cl"));
}

TEST_CASE("what a worker throws is a diagnostic") {
    Log log;
    CHECK(supervise(log, {}, [](const Request&, Watch&) -> ExitStatus { throw std::bad_alloc(); }) ==
          ExitStatus::broken);
    CHECK(contains(log.text, "error[out-of-host-memory]: the host ran out of memory"));
    CHECK(supervise(log, {}, [](const Request&, Watch&) -> ExitStatus { throw std::logic_error("odd"); }) ==
          ExitStatus::broken);
    CHECK(contains(log.text, "error[internal-error]: clpipe failed unexpectedly: odd"));
    CHECK(log.codes == std::vector<std::string>{"out-of-host-memory", "internal-error"});
}

TEST_CASE("a system that refuses a worker is reported") {
    rlimit before{};
    getrlimit(RLIMIT_NOFILE, &before);
    const rlimit none{0, before.rlim_max};
    Log log;
    const std::string failure = failure_of([&] {
        // Restored before the failure is looked at, because UBSan needs a pipe for that.
        const auto restore = [](rlimit* limit) { setrlimit(RLIMIT_NOFILE, limit); };
        const std::unique_ptr<rlimit, decltype(restore)> restorer(&before, restore);
        setrlimit(RLIMIT_NOFILE, &none);
        supervise(log, {}, [](const Request&, Watch&) { return ExitStatus::ok; });
    });
    CHECK(failure == "cannot-start-worker: cannot start a worker process: Too many open files");
}

TEST_CASE("a request and its outcome travel whole") {
    Request request{.file = "p\xff.yaml",
                    .assignments = {"n=1"},
                    .timeout = 60,
                    .mode = {.guard = true},
                    .repeats = Repeats{2, 3}};
    const auto echo = [](const Request& sent, Watch& /*watch*/) {
        Outcome outcome{.status = ExitStatus::skipped,
                        .params = {{{{"big"}, Value::integer(max_int)},
                                    {{"low"}, Value::integer(min_int)},
                                    {{"x"}, Value::real(2)}}}};
        outcome.record = {.launches = sent.repeats->timed,
                          .checks = sent.mode.guard ? 1U : 0U,
                          .saved = {sent.file, sent.assignments.at(0)}};
        outcome.diagnostics.not_checked("this");
        return outcome;
    };
    Log log;
    const Outcome outcome = Pool(log, {.work = echo}).run(request);
    CHECK(outcome.status == ExitStatus::skipped);
    CHECK(params_json(*outcome.params).dump() ==
          R"({"big":18446744073709551615,"low":-9223372036854775808,"x":2.0})");
    CHECK(outcome.record->launches == 3);
    CHECK(outcome.record->checks == 1);
    CHECK(outcome.record->saved == std::vector<Path>{"p\xff.yaml", "n=1"});
    CHECK(outcome.diagnostics.unchecked() == std::vector<std::string>{"this"});
    CHECK_FALSE(outcome.device);
}

TEST_CASE("a worker serves task after task, and is replaced when one breaks it") {
    const auto count = [served = uint64_t{0}](const Request& sent, Watch& /*watch*/) mutable {
        if (sent.case_name == "crash") std::raise(SIGKILL);
        return Outcome{.record = RunRecord{.launches = ++served}};
    };
    std::vector<Task> tasks;
    for (const char* name : {"a", "b", "crash", "c", "d", "never"}) tasks.push_back({{.case_name = name}});
    Log log;
    std::string served;
    Pool(log, {.work = count}).run(tasks, [&](size_t index, const Answer& answer) {
        served += answer.crashed ? "!" : std::to_string(answer.outcome.record->launches);
        return index < 4;
    });
    CHECK(served == "12!12");
}

/// Numbers that the workers and the test all see.
struct SharedCounts {
    std::atomic<int> holders;
    std::atomic<int> overlaps;
    std::atomic<int> turns;
    std::atomic<pid_t> builder;

    static std::shared_ptr<SharedCounts> make() {
        void* memory =
            mmap(nullptr, sizeof(SharedCounts), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
        return {new (memory) SharedCounts(), [](SharedCounts* counts) { munmap(counts, sizeof *counts); }};
    }
};

std::vector<ExitStatus> run_in_turns(const Watch::Work& work, const std::vector<Task>& tasks) {
    Log log;
    std::vector<ExitStatus> statuses;
    Pool(log, {.work = work, .default_timeout = 60, .take_turns = true}, 3)
        .run(tasks, [&](size_t, const Answer& answer) {
            statuses.push_back(answer.outcome.status);
            return true;
        });
    return statuses;
}

TEST_CASE("workers have the device one at a time, also after one has crashed in its turn") {
    const auto counts = SharedCounts::make();
    const auto work = [&](const Request& sent, Watch& watch) {
        watch.take_turn(false);
        if (sent.case_name == "crash") std::raise(SIGKILL);
        counts->overlaps += counts->holders++;
        usleep(5000);
        --counts->holders;
        ++counts->turns;
        return Outcome();
    };
    std::vector<Task> tasks(9);
    tasks[1].request.case_name = "crash";
    CHECK(std::ranges::count(run_in_turns(work, tasks), ExitStatus::ok) == 8);
    CHECK(counts->turns == 8);
    CHECK(counts->overlaps == 0);
}

TEST_CASE("a turn on the host's cores stops the other workers, and then lets them go on") {
    const auto counts = SharedCounts::make();
    const auto is_stopped = [](pid_t process) {
        std::string line;
        std::getline(std::ifstream("/proc/" + std::to_string(process) + "/stat"), line);
        return line.find(") T ") != std::string::npos;
    };
    // If either waits for ever, the pool's time limit fails it.
    const auto work = [&](const Request& sent, Watch& watch) {
        if (sent.case_name == "builds") {
            counts->builder = getpid();
            while (counts->turns == 0) usleep(1000);
            return Outcome();
        }
        while (counts->builder == 0) usleep(1000);
        watch.take_turn(true);
        while (!is_stopped(counts->builder)) usleep(1000);
        ++counts->turns;
        return Outcome();
    };
    CHECK(run_in_turns(work, {{{.case_name = "builds"}}, {}}) == std::vector{ExitStatus::ok, ExitStatus::ok});
}

}  // namespace
}  // namespace clpipe::test
