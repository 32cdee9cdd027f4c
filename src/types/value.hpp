#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/arithmetic.hpp"
#include "types/array.hpp"

namespace clpipe {

/// What a dry run has in place of device data. Any operation on it gives it again.
struct Unknown {};

struct Text {
    std::string text;
    /// Came from the command line, so as a path it starts at the working directory.
    bool from_command_line = false;
};

struct Composite;
using CompositePtr = std::shared_ptr<const Composite>;
class Packed;
using PackedPtr = std::shared_ptr<const Packed>;

/// The most values in a list that is not packed.
constexpr uint64_t max_list_values = 4'000'000;

/// The result of an expression.
struct Value {
    std::variant<Unknown, bool, Int, double, Text, CompositePtr, PackedPtr> data;
    /// Set on a number that was cast or loaded.
    std::optional<Scalar> scalar;

    static Value boolean(bool truth) { return {truth, {}}; }
    static Value integer(Int number) { return {number, {}}; }
    static Value real(double number) { return {number, {}}; }
    static Value text(std::string words) { return {Text{std::move(words)}, {}}; }
    static Value composite(Composite parts);
    static Value array(HostArray elements, const Span& span, bool holds_truths = false);

    /// False also when only a part of a composite is unknown.
    bool known() const;
    bool is_number() const;
    /// Null unless this is a composite or packed. A packed list is unpacked for it, and fails if too long.
    const Composite* parts() const;
    /// Null unless this is packed.
    const Packed* packed() const;
};

/// A list, a mapping, or a vector, array or struct.
struct Composite {
    /// Null for a plain list or mapping.
    Type type;
    std::vector<Value> items;
    /// One for each item of a mapping or a struct.
    std::vector<std::string> names;

    /// Null when no item has that name.
    const Value* field(std::string_view name) const;
};

/// A list of any length, held as an array. Code that has no use for that sees it through `Value::parts`.
class Packed {
public:
    Packed(HostArray elements, Span made_at, bool are_truths)
        : array(std::move(elements)), span(std::move(made_at)), holds_truths(are_truths) {}

    /// Has at least one axis. In a dry run it may have no storage: its shape is known, but not its values.
    const HostArray array;
    const Span span;
    /// Its zeros and ones stand for `false` and `true`.
    const bool holds_truths;

    Value element(uint64_t flat) const;
    const Composite& unpacked() const;

private:
    mutable std::once_flag unpacking_;
    mutable Value unpacked_;
};

/// Lists nested as `shape` says, of `item(0)`, `item(1)` and so on.
Value nested_list(const Shape& shape, const std::function<Value(uint64_t)>& item);
/// Fails if such a list, with `lanes` values in each item, would be past `max_list_values`.
void check_list_length(const Shape& shape, uint64_t lanes, const Span& span);

// Each conversion takes a known value, and fails at `span` with the value in its message.

/// Accepts booleans and whole doubles.
Int to_integer(const Value& value, const Span& span);
double to_real(const Value& value, const Span& span);
bool to_boolean(const Value& value, const Span& span);

/// Calls `visit` with each part of `value` that is not a composite.
void for_each_leaf(const Value& value, const std::function<void(const Value&)>& visit);

/// The type that a cast or a load gave the value, or null.
Type type_of(const Value& value);

/// Numbers have the fewest digits that read back to the same value of their type.
std::string to_string(const Value& value);
std::string to_string(Int number);

/// Of an integer or a boolean; nothing for any other value.
std::optional<Int> exact_integer(const Value& value);

}  // namespace clpipe
