#include "isolate/worker_side.hpp"

#include <unistd.h>

#include <cstdio>
#include <mutex>
#include <nlohmann/json.hpp>

namespace clpipe {
namespace {

class RemoteWatch : public Watch {
public:
    RemoteWatch(Channel& channel, Progress& progress, bool wants_json)
        : channel_(channel), progress_(progress), wants_json_(wants_json) {}

    void diagnose(const Diagnostics& diagnostics) override {
        if (diagnostics.all().empty() && diagnostics.unchecked().empty()) return;
        show({Message::diagnose, pack(diagnostics)});
    }
    void print(std::string_view text) override { show({Message::print, text}); }
    void inform(std::string_view text) override { show({Message::inform, text}); }

    /// Takes the same way as a kernel's printf, which keeps the two in order.
    void output(std::string_view text) override {
        std::fwrite(text.data(), 1, text.size(), stdout);
        std::fflush(stdout);
    }

    void set(const std::string& field, Json value) override {
        if (wants_json_) tell({Message::set, field, std::move(value)});
    }
    bool wants_json() const override { return wants_json_; }

    void doing(const std::string& activity, const Span& place) override {
        tell({Message::doing, activity, pack(place)});
    }
    Progress& executing(const Pipeline& pipeline) override {
        tell({Message::executing, Activity::outline(pipeline)});
        return progress_;
    }
    void deposit(const Diagnostic& diagnostic) override { tell({Message::deposit, pack(diagnostic)}); }
    void limit(std::optional<double> seconds) override {
        tell({Message::limit, seconds ? Json(*seconds) : Json()});
    }

    void done(ExitStatus status) {
        std::fflush(stdout);
        tell({Message::done, status});
    }

private:
    void tell(const Json& message) {
        const std::lock_guard lock(mutex_);
        channel_.send(message);
    }

    /// Waits for the supervisor's answer, so that later output cannot overtake the message.
    void show(const Json& message) {
        std::fflush(stdout);
        const std::lock_guard lock(mutex_);
        channel_.send(message);
        channel_.receive(true);
    }

    std::mutex mutex_;
    Channel& channel_;
    Progress& progress_;
    bool wants_json_;
};

}  // namespace

void serve_tasks(Channel channel, Progress& progress, const Worker::Work& work) {
    while (const std::optional<Json> order = channel.receive(true)) {
        RemoteWatch watch(channel, progress, (*order)["json"].get<bool>());
        watch.done(watch.attempt([&] { return work((*order)["task"].get<uint64_t>(), watch); }));
    }
    _exit(0);
}

}  // namespace clpipe
