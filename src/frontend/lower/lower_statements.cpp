#include <algorithm>
#include <utility>

#include "frontend/lower/lowering.hpp"

namespace clpipe::reflection {
namespace {

bool is_switch_label(const Syntax& node) {
    return node.kind() == CXCursor_CaseStmt || node.kind() == CXCursor_DefaultStmt;
}

/// The statements from some labels of a `switch` up to the next label.
struct SwitchSection {
    std::vector<const Syntax*> values;
    bool is_default = false;
    std::vector<const Syntax*> statements;
};

std::vector<SwitchSection> sections_of(const Syntax& body) {
    std::vector<SwitchSection> sections(1);
    for (const Syntax& part : body.parts) {
        const Syntax* inner = &part;
        if (is_switch_label(part)) sections.emplace_back();
        for (; is_switch_label(*inner); inner = &inner->parts.back()) {
            if (inner->kind() == CXCursor_CaseStmt) sections.back().values.push_back(inner->parts.data());
            sections.back().is_default |= inner->kind() == CXCursor_DefaultStmt;
        }
        sections.back().statements.push_back(inner);
    }
    return sections;
}

}  // namespace

Lowering::Lowering(const Unit& unit, FunctionLibrary& functions, KernelIr& ir, unsigned address_bits)
    : unit_(unit),
      functions_(functions),
      ir_(ir),
      builder_(ir),
      offset_type_{static_cast<uint8_t>(address_bits), true} {}

std::unique_ptr<KernelIr> Lowering::lower(const Unit& unit, FunctionLibrary& functions, const Cursor& kernel,
                                          unsigned address_bits, std::string& not_analysed) {
    const FunctionSyntax& syntax = functions.find(kernel);
    if (!syntax.obstacle.empty()) {
        not_analysed = "it " + syntax.obstacle;
        return nullptr;
    }
    auto ir = std::make_unique<KernelIr>();
    Lowering lowering(unit, functions, *ir, address_bits);
    std::vector<Registers> arguments;
    for (const Cursor& parameter : kernel.arguments()) {
        arguments.push_back(lowering.kernel_argument(parameter, arguments.size()));
    }
    lowering.inline_function(kernel, syntax, arguments, 0);
    not_analysed =
        lowering.followed_ ? lowering.not_analysed_ : "it has a switch that jumps into another statement";
    return lowering.followed_ ? std::move(ir) : nullptr;
}

void Lowering::leave_out(const std::string& reason) {
    if (not_analysed_.empty()) not_analysed_ = reason;
}

Lowering::Registers Lowering::kernel_argument(const Cursor& parameter, size_t index) {
    const ClangType type = parameter.type();
    MemoryObject object{parameter.name(), type.is_address() ? pointee_bytes(type) : 1, std::nullopt,
                        unit_.name_span(parameter)};
    if (type.is_address() && pointee_space(type) == ClangSpace::local) {
        object.space = MemoryObject::Space::local;
        object.starts_unset = true;
    }
    ir_.objects.push_back(std::move(object));
    Registers registers;
    for (const RegisterSlot& slot : register_slots(type)) {
        registers.push_back(builder_.fresh());
        if (slot.type || type.is_address() || type.is_handle()) {
            ir_.inputs.push_back({registers.back(), index, slot.type, slot.offset});
        }
    }
    return registers;
}

Lowering::Registers Lowering::inline_function(const Cursor& function, const FunctionSyntax& syntax,
                                              const std::vector<Registers>& arguments, size_t result_count) {
    Frame frame{&syntax, frame_};
    frame.result = fresh_registers(result_count);
    Frame* const caller = std::exchange(frame_, &frame);
    builder_.scope([&](ScopeId scope) {
        frame.on_return = scope;
        const std::vector<Cursor> parameters = function.arguments();
        for (size_t i = 0; i < parameters.size(); ++i) declare(parameters[i], arguments[i]);
        statement(syntax.body);
        if (!frame.result.empty()) assign(frame.result, {builder_.opaque()});
    });
    frame_ = caller;
    return frame.result;
}

void Lowering::declare(const Cursor& variable, const Registers& initial) {
    const ClangType type = variable.type();
    const bool is_own = variable.kind() == CXCursor_ParmDecl ||
                        (type.space() == ClangSpace::private_memory && !type.is_array());
    if (!is_own || frame_->syntax->in_memory.contains(variable)) return let_escape(initial, type);
    const Registers& registers = frame_->variables[variable] = fresh_registers(register_count(type));
    if (!initial.empty()) return assign(registers, initial);
    const Register nothing =
        builder_.compute_at({variable.name(), unit_.name_span(variable)}, Opcode::unset, {});
    assign(registers, Registers(registers.size(), nothing));
}

void Lowering::statement(const Syntax& node) {
    const std::vector<Syntax>& parts = node.parts;
    switch (node.kind()) {
        case CXCursor_CompoundStmt:
        case CXCursor_DeclStmt:
        case CXCursor_UnexposedStmt:
            for (const Syntax& part : parts) statement(part);
            return;
        case CXCursor_VarDecl: return declare(node.cursor, parts.empty() ? Registers() : value(parts[0]));
        case CXCursor_IfStmt:
            return builder_.branch(
                value(parts[0]).front(), span_of(parts[0]), [&] { statement(parts[1]); },
                [&] {
                    if (parts.size() > 2) statement(parts[2]);
                });
        case CXCursor_ForStmt:
            if (node.loop.start) statement(parts[0]);
            return loop_statement(parts.back(), node.loop.test ? &parts[node.loop.start ? 1 : 0] : nullptr,
                                  node.loop.step ? &parts[parts.size() - 2] : nullptr, false);
        case CXCursor_WhileStmt: return loop_statement(parts[1], parts.data(), nullptr, false);
        case CXCursor_DoStmt: return loop_statement(parts[0], &parts[1], nullptr, true);
        case CXCursor_SwitchStmt: return switch_statement(node);
        case CXCursor_BreakStmt: return builder_.leave(frame_->on_break, span_of(node));
        case CXCursor_ContinueStmt: return builder_.leave(frame_->on_continue, span_of(node));
        case CXCursor_ReturnStmt:
            if (!parts.empty()) assign(frame_->result, value(parts[0]));
            return builder_.leave(frame_->on_return, span_of(node));
        default:
            // A label that is not directly inside its `switch` is a jump into other code.
            followed_ &= !is_switch_label(node);
            if (node.cursor.is_expression()) value(node);
    }
}

void Lowering::loop_statement(const Syntax& body, const Syntax* test, const Syntax* step, bool body_first) {
    const ScopeId outer_break = frame_->on_break;
    const ScopeId outer_continue = frame_->on_continue;
    const auto pass = [&] {
        builder_.scope([&](ScopeId scope) {
            frame_->on_continue = scope;
            statement(body);
        });
        if (step != nullptr) value(*step);
    };
    builder_.scope([&](ScopeId scope) {
        frame_->on_break = scope;
        Control& loop = builder_.loop(
            [&] {
                if (body_first) pass();
                return test == nullptr ? builder_.constant(1) : value(*test).front();
            },
            span_of(test == nullptr ? body : *test),
            [&] {
                if (!body_first) pass();
            });
        if (test != nullptr) loop.counter = counter_in(*test, loop);
    });
    frame_->on_break = outer_break;
    frame_->on_continue = outer_continue;
}

NamedRegister Lowering::counter_in(const Syntax& test, const Control& loop) const {
    for (const Syntax& part : test.parts) {
        if (NamedRegister found = counter_in(part, loop); found.at != no_register) return found;
    }
    if (test.kind() != CXCursor_DeclRefExpr) return {};
    const auto variable = frame_->variables.find(test.cursor.referenced());
    const auto type = integer_type_of(test.type);
    if (variable == frame_->variables.end() || !type || test.type.is_vector()) return {};
    const Register at = variable->second.front();
    bool changes = false;
    for_each_inside(loop, [&](const Instruction& each) { changes |= each.to == at; });
    return changes ? NamedRegister{test.cursor.name(), at, *type} : NamedRegister();
}

// Each section runs if its label matches or the one before it ran.
void Lowering::switch_statement(const Syntax& node) {
    followed_ &= node.parts[1].kind() == CXCursor_CompoundStmt;
    const Register chosen = value(node.parts[0]).front();
    const IntegerType type = integer_type_of(node.parts[0].type).value_or(IntegerType());
    const std::vector<SwitchSection> sections = sections_of(node.parts[1]);
    const auto either = [&](Register a, Register b) { return builder_.compute(Opcode::bit_or, {}, a, b); };
    Registers matches;
    Register any_match = builder_.constant(0);
    for (const SwitchSection& section : sections) {
        matches.push_back(builder_.constant(0));
        for (const Syntax* label : section.values) {
            matches.back() =
                either(matches.back(), builder_.compute(Opcode::equal, type, chosen, value(*label).front()));
        }
        any_match = either(any_match, matches.back());
    }
    const ScopeId outer_break = frame_->on_break;
    builder_.scope([&](ScopeId scope) {
        frame_->on_break = scope;
        Register running = builder_.constant(0);
        for (size_t i = 0; i < sections.size(); ++i) {
            running = either(running, matches[i]);
            if (sections[i].is_default) {
                running =
                    either(running, builder_.compute(Opcode::equal, {}, any_match, builder_.constant(0)));
            }
            builder_.branch(running, span_of(node.parts[0]), [&] {
                for (const Syntax* each : sections[i].statements) statement(*each);
            });
        }
    });
    frame_->on_break = outer_break;
}

}  // namespace clpipe::reflection
