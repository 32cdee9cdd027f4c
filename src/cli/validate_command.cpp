#include <memory>

#include "cli/commands.hpp"
#include "cli/options.hpp"
#include "commands/test/discover.hpp"

namespace clpipe {

Action define_validate(CLI::App& command) {
    const auto files = std::make_shared<std::vector<std::string>>();
    const auto settings = std::make_shared<ValidateSettings>();
    command.description("Check every case of each pipeline without running it");
    command.add_option("FILE", *files, "Pipelines, and folders to search for them")
        ->required()
        ->type_name("");
    add_profile_option(command, settings->request);
    add_device_option(command, settings->request);
    add_parameter_options(command, settings->request);
    add_case_option(command, settings->request);
    command.add_flag("--strict", settings->strict, "Fail on warnings too");
    add_driver_options(command, settings->request);
    add_examples(command, {"clpipe validate blur.yaml",
                           "clpipe validate pipelines --profile nvidia-h100 --profile apple-m1 --strict"});

    return [files, settings](Report& report) {
        return validate_files(pipeline_files({files->begin(), files->end()}, report), *settings, report);
    };
}

}  // namespace clpipe
