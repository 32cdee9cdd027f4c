#include "data/forms/lists.hpp"

#include <fmt/core.h>

#include <numeric>

#include "base/words.hpp"
#include "formats/convert/conversion.hpp"
#include "formats/convert/elements.hpp"
#include "types/convert.hpp"

namespace clpipe {
namespace {

using Items = std::vector<Listed>;

Listed listed_item(Listed list, size_t index) {
    const Value* item = &list.value->parts()->items[index];
    const bool has_nodes = list.source->kind == ExprNode::Kind::list &&
                           list.source->operands.size() == list.value->parts()->items.size();
    return {item, has_nodes ? list.source->operands[index].get() : list.source};
}

/// The lengths of the list, of its first item, of that one's first item, and so on.
Shape nesting_of(const Value& list) {
    Shape shape;
    for (const Value* first = &list; first != nullptr && is_list(*first);) {
        const std::vector<Value>& items = first->parts()->items;
        shape.push_back(items.size());
        first = items.empty() ? nullptr : items.data();
    }
    return shape;
}

bool starts_with_number(const Value& value) {
    if (!is_list(value)) return value.parts() == nullptr;
    return !value.parts()->items.empty() && starts_with_number(value.parts()->items[0]);
}

void add_items(Listed list, std::span<const uint64_t> shape, Items& items) {
    if (shape.empty()) return items.push_back(list);
    const uint64_t count = is_list(*list.value) ? list.value->parts()->items.size() : 1;
    if (count != shape[0] || !is_list(*list.value)) {
        fail(
            error("wrong-count", list.source->span,
                  fmt::format("this row has {}, but the first row has {}", counted(count, "value"), shape[0]))
                .help("make every row a list of the same length"));
    }
    for (size_t i = 0; i < count; ++i) add_items(listed_item(list, i), shape.subspan(1), items);
}

/// What lies `shape.size()` levels down in `list`.
Items items_of(Listed list, const Shape& shape) {
    Items items;
    add_items(list, shape, items);
    return items;
}

bool are_numbers(const Items& items) {
    return std::all_of(items.begin(), items.end(),
                       [](Listed item) { return item.value->parts() == nullptr; });
}

/// Stores `items` as consecutive `parts` of consecutive elements, starting over when they run out.
HostArray store_items(const Items& items, const std::vector<Member>& parts, uint64_t count,
                      const DataTarget& target) {
    HostArray array = HostArray::allocate({target.layout.type, {count}});
    for (uint64_t i = 0; i < count * parts.size(); ++i) {
        const Listed& item = items[i % items.size()];
        const Member& part = parts[i % parts.size()];
        const uint64_t element = i / parts.size();
        if (!item.value->known()) continue;
        try {
            store(*item.value, *part.type, array.element(element) + part.offset, item.source->span);
        } catch (const Failure& failure) {
            if (element >= target.layout.count()) throw;
            fail_at(element_name(target, element, part.path), failure);
        }
    }
    return array;
}

[[noreturn]] void fail_with_counts(const Items& items, const DataTarget& target, const Span& span) {
    const Type& type = target.layout.type;
    const bool are_lanes = are_numbers(items);
    const uint64_t needed = saturating_multiply(target.layout.count(), are_lanes ? leaf_count(*type) : 1);
    Diagnostic problem =
        error("wrong-count", span,
              fmt::format("this list has {}, but '{}' is {} and takes {}", counted(items.size(), "value"),
                          target.name, to_string(target.layout), needed));
    if (are_lanes && type->kind == TypeInfo::Kind::vector && items.size() == type->count) {
        fail(problem.help(fmt::format("for the same vector in every element, write {}(...)", type->name)));
    }
    fail(problem.help("list every value, or repeat a pattern with {repeat: [...]}"));
}

}  // namespace

bool is_list(const Value& value) {
    const Composite* parts = value.parts();
    return parts != nullptr && parts->names.empty() &&
           (!parts->type || parts->type->kind == TypeInfo::Kind::array);
}

HostArray listed_elements(Listed list, const DataTarget& target) {
    const Type& type = target.layout.type;
    const uint64_t count = target.layout.count();
    const uint64_t lanes = leaf_count(*type);
    const Shape nesting = nesting_of(*list.value);
    const Span& span = list.source->span;
    const auto check_nesting = [&](const Shape& shape, const Shape& element_axes) {
        check_shape(shape, element_axes, target, {}, "this list has the shape " + to_string(nesting), span);
    };
    // The deepest level that has one item for each element. For a single element that may be the list itself.
    Shape outer = nesting;
    while (lanes > 1 && !outer.empty() && element_count(outer) != count) outer.pop_back();
    const bool has_numbers = starts_with_number(*list.value);
    if (element_count(outer) == count && (!outer.empty() || has_numbers)) {
        const Items elements = items_of(list, outer);
        if (lanes == 1 || !are_numbers(elements)) {
            check_nesting(outer, {});
            return store_items(elements, {{type, 0, ""}}, count, target);
        }
    }
    // The fields of a struct differ in length, so the lists inside its elements are not rows.
    Shape rows = nesting;
    if (has_numbers && type->kind == TypeInfo::Kind::record && rows.size() > 1) {
        rows.resize(std::clamp<size_t>(target.layout.shape.size(), 1, rows.size() - 1));
    }
    const Items items = items_of(list, rows);
    if (!are_numbers(items) || items.size() != saturating_multiply(count, lanes))
        fail_with_counts(items, target, span);
    check_nesting(nesting, {lanes});
    return store_items(items, leaves_of(type), count, target);
}

HostArray listed_pattern(Listed list, const DataTarget& target) {
    const Type& type = target.layout.type;
    const uint64_t lanes = leaf_count(*type);
    const Shape nesting = nesting_of(*list.value);
    const Items items = items_of(list, lanes == 1 || nesting.empty() ? nesting : Shape{nesting[0]});
    if (items.empty()) {
        fail(error("wrong-count", list.source->span, "the pattern has 0 values").help("list at least one"));
    }
    if (!are_numbers(items)) return store_items(items, {{type, 0, ""}}, items.size(), target);
    return store_items(items, leaves_of(type), std::lcm(items.size(), lanes) / lanes, target);
}

}  // namespace clpipe
