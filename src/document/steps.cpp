#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "base/words.hpp"
#include "document/reader.hpp"
#include "expr/parse.hpp"

namespace clpipe {
namespace {

Template file_pattern(const ExprNode& call, Reader& reader) {
    if (call.operands.size() != 1) {
        fail(error("wrong-count", call.span,
                   fmt::format("files() takes 1 argument, but this has {}", call.operands.size()))
                 .help("give one pattern, as in files(\"frames/*.png\")"));
    }
    const Expr& pattern = call.operands[0];
    const auto* text = std::get_if<Text>(&pattern->value.data);
    if (text == nullptr) return {{{"", pattern, ""}}, pattern->span};
    return reader.text_template(text->text, pattern->span.part(1, pattern->span.length - 2));
}

/// The `t in range(n)` of a `for` step. The variable is set even when the rest fails.
void read_loop_header(const YamlNode& node, Reader& reader, ForDecl& loop) {
    constexpr std::string_view example = "write it as in `for: t in range(10)` or `for: x in [1, 2, 4]`";
    const std::string_view text = trimmed(text_of(node, "a loop such as `t in range(10)`"));
    const std::string_view variable = text.substr(0, text.find_first_of(" \t\n"));
    std::string_view rest = trimmed(text.substr(variable.size()));
    if (is_identifier(variable) && !rest.empty())
        loop.variable =
            identifier_of(Name{std::string(variable), locate(text, node.span, 0, variable.size())});
    if (loop.variable.text.empty() || !rest.starts_with("in") || is_identifier(rest.substr(0, 3))) {
        fail(error("bad-value", node.span, "a loop needs a variable, then `in`, then what it runs over")
                 .help(std::string(example)));
    }
    rest.remove_prefix(2);
    if (const size_t dots = rest.find("..");
        dots != std::string_view::npos && rest.find('(') == std::string_view::npos) {
        fail(error("bad-value", node.span, "a counted loop is written with range()")
                 .help(fmt::format("write `{} in range({}, {})`, which leaves out its end", variable,
                                   trimmed(rest.substr(0, dots)), trimmed(rest.substr(dots + 2)))));
    }
    const Expr over = reader.expr(rest, locate(text, node.span, text.size() - rest.size(), rest.size()));
    if (over->kind == ExprNode::Kind::call && over->name == "range") {
        if (over->operands.empty() || over->operands.size() > 3) {
            fail(error("wrong-count", over->span,
                       fmt::format("range() takes 1 to 3 arguments, but this has {}", over->operands.size()))
                     .help("write range(end), range(begin, end) or range(begin, end, step)"));
        }
        loop.over = ForDecl::Counted{over->operands};
    } else if (over->kind == ExprNode::Kind::call && over->name == "files") {
        loop.over = ForDecl::Files{file_pattern(*over, reader)};
    } else {
        loop.over = ForDecl::Listed{over};
    }
}

using StepAction = decltype(StepDecl::action);

std::vector<NamedExpr> read_arguments(const YamlNode& node, Reader& reader) {
    if (node.is(YamlNode::Kind::mapping)) {
        if (!node.entries.empty() && std::ranges::all_of(node.entries, lacks_colon)) {
            fail(error("bad-value", node.span, "these arguments have braces, but no `name: value` pairs")
                     .help("list them by position in brackets, as in [a, b], or write {src: a, dst: b}"));
        }
        std::vector<NamedExpr> named = reader.named_values(node);
        if (!std::ranges::all_of(node.entries,
                                 [](const YamlEntry& entry) { return is_identifier(entry.key->text); }))
            throw AlreadyReported();
        return named;
    }
    if (node.is(YamlNode::Kind::scalar) && node.text.find(',') != std::string::npos)
        fail_as_unexpected(node, "a list such as [a, b], or a mapping by name");
    std::vector<NamedExpr> arguments;
    for (const YamlNode* item : one_or_more(node)) {
        NamedExpr& argument = arguments.emplace_back(NamedExpr{{"", item->span}, nullptr});
        reader.attempt([&] { argument.value = reader.value(*item); });
    }
    return arguments;
}

StepAction read_run(Fields& fields, Reader& reader) {
    RunDecl run;
    run.kernel = fields.text_template("run").value_or(Template{});
    const YamlNode* arguments = fields.find("args");
    run.arguments_span = (arguments != nullptr ? arguments : fields.find("run"))->span;
    fields.read("args", [&](const YamlNode& value) { run.arguments = read_arguments(value, reader); });
    if (!reader.has_host_functions)
        fields.need({"global", "groups", "cover"}, "say how many work-items to launch, as in `global: 1024`");
    fields.at_most_one({"global", "groups", "cover"});
    if (fields.find("groups") != nullptr) run.form = RangeForm::groups;
    if (fields.find("cover") != nullptr) run.form = RangeForm::cover;
    run.size = fields.sizes(run.form == RangeForm::global   ? "global"
                            : run.form == RangeForm::groups ? "groups"
                                                            : "cover");
    run.local = fields.sizes("local");
    run.offset = fields.sizes("offset");
    return run;
}

StepAction read_fill(Fields& fields, Reader& reader) {
    FillDecl fill{fields.expr("fill"), {}};
    fields.need({"with"}, "give the data, as in `with: 0`");
    fields.read("with", [&](const YamlNode& value) { fill.data = read_data(value, reader); });
    return fill;
}

StepAction read_copy(Fields& fields, Reader& /*reader*/) {
    fields.need({"to"}, "name the buffer, slice or image to copy to");
    return CopyDecl{fields.expr("copy"), fields.expr("to")};
}

StepAction read_save(Fields& fields, Reader& reader) {
    fields.need({"to"}, "name the file, as in `to: result.npy`");
    SaveDecl save{fields.expr("save"), fields.text_template("to").value_or(Template{}),
                  fields.choice<FileFormat>("format"), fields.expr("append"), fields.expr("scale")};
    // Unlike a path, it keeps the blanks and line breaks at its ends.
    fields.read("header", [&](const YamlNode& value) {
        save.header = reader.text_template(text_of(value), value.span);
    });
    return save;
}

/// Plain words, as in `print: starting pass one`, which no expression could be mistaken for.
bool is_prose(const YamlNode& node) {
    const std::string_view text = trimmed(node.text);
    if (text.find(' ') == std::string_view::npos ||
        text.find_first_of("()[]\"+*/%<>=&|^") != std::string_view::npos)
        return false;
    return !Diagnostics().attempt([&] { parse_expr(text, node.span); });
}

StepAction read_print(Fields& fields, Reader& reader) {
    PrintDecl print;
    fields.read("print", [&](const YamlNode& value) {
        print.text = written_text(value);
        const bool is_text_literal =
            print.text.starts_with('"') && print.text.ends_with('"') && print.text.size() > 1;
        if (value.text.find("${") == std::string::npos && !is_prose(value)) {
            print.what = reader.value(value);
        } else if (is_text_literal) {
            print.what = reader.text_template(print.text.substr(1, print.text.size() - 2),
                                              value.span.part(1, value.span.length - 2));
        } else {
            print.what = reader.text_template(value);
        }
    });
    return print;
}

StepAction read_expect(Fields& fields, Reader& reader) {
    ExpectDecl expect{fields.expr("expect"), {}, {}};
    fields.need({"equals", "golden"}, "say what it should hold; for a condition, use an `assert` step");
    fields.at_most_one({"equals", "golden"});
    fields.read("equals", [&](const YamlNode& value) { expect.wanted = read_data(value, reader); });
    if (auto golden = fields.text_template("golden")) expect.wanted = std::move(*golden);
    expect.tolerance = {fields.expr("abs"), fields.expr("rel"), fields.expr("ulp"), fields.expr("psnr"),
                        fields.expr("mismatches")};
    return expect;
}

StepAction read_assert(Fields& fields, Reader& /*reader*/) {
    return AssertDecl{fields.expr("assert"), written_text(*fields.find("assert"))};
}

StepAction read_break(Fields& fields, Reader& /*reader*/) {
    return BreakDecl{fields.expr("break")};
}

StepAction read_swap(Fields& fields, Reader& /*reader*/) {
    SwapDecl swap;
    fields.read("swap", [&](const YamlNode& value) {
        if (value.is(YamlNode::Kind::broken)) throw AlreadyReported();
        if (value.items.size() != 2) {
            fail(error("bad-value", value.span, "`swap` needs a list of two names")
                     .help("write [a, b]; two swaps rotate three names"));
        }
        swap = {word_of(*value.items[0]), word_of(*value.items[1])};
    });
    return swap;
}

StepAction read_set(Fields& fields, Reader& reader) {
    SetDecl set;
    fields.read("set", [&](const YamlNode& value) {
        if (!value.is(YamlNode::Kind::mapping)) fail_as_unexpected(value, "a mapping such as {count: 0}");
        set.assignments = reader.named_values(value);
        const auto parsed = std::ranges::count_if(
            set.assignments, [](const NamedExpr& each) { return each.value != nullptr; });
        if (static_cast<size_t>(parsed) != value.entries.size()) throw AlreadyReported();
    });
    return set;
}

std::vector<StepDecl> read_block(const YamlNode& node, Reader& reader);

std::vector<StepDecl> read_body(Fields& fields, Reader& reader, std::string_view key = "do") {
    std::vector<StepDecl> body;
    fields.read(key, [&](const YamlNode& value) {
        if (value.is(YamlNode::Kind::null)) fail_as_unexpected(value, "a list of steps");
        body = read_block(value, reader);
    });
    return body;
}

StepAction read_for(Fields& fields, Reader& reader) {
    ForDecl loop;
    fields.read("for", [&](const YamlNode& value) { read_loop_header(value, reader, loop); });
    fields.need({"do"}, "list the steps of each pass under `do:`");
    loop.body = read_body(fields, reader);
    return loop;
}

StepAction read_do(Fields& fields, Reader& reader) {
    fields.at_most_one({"while", "until"});
    if (fields.find("max") != nullptr)
        fields.need({"while", "until"},
                    "`max` limits a loop with a test; for a fixed count, write `for: t in range(n)`");
    if (fields.find("on_max") != nullptr)
        fields.need({"max"},
                    "`on_max` says what happens after the most passes; give those, as in `max: 100`");
    return DoDecl{read_body(fields, reader), fields.expr("while"), fields.expr("until"), fields.expr("max"),
                  fields.choice<OnMax>("on_max").value_or(OnMax::fail)};
}

CallArgument read_call_argument(const YamlEntry& entry, Reader& reader) {
    const YamlNode& node = *entry.value;
    CallArgument argument{identifier_of(entry), node.span, {}, {}};
    if (node.is(YamlNode::Kind::scalar)) argument.text = reader.text_template(node.text, node.span);
    try {
        argument.value = reader.value(node);
    } catch (const Failure& failure) {
        if (!argument.text) throw;
        argument.value = failure.diagnostic();
    }
    return argument;
}

StepAction read_call(Fields& fields, Reader& reader) {
    CallDecl call{fields.text_template("call").value_or(Template{}), {}};
    fields.read("args", [&](const YamlNode& value) {
        reader.attempt_all(
            entries_of(value, "a mapping by name, such as {data: photo, passes: 3}"),
            [&](const YamlEntry& entry) { call.arguments.push_back(read_call_argument(entry, reader)); });
    });
    return call;
}

StepAction read_action(std::string_view kind, Fields& fields, Reader& reader) {
    static const std::map<std::string_view, StepAction (*)(Fields&, Reader&)> readers{
        {"run", read_run},     {"fill", read_fill},     {"copy", read_copy},     {"save", read_save},
        {"print", read_print}, {"expect", read_expect}, {"assert", read_assert}, {"swap", read_swap},
        {"set", read_set},     {"for", read_for},       {"do", read_do},         {"break", read_break},
        {"call", read_call}};
    return readers.at(kind)(fields, reader);
}

BrokenDecl remains_of(StepAction action) {
    BrokenDecl remains;
    if (auto* loop = std::get_if<ForDecl>(&action)) {
        // With no variable known, each use of it in the body would be another error.
        if (loop->variable.text.empty()) return remains;
        remains.variables.push_back(loop->variable);
        remains.body = std::move(loop->body);
    } else if (auto* group = std::get_if<DoDecl>(&action)) {
        remains.body = std::move(group->body);
    } else if (const auto* set = std::get_if<SetDecl>(&action)) {
        for (const NamedExpr& assignment : set->assignments) remains.variables.push_back(assignment.name);
    }
    return remains;
}

std::vector<ShareDecl> read_shares(const YamlNode& node, Reader& reader) {
    std::vector<ShareDecl> shares;
    if (node.is(YamlNode::Kind::mapping)) {
        for (const YamlEntry& entry : node.entries) {
            if (lacks_colon(entry)) {
                fail(error("bad-value", entry.key->span, "this device has no weight")
                         .help("write [a, b] for equal shares, or {a: 3, b: 1}"));
            }
            shares.push_back({reader.text_template(*entry.key), reader.expr(*entry.value)});
        }
    } else {
        for (const YamlNode* item : one_or_more(node)) shares.push_back({reader.text_template(*item), {}});
    }
    if (shares.empty())
        fail(error("bad-value", node.span, "`device` is empty")
                 .help("give a name under `devices`, or several"));
    return shares;
}

/// Makes `step` the group of its two branches, so that its `id`, `after` and `allow` cover both.
void add_else(StepDecl& step, const Span& key, std::vector<StepDecl> otherwise) {
    DoDecl branches;
    branches.body.push_back({.span = step.span,
                             .condition = std::exchange(step.condition, nullptr),
                             .queue = std::exchange(step.queue, std::nullopt),
                             .action = std::move(step.action)});
    branches.body.push_back({.span = key, .is_else = true, .action = DoDecl{std::move(otherwise)}});
    step.action = std::move(branches);
}

void read_step(const YamlNode& node, Reader& reader, StepDecl& step) {
    if (!node.is(YamlNode::Kind::mapping)) fail_as_unexpected(node, "a step such as `run: kernel`");
    // First, so that other steps can name this one even if it is broken.
    if (const YamlNode* id = node.find("id")) reader.attempt([&] { step.id = word_of(*id); });
    const KeySet* kind = kind_by_leading_key(node, format_keys().steps);
    if (kind == nullptr) return report_no_leading_key(node, format_keys().steps, "a step", reader);
    const YamlNode& leading = *node.find(kind->name);
    const auto key_of = [&](const YamlNode* value) {
        return std::ranges::find(node.entries, value, &YamlEntry::value)->key->span;
    };
    step.span = leading.is(YamlNode::Kind::scalar) ? leading.span : key_of(&leading);
    Fields fields(node, *kind, reader);
    fields.read("after", [&](const YamlNode& value) { step.after = reader.words(value); });
    fields.read("allow", [&](const YamlNode& value) { step.allow = reader.words(value); });
    if (kind->find("queue") != nullptr) step.queue = fields.get("queue", word_of);
    if (kind->find("specialize") != nullptr) step.specialize = fields.get("specialize", boolean_of);
    if (kind->find("device") != nullptr)
        fields.read("device", [&](const YamlNode& value) { step.devices = read_shares(value, reader); });
    step.condition = fields.expr("if");
    step.action = read_action(kind->name, fields, reader);
    const YamlNode* has_else = fields.find("else");
    if (has_else != nullptr) fields.need({"if"}, "`else` stands beside an `if`, in the same step");
    std::vector<StepDecl> otherwise = read_body(fields, reader, "else");
    if (!fields.ok()) step.action = remains_of(std::move(step.action));
    if (has_else != nullptr) add_else(step, key_of(has_else), std::move(otherwise));
}

std::vector<StepDecl> read_block(const YamlNode& node, Reader& reader) {
    const std::vector<const YamlNode*> items = one_or_more(node);
    std::vector<StepDecl> steps(items.size());
    for (size_t i = 0; i < items.size(); ++i) {
        steps[i].span = items[i]->span;
        reader.attempt([&] { read_step(*items[i], reader, steps[i]); });
    }
    return steps;
}

void report_breaks_outside_loops(std::vector<StepDecl>& steps, Reader& reader) {
    for (StepDecl& step : steps) {
        auto* group = std::get_if<DoDecl>(&step.action);
        if (group != nullptr && !group->while_test && !group->until_test)
            report_breaks_outside_loops(group->body, reader);
        if (!std::holds_alternative<BreakDecl>(step.action)) continue;
        reader.report(error("break-outside-loop", step.span, "this `break` has no loop to leave")
                          .help("put it under the `do` of a `for`, a `while` or an `until`; to skip steps, "
                                "give them an `if`"));
        step.action = BrokenDecl{};
    }
}

}  // namespace

std::vector<StepDecl> read_steps(const YamlNode& node, Reader& reader) {
    std::vector<StepDecl> steps = read_block(node, reader);
    report_breaks_outside_loops(steps, reader);
    return steps;
}

}  // namespace clpipe
