#include <memory>

#include "cli/commands.hpp"
#include "cli/options.hpp"

namespace clpipe {
namespace {

void add_device_pair(CLI::App& command, DiffSettings& settings) {
    const auto choose = [&settings](const std::vector<std::string>& choices) {
        const std::vector<std::string> devices = take_named_devices(choices, settings.request);
        if (devices.empty()) return;
        if (devices.size() + (settings.against_device.empty() ? 0 : 1) > 2) {
            throw CLI::ValidationError("diff compares two devices at most");
        }
        settings.request.device = devices.front();
        if (devices.size() == 2) settings.against_device = devices.back();
    };
    // Options take effect in the order of their definition, so `choose` sees this one.
    command.add_option("--against-device", settings.against_device, "The device of the second run")
        ->type_name("DEVICE");
    command
        .add_option_function<std::vector<std::string>>(
            "--device", choose, "An index, a type or part of a name; given twice, one for each run")
        ->type_name("DEVICE")
        ->allow_extra_args(false);
}

void add_tolerance_options(CLI::App& command, Tolerance& tolerance) {
    const auto add = [&](const std::string& name, auto& value, const std::string& description) {
        command.add_option(name, value, description)->type_name("N")->check(at_least_zero());
    };
    add("--abs", tolerance.abs, "Allow this absolute error");
    add("--rel", tolerance.rel, "Allow this error, relative to the second run's value");
    add("--ulp", tolerance.ulp, "Allow this many units in the last place");
    add("--mismatches", tolerance.mismatches, "Allow this many elements of an output to differ by more");
}

}  // namespace

Action define_diff(CLI::App& command) {
    const auto arguments = std::make_shared<DiffSettings>();
    DiffSettings& settings = *arguments;
    command.description("Find the first step whose output differs between two devices or sets of parameters");
    add_file_argument(command, settings.request);
    add_parameter_options(command, settings.request);
    add_case_option(command, settings.request);
    add_device_pair(command, settings);
    add_repeatable(command, "--against-set", settings.against_assignments, "NAME=VALUE",
                   "Override a parameter in the second run only");
    command.add_option("--against-case", settings.against_case, "The case of the second run")
        ->type_name("NAME");
    command.add_flag("--against-specialized", settings.against_specialized,
                     "Run the kernels as written first, and specialised second");
    add_tolerance_options(command, settings.tolerance);
    add_repeatable(command, "--ignore", settings.ignored, "NAME", "Do not compare this buffer or image");
    add_driver_options(command, settings.request);
    add_examples(command, {"clpipe diff heat.yaml --device gpu --against-device cpu --ulp 4",
                           "clpipe diff matmul.yaml --set tile=16 --against-set tile=8"});

    return [arguments](Report& report) { return diff_file(*arguments, report); };
}

}  // namespace clpipe
