#include "library/jobs.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "data/source.hpp"

namespace clpipe {
namespace {

/// A zero is checked as what it is, since it may be a divisor.
bool is_plain_number(const Given& given) {
    const auto* value = std::get_if<Value>(&given.what);
    return value != nullptr &&
           (std::holds_alternative<Int>(value->data) || std::holds_alternative<double>(value->data)) &&
           to_real(*value, {}) != 0;
}

/// A frame before any step, in which only the changing params have values.
class ChangingParams final : public Frame {
public:
    explicit ChangingParams(std::vector<Value> values) : values_(std::move(values)) {}

    const Value& variable(const ExprNode& node) override {
        if (node.slot >= values_.size()) throw AlreadyReported();
        return values_[node.slot];
    }
    const ResourceShape& shape(uint32_t /*slot*/) override { throw AlreadyReported(); }
    std::optional<HostArray> read(uint32_t /*slot*/, const Region& /*region*/,
                                  const Span& /*span*/) override {
        return std::nullopt;
    }
    std::optional<HostArray> read_some(uint32_t /*slot*/, const Span& /*span*/) override {
        return std::nullopt;
    }

private:
    std::vector<Value> values_;
};

/// In any doubt it is false, and a job for those very values gives the verdict.
bool meets_open_constraints(const KeptJob& kept, std::span<const Given> arguments) {
    if (kept.job.open_constraints.empty()) return true;
    ChangingParams frame(kept.changing_values(arguments));
    bool met = false;
    Diagnostics().attempt([&] {
        met = std::ranges::all_of(kept.job.open_constraints, [&](const Condition& each) {
            return holds(each.test, frame, ExitStatus::invalid) == true;
        });
    });
    return met;
}

std::string stamp_of(const Path& file) {
    std::error_code absent;
    return fmt::format("{} {}", file_size(file, absent),
                       last_write_time(file, absent).time_since_epoch().count());
}

/// A path that needs a variable cannot have given a size.
void stamp_inputs(KeptJob& kept) {
    ChangingParams no_values({});
    for (const Step& step : kept.job.pipeline.steps) {
        const auto* fill = std::get_if<FillDecl>(&step.action);
        const auto* file =
            step.is_init && fill != nullptr ? std::get_if<FileData>(&fill->data.form) : nullptr;
        if (file == nullptr) continue;
        Diagnostics().attempt([&] {
            const Value text = render(file->path, no_values);
            if (!text.known()) return;
            const Path path = input_path(std::get<Text>(text.data), step.folder());
            kept.inputs.emplace_back(path, stamp_of(path));
        });
    }
}

bool is_current(const KeptJob& kept) {
    return std::ranges::all_of(kept.inputs,
                               [](const auto& input) { return stamp_of(input.first) == input.second; });
}

std::shared_ptr<KeptJob> kept_job(std::vector<Bound> bound, const Prepare& prepare) {
    auto kept = std::make_shared<KeptJob>();
    kept->relays.resize(bound.size());
    for (size_t i = 0; i < bound.size(); ++i) {
        auto* data = std::get_if<BoundData>(&bound[i].to);
        if (data != nullptr && data->init)
            data->init->form = GivenData{kept->relays[i] = std::make_shared<ArrayRelay>()};
    }
    kept->job = prepare(bound);
    if (kept->job.status() != ExitStatus::ok) return kept;
    const Pipeline& pipeline = kept->job.pipeline;
    for (const Bound& each : bound) {
        const auto is_it = [&](const Resource& resource) { return resource.name.text == each.name.text; };
        kept->resources.emplace_back(std::ranges::find_if(pipeline.resources, is_it) -
                                     pipeline.resources.begin());
    }
    for (const std::string& name : std::span(pipeline.variables).first(pipeline.changing_params))
        kept->changing.push_back(
            std::ranges::find_if(bound, [&](const Bound& each) { return each.name.text == name; }) -
            bound.begin());
    kept->uses = uses_in(pipeline);
    kept->was_read.resize(pipeline.resources.size());
    stamp_inputs(*kept);
    return kept;
}

bool checks_as_much(const Job& general, const Job& exact) {
    return general.status() == ExitStatus::ok && general.dry.complete &&
           general.diagnostics.all().size() == exact.diagnostics.all().size() &&
           general.diagnostics.unchecked() == exact.diagnostics.unchecked();
}

}  // namespace

std::vector<Value> KeptJob::changing_values(std::span<const Given> arguments) const {
    std::vector<Value> values;
    values.reserve(changing.size());
    for (const size_t argument : changing) values.push_back(std::get<Value>(arguments[argument].what));
    return values;
}

std::vector<Bound> bind_all(std::span<const Given> arguments, const Document& document) {
    std::vector<Bound> all;
    for (const Given& given : arguments) {
        if (std::ranges::count(arguments, given.name, &Given::name) > 1)
            fail(error("binding-mismatch", {}, fmt::format("'{}' is given twice", given.name))
                     .help("keep one of them"));
        all.push_back(bound_for(given, document));
    }
    return all;
}

bool Jobs::leaves_open(const Given& given) const {
    const auto verdict = can_be_open_.find(given.name);
    return verdict != can_be_open_.end() && verdict->second && is_plain_number(given);
}

std::string Jobs::key_of(std::span<const Given> arguments, bool is_general) const {
    std::string key;
    for (const Given& given : arguments) {
        key += given.name + '\0';
        if (!is_general || !leaves_open(given)) add_to_key(given, key);
        key += '\0';
    }
    return key;
}

std::shared_ptr<KeptJob> Jobs::find(std::span<const Given> arguments) {
    for (const bool is_general : {true, false}) {
        const auto entry = entries_.find(key_of(arguments, is_general));
        if (entry == entries_.end() || !is_current(*entry->second.job) ||
            !meets_open_constraints(*entry->second.job, arguments))
            continue;
        entry->second.last_use = ++uses_;
        return entry->second.job;
    }
    return nullptr;
}

void Jobs::keep(const std::string& key, std::shared_ptr<KeptJob> job) {
    constexpr size_t most_jobs = 32;
    drop_predictions(job->job.diagnostics);
    entries_[key] = {std::move(job), ++uses_};
    if (entries_.size() > most_jobs)
        entries_.erase(
            std::ranges::min_element(entries_, {}, [](const auto& each) { return each.second.last_use; }));
}

std::shared_ptr<KeptJob> Jobs::make(std::span<const Given> arguments, const Prepare& prepare,
                                    const Document& document) {
    std::shared_ptr<KeptJob> exact = kept_job(bind_all(arguments, document), prepare);
    if (exact->job.status() != ExitStatus::ok) return exact;
    std::shared_ptr<KeptJob> general;
    const auto try_general = [&] {
        std::vector<Bound> bound = bind_all(arguments, document);
        for (size_t i = 0; i < bound.size(); ++i) {
            if (leaves_open(arguments[i])) bound[i].to = Changing{};
        }
        const std::shared_ptr<KeptJob> tried = kept_job(std::move(bound), prepare);
        if (checks_as_much(tried->job, exact->job) && !tried->uses.variable_decides_check) general = tried;
        return general == tried;
    };
    for (const Given& given : arguments) {
        if (!is_plain_number(given) || can_be_open_.contains(given.name)) continue;
        const std::string value = to_string(std::get<Value>(given.what));
        if (first_values_.try_emplace(given.name, value).first->second == value) continue;
        bool& is_open = can_be_open_[given.name] = true;
        is_open = try_general();
    }
    if (!general && std::ranges::any_of(arguments, [&](const Given& given) { return leaves_open(given); }))
        try_general();
    if (general) keep(key_of(arguments, true), general);
    keep(key_of(arguments, false), exact);
    return exact;
}

}  // namespace clpipe
