#include "types/value.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/diagnostic.hpp"
#include "base/overloaded.hpp"
#include "types/convert.hpp"

namespace clpipe {
namespace {

[[noreturn]] void fail_as_not_a_number(const Value& value, const Span& span) {
    if (!std::holds_alternative<Text>(value.data))
        fail(error("wrong-type", span, "expected a number, but this is " + to_string(value)));
    fail(error("wrong-type", span, fmt::format("expected a number, but this is \"{}\"", to_string(value)))
             .help("a param is text unless it is a number such as 1000 or 2.5; an expression of other names "
                   "belongs under `let`"));
}

std::string composite_text(const Composite& parts) {
    std::string text;
    for (size_t i = 0; i < parts.items.size(); ++i) {
        if (i > 0) text += ", ";
        if (!parts.names.empty()) text += parts.names[i] + ": ";
        text += to_string(parts.items[i]);
    }
    return parts.names.empty() ? "[" + text + "]" : "{" + text + "}";
}

std::string packed_text(const Packed& list) {
    constexpr uint64_t most_shown = 1000;
    const uint64_t count = list.array.layout.count();
    if (!list.array.storage) return "a list of shape " + to_string(list.array.layout.shape);
    if (count <= most_shown) return composite_text(list.unpacked());
    const auto at = [&](uint64_t flat) { return to_string(list.element(flat)); };
    return fmt::format("[{}, {}, {}, ..., {}, {}, {}] ({} elements)", at(0), at(1), at(2), at(count - 3),
                       at(count - 2), at(count - 1), count);
}

Value nested_from(std::span<const uint64_t> shape, const std::function<Value(uint64_t)>& item,
                  uint64_t& next) {
    if (shape.empty()) return item(next++);
    Composite rows;
    rows.items.reserve(shape[0]);
    for (uint64_t i = 0; i < shape[0]; ++i) rows.items.push_back(nested_from(shape.subspan(1), item, next));
    return Value::composite(std::move(rows));
}

}  // namespace

Value nested_list(const Shape& shape, const std::function<Value(uint64_t)>& item) {
    uint64_t next = 0;
    return nested_from(shape, item, next);
}

void check_list_length(const Shape& shape, uint64_t lanes, const Span& span) {
    uint64_t values = lanes;
    for (const uint64_t extent : shape) values = saturating_multiply(values, std::max<uint64_t>(extent, 1));
    if (values <= max_list_values) return;
    fail(error("expression-too-large", span,
               fmt::format("this takes {} values as a list, but the limit is {}", values, max_list_values))
             .help("pick an element with an index; arithmetic on arrays of numbers of one shape, reductions "
                   "and formulas take any size"));
}

Value Packed::element(uint64_t flat) const {
    if (!array.storage) return {};
    Value value = load(array.layout.type, array.element(flat));
    return holds_truths && value.is_number() ? Value::boolean(to_boolean(value, span)) : value;
}

const Composite& Packed::unpacked() const {
    check_list_length(array.layout.shape, leaf_count(*array.layout.type), span);
    std::call_once(unpacking_, [&] {
        unpacked_ = nested_list(array.layout.shape, [&](uint64_t flat) { return element(flat); });
    });
    return *unpacked_.parts();
}

Value Value::array(HostArray elements, const Span& span, bool holds_truths) {
    return {std::make_shared<const Packed>(std::move(elements), span, holds_truths), {}};
}

Value Value::composite(Composite parts) {
    return {std::make_shared<const Composite>(std::move(parts)), {}};
}

bool Value::known() const {
    if (const Packed* list = packed()) return list->array.storage != nullptr;
    if (const Composite* whole = parts()) {
        return std::all_of(whole->items.begin(), whole->items.end(),
                           [](const Value& item) { return item.known(); });
    }
    return !std::holds_alternative<Unknown>(data);
}

bool Value::is_number() const {
    return std::holds_alternative<Int>(data) || std::holds_alternative<double>(data) ||
           std::holds_alternative<bool>(data);
}

const Packed* Value::packed() const {
    const auto* list = std::get_if<PackedPtr>(&data);
    return list != nullptr ? list->get() : nullptr;
}

const Composite* Value::parts() const {
    if (const Packed* list = packed()) return &list->unpacked();
    const auto* whole = std::get_if<CompositePtr>(&data);
    return whole != nullptr ? whole->get() : nullptr;
}

const Value* Composite::field(std::string_view name) const {
    const auto found = std::ranges::find(names, name);
    return found == names.end() ? nullptr : &items[found - names.begin()];
}

Int to_integer(const Value& value, const Span& span) {
    if (const auto* number = std::get_if<Int>(&value.data)) return *number;
    const double number = to_real(value, span);
    if (!std::isfinite(number) || number != std::floor(number)) {
        fail(error("not-an-integer", span,
                   fmt::format("expected an integer, but this is {}", to_string(value)))
                 .help("round it with floor() or ceil(), or divide with // or cdiv()"));
    }
    if (number < -0x1p63 || number >= 0x1p64) {
        fail(error("value-does-not-fit", span,
                   fmt::format("{} does not fit in a long or a ulong", to_string(value))));
    }
    return static_cast<Int>(number);
}

double to_real(const Value& value, const Span& span) {
    if (const auto* number = std::get_if<double>(&value.data)) return *number;
    if (const auto* number = std::get_if<Int>(&value.data)) return static_cast<double>(*number);
    if (const auto* truth = std::get_if<bool>(&value.data)) return *truth ? 1 : 0;
    fail_as_not_a_number(value, span);
}

bool to_boolean(const Value& value, const Span& span) {
    return to_real(value, span) != 0;
}

void for_each_leaf(const Value& value, const std::function<void(const Value&)>& visit) {
    if (value.parts() == nullptr) return visit(value);
    for (const Value& item : value.parts()->items) for_each_leaf(item, visit);
}

Type type_of(const Value& value) {
    if (value.packed() != nullptr) return nullptr;
    if (const Composite* whole = value.parts()) return whole->type;
    return value.scalar ? numeric_type(*value.scalar) : nullptr;
}

std::string to_string(Int number) {
    return fmt::format("{}", number);
}

std::string to_string(const Value& value) {
    const bool narrow = value.scalar == Scalar::f32 || value.scalar == Scalar::f16;
    return std::visit(Overloaded{
                          [](Unknown) { return std::string("?"); },
                          [](bool truth) { return std::string(truth ? "true" : "false"); },
                          [](Int number) { return to_string(number); },
                          [&](double number) {
                              if (std::isnan(number)) return std::string("nan");
                              return narrow ? fmt::format("{}", static_cast<float>(number))
                                            : fmt::format("{}", number);
                          },
                          [](const Text& text) { return text.text; },
                          [](const CompositePtr& parts) { return composite_text(*parts); },
                          [](const PackedPtr& list) { return packed_text(*list); },
                      },
                      value.data);
}

std::optional<Int> exact_integer(const Value& value) {
    if (const auto* number = std::get_if<Int>(&value.data)) return *number;
    if (const auto* truth = std::get_if<bool>(&value.data)) return *truth ? 1 : 0;
    return std::nullopt;
}

}  // namespace clpipe
