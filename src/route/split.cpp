#include "route/split.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <tuple>

#include "kernel/footprint.hpp"
#include "kernel/slices.hpp"

namespace clpipe {
namespace {

/// Of one access with gaps, such as a column. All further stretches count as one, which can refuse a split.
constexpr size_t most_proved_stretches = 8192;

bool decides_footprint(const KernelInfo& kernel, size_t parameter) {
    return kernel.code && kernel.code->needs(reflection::Slice::reach, parameter);
}

bool has_unknowns(const Launch& launch, const KernelInfo& kernel) {
    for (size_t i = 0; i < launch.arguments.size(); ++i) {
        const Argument& argument = launch.arguments[i];
        if (argument.kind == Binding::Kind::memory ? !argument.memory.exact
                                                   : !argument.known && decides_footprint(kernel, i))
            return true;
    }
    return !launch.global_known || !launch.local_known;
}

/// Where the driver chooses the groups, it needs a size with small factors to choose well.
uint64_t cutting_unit(const NDRange& range, size_t parts) {
    const unsigned axis = range.dimensions - 1;
    if (range.local) return std::max<uint64_t>((*range.local)[axis], 1);
    return std::bit_floor(std::clamp<uint64_t>(range.global[axis] / (16 * parts), 1, 256));
}

std::vector<LaunchPart> cut(const Step& step, const Launch& launch) {
    const std::vector<KernelId>& kernels = std::get<RunStep>(step.action).part_kernels;
    const uint64_t size = launch.range.global[launch.range.dimensions - 1];
    if (kernels.empty()) return {{step.device(), launch.kernel, {0, size}}};
    const uint64_t unit = cutting_unit(launch.range, kernels.size());
    const uint64_t units = divide_up(size, unit);
    long double total = 0;
    for (const Share& share : step.devices) total += share.weight;
    std::vector<LaunchPart> parts;
    long double weight = 0;
    uint64_t begin = 0;
    for (size_t i = 0; i < kernels.size(); ++i) {
        weight += step.devices[i].weight;
        const auto taken = static_cast<uint64_t>(std::round(weight / total * units));
        const uint64_t end = std::min(size, saturating_multiply(taken, unit));
        if (end > begin || !launch.global_known)
            parts.push_back({step.devices[i].device, kernels[i], {begin, end}});
        begin = end;
    }
    return parts;
}

/// Works out the footprints of the parts, and compares them.
class Splitter {
public:
    Splitter(const Step& step, const Launch& launch, const Pipeline& pipeline)
        : step_(step), launch_(launch), pipeline_(pipeline), parts_(cut(step, launch)) {}

    Split split() {
        for (size_t part = 0; part < parts_.size(); ++part) {
            require_fixed_groups(kernel_of(part));
            add_stretches(part);
        }
        std::ranges::sort(stretches_, {}, [](const Stretch& each) {
            return std::pair(uint32_t{each.use.memory}, each.use.bytes.begin);
        });
        auto conflict = find_conflict(false);
        if (!conflict) conflict = find_conflict(true);
        if (conflict && !has_unknowns(launch_, kernel_of(0))) refuse(conflict->first, conflict->second);
        for (const bool writes : {false, true}) hand_out(writes);
        return {std::move(parts_), conflict.has_value()};
    }

private:
    struct Stretch {
        PartUse use;
        size_t part = 0;
        size_t argument = 0;
    };

    const KernelInfo& kernel_of(size_t part) const { return *pipeline_.kernels[parts_[part].kernel].info; }

    uint64_t first_byte(size_t argument) const {
        const View& view = launch_.arguments[argument].memory;
        return view.region.hull().begin * pipeline_.resources[view.resource].layout.type->size;
    }

    void require_fixed_groups(const KernelInfo& kernel) const {
        if (step_.devices.size() < 2 || launch_.range.local || !kernel.sees_groups ||
            !kernel.not_analysed.empty())
            return;
        fail(error("missing-local", step_.span,
                   fmt::format("'{}' depends on its work-groups, so a split needs their size", kernel.name))
                 .note("each device's driver might choose another", kernel.span)
                 .help("add `local`"));
    }

    std::vector<Footprint> footprints_of(size_t part) const {
        const KernelInfo& kernel = kernel_of(part);
        LaunchFacts facts{launch_.range, argument_facts(launch_, pipeline_)};
        // Each argument needs a footprint of its own, also where two share memory.
        for (ArgumentFacts& each : facts.arguments) each.same_as.reset();
        ItemBox items{.end = launch_.range.global};
        items.first[launch_.range.dimensions - 1] = parts_[part].items.begin;
        items.end[launch_.range.dimensions - 1] = parts_[part].items.end;
        const bool can_follow = kernel.not_analysed.empty() && launch_.global_known && launch_.local_known;
        std::vector<Footprint> found = can_follow
                                           ? find_footprints(kernel, facts, items, most_proved_stretches)
                                           : std::vector<Footprint>(facts.arguments.size());
        for (size_t i = 0; i < found.size(); ++i) {
            const Argument& argument = launch_.arguments[i];
            if (argument.kind != Binding::Kind::memory) {
                found[i] = {};
                continue;
            }
            const Usage& usage = kernel.parameters[i].usage;
            const std::vector<Range> whole{{0, bytes_of(argument.memory, pipeline_)}};
            if (usage.may_read && (!can_follow || !argument.memory.exact)) found[i].reads = whole;
            if (usage.may_write && (!can_follow || !argument.memory.exact)) found[i].writes = whole;
            // Where the analysis cannot tell whether the kernel writes, `access: read_only` settles it.
            if (!usage.write && pipeline_.resources[argument.memory.resource].access == Access::read_only)
                found[i].writes.clear();
        }
        return found;
    }

    void add_stretches(size_t part) {
        const std::vector<Footprint>& footprints = footprints_.emplace_back(footprints_of(part));
        for (size_t i = 0; i < footprints.size(); ++i) {
            if (launch_.arguments[i].kind != Binding::Kind::memory) continue;
            const ResourceId memory = pipeline_.memory_of(launch_.arguments[i].memory.resource);
            const uint64_t first = first_byte(i);
            for (const bool writes : {false, true}) {
                for (const Range& range : writes ? footprints[i].writes : footprints[i].reads) {
                    const Range bytes =
                        whole_units({first + range.begin, first + range.end}, pipeline_.resources[memory]);
                    stretches_.push_back({{memory, bytes, writes, &kernel_of(part).parameters[i]}, part, i});
                }
            }
        }
    }

    /// A write, and another part's write of the same bytes, or `with_reads` any use of them.
    std::optional<std::pair<Stretch, Stretch>> find_conflict(bool with_reads) const {
        // By part and by `writes`: the stretch so far that reaches furthest.
        std::map<std::pair<size_t, bool>, const Stretch*> open;
        for (const Stretch& each : stretches_) {
            if (!each.use.writes && !with_reads) continue;
            std::erase_if(open, [&](const auto& entry) {
                const PartUse& earlier = entry.second->use;
                return earlier.memory != each.use.memory || earlier.bytes.end <= each.use.bytes.begin;
            });
            for (const auto& [key, earlier] : open) {
                if (earlier->part != each.part && (earlier->use.writes || each.use.writes))
                    return earlier->use.writes ? std::pair(*earlier, each) : std::pair(each, *earlier);
            }
            const Stretch*& furthest = open[{each.part, each.use.writes}];
            if (furthest == nullptr || furthest->use.bytes.end < each.use.bytes.end) furthest = &each;
        }
        return std::nullopt;
    }

    /// Joins the stretches of each part. Where there are many, it also closes the small gaps between them,
    /// since a transfer costs as much as some 64 KiB. No gap is closed over a write of another part.
    void hand_out(bool writes) {
        constexpr size_t most_kept_apart = 16;
        constexpr uint64_t largest_closed_gap = 64 << 10;
        for (size_t part = 0; part < parts_.size(); ++part) {
            std::vector<PartUse> uses = joined(part, writes, 0);
            if (uses.size() > most_kept_apart) uses = joined(part, writes, largest_closed_gap);
            parts_[part].uses.insert(parts_[part].uses.end(), uses.begin(), uses.end());
        }
    }

    std::vector<PartUse> joined(size_t part, bool writes, uint64_t largest_gap) const {
        std::vector<PartUse> uses;
        bool is_open = false;
        for (const Stretch& each : stretches_) {
            if (each.part != part) is_open = is_open && !each.use.writes;
            if (each.part != part || each.use.writes != writes) continue;
            const bool joins = !uses.empty() && uses.back().memory == each.use.memory &&
                               each.use.bytes.begin <= uses.back().bytes.end + (is_open ? largest_gap : 0);
            if (!joins) uses.push_back(each.use);
            uses.back().bytes.end = std::max(uses.back().bytes.end, each.use.bytes.end);
            is_open = true;
        }
        return uses;
    }

    /// The access in the source that gives `stretch` the bytes at `shared`, if the analysis got that far.
    const Footprint::Source* source_of(const Stretch& stretch, Range shared) const {
        const uint64_t first = first_byte(stretch.argument);
        for (const Footprint::Source& each : footprints_[stretch.part][stretch.argument].sources) {
            if (each.writes == stretch.use.writes &&
                shared.overlaps({first + each.bytes.begin, first + each.bytes.end}))
                return &each;
        }
        return nullptr;
    }

    void note_access(Diagnostic& problem, const Stretch& stretch, Range shared, bool is_first) const {
        const Parameter& parameter = *stretch.use.parameter;
        const Footprint::Source* source = source_of(stretch, shared);
        const Span& known = stretch.use.writes ? parameter.usage.write : parameter.usage.read;
        const Span& place = source != nullptr ? source->span : known ? known : parameter.span;
        if (!is_first && problem.remarks.back().span == place) return;
        const std::string& unread = kernel_of(stretch.part).not_analysed;
        const std::string doubt = !unread.empty()     ? ", and the kernel cannot be followed: " + unread
                                  : source == nullptr ? ", and the analysis cannot follow its index"
                                  : source->is_unknown
                                      ? ", at an index that the ids and the arguments do not settle"
                                      : "";
        problem.note(fmt::format("'{}' may be {} here{}", parameter.name,
                                 stretch.use.writes ? "written" : "read", doubt),
                     place);
    }

    [[noreturn]] void refuse(const Stretch& writer, const Stretch& other) const {
        const Range shared{std::max(writer.use.bytes.begin, other.use.bytes.begin),
                           std::min(writer.use.bytes.end, other.use.bytes.end)};
        const View& view = launch_.arguments[writer.argument].memory;
        const uint64_t element = pipeline_.resources[view.resource].layout.type->size;
        const std::string bytes = fmt::format("{}[{}:{}]", pipeline_.resources[view.slot].name.text,
                                              shared.begin / element, divide_up(shared.end, element));
        const auto device = [&](const Stretch& each) {
            return pipeline_.devices[parts_[each.part].device].name;
        };
        Diagnostic problem = error(
            "unsafe-split", view.span,
            other.use.writes
                ? fmt::format("'{}' cannot be split: its parts on '{}' and '{}' may both write {}",
                              kernel_of(0).name, device(writer), device(other), bytes)
                : fmt::format(
                      "'{}' cannot be split: its part on '{}' may read {}, which its part on '{}' may write",
                      kernel_of(0).name, device(other), bytes, device(writer)));
        note_access(problem, writer, shared, true);
        note_access(problem, other, shared, false);
        problem.note("these are bounds on the indices, so the parts need not really meet");
        fail(problem.help(
            other.use.writes
                ? "let each work-item or group write elements of its own, or run the step on one device"
                : "write to a second buffer and `swap` the two, or run the step on one device"));
    }

    const Step& step_;
    const Launch& launch_;
    const Pipeline& pipeline_;
    std::vector<LaunchPart> parts_;
    /// By part and argument.
    std::vector<std::vector<Footprint>> footprints_;
    /// By memory and first byte.
    std::vector<Stretch> stretches_;
};

}  // namespace

uint64_t unit_bytes(const Resource& memory) {
    return memory.image ? memory.image->format.pixel_bytes() : memory.layout.type->size;
}

Range whole_units(Range bytes, const Resource& memory) {
    const uint64_t unit = unit_bytes(memory);
    return {bytes.begin / unit * unit, round_up(bytes.end, unit)};
}

Split split_launch(const Step& step, const Launch& launch, const Pipeline& pipeline) {
    return Splitter(step, launch, pipeline).split();
}

std::string split_key(const Step& step, const Launch& launch, const Pipeline& pipeline) {
    std::string key;
    const auto add = [&](const auto&... plain) {
        (key.append(reinterpret_cast<const char*>(&plain), sizeof plain), ...);
    };
    const NDRange& range = launch.range;
    add(step.id, range.dimensions, range.global, range.offset, range.local.value_or(Size3{}),
        launch.global_known, launch.local_known);
    const std::vector<KernelId>& kernels = std::get<RunStep>(step.action).part_kernels;
    for (size_t i = 0; i < launch.arguments.size(); ++i) {
        const Argument& argument = launch.arguments[i];
        const auto decides = [&](KernelId id) { return decides_footprint(*pipeline.kernels[id].info, i); };
        add(argument.known, argument.local_bytes);
        if (argument.kind == Binding::Kind::memory)
            add(argument.memory.resource, argument.memory.region.hull(), argument.memory.exact);
        if (decides(launch.kernel) || std::ranges::any_of(kernels, decides))
            key.append(reinterpret_cast<const char*>(argument.value.data()), argument.value.size());
    }
    return key;
}

}  // namespace clpipe
