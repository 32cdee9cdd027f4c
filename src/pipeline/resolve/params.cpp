#include <fmt/core.h>

#include "expr/parse.hpp"
#include "pipeline/resolve/declarations.hpp"

namespace clpipe {
namespace {

using ParamIndices = std::unordered_map<std::string_view, size_t>;

size_t param_index(const Document& document, const ParamIndices& indices, const Name& name) {
    if (const auto found = indices.find(name.text); found != indices.end()) return found->second;
    std::vector<std::string> names;
    for (const Param& param : document.params) names.push_back(param.name.text);
    Diagnostic unknown =
        error("unknown-param", name.span,
              fmt::format("{} has no param '{}'", document.path.filename().string(), name.text));
    for (const NamedExpr& let : document.lets) {
        if (let.name.text == name.text) fail(unknown.help("it is a let; move it to `params` to set it"));
    }
    fail(names.empty() ? unknown.help("declare it under `params`") : unknown.suggest(name.text, names));
}

void apply_assignment(const Document& document, const ParamIndices& indices, const std::string& assignment,
                      std::vector<Expr>& values) {
    const Span whole{std::make_shared<SourceFile>("--set", assignment), 0,
                     static_cast<uint32_t>(assignment.size())};
    const size_t equals = assignment.find('=');
    if (equals == std::string::npos) {
        fail(error("unknown-param", whole, fmt::format("'{}' gives no value", assignment))
                 .help("write --set name=value"));
    }
    const size_t index =
        param_index(document, indices, {assignment.substr(0, equals), whole.part(0, equals)});
    const std::string text = assignment.substr(equals + 1);
    const Span span = whole.part(equals + 1, text.size());
    // The default decides the kind, so a file called "1e3" stays text and "1 << 20" is a number.
    const bool is_text = std::holds_alternative<Text>(document.params[index].value.data);
    values[index] = is_text ? constant_expr({Text{text, true}, {}}, span) : parse_expr(text, span);
}

}  // namespace

std::vector<Expr> choose_params(const Document& document, const ResolveOptions& options,
                                Diagnostics& diagnostics) {
    std::vector<Expr> values;
    values.reserve(document.params.size());
    ParamIndices indices;
    for (const Param& param : document.params) {
        indices.emplace(param.name.text, values.size());
        values.push_back(constant_expr(param.value, param.name.span));
    }
    if (options.chosen_case != nullptr) {
        for (const Param& param : options.chosen_case->params) {
            diagnostics.attempt([&] {
                values[param_index(document, indices, param.name)] =
                    constant_expr(param.value, param.name.span);
            });
        }
    }
    for (const std::string& assignment : options.assignments) {
        diagnostics.attempt([&] { apply_assignment(document, indices, assignment, values); });
    }
    return values;
}

}  // namespace clpipe
