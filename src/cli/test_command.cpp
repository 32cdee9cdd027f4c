#include <memory>

#include "cli/commands.hpp"
#include "cli/options.hpp"

namespace clpipe {
namespace {

void add_selection_options(CLI::App& command, SuiteSettings& settings) {
    add_repeatable(command, "--filter", settings.filters, "TEXT",
                   "Take the cases whose id, FILE::CASE, contains this; * and ? are wildcards");
    command.add_option("--shard", settings.shard, "Take part I of N equal parts of the cases")
        ->type_name("I/N");
    command.add_flag("--list", settings.list, "Print the ids of the cases, and run nothing");
    command
        .add_option("-j,--jobs", settings.jobs, "Run this many cases at once on each device; by default 1")
        ->type_name("N")
        ->check(above_zero());
    command.add_flag("--fail-fast", settings.fail_fast, "Start no further case after a failure");
    command.add_flag("--no-skip", settings.no_skip, "Fail a case whose requirement the device does not meet");
}

}  // namespace

Action define_test(CLI::App& command) {
    const auto arguments = std::make_shared<SuiteSettings>();
    Request& request = arguments->request;
    request.mode.out = "clpipe-out";
    command.description("Run every case of the pipelines as a regression suite");
    command.add_option("PATH", arguments->paths, "Pipelines, and folders to search for them")
        ->required()
        ->type_name("");
    add_selection_options(command, *arguments);
    command.add_option("--junit", arguments->junit, "Write a JUnit XML report")
        ->type_name("FILE")
        ->check(not_a_source());
    command
        .add_option("--out", request.mode.out, "Where each case gets its own folder; by default clpipe-out")
        ->type_name("FOLDER");
    add_parameter_options(command, request);
    add_device_option(command, request, &arguments->devices);
    command.add_flag("--spread", arguments->spread,
                     "Run each case once, on whichever of the devices is free");
    add_driver_options(command, request);
    add_execution_options(command, request);
    add_examples(command, {"clpipe test pipelines --jobs 4 --junit report.xml",
                           "clpipe test blur.yaml --filter radius=3 --update-golden"});

    return [arguments](Report& report) { return run_suite(*arguments, report); };
}

}  // namespace clpipe
