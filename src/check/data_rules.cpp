#include "check/data_rules.hpp"

#include <algorithm>

#include "base/overloaded.hpp"
#include "formats/formats.hpp"

namespace clpipe {
namespace {

void survey_data(const DataSpec& data, Dependencies& needs, std::vector<const FileData*>& files) {
    const auto add = [&](std::initializer_list<Expr> expressions) {
        for (const Expr& expr : expressions) collect_dependencies(expr, needs);
    };
    std::visit(Overloaded{
                   [&](const ValueData& value) { add({value.value}); },
                   [&](const FormulaData& formula) { add({formula.body}); },
                   [&](const RepeatData& repeat) { add({repeat.pattern}); },
                   [&](const RandomData& random) {
                       add({random.first, random.second, random.seed});
                   },
                   [&](const FieldsData& fields) {
                       for (const FieldData& field : fields.fields) survey_data(field.data, needs, files);
                   },
                   [&](const FileData& file) {
                       files.push_back(&file);
                       add({file.offset, file.scale});
                       for (const Template::Part& part : file.path.parts) add({part.expr});
                   },
               },
               data.form);
}

}  // namespace

void DataRules::check(const Command& command, WalkState& state) {
    const Overloaded check_work{
        [&](const Fill& fill) { check_source(*command.step, *fill.data, fill.target, false, state); },
        [&](const Expect& expect) {
            if (expect.equals == nullptr) return;
            check_source(*command.step, *expect.equals, expect.source, expect.tolerance.allows_rounding(),
                         state);
        },
        [&](const Save& save) { check_save(command, save); },
        [](const OneOf<NoWork, Launch, Copy, Print, ReadBack> auto&) {},
    };
    // Reported here and not through the walk, so that bad data hides the command from no other rule.
    try {
        std::visit(check_work, command.work);
    } catch (const Failure& failure) {
        context_.report_failure(failure.diagnostic(), command.certain);
        context_.budget.charge_costly_work();
    }
}

void DataRules::check_source(const Step& step, const DataSpec& data, const View& view, bool rounds,
                             WalkState& state) {
    if (!view.exact) return;
    std::optional<DataFacts>& facts = facts_[step.id];
    if (!facts) {
        Dependencies needs;
        survey_data(data, needs, facts.emplace().files);
        facts->constant = needs.empty();
    }
    Fingerprint question(step.id);
    question.add(view);
    question.add(rounds ? 1 : 0);
    if (facts->constant && !answered_.insert(question)) return;
    if (std::ranges::any_of(facts->files, [&](const FileData* file) { return may_be_saved(*file, state); })) {
        return context_.not_checked("the input of " + step_mention(step) +
                                    ": an earlier step may save that file");
    }
    if (!facts->files.empty()) context_.budget.charge_costly_work();
    DataTarget target = data_target(view, context_.pipeline);
    target.rounds = rounds;
    target.warn = [&](const Diagnostic& found) { context_.report(found); };
    check_data(data, target, state);
}

std::optional<ArrayLayout>& DataRules::note_saved(const Path& path) {
    const auto [spelling, is_new] = identities_.try_emplace(path.lexically_normal().string());
    if (is_new) {
        spelling->second = path_identity(context_.pipeline.folder() / path).string();
        saved_.insert(spelling->second);
    }
    return held_[spelling->second];
}

void DataRules::check_save(const Command& command, const Save& save) {
    if (save.file.path.empty()) return assume_saved_by(*command.step);
    std::optional<ArrayLayout>& held = note_saved(save.file.path);
    if (!save.source.exact) return held.reset();
    ArrayLayout layout = layout_of(save.source, context_.pipeline);
    Fingerprint question(command.step->id);
    question.add(save.source);
    question.add(std::hash<std::string>{}(save.file.path.extension().string()));
    question.add(save.append ? 1 : 0);
    if (answered_.insert(question))
        check_savable(save.file, layout, save.append, data_target(save.source, context_.pipeline).image);
    if (format_of(save.file) == FileFormat::raw) return held.reset();
    if (save.append && held) layout = appended(*held, layout, save.file);
    if (command.certain) {
        held = std::move(layout);
    } else if (!save.append) {
        held.reset();
    }
}

void DataRules::assume_saved_by(const Step& step) {
    if (std::holds_alternative<SaveDecl>(step.action)) {
        any_file_may_be_saved_ = true;
        held_.clear();
    }
    if (step.body() == nullptr) return;
    for (const StepId inner : *step.body()) assume_saved_by(context_.pipeline.steps[inner]);
}

bool DataRules::may_be_saved(const FileData& file, WalkState& state) {
    if (any_file_may_be_saved_) return true;
    if (saved_.empty()) return false;
    const Value rendered = render(file.path, state);
    const auto* text = std::get_if<Text>(&rendered.data);
    if (text == nullptr) return false;
    const Path path = path_identity(input_path(*text, context_.pipeline.folder()));
    if (saved_.contains(path.string())) return true;
    // The step may also name the file inside the folder that `--out` gives, which only a real run knows.
    for (Path out = path; out.has_relative_path();) {
        out = out.parent_path();
        if (identities_.contains(path.lexically_relative(out).string())) return true;
    }
    return false;
}

}  // namespace clpipe
