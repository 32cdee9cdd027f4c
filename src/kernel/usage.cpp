#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "kernel/ir.hpp"

namespace clpipe::reflection {
namespace {

/// What holds for a register anywhere in the kernel.
struct RegisterFacts {
    /// What it may point to; `no_object` stands for anything that is not followed.
    std::set<uint32_t> objects;
    /// It may differ between work-items.
    bool varies = false;
    /// It holds the outcome of a test that all work-items share, such as `beta != 0`.
    bool from_switch = false;

    /// As a condition, it may turn code off for a whole launch.
    bool is_switch() const { return from_switch || !varies; }
};

bool query_varies(const Instruction& instruction) {
    return instruction.op == Opcode::query &&
           static_cast<ItemQuery>(instruction.detail) <= ItemQuery::group_id;
}

std::vector<RegisterFacts> facts_of(const KernelIr& ir) {
    std::vector<RegisterFacts> facts(ir.registers.size());
    for (size_t i = 0; i < facts.size(); ++i) {
        if (ir.registers[i].known) facts[i].objects = {ir.registers[i].object};
    }
    for (const KernelInput& input : ir.inputs) {
        if (!input.type) facts[input.at].objects = {static_cast<uint32_t>(input.parameter)};
    }
    spread(ir, [&](const Instruction& each) {
        RegisterFacts& to = facts[each.to];
        const auto before = std::pair(to.objects.size(), to.varies);
        // A declaration with no initialiser gives a pointer no target.
        if (each.op == Opcode::copy || each.op == Opcode::advance || each.op == Opcode::pixel) {
            if (each.to != each.a)
                to.objects.insert(facts[each.a].objects.begin(), facts[each.a].objects.end());
        } else if (each.a != no_register) {
            to.objects.insert(no_object);
        }
        to.varies |= facts[each.a].varies || facts[each.b].varies || query_varies(each);
        return before != std::pair(to.objects.size(), to.varies);
    });
    spread(ir, [&](const Instruction& each) {
        RegisterFacts& to = facts[each.to];
        const bool before = to.from_switch;
        to.from_switch |=
            facts[each.a].from_switch || facts[each.b].from_switch || (is_comparison(each.op) && !to.varies);
        return before != to.from_switch;
    });
    return facts;
}

/// Walks the code in the order in which it runs, and notes each access on the parameters that its
/// pointer may come from.
///
/// The hard part is `reads_old_contents`, since a rule reports it as a read of unwritten memory. A read
/// does not count if a write to that parameter comes before it, in the code or in an earlier pass of a
/// loop. Nor does it count under a "switch": a test that all work-items share, such as `beta != 0`,
/// which may turn the read off for a whole launch.
class UsageFinder {
public:
    UsageFinder(const KernelIr& ir, const std::vector<RegisterFacts>& facts, KernelInfo& kernel)
        : ir_(ir), facts_(facts), kernel_(kernel), parameters_(kernel.parameters) {
        for (Parameter& parameter : parameters_)
            allowed_.push_back(std::exchange(parameter.usage, {false, false}));
        for_each_instruction(ir.code, [&](const Instruction& each) {
            if (each.op == Opcode::copy && each.to != each.a) sources_.emplace(each.to, each.a);
        });
    }

    /// What stands between the start of the kernel and some code.
    struct Context {
        /// A switch may turn it off.
        bool optional = false;
        /// The objects that the loops around it write.
        std::set<uint32_t> written_in_loops;
        /// Those whose loop may skip this code in its first pass, and so write before it runs.
        std::set<uint32_t> written_earlier;
    };

    void walk(const Block& code, Context context) {
        for (const Instruction& instruction : code) {
            if (instruction.op == Opcode::access) note_access(instruction, context);
            if (instruction.op == Opcode::escape) note_escape(instruction);
            if (instruction.op == Opcode::leave)
                exits_.push_back({static_cast<ScopeId>(instruction.detail), context.optional});
            if (instruction.control) walk_control(instruction, context);
        }
    }

    const Usage& variables() const { return variables_; }

private:
    struct Exit {
        ScopeId scope;
        bool optional;
    };

    void walk_control(const Instruction& instruction, Context& context) {
        const Control& control = *instruction.control;
        Context inside = context;
        if (instruction.op == Opcode::branch) {
            inside.optional |= facts_[instruction.a].is_switch();
            inside.written_earlier = inside.written_in_loops;
        } else if (instruction.op == Opcode::loop) {
            // The first pass of an outer loop may not enter this one.
            if (!has_fixed_bounds(instruction)) inside.written_earlier = inside.written_in_loops;
            add_written(control, inside.written_in_loops);
        }
        const size_t earlier_exits = exits_.size();
        walk(control.first, inside);
        walk(control.second, inside);
        // What follows a possible exit is under that exit's condition.
        for (size_t i = earlier_exits; i < exits_.size(); ++i) {
            if (exits_[i].scope >= control.own_scopes) continue;
            context.optional |= exits_[i].optional;
            context.written_earlier = context.written_in_loops;
        }
    }

    /// Whether a loop is entered on the same terms each time: it counts from a fixed value to a fixed value.
    bool has_fixed_bounds(const Instruction& loop) const {
        const Block& test = loop.control->first;
        const Register counter = loop.control->counter.at;
        if (test.size() != 1 || counter == no_register) return false;
        const Register limit = test[0].a == counter ? test[0].b : test[0].a;
        return is_fixed(limit) && sources_.contains(counter) &&
               is_fixed(sources_.lower_bound(counter)->second);
    }

    bool is_fixed(Register at) const {
        const auto is_it = [&](const KernelInput& input) { return input.at == at; };
        if (ir_.registers[at].known || std::ranges::any_of(ir_.inputs, is_it)) return true;
        const auto source = sources_.find(at);
        return sources_.count(at) == 1 && source->second < at && is_fixed(source->second);
    }

    void add_written(const Control& loop, std::set<uint32_t>& objects) const {
        for_each_inside(loop, [&](const Instruction& each) {
            if (each.op == Opcode::escape || (each.op == Opcode::access && ir_.sites[each.detail].writes())) {
                objects.insert(facts_[each.a].objects.begin(), facts_[each.a].objects.end());
            }
        });
    }

    /// A pointer that was not followed may hold the address of a variable.
    bool may_be_variable(uint32_t object) const {
        return object == no_object || ir_.objects[object].is_global_variable;
    }

    void note_escape(const Instruction& instruction) {
        for (const uint32_t object : facts_[instruction.a].objects) {
            if (may_be_variable(object)) variables_ = {true, true};
            if (object >= parameters_.size()) continue;
            if (kernel_.not_analysed.empty() && parameters_[object].kind == Parameter::Kind::pointer)
                kernel_.not_analysed =
                    "it uses '" + parameters_[object].name + "' in a way that cannot be followed";
            parameters_[object].usage.may_read |= allowed_[object].may_read;
            parameters_[object].usage.may_write |= allowed_[object].may_write;
        }
    }

    void note_access(const Instruction& instruction, const Context& context) {
        using Kind = AccessSite::Kind;
        const AccessSite& site = ir_.sites[instruction.detail];
        const std::set<uint32_t>& objects = facts_[instruction.a].objects;
        for (const uint32_t object : objects) {
            variables_.may_read |= may_be_variable(object) && site.reads();
            variables_.may_write |= may_be_variable(object) && site.writes();
            if (object >= parameters_.size()) continue;
            Usage& usage = parameters_[object].usage;
            const bool certain = objects.size() == 1;
            if (certain && (site.kind == Kind::read || site.kind == Kind::update)) {
                const bool fresh =
                    !usage.may_write && !context.optional && !context.written_earlier.contains(object);
                if (!usage.read) usage.read = site.span;
                if (!usage.reads_old_contents && fresh) usage.reads_old_contents = site.span;
            }
            if (certain && site.writes() && !usage.write) usage.write = site.span;
            if (certain && site.image_call)
                note_image_call(*site.image_call, site.writes() ? no_register : instruction.b,
                                parameters_[object]);
            usage.may_read |= site.reads();
            usage.may_write |= site.writes();
        }
    }

    void note_image_call(ImageCall call, Register sampler, Parameter& image) const {
        const std::set<uint32_t>& samplers = facts_[sampler].objects;
        if (ir_.registers[sampler].known) call.sampler = sampler_from_bits(ir_.registers[sampler].number);
        if (samplers.size() == 1 && *samplers.begin() < parameters_.size())
            call.sampler_parameter = *samplers.begin();
        image.image_calls.push_back(std::move(call));
    }

    const KernelIr& ir_;
    const std::vector<RegisterFacts>& facts_;
    KernelInfo& kernel_;
    std::vector<Parameter>& parameters_;
    Usage variables_{false, false};
    std::vector<Usage> allowed_;
    /// What is copied to each variable, in the order of the code.
    std::multimap<Register, Register> sources_;
    std::vector<Exit> exits_;
};

void find_targets(KernelIr& ir, const std::vector<RegisterFacts>& facts) {
    for_each_instruction(ir.code, [&](const Instruction& each) {
        const std::set<uint32_t>& objects = facts[each.a].objects;
        if (each.op == Opcode::access) ir.sites[each.detail].targets.assign(objects.begin(), objects.end());
        if (each.op != Opcode::escape) return;
        for (const uint32_t object : objects) {
            if (object != no_object) ir.objects[object].escapes = true;
        }
    });
}

void find_what_it_sees(const KernelIr& ir, KernelInfo& kernel) {
    kernel.sees_groups = false;
    kernel.sees_range = {};
    kernel.asks_indirectly = ir.asks_indirectly;
    for_each_instruction(ir.code, [&](const Instruction& each) {
        using enum ItemQuery;
        kernel.sees_groups |= each.op == Opcode::meet;
        const auto query = static_cast<ItemQuery>(each.detail);
        if (each.op != Opcode::query || query == global_id || query == dimensions) return;
        kernel.sees_groups |= query != global_size && query != offset;
        if (!is_about_range(query)) return;
        const Datum& axis = ir.registers[each.a];
        for (int d = 0; d < 3; ++d) kernel.sees_range[d] |= !axis.known || axis.number == d;
    });
}

/// What the rules and their advice want to know of the code as a whole.
void find_landmarks(const KernelIr& ir, KernelInfo& kernel) {
    std::set<uint32_t> used;
    for_each_instruction(ir.code, [&](const Instruction& each) {
        const Span& place = ir.places[each.place].span;
        if (each.op == Opcode::access)
            used.insert(ir.sites[each.detail].targets.begin(), ir.sites[each.detail].targets.end());
        if (each.op == Opcode::meet && static_cast<Meeting>(each.detail) != Meeting::hidden &&
            !kernel.barrier)
            kernel.barrier = place;
        const auto axis = static_cast<uint64_t>(ir.registers[each.a].number);
        if (query_varies(each) && ir.registers[each.a].known && axis < 3 && !kernel.asks_for_id[axis])
            kernel.asks_for_id[axis] = place;
    });
    used.erase(no_object);
    for (const uint32_t index : used) {
        const MemoryObject& object = ir.objects[index];
        if (object.space == MemoryObject::Space::private_memory && object.bytes)
            kernel.private_data.push_back({object.name, *object.bytes, object.span});
    }
}

}  // namespace

void find_usage(KernelIr& ir, KernelInfo& kernel) {
    const std::vector<RegisterFacts> facts = facts_of(ir);
    find_targets(ir, facts);
    find_landmarks(ir, kernel);
    if (kernel.not_analysed.empty()) find_what_it_sees(ir, kernel);
    UsageFinder finder(ir, facts, kernel);
    finder.walk(ir.code, {});
    kernel.may_read_variables &= finder.variables().may_read;
    kernel.may_write_variables &= finder.variables().may_write;
}

}  // namespace clpipe::reflection
