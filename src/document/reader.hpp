#pragma once

#include <initializer_list>
#include <span>
#include <string_view>
#include <vector>

#include "document/document.hpp"
#include "document/keys.hpp"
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
inline Name identifier_of(const YamlEntry& entry) {
    return identifier_of(Name{entry.key->text, entry.key->span});
}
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
        check_error_count(diagnostics_, {});
        return diagnostics_.attempt(work);
    }
    /// Calls `use` with each of `items`, and fails at the end if it failed on any.
    template <typename Items, typename Use>
    void attempt_all(const Items& items, const Use& use) {
        bool whole = true;
        for (const auto& item : items) whole &= attempt([&] { use(item); });
        if (!whole) throw AlreadyReported();
    }
    void report(const Diagnostic& diagnostic);
    /// Counts towards `max_document_terms`.
    void count_terms(uint64_t terms, const Span& span);

    /// Only the sources can then tell whether a `run` step needs a range.
    bool has_host_functions = false;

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
    /// With `may_pack`, a list of plain numbers becomes one constant, at a quarter of the memory.
    Expr list(const YamlNode& node, bool may_pack);

    Diagnostics& diagnostics_;
    uint64_t terms_ = 0;
};

/// The key of `keys` that `word` is a synonym of or a slip for; null when there is none.
const KeySpec* intended_key(std::string_view word, const KeySet& keys);

Diagnostic unknown_key(const YamlEntry& entry, const KeySet& keys);

/// Of several kinds of mapping, the one whose leading key `node` has; null when it has none.
/// Fails when it has the leading keys of two.
const KeySet* kind_by_leading_key(const YamlNode& node, std::span<const KeySet> kinds);

/// Reports the keys of `node` that none of `kinds` has, or else that a leading key is missing.
void report_no_leading_key(const YamlNode& node, std::span<const KeySet> kinds, std::string_view noun,
                           Reader& reader);

/// The values of one mapping. Each is read on its own, so that every mistake in it is reported.
class Fields {
public:
    /// Reports unknown keys. Fails when `node` is no mapping.
    Fields(const YamlNode& node, const KeySet& keys, Reader& reader);

    /// Calls `use` with the value of `key`, if there is one.
    template <typename Use>
    void read(std::string_view key, const Use& use) {
        if (const YamlNode* value = find(key)) ok_ &= reader_.attempt([&] { use(*value); });
    }
    /// What `parse` makes of the value of `key`; nothing when it is absent or wrong.
    template <typename Parse>
    auto get(std::string_view key, const Parse& parse) {
        std::optional<decltype(parse(node_))> parsed;
        read(key, [&](const YamlNode& value) { parsed = parse(value); });
        return parsed;
    }
    Expr expr(std::string_view key) {
        return get(key, [&](const YamlNode& value) { return reader_.expr(value); }).value_or(nullptr);
    }
    std::optional<Template> text_template(std::string_view key) {
        return get(key, [&](const YamlNode& value) { return reader_.text_template(value); });
    }
    Sizes sizes(std::string_view key) {
        return get(key, [&](const YamlNode& value) { return reader_.sizes(value); }).value_or(Sizes{});
    }
    /// The position of the value among the key's choices.
    template <typename Enum>
    std::optional<Enum> choice(std::string_view key) {
        return get(key, [&](const YamlNode& value) { return Enum(choice_of(value, *keys_.find(key))); });
    }

    /// Reports it when none of `keys` is there.
    void need(std::initializer_list<std::string_view> keys, std::string_view advice);
    /// Reports it when more than one of `keys` is there.
    void at_most_one(std::initializer_list<std::string_view> keys);

    /// Null when absent.
    const YamlNode* find(std::string_view key) const;
    /// No error so far.
    bool ok() const { return ok_; }

    static size_t choice_of(const YamlNode& value, const KeySpec& key);

private:
    const YamlNode& node_;
    const KeySet& keys_;
    Reader& reader_;
    bool ok_ = true;
    /// One of them may be the key that seems to be missing.
    bool has_unknown_keys_ = false;
};

// Each reads the value of one key. It fails when the value as a whole has the wrong form; a mistake
// in one item is reported to `reader`, and the item is kept as broken.

std::vector<Param> read_params(const YamlNode& node, Reader& reader);
std::vector<Case> read_cases(const YamlNode& node, Reader& reader, const Document& document);
TuneDecl read_tune(const YamlNode& node, Reader& reader, const Document& document);
/// Does nothing unless `key` is one of the sections that declare names, such as `buffers`.
void read_declarations(std::string_view key, const YamlNode& node, Reader& reader, Document& document);
std::vector<StepDecl> read_steps(const YamlNode& node, Reader& reader);

/// An entry of a `matrix` or a `space`, with each `range(...)` spelled out. `written` gets the text of each
/// value.
ParamAxis read_axis(const YamlEntry& entry, Reader& reader, const Document& document,
                    std::vector<std::string>& written);

/// Fails on any mistake.
DataSpec read_data(const YamlNode& node, Reader& reader);

}  // namespace clpipe
