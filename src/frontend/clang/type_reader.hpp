#pragma once

#include <optional>

#include "frontend/clang/unit.hpp"
#include "kernel/kernel_info.hpp"

namespace clpipe::reflection {

/// Nothing unless `type` is a number or an enum.
std::optional<Scalar> scalar_of(const ClangType& type);

/// The name of the type as wide as an address that `type` stands for, or empty.
std::string address_sized_name(const ClangType& type);

/// As people write it: "global const float*".
std::string readable_spelling(const ClangType& type);

/// Turns clang's types into ours, with clang's layouts.
class TypeReader {
public:
    TypeReader(const Unit& unit, const std::vector<Cursor>& declarations);

    /// Null for a type with no size, such as `void`.
    Type read(const ClangType& type);
    /// Adds the names that `declaration` gives to types.
    void add_names(const Cursor& declaration, ProgramInfo& program);

private:
    Type read_record(const ClangType& type);
    void add_field(const Cursor& field, TypeInfo& record);

    const Unit& unit_;
    /// The first typedef of each struct, which is the name that its users know.
    CursorMap<Cursor> typedefs_;
    CursorMap<Type> records_;
};

}  // namespace clpipe::reflection
