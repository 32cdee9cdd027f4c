#include "check/kernel_reads.hpp"

#include <algorithm>

#include "types/convert.hpp"

namespace clpipe {
namespace {

/// With no bytes behind argument `i`, each access that the analysis can follow is out of bounds.
bool has_witness(const LaunchSite& site, std::vector<ArgumentFacts> facts, size_t i, const Span& access) {
    facts[i].bytes = 0;
    return std::ranges::any_of(
        find_out_of_bounds(site.kernel, site.launch.range, facts),
        [&](const OutOfBounds& each) { return each.parameter == i && each.span == access; });
}

/// The analysis is silent both on an index that it cannot follow and on a read that this launch's
/// integers turn off, as `j < t` does when `t` is 0. Only the second changes when they are raised.
bool is_turned_off(const LaunchSite& site, std::vector<ArgumentFacts> facts, size_t i, const Span& access) {
    std::vector<std::vector<std::byte>> raised(facts.size());
    for (size_t each = 0; each < facts.size(); ++each) {
        const Type& type = site.kernel.parameters[each].type;
        if (facts[each].value.empty() || type->kind != TypeInfo::Kind::scalar || is_floating(type->scalar))
            continue;
        const Int value = to_integer(load(type->scalar, facts[each].value.data()), {});
        raised[each].resize(type->size);
        store(Value::integer(std::min(value + 2, highest_of(type->scalar))), type->scalar,
              raised[each].data(), {});
        facts[each].value = raised[each];
    }
    return has_witness(site, facts, i, access);
}

}  // namespace

Span read_of_old_contents(const Pipeline& pipeline, const LaunchSite& site, size_t i) {
    const Usage& usage = site.kernel.parameters[i].usage;
    const Span& read = usage.reads_old_contents || usage.may_write ? usage.reads_old_contents : usage.read;
    if (!read || !has_meaningful_range(site)) return usage.reads_old_contents;
    const std::vector<ArgumentFacts> facts = site.facts(pipeline);
    if (has_witness(site, facts, i, read)) return read;
    return is_turned_off(site, facts, i, read) ? Span{} : usage.reads_old_contents;
}

}  // namespace clpipe
