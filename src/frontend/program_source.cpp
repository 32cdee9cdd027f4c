#include "frontend/program_source.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/words.hpp"
#include "frontend/source/inliner.hpp"
#include "frontend/source/options.hpp"

namespace clpipe {
namespace {

using namespace reflection;

void check_macro_name(const Name& name) {
    const std::string_view word = leading_word(name.text);
    const std::string_view rest = std::string_view(name.text).substr(word.size());
    const bool has_parameters = rest.starts_with('(') && rest.find_first_of(")\n") == rest.size() - 1;
    if (!word.empty() && word[0] > '9' && (rest.empty() || has_parameters)) return;
    fail(error("bad-define", name.span, fmt::format("'{}' cannot be the name of a macro", name.text))
             .help("use letters, digits and underscores, as in TILE_SIZE or SQUARE(x)"));
}

/// The text goes on one line, so that no part of it can become code or a directive of its own.
Origin origin_of(const Define& define) {
    check_macro_name(define.name);
    const Outline body = outline_of("= " + define.text);
    if (body.open_comment || !body.directives.empty()) {
        fail(error("bad-define", define.name.span,
                   fmt::format("the text of '{}' holds {}", define.name.text,
                               body.open_comment ? "a comment that never ends" : "a preprocessor line"))
                 .help("give only what would follow the name in a #define"));
    }
    const std::string line = fmt::format("#define {} {}", define.name.text, trimmed(body.code.substr(1)));
    return {"define." + std::string(leading_word(define.name.text)),
            std::make_shared<SourceFile>(define.name.text, line), define.name.span};
}

Origin origin_of(const InlineCode& code, bool numbered_as_written) {
    const uint32_t first_line = numbered_as_written && code.span ? code.span.line() : 1;
    return {"code", std::make_shared<SourceFile>("code", code.text, first_line), code.span, code.keeps_lines};
}

ProgramSource join_sources(const ProgramRecipe& recipe, bool numbered_as_written) {
    Inliner inliner(recipe);
    for (const Define& define : recipe.defines) inliner.add_text(origin_of(define));
    for (const LocatedPath& file : recipe.files) inliner.add_file(file);
    if (recipe.code) inliner.add_text(origin_of(*recipe.code, numbered_as_written));

    ProgramSource source;
    source.text = inliner.text();
    source.language_version = language_version_of(recipe.standard);
    // Drivers differ in their default version, so it is always given.
    source.options = fmt::format("-cl-std=CL{}.{}{}", source.language_version / 100,
                                 source.language_version / 10 % 10, recipe.options.text);
    source.span = recipe.span;
    source.standard_span = recipe.standard.span;
    source.cacheable = inliner.is_whole_input() && !options_change_text(recipe.options);
    source.map = std::make_shared<SourceMap>(inliner.map());
    if (inliner.incomplete()) {
        for (const Path& folder : inliner.search_folders())
            source.options += " -I " + as_option(folder.string());
    }
    return source;
}

Span span_of_word(const SourcePtr& file, uint32_t line, uint32_t column) {
    const uint32_t offset = file->offset_of(line, column);
    return {file, offset, word_length(file->text(), offset)};
}

const TypeInfo& without_extents(const TypeInfo& type) {
    return type.kind == TypeInfo::Kind::array ? without_extents(*type.element) : type;
}

std::string field_declaration(const Field& field) {
    std::string text = without_extents(*field.type).name + " " + field.name;
    for (const TypeInfo* type = field.type.get(); type->kind == TypeInfo::Kind::array;
         type = type->element.get()) {
        text += fmt::format("[{}]", type->count);
    }
    return text;
}

std::string layout_attributes(const TypeInfo& type) {
    uint64_t natural = 1;
    for (const Field& field : type.fields)
        natural = std::max(natural, type.packed ? 1 : field.type->alignment);
    std::string text = type.packed ? "__attribute__((packed)) " : "";
    if (type.alignment > natural) text += fmt::format("__attribute__((aligned({}))) ", type.alignment);
    return text;
}

void add_line(StructsHeader& header, const std::string& line, const Span& made_from) {
    header.text += line + "\n";
    header.made_from.push_back(made_from);
}

/// Adds `type` after the structs that it contains, and takes each off `pending`.
void add_definition(const TypeInfo& type, std::set<std::string>& pending, StructsHeader& header) {
    if (pending.erase(type.name) == 0) return;
    for (const Field& field : type.fields) add_definition(without_extents(*field.type), pending, header);
    add_line(header, fmt::format("typedef struct {}{} {{", layout_attributes(type), type.name), type.span);
    for (const Field& field : type.fields)
        add_line(header, fmt::format("    {};", field_declaration(field)), field.span);
    add_line(header, fmt::format("}} {};", type.name), type.span);
}

}  // namespace

Span ProgramSource::locate(std::string_view file, uint32_t line, uint32_t column) const {
    if (!map) return span;
    const Path path(file);
    std::error_code ignored;
    if (!cacheable && path.is_absolute() && std::filesystem::is_regular_file(path, ignored)) {
        return span_of_word(std::make_shared<SourceFile>(path.string(), read_file(path, span, UINT32_MAX)),
                            line, column);
    }
    // Debug information puts the working directory in front of a label.
    if (const auto place = map->at_line(path.filename().string(), line, column)) return *place;
    if (file != "<kernel>" && file != "<source>" && path.filename() != "input.cl") return {};
    const Span word = span_of_word(std::make_shared<SourceFile>("", text), line, column);
    return map->at_offset(word.offset, word.length);
}

ProgramSource assemble_source(const ProgramRecipe& recipe) {
    const ProgramRecipe sorted = with_options_sorted(recipe);
    // Inline code counts from line 1 unless it can tell, so editing the rest of the file needs no new build.
    ProgramSource source = join_sources(sorted, false);
    if (sorted.code && source.text.find("__LINE__") != std::string::npos) return join_sources(sorted, true);
    return source;
}

StructsHeader structs_header(const std::vector<Type>& structs) {
    std::set<std::string> pending;
    for (const Type& type : structs) pending.insert(type->name);
    StructsHeader header;
    add_line(header, "#pragma once", {});
    for (const Type& type : structs) add_definition(*type, pending, header);
    return header;
}

}  // namespace clpipe
