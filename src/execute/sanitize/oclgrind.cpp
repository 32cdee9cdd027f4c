#include "execute/sanitize/oclgrind.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <system_error>
#include <utility>

#include "base/diagnostic.hpp"
#include "base/words.hpp"

namespace clpipe {
namespace {

std::vector<Path> oclgrind_candidates() {
    if (const char* named = std::getenv("CLPIPE_OCLGRIND")) return {named};
    const char* search_path = std::getenv("PATH");
    const std::string program_folders = fmt::format("{}:/usr/bin", search_path != nullptr ? search_path : "");
    std::vector<Path> candidates;
    for (const std::string_view programs : split(program_folders, ':')) {
        if (!programs.starts_with('/')) continue;
        for (const char* libraries : {"../lib/oclgrind", "../lib", "../lib64"}) {
            candidates.push_back(Path(programs) / libraries / "liboclgrind-rt-icd.so");
        }
    }
    return candidates;
}

Path find_oclgrind() {
    std::error_code absent;
    for (const Path& candidate : oclgrind_candidates()) {
        if (is_regular_file(candidate, absent)) return absolute(candidate);
    }
    fail(error("no-sanitizer", {}, "--sanitize needs Oclgrind, which was not found")
             .help("install it with `sudo apt install oclgrind`, or set CLPIPE_OCLGRIND to the path of "
                   "liboclgrind-rt-icd.so")
             .exits(ExitStatus::no_device));
}

std::string between(std::string_view text, std::string_view before, char after) {
    const size_t start = text.find(before);
    if (start == std::string_view::npos) return "";
    text.remove_prefix(start + before.size());
    return std::string(text.substr(0, text.find(after)));
}

/// An entry's lines are a heading, details, and for each access an entity, an instruction indented
/// further, a location, and a quotation of the source that is wrong after a `#line`.
class EntryParser {
public:
    void add(const std::string& line) {
        LoggedAccess place;
        int file_at = 0;
        if (!line.starts_with('\t')) {
            entry.heading = line;
        } else if (std::sscanf(line.c_str(), " At line %u (column %u) of %n", &place.line, &place.column,
                               &file_at) == 2 &&
                   file_at > 0) {
            pending_.file = line.substr(file_at, line.size() - file_at - 1);
            pending_.line = place.line;
            pending_.column = place.column;
            entry.accesses.push_back(std::exchange(pending_, {}));
        } else if (line.starts_with("\t  ")) {
            pending_.instruction = trimmed(line);
        } else if (line.find("ntity: ") != std::string::npos) {
            pending_.work_item =
                fmt::format("{}", fmt::join(split(between(line, "Global(", ')'), ','), ", "));
        } else if (!trimmed(line).empty()) {
            entry.details.emplace_back(trimmed(line));
        }
    }

    LogEntry entry;

private:
    LoggedAccess pending_;
};

}  // namespace

std::optional<uint64_t> LogEntry::address() const {
    const std::string digits = between(heading, "memory address 0x", ' ');
    return digits.empty() ? std::nullopt : std::optional<uint64_t>(std::stoull(digits, nullptr, 16));
}

void parse_oclgrind_log(std::istream& log, const std::function<void(const LogEntry&)>& each) {
    EntryParser parser;
    const auto finish = [&] {
        if (!parser.entry.heading.empty()) each(parser.entry);
        parser = {};
    };
    for (std::string line; std::getline(log, line);) {
        if (line.empty()) continue;
        if (!line.starts_with('\t')) finish();
        parser.add(line);
    }
    finish();
}

Oclgrind::Oclgrind() {
    const Path library = find_oclgrind();
    log_ = memfd_create("oclgrind-log", MFD_CLOEXEC);
    if (log_ < 0)
        throw std::system_error(errno, std::generic_category(), "cannot create the sanitizer's log");
    // The first is for ocl-icd, and the second for the Khronos loader.
    setenv("OCL_ICD_VENDORS", library.c_str(), 1);
    setenv("OCL_ICD_FILENAMES", library.c_str(), 1);
    setenv("OCLGRIND_LOG", log_path().c_str(), 1);
    // The count is for the whole process, so any limit would let a suite's later cases pass unchecked.
    setenv("OCLGRIND_MAX_ERRORS", "4294967295", 1);
    // The user's own values of these win. One thread gives the same report each time, and Oclgrind's
    // default sizes would refuse pipelines that GPUs run.
    setenv("OCLGRIND_NUM_THREADS", "1", 0);
    setenv("OCLGRIND_DATA_RACES", "1", 0);
    setenv("OCLGRIND_UNINITIALIZED", "1", 0);
    setenv("OCLGRIND_GLOBAL_MEM_SIZE", "2147483647", 0);
    setenv("OCLGRIND_CONSTANT_MEM_SIZE", "1048576", 0);
    setenv("OCLGRIND_LOCAL_MEM_SIZE", "65536", 0);
}

Oclgrind::~Oclgrind() {
    close(log_);
}

std::string Oclgrind::log_path() const {
    return fmt::format("/proc/self/fd/{}", log_);
}

void Oclgrind::take_entries(const std::function<void(const LogEntry&)>& each) {
    const int64_t end = lseek(log_, 0, SEEK_END);
    if (end == consumed_) return;
    std::ifstream log(log_path());
    log.seekg(std::exchange(consumed_, end));
    parse_oclgrind_log(log, each);
    fallocate(log_, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, end);
}

}  // namespace clpipe
