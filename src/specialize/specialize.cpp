#include "specialize/specialize.hpp"

#include <algorithm>
#include <cstring>

#include "check/budget.hpp"
#include "frontend/reflect.hpp"

namespace clpipe {
namespace {

/// Of one kernel. Each costs another build of its program.
constexpr size_t most_variants = 4;

using Assumptions = std::vector<Assumption>;

/// A parameter that reaches some of the same bytes as the one at `index`, if either of the two is written.
const Parameter* alias_of(size_t index, const Launch& launch, const Pipeline& pipeline) {
    const std::vector<Parameter>& parameters = pipeline.kernels[launch.kernel].info->parameters;
    const View& own = launch.arguments[index].memory;
    for (size_t i = 0; i < parameters.size(); ++i) {
        const View& other = launch.arguments[i].memory;
        if (i == index || launch.arguments[i].kind != Binding::Kind::memory ||
            pipeline.memory_of(other.resource) != own.resource)
            continue;
        const bool overlaps =
            other.resource != own.resource || other.region.hull().overlaps(own.region.hull());
        if (overlaps && (parameters[i].usage.may_write || parameters[index].usage.may_write))
            return &parameters[i];
    }
    return nullptr;
}

/// What holds for `launch`, of the kind and for the parameter of `wanted`. The forecast and the check before
/// each enqueue both ask this.
Assumption observe(const Assumption& wanted, const Launch& launch, const Pipeline& pipeline) {
    constexpr const char* unknown = "only a run knows it";
    Assumption seen{wanted.kind, wanted.parameter};
    const NDRange& range = launch.range;
    switch (wanted.kind) {
        case Assumption::Kind::unaliased:
            if (const Parameter* alias = alias_of(wanted.parameter, launch, pipeline))
                seen.obstacle = "it shares memory with '" + alias->name + "'";
            break;
        case Assumption::Kind::aligned: {
            const View& view = launch.arguments[wanted.parameter].memory;
            const uint64_t element_bytes = pipeline.resources[view.resource].layout.type->size;
            if (view.region.hull().begin * element_bytes % assumed_alignment_bytes != 0)
                seen.obstacle = "its slice starts elsewhere";
            break;
        }
        case Assumption::Kind::constant: {
            const Argument& argument = launch.arguments[wanted.parameter];
            std::memcpy(seen.size.data(), argument.value.data(),
                        std::min(argument.value.size(), sizeof(uint64_t)));
            if (!argument.known) seen.obstacle = unknown;
            break;
        }
        case Assumption::Kind::group:
            seen.size = range.local.value_or(Size3{1, 1, 1});
            for (size_t d = 0; d < 3 && launch.global_known; ++d) {
                if (range.global[d] % seen.size[d] != 0) seen.obstacle = "the last group is smaller";
            }
            if (!range.local) seen.obstacle = "the driver chooses it";
            if (!launch.local_known) seen.obstacle = unknown;
            break;
        case Assumption::Kind::range:
            seen.size = range.global;
            seen.offset = range.offset;
            if (!launch.global_known) seen.obstacle = unknown;
    }
    return seen;
}

/// Keeps `shared` only if `other` is the same.
void narrow(Assumption& shared, const Assumption& other) {
    if (!shared.obstacle.empty() || shared == other) return;
    shared.obstacle = other.obstacle.empty() ? "it changes from launch to launch" : other.obstacle;
}

/// All that could be assumed of a kernel, with the obstacles that lie in its code.
Assumptions candidates_for(const KernelInfo& kernel, const Leeway& leeway) {
    Assumptions all;
    for (size_t i = 0; i < kernel.parameters.size(); ++i) {
        const Parameter& parameter = kernel.parameters[i];
        const Leeway::OfParameter& allowed = leeway.parameters[i];
        const auto add = [&](Assumption::Kind kind, const std::string& obstacle) {
            all.push_back({.kind = kind, .parameter = i, .obstacle = obstacle});
        };
        if (parameter.kind == Parameter::Kind::pointer && parameter.space == AddressSpace::global) {
            if (!parameter.is_restrict) add(Assumption::Kind::unaliased, allowed.obstacle);
            // NVIDIA's compiler stops using the read-only cache for a pointer whose address is looked at. So
            // this is only for those that gain wider loads.
            if (allowed.is_walked && parameter.type && parameter.type->alignment < assumed_alignment_bytes)
                add(Assumption::Kind::aligned, "");
        } else if (parameter.kind == Parameter::Kind::value) {
            const bool is_integer =
                parameter.type->kind == TypeInfo::Kind::scalar && !is_floating(parameter.type->scalar);
            add(Assumption::Kind::constant, is_integer ? allowed.obstacle : "it is not an integer");
        }
    }
    for (const auto kind : {Assumption::Kind::group, Assumption::Kind::range})
        all.push_back({.kind = kind, .obstacle = leeway.range_obstacle});
    return all;
}

/// Finds what the launches of each step share, as far as the budget of a dry run goes.
class Forecast : public Visitor {
public:
    Forecast(const Pipeline& pipeline, const DeviceProfile& device, uint32_t index, bool by_default,
             Specialization& result)
        : pipeline_(pipeline), device_(device), index_(index), by_default_(by_default), result_(result) {}

    void issue(const Command& command, WalkState& /*state*/) override {
        const auto* launch = std::get_if<Launch>(&command.work);
        if (launch == nullptr || launch->on_host || command.repeated ||
            !command.step->specialize.value_or(by_default_))
            return;
        const std::optional<KernelId> kernel =
            pipeline_.kernel_on(std::get<RunStep>(command.step->action), index_);
        if (!kernel) return;
        const auto [entry, is_first] = result_.steps.try_emplace(command.step->id);
        SpecializedStep& step = entry->second;
        if (is_first) step = start(*kernel, *launch, command.step->devices.size() > 1);
        for (Assumption& each : step.assumptions) {
            if (!each.obstacle.empty()) continue;
            const Assumption seen = observe(each, *launch, pipeline_);
            is_first ? void(each = seen) : narrow(each, seen);
        }
    }

    std::optional<HostArray> read(const Command& /*command*/, WalkState& /*state*/) override {
        return std::nullopt;
    }

    bool begin_pass(WalkState& state) override { return budget_.admits_pass(state); }

    const Leeway& leeway_of(KernelId id) {
        const Kernel& kernel = pipeline_.kernels[id];
        const Program& program = pipeline_.programs[kernel.program];
        std::shared_ptr<const ProgramInfo>& info = infos_[kernel.program];
        if (!info) info = reflect(program.source, device_, true);
        return info->leeways.at(kernel.info - program.info->kernels.data());
    }

private:
    SpecializedStep start(KernelId id, const Launch& launch, bool is_split) {
        const Kernel& kernel = pipeline_.kernels[id];
        const Program& program = pipeline_.programs[kernel.program];
        if (!program.source.cacheable) return {.obstacle = "its program depends on more than its text"};
        const Leeway& leeway = leeway_of(id);
        if (!leeway.edit_obstacle.empty()) return {.obstacle = leeway.edit_obstacle};
        if (!leeway.obstacle.empty()) return {.obstacle = leeway.obstacle};
        if (is_split && kernel.info->sees_range[launch.range.dimensions - 1])
            return {.obstacle = "it is adapted to the split"};
        if (program.has_state())
            return {.obstacle = "a variant would have its own copy of the program's variables"};
        if (kernel.info->sees_groups && !launch.range.local)
            return {.obstacle = "it depends on its groups, and the driver might choose others for a variant"};
        SpecializedStep step{candidates_for(*kernel.info, leeway)};
        for (Assumption& each : step.assumptions) {
            if (each.kind <= Assumption::Kind::aligned &&
                launch.arguments[each.parameter].kind != Binding::Kind::memory)
                each.obstacle = "it is null";
            if (each.kind == Assumption::Kind::range && is_split) each.obstacle = "the launch is split";
        }
        return step;
    }

    const Pipeline& pipeline_;
    const DeviceProfile& device_;
    uint32_t index_;
    bool by_default_;
    Specialization& result_;
    Budget budget_{pipeline_};
    /// By program.
    std::map<uint32_t, std::shared_ptr<const ProgramInfo>> infos_;
};

Assumptions without_obstacles(Assumptions all) {
    std::erase_if(all, [](const Assumption& each) { return !each.obstacle.empty(); });
    return all;
}

/// The different sets of assumptions among the `steps` of one kernel. If there are too many, the steps keep
/// only what they all share.
std::vector<Assumptions> settle(const std::vector<SpecializedStep*>& steps) {
    std::vector<Assumptions> sets;
    for (const SpecializedStep* step : steps) {
        Assumptions set = without_obstacles(step->assumptions);
        if (!set.empty() && std::ranges::find(sets, set) == sets.end()) sets.push_back(std::move(set));
        if (sets.size() <= most_variants) continue;
        Assumptions shared = step->assumptions;
        for (const SpecializedStep* each : steps) {
            for (size_t i = 0; i < shared.size(); ++i) narrow(shared[i], each->assumptions[i]);
        }
        for (SpecializedStep* each : steps) each->assumptions = shared;
        return settle(steps);
    }
    return sets;
}

/// The n-th variants of all the kernels of a program share a copy of it, so that it is built least often.
void add_programs(const Pipeline& pipeline, const DeviceProfile& device, Specialization& result) {
    std::map<std::pair<uint32_t, size_t>, std::vector<KernelVariant*>> copies;
    std::map<KernelId, size_t> counts;
    for (KernelVariant& variant : result.variants)
        copies[{pipeline.kernels[variant.kernel].program, counts[variant.kernel]++}].push_back(&variant);
    for (const auto& [key, variants] : copies) {
        for (KernelVariant* variant : variants)
            variant->program = static_cast<uint32_t>(result.programs.size());
        std::string& text = result.programs.emplace_back(pipeline.programs[key.first]).source.text;
        text = rewrite(text, {variants.begin(), variants.end()}, device);
    }
}

}  // namespace

bool KernelVariant::fits(const Launch& launch, const Pipeline& pipeline) const {
    return std::ranges::all_of(
        assumptions, [&](const Assumption& each) { return observe(each, launch, pipeline) == each; });
}

const Assumption* KernelVariant::find(Assumption::Kind kind) const {
    const auto found = std::ranges::find(assumptions, kind, &Assumption::kind);
    return found == assumptions.end() ? nullptr : &*found;
}

Specialization specialize(const Pipeline& pipeline, const DeviceProfile& device, bool by_default,
                          uint32_t index) {
    Specialization result;
    if (std::ranges::none_of(pipeline.steps,
                             [&](const Step& step) { return step.specialize.value_or(by_default); }))
        return result;
    Forecast forecast(pipeline, device, index, by_default, result);
    walk(pipeline, forecast);
    std::map<KernelId, std::vector<SpecializedStep*>> by_kernel;
    for (auto& [id, step] : result.steps) {
        if (step.obstacle.empty())
            by_kernel[pipeline.kernel_on(std::get<RunStep>(pipeline.steps[id].action), index).value()]
                .push_back(&step);
    }
    for (const auto& [kernel, steps] : by_kernel) {
        const std::vector<Assumptions> sets = settle(steps);
        for (SpecializedStep* step : steps) {
            const auto set = std::ranges::find(sets, without_obstacles(step->assumptions));
            if (set == sets.end()) step->obstacle = "there is nothing to assume";
            if (set != sets.end()) step->variant = result.variants.size() + (set - sets.begin());
        }
        for (const Assumptions& set : sets)
            result.variants.push_back(
                {kernel, pipeline.kernels[kernel].info, forecast.leeway_of(kernel), set});
    }
    add_programs(pipeline, device, result);
    return result;
}

}  // namespace clpipe
