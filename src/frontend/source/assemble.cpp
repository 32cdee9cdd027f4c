#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/words.hpp"
#include "frontend/source/compile_error.hpp"
#include "frontend/source/directives.hpp"
#include "frontend/source/options.hpp"
#include "frontend/source/source_map.hpp"

namespace clpipe {
namespace {

using namespace reflection;

constexpr uint64_t max_source_bytes = 64 << 20;
constexpr unsigned max_include_depth = 200;
constexpr std::string_view structs_header_name = "clpipe/structs.h";

void add_once(std::vector<Path>& folders, const Path& folder) {
    if (std::ranges::find(folders, folder) == folders.end()) folders.push_back(folder);
}

std::string read_kernel_text(const Path& path, const Span& named_at) {
    std::string text = read_file(path, named_at, max_source_bytes);
    if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
    if (text.find('\0') != std::string::npos) {
        fail(error("source-not-text", named_at,
                   fmt::format("'{}' holds zero bytes, so it is UTF-16 or not source code", path.string()))
                 .help("save it as UTF-8"));
    }
    return text;
}

/// The name in `"name"` or `<name>`; empty for anything else.
std::string included_name(std::string_view operand) {
    if (!operand.starts_with('"') && !operand.starts_with('<')) return {};
    const size_t end = operand.find(operand[0] == '<' ? '>' : '"', 1);
    return end == std::string_view::npos ? "" : std::string(operand.substr(1, end - 1));
}

void check_macro_name(const Name& name) {
    const std::string_view word = leading_word(name.text);
    const std::string_view rest = std::string_view(name.text).substr(word.size());
    const bool has_parameters = rest.starts_with('(') && rest.find_first_of(")\n") == rest.size() - 1;
    if (!word.empty() && word[0] > '9' && (rest.empty() || has_parameters)) return;
    fail(error("bad-define", name.span, fmt::format("'{}' cannot be the name of a macro", name.text))
             .help("use letters, digits and underscores, as in TILE_SIZE or SQUARE(x)"));
}

/// The text goes on one line, so that no part of it can become code or a directive of its own.
Origin origin_of(const Define& define) {
    check_macro_name(define.name);
    const Outline body = outline_of("= " + define.text);
    if (body.open_comment || !body.directives.empty()) {
        fail(error("bad-define", define.name.span,
                   fmt::format("the text of '{}' holds {}", define.name.text,
                               body.open_comment ? "a comment that never ends" : "a preprocessor line"))
                 .help("give only what would follow the name in a #define"));
    }
    const std::string line = fmt::format("#define {} {}", define.name.text, trimmed(body.code.substr(1)));
    return {"define." + std::string(leading_word(define.name.text)),
            std::make_shared<SourceFile>(define.name.text, line), define.name.span};
}

Origin origin_of(const InlineCode& code, bool numbered_as_written) {
    const uint32_t first_line = numbered_as_written && code.span ? code.span.line() : 1;
    return {"code", std::make_shared<SourceFile>("code", code.text, first_line), code.span, code.keeps_lines};
}

/// Joins texts and what they include into one. Conditions are not evaluated, so the result suits
/// every device: an include in a branch is inlined in that branch. A header with a guard or
/// `#pragma once` is left out only where every compiler that gets there has already read it, which
/// is when it was inlined in this branch or in one around it.
class Inliner {
public:
    explicit Inliner(const ProgramRecipe& recipe) : recipe_(recipe) {}

    /// Inline code counts its lines from 1 unless it is `numbered_as_written`.
    ProgramSource join(bool numbered_as_written) && {
        for (const Define& define : recipe_.defines) write(make_piece(origin_of(define), recipe_.folder));
        for (const LocatedPath& file : recipe_.files) write(load(file.path, file.span));
        if (recipe_.code) write(make_piece(origin_of(*recipe_.code, numbered_as_written), recipe_.folder));

        ProgramSource source;
        source.text = std::move(text_);
        if (recipe_.is_host) {
            set_host_language(recipe_, source);
        } else {
            source.language_version = language_version_of(recipe_.standard);
            // Drivers differ in their default version, so it is always given.
            source.options = fmt::format("-cl-std=CL{}.{}", source.language_version / 100,
                                         source.language_version / 10 % 10);
        }
        source.options += recipe_.options.text;
        if (leaves_includes_) source.options += search_options();
        source.span = recipe_.span;
        source.standard_span = recipe_.standard.span;
        source.cacheable = !leaves_includes_ && !depends_on_more_ && !options_change_text(recipe_.options);
        source.map = std::make_shared<SourceMap>(std::move(map_));
        return source;
    }

private:
    struct Piece {
        size_t origin = 0;
        Path folder;
        Outline outline;
        /// How many of its copies are being written now.
        unsigned active = 0;
        /// Something else sets or clears its guard, which then says nothing about earlier copies.
        bool guard_tampered = false;

        bool only_once() const { return outline.pragma_once || (!outline.guard.empty() && !guard_tampered); }
    };

    /// An open `#if`.
    struct Branch {
        bool is_guard = false;
        /// The pieces that any compiler has seen if it is in this branch.
        std::set<const Piece*> included;
    };

    /// Where a compiler has to look for the includes that are left to it.
    std::string search_options() const {
        std::vector<Path> folders;
        for (const Piece& piece : pieces_) {
            for (const Path& folder : folders_for(piece))
                add_once(folders, path_identity(folder.empty() ? "." : folder));
        }
        std::string options;
        for (const Path& folder : folders) options += " -I " + as_option(folder.string());
        return options;
    }

    Piece& make_piece(Origin origin, Path folder) {
        Piece piece{0, std::move(folder), outline_of(origin.text->text())};
        // Left alone, it would swallow the start of the next piece.
        if (piece.outline.open_comment) {
            fail(error("compile-error", origin.place(*piece.outline.open_comment, 2),
                       "this comment never ends")
                     .help("close it with */"));
        }
        const std::string code = without_comments(origin.text->text());
        const auto mentions = [&](const char* word) { return code.find(word) != std::string::npos; };
        leaves_includes_ |= mentions("__has_include") || mentions("__has_embed");
        depends_on_more_ |= mentions("__DATE__") || mentions("__TIME");
        piece.guard_tampered = macros_.contains(piece.outline.guard);
        origin.guard = piece.outline.guard;
        piece.origin = map_.add_origin(std::move(origin));
        Piece& added = pieces_.emplace_back(std::move(piece));
        by_guard_.emplace(added.outline.guard, &added);
        return added;
    }

    Piece& load(const Path& path, const Span& named_at) {
        const Path real = path_identity(path);
        if (const auto known = files_.find(real); known != files_.end()) return *known->second;
        auto text =
            std::make_shared<SourceFile>(path.lexically_normal().string(), read_kernel_text(path, named_at));
        return *(files_[real] = &make_piece({path.filename().string(), std::move(text)}, path.parent_path()));
    }

    Piece* find(const std::string& name, const Piece& from, const Span& named_at) {
        if (name == structs_header_name && recipe_.structs_header) {
            if (!files_.contains(name)) {
                StructsHeader header = recipe_.structs_header();
                Origin origin{name, std::make_shared<SourceFile>(name, std::move(header.text))};
                origin.made_from = std::move(header.made_from);
                files_[name] = &make_piece(std::move(origin), recipe_.folder);
            }
            return files_[name];
        }
        for (const Path& folder : folders_for(from)) {
            std::error_code ignored;
            if (std::filesystem::is_regular_file(folder / name, ignored))
                return &load(folder / name, named_at);
        }
        return nullptr;
    }

    std::vector<Path> folders_for(const Piece& from) const {
        std::vector<Path> folders{from.folder};
        for (const LocatedPath& file : recipe_.files) add_once(folders, file.path.parent_path());
        if (recipe_.code) add_once(folders, recipe_.folder);
        for (const LocatedPath& folder : recipe_.includes) add_once(folders, folder.path);
        return folders;
    }

    void write(Piece& piece) {
        const auto has_it = [&](const Branch& branch) { return branch.included.contains(&piece); };
        if (piece.only_once() && std::ranges::any_of(branches_, has_it)) return;
        branches_.back().included.insert(&piece);
        if (piece.outline.pragma_once) {
            text_ += fmt::format("#ifndef CLPIPE_ONCE_{0}\n#define CLPIPE_ONCE_{0}\n", piece.origin);
        }
        ++piece.active;
        ++depth_;
        write_body(piece);
        --depth_;
        --piece.active;
        if (piece.outline.pragma_once) text_ += "#endif\n";
    }

    void write_body(Piece& piece) {
        const SourcePtr source = map_.origins()[piece.origin].text;
        const std::string_view text = source->text();
        size_t done = 0;
        bool shifted = false;
        resume(piece, 0);
        for (const Directive& directive : piece.outline.directives) {
            track(piece, directive);
            leaves_includes_ |= directive.reads_file() && directive.name != "include";
            const bool replaced = directive.name == "include" || directive.is_pragma_once();
            // A `#line` in a branch that is skipped has no effect, so it is set again after each branch.
            const bool renumbered = shifted && (directive.switches_branch() || directive.name == "endif");
            if (!replaced && !renumbered) continue;
            text_ += text.substr(done, (replaced ? directive.begin : directive.end) - done);
            if (directive.name == "include") include(piece, directive);
            resume(piece, done = directive.end);
            shifted = true;
        }
        // The second line end is for a text whose last character is a backslash.
        text_.append(text.substr(done)).append("\n\n");
    }

    void resume(const Piece& piece, size_t offset) {
        const Origin& origin = map_.origins()[piece.origin];
        if (!text_.empty() && !text_.ends_with('\n')) text_ += '\n';
        text_ += fmt::format("#line {} \"{}\"\n", origin.text->line_of(offset), origin.label);
        map_.add_stretch(text_.size(), piece.origin, offset);
    }

    void track(const Piece& piece, const Directive& directive) {
        if (directive.opens_branch()) {
            const auto& all = piece.outline.directives;
            const bool is_guard = !piece.outline.guard.empty() && !piece.guard_tampered &&
                                  &directive == &*std::ranges::find_if(all, &Directive::opens_branch);
            branches_.push_back({is_guard, {}});
        } else if (directive.switches_branch() && branches_.size() > 1) {
            branches_.back().included.clear();
        } else if (directive.name == "endif" && branches_.size() > 1) {
            Branch closed = std::move(branches_.back());
            branches_.pop_back();
            if (closed.is_guard) branches_.back().included.merge(closed.included);
        } else if (directive.name == "define" || directive.name == "undef") {
            const std::string_view name = leading_word(directive.operand);
            const std::string_view body = trimmed(std::string_view(directive.operand).substr(name.size()));
            macros_[std::string(name)] = unconditional() ? body : "";
            for (auto [other, end] = by_guard_.equal_range(name); other != end; ++other)
                other->second->guard_tampered |= other->second != &piece || directive.name == "undef";
        }
    }

    void include(const Piece& from, const Directive& directive) {
        const SourcePtr source = map_.origins()[from.origin].text;
        const std::string_view line =
            std::string_view(source->text()).substr(directive.begin, directive.end - directive.begin);
        const Span span = map_.origins()[from.origin].place(directive.begin, trimmed(line).size());
        const auto macro = macros_.find(directive.operand);
        const std::string operand = macro == macros_.end() ? directive.operand : macro->second;
        const std::string name = included_name(operand);
        Piece* const piece = name.empty() ? nullptr : find(name, from, span);
        if (piece == nullptr && operand.starts_with('"') && !recipe_.is_host)
            return include_missing(name, from, span);
        if (piece == nullptr || (piece->active > 1 && !piece->only_once())) {
            // A computed name, a header of the compiler's own, or a recursion that only conditions end.
            leaves_includes_ |= piece != nullptr || name.empty();
            depends_on_more_ |= !recipe_.is_host;
            text_ += line;
            return;
        }
        if (text_.size() > max_source_bytes || depth_ > max_include_depth) {
            fail(error("source-too-large", span,
                       fmt::format("the includes pass the limit of {} bytes or of {} levels",
                                   max_source_bytes, max_include_depth))
                     .help("start each header with #pragma once"));
        }
        text_ += '\n';
        write(*piece);
    }

    void include_missing(const std::string& name, const Piece& from, const Span& span) {
        const std::string message = fmt::format("{} \"{}\"", missing_include_message, name);
        if (!unconditional()) {
            text_ += "#error " + message;
            return;
        }
        std::vector<std::string> searched;
        for (const Path& folder : folders_for(from)) {
            searched.push_back(
                fmt::format("'{}'", folder.empty() ? "." : folder.lexically_normal().string()));
        }
        fail(error("missing-include", span, message)
                 .note("it is not in " + listing(searched, "or"))
                 .help("add its folder to `include` in this entry of `kernels`"));
    }

    bool unconditional() const { return std::ranges::all_of(branches_, std::mem_fn(&Branch::is_guard)); }

    const ProgramRecipe& recipe_;
    std::string text_;
    SourceMap map_;
    std::deque<Piece> pieces_;
    std::map<Path, Piece*> files_;
    std::multimap<std::string_view, Piece*> by_guard_;
    std::vector<Branch> branches_{{true, {}}};
    /// Every macro that was set or cleared, with its text if that is certain.
    std::map<std::string, std::string, std::less<>> macros_;
    unsigned depth_ = 0;
    /// Some include of the user's own files is left to the compiler.
    bool leaves_includes_ = false;
    /// On the date, or on a header that only the driver can find.
    bool depends_on_more_ = false;
};

}  // namespace

ProgramSource assemble_source(const ProgramRecipe& recipe) {
    const ProgramRecipe sorted = with_options_sorted(recipe);
    // Only `__LINE__` can tell where inline code stands. Without it, code that moves needs no new build.
    ProgramSource source = Inliner(sorted).join(false);
    if (sorted.code && source.text.find("__LINE__") != std::string::npos) return Inliner(sorted).join(true);
    return source;
}

}  // namespace clpipe
