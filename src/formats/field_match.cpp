#include "formats/field_match.hpp"

#include <fmt/core.h>

#include <unordered_map>

#include "base/diagnostic.hpp"
#include "base/words.hpp"
#include "formats/elements.hpp"

namespace clpipe {
namespace {

class FieldMatcher {
public:
    FieldMatcher(const std::string& source, const Span& span) : source_(source), span_(span) {}

    std::vector<Move> moves;

    void match(const Member& from, const Member& to) {
        const TypeInfo& found = *from.type;
        const TypeInfo& wanted = *to.type;
        if (found.kind == TypeInfo::Kind::record && !member_names(wanted).empty()) {
            match_by_name(from, to);
        } else if (with_lanes_as_axes({from.type, {}}).type->kind == TypeInfo::Kind::scalar &&
                   leaf_count(found) == leaf_count(wanted)) {
            match_by_position(from, to);
        } else if (found.element && wanted.element && found.count == wanted.count) {
            const std::vector<Member> items = parts_of(from);
            auto item = items.begin();
            for (const Member& part : parts_of(to)) match(*item++, part);
        } else {
            const std::string part = from.path.empty() ? "" : fmt::format("'{}' in ", from.path.substr(1));
            fail_to_match(from.type, to.type, part + source_, span_);
        }
    }

private:
    void match_by_name(const Member& from, const Member& to) {
        std::unordered_map<std::string, Member> fields;
        for (const Field& field : from.type->fields) {
            fields.try_emplace(field.name,
                               Member{field.type, from.offset + field.offset, from.path + "." + field.name});
        }
        const std::vector<Member> wanted = parts_of(to);
        for (size_t i = 0; i < wanted.size(); ++i) {
            auto found = fields.find(wanted[i].path.substr(to.path.size() + 1));
            // PyOpenCL's vectors are structs with numbered lanes.
            if (found == fields.end() && to.type->element) found = fields.find(fmt::format("s{:x}", i));
            if (found == fields.end()) fail_as_missing(from, wanted[i]);
            match(found->second, wanted[i]);
        }
    }

    void match_by_position(const Member& from, const Member& to) {
        const std::vector<Member> found = leaves_of(from.type);
        const std::vector<Member> wanted = leaves_of(to.type);
        for (size_t i = 0; i < wanted.size(); ++i) {
            moves.push_back({{found[i].type, from.offset + found[i].offset, ""},
                             {wanted[i].type, to.offset + wanted[i].offset, to.path + wanted[i].path}});
        }
    }

    [[noreturn]] void fail_as_missing(const Member& from, const Member& wanted) const {
        fail(
            error("missing-field", span_, fmt::format("{} has no field '{}'", source_, wanted.path.substr(1)))
                .note("it has " + listing(member_names(*from.type)))
                .help("fields are matched by name; rename one of the two"));
    }

    const std::string& source_;
    const Span& span_;
};

}  // namespace

std::vector<Move> match_fields(const Type& from, const Type& to, const std::string& source,
                               const Span& span) {
    FieldMatcher matcher(source, span);
    matcher.match({from, 0, ""}, {to, 0, ""});
    return std::move(matcher.moves);
}

void fail_to_match(const Type& from, const Type& to, const std::string& source, const Span& span) {
    Diagnostic problem =
        error("data-type", span,
              fmt::format("{} is of type {}, which does not convert to {}", source, from->name, to->name));
    if (from->kind == TypeInfo::Kind::record) {
        fail(problem.help("use a struct with some of its fields: " + listing(member_names(*from))));
    }
    fail(problem.help(fmt::format("{} takes {}", to->name, counted(leaf_count(*to), "number"))));
}

}  // namespace clpipe
