#include <algorithm>
#include <set>

#include "kernel/ir.hpp"

namespace clpipe::reflection {
namespace {

/// A place where work-items may pass data to each other; nowhere if there is none.
Span place_of_communication(const KernelIr& ir) {
    Span place = ir.fence;
    for_each_instruction(ir.code, [&](const Instruction& each) {
        if (place) return;
        if (each.op == Opcode::meet) place = ir.places[each.place].span;
        if (each.op == Opcode::access && ir.sites[each.detail].is_atomic())
            place = ir.sites[each.detail].span;
    });
    return place;
}

/// `restrict` lets a compiler keep an element in a register, also across a barrier, and so hide it from the
/// other work-items. That does no harm where nobody writes.
void protect_pointers(const KernelIr& ir, const KernelInfo& kernel, Leeway& leeway) {
    const Span talk = place_of_communication(ir);
    const Span merged = find_merged_loads(ir);
    const auto stray = std::ranges::find_if(
        ir.sites, [](const AccessSite& site) { return std::ranges::count(site.targets, no_object) > 0; });
    for (size_t i = 0; i < kernel.parameters.size(); ++i) {
        const Parameter& parameter = kernel.parameters[i];
        std::string& obstacle = leeway.parameters[i].obstacle;
        if (parameter.kind != Parameter::Kind::pointer) continue;
        if (merged) obstacle = "a compiler might merge the load at " + merged.where() + " with another";
        if (stray != ir.sites.end())
            obstacle = "the pointer at " + stray->span.where() + " cannot be followed";
        if (talk && parameter.usage.may_write)
            obstacle = "it is written, and work-items may exchange data at " + talk.where();
    }
}

/// Marks the parameters whose address in `loop` is its counter plus something else, if that counts by a
/// constant.
void find_walks(const KernelIr& ir, const Control& loop, Leeway& leeway) {
    const Register counter = loop.counter.at;
    std::set<Register> plus_constant{counter};
    std::set<Register> plus_anything{counter};
    std::vector<uint32_t> objects;
    bool counts_by_constant = false;
    bool is_innermost = true;
    for_each_inside(loop, [&](const Instruction& each) {
        is_innermost &= each.op != Opcode::loop;
        if (each.op == Opcode::access && plus_anything.contains(each.a)) {
            const std::vector<uint32_t>& targets = ir.sites[each.detail].targets;
            objects.insert(objects.end(), targets.begin(), targets.end());
        }
        const bool moves = each.op == Opcode::copy || each.op == Opcode::convert;
        if (!moves && each.op != Opcode::add && each.op != Opcode::subtract && each.op != Opcode::advance)
            return;
        if (plus_anything.contains(each.a) || plus_anything.contains(each.b)) plus_anything.insert(each.to);
        if (!plus_constant.contains(each.a) || (!moves && !ir.registers[each.b].known)) return;
        plus_constant.insert(each.to);
        counts_by_constant |= each.to == counter;
    });
    for (const uint32_t object : objects) {
        if (is_innermost && counts_by_constant && object < leeway.parameters.size())
            leeway.parameters[object].is_walked = true;
    }
}

}  // namespace

Leeway find_leeway(const KernelIr& ir, const KernelInfo& kernel, bool has_relaxed_math) {
    Leeway leeway{.obstacle = kernel.not_analysed};
    leeway.parameters.resize(kernel.parameters.size());
    protect_pointers(ir, kernel, leeway);
    for_each_instruction(ir.code, [&](const Instruction& each) {
        if (each.op == Opcode::loop && each.control->counter.at != no_register)
            find_walks(ir, *each.control, leeway);
        if (has_relaxed_math && float_role_of(each) >= FloatRole::sum)
            leeway.obstacle = "its options let the compiler rearrange floating-point arithmetic";
    });
    if (leeway.obstacle.empty()) protect_rounding(ir, leeway);
    return leeway;
}

}  // namespace clpipe::reflection
