#include <memory>

#include "cli/commands.hpp"
#include "cli/options.hpp"

namespace clpipe {

Action define_run(CLI::App& command) {
    const auto arguments = std::make_shared<RunSettings>();
    const auto only_validates = std::make_shared<bool>();
    RunSettings& settings = *arguments;
    command.description("Validate a pipeline, build its kernels and execute it");
    add_file_argument(command, settings.request);
    add_parameter_options(command, settings.request);
    add_case_option(command, settings.request);
    add_device_option(command, settings.request);
    command
        .add_option("--out", settings.request.mode.out,
                    "Where `save` writes; by default the working directory")
        ->type_name("FOLDER");
    add_driver_options(command, settings.request);
    add_execution_options(command, settings.request);
    command.add_flag("--timings", settings.timings,
                     "Print each step's time on the device, and the critical path");
    command.add_option("--trace", settings.trace, "Write a timeline that Perfetto opens")
        ->type_name("FILE")
        ->check(not_a_source());
    command
        .add_option("--stop-after", settings.request.stop_after,
                    "End the run once the step with this id has run")
        ->type_name("ID");
    add_repeatable(command, "--dump", settings.request.dump, "NAME",
                   "Save a buffer or an image as NAME.npy at the end");
    CLI::Option* dry_run = command.add_flag("--dry-run", *only_validates, "Only validate");
    add_profile_option(command, settings.request)->needs(dry_run);
    add_examples(command, {"clpipe run blur.yaml --set radius=3 --device gpu --out results",
                           "clpipe run blur.yaml --stop-after rows --dump halfway"});

    return [arguments, only_validates](Report& report) {
        if (!*only_validates) return run_file(*arguments, report);
        Request request = arguments->request;
        request.sanitize = Sanitize::off;
        return validate_files({request.file}, {.request = request, .with_defaults = true}, report);
    };
}

}  // namespace clpipe
