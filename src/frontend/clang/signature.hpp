#pragma once

#include <vector>

#include "frontend/clang/type_reader.hpp"

namespace clpipe::reflection {

/// `kernel`, the functions that it calls at any depth, and the variables outside private memory that they
/// name.
std::vector<Cursor> definitions_within_reach(const Cursor& kernel);

struct KernelDeclaration {
    Cursor definition;
    /// The arguments of `reqd_work_group_size` with their macros expanded, or empty.
    std::string required_sizes;
};

std::vector<KernelDeclaration> kernels_among(const std::vector<Cursor>& declarations);

/// All of a kernel that needs no analysis of its code. Its usage is what the qualifiers promise.
KernelInfo read_signature(const Unit& unit, const KernelDeclaration& declared, TypeReader& types,
                          ProgramInfo& program);

/// The variables in `space` among `cursors`.
std::vector<StaticData> static_data_among(const Unit& unit, const std::vector<Cursor>& cursors,
                                          ClangSpace space);

}  // namespace clpipe::reflection
