#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "base/words.hpp"
#include "data/source.hpp"
#include "frontend/reflect.hpp"
#include "pipeline/resolve/resolver.hpp"

namespace clpipe {
namespace {

std::string real_literal(double number, const Value& value) {
    if (std::isnan(number)) return "NAN";
    if (std::isinf(number)) return number > 0 ? "INFINITY" : "(-INFINITY)";
    std::string digits = to_string(value);
    // Without a point, 2.0 would divide as an integer.
    if (digits.find_first_of(".e") == std::string::npos) digits += ".0";
    if (value.scalar == Scalar::f32) digits += "f";
    return std::signbit(number) ? "(" + digits + ")" : digits;
}

/// `value` as OpenCL C reads it.
std::string c_literal(const Value& value, const Span& span) {
    if (const auto* text = std::get_if<Text>(&value.data)) return text->text;
    if (const auto* real = std::get_if<double>(&value.data)) return real_literal(*real, value);
    if (const Composite* list = value.parts()) {
        std::string items;
        for (const Value& item : list->items) items += (items.empty() ? "" : ", ") + c_literal(item, span);
        const bool is_vector = list->type && list->type->is_numeric();
        return is_vector ? fmt::format("(({})({}))", list->type->name, items) : "{" + items + "}";
    }
    const Int number = to_integer(value, span);
    if (number == min_int) return "(-9223372036854775807L - 1)";
    if (number < 0) return "(" + to_string(number) + ")";
    return to_string(number) + (number > -(min_int + 1) ? "UL" : "");
}

Define resolve_define(const DefineDecl& define, Resolver& resolver) {
    if (const auto* text = std::get_if<Template>(&define.value))
        return {define.name, resolver.constant_text(*text).text};
    const Expr& expr = std::get<Expr>(define.value);
    if (expr && expr->kind == ExprNode::Kind::name && builtin_type(expr->name) &&
        resolver.symbol(expr->name) == nullptr) {
        fail(error("unknown-name", expr->span,
                   fmt::format("a define is an expression, and '{}' is a type", expr->name))
                 .help(fmt::format("write `{}: {{text: {}}}`", define.name.text, expr->name)));
    }
    const Value value = resolver.constant(expr);
    const auto* text = std::get_if<Text>(&value.data);
    constexpr auto truth_words = std::to_array<std::string_view>({"yes", "no", "on", "off"});
    if (text != nullptr && std::ranges::count(truth_words, lower_case(text->text)) > 0) {
        resolver.warn(warning("define-word", expr->span,
                              fmt::format("{0} is defined as the word `{1}`, which `#if {0}` reads as 0",
                                          define.name.text, text->text))
                          .help("write true or false; if the kernel does know that word, use {text: ...}"));
    }
    return {define.name, c_literal(value, expr->span)};
}

LocatedPath resolve_path(const Template& path, Resolver& resolver) {
    return {input_path(resolver.constant_text(path), resolver.document.path.parent_path()), path.span};
}

Name resolve_optional_text(const std::optional<Template>& text, Resolver& resolver) {
    return text ? Name{resolver.constant_text(*text).text, text->span} : Name{};
}

/// With the structs inside it, unless `structs` has their names.
void add_struct(const Type& type, std::vector<Type>& structs) {
    if (type->kind == TypeInfo::Kind::array) return add_struct(type->element, structs);
    if (type->kind != TypeInfo::Kind::record || type->is_union ||
        std::ranges::count(structs, type->name, &TypeInfo::name) > 0)
        return;
    structs.push_back(type);
    for (const Field& field : type->fields) add_struct(field.type, structs);
}

StructsHeader header_of_declared_structs(const ProgramDecl& program, Resolver& resolver) {
    std::vector<Type> structs;
    structs.reserve(resolver.document.structs.size());
    for (uint32_t i = 0; i < resolver.document.structs.size(); ++i)
        structs.push_back(resolver.declared_struct(i, program.span));
    for (const Type& type : resolver.given.inferred_types()) add_struct(type, structs);
    return structs_header(structs, program.is_host);
}

/// A kernel sees the declared structs only through their header.
void require_structs_header(const ProgramInfo& info, const Resolver& resolver) {
    if (info.declarations_intact) return;
    std::vector<Name> structs;
    for (const StructDecl& declared : resolver.document.structs) structs.push_back(declared.name);
    for (const Type& type : resolver.given.inferred_types()) structs.push_back({type->name, type->span});
    for (const Diagnostic& problem : info.errors) {
        for (const Name& declared : structs) {
            if (info.types.contains(declared.text)) continue;
            if (problem.message != "unknown type name '" + declared.text + "'") continue;
            fail(error("compile-error", problem.span, problem.message)
                     .note("the pipeline declares it here", declared.span)
                     .help("add #include \"clpipe/structs.h\" at the top of the source"));
        }
    }
}

}  // namespace

Program resolve_program(const ProgramDecl& declaration, Resolver& resolver) {
    if (declaration.broken) throw AlreadyReported();
    ProgramRecipe recipe{
        .span = declaration.span, .code = declaration.code, .folder = resolver.document.path.parent_path()};
    for (const Template& source : declaration.sources) recipe.files.push_back(resolve_path(source, resolver));
    for (const Template& folder : declaration.includes)
        recipe.includes.push_back(resolve_path(folder, resolver));
    bool has_defines = true;
    for (const DefineDecl& define : declaration.defines) {
        has_defines &= resolver.diagnostics.attempt([&] {
            if (!define.condition || resolver.constant_condition(define.condition))
                recipe.defines.push_back(resolve_define(define, resolver));
        });
    }
    if (!has_defines) throw AlreadyReported();
    recipe.standard = resolve_optional_text(declaration.standard, resolver);
    recipe.options = resolve_optional_text(declaration.options, resolver);
    recipe.structs_header = [&] { return header_of_declared_structs(declaration, resolver); };
    recipe.is_host = declaration.is_host;

    Program program{.label = "inline code", .source = assemble_source(recipe)};
    if (!recipe.files.empty()) program.label = recipe.files.back().path.filename().string();
    if (declaration.name) program.label = declaration.name->text;
    program.info = reflect(program.source, resolver.device());
    program.device = resolver.current_device;
    require_structs_header(*program.info, resolver);
    return program;
}

void Resolver::add_kernels(uint32_t declaration, uint32_t program) {
    auto& by_name = kernels_[current_device];
    for (const KernelInfo& kernel : pipeline.programs[program].info->kernels) {
        by_name[kernel.name].push_back({program, &kernel});
        if (const auto& prefix = document.programs[declaration].name)
            by_name[prefix->text + "." + kernel.name].push_back({program, &kernel});
    }
    if (std::ranges::count(readings_[declaration], program) == 0) readings_[declaration].push_back(program);
}

/// Another device may define other macros, and so see other kernels and layouts.
void Resolver::read_programs_again() {
    for (uint32_t i = 0; i < document.programs.size(); ++i) {
        if (!pipeline.programs[i].info) continue;
        if (document.programs[i].is_host) {
            add_kernels(i, i);
            continue;
        }
        pipeline.programs.push_back(resolve_program(document.programs[i], *this));
        pipeline.programs.back().allow = pipeline.allow;
        add_kernels(i, static_cast<uint32_t>(pipeline.programs.size() - 1));
    }
}

KernelId Resolver::launched_kernel(const Name& name) {
    if (!kernels_.contains(current_device)) read_programs_again();
    const auto& by_name = kernels_[current_device];
    const auto found = by_name.find(name.text);
    std::vector<Kernel> matches = found != by_name.end() ? found->second : std::vector<Kernel>();
    // A helper in a host source may share a kernel's name.
    const auto is_helper = [](const Kernel& each) { return each.info->host && each.info->host->obstacle; };
    if (!matches.empty() && std::ranges::all_of(matches, is_helper)) {
        blame_broken_programs();
        Diagnostic obstacle = *matches[0].info->host->obstacle;
        const Span definition = std::exchange(obstacle.span, name.span);
        fail(obstacle.note("it is defined here", definition));
    }
    std::erase_if(matches, is_helper);
    const bool has_host = std::ranges::any_of(document.programs, &ProgramDecl::is_host);
    const char* const noun = has_host ? "kernel or host function" : "kernel";
    if (matches.size() == 1) {
        const auto [entry, is_new] =
            kernel_ids_.try_emplace({matches[0].program, matches[0].info}, pipeline.kernels.size());
        if (is_new) pipeline.kernels.push_back(matches[0]);
        return entry->second;
    }
    if (matches.empty()) {
        blame_broken_programs();
        std::vector<std::string> candidates;
        const auto has_dot = [](const std::string& text) { return text.find('.') != std::string::npos; };
        for (auto each = by_name.begin(); each != by_name.end() && suggests(); ++each) {
            if (has_dot(name.text) || !has_dot(each->first)) candidates.push_back(each->first);
        }
        Diagnostic unknown =
            error("unknown-kernel", name.span, fmt::format("there is no {} '{}'", noun, name.text));
        fail(by_name.empty() ? unknown.help("list its source under `kernels`, and declare it `kernel void`")
                             : unknown.suggest(name.text, candidates));
    }
    Diagnostic ambiguous = error("ambiguous-kernel", name.span,
                                 fmt::format("{} sources have a {} '{}'", matches.size(), noun, name.text));
    for (const Kernel& match : matches)
        ambiguous.note("one is in this entry", pipeline.programs[match.program].source.span);
    fail(ambiguous.help(
        fmt::format("give each entry of `kernels`{} a `name` of its own, and write `run: NAME.{}`",
                    has_host ? " and `host`" : "", matches[0].info->name)));
}

void report_broken_program(const Program& program, Diagnostics& diagnostics) {
    for (const Diagnostic& problem : program.info->errors) diagnostics.add(problem);
}

}  // namespace clpipe
