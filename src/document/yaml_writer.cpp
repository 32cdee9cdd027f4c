#include "document/yaml_writer.hpp"

#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <sstream>

namespace clpipe {
namespace {

/// Comments at the ends of lines start here where there is room, so that they line up.
constexpr size_t comment_column = 32;
constexpr size_t indent_width = 2;

class YamlWriter {
public:
    std::string file(const YamlOutput& root, const std::string& heading) {
        if (!heading.empty()) emitter_ << YAML::Comment(heading);
        write(root, 0);
        return text_.str() + "\n";
    }

private:
    static std::string one_line(const YamlOutput& node) {
        YamlWriter writer;
        writer.write_inline(node);
        return writer.text_.str();
    }

    void write_inline(const YamlOutput& node) {
        if (node.kind == YamlOutput::Kind::scalar) {
            // The reader joins plain items from an open parenthesis to the one that closes it.
            if (std::ranges::count(node.text, '(') != std::ranges::count(node.text, ')'))
                emitter_ << YAML::DoubleQuoted;
            emitter_ << node.text;
            return;
        }
        const bool is_list = node.kind == YamlOutput::Kind::list;
        emitter_ << YAML::Flow << (is_list ? YAML::BeginSeq : YAML::BeginMap);
        for (size_t i = 0; i < node.children.size(); ++i) {
            if (!is_list) emitter_ << node.keys[i];
            write_inline(node.children[i]);
        }
        emitter_ << (is_list ? YAML::EndSeq : YAML::EndMap);
    }

    void write(const YamlOutput& node, size_t depth) {
        if (node.is_off) {
            emitter_ << YAML::Newline;
            // The emitter does not indent a comment that has a line to itself.
            text_ << std::string((depth - 1) * indent_width, ' ');
            emitter_ << YAML::Comment("- " + one_line(node) +
                                      (node.comment.empty() ? "" : "  # " + node.comment));
        } else if (node.is_one_line || node.children.empty()) {
            write_inline(node);
            write_comment(node.comment, column());
        } else {
            // The emitter has yet to write the colon after the key.
            write_comment(node.comment, column() + 1);
            write_block(node, depth);
        }
    }

    void write_block(const YamlOutput& node, size_t depth) {
        const bool is_list = node.kind == YamlOutput::Kind::list;
        emitter_ << (is_list ? YAML::BeginSeq : YAML::BeginMap);
        for (size_t i = 0; i < node.children.size(); ++i) {
            if (!is_list) emitter_ << node.keys[i];
            write(node.children[i], depth + 1);
        }
        emitter_ << (is_list ? YAML::EndSeq : YAML::EndMap);
    }

    size_t column() const { return text_.view().size() - (text_.view().rfind('\n') + 1); }

    void write_comment(const std::string& comment, size_t line_length) {
        if (comment.empty()) return;
        emitter_.SetPreCommentIndent(line_length + 2 < comment_column ? comment_column - line_length : 2);
        emitter_ << YAML::Comment(comment);
    }

    std::ostringstream text_;
    YAML::Emitter emitter_{text_};
};

}  // namespace

YamlOutput YamlOutput::literal(std::string_view scalar) {
    std::string escaped(scalar);
    for (size_t at = escaped.find("${"); at != std::string::npos; at = escaped.find("${", at + 3))
        escaped.insert(at, "$");
    return escaped;
}

YamlOutput YamlOutput::list(std::vector<YamlOutput> items) {
    YamlOutput node("");
    node.kind = Kind::list;
    node.children = std::move(items);
    return node;
}

YamlOutput YamlOutput::mapping(const Entries& entries) {
    YamlOutput node("");
    node.kind = Kind::mapping;
    for (const auto& [key, value] : entries) node.add(key, value);
    return node;
}

YamlOutput& YamlOutput::add(std::string key, YamlOutput value) {
    keys.push_back(std::move(key));
    children.push_back(std::move(value));
    return *this;
}

YamlOutput& YamlOutput::on_one_line() {
    is_one_line = true;
    return *this;
}

YamlOutput& YamlOutput::commented(std::string words) {
    comment = std::move(words);
    return *this;
}

YamlOutput& YamlOutput::switched_off() {
    is_off = true;
    return *this;
}

std::string write_yaml(const YamlOutput& root, const std::string& heading) {
    return YamlWriter().file(root, heading);
}

}  // namespace clpipe
