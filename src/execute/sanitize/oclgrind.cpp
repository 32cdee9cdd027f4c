#include "execute/sanitize/oclgrind.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <string_view>
#include <system_error>
#include <utility>

#include "base/diagnostic.hpp"
#include "base/files.hpp"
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

/// Oclgrind takes every value but "1" for off.
bool is_switched_on(const char* variable) {
    const char* value = std::getenv(variable);
    return value != nullptr && std::string_view(value) == "1";
}

}  // namespace

Oclgrind::Oclgrind(bool checks_uninitialised) {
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
    // Oclgrind 21.10 lists OpenCL C 3.0, but without these features it cannot compile its own header.
    const char* users_options = std::getenv("OCLGRIND_BUILD_OPTIONS");
    const std::string options = fmt::format(
        "-cl-ext=+__opencl_c_fp64,+__opencl_c_images,+__opencl_c_3d_image_writes,+__opencl_c_read_write_"
        "images {}",
        users_options != nullptr ? users_options : "");
    setenv("OCLGRIND_BUILD_OPTIONS", options.c_str(), 1);
    // The user's own values of these win. One thread gives the same report each time, and Oclgrind's
    // default limits would refuse pipelines that real devices run.
    setenv("OCLGRIND_NUM_THREADS", "1", 0);
    setenv("OCLGRIND_DATA_RACES", "1", 0);
    setenv("OCLGRIND_UNINITIALIZED", "1", 0);
    setenv("OCLGRIND_GLOBAL_MEM_SIZE", "2147483647", 0);
    setenv("OCLGRIND_CONSTANT_MEM_SIZE", "134217728", 0);
    setenv("OCLGRIND_LOCAL_MEM_SIZE", "16777216", 0);
    setenv("OCLGRIND_MAX_WGSIZE", "4096", 0);

    const bool skips_groups = is_switched_on("OCLGRIND_QUICK");
    if (skips_groups)
        checks_left_out_.emplace_back(
            "all but the first and last work-group of each launch: OCLGRIND_QUICK is set");
    if (!is_switched_on("OCLGRIND_DATA_RACES"))
        checks_left_out_.emplace_back("data races: OCLGRIND_DATA_RACES turns the check off");
    const auto leave_out_uninitialised = [&](const std::string& reason) {
        setenv("OCLGRIND_UNINITIALIZED", "0", 1);
        checks_left_out_.push_back("uninitialised values: " + reason);
    };
    if (!is_switched_on("OCLGRIND_UNINITIALIZED")) {
        leave_out_uninitialised("OCLGRIND_UNINITIALIZED turns the check off");
    } else if (skips_groups) {
        leave_out_uninitialised("the work-groups that OCLGRIND_QUICK skips write nothing");
    } else if (!checks_uninitialised) {
        leave_out_uninitialised("Oclgrind broke down with that check on, so it ran again without");
    }
}

Oclgrind::~Oclgrind() {
    close(log_);
}

std::string Oclgrind::log_path() const {
    return fmt::format("/proc/self/fd/{}", log_);
}

void Oclgrind::take_entries(const EntrySink& each) {
    const int64_t end = lseek(log_, 0, SEEK_END);
    if (end == consumed_) return;
    std::ifstream log(log_path());
    log.seekg(std::exchange(consumed_, end));
    parse_oclgrind_log(log, each);
    fallocate(log_, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, end);
}

}  // namespace clpipe
