// Writes a starter as a pipeline.

#include <fmt/format.h>

#include <algorithm>

#include "base/words.hpp"
#include "commands/init/starter.hpp"
#include "device/profile_file.hpp"
#include "document/yaml_writer.hpp"
#include "expr/parse.hpp"
#include "frontend/source/options.hpp"

namespace clpipe {
namespace {

using Yaml = YamlOutput;

/// One item stands alone.
Yaml one_or_list(std::vector<Yaml> items) {
    return items.size() == 1 ? items[0] : Yaml::list(std::move(items)).on_one_line();
}

Yaml on_each_axis(const std::string& size, unsigned dimensions) {
    return one_or_list(std::vector<Yaml>(dimensions, size));
}

Yaml axes_of(const Size3& size, unsigned dimensions) {
    std::vector<Yaml> sides;
    for (unsigned axis = 0; axis < dimensions; ++axis) sides.emplace_back(std::to_string(size[axis]));
    return one_or_list(std::move(sides));
}

Yaml paths_from(const Path& folder, const std::vector<LocatedPath>& paths) {
    std::vector<Yaml> written;
    for (const LocatedPath& each : paths) {
        const bool stays = folder.empty() || each.path.is_absolute();
        const Path path = stays ? each.path : std::filesystem::proximate(each.path, absolute(folder));
        written.push_back(Yaml::literal(path.string()));
    }
    return one_or_list(std::move(written));
}

Yaml define_value(const std::string& text) {
    const bool is_number = !text.empty() && text.size() < 10 &&
                           text.find_first_not_of("0123456789") == std::string::npos &&
                           (text[0] != '0' || text == "0");
    return is_number ? text : Yaml::mapping({{"text", Yaml::literal(text)}}).on_one_line();
}

Yaml program_entry(const StarterProgram& program, const Path& folder) {
    const char* const guess = "a guess: the source needs it";
    const ProgramRecipe& recipe = program.recipe;
    Yaml entry =
        Yaml::mapping({{"source", paths_from(folder, recipe.files).commented("relative to this file")}});
    if (!recipe.includes.empty()) entry.add("include", paths_from(folder, recipe.includes));
    if (!recipe.standard.text.empty())
        entry.add("std", Yaml(recipe.standard.text).commented(program.guessed_standard ? guess : ""));
    Yaml defines = Yaml::mapping();
    for (const Define& define : recipe.defines) {
        const bool guessed = program.guessed_defines.contains(define.name.text);
        defines.add(define.name.text, define_value(define.text).commented(guessed ? guess : ""));
    }
    return recipe.defines.empty() ? entry : entry.add("defines", defines);
}

/// A limit is named only if some built-in profile falls short of it.
Yaml requirements_of(const StarterProgram& program, const Starter& starter) {
    std::vector<Yaml> conditions;
    // These properties start with their version, so text compares as the versions do.
    const unsigned version = reflection::language_version_of(program.recipe.standard);
    if (version == 200) conditions.emplace_back(R"(device.opencl_c_version >= "OpenCL C 2.0")");
    if (version == 300) conditions.emplace_back(R"(device.version >= "OpenCL 3.0")");
    for (const std::string& feature : program.features) {
        conditions.emplace_back(feature == "__opencl_c_images"
                                    ? "device.image_support"
                                    : fmt::format("has_extension(\"{}\")", feature));
    }
    const std::vector<DeviceProfile> profiles = builtin_profiles();
    for (const auto& need : limits_needed(program, starter)) {
        const auto falls_short = [&](const DeviceProfile& profile) {
            return profile.number(need.first).value_or(need.second) < need.second;
        };
        if (std::ranges::any_of(profiles, falls_short))
            conditions.emplace_back(fmt::format("device.{} >= {}", need.first, need.second));
    }
    // NVIDIA's limit in z is the only one on a side that is below that on the whole group.
    uint64_t depth = 0;
    for (const StarterLaunch& launch : starter.launches)
        depth = std::max(depth, launch.range.local.value_or(Size3{})[2]);
    if (depth > 64) conditions.emplace_back(fmt::format("device.max_work_item_sizes[2] >= {}", depth));
    return Yaml::list(std::move(conditions)).commented("a device without these skips the pipeline");
}

/// A typedef is kept, since it may stand for another type on another device.
std::string declared_type_name(const Parameter& parameter, const TypeInfo& type, const ProgramInfo& program) {
    std::string spelling = parameter.spelling;
    std::replace(spelling.begin(), spelling.end(), '*', ' ');
    for (const std::string_view word : split(spelling, ' ')) {
        const auto named = program.types.find(word);
        if (named != program.types.end() && same_type(*named->second, type)) return named->first;
    }
    return type.name;
}

Yaml value_of_argument(const StarterArgument& value) {
    if (value.fields.empty()) return value.real.empty() ? value.amount.text() : value.real;
    Yaml fields = Yaml::mapping().on_one_line();
    for (const StarterArgument& field : value.fields) fields.add(field.name, value_of_argument(field));
    return fields;
}

/// Makes the steps, and the resources that they name.
class StarterSteps {
public:
    StarterSteps(const ProgramInfo& program, const Starter& starter) : program_(program), n_(starter.n) {
        for (const StarterLaunch& launch : starter.launches) add_launch(launch);
    }

    Yaml buffers = Yaml::mapping();
    Yaml images = Yaml::mapping();
    Yaml samplers = Yaml::mapping();
    Yaml steps = Yaml::list();

private:
    /// A result, and how many of its values are printed.
    struct Output {
        std::string name;
        uint64_t shown;
    };

    void add_launch(const StarterLaunch& launch) {
        const NDRange& range = launch.range;
        outputs_.clear();
        Yaml run = Yaml::mapping({{"run", launch.kernel->name}});
        if (!launch.arguments.empty()) run.add("args", arguments_of(launch));
        const char* const side_comment = launch.side.power == 0 ? "more would go out of bounds" : "";
        run.add(range.local ? "cover" : "global",
                on_each_axis(launch.side.text(), range.dimensions).commented(side_comment));
        if (range.local) {
            const char* const comment = launch.kernel->required_group ? "the kernel requires this" : "";
            run.add("local", axes_of(*range.local, range.dimensions).commented(comment));
        }
        if (range.offset[0] > 0)
            run.add("offset",
                    axes_of(range.offset, range.dimensions).commented("the kernel reaches back this far"));
        steps.children.push_back(run);
        for (const Output& output : outputs_)
            steps.children.push_back(
                Yaml::mapping({{"print", fmt::format("{}[0:{}]", output.name, output.shown)}}));
        for (const Output& output : outputs_) {
            steps.children.push_back(
                Yaml::mapping({{"expect", output.name}, {"golden", "golden/" + output.name + ".npy"}})
                    .switched_off());
        }
    }

    Yaml arguments_of(const StarterLaunch& launch) {
        const std::vector<Parameter>& parameters = launch.kernel->parameters;
        const bool by_name = std::ranges::all_of(parameters, is_usable_name, &Parameter::name);
        Yaml arguments = Yaml::mapping();
        for (size_t i = 0; i < parameters.size(); ++i) {
            Yaml given = argument(parameters[i], launch.arguments[i], *launch.kernel);
            arguments.add(parameters[i].name, given.commented(parameters[i].spelling));
        }
        return by_name ? arguments : Yaml::list(arguments.children);
    }

    Yaml argument(const Parameter& parameter, const StarterArgument& guess, const KernelInfo& kernel) {
        switch (parameter.kind) {
            case Parameter::Kind::pointer:
                if (parameter.space != AddressSpace::local)
                    return add_buffer(fresh_name(parameter, kernel), parameter, guess);
                return fmt::format("local({}{})", guess.amount.text(),
                                   parameter.type ? "" : " * sizeof(float)");
            case Parameter::Kind::image: return add_image(fresh_name(parameter, kernel), parameter);
            case Parameter::Kind::sampler: return add_sampler(fresh_name(parameter, kernel));
            case Parameter::Kind::value: return value_of_argument(guess);
            case Parameter::Kind::unsupported: break;
        }
        return "nullptr";
    }

    std::string fresh_name(const Parameter& parameter, const KernelInfo& kernel) {
        std::string name = parameter.name;
        if (!is_usable_name(name) || names_.contains(name))
            name = (is_identifier(kernel.name) ? kernel.name : "kernel") + "_" +
                   (is_identifier(name) ? name : "data");
        while (!names_.insert(name).second) name += "_";
        return name;
    }

    /// Integers stay below `n`, since they may be indices, and above 0, since they may divide. `fields`
    /// cannot reach into an array or a union, so floats in those share the bounds of their integers.
    Yaml random_data(const TypeInfo& type) {
        if (type.kind == TypeInfo::Kind::record && !type.is_union && holds_integer(type)) {
            Yaml fields = Yaml::mapping();
            for (const Field& field : type.fields) fields.add(field.name, random_data(*field.type));
            return Yaml::mapping({{"fields", fields}});
        }
        const Yaml bounds = holds_integer(type)
                                ? Yaml::list({"1", std::to_string(std::min<uint64_t>(n_, 100))})
                                : Yaml::list({"0", "1"});
        return Yaml::mapping({{"random", bounds}, {"seed", std::to_string(next_seed_++)}}).on_one_line();
    }

    /// Outputs start at zero, so that what the kernel leaves out is the same in every run.
    std::string add_buffer(const std::string& name, const Parameter& parameter,
                           const StarterArgument& guess) {
        const Yaml data = parameter.usage.may_read ? random_data(*guess.type) : "0";
        Yaml buffer = Yaml::mapping({{"type", declared_type_name(parameter, *guess.type, program_)},
                                     {"shape", guess.amount.text()},
                                     {"init", data}});
        const bool has_fields = data.kind == Yaml::Kind::mapping && !data.is_one_line;
        buffers.add(name, has_fields ? buffer : buffer.on_one_line());
        if (parameter.usage.may_write && parameter.space == AddressSpace::global)
            outputs_.push_back({name, std::min<uint64_t>(guess.amount.at(n_), 4)});
        return name;
    }

    std::string add_image(const std::string& name, const Parameter& parameter) {
        const ChannelClass channels =
            parameter.image_calls.empty() ? ChannelClass::floating : parameter.image_calls[0].channels;
        const ChannelType& type =
            *find_channel_type(channels == ChannelClass::floating         ? "float"
                               : channels == ChannelClass::signed_integer ? "signed_int32"
                                                                          : "unsigned_int32");
        const ImageKind kind = parameter.image_kind;
        Yaml image = Yaml::mapping({{"order", parameter.is_depth_image ? "depth" : "rgba"},
                                    {"type", std::string(type.name)},
                                    {"size", on_each_axis("n", dimensions_of(kind))}});
        if (kind != static_cast<ImageKind>(dimensions_of(kind) - 1))
            image.add("kind", std::string(name_of(kind)));
        image.add("init", parameter.image_access == Access::write_only
                              ? "0"
                              : random_data(*numeric_type(type.stored)));
        images.add(name, image.on_one_line());
        if (parameter.image_access != Access::read_only) outputs_.push_back({name, 4});
        return name;
    }

    std::string add_sampler(const std::string& name) {
        samplers.add(
            name,
            Yaml::mapping({{"normalized", "false"}, {"addressing", "clamp_to_edge"}, {"filter", "nearest"}})
                .on_one_line());
        return name;
    }

    const ProgramInfo& program_;
    uint64_t n_;
    std::set<std::string> names_{"n"};
    unsigned next_seed_ = 1;
    std::vector<Output> outputs_;
};

}  // namespace

std::string starter_text(const StarterProgram& program, const Starter& starter, const Path& folder) {
    const StarterSteps made(*program.info, starter);
    const Yaml::Entries sections{
        {"params", Yaml::mapping({{"n", std::to_string(starter.n)}})
                       .on_one_line()
                       .commented("work-items on each axis; override with --set n=...")},
        {"require", requirements_of(program, starter)},
        {"kernels", Yaml::list({program_entry(program, folder)})},
        {"buffers", made.buffers},
        {"images", made.images},
        {"samplers", made.samplers},
        {"steps", made.steps}};
    Yaml pipeline = Yaml::mapping({{"clpipe", "1"}});
    for (const auto& [key, section] : sections) {
        if (!section.children.empty()) pipeline.add(key, section);
    }
    return write_yaml(pipeline,
                      "Types come from the kernel source. Sizes and values are guesses: make them your own.\n"
                      "To keep the results as a test, switch on the `expect` steps and run once with "
                      "--update-golden.");
}

}  // namespace clpipe
