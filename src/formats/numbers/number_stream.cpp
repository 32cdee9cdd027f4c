// `format: numbers`. One pass counts the numbers and notes where some of them start. With that index, any
// thread can convert any range of them, for any of the buffers that share the file.

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <mutex>

#include "base/arithmetic.hpp"
#include "base/words.hpp"
#include "formats/numbers/number_text.hpp"
#include "formats/table/rows.hpp"
#include "types/convert.hpp"

namespace clpipe {
namespace {

struct NumberIndex {
    static constexpr uint64_t stride = 512;

    /// Up to the end of the file, or to its first word that is no number.
    uint64_t count = 0;
    /// Where to look for every `stride`th number, and for the one after the last.
    std::vector<uint64_t> starts;
};

NumberIndex index_numbers(const NumberText& text) {
    NumberIndex index;
    for (uint64_t at = text.start();; ++index.count) {
        if (index.count % NumberIndex::stride == 0) index.starts.push_back(at);
        const std::string_view word = text.next_word(at);
        if (!is_plain_number(word) && !parse_cell(word, '.', Scalar::f64)) return index;
    }
}

/// It is kept, since each buffer and each pass of a loop opens the file anew.
std::shared_ptr<const NumberIndex> shared_index(const InputFile& file, const NumberText& text) {
    constexpr size_t most_kept = 256;
    static std::mutex mutex;
    static std::map<std::string, std::shared_ptr<const NumberIndex>> kept;
    const std::lock_guard lock(mutex);
    if (kept.size() == most_kept) kept.clear();
    std::shared_ptr<const NumberIndex>& index = kept[file.version()];
    if (!index || file.version().empty()) index = std::make_shared<NumberIndex>(index_numbers(text));
    return index;
}

class NumberStream {
public:
    explicit NumberStream(InputPtr file)
        : file_(std::move(file)), text_(*file_), index_(shared_index(*file_, text_)) {}

    uint64_t count() const { return index_->count; }

    /// Fails if a word that is no number ends the count.
    void require_only_numbers() const {
        uint64_t at = place_of(count());
        if (const std::string_view word = text_.next_word(at); !word.empty()) fail_as_no_number(word);
    }

    Span last_number() const {
        uint64_t at = place_of(count() - 1);
        return text_.span_of(text_.next_word(at));
    }

    /// As for a table: the first of `int`, `long`, `ulong` and `float` that holds all the numbers.
    Scalar suited_scalar() const {
        Int least = 0;
        Int greatest = 0;
        for (uint64_t at = text_.start(), i = 0; i < count(); ++i) {
            const std::string_view word = text_.next_word(at);
            const auto whole = exact_integer(parse_cell(word, '.', Scalar::i64).value_or(Value()));
            if (!whole || word.find('.') != std::string_view::npos) return Scalar::f32;
            least = std::min(least, *whole);
            greatest = std::max(greatest, *whole);
        }
        if (least >= INT32_MIN && greatest <= INT32_MAX) return Scalar::i32;
        return greatest <= INT64_MAX ? Scalar::i64 : Scalar::u64;
    }

    /// The elements that the numbers from `first` on make.
    std::shared_ptr<const DataSource> elements(const Type& type, uint64_t first, double scale) const {
        return source_of(
            [*this, leaves = leaves_of(type), size = type->size, first, scale](Range wanted, std::byte* out) {
                if (wanted.size() == 0) return;
                std::memset(out, 0, wanted.size() * size);
                uint64_t at = place_of(first + wanted.begin * leaves.size());
                for (uint64_t i = 0; i < wanted.size(); ++i, out += size) {
                    for (const Member& leaf : leaves) {
                        const std::string_view word = text_.next_word(at);
                        if (scale != 1 || !store_plain_number(word, leaf.type->scalar, out + leaf.offset))
                            store_slowly(word, scale, leaf.type->scalar, out + leaf.offset);
                    }
                }
            });
    }

private:
    uint64_t place_of(uint64_t number) const {
        uint64_t at = index_->starts[number / NumberIndex::stride];
        for (uint64_t i = 0; i < number % NumberIndex::stride; ++i) text_.next_word(at);
        return at;
    }

    void store_slowly(std::string_view word, double scale, Scalar scalar, std::byte* out) const {
        const std::optional<Value> number = parse_cell(word, '.', scale == 1 ? scalar : Scalar::f64);
        if (!number) fail_as_no_number(word);
        try {
            store(scale == 1 ? *number : Value::real(to_real(*number, {}) * scale), scalar, out, {});
        } catch (const Failure& failure) {
            Diagnostic problem = failure.diagnostic();
            problem.span = text_.span_of(word);
            fail(problem.note("the file is read here", file_->span()));
        }
    }

    [[noreturn]] void fail_as_no_number(std::string_view word) const {
        if (word.empty()) fail(file_->damaged("changed while it was read"));
        if (word.find('\0') != std::string_view::npos) {
            fail(file_->damaged("is not UTF-8 text: it has zero bytes, as UTF-16 and binary files do")
                     .help("save it as UTF-8, or set `format` to what it holds"));
        }
        constexpr size_t longest_shown = 60;
        fail(error("not-a-number", text_.span_of(word),
                   fmt::format("'{}' is not a number", word.substr(0, longest_shown)))
                 .note("the file is read here", file_->span())
                 .help("separate numbers such as -1.5e3 with blanks or commas, and start any text with #; "
                       "`format: table` reads titles, quotes and semicolons"));
    }

    InputPtr file_;
    NumberText text_;
    std::shared_ptr<const NumberIndex> index_;
};

ArrayLayout numbers_layout(const InputPtr& input, const Type& type) {
    const NumberStream stream(input);
    stream.require_only_numbers();
    const uint64_t before = input->declared().numbers_before;
    const std::string after = before > 0 ? fmt::format(" after the first {}", before) : "";
    if (stream.count() <= before)
        fail(input->damaged("holds no numbers" + after).help("copy or save the file again"));
    const uint64_t count = stream.count() - before;
    const Type element = type ? type : numeric_type(stream.suited_scalar());
    const uint64_t each = leaf_count(*element);
    if (each > 0 && count % each == 0) return {element, {count / each}};
    fail(error("wrong-shape", input->span(),
               fmt::format("{} holds {}{}, which is not a multiple of the {} of one {}", input->name(),
                           counted(count, "number"), after, each, element->name))
             .help("check the type; to read only a part of the file, give a `shape` and an `offset`"));
}

std::shared_ptr<const DataSource> open_numbers(const FileRequest& request) {
    const NumberStream stream(request.input);
    const ArrayLayout& layout = request.target.layout;
    const uint64_t first = request.offset.value_or(0);
    const uint64_t taken = saturating_multiply(layout.count(), leaf_count(*layout.type));
    const uint64_t needed = saturating_add(first, taken);
    const bool is_short = stream.count() < needed;
    if (is_short || !request.offset) stream.require_only_numbers();
    if (!is_short && (request.offset || stream.count() == needed))
        return stream.elements(layout.type, first, request.scale);
    Diagnostic problem =
        error("wrong-shape", request.input->span(),
              fmt::format("{} holds {}, but '{}' is {} and needs {}{}", request.input->name(),
                          counted(stream.count(), "number"), request.target.name, to_string(layout), needed,
                          first > 0 ? fmt::format(": {} after the first {}", taken, first) : ""));
    if (!is_short) fail(problem.help("to read only the first of them, add `offset: 0`"));
    if (stream.count() > 0) problem.note("the last number is here", stream.last_number());
    fail(problem.help("check the shape and the offset, or copy the file again if it is cut short"));
}

}  // namespace

const Codec numbers_codec{numbers_layout, open_numbers, check_unions, create_table};

}  // namespace clpipe
