#include "execute/host/paths.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "frontend/source/source_map.hpp"

namespace clpipe {
namespace {

/// Nothing if the path can change during the run.
std::optional<Path> fixed_path(const Template& path) {
    std::string text;
    for (const Template::Part& part : path.parts) {
        text += part.literal;
        if (!part.expr) continue;
        if (part.expr->kind != ExprNode::Kind::constant || !part.format.empty()) return std::nullopt;
        text += to_string(part.expr->value);
    }
    return Path(text).lexically_normal();
}

bool always_runs(const Step& step, const Pipeline& pipeline) {
    if (step.condition || !step.parent) return !step.condition;
    const auto is_break = [](const Step& each) { return std::holds_alternative<BreakDecl>(each.action); };
    const Step& parent = pipeline.steps[*step.parent];
    return std::none_of(&parent, &step, is_break) && always_runs(parent, pipeline);
}

class Forecaster : public Visitor {
public:
    Forecaster(const Pipeline& pipeline, const RunOptions& options, SaveForecast& forecast)
        : pipeline_(pipeline), options_(options), forecast_(forecast), saved_(pipeline, options) {}

    void issue(const Command& command, WalkState& /*state*/) override {
        if (const auto* save = std::get_if<Save>(&command.work))
            note_save(*save, std::get<SaveDecl>(command.step->action));
    }

    std::shared_ptr<const DataSource> open(const DataToOpen& data, WalkState& /*state*/) override {
        for (const DataFile& file : data.files) note_read(file.path);
        return nullptr;
    }

    std::optional<HostArray> read(const Command& /*command*/, WalkState& /*state*/) override {
        return std::nullopt;
    }
    /// Bounds the walk, since a loop may be very long.
    bool begin_pass(WalkState& /*state*/) override { return ++passes_ <= 1 << 20; }
    bool finished(const Step& step, WalkState& /*state*/) override { return step.id != options_.stop_after; }
    void opaque(const Step& /*step*/, WalkState& /*state*/) override { give_up(); }
    std::optional<Path> finish_saves(const Step& /*loop*/) override {
        give_up();
        return std::nullopt;
    }

private:
    void give_up() { forecast_.may_append_to_any = forecast_.may_read_any = true; }

    /// An empty path is unknown, here and in `note_read`.
    void note_save(const Save& save, const SaveDecl& declared) {
        if (save.file.path.empty()) {
            has_unknown_save_ = true;
            forecast_.may_append_to_any |= may_append(declared);
        } else if (const Path& file = saved_.add(save.file); may_append(declared)) {
            forecast_.appended.insert(file);
        }
    }

    void note_read(const Path& path) {
        if (has_unknown_save_ || (path.empty() && !saved_.is_empty())) forecast_.may_read_any = true;
        if (const Path* file = path.empty() ? nullptr : saved_.find(path)) forecast_.read.insert(*file);
    }

    const Pipeline& pipeline_;
    const RunOptions& options_;
    SaveForecast& forecast_;
    SavedPaths saved_;
    bool has_unknown_save_ = false;
    uint64_t passes_ = 0;
};

}  // namespace

std::set<Path> SourceFiles::find_identities() const {
    std::set<Path> identities{path_identity(pipeline_.path)};
    for (const Step& step : pipeline_.steps) {
        if (const auto* call = std::get_if<CallStep>(&step.action))
            identities.insert(path_identity(call->file));
    }
    for (const Program& program : pipeline_.programs) {
        if (!program.source.map) continue;
        for (const reflection::Origin& origin : program.source.map->origins()) {
            if (!origin.written_at && origin.made_from.empty())
                identities.insert(path_identity(origin.text->name()));
        }
    }
    return identities;
}

void SourceFiles::protect(const Path& output, const Span& named_at) const {
    if (identities_.empty()) identities_ = find_identities();
    if (!identities_.contains(path_identity(output))) return;
    fail(error("overwrites-source", named_at,
               fmt::format("writing '{}' would replace a source file of this pipeline",
                           output.lexically_normal().string()))
             .help("choose another name, or another folder with --out"));
}

void SourceFiles::protect_early(const Pipeline& pipeline, const RunOptions& options) const {
    for (const Slot slot : options.dump) {
        const Name& name = pipeline.resources[slot].name;
        protect(dump_path(name, options), name.span);
    }
    for (const Step& step : pipeline.steps) {
        const auto* save = std::get_if<SaveDecl>(&step.action);
        if (save == nullptr || options.discard_output || options.stop_after || !always_runs(step, pipeline))
            continue;
        if (const auto path = fixed_path(save->path)) protect(options.out / *path, save->path.span);
    }
}

Path dump_path(const Name& name, const RunOptions& options) {
    return (options.out / (name.text + ".npy")).lexically_normal();
}

const Path& SavedPaths::add(const DataFile& saved) {
    const Path& path = saved.path;
    const auto [entry, is_new] = by_save_.try_emplace({path, saved.span.file.get()});
    Path& file = entry->second;
    if (!is_new) return file;
    file = path_identity(out_ / path);
    // A path that really leads to a saved file means that one.
    by_input_[file] = file;
    by_input_.try_emplace(path_identity(folder_of(saved.span) / path), file);
    by_input_.try_emplace(path_identity(folder_ / path), file);
    by_input_.try_emplace(path_identity(path), file);
    return file;
}

const Path* SavedPaths::find(const Path& path) const {
    const auto found = by_input_.empty() ? by_input_.end() : by_input_.find(path_identity(path));
    return found == by_input_.end() ? nullptr : &found->second;
}

SaveForecast forecast_saves(const Pipeline& pipeline, const RunOptions& options) {
    SaveForecast forecast;
    bool has_plain_save = false;
    bool appends_to_changing_path = false;
    for (const Step& step : pipeline.steps) {
        const auto* save = std::get_if<SaveDecl>(&step.action);
        if (save == nullptr) continue;
        if (!may_append(*save)) {
            has_plain_save = true;
        } else if (const auto path = fixed_path(save->path)) {
            forecast.appended.insert(path_identity(options.out / *path));
        } else {
            appends_to_changing_path = true;
        }
    }
    const bool saves = has_plain_save || appends_to_changing_path || !forecast.appended.empty();
    if ((has_plain_save && appends_to_changing_path) || (saves && options.discard_output)) {
        Forecaster forecaster(pipeline, options, forecast);
        walk(pipeline, forecaster);
    }
    forecast.may_append_to_any &= appends_to_changing_path;
    return forecast;
}

bool may_append(const SaveDecl& save) {
    const Expr& append = save.append;
    return append && (append->kind != ExprNode::Kind::constant || to_boolean(append->value, append->span));
}

}  // namespace clpipe
