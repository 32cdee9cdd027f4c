#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "expr/operators.hpp"

namespace clpipe {

enum class Reduction { sum, mean, min, max, any, all, argmin, argmax };

struct Function {
    enum class Kind {
        /// Takes numbers, and goes item by item over lists and vectors.
        itemwise,
        /// Takes its arguments as they are.
        whole,
        /// Takes whole arrays, and gives a packed one. Unknown arguments reach it.
        array,
        /// One argument is reduced to a number, as `Reduction` lists.
        /// `min` and `max` of several are itemwise, and `apply` takes two of them at a time.
        reduction,
        /// `if`, which evaluates only one branch.
        choice,
        /// `len`, `sizeof`, `.shape` and an image's extents, which read no data.
        geometry,
    };

    std::string_view name;
    Kind kind = Kind::itemwise;
    unsigned least_arguments = 1;
    unsigned most_arguments = 1;
    /// Null when `unary` or `binary` says it all.
    Value (*apply)(std::span<const Value> arguments, const Span& span) = nullptr;
    /// What it does to doubles. With `apply` also set, integers get exact treatment of their own.
    double (*unary)(double) = nullptr;
    double (*binary)(double, double) = nullptr;
    /// For a function of doubles whose result on integers is whole: that result, for where a double
    /// would round it or an argument. Nothing if there is none.
    std::optional<Int> (*exact)(Int, Int, Int) = nullptr;
    Reduction reduction = Reduction::sum;
    /// A pipeline's own type of this name comes first.
    bool yields_to_types = false;
};

std::span<const Function> functions();
/// Null when there is none. The names of `.shape`, `.width` and their kin start with the dot.
const Function* find_function(std::string_view name);

/// For a `itemwise` or `whole` function, or `min` or `max` of two. Unknown gives unknown.
Value call_function(const Function& function, std::span<const Value> arguments, const Span& span);

}  // namespace clpipe
