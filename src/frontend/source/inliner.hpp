#pragma once

#include <deque>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "frontend/program_source.hpp"
#include "frontend/source/directives.hpp"
#include "frontend/source/source_map.hpp"

namespace clpipe::reflection {

/// Starts the `#error` that stands in for a missing file in a branch that may be dead.
constexpr std::string_view missing_include_message = "cannot find the included file";

/// Joins texts and what they include into one. Conditions are not evaluated, so the result suits
/// every device: an include in a branch is inlined in that branch. A header with a guard or
/// `#pragma once` is left out only where every compiler that gets there has already read it, which
/// is when it was inlined in this branch or in one around it.
class Inliner {
public:
    explicit Inliner(const ProgramRecipe& recipe) : recipe_(recipe) {}

    void add_file(const LocatedPath& file);
    /// Its includes start at the recipe's folder.
    void add_text(Origin origin);

    const std::string& text() const { return text_; }
    const SourceMap& map() const { return map_; }
    /// False when the compiler may read a file, or the date, besides the text.
    bool is_whole_input() const { return !incomplete_ && !depends_on_more_; }
    /// Some include of the user's own files is left to the compiler.
    bool incomplete() const { return incomplete_; }
    /// Where a compiler has to look for that.
    std::vector<Path> search_folders() const;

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

    Piece& make_piece(Origin origin, Path folder);
    Piece& load(const Path& path, const Span& named_at);
    Piece* find(const std::string& name, const Piece& from, const Span& named_at);
    std::vector<Path> folders_for(const Piece& from) const;

    void write(Piece& piece);
    void write_body(Piece& piece);
    void resume(const Piece& piece, size_t offset);
    void track(const Piece& piece, const Directive& directive);
    void include(const Piece& from, const Directive& directive);
    void include_missing(const std::string& name, const Piece& from, const Span& span);
    bool unconditional() const;

    const ProgramRecipe& recipe_;
    std::string text_;
    SourceMap map_;
    std::deque<Piece> pieces_;
    std::map<Path, Piece*> files_;
    std::vector<Branch> branches_{{true, {}}};
    /// Every macro that was set or cleared, with its text if that is certain.
    std::map<std::string, std::string, std::less<>> macros_;
    unsigned depth_ = 0;
    bool incomplete_ = false;
    /// On the date, or on a header that only the driver can find.
    bool depends_on_more_ = false;
};

}  // namespace clpipe::reflection
