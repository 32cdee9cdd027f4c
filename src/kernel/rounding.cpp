// A compiler that knows more may round differently, in two ways.
//
// Folding. It works out `x / 3.0f`, `exp(3.0f)` or the product in `3.0f * 0.1f + x` by other means than the
// device would. So no operand of those may turn into a constant. Sums and conversions are exact either way.
//
// Fusing. Clang makes `a * b + c` one operation before it optimises, so that stays as it is. But NVIDIA's
// compiler also fuses any other product and sum that end up side by side, and a quotient or a function may
// end in a product. Unrolling and `restrict` bring such pairs together, and hoisting from a loop parts them.
// So a product may meet only a sum that has a product in its own expression.
//
// The code is walked in order, and each loop until nothing changes. Memory may hold any of the values that it
// has been given so far, and so may a variable, once a branch or a loop lies between.

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "kernel/ir.hpp"

namespace clpipe::reflection {
namespace {

// What makes a value a constant, apart from the index of a parameter.
constexpr uint32_t known_range = no_object - 1;
/// A branch that is decided, a loop that is unrolled, or a store that is passed on to a load.
constexpr uint32_t known_path = no_object;
/// A zero stays one, since the arguments or the range turn off the code that would change it.
constexpr uint32_t skipped_code = no_object - 2;

/// What a value may be in the eyes of a compiler.
struct Appearance {
    bool constant = false;
    /// Zero is the usual start of a sum, and every operation on it is exact.
    bool nonzero = false;
    /// Empty for a constant that is one in the plain kernel too.
    std::set<uint32_t> causes;
    bool product = false;
    /// It is the result of `*` itself, and has not been assigned to anything.
    bool in_expression = false;
    /// One of its factors may turn out to be 1, which leaves a plain sum.
    bool may_vanish = false;

    bool may_become_one() const { return nonzero && !causes.empty(); }
    bool operator==(const Appearance&) const = default;
};

class RoundingGuard {
public:
    RoundingGuard(const KernelIr& ir, Leeway& leeway)
        : ir_(ir), leeway_(leeway), values_(ir.registers.size()), assignments_(ir.registers.size()) {
        for (size_t i = 0; i < values_.size(); ++i) {
            const Datum& datum = ir.registers[i];
            if (datum.known && datum.object == no_object) values_[i] = {true, datum.number != 0};
        }
        for (const KernelInput& input : ir.inputs) {
            if (input.type) values_[input.at] = {true, true, {static_cast<uint32_t>(input.parameter)}};
        }
        std::set<Register> unset;
        for_each_instruction(ir.code, [&](const Instruction& each) {
            if (each.op == Opcode::unset) unset.insert(each.to);
            if (!unset.contains(each.a)) ++assignments_[each.to];
        });
    }

    void walk(const Block& code, bool always_runs) {
        for (const Instruction& each : code) {
            if (each.control) {
                walk_control(each, always_runs);
            } else if (each.op == Opcode::meet) {
                if (always_runs && static_cast<Meeting>(each.detail) == Meeting::barrier)
                    forget_local_memory();
            } else if (each.to != no_register) {
                const Appearance result = each.op == Opcode::access ? access(each) : evaluate(each);
                values_[each.to] = result;
                if (assignments_[each.to] > 1) {
                    merge(result, variables_[each.to]);
                    assigned_.push_back(each.to);
                }
                // The IR has no store for the result of `a[i] += x`.
                const auto updated = updates_.find(each.a);
                if (updated != updates_.end()) store(result, *updated->second);
            }
        }
    }

private:
    void end_stretch() {
        for (const Register variable : std::exchange(assigned_, {})) values_[variable] = variables_[variable];
    }

    void walk_control(const Instruction& instruction, bool always_runs) {
        const Control& control = *instruction.control;
        const auto walk_parts = [&] {
            for (const Block* part : {&control.first, &control.second}) {
                end_stretch();
                walk(*part,
                     always_runs && instruction.op == Opcode::scope && instruction.detail == kernel_scope);
            }
            end_stretch();
        };
        if (instruction.op != Opcode::loop) return walk_parts();
        for (uint64_t before = changes_ - 1; std::exchange(before, changes_) != changes_;) walk_parts();
    }

    Appearance evaluate(const Instruction& instruction) {
        const Opcode op = instruction.op;
        const FloatRole role = float_role_of(instruction);
        if (role == FloatRole::zero || role == FloatRole::literal) return {true, role == FloatRole::literal};
        if (op == Opcode::query) return {true, true, {known_range}};
        const Appearance& a = values_[instruction.a];
        const Appearance& b = instruction.b == no_register ? a : values_[instruction.b];
        Appearance result{a.constant && b.constant, a.nonzero || b.nonzero || is_comparison(op), a.causes};
        result.causes.insert(b.causes.begin(), b.causes.end());
        // One operand can settle an integer, as in `x * n` with 0 for n, or be the lane that is picked.
        if (op != Opcode::unknown) result.constant |= !result.causes.empty();
        if (role == FloatRole::sum) {
            check_fusing(instruction);
        } else if (role != FloatRole::none) {
            const bool multiplies = role == FloatRole::product;
            result.nonzero =
                multiplies ? a.nonzero && b.nonzero : a.nonzero || instruction.a == instruction.b;
            // A factor that turns out to be 1 vanishes, and leaves the other to be fused.
            if (!multiplies || result.nonzero || b.product) forbid_folding(a, instruction);
            if (!multiplies || result.nonzero || a.product) forbid_folding(b, instruction);
            result.product = !result.constant || !result.causes.empty();
            result.in_expression = result.product && multiplies;
            result.may_vanish = multiplies && (a.may_become_one() || b.may_become_one());
        } else if (op == Opcode::copy || !is_arithmetic(op)) {
            result.product = a.product || b.product;
        }
        if (!result.constant)
            result = {false, false, {}, result.product, result.in_expression, result.may_vanish};
        return result;
    }

    void check_fusing(const Instruction& sum) {
        const Appearance& a = values_[sum.a];
        const Appearance& b = values_[sum.b];
        const bool is_fused_as_written = a.in_expression || b.in_expression;
        if (a.product && b.product ? is_fused_as_written && !a.may_vanish && !b.may_vanish
                                   : is_fused_as_written || (!a.product && !b.product))
            return;
        refuse(leeway_.obstacle, "a compiler might fuse the sum", sum, "with an earlier product");
    }

    void forbid_folding(const Appearance& operand, const Instruction& operation) {
        if (!operand.nonzero) return;
        const auto forbid = [&](uint32_t cause, std::string& obstacle) {
            if (operand.causes.contains(cause))
                refuse(obstacle, "a compiler might fold the operation", operation,
                       "and round it differently");
        };
        forbid(known_path, leeway_.obstacle);
        for (const uint32_t cause : {known_range, skipped_code}) forbid(cause, leeway_.range_obstacle);
        for (const KernelInput& input : ir_.inputs) {
            if (!input.type) continue;
            for (const uint32_t cause : {static_cast<uint32_t>(input.parameter), skipped_code})
                forbid(cause, leeway_.parameters[input.parameter].obstacle);
        }
    }

    void refuse(std::string& obstacle, const std::string& what, const Instruction& at,
                const char* how) const {
        if (obstacle.empty()) obstacle = what + " at " + ir_.places[at.place].span.where() + " " + how;
    }

    Appearance access(const Instruction& instruction) {
        const AccessSite& site = ir_.sites[instruction.detail];
        if (site.kind == AccessSite::Kind::update) updates_[instruction.to] = &site;
        Appearance loaded;
        // The IR leaves out initialisers, and variables that it does not follow.
        const Appearance anything{true, true, {known_path}, true};
        if (site.targets.empty()) merge_into(anything, loaded);
        for (const uint32_t target : site.targets) {
            merge_into(memory_[target], loaded);
            if (target < leeway_.parameters.size()) continue;
            const MemoryObject* object = target == no_object ? nullptr : &ir_.objects[target];
            if (object != nullptr && object->space == MemoryObject::Space::global) {
                // An element of a `constant` table is as well known as its index.
                const std::set<uint32_t>& causes = values_[instruction.a].causes;
                if (!causes.empty()) merge_into({true, true, causes}, loaded);
            } else if (object == nullptr || object->escapes || !object->starts_unset) {
                merge_into(anything, loaded);
            }
        }
        if (site.overwrites()) store(values_[instruction.b], site);
        return loaded;
    }

    void store(const Appearance& value, const AccessSite& site) {
        for (const uint32_t target : site.targets) merge(value, memory_[target]);
    }

    /// No value is passed from a store to a load across a barrier.
    void forget_local_memory() {
        std::erase_if(memory_, [&](const auto& each) {
            return each.first != no_object && ir_.objects[each.first].space == MemoryObject::Space::local;
        });
    }

    static void merge_into(const Appearance& value, Appearance& held) {
        held.constant |= value.constant;
        held.nonzero |= value.nonzero;
        held.product |= value.product;
        held.causes.insert(value.causes.begin(), value.causes.end());
        if (value.constant && value.causes.size() == value.causes.count(skipped_code))
            held.causes.insert(value.nonzero ? known_path : skipped_code);
    }

    void merge(const Appearance& value, Appearance& held) {
        const Appearance before = held;
        merge_into(value, held);
        if (held != before) ++changes_;
    }

    const KernelIr& ir_;
    Leeway& leeway_;
    /// These two are by register.
    std::vector<Appearance> values_;
    std::vector<unsigned> assignments_;
    /// All that each register with several assignments has been given, and those that this stretch assigns.
    std::map<Register, Appearance> variables_;
    std::vector<Register> assigned_;
    /// By object.
    std::map<uint32_t, Appearance> memory_;
    /// By the register that has the old value.
    std::map<Register, const AccessSite*> updates_;
    uint64_t changes_ = 0;
};

}  // namespace

void protect_rounding(const KernelIr& ir, Leeway& leeway) {
    RoundingGuard(ir, leeway).walk(ir.code, true);
}

}  // namespace clpipe::reflection
