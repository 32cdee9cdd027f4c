#include "commands/init/init.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "base/words.hpp"
#include "isolate/pool.hpp"

namespace clpipe {
namespace {

using KernelList = std::vector<const KernelInfo*>;

/// Validates a pipeline on one device.
using Validator = std::function<Job(const Loaded&, const DeviceProfile&)>;

KernelList kernels_to_start(const ProgramInfo& program, const std::vector<std::string>& names) {
    KernelList kernels;
    for (const std::string& name : names)
        kernels.push_back(&*std::ranges::find(program.kernels, name, &KernelInfo::name));
    for (size_t i = 0; names.empty() && i < program.kernels.size(); ++i)
        kernels.push_back(&program.kernels[i]);
    return kernels;
}

/// Finds the kernels whose starter is valid.
class StarterCheck {
public:
    /// `file` is what diagnostics call the starter.
    StarterCheck(const StarterProgram& program, StarterTargets targets, Validator validate, Path file)
        : program_(program), targets_(targets), validate_(std::move(validate)), file_(std::move(file)) {}

    /// An error unless it is valid on each device that meets its requirements, and there is one.
    Diagnostics problems_of(const Starter& starter) const {
        Loaded loaded;
        // The folder of the output may not exist yet, so paths are given from the working directory.
        loaded.document = parse_document(file_, starter_text(program_, starter, {}), loaded.diagnostics);
        if (!loaded.document) return loaded.diagnostics;
        const DeviceProfile any_device = device_with(program_.features);
        const StarterTargets devices = targets_.empty() ? StarterTargets(&any_device, 1) : targets_;
        Diagnostics problems;
        std::vector<Name> unmet;
        for (const DeviceProfile& device : devices) {
            const Job job = validate_(loaded, device);
            for (const Diagnostic& each : job.diagnostics.all()) problems.add(each);
            if (job.unmet) unmet.push_back(*job.unmet);
        }
        if (unmet.size() == devices.size()) {
            problems.add(error("missing-feature", {},
                               fmt::format("{} does not meet `{}`", devices[0].name, unmet[0].text)));
        }
        return problems;
    }

    /// Moves those of `kernels` that are valid to `valid`, and says what is wrong with each other one.
    /// It goes by halves, because each validation reads the whole source again.
    void sift(std::span<const KernelInfo* const> kernels, KernelList& valid,
              std::vector<Diagnostic>& refusals) const {
        const Diagnostics problems = problems_of(choose_sizes(program_, kernels, targets_));
        if (!problems.has_errors()) {
            valid.insert(valid.end(), kernels.begin(), kernels.end());
        } else if (kernels.size() == 1) {
            refusals.push_back(refusal(*kernels[0], *problems.first_error()));
        } else {
            sift(kernels.first(kernels.size() / 2), valid, refusals);
            sift(kernels.subspan(kernels.size() / 2), valid, refusals);
        }
    }

private:
    /// `cause` with no place in the starter, which the user never sees.
    Diagnostic refusal(const KernelInfo& kernel, Diagnostic cause) const {
        const auto is_in_starter = [&](const Span& span) {
            return span && span.file->name() == file_.string();
        };
        cause.message = fmt::format("'{}' cannot be started: {}", kernel.name, cause.message);
        if (!cause.span || is_in_starter(cause.span)) cause.span = kernel.span;
        std::erase_if(cause.remarks, [&](const Remark& remark) { return is_in_starter(remark.span); });
        const std::vector<std::string> guessed(program_.guessed_defines.begin(),
                                               program_.guessed_defines.end());
        if (!guessed.empty())
            cause.help("init guessed " + listing(guessed) + "; try other values with -D NAME=VALUE");
        return cause;
    }

    const StarterProgram& program_;
    StarterTargets targets_;
    Validator validate_;
    Path file_;
};

/// Leaves out each kernel that cannot be started, with a warning, or with an error if none is left.
Starter valid_starter(const StarterProgram& program, const KernelList& kernels, StarterTargets targets,
                      const StarterCheck& check, Diagnostics& diagnostics) {
    Starter starter = choose_sizes(program, kernels, targets);
    Diagnostics problems = check.problems_of(starter);
    if (problems.has_errors()) {
        KernelList valid;
        std::vector<Diagnostic> refusals;
        check.sift(kernels, valid, refusals);
        for (Diagnostic& each : refusals) {
            if (!valid.empty()) each.note("the starter leaves this kernel out").severity = Severity::warning;
            diagnostics.add(each);
        }
        if (valid.empty()) throw AlreadyReported();
        starter = choose_sizes(program, valid, targets);
        problems = check.problems_of(starter);
    }
    for (const Diagnostic& each : problems.all()) diagnostics.add(each);
    if (problems.has_errors()) throw AlreadyReported();
    return starter;
}

/// The starter's comments say the same, but they often go straight to a file.
std::string account_of_guesses(const StarterProgram& program, const Starter& starter,
                               bool wants_every_kernel) {
    std::vector<std::string> guesses;
    for (const Define& define : program.recipe.defines) {
        if (program.guessed_defines.contains(define.name.text))
            guesses.push_back(fmt::format("-D {}={}", define.name.text, define.text));
    }
    if (program.guessed_standard) guesses.push_back("--std " + program.recipe.standard.text);
    guesses.push_back(fmt::format("all sizes and values, with n = {}", starter.n));
    std::string text = "guessed " + listing(guesses) + "\n";
    for (const auto& [kernel, condition] : program.hidden_kernels) {
        if (wants_every_kernel)
            text +=
                fmt::format("left out '{0}', which needs {1}; --kernel {0} starts it\n", kernel, condition);
    }
    return printable(text);
}

ExitStatus write_starter(const InitSettings& settings, const Request& request, Watch& watch) {
    Diagnostics diagnostics;
    std::vector<DeviceProfile> targets = requested_profiles(request);
    Validator validate = [](const Loaded& loaded, const DeviceProfile& device) {
        return check_offline(loaded, {}, {device});
    };
    if (targets.empty() && !request.device.empty()) {
        Engine& engine = watch.start_engine(request);
        const Device* const live = engine.open(diagnostics);
        if (live == nullptr) return watch.conclude(diagnostics);
        targets.push_back(live->profile());
        validate = [&](const Loaded& loaded, const DeviceProfile& /*device*/) {
            return engine.prepare(loaded, request);
        };
    }
    watch.doing("reading the kernels");
    const Path& output = settings.output;
    diagnostics.attempt([&] {
        const StarterProgram program = read_starter_program(settings, targets, diagnostics);
        const StarterCheck check(program, targets, validate,
                                 output.empty() ? "(starter)" : output.filename());
        const Starter starter = valid_starter(program, kernels_to_start(*program.info, settings.kernels),
                                              targets, check, diagnostics);
        const std::string text = starter_text(program, starter, output.parent_path());
        if (output.empty())
            watch.print(text);
        else
            write_file(output, text);
        watch.set("pipeline", text);
        watch.inform(account_of_guesses(program, starter, settings.kernels.empty()));
        if (!output.empty()) watch.inform(fmt::format("wrote {0}; try `clpipe run {0}`\n", output.string()));
    });
    return watch.conclude(diagnostics);
}

}  // namespace

ExitStatus init_pipeline(const InitSettings& settings, const Request& request, Report& report) {
    if (std::error_code ignored; std::filesystem::exists(settings.output, ignored)) {
        fail(error("bad-option", {}, fmt::format("--output: '{}' exists already", settings.output.string()))
                 .help("pick another name, or remove that file first"));
    }
    return supervise(report, request,
                     [&](const Request& sent, Watch& watch) { return write_starter(settings, sent, watch); });
}

}  // namespace clpipe
