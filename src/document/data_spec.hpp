#pragma once

#include <optional>
#include <variant>
#include <vector>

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
    /// Both may be null. `scale` multiplies every value as it is read.
    Expr offset;
    Expr scale;
};

/// The grammar of `init`, `with` and `equals`.
struct DataSpec {
    Span span;
    std::variant<ValueData, FormulaData, RepeatData, RandomData, FieldsData, FileData> form;
};

struct FieldData {
    Name name;
    DataSpec data;
};

}  // namespace clpipe
