#include <CL/cl.h>
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/arithmetic.hpp"
#include "check/rules.hpp"

namespace clpipe {
namespace {

std::optional<uint64_t> constant_limit(RuleContext& context) {
    return context.limit("max_constant_buffer_size", "the size of constant memory");
}

void check_constant_count(RuleContext& context, const LaunchSite& site,
                          const std::vector<size_t>& constants) {
    const auto limit = context.limit("max_constant_args", "the number of constant arguments");
    if (!limit || constants.size() <= *limit) return;
    const Parameter& first_extra = site.kernel.parameters[constants[*limit]];
    context.report(
        error("constant-argument-count", site.step.span,
              fmt::format("'{}' has {} constant parameters, but {} allows {}", site.kernel.name,
                          constants.size(), context.device().name, *limit))
            .note(fmt::format("'{}' is the first one too many", first_extra.name), first_extra.span)
            .help(fmt::format("declare {} of them `global const`", constants.size() - *limit))
            .note(driver_note(CL_OUT_OF_RESOURCES)));
}

void report_constant_buffer(RuleContext& context, const LaunchSite& site, size_t i, uint64_t limit) {
    const View& view = *site.memory(i);
    const TypeInfo& element = *context.pipeline.resources[view.resource].layout.type;
    context.report(
        error(
            "constant-buffer-size", site.run.bindings[i].span,
            fmt::format("'{}' is {}, but {} allows {} in constant memory", to_string(view, context.pipeline),
                        bytes_text(bytes_of(view, context.pipeline)), context.device().name, limit))
            .note("the parameter is declared constant", site.kernel.parameters[i].span)
            .help(fmt::format("declare it `global const`, or use at most {} elements of {}",
                              limit / std::max<uint64_t>(element.size, 1), element.name))
            .note(driver_note(CL_INVALID_KERNEL_ARGS)));
}

/// Those at program scope, and those that kernels declare for themselves.
std::vector<StaticData> all_tables(const ProgramInfo& program) {
    std::vector<StaticData> tables = program.constant_data;
    std::set<std::pair<std::string_view, uint32_t>> seen;
    for (const StaticData& table : program.constant_data) seen.emplace(table.name, table.span.offset);
    for (const KernelInfo& kernel : program.kernels) {
        for (const StaticData& table : kernel.constant_data) {
            if (seen.emplace(table.name, table.span.offset).second) tables.push_back(table);
        }
    }
    return tables;
}

void report_constant_total(RuleContext& context, const LaunchSite& site, uint64_t total, uint64_t limit) {
    context.report(
        warning(
            "constant-memory-total", site.step.span,
            fmt::format("the constant arguments and tables of '{}' add up to {}, and {} allows {} for each",
                        site.kernel.name, bytes_text(total), context.device().name, limit))
            .note("each one fits, but some drivers apply the limit to the sum")
            .help("declare the largest `global const`")
            .note(driver_note(CL_OUT_OF_RESOURCES)));
}

}  // namespace

void check_constant_arguments(RuleContext& context, const LaunchSite& site) {
    std::vector<size_t> constants;
    for (size_t i = 0; i < site.arity(); ++i) {
        const Parameter& parameter = site.kernel.parameters[i];
        if (parameter.kind == Parameter::Kind::pointer && parameter.space == AddressSpace::constant)
            constants.push_back(i);
    }
    if (constants.empty()) return;
    check_constant_count(context, site, constants);
    const auto limit = constant_limit(context);
    if (!limit) return;
    uint64_t total = bytes_of(site.kernel.constant_data);
    bool each_fits = total <= *limit;
    for (const size_t i : constants) {
        const View* view = site.memory(i);
        const uint64_t bytes = view != nullptr && view->exact ? bytes_of(*view, context.pipeline) : 0;
        total = saturating_add(total, bytes);
        if (bytes <= *limit) continue;
        each_fits = false;
        report_constant_buffer(context, site, i, *limit);
    }
    if (each_fits && total > *limit) report_constant_total(context, site, total, *limit);
}

void check_constant_tables(RuleContext& context, const Program& program) {
    const std::vector<StaticData> tables = all_tables(*program.info);
    if (tables.empty()) return;
    const auto limit = constant_limit(context);
    const uint64_t total = bytes_of(tables);
    if (!limit || total <= *limit) return;
    const StaticData& largest = *std::ranges::max_element(tables, {}, &StaticData::bytes);
    const bool alone = largest.bytes > *limit;
    const std::string subject = alone ? fmt::format("'{}' is {}", largest.name, bytes_text(largest.bytes))
                                      : fmt::format("the {} constant variables of this program take {}",
                                                    tables.size(), bytes_text(total));
    Diagnostic problem =
        error("constant-table-size", largest.span,
              fmt::format("{}, but {} allows {} in constant memory", subject, context.device().name, *limit));
    if (!alone)
        problem.note(fmt::format("the largest is '{}', with {}", largest.name, bytes_text(largest.bytes)));
    context.report(problem
                       .help(fmt::format("move '{}' to a buffer, and pass that as a `global const` pointer",
                                         largest.name))
                       .note(driver_note(CL_BUILD_PROGRAM_FAILURE)));
}

}  // namespace clpipe
