#include "execute/functions/host_functions.hpp"

#include <dlfcn.h>
#include <fmt/core.h>
#include <link.h>

#include <cstdio>
#include <span>

namespace clpipe {
namespace {

/// While it lives, a crash or a timeout is blamed on the current step's function.
class InHostFunction {
public:
    explicit InHostFunction(Progress& progress) : progress_(progress) { progress_.in_host_function = true; }
    InHostFunction(const InHostFunction&) = delete;
    InHostFunction& operator=(const InHostFunction&) = delete;
    ~InHostFunction() { progress_.in_host_function = false; }

private:
    Progress& progress_;
};

/// What it brought in has to outlast it: OpenMP's threads, for one, go on running their library's code.
void keep_dependencies(void* library) {
    link_map* loaded = nullptr;
    dlinfo(library, RTLD_DI_LINKMAP, static_cast<void*>(&loaded));
    while ((loaded = loaded->l_next) != nullptr)
        dlopen(loaded->l_name, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}

/// Through a file of a new name, since `dlopen` gives the same copy again for a name that it knows.
std::shared_ptr<void> load_library(const std::string& bytes, const Program& program) {
    const TemporaryFolder folder;
    const Path path = folder.path() / "library.so";
    write_file(path, bytes);
    void* const library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr) {
        fail(error("cannot-load", program.source.span,
                   fmt::format("the host functions of {} cannot be loaded: {}", program.label, dlerror()))
                 .help("add the folder of a shared library to LD_LIBRARY_PATH, or set TMPDIR to a folder "
                       "where programs may run")
                 .exits(ExitStatus::broken));
    }
    keep_dependencies(library);
    return {library, dlclose};
}

}  // namespace

HostFunctions::HostFunctions(const Pipeline& pipeline, const std::vector<std::string>& libraries,
                             Progress& progress)
    : pipeline_(pipeline), progress_(progress), libraries_(pipeline.programs.size()) {
    entry_points_.resize(pipeline.kernels.size());
    for (const Step& step : pipeline.steps) {
        const auto* run = std::get_if<RunStep>(&step.action);
        if (run == nullptr || !pipeline.kernels[run->kernel].info->host) continue;
        const Kernel& function = pipeline.kernels[run->kernel];
        std::shared_ptr<void>& library = libraries_[function.program];
        if (!library) {
            // Loading runs the constructors of its variables, which may crash too.
            progress.current = step.id + 1;
            const InHostFunction mark(progress);
            library = load_library(libraries[function.program], pipeline.programs[function.program]);
        }
        entry_points_[run->kernel] = reinterpret_cast<EntryPoint>(
            dlsym(library.get(), (HostFunction::entry_prefix + function.info->name).c_str()));
    }
}

void HostFunctions::call(Session& session, const Turn& turn, const Command& command, const Launch& launch) {
    int result = 0;
    session.lend(turn, command.views(), [&](std::span<void* const> pointers) {
        auto pointer = pointers.begin();
        arguments_.clear();
        for (const Argument& argument : launch.arguments) {
            arguments_.push_back(argument.kind == Binding::Kind::memory ? *pointer++
                                 : argument.kind == Binding::Kind::value
                                     ? const_cast<std::byte*>(argument.value.data())
                                     : nullptr);
        }
        const InHostFunction mark(progress_);
        result = entry_points_[launch.kernel](arguments_.data());
        // A driver's printf may go around the C library's buffer.
        std::fflush(stdout);
    });
    if (result == 0) return;
    const KernelInfo& function = *pipeline_.kernels[launch.kernel].info;
    fail(error("host-result", command.step->span, fmt::format("{} returned {}", function.name, result))
             .note("any result but 0 fails the run", function.span)
             .exits(ExitStatus::wrong_result));
}

}  // namespace clpipe
