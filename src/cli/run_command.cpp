#include <memory>

#include "cli/commands.hpp"
#include "cli/options.hpp"
#include "commands/run/run.hpp"
#include "commands/run/timing_tools.hpp"
#include "commands/validate/validate.hpp"

namespace clpipe {
namespace {

struct RunArguments {
    std::string file;
    std::string out = ".";
    bool dry_run = false;
    RunSettings settings;
};

void add_timing_options(CLI::App& command, RunSettings& settings) {
    command.add_flag_callback(
        "--timings", [&settings] { settings.tools.push_back(timings_tool()); },
        "Print each step's time on the device, and the critical path");
    command
        .add_option_function<std::string>(
            "--trace", [&settings](const std::string& file) { settings.tools.push_back(trace_tool(file)); },
            "Write a timeline that Perfetto opens")
        ->type_name("FILE");
}

}  // namespace

Action define_run(CLI::App& command) {
    const auto arguments = std::make_shared<RunArguments>();
    RunSettings& settings = arguments->settings;
    command.description("Validate a pipeline, build its kernels and execute it");
    command.add_option("FILE", arguments->file, "The pipeline")->required()->type_name("");
    add_parameter_options(command, settings.request);
    add_case_option(command, settings.request);
    add_device_option(command, settings.request);
    command.add_option("--out", arguments->out, "Where `save` writes; by default the working directory")
        ->type_name("FOLDER");
    add_driver_options(command, settings.request);
    add_execution_options(command, settings);
    add_timing_options(command, settings);
    command.add_option("--stop-after", settings.stop_after, "End the run once the step with this id has run")
        ->type_name("ID");
    add_repeatable(command, "--dump", settings.dump, "NAME",
                   "Save a buffer or an image as NAME.npy at the end");
    CLI::Option* dry_run = command.add_flag("--dry-run", arguments->dry_run, "Only validate");
    add_profile_option(command, settings.request)->needs(dry_run);
    add_examples(command, {"clpipe run blur.yaml --set radius=3 --device gpu --out results",
                           "clpipe run blur.yaml --stop-after rows --dump halfway"});

    return [arguments](Report& report) {
        if (arguments->dry_run) {
            return validate_files({arguments->file},
                                  {.request = arguments->settings.request, .with_defaults = true}, report);
        }
        arguments->settings.options.out = arguments->out;
        return run_file(arguments->file, arguments->settings, report);
    };
}

}  // namespace clpipe
