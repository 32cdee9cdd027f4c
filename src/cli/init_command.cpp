#include <memory>

#include "cli/commands.hpp"
#include "cli/options.hpp"
#include "commands/init/init.hpp"

namespace clpipe {

Action define_init(CLI::App& command) {
    struct InitArguments {
        InitSettings settings;
        Request request;
    };
    const auto arguments = std::make_shared<InitArguments>();
    command.description("Print a starter pipeline for a kernel source");
    command
        .add_option("FILE", arguments->settings.sources, "The OpenCL C source; several are compiled as one")
        ->required()
        ->type_name("");
    add_repeatable(command, "--kernel", arguments->settings.kernels, "NAME",
                   "Run only this kernel; by default each one is run");
    add_repeatable(command, "-D,--define", arguments->settings.defines, "NAME=VALUE", "Define a macro");
    command.add_option("-I,--include", arguments->settings.includes, "Search this folder for headers")
        ->type_name("FOLDER")
        ->allow_extra_args(false);
    command
        .add_option("--std", arguments->settings.standard,
                    "The version of OpenCL C, such as CL3.0; by default one that compiles")
        ->type_name("VERSION");
    add_profile_option(command, arguments->request)
        ->description("Fit the starter to a device's profile; `all` is every built-in one");
    add_device_option(command, arguments->request);
    command.get_option("--device")
        ->description("Fit the starter to this device: an index, a type or part of a name");
    command
        .add_option("-o,--output", arguments->settings.output,
                    "Write a new file, with paths as seen from its folder")
        ->type_name("FILE");
    add_examples(command,
                 {"clpipe init blur.cl > blur.yaml", "clpipe init src/blur.cl -D RADIUS=3 -o tests/blur.yaml",
                  "clpipe init scan.cl --std CL3.0 --device gpu > scan.yaml"});

    return [arguments](Report& report) {
        return init_pipeline(arguments->settings, arguments->request, report);
    };
}

}  // namespace clpipe
