#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "base/words.hpp"
#include "commands/init/guesses.hpp"
#include "expr/parse.hpp"

namespace clpipe {
namespace {

/// Any text as a scalar that stays text, also inside brackets.
std::string yaml_text(std::string text) {
    for (size_t at = text.find("${"); at != std::string::npos; at = text.find("${", at + 3))
        text.insert(at, "$");
    const auto is_plain = [](unsigned char c) {
        return std::isalnum(c) != 0 || c == '_' || c == '.' || c == '/' || c == '-';
    };
    if (!text.empty() && text != "-" && lower_case(text) != "null" &&
        std::all_of(text.begin(), text.end(), is_plain))
        return text;
    return Json(text).dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string flow_list(const std::vector<std::string>& items) {
    return fmt::format("[{}]", fmt::join(items, ", "));
}

std::string on_each_axis(const std::string& size, unsigned dimensions) {
    return dimensions == 1 ? size : flow_list(std::vector(dimensions, size));
}

std::string path_list(const std::vector<LocatedPath>& paths, const Path& folder) {
    std::vector<std::string> written;
    for (const LocatedPath& each : paths) {
        const bool stays = folder.empty() || each.path.is_absolute();
        written.push_back(yaml_text(stays ? each.path : std::filesystem::proximate(each.path, folder)));
    }
    return flow_list(written);
}

std::string define_line(const Define& define, bool guessed) {
    const bool is_number = !define.text.empty() && define.text.size() < 10 &&
                           define.text.find_first_not_of("0123456789") == std::string::npos &&
                           (define.text[0] != '0' || define.text == "0");
    return fmt::format("      {}: {}{}\n", define.name.text,
                       is_number ? define.text : "{text: " + yaml_text(define.text) + "}",
                       guessed ? "  # a guess: the source needs it" : "");
}

std::string kernels_section(const StarterProgram& program, const Path& folder) {
    const ProgramRecipe& recipe = program.recipe;
    std::string keys;
    if (!recipe.includes.empty()) keys += "    include: " + path_list(recipe.includes, folder) + "\n";
    if (!recipe.standard.text.empty()) keys += "    std: " + recipe.standard.text + "\n";
    if (!recipe.defines.empty()) keys += "    defines:\n";
    for (const Define& define : recipe.defines) {
        keys += define_line(define, std::count(program.guessed_defines.begin(), program.guessed_defines.end(),
                                               define.name.text) > 0);
    }
    const bool is_short = keys.empty() && recipe.files.size() == 1;
    return fmt::format("kernels:{}{}  # relative to this file\n{}",
                       is_short ? " " : "\n  - source: ", path_list(recipe.files, folder), keys);
}

std::string require_section(const ProgramInfo& program) {
    std::string text;
    for (const FeatureUse& use : program.missing_features) {
        text += use.extension == "__opencl_c_images"
                    ? "  - device.image_support\n"
                    : fmt::format("  - has_extension(\"{}\")\n", use.extension);
    }
    return text.empty() ? "" : "require:  # a device without these skips the pipeline\n" + text;
}

/// A typedef is kept, since it may stand for another type on another device.
std::string declared_type_name(const Parameter& parameter, const ProgramInfo& program) {
    const Type type = pointee_of(parameter);
    std::string spelling = parameter.spelling;
    std::replace(spelling.begin(), spelling.end(), '*', ' ');
    for (const std::string_view word : split(spelling, ' ')) {
        const auto named = program.types.find(word);
        if (named != program.types.end() && same_type(*named->second, *type)) return named->first;
    }
    return type->name;
}

bool is_usable_name(const std::string& name) {
    return is_identifier(name) && !is_reserved_word(name) && lower_case(name) != "null";
}

class StarterWriter {
public:
    explicit StarterWriter(const Starter& starter) : starter_(starter) {
        for (const StarterLaunch& launch : starter.launches) add_launch(launch);
    }

    std::string sections() const {
        const auto section = [](const char* key, const std::string& lines) {
            return lines.empty() ? "" : fmt::format("{}:\n{}", key, lines);
        };
        return section("buffers", buffers_) + section("images", images_) + section("samplers", samplers_) +
               section("steps", steps_);
    }

private:
    /// The first few values of a result.
    struct Output {
        std::string name;
        uint64_t shown;
    };

    std::string fresh_name(const Parameter& parameter, const KernelInfo& kernel) {
        std::string name = parameter.name;
        if (!is_usable_name(name) || names_.contains(name))
            name = (is_identifier(kernel.name) ? kernel.name : "kernel") + "_" +
                   (is_identifier(name) ? name : "data");
        while (!names_.insert(name).second) name += "_";
        return name;
    }

    /// Outputs start at zero, so that what the kernel leaves out is the same in every run.
    std::string first_contents(const Parameter& parameter, const Type& type) {
        return parameter.usage.may_read ? guess_data(type, starter_.n, next_seed_) : "0";
    }

    std::string add_buffer(const Parameter& parameter, const Amount& count, const KernelInfo& kernel) {
        std::string name = fresh_name(parameter, kernel);
        const std::string type = yaml_text(declared_type_name(parameter, *starter_.program.info));
        const std::string init = first_contents(parameter, pointee_of(parameter));
        buffers_ +=
            init.starts_with("{fields")
                ? fmt::format("  {}:\n    type: {}\n    shape: {}\n    init: {}\n", name, type, count.text(),
                              init)
                : fmt::format("  {}: {{type: {}, shape: {}, init: {}}}\n", name, type, count.text(), init);
        if (parameter.usage.may_write && parameter.space == AddressSpace::global)
            outputs_.push_back({name, std::min<uint64_t>(count.at(starter_.n), 4)});
        return name;
    }

    std::string add_image(const Parameter& parameter, const KernelInfo& kernel) {
        std::string name = fresh_name(parameter, kernel);
        const ChannelClass channels =
            parameter.image_calls.empty() ? ChannelClass::floating : parameter.image_calls[0].channels;
        const ChannelType& type =
            *find_channel_type(channels == ChannelClass::floating         ? "float"
                               : channels == ChannelClass::signed_integer ? "signed_int32"
                                                                          : "unsigned_int32");
        const unsigned dimensions = dimensions_of(parameter.image_kind);
        // A cube with the side of a 1-D launch would not fit in memory.
        const std::string size =
            dimensions == 3 && starter_.n > 64 ? "[n, n, 4]" : on_each_axis("n", dimensions);
        const bool is_array = parameter.image_kind == ImageKind::image1d_array ||
                              parameter.image_kind == ImageKind::image2d_array;
        images_ += fmt::format("  {}: {{order: rgba, type: {}, size: {}, {}init: {}}}\n", name, type.name,
                               size, is_array ? fmt::format("kind: {}, ", name_of(parameter.image_kind)) : "",
                               parameter.image_access == Access::write_only
                                   ? "0"
                                   : guess_data(numeric_type(type.stored), starter_.n, next_seed_));
        if (parameter.image_access != Access::read_only) outputs_.push_back({name, 4});
        return name;
    }

    std::string argument(const Parameter& parameter, const Amount& amount, const KernelInfo& kernel) {
        switch (parameter.kind) {
            case Parameter::Kind::pointer:
                return parameter.space == AddressSpace::local
                           ? fmt::format("local({}{})", amount.text(),
                                         parameter.type ? "" : " * sizeof(float)")
                           : add_buffer(parameter, amount, kernel);
            case Parameter::Kind::image: return add_image(parameter, kernel);
            case Parameter::Kind::sampler: {
                std::string name = fresh_name(parameter, kernel);
                samplers_ += fmt::format(
                    "  {}: {{normalized: false, addressing: clamp_to_edge, filter: nearest}}\n", name);
                return name;
            }
            case Parameter::Kind::value:
                if (parameter.type->kind == TypeInfo::Kind::scalar && !is_floating(parameter.type->scalar))
                    return amount.text();
                return guess_value(parameter.name, *parameter.type);
            case Parameter::Kind::unsupported: break;
        }
        return "nullptr";
    }

    void add_arguments(const StarterLaunch& launch) {
        const std::vector<Parameter>& parameters = launch.kernel->parameters;
        const bool by_name = std::all_of(parameters.begin(), parameters.end(),
                                         [](const Parameter& each) { return is_usable_name(each.name); });
        if (!parameters.empty()) steps_ += "    args:\n";
        for (size_t i = 0; i < parameters.size(); ++i) {
            const Parameter& parameter = parameters[i];
            const std::string line = (by_name ? parameter.name + ": " : "- ") +
                                     argument(parameter, launch.amounts[i], *launch.kernel);
            steps_ += fmt::format("      {:<24}  # {}\n", line, parameter.spelling);
        }
    }

    void add_launch(const StarterLaunch& launch) {
        const NDRange& range = launch.range;
        outputs_.clear();
        steps_ += "  - run: " + yaml_text(launch.kernel->name) + "\n";
        add_arguments(launch);
        steps_ += "    global: " + on_each_axis("n", range.dimensions) + "\n";
        steps_ += fmt::format("    local: {}{}\n", to_string(*range.local, range.dimensions),
                              launch.kernel->required_group ? "  # the kernel requires this" : "");
        if (range.offset[0] > 0)
            steps_ += fmt::format("    offset: {}  # the kernel reaches back this far\n",
                                  to_string(range.offset, range.dimensions));
        for (const Output& output : outputs_)
            steps_ += fmt::format("  - print: {}[0:{}]\n", output.name, output.shown);
        for (const Output& output : outputs_)
            steps_ += fmt::format("  # - {{expect: {0}, golden: golden/{0}.npy}}\n", output.name);
    }

    const Starter& starter_;
    std::set<std::string> names_{"n"};
    unsigned next_seed_ = 1;
    std::vector<Output> outputs_;
    std::string buffers_;
    std::string images_;
    std::string samplers_;
    std::string steps_;
};

}  // namespace

std::string starter_text(const Starter& starter, const Path& folder) {
    return "# Types come from the kernel source. Sizes and values are guesses: make them your own.\n"
           "# To keep the results as a test, switch on the `expect` steps and run once with "
           "--update-golden.\n"
           "clpipe: 1\n" +
           fmt::format("params: {{n: {}}}  # work-items on each axis; override with --set n=...\n",
                       starter.n) +
           require_section(*starter.program.info) + kernels_section(starter.program, folder) +
           StarterWriter(starter).sections();
}

}  // namespace clpipe
