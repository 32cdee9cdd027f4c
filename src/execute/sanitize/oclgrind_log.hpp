#pragma once

#include <cstdint>
#include <functional>
#include <iosfwd>
#include <optional>
#include <string>
#include <vector>

#include "types/nd_range.hpp"

namespace clpipe {

/// An instruction of a kernel that a log entry names.
struct LoggedAccess {
    enum class Operation { load, store, struct_copy, compare_exchange, image_call, other };

    /// The global id. Absent for what a whole work-group does, such as an asynchronous copy.
    std::optional<Size3> work_item;
    Operation operation = Operation::other;
    bool writes = false;
    /// The line is 0 when Oclgrind does not know it.
    std::string file;
    uint32_t line = 0;
    uint32_t column = 0;

    bool operator==(const LoggedAccess&) const = default;
};

/// One entry of Oclgrind's log. Only the parser knows Oclgrind's wording.
struct LogEntry {
    enum class Kind {
        out_of_bounds,
        race,
        divergence,
        uninitialised_store,
        uninitialised_branch,
        uninitialised_index,
        /// Oclgrind gave up on the launch.
        failure,
        other
    };
    enum class Memory { unknown, global, constant, local, private_memory };
    struct ArrayIndex {
        int64_t index = 0;
        uint64_t length = 0;
    };

    Kind kind = Kind::other;
    Memory memory = Memory::unknown;
    /// For the copy of a struct with uninitialised bytes, this and `memory` are those of the source.
    std::optional<uint64_t> address;
    /// Set when the access left an array whose length is part of its type.
    std::optional<ArrayIndex> array;
    LoggedAccess access;
    /// The other side of a race, or where other work-items wait.
    std::optional<LoggedAccess> other;
    /// Oclgrind's own words, to be shown only.
    std::string heading;
    std::vector<std::string> details;

    bool is_about_uninitialised() const {
        return kind == Kind::uninitialised_store || kind == Kind::uninitialised_branch ||
               kind == Kind::uninitialised_index;
    }
};

/// Takes one entry at a time, since a faulty launch can log millions.
using EntrySink = std::function<void(const LogEntry&)>;

void parse_oclgrind_log(std::istream& log, const EntrySink& each);

}  // namespace clpipe
