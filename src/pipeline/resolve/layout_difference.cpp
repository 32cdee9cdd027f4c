#include "pipeline/resolve/layout_difference.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace clpipe {
namespace {

std::vector<std::string> layout_rows(const std::string& heading, const TypeInfo& type) {
    std::vector<std::string> rows{heading, "offset  bytes"};
    uint64_t end = 0;
    const auto pad_to = [&](uint64_t offset) {
        if (offset > end) rows.push_back(fmt::format("{:6}  {:5}  (padding)", end, offset - end));
    };
    for (const Field& field : type.fields) {
        pad_to(field.offset);
        rows.push_back(
            fmt::format("{:6}  {:5}  {}: {}", field.offset, field.type->size, field.name, field.type->name));
        end = std::max(end, field.offset + field.type->size);
    }
    pad_to(type.size);
    rows.push_back(fmt::format("{:6}  {:5}  in all", "", type.size));
    return rows;
}

std::string side_by_side(std::vector<std::string> left, std::vector<std::string> right) {
    size_t width = 0;
    for (const std::string& row : left) width = std::max(width, row.size());
    const size_t rows = std::max(left.size(), right.size());
    left.resize(rows);
    right.resize(rows);
    std::string table;
    for (size_t i = 0; i < rows; ++i) {
        table += fmt::format("\n  {:{}}  |{}{}", left[i], width, right[i].empty() ? "" : "  ", right[i]);
    }
    return table;
}

/// What differs first, where the pipeline says it, and what to do.
struct FirstDifference {
    std::string what;
    Span span;
    std::string fix;
};

FirstDifference field_difference(const Field& ours, const Field& theirs, bool packed) {
    if (ours.name != theirs.name) {
        return {fmt::format("it has '{}' where the kernel has '{}'", ours.name, theirs.name), ours.span,
                "list the kernel's fields in the kernel's order"};
    }
    if (!same_type(*ours.type, *theirs.type)) {
        if (ours.type->name == theirs.type->name) {
            return {fmt::format("'{}' is a {}, which differs too", ours.name, ours.type->name), ours.span,
                    "make the inner struct agree"};
        }
        return {fmt::format("'{}' is {} here and {} there", ours.name, ours.type->name, theirs.type->name),
                ours.span, fmt::format("declare it as {}", theirs.type->name)};
    }
    return {fmt::format("'{}' is at offset {} here and {} there", ours.name, ours.offset, theirs.offset),
            ours.span,
            packed ? "declare it with `packed: true`" : "give both sides the same packing and alignment"};
}

FirstDifference first_difference(const TypeInfo& ours, const TypeInfo& theirs) {
    const size_t shared = std::min(ours.fields.size(), theirs.fields.size());
    for (size_t i = 0; i < shared; ++i) {
        const Field& a = ours.fields[i];
        const Field& b = theirs.fields[i];
        if (a.name != b.name || a.offset != b.offset || !same_type(*a.type, *b.type)) {
            return field_difference(a, b, theirs.packed && !ours.packed);
        }
    }
    if (ours.fields.size() > shared) {
        return {fmt::format("the kernel has no field '{}'", ours.fields[shared].name),
                ours.fields[shared].span, "remove that field"};
    }
    if (theirs.fields.size() > shared) {
        const Field& missing = theirs.fields[shared];
        return {fmt::format("it lacks the field '{}'", missing.name), ours.span,
                fmt::format("add `{}: {}`", missing.name, missing.type->name)};
    }
    return {fmt::format("it is {} bytes here and {} there", ours.size, theirs.size), ours.span,
            theirs.packed && !ours.packed
                ? "declare it with `packed: true`"
                : fmt::format("give it the kernel's alignment of {}", theirs.alignment)};
}

}  // namespace

Diagnostic layout_difference(const TypeInfo& ours, const TypeInfo& kernels) {
    const FirstDifference first = first_difference(ours, kernels);
    return error("struct-layout", first.span,
                 fmt::format("struct {} differs from the kernel's: {}", ours.name, first.what))
        .note("the two layouts are" + side_by_side(layout_rows(ours.name + " in the pipeline", ours),
                                                   layout_rows(kernels.name + " in the kernel", kernels)))
        .note("the kernel defines it here", kernels.span)
        .help(first.fix + ", or drop the declaration and use the kernel's type by its name");
}

}  // namespace clpipe
