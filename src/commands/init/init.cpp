#include "commands/init/init.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "commands/init/starter.hpp"
#include "isolate/pool.hpp"

namespace clpipe {
namespace {

std::vector<const KernelInfo*> kernels_to_start(const ProgramInfo& program, const InitSettings& settings) {
    std::vector<const KernelInfo*> all;
    std::vector<std::string> names;
    for (const KernelInfo& kernel : program.kernels) {
        all.push_back(&kernel);
        names.push_back(kernel.name);
    }
    if (all.empty()) {
        fail(error("unknown-kernel", {},
                   fmt::format("'{}' defines no kernel", settings.sources.back().string()))
                 .help("a kernel is a function marked `kernel` or `__kernel`; if it stands under an #if, "
                       "give the macro with --define"));
    }
    std::vector<const KernelInfo*> chosen;
    for (const std::string& name : settings.kernels) {
        const auto found = std::find(names.begin(), names.end(), name);
        if (found == names.end())
            fail(error("unknown-kernel", {}, fmt::format("there is no kernel called '{}'", name))
                     .suggest(name, names));
        chosen.push_back(all[found - names.begin()]);
    }
    return chosen.empty() ? all : chosen;
}

/// What no choice of sizes could cure, such as a pointer in a struct, is left for the user as a warning.
Diagnostics remaining_problems(const Path& path, const std::string& text) {
    Loaded loaded;
    loaded.document = parse_document(path, text, loaded.diagnostics);
    DeviceProfile any_device;
    any_device.name = "any device";
    const Diagnostics found =
        loaded.document ? check_offline(loaded, {}, any_device).diagnostics : loaded.diagnostics;
    Diagnostics warnings;
    for (Diagnostic each : found.all()) {
        if (each.severity == Severity::error)
            each.note("the starter pipeline does not run until this is put right");
        each.severity = Severity::warning;
        warnings.add(each);
    }
    return warnings;
}

ExitStatus write_starter(const InitSettings& settings, Watch& watch) {
    watch.doing("reading the kernels");
    StarterProgram program = read_starter_program(settings);
    const std::shared_ptr<const ProgramInfo> info = program.info;
    if (!info->errors.empty()) {
        Diagnostics errors;
        for (const Diagnostic& each : info->errors) errors.add(each);
        watch.diagnose(errors);
        return errors.status();
    }
    const Starter starter = choose_sizes(std::move(program), kernels_to_start(*info, settings));
    const std::string text = starter_text(starter, settings.output.parent_path());
    watch.set("pipeline", text);
    if (settings.output.empty()) {
        watch.print(text);
    } else {
        write_file(settings.output, text);
        watch.inform(fmt::format("wrote {0}; try `clpipe run {0}`\n", settings.output.string()));
    }
    watch.diagnose(remaining_problems(settings.output.empty() ? "(starter)" : settings.output, text));
    return ExitStatus::ok;
}

}  // namespace

ExitStatus init_pipeline(const InitSettings& settings, Report& report) {
    if (std::error_code ignored; std::filesystem::exists(settings.output, ignored)) {
        fail(error("bad-option", {}, fmt::format("--output: '{}' exists already", settings.output.string()))
                 .help("pick another name, or remove that file first"));
    }
    return supervise(report, {},
                     [&](const Request& /*sent*/, Watch& watch) { return write_starter(settings, watch); });
}

}  // namespace clpipe
