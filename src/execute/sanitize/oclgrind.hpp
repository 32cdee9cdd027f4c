#pragma once

#include <cstdint>
#include <functional>
#include <iosfwd>
#include <optional>
#include <string>
#include <vector>

#include "base/files.hpp"

namespace clpipe {

/// A place in a kernel that a log entry names.
struct LoggedAccess {
    /// The global id: "2, 0, 0". Empty when the entry is about a whole work-group.
    std::string work_item;
    /// In LLVM's notation.
    std::string instruction;
    std::string file;
    uint32_t line = 0;
    uint32_t column = 0;
};

/// One entry of Oclgrind's log.
struct LogEntry {
    /// Such as "Invalid write of size 4 at global memory address 0x3000000000010".
    std::string heading;
    /// The lines below it that are no part of an access.
    std::vector<std::string> details;
    /// Two for a race.
    std::vector<LoggedAccess> accesses;

    bool says(std::string_view words) const { return heading.find(words) != std::string::npos; }
    bool is_about_uninitialised() const { return says("Uninitialized") || says("uninitialized"); }
    std::optional<uint64_t> address() const;
};

void parse_oclgrind_log(std::istream& log, const std::function<void(const LogEntry&)>& each);

/// Makes Oclgrind the only driver of this process, with all its checks on. No driver may have started.
/// Fails with `no-sanitizer`.
class Oclgrind {
public:
    Oclgrind();
    Oclgrind(const Oclgrind&) = delete;
    Oclgrind& operator=(const Oclgrind&) = delete;
    ~Oclgrind();

    /// Gives the entries logged since the last call. No command may be running.
    void take_entries(const std::function<void(const LogEntry&)>& each);

private:
    std::string log_path() const;

    int log_ = -1;
    int64_t consumed_ = 0;
};

}  // namespace clpipe
