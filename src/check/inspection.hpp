#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "device/profile.hpp"
#include "pipeline/walk.hpp"

namespace clpipe {

/// What every rule is given: the pipeline, the device's limits, and the way to report.
class Inspection {
public:
    /// A real run stops at an error by failing, and the walk then notes the pass and reports it.
    enum class OnError { go_on, stop };

    Inspection(const Pipeline& checked, const DeviceProfile& profile, Diagnostics& diagnostics,
               OnError on_error = OnError::go_on)
        : pipeline(checked), device(profile), diagnostics_(diagnostics), on_error_(on_error) {}

    const Pipeline& pipeline;
    const DeviceProfile& device;

    /// Later reports are about `step` and, given a `walk`, note its pass. Both may be null.
    void look_at(const Step* step, const WalkState* walk = nullptr) {
        step_ = step;
        walk_ = walk;
    }

    /// `cause` tells two findings of one step apart where their places do not.
    void report(const Diagnostic& diagnostic, std::optional<uint64_t> cause = {});
    /// For a step that cannot be carried out. If the run is `certain` to get there, `allow` has no say.
    void report_failure(const Diagnostic& diagnostic, bool certain);
    bool has_errors() const { return diagnostics_.has_errors(); }
    /// For a rule that is too costly to apply in vain.
    bool allows(Code code) const { return pipeline.allowed_in(step_).covers(code); }

    /// A numeric property of the device. If the profile lacks it, `what` is listed as not checked.
    std::optional<uint64_t> limit(std::string_view property, std::string_view what);
    /// Lists `what` as not checked because the profile lacks `property`.
    void lacks(std::string_view property, std::string_view what);
    void not_checked(const std::string& what) { diagnostics_.not_checked(what); }

private:
    Diagnostics& diagnostics_;
    OnError on_error_;
    const Step* step_ = nullptr;
    const WalkState* walk_ = nullptr;
};

/// "'produce'" for a step with an id, or else "'run twice' on line 12".
std::string step_mention(const Step& step);
/// "some drivers report this as CL_INVALID_KERNEL_ARGS (-52)"
std::string driver_note(int opencl_error);
/// A saturated size reads "more than ...".
std::string bytes_text(uint64_t bytes);

}  // namespace clpipe
