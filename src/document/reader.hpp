#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "document/document.hpp"
#include "document/yaml_tree.hpp"

namespace clpipe {

// Each function fails with `bad-value` when the node is of another kind. `wanted` completes
// "expected ...".

[[noreturn]] void fail_as_unexpected(const YamlNode& node, std::string_view wanted);

/// The text of a scalar, which may be empty.
const std::string& text_of(const YamlNode& node, std::string_view wanted = "text");
Name word_of(const YamlNode& node);
bool boolean_of(const YamlNode& node);
/// A name that expressions and OpenCL C can use.
Name identifier_of(const Name& name);
/// The key of a declaration. For `{n:1}` it is `n`, so that the uses of `n` cause no further errors.
Name declared_name(const YamlEntry& entry);
/// True for an entry such as the `b` of `{a: 1, b}`.
bool lacks_colon(const YamlEntry& entry);
/// The items of a list, or else the node alone. An empty value has none.
std::vector<const YamlNode*> one_or_more(const YamlNode& node);
/// An empty value has none.
std::span<const YamlEntry> entries_of(const YamlNode& node, std::string_view wanted);
/// The node as it stands in the file.
std::string written_text(const YamlNode& node);

/// Turns nodes into expressions, and keeps the errors and the size of one document.
class Reader {
public:
    explicit Reader(Diagnostics& diagnostics) : diagnostics_(diagnostics) {}

    /// Runs `work` and keeps its failure, if any. True when it finished.
    template <typename Work>
    bool attempt(const Work& work) {
        check_error_count();
        return diagnostics_.attempt(work);
    }
    void report(const Diagnostic& diagnostic);
    /// Counts towards `max_document_terms`.
    void count_terms(uint64_t terms, const Span& span);

    /// Of `text`, which stands at `span`.
    Expr expr(std::string_view text, const Span& span);
    Expr expr(const YamlNode& node);
    /// An expression, or a list or a mapping of values.
    Expr value(const YamlNode& node);
    Template text_template(std::string_view text, const Span& span);
    /// Fails when it is empty.
    Template text_template(const YamlNode& node);
    Sizes sizes(const YamlNode& node);
    TypeRef type(const YamlNode& node);
    std::vector<Name> words(const YamlNode& node);
    /// One for each entry. The value is null if it or its name has an error.
    std::vector<NamedExpr> named_values(const YamlNode& node);

private:
    void check_error_count() const;
    /// With `may_pack`, a list of plain numbers becomes one constant, at a quarter of the memory.
    Expr list(const YamlNode& node, bool may_pack);

    Diagnostics& diagnostics_;
    uint64_t terms_ = 0;
};

}  // namespace clpipe
