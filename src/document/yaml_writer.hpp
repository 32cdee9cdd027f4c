#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace clpipe {

/// A part of a YAML file to be written, with its layout and comments. Build a tree of these and hand it to
/// `write_yaml`, which quotes whatever needs it.
struct YamlOutput {
    enum class Kind { scalar, list, mapping };
    using Entries = std::vector<std::pair<std::string, YamlOutput>>;

    /// A scalar that is read as it stands: a name, a number or an expression.
    YamlOutput(std::string scalar) : text(std::move(scalar)) {}
    YamlOutput(const char* scalar) : text(scalar) {}
    /// A scalar for a key that interpolates, such as a path, so that a `${` in it stays text.
    static YamlOutput literal(std::string_view scalar);
    static YamlOutput list(std::vector<YamlOutput> items = {});
    static YamlOutput mapping(const Entries& entries = {});

    /// Adds an entry to a mapping.
    YamlOutput& add(std::string key, YamlOutput value);
    /// Writes it as `[a, b]` or `{a: b}`. Comments inside it are dropped.
    YamlOutput& on_one_line();
    /// `words` end the line that it starts on.
    YamlOutput& commented(std::string words);
    /// Writes an item of a list as a comment, for the user to switch on.
    YamlOutput& switched_off();

    Kind kind = Kind::scalar;
    std::string text;
    std::vector<YamlOutput> children;
    /// Of a mapping, one for each child.
    std::vector<std::string> keys;
    std::string comment;
    bool is_one_line = false;
    bool is_off = false;
};

/// The text of a file, with `heading` as a comment at its top.
std::string write_yaml(const YamlOutput& root, const std::string& heading);

}  // namespace clpipe
