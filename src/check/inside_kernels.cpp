#include "check/inside_kernels.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/words.hpp"
#include "check/check.hpp"
#include "kernel/slices.hpp"

namespace clpipe {
namespace {

// In instructions, of which about 50 run in a microsecond. Each step's first launch is checked in full while
// the total lasts.
constexpr uint64_t thorough_work_per_kernel = 150'000;
constexpr uint64_t work_per_kernel = 1'000'000;
constexpr uint64_t work_in_all = 25'000'000;

/// The largest group that divides the range, with as much as possible along `first_axis`.
Size3 largest_group(const NDRange& range, const DeviceProfile& device, size_t first_axis) {
    constexpr uint64_t usual_limit = 256;
    constexpr uint64_t highest_limit = 1 << 16;
    uint64_t room =
        std::clamp<uint64_t>(device.number("max_work_group_size").value_or(usual_limit), 1, highest_limit);
    const std::vector<uint64_t> sides = device.numbers("max_work_item_sizes");
    Size3 group{1, 1, 1};
    for (size_t turn = 0; turn < 3; ++turn) {
        const size_t d = (first_axis + turn) % 3;
        group[d] =
            std::max<uint64_t>(std::min({room, range.global[d], d < sides.size() ? sides[d] : room}), 1);
        while (range.global[d] % group[d] != 0) --group[d];
        room /= group[d];
    }
    return group;
}

/// A value that is only stored or computed with can matter as a divisor, and so only as zero or not.
Fingerprint analysis_fingerprint(const LaunchSite& site) {
    using reflection::Slice;
    Fingerprint fingerprint(site.launch.kernel);
    fingerprint.add(site.launch);
    for (size_t i = 0; i < site.arity(); ++i) {
        const Argument& argument = site.launch.arguments[i];
        if (const View* view = site.memory(i)) fingerprint.add(*view);
        fingerprint.add(argument.known ? argument.local_bytes + argument.sampler : saturated);
        if (argument.kind != Binding::Kind::value || !argument.known) continue;
        if (site.kernel.code->needs(Slice::operations, i) || site.kernel.code->needs(Slice::meetings, i)) {
            fingerprint.add(argument.value);
        } else {
            fingerprint.add(
                std::ranges::count(argument.value, std::byte{0}) == std::ssize(argument.value) ? 1 : 0);
        }
    }
    return fingerprint;
}

}  // namespace

AnalysedLaunch::AnalysedLaunch(RuleContext& rules, const LaunchSite& launched)
    : context(rules), site(launched), facts{launched.launch.range, launched.facts()} {
    if (!facts.range.local) facts.range.local = largest_group(facts.range, context.device(), 0);
}

std::string AnalysedLaunch::name_of(const Size3& work_item) const {
    return "work-item " + to_string(work_item, facts.range.dimensions);
}

std::string AnalysedLaunch::when(const Witness& witness) {
    return witness.loop_values.empty() ? "" : " when " + listing(witness.loop_values);
}

std::string AnalysedLaunch::element_of(const ElementAccess& access) const {
    if (access.is_single) return "'" + access.array + "'";
    if (!access.parameter || !facts.arguments[*access.parameter].image)
        return fmt::format("{}[{}]", access.array, to_string(access.index));
    const ImageInfo& image = *facts.arguments[*access.parameter].image;
    const auto at = static_cast<uint64_t>(access.index);
    const Size3 pixel{at % image.size[0], at / image.size[0] % image.size[1],
                      at / image.size[0] / image.size[1]};
    return fmt::format("the pixel {} of '{}'", to_string(pixel, dimensions_of(image.kind)), access.array);
}

void AnalysedLaunch::report(Diagnostic problem, bool needs_groups) {
    const NDRange& range = facts.range;
    std::string text = fmt::format("'{}' is launched with a global size of {}", site.kernel.name,
                                   to_string(range.global, range.dimensions));
    if (needs_groups) {
        text += site.launch.range.local ? " in groups of "
                                        : " and no `local`, so the driver may choose groups of ";
        text += to_string(*range.local, range.dimensions);
    }
    const auto first_help = std::ranges::find(problem.remarks, Remark::Kind::help, &Remark::kind);
    problem.remarks.insert(first_help, {Remark::Kind::note, text, site.step.span});
    context.report(problem);
}

bool check_chosen_group(AnalysedLaunch& launch) {
    const LaunchSite& site = launch.site;
    if (site.launch.range.local || !site.kernel.code->get(reflection::Slice::bounds).depends_on_groups)
        return true;
    NDRange& range = launch.facts.range;
    for (size_t axis = range.dimensions; axis-- > 0;) {
        range.local = largest_group(range, launch.context.device(), axis);
        for (const OutOfBounds& found : find_out_of_bounds(site.kernel, range, launch.facts.arguments)) {
            if (!found.is_local) continue;
            launch.report(
                warning(
                    "driver-group-size", found.span,
                    fmt::format("{} may {} {}{}, but '{}' has {}", launch.name_of(found.work_item),
                                found.writes ? "write" : "read", launch.element_of(found),
                                AnalysedLaunch::when(found), found.array, counted(found.length, "element")))
                    .help("give the step the `local` that the kernel is written for"),
                true);
            return false;
        }
    }
    return true;
}

// PoCL keeps a copy of each private array for every work-item of a group, on the stack of one thread.
void check_private_memory(AnalysedLaunch& launch) {
    constexpr uint64_t usual_stack = 8 << 20;
    const std::vector<StaticData>& arrays = launch.site.kernel.private_data;
    const uint64_t bytes = saturating_multiply(bytes_of(arrays), volume(*launch.facts.range.local));
    if (bytes < usual_stack || launch.context.device().text("type") != "cpu") return;
    const StaticData& largest = *std::ranges::max_element(arrays, {}, &StaticData::bytes);
    launch.report(
        warning(
            "private-memory", largest.span,
            fmt::format(
                "the private array '{}' takes {} in each work-item, so a group needs {}, but a thread of a "
                "CPU device usually has a stack of {}",
                largest.name, bytes_text(largest.bytes), bytes_text(bytes), usual_stack))
            .help("make the array or the group smaller, or give each work-item its own part of a buffer"),
        true);
}

void KernelRules::check(const LaunchSite& site) {
    if (abandoned_steps_.contains(site.step.id) || !answered_.insert(analysis_fingerprint(site))) return;
    uint64_t& spent = spent_[&site.kernel];
    const bool is_first = checked_steps_.insert(site.step.id).second;
    const bool affordable = total_spent_ < work_in_all && (is_first || spent < work_per_kernel);
    const auto left_out = [&](std::string_view what) {
        context_.not_checked(
            fmt::format("{}: the budget for the kernel '{}' is spent", what, site.kernel.name));
    };
    if (!affordable) {
        abandoned_steps_.insert(site.step.id);
        const std::string position = context_.position();
        return left_out(fmt::format("races, barriers and undefined values in {}{}", step_mention(site.step),
                                    position.empty() ? "" : " from " + position + " on"));
    }
    AnalysedLaunch launch(context_, site);
    launch.facts.is_thorough = is_first || spent < thorough_work_per_kernel;
    check_private_memory(launch);
    if (check_chosen_group(launch)) {
        check_operations(launch);
        if (check_barriers(launch) && check_kernel_races(launch)) check_undefined_values(launch);
    }
    if (launch.facts.cut_short) left_out("reads of unset local memory");
    // Setting the analyses up costs about this much.
    const uint64_t work = launch.facts.work + 1000;
    spent += work;
    total_spent_ += work;
}

}  // namespace clpipe
