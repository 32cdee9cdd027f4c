#pragma once

#include <optional>
#include <vector>

#include "frontend/clang/cursor.hpp"
#include "kernel/model.hpp"

// How values are split into registers: an integer vector has one for each lane, a struct has those
// of its fields, and everything else has one.

namespace clpipe::reflection {

/// Of an integer or a `bool`, or of each lane of an integer vector.
std::optional<IntegerType> integer_type_of(const ClangType& type);

size_t register_count(const ClangType& type);

/// Where the registers of `field` start among those of `record`.
size_t first_register_of(const ClangType& record, const Cursor& field);

/// Where one register's value lies in the bytes of the whole.
struct RegisterSlot {
    uint64_t offset = 0;
    /// Absent when it is not followed.
    std::optional<IntegerType> type;
};

std::vector<RegisterSlot> register_slots(const ClangType& type);

}  // namespace clpipe::reflection
