#pragma once

#include <optional>
#include <type_traits>
#include <variant>
#include <vector>

#include "base/overloaded.hpp"
#include "expr/expr.hpp"
#include "formats/data_file.hpp"

namespace clpipe {

struct FieldData;

/// One value for every element, a list of values, or another resource's contents.
struct ValueData {
    Expr value;
};

struct FormulaData {
    std::vector<Name> indices;
    Expr body;
};

struct RepeatData {
    Expr pattern;
};

struct RandomData {
    enum class Distribution { uniform, normal };
    Distribution distribution = Distribution::uniform;
    /// The bounds, or the mean and the standard deviation.
    Expr first;
    Expr second;
    /// Null means 0.
    Expr seed;
};

struct FieldsData {
    std::vector<FieldData> fields;
};

struct FileData {
    Template path;
    std::optional<FileFormat> format;
    /// All may be null. `scale` multiplies every value as it is read.
    Expr offset;
    Expr scale;
    Expr skip;
};

/// No file can say this: it is the data of a program that embeds clpipe, in its target's type.
struct GivenData {
    std::shared_ptr<const DataSource> source;
};

/// The grammar of `init`, `with` and `equals`.
struct DataSpec {
    Span span;
    std::variant<ValueData, FormulaData, RepeatData, RandomData, FieldsData, FileData, GivenData> form;
};

struct FieldData {
    Name name;
    DataSpec data;
};

template <typename Model, typename T>
using ConstLike = std::conditional_t<std::is_const_v<Model>, const T, T>;

/// The one walk over a `DataSpec`, const or not, and over those of its fields. It calls `on_file(file)` for
/// each file, and `on_expression(expr, indices)` for each expression that is present, those in paths too.
/// `indices` are a formula's, and empty for any other expression.
template <typename Spec, typename OnExpression, typename OnFile>
void walk_data(Spec& spec, const OnExpression& on_expression, const OnFile& on_file) {
    const auto each = [&](auto&... expressions) {
        ((expressions ? on_expression(expressions, std::vector<Name>()) : void()), ...);
    };
    std::visit(Overloaded{
                   [&](ConstLike<Spec, ValueData>& data) { each(data.value); },
                   [&](ConstLike<Spec, FormulaData>& data) { on_expression(data.body, data.indices); },
                   [&](ConstLike<Spec, RepeatData>& data) { each(data.pattern); },
                   [&](ConstLike<Spec, RandomData>& data) { each(data.first, data.second, data.seed); },
                   [&](ConstLike<Spec, FieldsData>& data) {
                       for (auto& field : data.fields) walk_data(field.data, on_expression, on_file);
                   },
                   [&](ConstLike<Spec, FileData>& file) {
                       on_file(file);
                       for (auto& part : file.path.parts) each(part.expr);
                       each(file.offset, file.scale, file.skip);
                   },
                   [](ConstLike<Spec, GivenData>&) {},
               },
               spec.form);
}

}  // namespace clpipe
