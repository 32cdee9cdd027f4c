// `kernel void f(global float* a) {` becomes this, on the same lines:
//
//     kernel void clpipe_part_f(uint clpipe_axis, ulong clpipe_size, ..., long clpipe_shift_0, global float*
//     clpipe_given_a) {
//         if (ID_ON_THAT_AXIS - clpipe_first >= clpipe_count) return;
//         global float* a = (global float*)((global char*)clpipe_given_a - clpipe_shift_0);
//
// The name changes so that a prototype does not contradict it.

#include "route/part_kernels.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <functional>

#include "frontend/reflect.hpp"

namespace clpipe {
namespace {

// The parameters of an adapted kernel hide these constants. Everywhere else, the macros change nothing.
constexpr const char* range_macros =
    R"(enum { clpipe_axis = 0x7fff, clpipe_size, clpipe_offset, clpipe_groups, clpipe_skipped };
size_t clpipe_get_global_size(uint d, uint axis, size_t whole) { return d == axis ? whole : get_global_size(d); }
size_t clpipe_get_global_offset(uint d, uint axis, size_t whole) { return d == axis ? whole : get_global_offset(d); }
size_t clpipe_get_num_groups(uint d, uint axis, size_t whole) { return d == axis ? whole : get_num_groups(d); }
size_t clpipe_get_group_id(uint d, uint axis, size_t skipped) { return get_group_id(d) + (d == axis ? skipped : 0); }
#undef get_global_size
#undef get_global_offset
#undef get_num_groups
#undef get_group_id
#define get_global_size(d) clpipe_get_global_size(d, clpipe_axis, clpipe_size)
#define get_global_offset(d) clpipe_get_global_offset(d, clpipe_axis, clpipe_offset)
#define get_num_groups(d) clpipe_get_num_groups(d, clpipe_axis, clpipe_groups)
#define get_group_id(d) clpipe_get_group_id(d, clpipe_axis, clpipe_skipped)
)";

/// By offset, the last first.
using PartEdits = std::map<uint32_t, std::string, std::greater<>>;

bool is_shiftable(const Parameter& parameter) {
    return parameter.kind == Parameter::Kind::pointer && parameter.space == AddressSpace::global;
}

/// On any axis that may be the last of the step's range, where one expression may give several sides.
bool may_see_split(const RunStep& run, const KernelInfo& kernel) {
    const size_t first = std::clamp<size_t>(run.size.items.size(), 1, 3) - 1;
    return std::ranges::count(std::span(kernel.sees_range).subspan(first), true) > 0;
}

/// Gives why it cannot, or else nothing.
std::string add_part_edits(const KernelInfo& kernel, const Leeway& leeway, const std::string& text,
                           bool shifts, PartEdits& edits) {
    if (!leeway.edit_obstacle.empty()) return leeway.edit_obstacle;
    const size_t parenthesis =
        leeway.name_offset ? text.find_first_not_of(" \t\r\n", *leeway.name_offset + kernel.name.size()) : 0;
    if (!leeway.name_offset || !leeway.body_offset || text[parenthesis] != '(') return "a macro declares it";
    if (kernel.parameters.empty()) return "it has no parameters";
    std::string parameters =
        "uint clpipe_axis, ulong clpipe_size, ulong clpipe_offset, ulong clpipe_groups, ulong "
        "clpipe_skipped, "
        "ulong clpipe_first, ulong clpipe_count, ";
    std::string opening;
    // A test of the group's id shows a compiler that a whole group returns, and so meets no barrier.
    if (kernel.asks_indirectly && std::ranges::count(kernel.sees_range, true) > 0) {
        opening = fmt::format(
            " if ((clpipe_axis == 0 ? {0}(0) : clpipe_axis == 1 ? {0}(1) : {0}(2)) - clpipe_first >= "
            "clpipe_count) return;",
            kernel.sees_groups ? "get_group_id" : "get_global_id");
    }
    for (size_t i = 0; i < kernel.parameters.size(); ++i) {
        if (!is_shiftable(kernel.parameters[i])) continue;
        parameters += fmt::format("long clpipe_shift_{}, ", i);
        if (!shifts) continue;
        const std::optional<uint32_t>& name = leeway.parameters[i].offset;
        if (!name) return "a macro declares '" + kernel.parameters[i].name + "'";
        edits[*name] = "clpipe_given_";
        opening += fmt::format(
            " __typeof__(clpipe_given_{0}) {0} = (__typeof__(clpipe_given_{0}))((global const volatile char*)"
            "clpipe_given_{0} - clpipe_shift_{1});",
            kernel.parameters[i].name, i);
    }
    edits[*leeway.name_offset] = part_kernel_prefix;
    edits[parenthesis + 1] = parameters;
    edits[*leeway.body_offset + 1] = opening;
    return {};
}

template <typename Number>
Argument number_argument(Number number) {
    Argument argument{.kind = Binding::Kind::value, .value = std::vector<std::byte>(sizeof number)};
    std::memcpy(argument.value.data(), &number, sizeof number);
    return argument;
}

}  // namespace

std::vector<PartProgram> adapt_kernels(const Pipeline& pipeline, const Windows& windows,
                                       Diagnostics& diagnostics) {
    std::map<uint32_t, std::pair<PartProgram, PartEdits>> copies;
    for (const Step& step : pipeline.steps) {
        const auto* run = std::get_if<RunStep>(&step.action);
        for (const KernelId id : run != nullptr ? run->part_kernels : std::vector<KernelId>()) {
            const KernelInfo& kernel = *pipeline.kernels[id].info;
            const Program& program = pipeline.programs[pipeline.kernels[id].program];
            const bool shifts = !windows[program.device].empty();
            if (!shifts && !may_see_split(*run, kernel)) continue;
            auto& [copy, edits] =
                copies.try_emplace(pipeline.kernels[id].program, PartProgram{program}, PartEdits())
                    .first->second;
            if (std::ranges::count(copy.kernels, id) > 0) continue;
            copy.kernels.push_back(id);
            const auto info = reflect(program.source, pipeline.devices[program.device].profile, true);
            const Leeway& leeway = info->leeways.at(&kernel - program.info->kernels.data());
            const std::string obstacle = add_part_edits(kernel, leeway, program.source.text, shifts, edits);
            if (obstacle.empty()) continue;
            diagnostics.add(in_calls(
                error("unsafe-split", step.span,
                      fmt::format("'{}' cannot be split: {}", kernel.name, obstacle))
                    .note(shifts ? "clpipe has to add to it, since the device holds only a part of a buffer"
                                 : "clpipe has to add to it, since it may ask for its group's id or the "
                                   "range's size",
                          kernel.span)
                    .help(
                        "write its head out in a kernel that nothing calls, and move the rest to a function"),
                step.allow.calls));
        }
    }
    std::vector<PartProgram> programs;
    for (auto& [index, entry] : copies) {
        auto& [copy, edits] = entry;
        std::string& text = copy.program.source.text;
        for (const auto& [offset, inserted] : edits) text.insert(offset, inserted);
        const auto asks_itself = [&](KernelId id) { return !pipeline.kernels[id].info->asks_indirectly; };
        // Each piece of the text starts with a `#line`.
        if (std::ranges::any_of(copy.kernels, asks_itself)) text.insert(0, range_macros);
        programs.push_back(std::move(copy));
    }
    return programs;
}

Launch launch_of_part(const DeviceTask& task, Launch whole, const Pipeline& pipeline,
                      const Windows& windows) {
    Launch part = std::move(whole);
    part.kernel = task.kernel;
    const KernelInfo& kernel = *pipeline.kernels[task.kernel].info;
    NDRange& range = part.range;
    const unsigned axis = range.dimensions - 1;
    const uint64_t size = range.global[axis];
    const uint64_t offset = range.offset[axis];
    const uint64_t group = range.local ? (*range.local)[axis] : 1;
    part.is_adapted = kernel.sees_range[axis] && task.items.size() < size;
    Range ids{0, saturated};
    uint64_t skipped_groups = 0;
    if (part.is_adapted && kernel.asks_indirectly) {
        ids = kernel.sees_groups ? Range{task.items.begin / group, divide_up(task.items.end, group)}
                                 : Range{offset + task.items.begin, offset + task.items.end};
    } else {
        range.offset[axis] += task.items.begin;
        range.global[axis] = task.items.size();
        skipped_groups = task.items.begin / group;
    }
    std::vector<Argument> added{number_argument<uint32_t>(axis)};
    for (const uint64_t number :
         {size, offset, divide_up(size, group), skipped_groups, ids.begin, ids.size()})
        added.push_back(number_argument(number));
    for (size_t i = 0; i < part.arguments.size(); ++i) {
        if (!is_shiftable(kernel.parameters[i])) continue;
        View& view = part.arguments[i].memory;
        const auto window = windows[task.device].find(view.resource);
        uint64_t shift = 0;
        if (part.arguments[i].kind == Binding::Kind::memory && window != windows[task.device].end()) {
            const ArrayLayout& layout = pipeline.resources[view.resource].layout;
            shift = window->second.begin - view.region.hull().begin * layout.type->size;
            view.region = Region::whole(layout.shape);
            part.is_adapted = true;
        }
        added.push_back(number_argument(shift));
    }
    if (part.is_adapted) part.arguments.insert(part.arguments.begin(), added.begin(), added.end());
    return part;
}

}  // namespace clpipe
