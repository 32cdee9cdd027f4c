#include <memory>

#include "cli/commands.hpp"
#include "cli/options.hpp"

namespace clpipe {
namespace {

void add_baseline_options(CLI::App& command, BenchSettings& settings) {
    command
        .add_option_function<std::string>(
            "--save-baseline", [&settings](const std::string& path) { settings.save_baseline = path; },
            "Keep the times in this file")
        ->type_name("FILE")
        ->check(not_a_source());
    CLI::Option* baseline = command.add_option_function<std::string>(
        "--baseline", [&settings](const std::string& path) { settings.baseline = path; },
        "Fail if a step is slower than in this file by more than the margin and the noise");
    baseline->type_name("FILE");
    command.add_option("--margin", settings.margin_percent, "How much slower a step may be; by default 10")
        ->type_name("PERCENT")
        ->check(at_least_zero())
        ->needs(baseline);
}

}  // namespace

Action define_bench(CLI::App& command) {
    const auto arguments = std::make_shared<BenchSettings>();
    BenchSettings& settings = *arguments;
    command.description("Time each step over repeated runs, rank the cases, and compare with a baseline");
    add_file_argument(command, settings.request);
    add_parameter_options(command, settings.request);
    add_case_option(command, settings.request);
    add_device_option(command, settings.request);
    command.add_option("--repeats", settings.repeats.timed, "Timed runs of each case; by default 10")
        ->type_name("N")
        ->check(above_zero());
    command.add_option("--warm-up", settings.repeats.warm_up, "Runs before those; by default 1")
        ->type_name("N")
        ->check(at_least_zero());
    add_builders_option(command, settings.jobs);
    add_baseline_options(command, settings);
    add_driver_options(command, settings.request);
    add_examples(command, {"clpipe bench matmul.yaml --save-baseline times.json",
                           "clpipe bench matmul.yaml --baseline times.json --margin 5"});

    return [arguments](Report& report) { return bench_file(*arguments, report); };
}

}  // namespace clpipe
