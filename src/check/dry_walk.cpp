#include "check/dry_walk.hpp"

#include <algorithm>

#include "data/source.hpp"
#include "formats/formats.hpp"

namespace clpipe {

/// A failure is reported here and not through the walk, so that bad data hides its command from no other
/// rule.
template <typename Work>
void DryWalk::attempt(const WalkState& state, const Work& work) {
    try {
        work();
    } catch (const Failure& failure) {
        context_.report_failure(failure.diagnostic(), state.is_certain());
    }
}

void DryWalk::issue(const Command& command, WalkState& state) {
    context_.look_at(command.step, &state);
    if (const auto* save = std::get_if<Save>(&command.work))
        attempt(state, [&] { check_save(command, *save); });
    placed(command, scheduler_.place(command));
    if (router_) attempt(state, [&] { route(command); });
    context_.budget.charge(command);
}

void DryWalk::route(const Command& command) {
    // Such a launch has had its error.
    const auto* launch = std::get_if<Launch>(&command.work);
    if (launch != nullptr && std::get<RunStep>(command.step->action).partial) return;
    const uint64_t analyses = router_->analyses();
    routed(command, router_->route(command));
    if (router_->analyses() > analyses) context_.budget.charge_costly_work();
}

std::optional<HostArray> DryWalk::read(const Command& command, WalkState& state) {
    has_read_back_ = true;
    issue(command, state);
    return std::nullopt;
}

std::shared_ptr<const DataSource> DryWalk::open(const DataToOpen& data, WalkState& state) {
    context_.look_at(&data.step, &state);
    if (data.spec != nullptr && data.view.exact) attempt(state, [&] { check_source(data, state); });
    return nullptr;
}

void DryWalk::opaque(const Step& step, WalkState& /*state*/) {
    const auto saves = [](const Step& each) { return std::holds_alternative<SaveDecl>(each.action); };
    if (std::ranges::any_of(pipeline_.subtree(step), saves)) assume_any_file_saved();
}

void DryWalk::check_source(const DataToOpen& data, WalkState& state) {
    std::optional<bool>& is_constant = is_constant_[data.step.id];
    if (!is_constant) {
        Dependencies needs;
        walk_data(
            *data.spec,
            [&](const Expr& expr, const std::vector<Name>&) { collect_dependencies(expr, needs); },
            [](const FileData&) {});
        is_constant = needs.empty();
    }
    Fingerprint question(data.step.id);
    question.add(data.view);
    question.add(data.rounds ? 1 : 0);
    if (*is_constant && !answered_.insert(question)) return;
    for (const DataFile& file : data.files) {
        const std::string input = "the input of " + step_mention(data.step);
        if (may_be_saved(file)) return context_.left_to_run(input + ": an earlier step may save that file");
        if (file.path.empty() && !context_.has_errors())
            context_.left_to_run(input + ": only a run knows its path");
    }
    if (!data.files.empty()) context_.budget.charge_costly_work();
    DataTarget target = data_target(data.view, pipeline_, data.rounds);
    target.warn = [&](const Diagnostic& found) { context_.report(found); };
    check_data(*data.spec, target, state);
}

void DryWalk::check_save(const Command& command, const Save& save) {
    if (save.file.path.empty()) return assume_any_file_saved();
    const auto [spelling, is_new] = identities_.try_emplace(save.file.path.string());
    if (is_new) spelling->second = path_identity(pipeline_.folder() / save.file.path).string();
    std::optional<ArrayLayout>& held = held_[spelling->second];
    if (!save.source.exact) return held.reset();
    ArrayLayout layout = layout_of(save.source, pipeline_);
    Fingerprint question(command.step->id);
    question.add(save.source);
    question.add(std::hash<std::string>{}(save.file.path.extension().string()));
    question.add(save.append ? 1 : 0);
    if (answered_.insert(question)) {
        check_savable(save.file, layout, save.append, data_target(save.source, pipeline_).image);
        const auto& written = std::get<SaveDecl>(command.step->action);
        if (const auto doubt =
                written.format || save.append ? std::nullopt : doubt_about_netpbm(save.file, layout))
            context_.report(*doubt);
    }
    if (is_shapeless(format_of(save.file))) return held.reset();
    if (save.append && held) layout = appended(*held, layout, save.file);
    if (command.certain) {
        held = std::move(layout);
    } else if (!save.append) {
        held.reset();
    }
}

void DryWalk::assume_any_file_saved() {
    any_file_may_be_saved_ = true;
    held_.clear();
}

bool DryWalk::may_be_saved(const DataFile& file) const {
    if (any_file_may_be_saved_) return true;
    if (held_.empty() || file.path.empty()) return false;
    const Path path = path_identity(file.path);
    if (held_.contains(path.string())) return true;
    // The step may also name the file inside the folder that `--out` gives, which only a real run knows.
    for (Path out = path; out.has_relative_path();) {
        out = out.parent_path();
        if (identities_.contains(path.lexically_relative(out).string())) return true;
    }
    return false;
}

}  // namespace clpipe
