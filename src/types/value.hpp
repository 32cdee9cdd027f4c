#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/arithmetic.hpp"
#include "types/type.hpp"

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

/// The result of an expression.
struct Value {
    std::variant<Unknown, bool, Int, double, Text, CompositePtr> data;
    /// Set on a number that was cast or loaded.
    std::optional<Scalar> scalar;

    static Value boolean(bool truth) { return {truth, {}}; }
    static Value integer(Int number) { return {number, {}}; }
    static Value real(double number) { return {number, {}}; }
    static Value text(std::string words) { return {Text{std::move(words)}, {}}; }
    static Value composite(Composite parts);

    /// False also when only a part of a composite is unknown.
    bool known() const;
    bool is_number() const;
    /// Null unless this is a composite.
    const Composite* parts() const;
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
