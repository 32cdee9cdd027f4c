#include <algorithm>
#include <array>
#include <cstdlib>

#include "frontend/lower/lowering.hpp"

namespace clpipe::reflection {
namespace {

// Past these a call is not inlined, and counts as one to an unknown function.
constexpr unsigned max_call_depth = 12;
constexpr size_t max_instructions = 40000;

constexpr std::array<std::pair<std::string_view, ItemQuery>, 9> item_queries{{
    {"get_global_id", ItemQuery::global_id},
    {"get_local_id", ItemQuery::local_id},
    {"get_group_id", ItemQuery::group_id},
    {"get_global_size", ItemQuery::global_size},
    {"get_local_size", ItemQuery::local_size},
    {"get_enqueued_local_size", ItemQuery::enqueued_size},
    {"get_num_groups", ItemQuery::groups},
    {"get_global_offset", ItemQuery::offset},
    {"get_work_dim", ItemQuery::dimensions},
}};

/// They write one element through their last argument.
constexpr std::array<std::string_view, 6> second_result_functions{"sincos", "fract",    "modf",
                                                                  "frexp",  "lgamma_r", "remquo"};

AccessSite::Kind kind_of_atomic(std::string_view name) {
    const auto does = [&](std::string_view verb) {
        return name.substr(name.find('_') + 1).starts_with(verb);
    };
    if (does("load")) return AccessSite::Kind::read;
    if (does("store") || does("init") || does("flag_clear")) return AccessSite::Kind::write;
    return does("xchg") || does("exchange") ? AccessSite::Kind::exchange : AccessSite::Kind::update;
}

bool picks_an_argument(std::string_view function) {
    return function == "select" || function == "bitselect" || function.starts_with("shuffle");
}

/// The specification leaves these no freedom to round.
bool is_exact_function(std::string_view function) {
    constexpr auto names =
        std::to_array<std::string_view>({"ceil", "clamp", "copysign", "fabs", "floor", "fma", "fmax", "fmin",
                                         "max", "min", "rint", "round", "sign", "step", "trunc"});
    return function.starts_with("convert_") || std::ranges::count(names, function) > 0;
}

bool subtracts_arguments(std::string_view function) {
    return function == "mix" || function == "fdim" || function == "smoothstep" ||
           function.ends_with("distance");
}

}  // namespace

Lowering::Registers Lowering::call_value(const Syntax& node) {
    Call call{node, node.cursor.name(), {}};
    Registers sources;
    for (size_t i = 1; i < node.parts.size(); ++i) {
        call.arguments.push_back(value(node.parts[i]));
        sources.push_back(builder_.merged(call.arguments.back()));
    }
    const Cursor declared = node.cursor.referenced();
    const Cursor definition = declared.definition().is_null() ? declared : declared.definition();
    Opcode how = Opcode::opaque;
    if (!definition.is_definition() && !functions_.is_doubtful(definition)) {
        if (call.name.find("fence") != std::string::npos) ir_.fence = span_of(node);
        if (auto result = work_item_call(call)) return *result;
        if (auto result = integer_call(call)) return *result;
        if (const auto result = memory_call(call, sources))
            return Registers(register_count(node.type), *result);
        if (!group_call(call)) how = picks_an_argument(call.name) ? Opcode::either : Opcode::unknown;
    } else if (const std::string obstacle = obstacle_to(call, definition); !obstacle.empty()) {
        leave_out("it calls '" + call.name + "', which " + obstacle);
        // The function may name any variable of the program.
        builder_.escape(builder_.any_pointer());
        builder_.meet(place_of(call), Meeting::hidden);
    } else {
        return inline_function(definition, functions_.find(definition), call.arguments,
                               register_count(node.type));
    }
    for (size_t i = 0; i < call.arguments.size(); ++i) let_escape(call.arguments[i], call.argument(i).type);
    if (how != Opcode::unknown || !holds_floats(node.type) || is_exact_function(call.name))
        return unknown_value(node.type, sources, how);
    if (subtracts_arguments(call.name)) {
        // A product in an argument is not one of the function's own expression.
        for (Register& source : sources) source = builder_.compute(Opcode::copy, {}, source);
        rounded_value(node, sources, FloatRole::sum);
    }
    return rounded_value(node, sources, FloatRole::inexact);
}

std::string Lowering::obstacle_to(const Call& call, const Cursor& definition) const {
    if (definition.kind() != CXCursor_FunctionDecl) return "is a block";
    const FunctionSyntax& syntax = functions_.find(definition);
    if (!syntax.obstacle.empty()) return syntax.obstacle;
    unsigned depth = 0;
    for (const Frame* frame = frame_; frame != nullptr; frame = frame->caller, ++depth) {
        if (frame->syntax == &syntax) return "is recursive";
    }
    if (definition.arguments().size() != call.arguments.size()) return "takes other arguments";
    if (depth > max_call_depth) return "is too many calls deep";
    return builder_.size() < max_instructions ? "" : "makes it too large";
}

std::optional<Lowering::Registers> Lowering::work_item_call(const Call& call) {
    const IntegerType type = integer_type_of(call.node.type).value_or(IntegerType());
    const auto ask = [&](ItemQuery query, Register dimension) {
        ir_.asks_indirectly |=
            is_about_range(query) && (frame_->caller != nullptr || call.name == "get_global_linear_id");
        return builder_.compute_at(place_of(call), Opcode::query, type, dimension, no_register,
                                   static_cast<uint64_t>(query));
    };
    for (const auto& [name, query] : item_queries) {
        if (name == call.name)
            return Registers{
                ask(query, call.arguments.empty() ? builder_.constant(0) : call.arguments[0].front())};
    }
    const bool global = call.name == "get_global_linear_id";
    if (!global && call.name != "get_local_linear_id") return std::nullopt;
    Register linear = builder_.constant(0);
    for (int d = 2; d >= 0; --d) {
        const Register dimension = builder_.constant(d);
        Register id = ask(global ? ItemQuery::global_id : ItemQuery::local_id, dimension);
        if (global) id = builder_.compute(Opcode::subtract, type, id, ask(ItemQuery::offset, dimension));
        const Register size = ask(global ? ItemQuery::global_size : ItemQuery::local_size, dimension);
        linear =
            builder_.compute(Opcode::add, type, builder_.compute(Opcode::multiply, type, linear, size), id);
    }
    return Registers{linear};
}

std::optional<Lowering::Registers> Lowering::integer_call(const Call& call) {
    const auto& x = call.arguments;
    const auto type = x.empty() ? std::nullopt : integer_type_of(call.argument(0).type);
    if (!type || !integer_type_of(call.node.type)) return std::nullopt;
    const auto is = [&](std::string_view name, size_t count) {
        return call.name == name && x.size() == count;
    };
    const auto apply = [&](Opcode op, const Registers& a, const Registers& b) {
        return lanewise(op, *type, a, b);
    };
    const Registers zero{builder_.constant(0)};
    if (is("min", 2)) return apply(Opcode::minimum, x[0], x[1]);
    if (is("max", 2)) return apply(Opcode::maximum, x[0], x[1]);
    if (is("clamp", 3))
        return apply(Opcode::minimum, apply(Opcode::maximum, x[0], apply(Opcode::if_at_most, x[1], x[2])),
                     x[2]);
    if (is("mul24", 2) || is("mad24", 3)) {
        const auto factor = [&](size_t i) {
            Registers lanes = x[i];
            for (Register& lane : lanes)
                lane = builder_.compute_at(place_of(call), Opcode::if_fits, {24, type->is_signed}, lane);
            return lanes;
        };
        const Registers first = factor(0);
        const Registers product = apply(Opcode::multiply, first, factor(1));
        return x.size() == 2 ? product : apply(Opcode::add, product, x[2]);
    }
    if (is("abs", 1))
        return type->is_signed ? apply(Opcode::maximum, x[0], apply(Opcode::subtract, zero, x[0])) : x[0];
    if (call.name.starts_with("convert_") && call.name.find("_sat") == std::string::npos) {
        return converted(x[0], call.argument(0).type, call.node.type);
    }
    if (is("any", 1) || is("all", 1)) {
        const Registers signs = apply(Opcode::less, x[0], zero);
        Register result = signs.front();
        for (const Register sign : signs)
            result =
                builder_.compute(call.name == "any" ? Opcode::bit_or : Opcode::bit_and, {}, result, sign);
        return Registers{result};
    }
    if (!is("select", 3) || call.node.type.is_vector()) return std::nullopt;
    const Registers result = fresh_registers(1);
    builder_.branch(
        x[2].front(), span_of(call.argument(2)), [&] { assign(result, x[1]); },
        [&] { assign(result, x[0]); });
    return result;
}

bool Lowering::group_call(const Call& call) {
    const std::string& name = call.name;
    if ((name == "barrier" || name == "work_group_barrier") && !call.arguments.empty()) {
        builder_.meet(place_of(call), Meeting::barrier, call.arguments[0].front());
    } else if (name == "wait_group_events") {
        builder_.meet(place_of(call), Meeting::wait_for_copies);
    } else if (name.starts_with("work_group_")) {
        builder_.meet(place_of(call), Meeting::collective);
    } else if (!name.starts_with("get_") &&
               (name.find("_group") != std::string::npos || name.starts_with("__"))) {
        builder_.meet(place_of(call), Meeting::hidden);
    } else {
        return false;
    }
    return true;
}

std::optional<Register> Lowering::memory_call(const Call& call, const Registers& sources) {
    using Manner = AccessSite::Manner;
    const std::string_view name = call.name;
    const size_t count = call.arguments.size();
    if (name == "printf" || name == "prefetch" || name.starts_with("get_image_"))
        return builder_.unknown(sources);
    if (count == 0) return std::nullopt;
    const bool first_is_address = call.argument(0).is_address();
    const bool last_is_address = call.argument(count - 1).is_address();
    if ((name.starts_with("vload") || name.starts_with("vstore")) && last_is_address && count >= 2)
        return vector_transfer(call);
    if ((name.starts_with("atomic_") || name.starts_with("atom_")) && first_is_address) {
        const bool compares =
            name.find("cmpxchg") != std::string::npos || name.find("compare") != std::string::npos;
        for (size_t i = 1; i < count; ++i) let_escape(call.arguments[i], call.argument(i).type);
        return touch(call, 0, kind_of_atomic(name), compares ? Manner::compare_exchange : Manner::atomic,
                     builder_.constant(0), count > 1 && !compares ? sources[1] : no_register);
    }
    if (name == "async_work_group_copy" || name == "async_work_group_strided_copy") {
        group_copy(call);
        return builder_.opaque();
    }
    if (last_is_address && std::ranges::count(second_result_functions, name) > 0) {
        const Register result =
            builder_.floating(FloatRole::inexact, {sources.begin(), sources.end() - 1}, span_of(call.node));
        touch(call, count - 1, AccessSite::Kind::write, Manner::plain, builder_.constant(0), result);
        return result;
    }
    if ((name.starts_with("read_image") || name.starts_with("write_image")) && count >= 2)
        return image_call(call);
    return std::nullopt;
}

Register Lowering::vector_transfer(const Call& call) {
    const size_t pointer = call.arguments.size() - 1;
    const size_t digits = std::min(call.name.find_first_of("123468"), call.name.size());
    const int lanes = std::max(std::atoi(call.name.c_str() + digits), 1);
    const int stride = lanes == 3 && call.name.find("a_half") != std::string::npos ? 4 : lanes;
    const Register first = builder_.compute(Opcode::multiply, {offset_type_.bits, false},
                                            call.arguments[pointer - 1].front(), builder_.constant(stride));
    const bool loads = call.name.starts_with("vload");
    return touch(call, pointer, loads ? AccessSite::Kind::read : AccessSite::Kind::write,
                 AccessSite::Manner::plain, first, loads ? no_register : builder_.merged(call.arguments[0]),
                 lanes);
}

// It is written as the loop that one work-item would need for the whole copy.
void Lowering::group_copy(const Call& call) {
    const IntegerType size_type{offset_type_.bits, false};
    builder_.meet(place_of(call), Meeting::copy, builder_.constant(0));
    const Register done = builder_.fresh();
    builder_.copy(done, builder_.constant(0));
    const auto transfer = [&](size_t side, AccessSite::Kind kind, Register value) {
        const bool strided =
            call.arguments.size() == 5 && pointee_space(call.argument(side).type) == ClangSpace::global;
        const Register element =
            strided ? builder_.compute(Opcode::multiply, size_type, done, call.arguments[3].front()) : done;
        return touch(call, side, kind, AccessSite::Manner::group_copy, element, value);
    };
    builder_.loop([&] { return builder_.compute(Opcode::less, size_type, done, call.arguments[2].front()); },
                  span_of(call.argument(2)),
                  [&] {
                      transfer(0, AccessSite::Kind::write, transfer(1, AccessSite::Kind::read, no_register));
                      builder_.copy(done,
                                    builder_.compute(Opcode::add, size_type, done, builder_.constant(1)));
                  });
}

Register Lowering::image_call(const Call& call) {
    const bool has_sampler = call.argument(1).type.kind() == CXType_OCLSampler && call.arguments.size() > 2;
    const size_t coordinates = has_sampler ? 2 : 1;
    ImageCall image{call.name};
    image.channels = call.name.ends_with("imageui")  ? ChannelClass::unsigned_integer
                     : call.name.ends_with("imagei") ? ChannelClass::signed_integer
                                                     : ChannelClass::floating;
    image.span = unit_.name_span(call.node.cursor);
    image.integer_coordinates = integer_type_of(call.argument(coordinates).type).has_value();
    Register address = call.arguments[0].front();
    for (size_t axis = 0; axis < std::min<size_t>(call.arguments[coordinates].size(), 3); ++axis)
        address = builder_.compute(Opcode::pixel, {}, address, call.arguments[coordinates][axis], axis);
    const bool reads = call.name.starts_with("read");
    const Register operand = !reads        ? builder_.merged(call.arguments.back())
                             : has_sampler ? call.arguments[1].front()
                                           : no_register;
    return builder_.access({image.span, reads ? AccessSite::Kind::read : AccessSite::Kind::write, 0, image},
                           address, operand);
}

Register Lowering::touch(const Call& call, size_t argument, AccessSite::Kind kind, AccessSite::Manner manner,
                         Register element, Register operand, uint64_t count) {
    const ClangType type = call.argument(argument).type.inner();
    return builder_.access(
        {span_of(call.node), kind, type.size() * count, std::nullopt, manner, type.alignment()},
        advance(call.arguments[argument].front(), element, type.size()), operand);
}

}  // namespace clpipe::reflection
