#include "capture/drafter.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/arithmetic.hpp"
#include "expr/parse.hpp"

namespace clpipe::capture {
namespace {

std::vector<const CapturedSource*> sources_in(const std::vector<const Operation*>& operations) {
    std::vector<const CapturedSource*> sources;
    for (const Operation* each : operations) {
        if (each->kind == Operation::Kind::launch && std::ranges::count(sources, each->kernel->source) == 0)
            sources.push_back(each->kernel->source);
    }
    return sources;
}

void add_section(YamlOutput& pipeline, const char* key, YamlOutput section) {
    if (!section.children.empty()) pipeline.add(key, std::move(section));
}

}  // namespace

PipelineDrafter::PipelineDrafter(std::vector<const Operation*> operations)
    : operations_(std::move(operations)),

      sources_(sources_in(operations_)),
      declarations_(operations_, sources_) {
    for (const CapturedSource* source : sources_) {
        std::string label = source->label;
        std::ranges::replace_if(
            label, [](char c) { return c == ' ' || c == '-' || c == '.'; }, '_');
        if (!is_usable_name(label)) label = "program";
        std::string name = label;
        for (unsigned twin = 2; std::ranges::count(source_names_, name) > 0; ++twin)
            name = fmt::format("{}_{}", label, twin);
        source_names_.push_back(name);
    }
    for (const Operation* each : operations_) {
        if (each->kind == Operation::Kind::write || each->kind == Operation::Kind::fill)
            ++writes_[{each->site, each->area.memory->made}];
    }
}

std::string PipelineDrafter::slice(const Area& piece, DraftStep& step) {
    DeclaredMemory& memory = declared(piece);
    memory.is_fresh = false;
    return memory.slice(piece, step);
}

void PipelineDrafter::add_step(YamlOutput form, DraftStep step, const Operation& origin,
                               const std::string& reason) {
    const std::string place = comment_on(origin.site);
    form.commented(place + (place.empty() || reason.empty() ? "" : ": ") + reason);
    if (!reason.empty()) form.switched_off();
    steps_.add(std::move(form), std::move(step), origin);
}

const std::string& PipelineDrafter::sampler_name(const TracedSampler& sampler, const std::string& wanted) {
    const SamplerInfo& info = sampler.info;
    std::string& name = sampler_names_[{info.normalized, info.addressing, info.filter}];
    if (!name.empty()) return name;
    draft_.made[name = declarations_.new_name(wanted)] = sampler.made;
    samplers_.add(name, YamlOutput::mapping({{"normalized", info.normalized ? "true" : "false"},
                                             {"addressing", std::string(name_of(info.addressing))},
                                             {"filter", std::string(name_of(info.filter))}})
                            .on_one_line());
    return name;
}

YamlOutput PipelineDrafter::argument_yaml(const Parameter& parameter, const TracedArgument& argument,
                                          DraftStep& step) {
    const Type& type = parameter.type;
    if (parameter.kind == Parameter::Kind::value) {
        if (has_plain_value(type)) return value_yaml(type, argument.value.data(), step);
        byte_structs_.insert(argument.bytes);
        std::string bytes;
        for (const unsigned char each : argument.value)
            bytes += (bytes.empty() ? "" : ", ") + step.number(each);
        return fmt::format("reinterpret(Bytes{}([{}]))", argument.bytes, bytes);
    }
    if (const auto* sampler = dynamic_cast<const TracedSampler*>(argument.object))
        return sampler_name(*sampler, parameter.name);
    if (parameter.kind == Parameter::Kind::pointer && parameter.space == AddressSpace::local)
        return "local(" +
               step.number(divide_up(argument.bytes, type ? std::max<uint64_t>(type->size, 1) : 1)) + ")";
    if (argument.memory() == nullptr) return "nullptr";
    const Area& area = argument.memory()->whole;
    const bool fits = area.memory->image || !type ||
                      (points_at(*type, *declared(area).layout.type) && !unshareable_part(type));
    return fits ? slice(area, step) : "reinterpret(" + slice(area, step) + ")";
}

std::string PipelineDrafter::kernel_name(const TracedKernel& kernel) {
    const auto has_one = [&](const CapturedSource* each) { return each->kernel(kernel.name) != nullptr; };
    if (std::ranges::count_if(sources_, has_one) == 1) return kernel.name;
    named_sources_.insert(kernel.source);
    return source_names_[std::ranges::find(sources_, kernel.source) - sources_.begin()] + "." + kernel.name;
}

void PipelineDrafter::add_launch(const Operation& launch, const std::string& reason_to_skip) {
    DraftStep step;
    const std::vector<Parameter>& parameters = launch.kernel->info->parameters;
    const bool has_names = std::ranges::all_of(parameters, [](const Parameter& each) {
        return is_identifier(each.name) && !is_reserved_word(each.name);
    });
    YamlOutput arguments = has_names ? YamlOutput::mapping() : YamlOutput::list();
    for (size_t i = 0; i < parameters.size(); ++i) {
        arguments.children.push_back(argument_yaml(parameters[i], launch.arguments[i], step));
        if (has_names) arguments.keys.push_back(parameters[i].name);
    }
    YamlOutput form = YamlOutput::mapping({{"run", kernel_name(*launch.kernel)}});
    add_section(form, "args", std::move(arguments));
    const NDRange& range = launch.range;
    form.add("global", sizes_yaml(std::span(range.global).first(range.dimensions), &step));
    if (range.local) form.add("local", sizes_yaml(std::span(*range.local).first(range.dimensions), &step));
    if (range.offset != Size3{})
        form.add("offset", sizes_yaml(std::span(range.offset).first(range.dimensions), &step));
    if (reason_to_skip.empty()) ++draft_.launches;
    add_step(std::move(form), std::move(step), launch, reason_to_skip);
}

void PipelineDrafter::add_copy(const Operation& copy) {
    std::vector<Area> from = declared(copy.source).pieces(copy.source);
    std::vector<Area> to = declared(copy.area).pieces(copy.area);
    if (from.size() != to.size()) {
        from = rows_in(copy.source);
        to = rows_in(copy.area);
    }
    for (size_t i = 0; i < from.size(); ++i) {
        DraftStep step;
        YamlOutput form = YamlOutput::mapping({{"copy", slice(from[i], step)}, {"to", slice(to[i], step)}});
        if (!same_type(*declared(from[i]).layout.type, *declared(to[i]).layout.type))
            form.add("allow", "copy-type");
        add_step(std::move(form), std::move(step), copy);
    }
}

void PipelineDrafter::add_fill(const Operation& origin,
                               const std::function<YamlOutput(const Area&, uint64_t, DraftStep&)>& data) {
    DeclaredMemory& target = declared(origin.area);
    // The write of a loop stays in it, so that its first pass folds with the others.
    const bool may_be_init =
        target.memory->over == nullptr &&
        (writes_[{origin.site, target.memory->made}] < 2 || origin.site == target.memory->made);
    uint64_t bytes_before = 0;
    for (const Area& piece : target.pieces(origin.area)) {
        DraftStep step;
        if (may_be_init && piece.bytes() == target.layout.bytes() && std::exchange(target.is_fresh, false)) {
            target.init = data(piece, 0, step);
            return step.put_numbers_into(*target.init);
        }
        YamlOutput form =
            YamlOutput::mapping({{"fill", slice(piece, step)}, {"with", data(piece, bytes_before, step)}});
        add_step(std::move(form), std::move(step), origin);
        bytes_before += piece.bytes();
    }
}

void PipelineDrafter::add_declarations() {
    YamlOutput structs = YamlOutput::mapping();
    for (const uint64_t bytes : byte_structs_)
        structs.add(fmt::format("Bytes{}", bytes),
                    YamlOutput::mapping({{"bytes", fmt::format("uchar[{}]", bytes)}}).on_one_line());
    YamlOutput kernels = YamlOutput::list();
    for (size_t i = 0; i < sources_.size(); ++i) {
        YamlOutput& entry = kernels.children.emplace_back(YamlOutput::mapping());
        if (named_sources_.contains(sources_[i])) entry.add("name", source_names_[i]);
        describe_source(*sources_[i], source_names_[i], entry);
    }
    YamlOutput buffers = YamlOutput::mapping();
    YamlOutput images = YamlOutput::mapping();
    for (const DeclaredMemory& each : declarations_.all()) {
        draft_.made[each.name] = each.memory->made;
        (each.memory->image ? images : buffers)
            .add(each.name, declarations_.yaml_of(each).commented(comment_on(each.memory->made)));
    }
    add_section(draft_.yaml, "structs", std::move(structs));
    add_section(draft_.yaml, "kernels", std::move(kernels));
    add_section(draft_.yaml, "buffers", std::move(buffers));
    add_section(draft_.yaml, "images", std::move(images));
    add_section(draft_.yaml, "samplers", std::move(samplers_));
}

DraftedPipeline PipelineDrafter::draft() && {
    for (const Operation* operation : operations_) {
        now_ = operation->position;
        add(*operation);
    }
    StepList::Folded folded =
        std::move(steps_).fold([&](const std::string& wanted) { return declarations_.new_name(wanted); });
    if (folded.left_out != nullptr)
        draft_.omissions.emplace("all from here on, because a pipeline file cannot be so long",
                                 folded.left_out);
    draft_.yaml.add("clpipe", "1");
    add_section(draft_.yaml, "let", std::move(folded.tables));
    add_declarations();
    if (folded.origins.empty()) folded.steps.children.push_back(step_for_nothing());
    draft_.yaml.add("steps", std::move(folded.steps));
    draft_.origins = std::move(folded.origins);
    return std::move(draft_);
}

}  // namespace clpipe::capture
