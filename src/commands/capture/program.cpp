#include "commands/capture/program.hpp"

#include <dlfcn.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <system_error>

#include "base/subprocess.hpp"
#include "base/words.hpp"
#include "recorder/records.hpp"

namespace clpipe {
namespace {

namespace fs = std::filesystem;

constexpr const char* loader_name = "libOpenCL.so.1";

Path layer_file() {
    const Path folder = fs::read_symlink("/proc/self/exe").parent_path();
    // Beside the program in a build folder, and with the libraries once installed.
    const Path built = folder / "libclpipe-capture.so";
    Path file = exists(built) ? built : (folder / CLPIPE_LAYER_FOLDER / built.filename()).lexically_normal();
    if (!exists(file))
        fail(cannot_read(file, {}, ENOENT).help("install clpipe again").exits(ExitStatus::broken));
    return file;
}

/// No loader has a way to ask, and one that ignores layers says nothing.
bool takes_layers(const Path& loader) {
    return exists(loader) && read_file(loader, {}, 1 << 28).find("OPENCL_LAYERS") != std::string::npos;
}

/// The one that a program gets from `dlopen`.
Path default_loader() {
    Dl_info found{};
    return dladdr(dlsym(RTLD_NEXT, "clGetPlatformIDs"), &found) != 0 ? found.dli_fname : "";
}

Path system_loader() {
    for (const char* folder : {"/usr/lib/" CLPIPE_LIBRARY_ARCHITECTURE, "/usr/lib64", "/usr/lib"}) {
        if (takes_layers(Path(folder) / loader_name)) return Path(folder) / loader_name;
    }
    return {};
}

}  // namespace

RecordedProgram::RecordedProgram(std::vector<std::string> command, Path folder)
    : command_(std::move(command)), folder_(std::move(folder)) {
    for (char** each = environ; *each != nullptr; ++each) {
        const std::string_view entry = *each;
        if (const size_t sign = entry.find('='); sign != std::string_view::npos)
            variables_.emplace(entry.substr(0, sign), entry.substr(sign + 1));
    }
    variables_[trace::folder_variable] = folder_;
    // First, because ocl-icd cuts the list after its first entry for child processes.
    prepend("OPENCL_LAYERS", layer_file());
    // With their caches on, these two load binaries, and never show their sources.
    variables_.emplace("PYOPENCL_NO_CACHE", "1");
    variables_.emplace("OPENCV_OPENCL_CACHE_ENABLE", "0");
    replace_loader();
}

void RecordedProgram::prepend(const char* variable, const std::string& entry) {
    std::string& list = variables_[variable];
    if (!list.starts_with(entry)) list = entry + (list.empty() ? "" : ":") + list;
}

std::vector<std::string> RecordedProgram::environment() const {
    std::vector<std::string> entries;
    for (const auto& [name, value] : variables_) entries.push_back(fmt::format("{}={}", name, value));
    return entries;
}

Path RecordedProgram::linked_loader() const {
    Path file = command_[0];
    const auto path = variables_.find("PATH");
    for (const std::string_view folder :
         split(path != variables_.end() ? path->second : std::string_view(), ':')) {
        if (!file.has_parent_path() && access((folder / file).c_str(), X_OK) == 0) file = folder / file;
    }
    const auto search = variables_.find("LD_LIBRARY_PATH");
    const std::string listed =
        run_tool(
            {"env", "LD_LIBRARY_PATH=" + (search != variables_.end() ? search->second : ""), "ldd", file})
            .output;
    const std::string label = std::string(loader_name) + " => /";
    const size_t start = listed.find(label);
    if (start == std::string::npos) return {};
    const size_t first = start + label.size() - 1;
    return listed.substr(first, listed.find(" (0x", first) - first);
}

void RecordedProgram::replace_loader() {
    const Path linked = linked_loader();
    const Path loader = linked.empty() ? default_loader() : linked;
    if (takes_layers(loader)) return;
    const Path other = system_loader();
    if (other.empty()) {
        deaf_loader_ = loader;
        return;
    }
    const Path links = folder_ / "loader";
    create_directory(links);
    for (const char* name : {loader_name, "libOpenCL.so"}) create_symlink(other, links / name);
    prepend("LD_LIBRARY_PATH", links);
    // An RPATH comes before that variable.
    if (!linked.empty() && !takes_layers(linked_loader())) prepend("LD_PRELOAD", other);

    // ocl-icd does not know OCL_ICD_FILENAMES, so each driver that it names gets an .icd file.
    if (!variables_.contains("OCL_ICD_FILENAMES")) return;
    const Path vendors = folder_ / "vendors";
    create_directory(vendors);
    std::error_code ignored;
    const auto usual = variables_.find("OCL_ICD_VENDORS");
    for (const auto& each :
         fs::directory_iterator(usual != variables_.end() ? usual->second : "/etc/OpenCL/vendors", ignored))
        create_symlink(absolute(each.path()), vendors / each.path().filename());
    unsigned count = 0;
    for (const std::string_view driver : split(variables_["OCL_ICD_FILENAMES"], ':'))
        write_file(vendors / fmt::format("named-{}.icd", ++count), std::string(driver) + "\n");
    variables_["OCL_ICD_VENDORS"] = vendors;
}

int RecordedProgram::run(bool spare_output) {
    sigset_t awaited;
    sigemptyset(&awaited);
    for (const int each : {SIGCHLD, SIGINT, SIGQUIT, SIGTERM, SIGHUP}) sigaddset(&awaited, each);
    sigset_t earlier;
    sigprocmask(SIG_BLOCK, &awaited, &earlier);
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    if (spare_output) posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    std::vector<std::string> entries = environment();
    pid_t process = 0;
    const int problem = posix_spawnp(&process, command_[0].c_str(), &actions, &attributes,
                                     pointers_to(command_).data(), pointers_to(entries).data());
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    int status = 0;
    while (problem == 0 && waitpid(process, &status, WNOHANG) == 0) {
        siginfo_t signal{};
        // The terminal's signals reach the program by themselves.
        if (sigwaitinfo(&awaited, &signal) > 0 && signal.si_signo != SIGCHLD && signal.si_code != SI_KERNEL)
            kill(process, signal.si_signo);
    }
    for (const timespec now{}; sigtimedwait(&awaited, nullptr, &now) > 0;) {
    }
    sigprocmask(SIG_SETMASK, &earlier, nullptr);
    if (problem == 0) return status;
    Diagnostic refusal =
        error("program-failed", {},
              fmt::format("cannot start '{}': {}", command_[0], std::generic_category().message(problem)));
    if (problem == ENOENT && !Path(command_[0]).has_parent_path() && fs::exists(command_[0]))
        refusal.help(fmt::format("write ./{}", command_[0]));
    fail(refusal.exits(ExitStatus::broken));
}

void RecordedProgram::explain_absence(Diagnostic& problem) const {
    if (!deaf_loader_.empty()) {
        problem.note(fmt::format("its loader, {}, ignores layers", deaf_loader_.string()))
            .help("install ocl-icd-libopencl1, version 2.3 or later");
    } else if (const Path linked = linked_loader(); !linked.empty()) {
        problem
            .note(fmt::format(
                "it is linked with {}, which starts the layer at the first OpenCL call if it finds a driver",
                linked.string()))
            .help(
                "check that `clpipe devices` lists a device, and that the program's options turn OpenCL on");
    } else {
        problem
            .note(fmt::format(
                "'{}' is not linked with {}; it may load that later, or start a program that does",
                command_[0], loader_name))
            .help(
                "check that its options turn OpenCL on. The layer cannot reach a program that clears its "
                "environment, as sudo does, or that links a driver or an old loader of its own");
    }
}

}  // namespace clpipe
