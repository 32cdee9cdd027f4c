// The pipeline that replays a capture: its data, its goldens, and what cannot be trusted to repeat.

#include <fmt/core.h>

#include <algorithm>

#include "capture/drafter.hpp"
#include "check/range_set.hpp"

namespace clpipe::capture {
namespace {

/// So few numbers stand in the step itself.
constexpr uint64_t most_listed_values = 8;

std::vector<const Operation*> operations_to_replay(const History& history, const KernelChoice& chosen) {
    using Kind = Operation::Kind;
    // Pinned memory is only ever mapped, and some buffers are filled in vain.
    std::set<const TracedMemory*> used;
    for (const Operation& each : history.operations) {
        if (each.is_mapped || each.kind == Kind::write || each.kind == Kind::fill) continue;
        for (const TracedArgument& argument : each.arguments) {
            if (argument.memory() != nullptr) used.insert(argument.memory()->whole.storage());
        }
    }
    std::vector<const Operation*> operations;
    for (const Operation& each : history.operations) {
        const bool is_chosen =
            chosen.empty() || (each.kernel != nullptr && std::ranges::count(chosen, each.kernel->name) > 0);
        if (is_chosen && each.kind != Kind::refused &&
            (each.area.memory == nullptr || used.contains(each.area.storage())))
            operations.push_back(&each);
    }
    return operations;
}

class ReplayDrafter : public PipelineDrafter {
public:
    ReplayDrafter(const History& history, const KernelChoice& chosen, const Path& folder, HostPlaces& places)
        : PipelineDrafter(operations_to_replay(history, chosen)),
          is_narrowed_(!chosen.empty()),
          folder_(folder),
          files_(folder),
          places_(places) {
        for (const Operation* each : operations_) {
            if (each->kind == Operation::Kind::read || each->kind == Operation::Kind::left)
                states_[each->area.storage()].readers.push_back(each);
            if (each->kind == Operation::Kind::read) ++reads_by_site_[each->site];
            if (each->kind == Operation::Kind::copy) states_[each->source.storage()].readers.push_back(each);
        }
    }

private:
    struct State {
        /// The bytes that a replay has written by now.
        RangeSet defined;
        /// The pipeline lacks a command that the contents depend on.
        bool is_unknown = false;
        std::deque<const Operation*> readers;
        /// The last snapshot, while nothing has changed the bytes since.
        const Operation* snapshot = nullptr;
    };

    void describe_source(const CapturedSource& source, const std::string& name, YamlOutput& entry) override {
        const auto uses_it = [&](const Operation* each) {
            return each->kernel != nullptr && each->kernel->source == &source;
        };
        if (source.needs_other_files())
            draft_.omissions.emplace(
                fmt::format(
                    "the headers of '{}', which it names through macros; they have to stay where they are",
                    name),
                *std::ranges::find_if(operations_, uses_it));
        source.write(folder_, "kernels/" + name + ".cl", entry);
    }

    YamlOutput step_for_nothing() const override {
        return YamlOutput::mapping({{"assert", "false"}})
            .on_one_line()
            .commented("nothing could be captured");
    }

    std::string comment_on(SiteId site) override {
        const auto [known, is_new] = comments_.try_emplace(site);
        return is_new ? known->second = places_.short_name(site) : known->second;
    }

    void add(const Operation& operation) override {
        using Kind = Operation::Kind;
        switch (operation.kind) {
            case Kind::launch: return launch(operation);
            case Kind::unknown: return leave_out(operation, operation.obstacle);
            case Kind::copy: return copy(operation);
            case Kind::write:
            case Kind::fill: return write(operation);
            case Kind::found: return found(operation);
            case Kind::read:
            case Kind::left: return read(operation);
            case Kind::refused: return;
        }
    }

    void mark_written(const Area& area, bool is_unknown) {
        State& state = states_[area.storage()];
        for (const Area& row : area.is_contiguous() ? std::vector{area} : rows_in(area))
            state.defined.add(row.hull());
        state.is_unknown = is_unknown || (state.is_unknown && area.bytes() < area.storage()->whole.bytes());
        state.snapshot = nullptr;
    }

    bool is_defined(const Area& area) {
        const RangeSet& defined = states_[area.storage()].defined;
        return !defined.first_gap(area.hull()) || std::ranges::none_of(rows_in(area), [&](const Area& row) {
            return defined.first_gap(row.hull()).has_value();
        });
    }

    void leave_out(const Operation& operation, const std::string& what) {
        if (operation.failed) return add_step(what, {}, operation, "it failed");
        draft_.omissions.emplace(what, &operation);
        add_step(what, {}, operation, "not captured");
        if (operation.area.memory != nullptr) mark_written(operation.area, true);
        for (const TracedArgument& argument : operation.arguments) {
            if (argument.memory() != nullptr) mark_written(argument.memory()->whole, true);
        }
    }

    void launch(const Operation& operation) {
        add_launch(operation, operation.failed ? "it failed" : "");
        if (operation.failed) return;
        const bool is_unknown = std::ranges::any_of(operation.arguments, [&](const TracedArgument& each) {
            return each.memory() != nullptr && states_[each.memory()->whole.storage()].is_unknown &&
                   operation.kernel->info->parameters[&each - operation.arguments.data()].usage.may_read;
        });
        for (size_t i = 0; i < operation.arguments.size(); ++i) {
            const TracedMemory* memory = operation.arguments[i].memory();
            if (memory != nullptr && operation.kernel->info->parameters[i].usage.may_write)
                mark_written(memory->whole, is_unknown || states_[memory->whole.storage()].is_unknown);
        }
    }

    void copy(const Operation& operation) {
        states_[operation.source.storage()].readers.pop_front();
        add_copy(operation);
        mark_written(operation.area, states_[operation.source.storage()].is_unknown);
    }

    void write(const Operation& operation) {
        if (!operation.data) return leave_out(operation, "a write whose data could not be recorded");
        const DeclaredMemory& target = declared(operation.area);
        const Type& type = target.layout.type;
        const std::string_view bytes = *operation.data;
        const bool is_uniform = operation.kind != Operation::Kind::fill &&
                                std::equal(bytes.begin() + type->size, bytes.end(), bytes.begin());
        std::optional<DataWriter::Saved> file;
        add_fill(operation, [&](const Area& piece, uint64_t bytes_before, DraftStep& step) {
            if (operation.kind == Operation::Kind::fill || is_uniform)
                return pattern_yaml(type, is_uniform ? bytes.substr(0, type->size) : bytes, step);
            const bool is_all = piece.bytes() == bytes.size();
            const uint64_t count = bytes.size() / type->size;
            if (is_all && count * leaf_count(*type) <= most_listed_values)
                return value_yaml(array_type(type, count), bytes.data(), step);
            if (!file)
                file = files_.input(target, is_all ? target.shape_of(piece) : Shape{count}, bytes,
                                    operation.kind == Operation::Kind::found && !is_narrowed_);
            YamlOutput data = YamlOutput::mapping({{"file", file->path(step)}});
            return is_all ? data : data.add("offset", step.number(bytes_before / type->size));
        });
        mark_written(operation.area, false);
    }

    enum class Remnant { none, zeros, data };

    /// What later read-backs may show of the bytes that the memory held before anything wrote it.
    Remnant remnant_of(const Operation& before) {
        const Type& type = declared(before.area).layout.type;
        uint64_t unit = type->size;
        for (const Member& leaf : leaves_of(type)) unit = std::min(unit, leaf.type->size);
        Remnant found = Remnant::none;
        for (const Operation* reader : states_[before.area.storage()].readers) {
            const Area& area = reader->area;
            if (reader->kind == Operation::Kind::copy || area.memory != before.area.memory ||
                !area.is_contiguous())
                return Remnant::data;
            if (!reader->data) continue;
            const uint64_t end = std::min(area.hull().end, before.area.hull().end);
            for (uint64_t at = std::max(area.offset, before.area.offset); at < end; at += unit) {
                const std::string_view old = before.data->substr(at - before.area.offset, unit);
                if (old != reader->data->substr(at - area.offset, unit)) continue;
                if (old.find_first_not_of('\0') != std::string_view::npos) return Remnant::data;
                found = Remnant::zeros;
            }
            if (area.bytes() == area.memory->whole.bytes()) break;
        }
        return found;
    }

    void found(const Operation& operation) {
        State& state = states_[operation.area.storage()];
        if (is_narrowed_) {
            const Operation* last = state.snapshot;
            if (last == nullptr || last->area.hull() != operation.area.hull() || last->data != operation.data)
                write(operation);
            state.snapshot = &operation;
            return;
        }
        if (is_defined(operation.area)) return;
        const Remnant remnant = operation.kernel != nullptr ? remnant_of(operation) : Remnant::data;
        if (remnant == Remnant::none) return;
        if (remnant == Remnant::data || state.defined.overlaps(operation.area.hull()))
            return write(operation);
        add_fill(operation, [](const Area&, uint64_t, DraftStep&) { return "0"; });
        mark_written(operation.area, false);
    }

    void read(const Operation& operation) {
        State& state = states_[operation.area.storage()];
        state.readers.pop_front();
        // What nothing has written is not a result.
        if (!is_defined(operation.area)) return;
        const DeclaredMemory& source = declared(operation.area);
        if (!operation.data || state.is_unknown) {
            if (!operation.data)
                draft_.omissions.emplace("a read-back that the program overwrote or never waited for",
                                         &operation);
            return add_step(YamlOutput::mapping({{"expect", source.name}}), {}, operation,
                            operation.data ? "it depends on what is not captured" : "not captured");
        }
        const std::string_view bytes = *operation.data;
        const Type& type = source.layout.type;
        const std::vector<Area> pieces = source.pieces(operation.area);
        // A loop that reads a few numbers in each pass would leave very many files.
        constexpr uint64_t most_small_goldens = 8;
        const uint64_t count = bytes.size() / type->size;
        const bool is_listed =
            pieces.size() == 1 && type->kind == TypeInfo::Kind::scalar &&
            count <= (reads_by_site_[operation.site] > most_small_goldens ? most_listed_values : 1);
        const DataWriter::Saved file =
            is_listed ? DataWriter::Saved{}
                      : files_.golden(source, pieces.size() == 1 ? source.shape_of(pieces[0]) : Shape{count},
                                      bytes);
        for (size_t i = 0; i < pieces.size(); ++i) {
            DraftStep step;
            YamlOutput form = YamlOutput::mapping({{"expect", slice(pieces[i], step)}});
            if (is_listed)
                form.add("equals",
                         value_yaml(count == 1 ? type : array_type(type, count), bytes.data(), step));
            else if (pieces.size() == 1)
                form.add("golden", file.path(step));
            else
                form.add("equals",
                         YamlOutput::mapping({{"file", file.path(step)},
                                              {"offset", step.number(i * pieces[i].bytes() / type->size)}}));
            add_step(std::move(form), std::move(step), operation);
            ++draft_.checks;
        }
        if (operation.kind == Operation::Kind::left) state.snapshot = &operation;
    }

    bool is_narrowed_;
    Path folder_;
    DataWriter files_;
    HostPlaces& places_;
    std::map<const TracedMemory*, State> states_;
    std::map<SiteId, std::string> comments_;
    std::map<SiteId, uint64_t> reads_by_site_;
};

}  // namespace

DraftedPipeline draft_for_replay(const History& history, const KernelChoice& chosen, const Path& folder,
                                 HostPlaces& places) {
    return ReplayDrafter(history, chosen, folder, places).draft();
}

}  // namespace clpipe::capture
