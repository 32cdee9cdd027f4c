// An entry of the log is a heading, and lines that start with a tab:
//
//     Invalid write of size 4 at global memory address 0x3000000000010
//         Kernel: scatter
//         Entity: Global(4,0,0) Local(0,0,0) Group(4,0,0)
//           store i32 %conv, i32 addrspace(1)* %arrayidx, align 4, !dbg !20
//         At line 6 (column 34) of scatter.cl:
//           (a quotation of the source, which is wrong after a #line)
//
// A race has the last four lines twice. The heading of a fatal error has a second line, with no tab.

#include "execute/sanitize/oclgrind_log.hpp"

#include <cinttypes>
#include <cstdio>
#include <initializer_list>
#include <istream>
#include <string_view>
#include <utility>

#include "base/words.hpp"

namespace clpipe {
namespace {

using EntryKind = LogEntry::Kind;
using LoggedMemory = LogEntry::Memory;

bool has_phrase(std::string_view text, std::string_view phrase) {
    return text.find(phrase) != std::string_view::npos;
}

/// What the first phrase of `table` that is in `text` stands for.
template <typename Meaning>
Meaning meaning_of(std::string_view text, std::initializer_list<std::pair<const char*, Meaning>> table,
                   Meaning otherwise) {
    for (const auto& [phrase, meaning] : table) {
        if (has_phrase(text, phrase)) return meaning;
    }
    return otherwise;
}

LogEntry entry_headed(const std::string& heading) {
    LogEntry entry;
    entry.heading = heading;
    entry.kind = meaning_of(heading,
                            {{"OCLGRIND FATAL ERROR", EntryKind::failure},
                             {"Invalid read of size", EntryKind::out_of_bounds},
                             {"Invalid write of size", EntryKind::out_of_bounds},
                             {"exceeds static array size", EntryKind::out_of_bounds},
                             {"data race", EntryKind::race},
                             {"divergence", EntryKind::divergence},
                             {"Uninitialized value written", EntryKind::uninitialised_store},
                             {"depends on uninitialized value", EntryKind::uninitialised_branch},
                             {"Uninitialized address", EntryKind::uninitialised_index},
                             {"uninitialized index", EntryKind::uninitialised_index}},
                            EntryKind::other);
    entry.memory = meaning_of(heading,
                              {{"global memory", LoggedMemory::global},
                               {"constant memory", LoggedMemory::constant},
                               {"local memory", LoggedMemory::local},
                               {"private memory", LoggedMemory::private_memory}},
                              LoggedMemory::unknown);
    if (const size_t at = heading.find("address 0x"); at != std::string::npos)
        entry.address = std::stoull(heading.substr(heading.find(' ', at)), nullptr, 16);
    LogEntry::ArrayIndex array;
    if (std::sscanf(heading.c_str(), "Index (%" SCNd64 ") exceeds static array size (%" SCNu64, &array.index,
                    &array.length) == 2) {
        entry.array = array;
    }
    return entry;
}

/// The address space of the last pointer among the operands of an LLVM instruction.
LoggedMemory memory_of_pointer(std::string_view instruction) {
    const std::string_view type = instruction.substr(0, instruction.rfind("* "));
    if (type.ends_with("addrspace(1)")) return LoggedMemory::global;
    if (type.ends_with("addrspace(2)")) return LoggedMemory::constant;
    return type.ends_with("addrspace(3)") ? LoggedMemory::local : LoggedMemory::private_memory;
}

class EntryParser {
public:
    explicit EntryParser(const std::string& heading) : entry_(entry_headed(heading)) {}

    bool awaits_reason() const { return entry_.kind == EntryKind::failure && entry_.details.empty(); }

    void add(const std::string& line) {
        if (std::exchange(quotation_follows_, false)) return;
        const std::string_view text = trimmed(line);
        int file_at = 0;
        if (std::sscanf(line.c_str(), " At line %u (column %u) of %n", &pending_.line, &pending_.column,
                        &file_at) == 2) {
            pending_.file = line.substr(file_at, line.size() - file_at - 1);
            quotation_follows_ = true;
            end_access();
        } else if (text == "(location unknown)" || text == "Debugging information not available.") {
            end_access();
        } else if (line.starts_with("\t  ")) {
            instruction_ += text;
        } else if (has_phrase(text, "ntity: ")) {
            Size3 id{};
            const char* ids = line.c_str() + line.find(':');
            if (std::sscanf(ids, ": Global(%" SCNu64 ",%" SCNu64 ",%" SCNu64, id.data(), &id[1], &id[2]) == 3)
                pending_.work_item = id;
        } else if (!text.empty() && !text.starts_with("Kernel:")) {
            entry_.details.emplace_back(text);
        }
    }

    LogEntry finish() {
        const std::string& heading = entry_.heading;
        if (heading.starts_with("Invalid ")) entry_.access.writes = heading.starts_with("Invalid write");
        if (entry_.kind == EntryKind::race && entry_.other) {
            // Some instructions both read and write, so the other side may have to settle it.
            const bool both_write = heading.starts_with("Write-write");
            const bool first_writes = entry_.access.writes || !entry_.other->writes;
            entry_.access.writes = both_write || (first_writes && entry_.access.operation != Operation::load);
            entry_.other->writes = both_write || !entry_.access.writes;
        }
        return std::move(entry_);
    }

private:
    using Operation = LoggedAccess::Operation;

    void end_access() {
        const std::string instruction = std::exchange(instruction_, {});
        pending_.operation = meaning_of(instruction,
                                        {{"= load ", Operation::load},
                                         {"@llvm.memcpy", Operation::struct_copy},
                                         {"_cmpxchg", Operation::compare_exchange},
                                         {"read_image", Operation::image_call},
                                         {"write_image", Operation::image_call}},
                                        Operation::other);
        if (instruction.starts_with("store ")) pending_.operation = Operation::store;
        const bool gives_value = instruction.starts_with('%');
        pending_.writes = !instruction.empty() && (!gives_value || has_phrase(instruction, "atom"));
        if (std::exchange(has_access_, true)) {
            entry_.other = std::exchange(pending_, {});
            return;
        }
        entry_.access = std::exchange(pending_, {});
        // The heading has no memory for an array, and calls constant memory global.
        const LoggedMemory pointed_at = memory_of_pointer(instruction);
        if (entry_.array ||
            (pointed_at == LoggedMemory::constant && entry_.heading.starts_with("Invalid read")))
            entry_.memory = pointed_at;
    }

    LogEntry entry_;
    LoggedAccess pending_;
    std::string instruction_;
    bool has_access_ = false;
    bool quotation_follows_ = false;
};

}  // namespace

void parse_oclgrind_log(std::istream& log, const EntrySink& each) {
    std::optional<EntryParser> parser;
    // An access that leaves an array is often logged twice: by its address, and then by its index.
    std::optional<LogEntry> held;
    const auto end_entry = [&] {
        if (!parser) return;
        LogEntry entry = parser->finish();
        if (entry.array && held && held->kind == entry.kind && !held->array && held->access == entry.access) {
            held->array = entry.array;
            return;
        }
        if (held) each(*held);
        held = std::move(entry);
    };
    for (std::string line; std::getline(log, line);) {
        if (line.empty()) continue;
        if (parser && (line.starts_with('\t') || parser->awaits_reason())) {
            parser->add(line);
        } else {
            end_entry();
            parser.emplace(line);
        }
    }
    end_entry();
    if (held) each(*held);
}

}  // namespace clpipe
