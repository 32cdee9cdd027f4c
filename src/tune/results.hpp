#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/timing.hpp"
#include "tune/space.hpp"

namespace clpipe {

/// What came of one configuration.
struct Attempt {
    uint64_t number = 0;
    ExitStatus status = ExitStatus::ok;
    /// Unless it is `ok`. A requirement that is not met has no code.
    std::string code;
    std::string reason;
    /// If it is.
    Timing time;
    uint64_t runs = 0;
    /// An `expect` or an `assert` has looked at its results.
    bool checked = false;
    /// Of a finalist: its time cannot be told from the winner's.
    bool is_tied = false;

    bool passed() const { return status == ExitStatus::ok; }
};

/// Fails `outcome` if it has passed without running a timed step.
Attempt attempt_from(uint64_t number, Outcome& outcome);

/// Whether `a` should win over `b`. One that has skipped the checks never beats one that has passed them.
bool is_better(const Attempt& a, const Attempt& b);

struct Tuning {
    Space space;
    DeviceIdentity device;
    /// In the order that they ended, those from the log first.
    std::vector<Attempt> attempts;
    uint64_t reused = 0;
    /// With the times of their second timing, and the winner first. Empty if the search was cut short.
    std::vector<Attempt> finalists;

    /// All that have passed: the finalists, and then the others from the best down.
    std::vector<Attempt> ranking() const;
};

/// Works out the `metric` entries of a pipeline. It refers to its arguments, and `device` may be null.
class Metrics {
public:
    Metrics(const Document& document, const Space& space, const DeviceProfile* device)
        : document_(document), space_(space), device_(device) {}

    /// Fails if one uses a name that has no value.
    void check() const;
    std::vector<std::string> names() const;
    /// Absent where one gives no finite number.
    std::vector<std::optional<double>> of(const Attempt& attempt) const;

private:
    const Document& document_;
    const Space& space_;
    const DeviceProfile* device_;
};

}  // namespace clpipe
