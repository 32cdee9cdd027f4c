#include "frontend/source/inliner.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/words.hpp"

namespace clpipe::reflection {
namespace {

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

}  // namespace

void Inliner::add_file(const LocatedPath& file) {
    write(load(file.path, file.span));
}

void Inliner::add_text(Origin origin) {
    write(make_piece(std::move(origin), recipe_.folder));
}

std::vector<Path> Inliner::search_folders() const {
    std::vector<Path> folders;
    for (const Piece& piece : pieces_) {
        for (const Path& folder : folders_for(piece))
            add_once(folders, path_identity(folder.empty() ? "." : folder));
    }
    return folders;
}

Inliner::Piece& Inliner::make_piece(Origin origin, Path folder) {
    Piece piece{0, std::move(folder), outline_of(origin.text->text())};
    // Left alone, it would swallow the start of the next piece.
    if (piece.outline.open_comment) {
        fail(error("compile-error", origin.place(*piece.outline.open_comment, 2), "this comment never ends")
                 .help("close it with */"));
    }
    incomplete_ |= piece.outline.mentions("__has_include") || piece.outline.mentions("__has_embed");
    depends_on_more_ |= piece.outline.mentions("__DATE__") || piece.outline.mentions("__TIME");
    piece.guard_tampered = macros_.contains(piece.outline.guard);
    piece.origin = map_.add_origin(std::move(origin));
    return pieces_.emplace_back(std::move(piece));
}

Inliner::Piece& Inliner::load(const Path& path, const Span& named_at) {
    const Path real = path_identity(path);
    if (const auto known = files_.find(real); known != files_.end()) return *known->second;
    auto text =
        std::make_shared<SourceFile>(path.lexically_normal().string(), read_kernel_text(path, named_at));
    return *(files_[real] = &make_piece({path.filename().string(), std::move(text)}, path.parent_path()));
}

std::vector<Path> Inliner::folders_for(const Piece& from) const {
    std::vector<Path> folders{from.folder};
    for (const LocatedPath& file : recipe_.files) add_once(folders, file.path.parent_path());
    if (recipe_.code) add_once(folders, recipe_.folder);
    for (const LocatedPath& folder : recipe_.includes) add_once(folders, folder.path);
    return folders;
}

Inliner::Piece* Inliner::find(const std::string& name, const Piece& from, const Span& named_at) {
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
        if (std::filesystem::is_regular_file(folder / name, ignored)) return &load(folder / name, named_at);
    }
    return nullptr;
}

void Inliner::write(Piece& piece) {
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

void Inliner::write_body(Piece& piece) {
    const SourcePtr source = map_.origins()[piece.origin].text;
    const std::string_view text = source->text();
    size_t done = 0;
    bool shifted = false;
    resume(piece, 0);
    for (const Directive& directive : piece.outline.directives) {
        track(piece, directive);
        incomplete_ |= directive.reads_file() && directive.name != "include";
        const bool replaced = directive.name == "include" || directive.is_pragma_once();
        // A compiler ignores a `#line` in a branch that it skips, so the line is set again after each branch.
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

void Inliner::resume(const Piece& piece, size_t offset) {
    const Origin& origin = map_.origins()[piece.origin];
    if (!text_.empty() && !text_.ends_with('\n')) text_ += '\n';
    text_ += fmt::format("#line {} \"{}\"\n", origin.text->line_of(offset), origin.label);
    map_.add_stretch(text_.size(), piece.origin, offset);
}

void Inliner::track(const Piece& piece, const Directive& directive) {
    const std::string& guard = piece.outline.guard;
    const auto& all = piece.outline.directives;
    if (directive.opens_branch()) {
        const auto first = std::ranges::find_if(all, std::mem_fn(&Directive::opens_branch));
        branches_.push_back({&directive == &*first && !guard.empty() && !piece.guard_tampered, {}});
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
        for (Piece& other : pieces_) {
            if (other.outline.guard == name && (&other != &piece || directive.name == "undef")) {
                other.guard_tampered = true;
            }
        }
    }
}

void Inliner::include(const Piece& from, const Directive& directive) {
    const SourcePtr source = map_.origins()[from.origin].text;
    const std::string_view line =
        std::string_view(source->text()).substr(directive.begin, directive.end - directive.begin);
    const Span span = map_.origins()[from.origin].place(directive.begin, trimmed(line).size());
    const auto macro = macros_.find(directive.operand);
    const std::string operand = macro == macros_.end() ? directive.operand : macro->second;
    const std::string name = included_name(operand);
    Piece* const piece = name.empty() ? nullptr : find(name, from, span);
    if (piece == nullptr && operand.starts_with('"')) return include_missing(name, from, span);
    if (piece == nullptr || (piece->active > 1 && !piece->only_once())) {
        // A computed name, a header of the driver's own, or a recursion that only conditions end.
        incomplete_ |= piece != nullptr || name.empty();
        depends_on_more_ = true;
        text_ += line;
        return;
    }
    if (text_.size() > max_source_bytes || depth_ > max_include_depth) {
        fail(error("source-too-large", span,
                   fmt::format("the includes pass the limit of {} bytes or of {} levels", max_source_bytes,
                               max_include_depth))
                 .help("start each header with #pragma once"));
    }
    text_ += '\n';
    write(*piece);
}

void Inliner::include_missing(const std::string& name, const Piece& from, const Span& span) {
    const std::string message = fmt::format("{} \"{}\"", missing_include_message, name);
    if (!unconditional()) {
        text_ += "#error " + message;
        return;
    }
    std::vector<std::string> searched;
    for (const Path& folder : folders_for(from)) {
        searched.push_back(fmt::format("'{}'", folder.empty() ? "." : folder.lexically_normal().string()));
    }
    fail(error("missing-include", span, message)
             .note("it is not in " + listing(searched, "or"))
             .help("add its folder to `include` in this entry of `kernels`"));
}

bool Inliner::unconditional() const {
    return std::ranges::all_of(branches_, std::mem_fn(&Branch::is_guard));
}

}  // namespace clpipe::reflection
