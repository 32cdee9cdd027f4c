#include "commands/init/guesses.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "base/words.hpp"

namespace clpipe {
namespace {

/// "numRows" and "num_rows2" give "num" and "rows".
std::vector<std::string> words_in_name(std::string_view name) {
    std::vector<std::string> words(1);
    for (size_t i = 0; i < name.size(); ++i) {
        const auto c = static_cast<unsigned char>(name[i]);
        const bool after_lower = i > 0 && std::islower(static_cast<unsigned char>(name[i - 1])) != 0;
        if (std::isalpha(c) == 0 || (std::isupper(c) != 0 && after_lower)) words.emplace_back();
        if (std::isalpha(c) != 0) words.back() += static_cast<char>(std::tolower(c));
    }
    return words;
}

bool name_has_word(std::string_view name, std::string_view wanted) {
    const std::vector<std::string> words = words_in_name(name);
    const std::vector<std::string_view> list = split(wanted, ' ');
    return std::find_first_of(words.begin(), words.end(), list.begin(), list.end()) != words.end();
}

/// From the kernel's name to the next kernel's, without line comments.
std::string text_of_kernel(const KernelInfo& kernel, const ProgramInfo& program) {
    if (!kernel.span) return "";
    size_t end = kernel.span.file->text().size();
    for (const KernelInfo& other : program.kernels) {
        if (other.span.file == kernel.span.file && other.span.offset > kernel.span.offset)
            end = std::min<size_t>(end, other.span.offset);
    }
    std::string text;
    for (const std::string_view line : split(
             std::string_view(kernel.span.file->text()).substr(kernel.span.offset, end - kernel.span.offset),
             '\n')) {
        text += line.substr(0, line.find("//"));
    }
    return text;
}

/// One more than the highest axis in calls such as `get_global_id(1)`; 0 when there is no such call.
unsigned axes_named_in(std::string text) {
    std::erase_if(text, [](unsigned char c) { return std::isspace(c) != 0; });
    for (unsigned axis = 3; axis-- > 0;) {
        for (const char* function : {"get_global_id", "get_local_id", "get_group_id"}) {
            if (text.find(fmt::format("{}({}", function, axis)) != std::string::npos) return axis + 1;
        }
    }
    return 0;
}

}  // namespace

Amount guess_integer(std::string_view name, Scalar scalar) {
    if (name_has_word(name, "offset off start first begin base index idx lo shift level phase pass"))
        return {0};
    if (name_has_word(name, "iterations iteration iters iter steps passes bounces")) return {10};
    if (name_has_word(name, "radius filter mask window tile block halo channels taps")) return {3};
    const bool is_size = name_has_word(
        name,
        "n m k w h count size len length num total elements items end last width height depth rows cols "
        "columns nrows ncols nx ny nz dim dims pitch ld lda ldb ldc side bins");
    if (is_size) return size_of(scalar) > 1 ? Amount{1, 1} : Amount{16};
    return {name_has_word(name, "stride step inc incx incy") ? 1U : 2U};
}

std::string guess_value(std::string_view name, const TypeInfo& type) {
    if (type.element) return guess_value(name, *type.element);
    if (type.is_union || type.kind == TypeInfo::Kind::unshareable) return "0";
    if (type.kind == TypeInfo::Kind::record) {
        std::vector<std::string> fields;
        for (const Field& field : type.fields)
            fields.push_back(field.name + ": " + guess_value(field.name, *field.type));
        return fmt::format("{{{}}}", fmt::join(fields, ", "));
    }
    if (!is_floating(type.scalar)) return guess_integer(name, type.scalar).text();
    return name_has_word(name, "dt delta step eps epsilon tolerance softening rate") ? "0.01" : "0.5";
}

std::string guess_data(const Type& type, uint64_t n, unsigned& next_seed) {
    if (type->element) return guess_data(type->element, n, next_seed);
    if (type->is_union || type->kind == TypeInfo::Kind::unshareable) return "0";
    if (type->kind == TypeInfo::Kind::record) {
        std::vector<std::string> fields;
        for (const Field& field : type->fields)
            fields.push_back(field.name + ": " + guess_data(field.type, n, next_seed));
        return fmt::format("{{fields: {{{}}}}}", fmt::join(fields, ", "));
    }
    const std::string bounds =
        is_floating(type->scalar) ? "0, 1" : fmt::format("1, {}", std::min<uint64_t>(n, 100));
    return fmt::format("{{random: [{}], seed: {}}}", bounds, next_seed++);
}

unsigned guess_dimensions(const KernelInfo& kernel, const ProgramInfo& program) {
    unsigned dimensions = axes_named_in(text_of_kernel(kernel, program));
    // It may find its place through a macro or a function above the kernels.
    if (const Span& first = program.kernels.front().span; dimensions == 0 && first)
        dimensions = axes_named_in(first.file->text().substr(0, first.offset));
    for (unsigned axis = 0; kernel.required_group && axis < 3; ++axis) {
        if ((*kernel.required_group)[axis] > 1) dimensions = std::max(dimensions, axis + 1);
    }
    return std::max(dimensions, 1U);
}

}  // namespace clpipe
