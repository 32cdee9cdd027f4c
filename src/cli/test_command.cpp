#include <memory>

#include "cli/commands.hpp"
#include "cli/options.hpp"
#include "commands/test/suite.hpp"

namespace clpipe {
namespace {

struct TestArguments {
    std::vector<std::string> paths;
    std::string out = "clpipe-out";
    std::string junit;
    SuiteSettings settings;
};

void add_selection_options(CLI::App& command, SuiteSettings& settings) {
    add_repeatable(command, "--filter", settings.filters, "TEXT",
                   "Take the cases whose id, FILE::CASE, contains this; * and ? are wildcards");
    command.add_option("--shard", settings.shard, "Take part I of N equal parts of the cases")
        ->type_name("I/N");
    command.add_flag("--list", settings.list, "Print the ids of the cases, and run nothing");
    command.add_option("-j,--jobs", settings.jobs, "Run this many cases at once; by default 1")
        ->type_name("N")
        ->check(above_zero());
    command.add_flag("--fail-fast", settings.fail_fast, "Start no further case after a failure");
    command.add_flag("--no-skip", settings.no_skip, "Fail a case whose requirement the device does not meet");
}

}  // namespace

Action define_test(CLI::App& command) {
    const auto arguments = std::make_shared<TestArguments>();
    RunSettings& run = arguments->settings.run;
    command.description("Run every case of the pipelines as a regression suite");
    command.add_option("PATH", arguments->paths, "Pipelines, and folders to search for them")
        ->required()
        ->type_name("");
    add_selection_options(command, arguments->settings);
    command.add_option("--junit", arguments->junit, "Write a JUnit XML report")->type_name("FILE");
    command.add_option("--out", arguments->out, "Where each case gets its own folder; by default clpipe-out")
        ->type_name("FOLDER");
    add_parameter_options(command, run.request);
    add_device_option(command, run.request);
    add_driver_options(command, run.request);
    add_execution_options(command, run);
    add_examples(command, {"clpipe test pipelines --jobs 4 --junit report.xml",
                           "clpipe test blur.yaml --filter radius=3 --update-golden"});

    return [arguments](Report& report) {
        SuiteSettings& settings = arguments->settings;
        settings.paths.assign(arguments->paths.begin(), arguments->paths.end());
        settings.junit = arguments->junit;
        settings.run.options.out = arguments->out;
        return run_suite(settings, report);
    };
}

}  // namespace clpipe
