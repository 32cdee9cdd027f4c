#include "library/runner.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <numeric>

#include "engine/findings.hpp"
#include "execute/observers/poison.hpp"
#include "report/console.hpp"
#include "report/run.hpp"

namespace clpipe {
namespace {

/// Does for an embedded run what the supervisor does for a worker's, as far as that can be done between
/// steps. It also follows the swaps.
class Companion final : public Observer {
public:
    Companion(const KeptJob& kept, RunMemory& memory, const std::atomic<bool>* stop)
        : resources(kept.was_read.size()),
          kept_(kept),
          memory_(memory),
          stop_(stop),
          timeout_(kept.job.pipeline.timeout) {
        std::iota(resources.begin(), resources.end(), ResourceId());
    }

    bool needs_serial_run() const override { return false; }
    bool looks_at_fetched() const override { return false; }
    void begin(ObservedRun& run) override {
        session_ = &run.session();
        memory_.copy_in();
    }

    void passed(const Step& step, const WalkState& state) override {
        if (const auto* swap = std::get_if<SwapStep>(&step.action)) {
            for (const Slot slot : {swap->first, swap->second}) resources[slot] = state.resource(slot);
        }
        if (stop_ != nullptr || timeout_) keep_pace();
        if (stop_ != nullptr && *stop_)
            fail(error("interrupted", step.span, "the run was stopped").exits(ExitStatus::broken));
        require_time(step.span);
    }

    /// For small data, a second wait for the device costs more than the read.
    void walked(ObservedRun& run) override {
        constexpr uint64_t most_bytes = 64 << 10;
        for (Slot slot; slot < resources.size(); ++slot) {
            if (!kept_.was_read[slot] ||
                run.pipeline().resources[resources[slot]].layout.bytes() > most_bytes)
                continue;
            kept_.was_read[slot] = false;
            fetched.emplace_back(slot, run.read(whole_view(run.pipeline(), resources[slot])));
        }
    }

    void require_time(const Span& place) const {
        if (!timeout_ || seconds() < *timeout_) return;
        fail(error("timeout", place, fmt::format("the timeout of {} s passed", *timeout_))
                 .help("look for a loop that never ends, or raise `timeout`")
                 .exits(ExitStatus::broken));
    }

    double seconds() const { return host_clock() - start_; }

    /// By slot.
    std::vector<ResourceId> resources;
    std::vector<std::pair<Slot, HostArray>> fetched;

private:
    /// Nothing takes a command back from the device, so the walk stays only about a tenth of a second ahead
    /// of it.
    void keep_pace() {
        constexpr double batch_seconds = 0.1;
        if (++steps_ < batch_) return;
        session_->drain();
        const double now = host_clock();
        const double taken = now - std::exchange(batch_start_, now);
        batch_ = taken < batch_seconds ? 2 * batch_ : std::max(batch_ / 2, least_batch);
        steps_ = 0;
    }

    /// Enough for independent steps to overlap.
    static constexpr uint64_t least_batch = 32;

    const KeptJob& kept_;
    Session* session_ = nullptr;
    uint64_t steps_ = 0;
    uint64_t batch_ = least_batch;
    double batch_start_ = host_clock();
    RunMemory& memory_;
    const std::atomic<bool>* stop_;
    std::optional<double> timeout_;
    double start_ = host_clock();
};

/// The threads of a driver stay behind in the parent, so a call in a child would wait for ever.
bool is_forked() {
    static const pid_t first_user = getpid();
    return getpid() != first_user;
}

void require_unforked() {
    if (!is_forked()) return;
    fail(error("no-device", {},
               "this process was forked from one that had used OpenCL, which no driver survives")
             .help("start it in another way, such as multiprocessing's \"spawn\"")
             .exits(ExitStatus::no_device));
}

template <typename Work>
Reply replying(const Work& work) {
    Reply reply;
    reply.diagnostics.contain([&] { work(reply); });
    reply.status = reply.diagnostics.has_errors() || reply.skip_notice.empty() ? reply.diagnostics.status()
                                                                               : ExitStatus::skipped;
    return reply;
}

std::unique_lock<std::mutex> lock_for(const Device& device, auto... how) {
    std::mutex* const mutex = device.exclusive_use();
    return mutex != nullptr ? std::unique_lock(*mutex, how...) : std::unique_lock<std::mutex>();
}

}  // namespace

std::string Reply::text() const {
    std::string text = render(diagnostics) + skip_notice;
    text.erase(text.find_last_not_of('\n') + 1);
    return text;
}

const NamedMemory* Reply::find(std::string_view name) const {
    const auto found =
        std::ranges::find_if(memory, [&](const NamedMemory& each) { return each.name->text == name; });
    return found == memory.end() || name.find('/') != std::string_view::npos ? nullptr : &*found;
}

std::vector<std::string> Reply::names() const {
    std::vector<std::string> all;
    for (const NamedMemory& each : memory) {
        if (each.name->text.find('/') == std::string::npos) all.push_back(each.name->text);
    }
    return all;
}

Runner::Runner(const Path& file, const std::optional<std::string>& text, RunnerOptions options, Reply& reply)
    : options_(std::move(options)) {
    reply = replying([&](Reply& loading) {
        // Its kernels and data are opened later, and the program may change its folder meanwhile.
        const Path path = absolute(file).lexically_normal();
        options_.out = (std::filesystem::current_path() / options_.out).lexically_normal();
        loaded_.document = text ? parse_document(path, *text, loaded_.diagnostics)
                                : load_document(path, loaded_.diagnostics);
        if (loaded_.diagnostics.has_errors()) return loading.diagnostics.merge(loaded_.diagnostics);
        if (!options_.device.empty() || options_.context != nullptr) open(loading.diagnostics);
    });
}

Device* Runner::open(Diagnostics& found) {
    require_unforked();
    if (!engine_)
        engine_.emplace(Request{.device = options_.device}, static_cast<Listener&>(*this), options_.context);
    if (device_ == nullptr) device_ = engine_->open(found, &*loaded_.document);
    return device_;
}

Reply Runner::run(std::span<const Given> arguments, const std::atomic<bool>* stop) {
    const std::lock_guard lock(mutex_);
    return replying([&](Reply& reply) {
        if (open(reply.diagnostics) == nullptr) return;
        const auto exclusive = lock_for(*device_);
        std::shared_ptr<KeptJob> kept = jobs_.find(arguments);
        const auto prepare = [&](const std::vector<Bound>& bound) {
            return engine_->prepare_run(loaded_, {}, bound);
        };
        if (!kept) kept = jobs_.make(arguments, prepare, *loaded_.document);
        execute(kept, arguments, stop, reply);
    });
}

std::optional<Reply> Runner::run_if_short(std::span<const Given> arguments) {
    constexpr double short_seconds = 0.02;
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock || device_ == nullptr || is_forked()) return std::nullopt;
    const auto exclusive = lock_for(*device_, std::try_to_lock);
    const std::shared_ptr<KeptJob> kept =
        exclusive || exclusive.mutex() == nullptr ? jobs_.find(arguments) : nullptr;
    // Where device data decides the steps, one run says nothing of the next.
    if (!kept || !kept->job.dry.complete || (!kept->changing.empty() && kept->uses.variable_decides_time) ||
        kept->latest_seconds > short_seconds)
        return std::nullopt;
    return replying([&](Reply& reply) { execute(kept, arguments, nullptr, reply); });
}

void Runner::execute(const std::shared_ptr<KeptJob>& kept, std::span<const Given> arguments,
                     const std::atomic<bool>* stop, Reply& reply) {
    const Job& job = kept->job;
    reply.diagnostics = job.diagnostics;
    if (job.unmet) reply.skip_notice = skip_notice(*job.unmet, job.unmet_on);
    if (job.status() != ExitStatus::ok) return;
    // Whoever stopped it may be using their arrays again.
    if (stop != nullptr && *stop)
        fail(error("interrupted", {}, "the run was stopped").exits(ExitStatus::broken));
    for (size_t i = 0; i < arguments.size(); ++i) {
        const auto* array = std::get_if<GivenArray>(&arguments[i].what);
        if (array == nullptr) continue;
        const Resource& target = job.pipeline.resources[kept->resources[i]];
        kept->relays[i]->current = elements_for(*array, target.name, target.layout);
    }
    RunMemory memory(*kept, arguments, *device_, *progress_, spares_);
    Companion companion(*kept, memory, stop);
    // A second run, which would settle a doubt, cannot be made on memory that is changed in place.
    Poison poison(false);
    RunOptions options;
    options.out = options_.out;
    options.changing_params = kept->changing_values(arguments);
    options.memory = memory.by_resource();
    options.is_watched = false;
    options.observers = {&companion};
    if (options_.poison) options.observers.push_back(&poison);
    Diagnostics found;
    output_.clear();
    engine_->execute(job, {}, std::move(options), found);
    reply.output = std::move(output_);
    reply.diagnostics.merge(found);
    if (found.has_errors()) return;
    companion.require_time({});
    kept->latest_seconds = companion.seconds();
    reply.memory = memory.finish(companion.resources);
    for (auto& [slot, data] : companion.fetched) reply.memory[slot].fetched = std::move(data);
    reply.job = kept;
}

Reply Runner::validate(const std::vector<std::string>& profiles, std::span<const Given> arguments) {
    const std::lock_guard lock(mutex_);
    return replying([&](Reply& reply) {
        const std::vector<Bound> bound = bind_all(arguments, *loaded_.document);
        Findings findings(Findings::Variant::device);
        bool any_fits = false;
        const auto add = [&](const Job& job, const std::string& device) {
            findings.add(device, job.diagnostics);
            any_fits = any_fits || !job.unmet;
            if (job.unmet) reply.skip_notice += skip_notice(*job.unmet, job.unmet_on);
        };
        if (profiles.empty()) {
            if (open(reply.diagnostics) == nullptr) return;
            const auto exclusive = lock_for(*device_);
            add(engine_->prepare(loaded_, {}, bound), device_->profile().name);
        }
        for (const ProfileSet& set : requested_profile_sets({.profiles = profiles}))
            add(check_offline(loaded_, {.profiles = profiles}, set, bound), set.name());
        reply.diagnostics = findings.folded();
        if (any_fits) reply.skip_notice.clear();
    });
}

Reply Runner::read(const Reply& result, const NamedMemory& from, std::byte* out) {
    const std::lock_guard lock(mutex_);
    // The caller's own memory is always read as it is now.
    result.job->was_read[&from - result.memory.data()] = !from.memory->is_foreign;
    return replying([&](Reply& /*reply*/) {
        require_unforked();
        if (!from.fetched.storage) return read_memory(from, out, *device_, *progress_);
        std::ranges::copy(from.fetched.bytes(), out);
    });
}

}  // namespace clpipe
