#include "base/subprocess.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>

namespace clpipe {

std::vector<char*> pointers_to(std::vector<std::string>& words) {
    std::vector<char*> pointers(words.size() + 1);
    std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
    return pointers;
}

ToolRun run_tool(std::vector<std::string> words, const Path& folder) {
    std::vector<std::string> environment{"LC_ALL=C"};
    for (char** each = environ; *each != nullptr; ++each) {
        if (!std::string_view(*each).starts_with("LC_ALL=")) environment.emplace_back(*each);
    }
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) return {.start_error = errno};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
    posix_spawn_file_actions_addchdir_np(&actions, folder.c_str());
    pid_t process = 0;
    ToolRun run{.start_error = posix_spawnp(&process, words[0].c_str(), &actions, nullptr,
                                            pointers_to(words).data(), pointers_to(environment).data())};
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    std::array<char, 4096> piece{};
    for (ssize_t count = 1; count > 0 || (count < 0 && errno == EINTR);) {
        count = read(ends[0], piece.data(), piece.size());
        if (count > 0) run.output.append(piece.data(), count);
    }
    close(ends[0]);
    int status = -1;
    while (run.start_error == 0 && waitpid(process, &status, 0) < 0 && errno == EINTR) {
    }
    run.succeeded = status == 0;
    return run;
}

std::string ending_text(int wait_status) {
    if (!WIFSIGNALED(wait_status)) return fmt::format("exit status {}", WEXITSTATUS(wait_status));
    const int number = WTERMSIG(wait_status);
    return fmt::format("signal {} ({}){}", number, strsignal(number),
                       number == SIGKILL ? ", which the system sends when memory runs out" : "");
}

}  // namespace clpipe
