#include "cli/options.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include "base/words.hpp"
#include "commands/commands.hpp"
#include "engine/choices.hpp"

namespace clpipe {
namespace {

CLI::Validator finite_number(const std::string& range, bool (*is_in_range)(double)) {
    return {[=](const std::string& text) {
                double number = 0;
                const bool fits =
                    CLI::detail::lexical_cast(text, number) && std::isfinite(number) && is_in_range(number);
                return fits ? std::string() : "'" + text + "' is not a number " + range;
            },
            ""};
}

}  // namespace

void add_examples(CLI::App& command, const std::vector<std::string>& lines) {
    std::string footer = lines.size() == 1 ? "Example:" : "Examples:";
    for (const std::string& line : lines) footer += "\n  " + line;
    command.footer(footer);
}

CLI::Option* add_repeatable(CLI::App& command, const std::string& name, std::vector<std::string>& values,
                            const std::string& value_name, const std::string& description) {
    return command.add_option(name, values, description)->type_name(value_name)->allow_extra_args(false);
}

CLI::Validator above_zero() {
    return finite_number("above 0", [](double number) { return number > 0; });
}

CLI::Validator at_least_zero() {
    return finite_number("of 0 or more", [](double number) { return number >= 0; });
}

CLI::Validator not_a_source() {
    return {
        [](const std::string& path) {
            constexpr auto sources = std::to_array<std::string_view>({".yaml", ".yml", ".cl", ".clh", ".h"});
            const Path target = path_identity(path);
            std::error_code absent;
            const bool is_source = std::ranges::count(sources, lower_case(target.extension().string())) > 0 &&
                                   is_regular_file(target, absent);
            return is_source ? "the report would replace '" + path +
                                   "', which looks like a source; give it a file of its own"
                             : std::string();
        },
        ""};
}

void add_file_argument(CLI::App& command, Request& request) {
    command.add_option("FILE", request.file, "The pipeline")->required()->type_name("");
}

void add_parameter_options(CLI::App& command, Request& request) {
    add_repeatable(command, "--set", request.assignments, "NAME=VALUE", "Override a parameter");
    add_repeatable(command, "--bind", request.bound_files, "NAME=FILE",
                   "Take a buffer or an image from a file, and its size with it");
    command
        .add_option_function<std::string>(
            "--tuned", [&request](const std::string& path) { request.winners = load_winners(path); },
            "Take the parameters that `tune --save` has found best for this device")
        ->type_name("FILE");
    add_repeatable(command, "--allow", request.allow, "CODE", "Silence a diagnostic, and override its rule");
}

CLI::Option* add_case_option(CLI::App& command, Request& request) {
    return command.add_option("--case", request.case_name, "Take the parameters of one of the file's cases")
        ->type_name("NAME");
}

std::vector<std::string> take_named_devices(const std::vector<std::string>& choices, Request& request) {
    std::vector<std::string> plain;
    for (const std::string& each : choices) {
        if (name_in_choice(each) && each.ends_with('='))
            throw CLI::ValidationError("--device", "'" + each + "' chooses nothing");
        const std::optional<std::string> name = name_in_choice(each);
        if (name && std::ranges::count(request.named_devices, name, name_in_choice) > 0)
            throw CLI::ValidationError("--device", "'" + *name + "' has two choices");
        (name ? request.named_devices : plain).push_back(each);
    }
    return plain;
}

void add_device_option(CLI::App& command, Request& request, std::vector<std::string>* several) {
    const auto choose = [&request, several](const std::vector<std::string>& choices) {
        const std::vector<std::string> plain = take_named_devices(choices, request);
        if (plain.size() > 1 && several == nullptr)
            throw CLI::ValidationError("--device",
                                       "give one device, or NAME=DEVICE for each of the file's `devices`");
        if (!plain.empty()) request.device = plain.front();
        if (plain.size() > 1) *several = plain;
    };
    command
        .add_option_function<std::vector<std::string>>(
            "--device", choose,
            std::string(
                "An index, a type or part of a name; else CLPIPE_DEVICE, the first GPU or the first device") +
                (several != nullptr ? ". Give it again for more" : ""))
        ->type_name("[NAME=]DEVICE")
        ->allow_extra_args(false);
}

CLI::Option* add_profile_option(CLI::App& command, Request& request) {
    return add_repeatable(command, "--profile", request.profiles, "NAME_OR_FILE",
                          "Check against a device's profile, with no driver; `all` is every built-in one");
}

void add_driver_options(CLI::App& command, Request& request) {
    command
        .add_option_function<double>(
            "--timeout", [&request](double seconds) { request.timeout = seconds; },
            "Limit the build, and again the run; overrides the file's `timeout`")
        ->type_name("SECONDS")
        ->check(above_zero());
    command.add_flag_callback(
        "--no-cache", [&request] { request.build.use_cache = false; },
        "Neither read nor write the cache of built programs");
    CLI::Option* specialize = command.add_flag("--specialize", request.build.specialize,
                                               "Build kernels for the arguments and sizes of their launches");
    command
        .add_flag("--no-specialize", request.build.never_specialize,
                  "Run the kernels as written, whatever the file says")
        ->excludes(specialize);
}

void add_builders_option(CLI::App& command, std::optional<size_t>& jobs) {
    command
        .add_option("-j,--jobs", jobs,
                    "Check and build this many at once; by default one for each core, up to 16")
        ->type_name("N")
        ->check(above_zero());
}

void add_execution_options(CLI::App& command, Request& request) {
    RunMode& options = request.mode;
    command.add_flag("--serial", options.serial, "Run one step at a time");
    command.add_flag("--guard", options.guard,
                     "Surround buffers with checked bands, and name the step that overran");
    command.add_flag("--check-nan", options.check_nan, "Name the first step that produces a NaN");
    command.add_flag_callback(
        "--sanitize", [&request] { request.sanitize = Sanitize::full; },
        "Run on Oclgrind, and report bounds errors, races, uninitialised values and barrier divergence");
    command.add_flag("--update-golden", options.update_golden,
                     "Write the goldens that are missing or differ");
}

}  // namespace clpipe
