#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/files.hpp"

namespace clpipe {

/// A user's program, with the environment that gets the recorder into it.
class RecordedProgram {
public:
    /// The trace goes to `folder`.
    RecordedProgram(std::vector<std::string> command, Path folder);

    /// Waits for it, and gives its wait status. Ctrl-C ends only the program, so that what it did can still
    /// be judged. With `spare_output`, its standard output goes to standard error.
    int run(bool spare_output);
    /// Notes what may have kept the recorder out.
    void explain_absence(Diagnostic& problem) const;

private:
    /// Puts a loader that takes layers ahead of one that does not.
    void replace_loader();
    /// The loader that the program is linked with; empty if none.
    Path linked_loader() const;
    void prepend(const char* variable, const std::string& entry);
    std::vector<std::string> environment() const;

    std::vector<std::string> command_;
    Path folder_;
    std::map<std::string, std::string> variables_;
    /// Set if it ignores layers, and there is no other.
    Path deaf_loader_;
};

}  // namespace clpipe
