// An optimiser turns `c ? a[i] : b[i]` into one load from a chosen address. If `restrict` has shown NVIDIA's
// compiler that nobody writes `b`, it sends that load through the read-only cache, also when it picks `a`.
// The kernel then misses its own stores to `a`. This finds the code in which loads could be merged.

#include <map>
#include <span>

#include "kernel/ir.hpp"

namespace clpipe::reflection {
namespace {

/// From each object to a place that reads it.
using Reads = std::map<uint32_t, Span>;

void add_reads(const Instruction& instruction, const KernelIr& ir, Reads& reads) {
    if (instruction.op != Opcode::access || !ir.sites[instruction.detail].reads()) return;
    const AccessSite& site = ir.sites[instruction.detail];
    for (const uint32_t target : site.targets) reads.emplace(target, site.span);
}

Reads reads_in(std::span<const Instruction> code, const KernelIr& ir) {
    Reads reads;
    for (const Instruction& each : code) {
        add_reads(each, ir, reads);
        if (each.control)
            for_each_inside(*each.control, [&](const Instruction& in) { add_reads(in, ir, reads); });
    }
    return reads;
}

/// One of `reads`, if they are of a buffer and of something else.
Span mixed_read(const Reads& reads, const KernelIr& ir) {
    for (const auto& [object, place] : reads) {
        if (reads.size() > 1 && object != no_object &&
            ir.objects[object].space == MemoryObject::Space::global)
            return place;
    }
    return {};
}

/// The two ways through a branch read different objects. After a `return` or the like, the other way is the
/// rest of the block.
Span reads_in_alternatives(const Block& code, const KernelIr& ir) {
    for (auto each = code.begin(); each != code.end(); ++each) {
        if (!each->control) continue;
        const Control& control = *each->control;
        for (const Block* part : {&control.first, &control.second}) {
            if (Span found = reads_in_alternatives(*part, ir)) return found;
        }
        Reads one = each->op == Opcode::branch ? reads_in(control.first, ir) : Reads();
        if (one.empty()) continue;
        const bool leaves = control.first.back().op == Opcode::leave && control.second.empty();
        Reads other = reads_in(leaves ? std::span(each + 1, code.end()) : std::span(control.second), ir);
        if (other.empty()) continue;
        one.merge(other);
        if (Span found = mixed_read(one, ir)) return found;
    }
    return {};
}

/// A variable or some memory may hold what was loaded from either of two objects, unchanged.
Span loads_in_one_place(const KernelIr& ir) {
    std::map<Register, Reads> loaded;
    std::map<uint32_t, Reads> stored;
    spread(ir, [&](const Instruction& each) {
        if (each.op != Opcode::access && each.op != Opcode::copy && each.op != Opcode::convert) return false;
        Reads& reads = loaded[each.to];
        const size_t before = reads.size();
        add_reads(each, ir, reads);
        if (each.op != Opcode::access) reads.merge(Reads(loaded[each.a]));
        if (each.op == Opcode::access && ir.sites[each.detail].overwrites()) {
            for (const uint32_t target : ir.sites[each.detail].targets)
                stored[target].merge(Reads(loaded[each.b]));
        }
        return reads.size() != before;
    });
    for (const auto* holders : {&loaded, &stored}) {
        for (const auto& [holder, reads] : *holders) {
            if (Span found = mixed_read(reads, ir)) return found;
        }
    }
    return {};
}

}  // namespace

Span find_merged_loads(const KernelIr& ir) {
    const Span found = loads_in_one_place(ir);
    return found ? found : reads_in_alternatives(ir.code, ir);
}

}  // namespace clpipe::reflection
