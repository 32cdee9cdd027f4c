#include "isolate/supervise.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <nlohmann/json.hpp>

#include "commands/validate/findings.hpp"
#include "report/console.hpp"
#include "support/catch.hpp"

namespace clpipe::test {
namespace {

/// Writes down all that it is told, in order.
struct Log : Report {
    void diagnose(const Diagnostics& diagnostics) override { text += render(diagnostics); }
    void print(std::string_view words) override { text += words; }
    void output(std::string_view words) override { text += words; }
    void inform(std::string_view words) override { text += words; }
    void set(const std::string& field, Json value) override { text += field + "=" + value.dump(); }
    bool wants_json() const override { return true; }

    std::string text;
};

TEST_CASE("a worker's words arrive whole and in order") {
    const Diagnostic found =
        error("yaml-syntax", span_over("a\nb: \xff bad", "p\xff.yaml").part(7, 3), "m").help("h");
    Log log;
    const ExitStatus status = supervise(log, {}, [&](Watch& watch) {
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
        const ExitStatus status = supervise(log, 60, [&](Watch& watch) {
            watch.deposit(warning("nan-input", {}, "kept"));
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
    CHECK(supervise(log, {}, [](Watch&) -> ExitStatus { throw std::bad_alloc(); }) == ExitStatus::broken);
    CHECK(contains(log.text, "error[out-of-host-memory]: the host ran out of memory"));
    CHECK(supervise(log, {}, [](Watch&) -> ExitStatus { throw std::logic_error("odd"); }) ==
          ExitStatus::broken);
    CHECK(contains(log.text, "error[internal-error]: clpipe failed unexpectedly: odd"));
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
        supervise(log, {}, [](Watch&) { return ExitStatus::ok; });
    });
    CHECK(failure == "cannot-start-worker: cannot start a worker process: Too many open files");
}

TEST_CASE("cases share one diagnostic for each cause") {
    const Span place = span_over("x");
    Findings findings(Findings::Variant::parameter_case);
    for (const std::string name : {"a", "b", "c"}) {
        Diagnostics found;
        found.add(error("mismatch", place, "first"));
        found.add(error("mismatch", place, "second"));
        if (name != "a") found.add(error("group-size", place, "size " + name));
        findings.add(name, found);
    }
    const Diagnostics folded = findings.folded();
    CHECK(summary(folded) == "1:1 mismatch: first\n1:1 mismatch: second\n1:1 group-size: size b\n");
    CHECK(folded.all()[0].remarks.empty());
    CHECK(folded.all()[2].remarks[0].message == "in cases 'b' and 'c'; the figures are those of the first");
}

}  // namespace
}  // namespace clpipe::test
