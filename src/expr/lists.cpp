#include "expr/lists.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/diagnostic.hpp"
#include "base/words.hpp"

namespace clpipe {
namespace {

bool fits_in_list(const Composite& parts, unsigned depth, uint64_t& values) {
    values += parts.items.size();
    if (values > max_list_values || depth > max_list_depth) return false;
    for (const Value& item : parts.items) {
        if (item.parts() != nullptr && !fits_in_list(*item.parts(), depth + 1, values)) return false;
    }
    return true;
}

const Composite& common_form(std::span<const Value> arguments, const Span& span) {
    const Composite* form = nullptr;
    for (const Value& argument : arguments) {
        const Composite* parts = argument.parts();
        if (parts == nullptr) continue;
        if (form != nullptr && form->items.size() != parts->items.size()) {
            fail(error("wrong-count", span,
                       fmt::format("one side has {}, but the other has {}",
                                   counted(form->items.size(), "value"), parts->items.size()))
                     .help("lists and vectors combine item by item, so give both the same length"));
        }
        if (form != nullptr && form->names != parts->names) {
            fail(error("wrong-type", span, "the two sides do not have the same fields")
                     .help("pick one field of each, as in a.mass + b.mass"));
        }
        form = parts;
    }
    return *form;
}

}  // namespace

Value make_list(Composite parts, const Span& span) {
    uint64_t values = 0;
    if (!fits_in_list(parts, 1, values)) {
        fail(error("expression-too-large", span,
                   fmt::format("this list is past the limit of {} values or {} levels", max_list_values,
                               max_list_depth))
                 .help("keep bulk data in a buffer"));
    }
    return Value::composite(std::move(parts));
}

Value map_items(std::span<const Value> arguments, const Span& span, const ItemOperation& operation) {
    const Composite& form = common_form(arguments, span);
    Composite result{nullptr, {}, form.names};
    result.items.reserve(form.items.size());
    std::vector<Value> items(arguments.begin(), arguments.end());
    uint64_t values = 0;
    for (size_t i = 0; i < form.items.size() && values <= max_list_values; ++i) {
        for (size_t k = 0; k < arguments.size(); ++k) {
            if (const Composite* parts = arguments[k].parts()) items[k] = parts->items[i];
        }
        result.items.push_back(operation(items));
        if (const Composite* inner = result.items.back().parts()) fits_in_list(*inner, 1, values);
    }
    return make_list(std::move(result), span);
}

std::optional<size_t> item_named(std::string_view name, const std::vector<std::string>& names, size_t count) {
    if (const auto found = std::ranges::find(names, name); found != names.end()) return found - names.begin();
    const Type bytes = names.empty() ? numeric_type(Scalar::u8, count) : nullptr;
    const std::optional<Member> lane = bytes ? member_of({bytes}, name) : std::nullopt;
    return lane ? std::optional(lane->offset) : std::nullopt;
}

void for_each_leaf(const Value& value, const std::function<void(const Value&)>& visit) {
    if (value.parts() == nullptr) return visit(value);
    for (const Value& item : value.parts()->items) for_each_leaf(item, visit);
}

}  // namespace clpipe
