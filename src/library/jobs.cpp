#include "library/jobs.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "base/overloaded.hpp"

namespace clpipe {
namespace {

/// A zero is checked as what it is, since it may be a divisor.
bool is_plain_number(const Given& given) {
    const auto* value = std::get_if<Value>(&given.what);
    return value != nullptr &&
           (std::holds_alternative<Int>(value->data) || std::holds_alternative<double>(value->data)) &&
           to_real(*value, {}) != 0;
}

/// The frame of a constraint that has been left open.
class ChangingParams final : public Frame {
public:
    explicit ChangingParams(std::vector<Value> values) : values_(std::move(values)) {}

    const Value& variable(const ExprNode& node) override { return values_[node.slot]; }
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

std::vector<KeptJob::Use> uses_in(const Pipeline& pipeline) {
    std::map<uint32_t, KeptJob::Use> by_slot;
    const auto write = [&](const Expr& target) {
        by_slot[selected_resource(target)->slot].is_written = true;
    };
    // Backwards, so that a call comes after the steps that use its slices.
    std::for_each(pipeline.steps.rbegin(), pipeline.steps.rend(), [&](const Step& step) {
        std::visit(
            Overloaded{
                [&](const RunStep& run) {
                    const std::vector<Parameter>& parameters = pipeline.kernels[run.kernel].info->parameters;
                    for (size_t i = 0; i < run.bindings.size(); ++i) {
                        if (run.bindings[i].kind == Binding::Kind::memory && parameters[i].usage.may_write)
                            write(run.bindings[i].expr);
                    }
                },
                [&](const OneOf<FillDecl, CopyDecl> auto& writer) { write(writer.target); },
                [&](const SwapStep& swap) {
                    by_slot[swap.first] = by_slot[swap.second] = {true, true};
                },
                [&](const CallStep& call) {
                    for (const CallStep::Slice& slice : call.slices) {
                        if (by_slot[slice.slot].is_written) write(slice.expr);
                    }
                },
                [](const OneOf<OpaqueStep, SaveDecl, PrintDecl, ExpectDecl, AssertDecl, BreakDecl, SetStep,
                               ForStep, DoStep> auto&) {},
            },
            step.action);
    });
    std::vector<KeptJob::Use> uses(pipeline.resources.size());
    for (ResourceId id; id < uses.size(); ++id) {
        uses[id].is_swapped = by_slot[id].is_swapped;
        uses[id].is_written |= by_slot[id].is_written;
        uses[pipeline.memory_of(id)].is_written |= by_slot[id].is_written;
    }
    return uses;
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
    kept->was_read.resize(kept->uses.size());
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
        Bound& bound = all.emplace_back(bound_for(given, document));
        if (!std::holds_alternative<GivenArray>(given.what)) continue;
        const auto declared = std::ranges::find_if(
            document.resources, [&](const ResourceDecl& each) { return each.name.text == given.name; });
        std::get<BoundData>(bound.to).init = {
            declared != document.resources.end() ? declared->name.span : Span(), GivenData{}};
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
        if (entry == entries_.end() || !meets_open_constraints(*entry->second.job, arguments)) continue;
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
        if (checks_as_much(tried->job, exact->job)) general = tried;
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
