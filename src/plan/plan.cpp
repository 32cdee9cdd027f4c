#include "plan/plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/arithmetic.hpp"
#include "base/words.hpp"

namespace clpipe {
namespace {

/// Each struct once, in the order of first use.
struct StructList {
    void add(const Type& type) {
        if (!type) return;
        if (type->kind == TypeInfo::Kind::array) return add(type->element);
        if (type->kind != TypeInfo::Kind::record) return;
        std::vector<Type>& namesakes = by_name[type->name];
        if (std::ranges::any_of(namesakes, [&](const Type& each) { return same_type(*each, *type); })) return;
        namesakes.push_back(type);
        all.push_back(type);
        for (const Field& field : type->fields) add(field.type);
    }

    std::vector<Type> all;
    std::map<std::string, std::vector<Type>> by_name;
};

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
        if (!resource.over) bytes = saturating_add(bytes, resource.layout.bytes());
    return bytes;
}

std::vector<Type> Plan::structs() const {
    StructList found;
    for (const Type& declared : pipeline.structs) found.add(declared);
    for (const Resource& resource : pipeline.resources) found.add(resource.layout.type);
    for (const Kernel& kernel : pipeline.kernels) {
        for (const Parameter& parameter : kernel.info->parameters) found.add(parameter.type);
    }
    return found.all;
}

std::string held_text(const Resource& resource, Range bytes) {
    if (bytes.size() == resource.layout.bytes()) return resource.name.text;
    const uint64_t element = resource.layout.type->size;
    return fmt::format("{}[{}:{}]", resource.name.text, bytes.begin / element, bytes.end / element);
}

std::string frequency_text(const PlanNode& node) {
    if (!node.certain)
        return node.is_loop ? "passes known only in a run" : "how often is known only in a run";
    if (node.is_loop) return counted(node.count, "pass");
    if (node.count == 1) return "";
    return node.count == 0 ? "never" : fmt::format("{} times", node.count);
}

}  // namespace clpipe
