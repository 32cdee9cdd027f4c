#include "isolate/watch.hpp"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <nlohmann/json.hpp>

#include "isolate/activity.hpp"
#include "isolate/wire.hpp"

namespace clpipe {

// NOLINTNEXTLINE(bugprone-exception-escape): ending the worker is what an exception should do here.
void Watch::serve(const Work& work) noexcept {
    while (const std::optional<Json> request = channel_.receive(true)) {
        Outcome outcome;
        Diagnostics thrown;
        thrown.contain([&] { outcome = work(request->get<Request>(), *this); });
        if (thrown.has_errors()) outcome = {thrown.status(), thrown};
        std::fflush(stdout);
        tell({Message::done, outcome});
    }
    _exit(0);
}

void Watch::tell(const Json& message) {
    const std::lock_guard lock(mutex_);
    channel_.send(message);
}

void Watch::show(const Json& message) {
    std::fflush(stdout);
    const std::lock_guard lock(mutex_);
    channel_.send(message);
    channel_.receive(true);
}

void Watch::diagnose(const Diagnostics& diagnostics) {
    show({Message::diagnose, diagnostics});
}

void Watch::print(std::string_view text) {
    show({Message::print, text});
}

/// Takes the same way as a kernel's printf, which keeps the two in order.
void Watch::output(std::string_view text) {
    std::fwrite(text.data(), 1, text.size(), stdout);
    std::fflush(stdout);
}

void Watch::inform(std::string_view text) {
    show({Message::inform, text});
}

void Watch::set(const std::string& field, Json value) {
    if (wants_json_) tell({Message::set, field, std::move(value)});
}

void Watch::doing(const std::string& activity, const Span& place) {
    tell({Message::doing, activity, place});
}

Progress* Watch::executing(const Pipeline& pipeline) {
    tell({Message::executing, Activity::outline(pipeline)});
    // As at the start of a program, or a host function would draw other numbers in each case.
    std::srand(1);
    return &progress_;
}

void Watch::limit(std::optional<double> seconds) {
    tell({Message::limit, seconds});
}

void Watch::reached(const Outcome& so_far) {
    show({Message::reached, so_far});
}

void Watch::take_turn(bool needs_cores) {
    show({Message::turn, needs_cores});
}

void Watch::stalled(const Diagnostic& cause, bool is_certain) {
    tell({Message::stalled, cause, is_certain});
}

void Watch::found(const Diagnostic& diagnostic) {
    tell({Message::found, diagnostic});
}

}  // namespace clpipe
