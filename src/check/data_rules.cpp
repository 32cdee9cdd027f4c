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

DataRules::DataRules(Inspection& inspection, Budget& budget)
    : inspection_(inspection), budget_(budget), facts_(inspection.pipeline.steps.size()) {}

void DataRules::check(const Command& command, WalkState& state) {
    // Reported here and not through the walk, so that bad data hides the command from no other rule.
    try {
        check_work(command, state);
    } catch (const Failure& failure) {
        inspection_.report_failure(failure.diagnostic(), command.certain);
        budget_.charge_costly_work();
    }
}

void DataRules::check_work(const Command& command, WalkState& state) {
    if (const auto* fill = std::get_if<Fill>(&command.work)) {
        check_source(*command.step, *fill->data, fill->target, false, state);
    } else if (const auto* expect = std::get_if<Expect>(&command.work)) {
        if (expect->equals != nullptr)
            check_source(*command.step, *expect->equals, expect->source, expect->tolerance.allows_rounding(),
                         state);
    } else if (const auto* save = std::get_if<Save>(&command.work)) {
        if (save->file.path.empty()) return assume_saved_by(*command.step);
        std::optional<ArrayLayout>& held = note_saved(save->file.path);
        check_save(*command.step, *save);
        check_append(command, *save, held);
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
        return inspection_.not_checked("the input of " + step_mention(step) +
                                       ": an earlier step may save that file");
    }
    if (!facts->files.empty()) budget_.charge_costly_work();
    DataTarget target = data_target(view, inspection_.pipeline);
    target.rounds = rounds;
    target.warn = [&](const Diagnostic& found) { inspection_.report(found); };
    check_data(data, target, state);
}

void DataRules::check_save(const Step& step, const Save& save) {
    if (!save.source.exact) return;
    Fingerprint question(step.id);
    question.add(save.source);
    question.add(std::hash<std::string>{}(save.file.path.extension().string()));
    question.add(save.append ? 1 : 0);
    if (!answered_.insert(question)) return;
    const DataTarget source = data_target(save.source, inspection_.pipeline);
    check_savable(save.file, source.layout, save.append, source.image);
}

std::optional<ArrayLayout>& DataRules::note_saved(const Path& path) {
    const auto [spelling, is_new] = identities_.try_emplace(path.lexically_normal().string());
    if (is_new) {
        spelling->second = path_identity(inspection_.pipeline.folder() / path).string();
        saved_.insert(spelling->second);
    }
    return held_[spelling->second];
}

void DataRules::check_append(const Command& command, const Save& save, std::optional<ArrayLayout>& held) {
    if (!save.source.exact || format_of(save.file) == FileFormat::raw) return held.reset();
    ArrayLayout layout = layout_of(save.source, inspection_.pipeline);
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
    for (const StepId inner : *step.body()) assume_saved_by(inspection_.pipeline.steps[inner]);
}

bool DataRules::may_be_saved(const FileData& file, WalkState& state) {
    if (any_file_may_be_saved_) return true;
    if (saved_.empty()) return false;
    const Value rendered = render(file.path, state);
    const auto* text = std::get_if<Text>(&rendered.data);
    if (text == nullptr) return false;
    const Path path = path_identity(input_path(*text, inspection_.pipeline.folder()));
    if (saved_.contains(path.string())) return true;
    // The step may also name the file inside the folder that `--out` gives, which only a real run knows.
    for (Path out = path; out.has_relative_path();) {
        out = out.parent_path();
        if (identities_.contains(path.lexically_relative(out).string())) return true;
    }
    return false;
}

}  // namespace clpipe
