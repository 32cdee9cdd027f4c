// `kernel void f(global float* a, int n) {` becomes this, on the same lines:
//
//     kernel void __attribute__((reqd_work_group_size(64, 1, 1)))
//     f(global float* restrict a, int clpipe_given_n) {
//         CLPIPE_ASSUME((size_t)a % 16 == 0) int n = (int)0x400u; CLPIPE_ASSUME(get_local_size(0) == 64u) ...
//
// The arguments stay the same, and the body may still assign to `n` or take its address. A second kernel that
// calls the first would need no edits, but OpenCL leaves to the driver what that does to `local` variables.

#include <fmt/format.h>

#include <functional>

#include "specialize/specialize.hpp"

namespace clpipe {
namespace {

// Clang drops an assumption that holds a call, so the condition is worked out first.
constexpr const char* assume_macro = R"(#ifdef __clang__
#define CLPIPE_ASSUME(condition) { int clpipe_holds = (condition); __builtin_assume(clpipe_holds); }
#else
#define CLPIPE_ASSUME(condition)
#endif
)";

/// By offset, the last first.
using Insertions = std::map<uint32_t, std::string, std::greater<>>;

std::string assume(const std::string& condition) {
    return " CLPIPE_ASSUME(" + condition + ")";
}

std::string facts_of_axis(const KernelVariant& variant, size_t d, bool bounds_ids) {
    const Assumption* group = variant.find(Assumption::Kind::group);
    const Assumption* range = variant.find(Assumption::Kind::range);
    std::string facts;
    const auto add = [&](const char* query, const char* relation, uint64_t number) {
        facts += assume(fmt::format("get_{}({}) {} {}u", query, d, relation, number));
    };
    if (group != nullptr) {
        add("local_size", "==", group->size[d]);
        if (bounds_ids) add("local_id", "<", group->size[d]);
    }
    if (range != nullptr) {
        add("global_size", "==", range->size[d]);
        add("global_offset", "==", range->offset[d]);
        if (bounds_ids) add("global_id", "<=", range->offset[d] + range->size[d] - 1);
    }
    if (group != nullptr && range != nullptr) add("num_groups", "==", range->size[d] / group->size[d]);
    return facts;
}

void add_insertions(const KernelVariant& variant, bool bounds_ids, Insertions& insertions) {
    const Leeway& leeway = variant.leeway;
    std::string& opening = insertions[*leeway.body_offset + 1];
    for (const Assumption& each : variant.assumptions) {
        const auto parameter = [&]() -> const Parameter& { return variant.info->parameters[each.parameter]; };
        const auto before_name = [&]() -> std::string& {
            return insertions[*leeway.parameters[each.parameter].offset];
        };
        switch (each.kind) {
            case Assumption::Kind::unaliased: before_name() = " restrict "; break;
            case Assumption::Kind::aligned:
                opening +=
                    assume(fmt::format("(size_t){} % {} == 0", parameter().name, assumed_alignment_bytes));
                break;
            case Assumption::Kind::constant:
                before_name() = "clpipe_given_";
                opening += fmt::format(" {0} {1} = ({0}){2:#x}u;", name_of(parameter().type->scalar),
                                       parameter().name, each.size[0]);
                break;
            case Assumption::Kind::group:
                if (variant.info->required_group || !leeway.name_offset) break;
                insertions[*leeway.name_offset] =
                    fmt::format(" __attribute__((reqd_work_group_size({}))) ", fmt::join(each.size, ", "));
                break;
            case Assumption::Kind::range: break;
        }
    }
    for (size_t d = 0; d < 3; ++d) opening += facts_of_axis(variant, d, bounds_ids);
}

}  // namespace

std::string rewrite(std::string text, const std::vector<const KernelVariant*>& variants,
                    const DeviceProfile& device) {
    // A CPU runs a group as a loop over the ids. An assumption about them stops PoCL from vectorising that.
    const bool bounds_ids = device.text("type") != "cpu";
    Insertions insertions;
    for (const KernelVariant* variant : variants) add_insertions(*variant, bounds_ids, insertions);
    for (const auto& [offset, inserted] : insertions) text.insert(offset, inserted);
    // Each piece of the text starts with a `#line`.
    return assume_macro + text;
}

}  // namespace clpipe
