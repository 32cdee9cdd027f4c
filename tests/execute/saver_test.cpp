#include "execute/host/saver.hpp"

#include "support/on_device.hpp"
#include "support/scratch.hpp"

namespace clpipe {
namespace {

/// A pipeline with a buffer `a` that holds the one int 6, and with an output folder apart from its own.
struct Saving {
    explicit Saving(const std::string& steps)
        : job(device, "buffers: {a: {type: int, shape: 1, init: 6}}\nsteps:\n" + steps,
              scratch.folder() / "p.yaml") {}

    RunRecord run() { return execute(device, job.pipeline, job.built, job.dry, options, found); }
    Path identity(const char* name) const { return path_identity(options.out / name); }
    std::vector<int> contents(const char* name) const {
        const std::string bytes = read_file(options.out / name, {}, 1 << 20);
        return test::ints_of(bytes.data(), bytes.size());
    }

    test::Scratch scratch;
    Device device{"cpu"};
    test::OnDevice job;
    RunOptions options{{.out = scratch.folder() / "out"}};
    Diagnostics found;
};

TEST_CASE("saves to one file keep their order and their own scales") {
    Saving saving(R"(
  - for: t in range(200)
    do: [{save: a, to: all.bin, append: t > 0, scale: t}, {save: a, to: last.bin, scale: t}])");
    SECTION("behind the device") {
        saving.options.serial = false;
    }
    SECTION("in a serial run") {
        saving.options.serial = true;
    }
    CHECK(saving.run().saved.size() == 2);
    std::vector<int> wanted(200);
    for (int t = 0; t < 200; ++t) wanted[t] = 6 * t;
    CHECK(saving.contents("all.bin") == wanted);
    CHECK(saving.contents("last.bin") == std::vector{6 * 199});
}

TEST_CASE("a plain save starts an appended file again") {
    Saving saving(
        "  [{save: a, to: x.bin, append: true}, {save: a, to: x.bin, scale: 2}, {save: a, to: x.bin, append: "
        "true}]");
    saving.run();
    CHECK(saving.contents("x.bin") == std::vector{12, 6});
}

TEST_CASE("only the saves that a step reads are kept when output is discarded") {
    Saving saving(R"(
  - for: t in range(3)
    do: {save: a, to: "f${t}.bin", scale: t}
  - {fill: a, with: {file: f2.bin}}
  - {expect: a, equals: 12})");
    saving.options.discard_output = true;
    saving.options.staging = saving.scratch.folder();
    const SaveForecast forecast = forecast_saves(saving.job.pipeline, saving.options);
    CHECK(forecast.read == std::set{saving.identity("f2.bin")});
    CHECK(!forecast.may_read_any);
    CHECK(saving.run().saved.empty());
    CHECK(saving.found.all().empty());
    CHECK(std::filesystem::is_empty(saving.scratch.folder()));
}

TEST_CASE("a forecast gives up on a path that depends on device data") {
    const Saving saving(R"(  [{save: a, to: x.bin}, {save: a, to: "y${a[0]}.bin", append: true}])");
    CHECK(forecast_saves(saving.job.pipeline, saving.options).may_append_to_any);
}

TEST_CASE("a backlog performs its entries in order, each once its load has ended") {
    std::promise<void> load;
    std::string order;
    Backlog backlog;
    backlog.add({{}, [&](const StepPass&) { order += 'a'; }, load.get_future().share(), 1});
    backlog.add({{}, [&](const StepPass&) { order += 'b'; }});
    CHECK(order.empty());
    load.set_value();
    backlog.add({{}, [&](const StepPass&) { order += 'c'; }});
    CHECK(order == "abc");
    CHECK(backlog.is_empty());
}

}  // namespace
}  // namespace clpipe
