#include "isolate/activity.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <map>
#include <nlohmann/json.hpp>

#include "base/text.hpp"

namespace clpipe {
namespace {

std::string pass_text(const Progress& progress) {
    const uint64_t pass = progress.pass;
    const uint64_t passes = progress.passes;
    if (passes > 0) return fmt::format("pass {} of {}", std::min(pass + 1, passes), passes);
    return pass > 0 ? fmt::format("pass {}", pass + 1) : "";
}

}  // namespace

Json Activity::outline(const Pipeline& pipeline) {
    std::map<SourcePtr, size_t> numbers;
    Json files = Json::array();
    Json steps = Json::array();
    for (const Step& step : pipeline.steps) {
        const auto [file, is_new] = numbers.try_emplace(step.span.file, files.size());
        if (is_new) files.push_back(Json::array({file->first->name(), file->first->text()}));
        const Step* call = pipeline.call_around(step.id, step.id);
        steps.push_back({step.label, step.span.offset, step.span.length,
                         std::holds_alternative<RunStep>(step.action), file->second,
                         call != nullptr ? Json(uint32_t{call->id}) : Json()});
    }
    Json devices = Json::array();
    for (const NamedDevice& device : pipeline.devices) devices.push_back(device.name);
    return {{"files", std::move(files)}, {"steps", std::move(steps)}, {"devices", std::move(devices)}};
}

Activity::Activity(std::string description, Span place)
    : description_(std::move(description)), place_(std::move(place)) {}

Activity::Activity(const Json& outline, const Progress& progress)
    : description_("running the pipeline"),
      devices_(outline["devices"].get<std::vector<std::string>>()),
      progress_(&progress) {
    std::vector<SourcePtr> files;
    for (const Json& file : outline["files"])
        files.push_back(std::make_shared<SourceFile>(file[0].get<std::string>(), file[1].get<std::string>()));
    for (const Json& step : outline["steps"]) {
        const Span span{files.at(step[4].get<size_t>()), step[1].get<uint32_t>(), step[2].get<uint32_t>()};
        steps_.push_back(
            {step[0].get<std::string>(), span, step[3].get<bool>(), step[5].get<std::optional<uint32_t>>()});
    }
    if (!steps_.empty()) place_ = steps_[0].span;
}

std::vector<const Activity::StepName*> Activity::suspects() const {
    std::vector<const StepName*> found;
    if (progress_ == nullptr) return found;
    // A wild kernel on a CPU device can overwrite the shared memory too, so no id is trusted.
    for (const StepId step : steps_in_flight(*progress_)) {
        if (step < steps_.size()) found.push_back(&steps_[step]);
    }
    const auto is_launch = [](const StepName* step) { return step->is_launch; };
    const uint32_t current = progress_->current - 1;
    if (progress_->in_host_function && current < steps_.size()) {
        std::erase(found, &steps_[current]);
        found.insert(found.begin(), &steps_[current]);
    }
    if (std::any_of(found.begin(), found.end(), is_launch)) {
        std::erase_if(found, std::not_fn(is_launch));
        return found;
    }
    // A driver may crash or block inside the call that enqueues the host's step.
    if (current < steps_.size() && (found.empty() || steps_[current].is_launch)) return {&steps_[current]};
    return found;
}

Diagnostic Activity::locate(Diagnostic diagnostic) const {
    constexpr size_t most_named = 8;
    const std::vector<const StepName*> steps = suspects();
    if (steps.empty()) {
        diagnostic.message += " while " + description_;
        diagnostic.span = place_;
        return diagnostic;
    }
    std::vector<std::string> labels;
    for (size_t i = 0; i < steps.size(); ++i) {
        labels.push_back("'" + steps[i]->label + "'");
        if (i > 0 && i < most_named) diagnostic.note(labels.back() + " was also in flight", steps[i]->span);
    }
    diagnostic.message += fmt::format(" with step{} {} in flight", steps.size() > 1 ? "s" : "",
                                      short_listing(std::move(labels), most_named));
    std::vector<std::string> busy;
    for (uint32_t device = 0; device < devices_.size(); ++device) {
        if (!steps_in_flight(*progress_, device).empty()) busy.push_back("'" + devices_[device] + "'");
    }
    if (!busy.empty() && diagnostic.code != "device-lost")
        diagnostic.message += " on " + short_listing(busy, most_named);
    diagnostic.span = steps[0]->span;
    for (auto call = steps[0]->call; call; call = steps_[*call].call)
        diagnostic = in_calls(std::move(diagnostic), {steps_[*call].span});
    if (const std::string pass = pass_text(*progress_); !pass.empty()) {
        diagnostic.note("the host had reached " + pass + " of the outermost loop");
    }
    if (steps.size() > 1) diagnostic.help("--serial runs one step at a time, and so names the one at fault");
    return diagnostic;
}

Diagnostic Activity::crashed(const std::string& ending, bool is_simulated) const {
    Diagnostic crash = locate(error("crash", {}, "the run crashed").exits(ExitStatus::broken));
    crash.remarks.insert(crash.remarks.begin(), {Remark::Kind::note, "its process ended with " + ending, {}});
    if (progress_ != nullptr && progress_->in_host_function) {
        return crash.help(
            "the host function may have left the bounds of a buffer, which --guard shows; to fail the run, "
            "it should return a value other than 0, and not exit or abort");
    }
    if (is_simulated)
        return crash.help(
            "Oclgrind itself broke down, and the kernel may well be correct; `--guard` and `--check-nan` "
            "work on any device");
    const std::vector<const StepName*> steps = suspects();
    if (!steps.empty() && steps[0]->is_launch) {
        return crash.help("a kernel most likely left the bounds of a buffer; --sanitize finds the line");
    }
    return crash.help("try another --device to tell a fault of this driver from one of clpipe");
}

Diagnostic Activity::timed_out(double limit) const {
    const std::string message = fmt::format("the timeout of {} s passed", limit);
    Diagnostic late = locate(error("timeout", {}, message).exits(ExitStatus::broken));
    if (progress_ == nullptr) return late.help("raise --timeout; a first build can take several seconds");
    if (progress_->in_host_function)
        return late.help(
            "look for a loop in the host function that never ends, or raise `timeout` or --timeout");
    return late.help(
        "look for a loop that never ends or a barrier that only some work-items reach, or raise the "
        "limit with `timeout` or --timeout");
}

std::string Activity::progress_line() const {
    const std::vector<const StepName*> steps = suspects();
    if (steps.empty()) return description_;
    const std::string pass = pass_text(*progress_);
    return (pass.empty() ? "" : pass + ", ") + steps[0]->label;
}

}  // namespace clpipe
