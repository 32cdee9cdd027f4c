#include "plan/plan.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/arithmetic.hpp"

namespace clpipe {
namespace {

void collect_structs(const Type& type, std::vector<Type>& found) {
    if (!type) return;
    if (type->kind == TypeInfo::Kind::array) return collect_structs(type->element, found);
    const auto is_same = [&](const Type& each) {
        return each->name == type->name && same_type(*each, *type);
    };
    if (type->kind != TypeInfo::Kind::record || std::ranges::any_of(found, is_same)) return;
    found.push_back(type);
    for (const Field& field : type->fields) collect_structs(field.type, found);
}

}  // namespace

void Folded::add(const std::string& value) {
    constexpr size_t most_listed = 3;
    last_ = value;
    if (std::ranges::find(distinct_, value) != distinct_.end()) return;
    if (distinct_.size() < most_listed) {
        distinct_.push_back(value);
    } else {
        has_more_ = true;
    }
}

std::string Folded::text() const {
    return fmt::format("{}{}", fmt::join(distinct_, " | "), has_more_ ? " | ... | " + last_ : "");
}

uint64_t Plan::memory_bytes() const {
    uint64_t bytes = 0;
    for (const Resource& resource : pipeline.resources)
        bytes = saturating_add(bytes, resource.layout.bytes());
    return bytes;
}

std::vector<Type> Plan::structs() const {
    std::vector<Type> found;
    for (const Type& declared : pipeline.structs) collect_structs(declared, found);
    for (const Resource& resource : pipeline.resources) collect_structs(resource.layout.type, found);
    for (const Kernel& kernel : pipeline.kernels) {
        for (const Parameter& parameter : kernel.info->parameters) collect_structs(parameter.type, found);
    }
    return found;
}

std::string frequency_text(const PlanNode& node) {
    const bool is_loop = node.kind == "loop";
    if (!node.certain) return is_loop ? "passes known only in a run" : "how often is known only in a run";
    if (is_loop) return fmt::format("{} {}", node.count, node.count == 1 ? "pass" : "passes");
    if (node.count == 1) return "";
    return node.count == 0 ? "never" : fmt::format("{} times", node.count);
}

std::vector<Field> fields_with_padding(const TypeInfo& record) {
    std::vector<Field> fields;
    uint64_t end = 0;
    const auto pad_to = [&](uint64_t offset) {
        if (offset > end) fields.push_back({"", array_type(numeric_type(Scalar::u8), offset - end), end, {}});
    };
    for (const Field& field : record.fields) {
        pad_to(field.offset);
        fields.push_back(field);
        end = std::max(end, field.offset + field.type->size);
    }
    pad_to(record.size);
    return fields;
}

}  // namespace clpipe
