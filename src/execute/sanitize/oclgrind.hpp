#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "execute/sanitize/oclgrind_log.hpp"

namespace clpipe {

/// Makes Oclgrind the only driver of this process, with its checks on unless the user's environment
/// turns them off. No driver may have started. Fails with `no-sanitizer`.
class Oclgrind {
public:
    /// The check for uninitialised values crashes or gives up on some correct kernels. Pass false to
    /// run such a case again, in a fresh process.
    explicit Oclgrind(bool checks_uninitialised = true);
    Oclgrind(const Oclgrind&) = delete;
    Oclgrind& operator=(const Oclgrind&) = delete;
    ~Oclgrind();

    /// The checks that are off, each with its reason, for `Diagnostics::not_checked`.
    const std::vector<std::string>& checks_left_out() const { return checks_left_out_; }
    /// Gives the entries logged since the last call. No command may be running.
    void take_entries(const EntrySink& each);

private:
    std::string log_path() const;

    std::vector<std::string> checks_left_out_;
    int log_ = -1;
    int64_t consumed_ = 0;
};

}  // namespace clpipe
