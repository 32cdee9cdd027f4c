#include "frontend/clang/library.hpp"

#include <dlfcn.h>
#include <fmt/core.h>
#include <glob.h>

#include <cstdlib>
#include <vector>

#include "base/diagnostic.hpp"
#include "base/files.hpp"

namespace clpipe::reflection {
namespace {

constexpr int oldest_libclang = 14;
constexpr int newest_libclang = 28;

[[noreturn]] void fail_without_libclang(const std::string& problem) {
    fail(error("no-libclang", {}, "clpipe reads kernels with libclang, but " + problem)
             .help(
                 "install the package libclang-dev (version 14 or later), or set CLPIPE_LIBCLANG to the path "
                 "of libclang.so")
             .exits(ExitStatus::broken));
}

/// The first opencl-c-base.h in a folder that matches one of `patterns`, or empty.
std::string find_base_header(const std::vector<std::string>& patterns) {
    std::string path;
    for (size_t i = 0; i < patterns.size() && path.empty(); ++i) {
        glob_t found{};
        if (glob((patterns[i] + "/opencl-c-base.h").c_str(), 0, nullptr, &found) == 0)
            path = found.gl_pathv[0];
        globfree(&found);
    }
    return path;
}

std::string debian_header_folder(int version) {
    return fmt::format("/usr/lib/llvm-{}/lib/clang/*/include", version);
}

void* open_library(const std::string& name) {
    return dlopen(name.c_str(), RTLD_LAZY | RTLD_LOCAL);
}

void* open_libclang() {
    if (const char* chosen = std::getenv("CLPIPE_LIBCLANG"); chosen != nullptr && *chosen != '\0') {
        if (void* handle = open_library(chosen)) return handle;
        fail_without_libclang(fmt::format("CLPIPE_LIBCLANG cannot be loaded: {}", dlerror()));
    }
    // Debian packs the header apart from the library, so a version that has both comes first.
    for (const bool needs_header : {true, false}) {
        for (int version = newest_libclang; version >= oldest_libclang; --version) {
            if (needs_header && find_base_header({debian_header_folder(version)}).empty()) continue;
            if (void* handle = open_library(fmt::format("libclang-{}.so.1", version))) return handle;
        }
    }
    for (const char* name : {"libclang.so", "libclang.so.13"}) {
        if (void* handle = open_library(name)) return handle;
    }
    fail_without_libclang("it is not installed");
}

int major_version(const Libclang& library) {
    const CXString text = library.getClangVersion();
    const std::string version = library.getCString(text);
    library.disposeString(text);
    return std::atoi(version.c_str() + version.find("version") + std::string_view("version").size());
}

std::string base_header_for(void* handle, int version) {
    Dl_info library{};
    dladdr(dlsym(handle, "clang_createIndex"), &library);
    const std::string folder = Path(library.dli_fname).parent_path().string();
    std::string header = find_base_header({
        debian_header_folder(version),
        fmt::format("{}/clang/{}*/include", folder, version),
        fmt::format("/usr/lib*/clang/{}*/include", version),
        "/usr/lib/llvm-*/lib/clang/*/include",
        "/usr/share/pocl/include",
    });
    if (!header.empty()) return header;
    fail(error("no-libclang", {},
               fmt::format("libclang {} is installed, but its header opencl-c-base.h is not", version))
             .help(fmt::format("install the package libclang-common-{}-dev", version))
             .exits(ExitStatus::broken));
}

template <typename Function>
void bind_function(void* handle, const char* name, Function& function) {
    function = reinterpret_cast<Function>(dlsym(handle, name));
    if (function == nullptr) fail_without_libclang(fmt::format("the library that was found has no {}", name));
}

Libclang load_libclang() {
    void* const handle = open_libclang();
    Libclang library;
#define CLPIPE_BIND(name) bind_function(handle, "clang_" #name, library.name);
    CLPIPE_LIBCLANG_FUNCTIONS(CLPIPE_BIND)
    const int version = library.version = major_version(library);
    if (version < oldest_libclang) fail_without_libclang(fmt::format("version {} is too old", version));
    if (library.tells_operators()) {
        CLPIPE_BIND(getCursorBinaryOperatorKind)
        CLPIPE_BIND(getCursorUnaryOperatorKind)
        CLPIPE_BIND(getBinaryOperatorKindSpelling)
        CLPIPE_BIND(getUnaryOperatorKindSpelling)
    }
#undef CLPIPE_BIND
    library.base_header = base_header_for(handle, version);
    return library;
}

}  // namespace

const Libclang& libclang() {
    static const Libclang library = load_libclang();
    return library;
}

std::string take_string(CXString text) {
    const char* characters = libclang().getCString(text);
    std::string result = characters == nullptr ? "" : characters;
    libclang().disposeString(text);
    return result;
}

}  // namespace clpipe::reflection
