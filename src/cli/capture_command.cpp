#include <memory>

#include "cli/commands.hpp"
#include "cli/options.hpp"
#include "commands/capture/capture.hpp"

namespace clpipe {

Action define_capture(CLI::App& command) {
    const auto settings = std::make_shared<CaptureSettings>();
    command.description("Run any OpenCL program, explain its mistakes, and turn it into a pipeline");
    command.add_option("PROGRAM", settings->command, "The program and its arguments, after --")
        ->required()
        ->type_name("");
    command.positionals_at_end();
    command
        .add_option("-o,--output", settings->output,
                    "Write FOLDER/pipeline.yaml, with the program's kernels and data")
        ->type_name("FOLDER");
    add_profile_option(command, settings->request)
        ->description("Also check against a device's profile; `all` is every built-in one");
    command.add_flag("--strict", settings->strict, "Fail on warnings too");
    add_repeatable(command, "--allow", settings->request.allow, "CODE", "Silence a diagnostic");
    add_repeatable(command, "--kernel", settings->kernels, "NAME",
                   "Check and write only the launches of this kernel");
    command.add_option("--launches", settings->launches, "End the recording after so many launches")
        ->type_name("N")
        ->check(above_zero());
    command.add_option("--max-size", settings->most_bytes, "End the recording at this size; 1G by default")
        ->type_name("SIZE")
        ->transform(CLI::AsSizeValue(false).description(""));
    add_examples(command, {"clpipe capture -- ./app input.dat",
                           "clpipe capture --profile all --strict -- python3 train.py",
                           "clpipe capture -o blur --kernel blur --launches 3 -- ./editor photo.png"});

    return [settings](Report& report) { return capture_program(*settings, report); };
}

}  // namespace clpipe
