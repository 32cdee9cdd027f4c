// A library is found in the cache in two steps. The source and the command lead to the list of headers that
// the compiler read. Those, as they are now, lead to the library. So a hit starts no process.

#include "execute/functions/compile.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <system_error>

#include "base/subprocess.hpp"
#include "base/text.hpp"
#include "base/words.hpp"
#include "frontend/source/options.hpp"
#include "opencl/program/disk_cache.hpp"

namespace clpipe {
namespace {

constexpr uint64_t most_compiled_bytes = uint64_t{1} << 30;

struct SystemCompiler {
    const char* variable;
    const char* command;
    const char* package;
    const char* file;
};

SystemCompiler compiler_for(const ProgramSource& source) {
    return source.language == Language::cpp ? SystemCompiler{"CXX", "c++", "g++", "source.cpp"}
                                            : SystemCompiler{"CC", "cc", "gcc", "source.c"};
}

std::string environment_text(const char* variable) {
    const char* value = std::getenv(variable);
    return value != nullptr ? value : "";
}

/// The user's options follow ours, to overrule them, and the source, since they may name libraries.
std::vector<std::string> compiler_command(const ProgramSource& source, const Path& scratch) {
    const SystemCompiler compiler = compiler_for(source);
    std::vector<std::string> words = reflection::option_words({environment_text(compiler.variable), {}});
    if (words.empty()) words = {compiler.command};
    words.insert(words.end(),
                 {"-O2", "-shared", "-fPIC", "-fno-semantic-interposition", "-ftabstop=1", "-Wl,-z,defs",
                  "-Xlinker", "--version-script=" + (scratch / "exports").string(), "-MD", "-MF",
                  scratch / "headers", "-o", scratch / "library", scratch / compiler.file});
    for (std::string& word : reflection::option_words({source.options, {}})) words.push_back(std::move(word));
    words.emplace_back("-lm");
    return words;
}

/// Runs in the pipeline's folder.
ToolRun run_compiler(const std::vector<std::string>& words, const ProgramSource& source) {
    ToolRun run = run_tool(words, source.folder);
    if (run.start_error != 0) {
        const SystemCompiler compiler = compiler_for(source);
        fail(error("no-compiler", source.span,
                   fmt::format("host functions need the compiler '{}', which cannot be started: {}", words[0],
                               std::generic_category().message(run.start_error)))
                 .help(fmt::format("install the package {}, or set {} to another compiler", compiler.package,
                                   compiler.variable))
                 .exits(ExitStatus::broken));
    }
    return run;
}

/// The files in the rule for `make` that the compiler writes, one to a line, without our own.
std::string headers_in(const std::string& rule, const Path& scratch) {
    std::string headers;
    std::string name;
    for (size_t at = 0; at < rule.size(); ++at) {
        const bool is_escaped = rule[at] == '\\' || (rule[at] == '$' && rule[at + 1] == '$');
        if (is_escaped) ++at;
        if (rule[at] != '\n' && (rule[at] != ' ' || is_escaped)) {
            name += rule[at];
            continue;
        }
        if (!name.empty() && !name.starts_with(scratch.string())) headers += name + '\n';
        name.clear();
    }
    return headers;
}

std::string library_key(const std::string& source_key, const std::string& headers, const Path& folder) {
    std::string stamps;
    for (const std::string_view name : split(headers, '\n')) {
        if (name.empty()) continue;
        const Path path = folder / name;
        std::error_code absent;
        stamps += fmt::format("{} {} {}\n", path.string(), file_size(path, absent),
                              last_write_time(path, absent).time_since_epoch().count());
    }
    return cache_key({source_key, stamps});
}

std::string source_key(const std::string& text, const ProgramSource& source) {
    std::string setting;
    for (const std::string& word : compiler_command(source, "")) setting += word + '\n';
    for (const char* variable : {"CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH"})
        setting += environment_text(variable) + '\n';
    // Machines may share a home folder, and -march=native is for this one.
    std::array<char, 256> machine{};
    if (setting.find("=native") != std::string::npos) gethostname(machine.data(), machine.size() - 1);
    return cache_key({text, setting, machine.data()});
}

/// The options may name objects or libraries of the user's own, whose changes the cache would not see.
bool links_users_files(const ProgramSource& source) {
    const std::vector<std::string> words = reflection::option_words({source.options, {}});
    for (size_t i = 1; i < words.size(); ++i) {
        const bool is_folder_or_header = words[i - 1] == "-I" || words[i - 1].starts_with("-i");
        if (words[i].starts_with('-') ? words[i].starts_with("-L") || words[i].starts_with("-Wl,")
                                      : !is_folder_or_header)
            return true;
    }
    return false;
}

std::string build_library(const ProgramSource& source, const std::string& entry_points,
                          const BuildOptions& options, Diagnostics& diagnostics) {
    const DiskCache cache(links_users_files(source) ? Path() : program_cache_folder(options));
    const std::string key = source_key(source.text + entry_points, source);
    if (const auto headers = cache.find(key)) {
        if (auto library = cache.find(library_key(key, *headers, source.folder))) return std::move(*library);
    }
    const TemporaryFolder scratch;
    write_file(scratch.path() / compiler_for(source).file, source.text + "#include \"clpipe-entries.h\"\n");
    // The user's warnings are not for our code.
    write_file(scratch.path() / "clpipe-entries.h",
               "#pragma GCC system_header\n#line 1 \"<clpipe>\"\n" + entry_points);
    // Or a function called `step` or `index` would give way to the C library's.
    write_file(scratch.path() / "exports",
               fmt::format("{{ global: {}*; local: *; }};", HostFunction::entry_prefix));
    const auto output = [&](const char* name) {
        return read_file(scratch.path() / name, source.span, most_compiled_bytes);
    };
    if (const ToolRun run = run_compiler(compiler_command(source, scratch.path()), source); !run.succeeded) {
        for (const Diagnostic& each : build_errors(source, run.output)) diagnostics.add(each);
        return {};
    }
    std::string library = output("library");
    if (!cache.is_on()) return library;
    const std::string headers = headers_in(output("headers"), scratch.path());
    cache.store(library_key(key, headers, source.folder), library);
    cache.store(key, headers);
    return library;
}

}  // namespace

std::vector<std::string> build_host_libraries(const Pipeline& pipeline, const BuildOptions& options,
                                              Diagnostics& diagnostics) {
    std::vector<std::string> libraries(pipeline.programs.size());
    for (uint32_t i = 0; i < libraries.size(); ++i) {
        const Program& program = pipeline.programs[i];
        if (!program.source.is_host()) continue;
        std::string entry_points;
        for (const Kernel& kernel : pipeline.kernels) {
            if (kernel.program == i) entry_points += kernel.info->host->entry_point;
        }
        if (entry_points.empty() && program.info->errors.empty()) continue;
        diagnostics.attempt(
            [&] { libraries[i] = build_library(program.source, entry_points, options, diagnostics); });
    }
    return libraries;
}

}  // namespace clpipe
