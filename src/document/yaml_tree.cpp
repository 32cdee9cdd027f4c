#include "document/yaml_tree.hpp"

#include <fmt/core.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <array>
#include <sstream>
#include <unordered_map>

#include "document/yaml_text.hpp"

namespace clpipe {
namespace {

/// Pairs keys with values and merges `<<`. A repeated key, or one that is no word, is reported and left out.
class EntryCollector {
public:
    explicit EntryCollector(Diagnostics& diagnostics) : diagnostics_(diagnostics) {}

    /// A mapping's own keys win over merged ones, wherever the `<<` stands.
    std::vector<YamlEntry> collect(const std::vector<const YamlNode*>& children) && {
        std::vector<YamlEntry> own;
        own.reserve(children.size() / 2);
        for (size_t i = 0; i + 1 < children.size(); i += 2) {
            if (accepts_key(*children[i])) own.push_back({children[i], children[i + 1]});
        }
        if (!keys_.contains("<<")) return own;
        for (const YamlEntry& entry : own) {
            if (entry.key->text != "<<") {
                entries_.push_back(entry);
            } else if (entry.value->is(YamlNode::Kind::list)) {
                for (const YamlNode* item : entry.value->items) merge(*item, *entry.key);
            } else {
                merge(*entry.value, *entry.key);
            }
        }
        return std::move(entries_);
    }

private:
    bool accepts_key(const YamlNode& key) {
        if (key.is(YamlNode::Kind::broken)) return false;
        if (!key.is(YamlNode::Kind::scalar)) {
            diagnostics_.add(error("yaml-syntax", key.span, "a key is missing here, or is not a word")
                                 .help("look for a stray comma or colon, or for doubled braces"));
            return false;
        }
        const auto [earlier, is_new] = keys_.emplace(key.text, &key);
        if (is_new) return true;
        diagnostics_.add(
            error("repeated-key", key.span, fmt::format("'{}' is given twice", key.text))
                .note("it is first given here", earlier->second->span)
                .help(
                    key.text == "<<"
                        ? "merge several with `<<: [*a, *b]`"
                        : "remove one of the two; if this starts a new item of a list, put `- ` before it"));
        return false;
    }

    void merge(const YamlNode& other, const YamlNode& merge_key) {
        if (!other.is(YamlNode::Kind::mapping) && !other.is(YamlNode::Kind::broken)) {
            diagnostics_.add(error("bad-value", merge_key.span, "`<<` needs a mapping, or a list of mappings")
                                 .help("name an anchored mapping, as in `<<: *defaults`"));
        }
        for (const YamlEntry& entry : other.entries) {
            if (keys_.emplace(entry.key->text, entry.key).second) entries_.push_back(entry);
        }
    }

    Diagnostics& diagnostics_;
    std::unordered_map<std::string_view, const YamlNode*> keys_;
    std::vector<YamlEntry> entries_;
};

constexpr std::string_view bulk_data_advice = "put bulk data in a file, and repeat steps with a `for` loop";

bool is_standard_tag(std::string_view tag) {
    constexpr std::string_view prefix = "tag:yaml.org,2002:";
    constexpr std::array<std::string_view, 6> names{"str", "int", "float", "bool", "seq", "map"};
    return tag.starts_with(prefix) && std::ranges::find(names, tag.substr(prefix.size())) != names.end();
}

class TreeBuilder final : public YAML::EventHandler {
public:
    TreeBuilder(const SourcePtr& source, YamlTree& tree, Diagnostics& diagnostics)
        : source_(source), text_(source->text()), tree_(tree), diagnostics_(diagnostics) {}

    Span span_at(const YAML::Mark& mark) const {
        const auto offset =
            static_cast<uint32_t>(std::clamp<int64_t>(mark.pos, 0, static_cast<int64_t>(text_.size())));
        return {source_, offset, offset < text_.size() ? 1U : 0U};
    }

    Span open_flow() const {
        return !open_.empty() && open_.back().is_flow ? open_.back().node->span : Span{};
    }

    void OnDocumentStart(const YAML::Mark& mark) override {
        document_start_ = span_at(mark);
        anchors_.clear();
        // yaml-cpp would otherwise start empty documents forever on a token that it cannot use.
        if (++documents_ > 1 && !text_.substr(document_start_.offset).starts_with("---"))
            fail_as_second_document();
    }
    void OnDocumentEnd() override {}

    void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
        YamlNode& node = new_node(YamlNode::Kind::null, mark);
        const bool is_value = !open_.empty() && open_.back().node->is(YamlNode::Kind::mapping) &&
                              open_.back().children.size() % 2 == 1;
        const uint32_t offset = skip_properties(text_, node.span.offset);
        for (const std::string_view word : {"null", "Null", "NULL", "~"}) {
            if (text_.substr(offset).starts_with(word) && is_whole_word(offset + word.size()))
                node.text = word;
        }
        if (!node.text.empty()) {
            node.span = {source_, offset, static_cast<uint32_t>(node.text.size())};
            read_up_to_ = offset + node.span.length;
        } else if (is_value) {
            node.span = open_.back().children.back()->span;
        } else if (!open_.empty() && !open_.back().is_flow) {
            // The mark of an empty item is at the next token, which may be lines away from its dash.
            node.span.offset = static_cast<uint32_t>(
                std::min<size_t>(text_.find('-', skip_blanks(text_, read_up_to_)), node.span.offset));
        }
        finish(node, anchor);
    }

    void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
        const Span span = span_at(mark);
        if (anchor >= anchors_.size() || anchors_[anchor] == nullptr) {
            fail(error("yaml-syntax", span, "this alias is inside the value that it stands for")
                     .help("a value cannot contain itself"));
        }
        const YamlNode& node = *anchors_[anchor];
        count(node.values, node.bytes, node.depth, span);
        read_up_to_ =
            static_cast<uint32_t>(std::min(text_.find_first_of(" \t\n,]}", span.offset), text_.size()));
        add(node);
    }

    void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  const std::string& value) override {
        YamlNode& node = new_node(YamlNode::Kind::scalar, mark, value.size());
        const Span start = node.span;
        const uint32_t offset = skip_properties(text_, start.offset);
        node.text = value;
        node.bytes = static_cast<uint32_t>(value.size());
        if (has_bad_tag(tag, start, offset)) {
            node.kind = YamlNode::Kind::broken;
        } else {
            place_scalar(node, source_, offset);
        }
        read_up_to_ = node.span.offset + node.span.length + (node.style == YamlNode::Style::quoted ? 1 : 0);
        finish(node, anchor);
    }

    void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                         YAML::EmitterStyle::value style) override {
        open(YamlNode::Kind::list, mark, tag, anchor, style);
    }
    void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                    YAML::EmitterStyle::value style) override {
        open(YamlNode::Kind::mapping, mark, tag, anchor, style);
    }
    void OnSequenceEnd() override { close(); }
    void OnMapEnd() override { close(); }

private:
    struct Collection {
        YamlNode* node;
        YAML::anchor_t anchor;
        bool is_flow;
        std::vector<const YamlNode*> children;
    };

    bool is_whole_word(size_t end) const {
        return end >= text_.size() || std::string_view(" \t\n,]}").find(text_[end]) != std::string_view::npos;
    }

    [[noreturn]] void fail_as_second_document() const {
        fail(error("yaml-syntax", document_start_, "the pipeline has ended, but the file goes on")
                 .help("a file holds one pipeline; check the indentation of the first line, or remove what "
                       "follows"));
    }

    void count(uint64_t values, uint64_t bytes, uint64_t depth, const Span& span) {
        values_ += values;
        bytes_ += bytes;
        if (values_ > max_document_values)
            throw LimitPassed{span, "keys and values, with aliases expanded", max_document_values,
                              bulk_data_advice};
        if (bytes_ > max_expanded_bytes)
            throw LimitPassed{span, "bytes of text, with aliases expanded", max_expanded_bytes,
                              bulk_data_advice};
        if (open_.size() + depth > max_document_depth)
            throw LimitPassed{span, "levels of nesting", max_document_depth, "flatten it"};
        check_error_count(diagnostics_, span);
    }

    YamlNode& new_node(YamlNode::Kind kind, const YAML::Mark& mark, uint64_t bytes = 0) {
        YamlNode& node = tree_.nodes.emplace_back();
        node.kind = kind;
        node.span = span_at(mark);
        count(1, bytes, 1, node.span);
        return node;
    }

    /// yaml-cpp gives the tag "!" both to `! done` and to any quoted scalar; only the first has it written.
    bool has_bad_tag(const std::string& tag, const Span& start, uint32_t content) {
        const size_t written = text_.substr(start.offset, content - start.offset).find('!');
        if (tag == "?" || is_standard_tag(tag) || (tag == "!" && written == std::string_view::npos))
            return false;
        diagnostics_.add(
            error("yaml-tag", start, "YAML takes this `!` for a tag, and would drop it")
                .help("write `not` to negate a condition; text that starts with `!` needs quotes"));
        return true;
    }

    void open(YamlNode::Kind kind, const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
              YAML::EmitterStyle::value style) {
        YamlNode& node = new_node(kind, mark);
        const uint32_t content = skip_properties(text_, node.span.offset);
        has_bad_tag(tag, node.span, content);
        node.span = {source_, content, content < text_.size() ? 1U : 0U};
        const bool is_flow = style == YAML::EmitterStyle::Flow;
        read_up_to_ = content + (is_flow ? node.span.length : 0);
        open_.push_back({&node, anchor, is_flow, {}});
    }

    void close() {
        Collection closed = std::move(open_.back());
        open_.pop_back();
        YamlNode& node = *closed.node;
        for (const YamlNode* child : closed.children) {
            node.values += child->values;
            node.bytes += child->bytes;
            node.depth = std::max<uint8_t>(node.depth, child->depth + 1);
        }
        if (closed.is_flow) {
            rejoin_calls(closed.children, node.is(YamlNode::Kind::mapping), tree_);
            pass_closer(node.is(YamlNode::Kind::list) ? ']' : '}');
        }
        node.span.length = std::max(read_up_to_, node.span.offset) - node.span.offset;
        if (node.is(YamlNode::Kind::mapping)) {
            node.entries = EntryCollector(diagnostics_).collect(closed.children);
        } else {
            node.items = std::move(closed.children);
        }
        finish(node, closed.anchor);
    }

    void pass_closer(char closer) {
        uint32_t at = skip_blanks(text_, read_up_to_);
        if (at < text_.size() && (text_[at] == ',' || text_[at] == ':')) at = skip_blanks(text_, at + 1);
        if (at < text_.size() && text_[at] == closer) read_up_to_ = at + 1;
    }

    void finish(const YamlNode& node, YAML::anchor_t anchor) {
        if (anchor != YAML::NullAnchor) {
            anchors_.resize(std::max(anchors_.size(), anchor + 1));
            anchors_[anchor] = &node;
        }
        add(node);
    }

    void add(const YamlNode& node) {
        if (!open_.empty()) {
            Collection& parent = open_.back();
            if (parent.node->is(YamlNode::Kind::mapping) && parent.children.size() == 2 * max_mapping_keys) {
                throw LimitPassed{node.span, "keys in one mapping", max_mapping_keys, bulk_data_advice};
            }
            return parent.children.push_back(&node);
        }
        if (node.is(YamlNode::Kind::null)) return;
        if (tree_.root != nullptr) fail_as_second_document();
        tree_.root = &node;
    }

    const SourcePtr& source_;
    std::string_view text_;
    YamlTree& tree_;
    Diagnostics& diagnostics_;
    std::vector<Collection> open_;
    /// Null for an anchor whose value is still open.
    std::vector<const YamlNode*> anchors_;
    Span document_start_;
    uint64_t documents_ = 0;
    uint64_t values_ = 0;
    uint64_t bytes_ = 0;
    uint32_t read_up_to_ = 0;
};

/// yaml-cpp holds every token of a flow collection before it reports the first, so count ahead of it.
void check_punctuation(const SourcePtr& source) {
    uint64_t marks = 0;
    const std::string& text = source->text();
    for (uint32_t at = 0; at < text.size(); ++at) {
        const char c = text[at];
        if ((c == ',' || c == '[' || c == '{' || c == ':') && ++marks > max_document_values) {
            throw LimitPassed{
                {source, at, 1}, "commas, colons and brackets", max_document_values, bulk_data_advice};
        }
    }
}

}  // namespace

const YamlNode* YamlNode::find(std::string_view key) const {
    for (const YamlEntry& entry : entries) {
        if (entry.key->text == key) return entry.value;
    }
    return nullptr;
}

YamlTree read_yaml(const SourcePtr& source, Diagnostics& diagnostics) {
    check_punctuation(source);
    YamlTree tree;
    TreeBuilder builder(source, tree, diagnostics);
    std::istringstream stream(source->text());
    try {
        YAML::Parser parser(stream);
        while (parser.HandleNextDocument(builder)) {
        }
    } catch (const YAML::Exception& problem) {
        fail(yaml_syntax_error(problem.msg, builder.span_at(problem.mark), builder.open_flow()));
    }
    return tree;
}

}  // namespace clpipe
