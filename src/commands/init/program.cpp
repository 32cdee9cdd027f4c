// Finds what makes the sources compile, by trying it.

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "base/text.hpp"
#include "base/words.hpp"
#include "commands/init/starter.hpp"
#include "expr/parse.hpp"
#include "frontend/reflect.hpp"
#include "frontend/source/compile_error.hpp"
#include "frontend/source/directives.hpp"
#include "frontend/source/options.hpp"

namespace clpipe {
namespace {

using reflection::starts_with_any;

constexpr size_t most_undefined_names = 64;
constexpr size_t most_switches = 200;
constexpr const char* number_guess = "16";
constexpr const char* type_guess = "float";

bool is_standard_feature(std::string_view name) {
    return starts_with_any(name, {"cl_khr_", "__opencl_c_"});
}

bool is_feature(std::string_view name) {
    return starts_with_any(name, {"cl_", "__opencl_c_"});
}

/// A name with a small letter is more likely a slip, or a function that OpenCL C lacks.
bool may_be_guessed(const std::string& name) {
    return name.find_first_of("abcdefghijklmnopqrstuvwxyz") == std::string::npos && !name.starts_with("CLK_");
}

std::string undefined_name_in(const Diagnostic& problem) {
    return std::string(reflection::undeclared_name(problem.message));
}

/// Names and values that may make the preprocessor take another branch. A feature's value means nothing.
using Switch = std::map<std::string, std::string>;

/// Lists a `Switch` for each test of a name that the source leaves to its host or to the device.
class SwitchFinder {
public:
    explicit SwitchFinder(const std::string& text) : outline_(reflection::outline_of(text)) {
        for (const std::string_view word : reflection::words_in(outline_.code)) in_code_.emplace(word);
        for (const reflection::Directive& directive : outline_.directives) {
            if (directive.name != "define") continue;
            defined_.emplace(reflection::leading_word(directive.operand));
            for (const std::string_view word : reflection::words_in(directive.operand))
                in_code_.emplace(word);
        }
    }

    std::vector<Switch> find() {
        // For each open conditional, what reaches its present branch.
        std::vector<Switch> open(1);
        for (const reflection::Directive& directive : outline_.directives) {
            if ((directive.name == "endif" || directive.switches_branch()) && open.size() > 1)
                open.pop_back();
            if (directive.opens_branch() || directive.switches_branch())
                open.push_back(add_branch(directive, open.back()));
        }
        // Of `cl_amd_fp64 || cl_khr_fp64`, the second serves more devices.
        std::stable_partition(found_.begin(), found_.end(), [](const Switch& each) {
            return std::ranges::none_of(each, [](const auto& entry) {
                return is_feature(entry.first) && !is_standard_feature(entry.first);
            });
        });
        found_.resize(std::min(found_.size(), most_switches));
        return found_;
    }

private:
    /// Adds each name of the test alone, and then all of them with those of the tests around it.
    Switch add_branch(const reflection::Directive& test, Switch together) {
        const std::string terms = replace_all(test.operand, '|', "&");
        for (const std::string_view term : split(terms, '&')) {
            for (const std::string_view word : reflection::words_in(term)) {
                const std::string name(word == "__IMAGE_SUPPORT__" ? "__opencl_c_images" : word);
                if (!is_left_open(name)) continue;
                const std::vector<std::string> values = values_for(name, term);
                for (const std::string& value : values) add({{name, value}});
                if (test.name != "ifndef") together[name] = values.front();
            }
        }
        add(together);
        return together;
    }

    bool is_left_open(const std::string& name) const {
        const bool is_compilers = starts_with_any(name, {"_", "CL_VERSION_"}) || name == "defined";
        return is_feature(name) || (is_identifier(name) && !is_compilers && !defined_.contains(name));
    }

    /// Those that a comparison such as `LEVEL > 3` asks for come first.
    std::vector<std::string> values_for(const std::string& name, std::string_view term) const {
        if (is_feature(name)) return {""};
        std::vector<std::string> values;
        const bool wants_more = term.find('>') != std::string::npos && term.find('=') == std::string::npos;
        for (const std::string_view word : reflection::words_in(term)) {
            if (word.size() > 9 || word.find_first_not_of("0123456789") != std::string::npos) continue;
            values.push_back(std::to_string(std::stoi(std::string(word)) + (wants_more ? 1 : 0)));
        }
        if (in_code_.contains(name)) values.insert(values.end(), {number_guess, type_guess});
        values.emplace_back("1");
        return values;
    }

    void add(const Switch& each) {
        if (!each.empty() && std::ranges::count(found_, each) == 0) found_.push_back(each);
    }

    reflection::Outline outline_;
    std::set<std::string> defined_;
    std::set<std::string> in_code_;
    std::vector<Switch> found_;
};

/// One attempt to compile the sources.
struct Reading {
    StarterProgram program;
    Switch switches;
    /// The first error about each name that then had to be given a value.
    std::vector<Diagnostic> undefined;

    const std::vector<Diagnostic>& errors() const { return program.info->errors; }
    bool has_kernel(const std::string& name) const {
        return std::ranges::count(program.info->kernels, name, &KernelInfo::name) > 0;
    }
    size_t unguessable() const {
        return undefined.size() - std::ranges::count_if(undefined, may_be_guessed, undefined_name_in);
    }
    bool compiles() const { return errors().empty() && unguessable() == 0; }

    /// What a pipeline's launches must agree with. A typedef counts by its name, which they keep.
    std::string signatures() const {
        std::string text;
        for (const KernelInfo& kernel : program.info->kernels) {
            text += kernel.name + to_string(kernel.required_group.value_or(Size3{}), 3);
            for (const Parameter& parameter : kernel.parameters) text += parameter.spelling + parameter.name;
        }
        return text;
    }
};

class ProgramSearch {
public:
    ProgramSearch(const InitSettings& settings, StarterTargets targets, ProgramRecipe recipe)
        : settings_(settings),
          targets_(targets),
          recipe_(std::move(recipe)),
          switches_(SwitchFinder(assemble_source(recipe_).text).find()) {}

    /// The first reading that is usable, or else the one that came nearest.
    Reading find() {
        std::optional<Reading> nearest;
        for (const std::string& standard : standards()) {
            recipe_.standard.text = standard;
            Reading reading = try_switches();
            if (!nearest || progress(reading) > progress(*nearest)) nearest = std::move(reading);
            if (is_usable(*nearest)) break;
        }
        std::erase_if(seen_kernels_, [&](const auto& entry) { return nearest->has_kernel(entry.first); });
        nearest->program.hidden_kernels = seen_kernels_;
        return *nearest;
    }

    /// The macros and features that the source tests.
    std::vector<std::string> tested_names() const {
        std::set<std::string> names;
        for (const Switch& each : switches_) names.insert(each.begin()->first);
        return {names.begin(), names.end()};
    }

private:
    /// Empty is the default, 1.2. Those that the targets compile come first.
    std::vector<std::string> standards() const {
        if (!settings_.standard.empty()) return {settings_.standard};
        std::vector<std::string> all{"", "CL3.0", "CL2.0", "CL1.1"};
        std::stable_partition(all.begin(), all.end(), [&](const std::string& standard) {
            return std::ranges::all_of(targets_, [&](const DeviceProfile& target) {
                const std::vector<unsigned> versions = target.language_versions();
                return versions.empty() ||
                       std::ranges::count(versions, reflection::language_version_of({standard, {}})) > 0;
            });
        });
        if (all.front() != "CL1.1") std::erase(all, "CL1.1");
        return all;
    }

    /// Takes the switches in turn, and keeps each one that helps.
    Reading try_switches() {
        Reading best = read({});
        for (const Switch& each : switches_) {
            Switch switches = best.switches;
            switches.insert(each.begin(), each.end());
            const auto is_out_of_reach = [&](const auto& entry) {
                return is_feature(entry.first) && !targets_.empty() && !some_target_has(entry.first);
            };
            if (switches == best.switches || std::ranges::any_of(each, is_out_of_reach)) continue;
            Reading trial = read(switches);
            std::vector<std::string> names;
            for (const auto& entry : each) names.push_back(entry.first);
            for (const KernelInfo& kernel : trial.program.info->kernels)
                seen_kernels_.emplace(kernel.name, listing(names));
            if (is_better(trial, best, each)) best = std::move(trial);
        }
        return best;
    }

    bool is_better(const Reading& trial, const Reading& best, const Switch& added) const {
        if (!is_usable(best)) return progress(trial) > progress(best);
        if (!is_usable(trial)) return false;
        const size_t kernels = trial.program.info->kernels.size();
        const size_t best_kernels = best.program.info->kernels.size();
        // No one pipeline suits both sides of `#ifdef cl_khr_fp64`, `#define REAL double`.
        if (kernels == best_kernels && is_standard_feature(added.begin()->first))
            return trial.signatures() != best.signatures();
        // More kernels are not worth a requirement that may skip those that there are.
        const bool needs_no_more = std::ranges::all_of(trial.program.features, [&](const std::string& name) {
            return best.program.features.contains(name) || some_target_has(name);
        });
        const bool guesses_less = kernels == best_kernels && trial.undefined.size() < best.undefined.size() &&
                                  !best.program.guessed_defines.contains(added.begin()->first);
        return needs_no_more && (guesses_less || (kernels > best_kernels && settings_.kernels.empty()));
    }

    bool some_target_has(const std::string& feature) const {
        return std::ranges::any_of(
            targets_, [&](const DeviceProfile& target) { return target.has_extension(feature) != false; });
    }

    /// How many of the kernels that were asked for it has; with none asked for, whether it has any.
    size_t wanted_kernels(const Reading& reading) const {
        if (settings_.kernels.empty()) return reading.program.info->kernels.empty() ? 0 : 1;
        return std::ranges::count_if(settings_.kernels,
                                     [&](const std::string& name) { return reading.has_kernel(name); });
    }

    bool is_usable(const Reading& reading) const {
        return reading.compiles() && wanted_kernels(reading) == std::max<size_t>(settings_.kernels.size(), 1);
    }

    /// Greater is nearer to usable.
    std::tuple<size_t, bool, size_t, size_t> progress(const Reading& reading) const {
        return {wanted_kernels(reading), reading.compiles(), SIZE_MAX - reading.unguessable(),
                SIZE_MAX - reading.errors().size()};
    }

    /// Gives a value to each name that turns out undefined, also to one that may not be guessed, since
    /// its errors would crowd out the others.
    Reading read(const Switch& switches) {
        Reading reading{{recipe_}, switches, {}};
        StarterProgram& program = reading.program;
        program.guessed_standard = settings_.standard != recipe_.standard.text;
        for (const auto& [name, value] : switches) {
            if (is_feature(name))
                program.features.insert(name);
            else
                define(program, name, value);
        }
        compile(program);
        while (reading.undefined.size() < most_undefined_names && define_next(reading)) compile(program);
        return reading;
    }

    /// A new name is taken alone, because the errors after it may only follow from it.
    bool define_next(Reading& reading) {
        const size_t before = reading.undefined.size();
        for (const Diagnostic& problem : reading.errors()) {
            const std::string name = undefined_name_in(problem);
            if (name.empty() || reading.program.guessed_defines.contains(name)) continue;
            const bool is_new = !values_.contains(name);
            if (is_new && reading.undefined.size() > before) break;
            if (is_new) values_[name] = value_for(name, problem.span, reading.program);
            define(reading.program, name, values_[name]);
            reading.undefined.push_back(problem);
            if (is_new) break;
        }
        return reading.undefined.size() > before;
    }

    /// A number or a type: whichever leaves fewer errors on the line of `use`, and then in all.
    std::string value_for(const std::string& name, const Span& use, const StarterProgram& program) const {
        const auto errors_with = [&](const std::string& value) {
            StarterProgram trial = program;
            define(trial, name, value);
            compile(trial);
            std::pair<size_t, size_t> counts;
            for (const Diagnostic& problem : trial.info->errors) {
                if (!undefined_name_in(problem).empty()) continue;
                const Span& place = problem.span;
                if (place && use && place.file->name() == use.file->name() && place.line() == use.line())
                    ++counts.first;
                ++counts.second;
            }
            return counts;
        };
        return errors_with(type_guess) < errors_with(number_guess) ? type_guess : number_guess;
    }

    static void define(StarterProgram& program, const std::string& name, const std::string& value) {
        program.recipe.defines.push_back({{name, {}}, value});
        program.guessed_defines.insert(name);
    }

    /// Adds each feature that it turns out to need. One can hide another, as `image2d_t` does `read_write`.
    void compile(StarterProgram& program) const {
        const ProgramSource source = assemble_source(program.recipe);
        size_t known = 0;
        do {
            known = program.features.size();
            program.info = reflect(source, reading_device(program.features));
            for (const FeatureUse& use : program.info->missing_features)
                program.features.insert(use.extension);
        } while (!program.info->errors.empty() && program.features.size() > known);
        for (const KernelInfo& kernel : program.info->kernels) {
            if (std::ranges::count(kernel.parameters, Parameter::Kind::sampler, &Parameter::kind) > 0)
                program.features.insert("__opencl_c_images");
        }
    }

    /// A single target lends it its version and its vendor's functions.
    DeviceProfile reading_device(std::set<std::string> features) const {
        if (targets_.size() != 1) return device_with(features);
        for (const std::string& name : targets_[0].words("extensions")) {
            if (!is_standard_feature(name)) features.insert(name);
        }
        DeviceProfile device = device_with(features);
        device.properties.insert(targets_[0].properties.begin(), targets_[0].properties.end());
        return device;
    }

    const InitSettings& settings_;
    StarterTargets targets_;
    ProgramRecipe recipe_;
    std::vector<Switch> switches_;
    /// The value that suited each undefined name when it was first met.
    std::map<std::string, std::string> values_;
    std::map<std::string, std::string> seen_kernels_;
};

ProgramRecipe recipe_of(const InitSettings& settings) {
    ProgramRecipe recipe;
    for (const Path& source : settings.sources) recipe.files.push_back({source, {}});
    for (const Path& folder : settings.includes) recipe.includes.push_back({folder, {}});
    for (const std::string& option : settings.defines) {
        const size_t equals = option.find('=');
        const std::string name = option.substr(0, equals);
        if (!is_identifier(name)) {
            fail(error("bad-option", {}, "--define: '" + option + "' does not start with the name of a macro")
                     .help("write NAME or NAME=VALUE"));
        }
        // As for a compiler, the last one counts.
        std::erase_if(recipe.defines, [&](const Define& each) { return each.name.text == name; });
        recipe.defines.push_back({{name, {}}, equals == std::string::npos ? "1" : option.substr(equals + 1)});
    }
    recipe.structs_header = []() -> StructsHeader {
        fail(error("missing-include", {},
                   "this source includes \"clpipe/structs.h\", which comes from a pipeline's `structs`")
                 .note("define the structs in the source to get a starter, or write the pipeline by hand"));
    };
    return recipe;
}

/// The frontend's advice is about a pipeline's keys, and there is no pipeline yet.
Diagnostic for_command_line(Diagnostic problem) {
    if (problem.code != Code("missing-include") && problem.code != Code("compile-error")) return problem;
    const auto is_help = [](const Remark& remark) { return remark.kind == Remark::Kind::help; };
    if (std::erase_if(problem.remarks, is_help) > 0 && problem.code == Code("missing-include"))
        problem.help("give its folder with -I");
    return problem;
}

void report_compile_errors(const Reading& reading, Diagnostics& problems) {
    for (const Diagnostic& each : reading.undefined) problems.add(for_command_line(each));
    // An error after a stand-in for a function or a misspelt name would only mislead.
    if (reading.unguessable() == 0) {
        for (const Diagnostic& each : reading.errors()) problems.add(for_command_line(each));
    }
    const StarterProgram& program = reading.program;
    std::vector<std::string> tried;
    for (const Define& define : program.recipe.defines) {
        const std::string& name = define.name.text;
        if (program.guessed_defines.contains(name) &&
            (may_be_guessed(name) || reading.switches.contains(name)))
            tried.push_back(name + "=" + define.text);
    }
    if (program.guessed_standard) tried.push_back("--std " + program.recipe.standard.text);
    if (program.guessed_defines.empty() && tried.empty()) return;
    const std::vector<std::string> names(program.guessed_defines.begin(), program.guessed_defines.end());
    Diagnostic summary = error("compile-error", {},
                               names.empty() ? "the source compiles in no version of OpenCL C"
                                             : "the source does not define " + listing(names));
    if (!tried.empty()) summary.note("init guessed " + listing(tried) + ", and it still does not compile");
    if (reading.errors().size() >= reflection::max_compile_errors)
        summary.note("there are too many errors to be sure that no other name is undefined");
    if (!names.empty()) summary.help("if the host defines a name as a macro, give it with -D NAME=VALUE");
    problems.add(summary);
}

void report_missing_kernels(const Reading& reading, const InitSettings& settings,
                            const std::vector<std::string>& tested, Diagnostics& problems) {
    std::vector<std::string> names;
    for (const KernelInfo& kernel : reading.program.info->kernels) names.push_back(kernel.name);
    const auto add = [&](Diagnostic problem) {
        if (!tested.empty())
            problem.note("a kernel may stand under an #if; the source tests " + listing(tested));
        problems.add(problem);
    };
    if (names.empty()) {
        return add(error("unknown-kernel", {},
                         fmt::format("'{}' defines no kernel", settings.sources.back().string()))
                       .help("a kernel is a function marked `kernel` or `__kernel`"));
    }
    for (const std::string& name : settings.kernels) {
        if (!reading.has_kernel(name))
            add(error("unknown-kernel", {}, fmt::format("there is no kernel called '{}'", name))
                    .suggest(name, names));
    }
}

}  // namespace

DeviceProfile device_with(const std::set<std::string>& features) {
    DeviceProfile device;
    device.name = "any device";
    device.properties = {{"extensions", fmt::format("{}", fmt::join(features, " "))},
                         {"opencl_c_features", std::string()},
                         {"image_support", features.contains("__opencl_c_images")}};
    return device;
}

StarterProgram read_starter_program(const InitSettings& settings, StarterTargets targets,
                                    Diagnostics& problems) {
    try {
        ProgramSearch search(settings, targets, recipe_of(settings));
        const Reading reading = search.find();
        if (reading.compiles())
            report_missing_kernels(reading, settings, search.tested_names(), problems);
        else
            report_compile_errors(reading, problems);
        if (!problems.has_errors()) return reading.program;
    } catch (const Failure& failure) {
        problems.add(for_command_line(failure.diagnostic()));
    }
    throw AlreadyReported();
}

}  // namespace clpipe
