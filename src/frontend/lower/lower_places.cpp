#include <algorithm>

#include "frontend/clang/type_reader.hpp"
#include "frontend/lower/lowering.hpp"

namespace clpipe::reflection {
namespace {

constexpr const char* unknown_lanes = "it has a swizzle whose lanes libclang does not tell";

/// The value of an enumerator, or of a constant integer or sampler outside the registers.
std::optional<int64_t> fixed_value_of(const Cursor& declaration) {
    const ClangType type = declaration.type();
    if (declaration.kind() == CXCursor_EnumConstantDecl)
        return libclang().getEnumConstantDeclValue(declaration.raw);
    if (declaration.kind() != CXCursor_VarDecl) return std::nullopt;
    if (type.kind() == CXType_OCLSampler) {
        for (const Cursor& part : declaration.descendants()) {
            if (part.is_expression() && integer_type_of(part.type())) return part.constant();
        }
    }
    const bool is_fixed = type.space() == ClangSpace::constant && integer_type_of(type) && !type.is_vector();
    return is_fixed ? declaration.constant() : std::nullopt;
}

void add_slots(const ClangType& type, uint64_t offset, std::vector<RegisterSlot>& slots) {
    if (type.kind() == CXType_Record && !type.is_union() && type.size() > 0) {
        for (const Cursor& field : type.fields())
            add_slots(field.type(), offset + field.field_offset(), slots);
        return;
    }
    const auto integer = integer_type_of(type);
    const uint64_t lanes = integer && type.is_vector() ? type.count() : 1;
    for (uint64_t lane = 0; lane < lanes; ++lane)
        slots.push_back({offset + (integer ? lane * integer->bits / 8 : 0), integer});
}

/// Where the registers of `field` start among those of `record`.
size_t first_register_of(const ClangType& record, const Cursor& field) {
    size_t count = 0;
    for (const Cursor& earlier : record.fields()) {
        if (earlier == field) break;
        count += register_count(earlier.type());
    }
    return count;
}

/// What the compiler assumes of `element`, which is reached through `pointer`. An array that decays may lie
/// in a packed struct, and then it assumes nothing.
uint64_t assumed_alignment(const Syntax& pointer, const Syntax& element) {
    const Syntax* source = &pointer;
    while (source->parts.size() == 1 && !source->type.is_array() &&
           (source->kind() == CXCursor_UnexposedExpr || source->kind() == CXCursor_ParenExpr))
        source = source->parts.data();
    return source->type.is_array() ? 1 : element.type.alignment();
}

}  // namespace

Lowering::Place Lowering::place(const Syntax& node) {
    switch (node.kind()) {
        case CXCursor_ParenExpr: return place(node.parts[0]);
        case CXCursor_DeclRefExpr: return variable_place(node);
        case CXCursor_ArraySubscriptExpr: return element_place(node);
        case CXCursor_MemberRefExpr: return member_place(node);
        case CXCursor_UnaryOperator:
            if (node.op == "*")
                return {{},
                        value(node.parts[0]).front(),
                        node.type.size(),
                        assumed_alignment(node.parts[0], node)};
            break;
        case CXCursor_UnexposedExpr:
            if (node.is_swizzle) return lanes_place(node);
            // Perhaps a swizzle such as `v.yx` in a macro, where it looks just like a cast.
            if (!frame_->syntax->lanes_known && node.parts.size() == 1 && node.parts[0].type.is_vector() &&
                register_count(node.type) == register_count(node.parts[0].type)) {
                Place whole = place(node.parts[0]);
                whole.partial = true;
                return whole;
            }
            break;
        default: break;
    }
    // A copy, since even a literal such as `(int){0}` can be assigned.
    return {lanewise(Opcode::copy, {}, value(node), {no_register})};
}

Lowering::Place Lowering::variable_place(const Syntax& node) {
    const Cursor variable = node.cursor.referenced();
    if (const auto known = frame_->variables.find(variable); known != frame_->variables.end())
        return {known->second};
    if (const auto fixed = fixed_value_of(variable)) return {{builder_.constant(*fixed)}};
    if (variable.kind() == CXCursor_VarDecl && node.type.space() == ClangSpace::constant &&
        holds_floats(node.type))
        return {{builder_.floating(FloatRole::literal, {}, {})}};
    return {{}, variable_address(variable), node.type.size()};
}

Register Lowering::variable_address(const Cursor& variable) {
    const ClangType type = variable.type();
    const bool is_global = type.space() == ClangSpace::global;
    const bool is_local = type.space() == ClangSpace::local;
    const bool is_private = type.space() == ClangSpace::private_memory;
    if (variable.kind() != CXCursor_VarDecl) return builder_.opaque();
    const bool starts_unset = is_local || (is_private && variable.initialiser().is_null());
    const bool is_followed =
        type.kind() == CXType_ConstantArray || ((is_global || starts_unset) && type.size() > 0);
    if (!is_followed) return is_global ? builder_.any_pointer() : builder_.opaque();
    Register& address = arrays_[variable];
    if (address == no_register) {
        using Space = MemoryObject::Space;
        ClangType element = type;
        while (element.is_array()) element = element.inner();
        address = builder_.address_of({variable.name(), std::max<uint64_t>(element.size(), 1), type.size(),
                                       unit_.name_span(variable),
                                       is_local     ? Space::local
                                       : is_private ? Space::private_memory
                                                    : Space::global,
                                       is_global, !is_global && !type.is_array(), starts_unset});
    }
    return address;
}

Lowering::Place Lowering::element_place(const Syntax& node) {
    const uint64_t bytes = node.type.size();
    if (node.parts[0].type.is_vector()) {
        const Place whole = place(node.parts[0]);
        const Register lane = value(node.parts[1]).front();
        if (!whole.in_memory()) return {{builder_.unknown(whole.registers, Opcode::opaque)}};
        return {{}, advance(whole.address, lane, bytes), bytes};
    }
    Register base = value(node.parts[0]).front();
    Register index = value(node.parts[1]).front();
    if (!node.parts[0].is_address()) std::swap(base, index);
    return {{}, advance(base, index, bytes), bytes, assumed_alignment(node.parts[0], node)};
}

Lowering::Place Lowering::member_place(const Syntax& node) {
    const Syntax& base = node.parts[0];
    const Cursor field = node.cursor.referenced();
    const Place whole = base.is_address() ? Place{{}, value(base).front()} : place(base);
    if (whole.in_memory()) {
        const auto offset = (base.is_address() ? base.type.inner() : base.type).offset_of(field);
        const Register distance =
            offset ? builder_.constant(static_cast<int64_t>(*offset)) : builder_.opaque();
        return {{}, advance(whole.address, distance, 1), node.type.size()};
    }
    const size_t first = first_register_of(base.type, field);
    const size_t count = register_count(node.type);
    if (base.type.is_union() || first + count > whole.registers.size() || count == 0) {
        // Only a temporary gets here: a variable with such a member is kept in memory.
        let_escape(whole.registers, base.type);
        return {unknown_value(node.type, whole.registers, Opcode::opaque)};
    }
    const auto start = whole.registers.begin() + static_cast<ptrdiff_t>(first);
    return {Registers(start, start + static_cast<ptrdiff_t>(count))};
}

Lowering::Place Lowering::lanes_place(const Syntax& node) {
    const Syntax& base = node.parts[0];
    Place whole = base.is_address() ? Place{{}, value(base).front()} : place(base);
    const bool known = frame_->syntax->lanes_known;
    if (whole.in_memory()) {
        // An access spans the lanes from the lowest to the highest. In `v.odd.y`, `v.odd` stands for it.
        whole.partial = true;
        if (!base.is_address() && whole.bytes != base.type.size()) return whole;
        const uint64_t bytes = (node.type.is_vector() ? node.type.inner() : node.type).size();
        const auto [low, high] = std::ranges::minmax(known ? node.lanes : std::vector{0U});
        return {{},
                advance(whole.address, builder_.constant(low), bytes),
                (high - low + 1) * bytes,
                base.is_address() ? base.type.inner().alignment() : whole.alignment,
                !known || high - low + 1 != node.lanes.size(),
                low * bytes};
    }
    if (!integer_type_of(node.type)) return {whole.registers, no_register, 0, 1, true};
    if (!known) {
        leave_out(unknown_lanes);
        // This may be the target of an assignment, and then any lane changes.
        assign(whole.registers, unknown_value(base.type, whole.registers, Opcode::opaque));
        return {unknown_value(node.type, whole.registers, Opcode::opaque)};
    }
    Registers lanes;
    for (const unsigned lane : node.lanes) {
        lanes.push_back(lane < whole.registers.size() ? whole.registers[lane] : builder_.opaque());
    }
    return {lanes};
}

Lowering::Registers Lowering::load(const Place& from, const Syntax& node) {
    if (!from.in_memory()) {
        const bool doubtful = !frame_->syntax->lanes_known && node.type.is_vector();
        if (doubtful && integer_type_of(node.type)) leave_out(unknown_lanes);
        return doubtful ? unknown_value(node.type, from.registers, Opcode::opaque) : from.registers;
    }
    if (node.type.is_array()) return {from.address};
    return Registers(register_count(node.type),
                     builder_.access(site_of(from, node, AccessSite::Kind::read), from.address));
}

void Lowering::store(const Place& to, const Registers& value, const Syntax& node) {
    if (to.in_memory()) {
        builder_.access(site_of(to, node, AccessSite::Kind::write), to.address, builder_.merged(value));
        let_escape(value, node.type);
    } else if (to.partial && to.registers.size() == 1) {
        assign(to.registers, {builder_.merged({to.registers.front(), builder_.merged(value)})});
    } else {
        assign(to.registers, value);
    }
}

Lowering::Registers Lowering::update(const Place& target, const Registers& operand, const Syntax& node,
                                     FloatRole role) {
    const Register change = builder_.merged(operand);
    const Register old =
        builder_.access(site_of(target, node, AccessSite::Kind::update), target.address, change);
    Registers result = rounded_value(node, {old, change}, role);
    let_escape(result, node.type);
    return result;
}

AccessSite Lowering::site_of(const Place& place, const Syntax& node, AccessSite::Kind kind) const {
    using Manner = AccessSite::Manner;
    if (node.type.is_volatile()) ir_.fence = span_of(node);
    const Manner manner = place.partial             ? Manner::sparse
                          : node.type.is_volatile() ? Manner::through_volatile
                                                    : Manner::plain;
    return {span_of(node),           kind, place.bytes, std::nullopt, manner, place.alignment,
            place.bytes_past_aligned};
}

void Lowering::assign(const Registers& to, const Registers& value) {
    if (to.empty()) return;
    Registers sources =
        value.size() == to.size() ? value : Registers(to.size(), builder_.unknown(value, Opcode::either));
    // As in `v = (int2)(v.y, v.x)`.
    if (to.size() > 1 &&
        std::find_first_of(sources.begin(), sources.end(), to.begin(), to.end()) != sources.end()) {
        for (Register& source : sources) source = builder_.compute(Opcode::copy, {}, source);
    }
    for (size_t i = 0; i < to.size(); ++i) builder_.copy(to[i], sources[i]);
}

void Lowering::let_escape(const Registers& value, const ClangType& type) {
    if (!type.is_address() && !type.is_handle() && type.kind() != CXType_Record) return;
    for (const Register part : value) builder_.escape(part);
}

Register Lowering::advance(Register pointer, Register elements, uint64_t element_bytes) {
    return builder_.compute(Opcode::advance, offset_type_, pointer, elements, element_bytes);
}

std::optional<IntegerType> integer_type_of(const ClangType& type) {
    if (type.kind() == CXType_Bool) return IntegerType{8, false};
    const auto scalar = scalar_of(type.is_vector() ? type.inner() : type);
    if (!scalar || is_floating(*scalar)) return std::nullopt;
    return IntegerType{static_cast<uint8_t>(size_of(*scalar) * 8), is_signed(*scalar)};
}

bool holds_floats(const ClangType& type) {
    const auto scalar = scalar_of(type.is_vector() ? type.inner() : type);
    return scalar && is_floating(*scalar);
}

std::vector<RegisterSlot> register_slots(const ClangType& type) {
    std::vector<RegisterSlot> slots;
    add_slots(type, 0, slots);
    return slots;
}

}  // namespace clpipe::reflection
