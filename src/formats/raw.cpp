#include <fmt/core.h>

#include <algorithm>

#include "base/arithmetic.hpp"
#include "base/text.hpp"
#include "base/words.hpp"
#include "formats/convert/conversion.hpp"
#include "formats/convert/elements.hpp"
#include "formats/formats.hpp"

namespace clpipe {
namespace {

class RawWriter final : public ArrayWriter {
public:
    explicit RawWriter(const SaveRequest& request)
        : ArrayWriter(request.file), output_(file_.path, file_.span) {}

    void start_array() override {
        padding_.emplace(*layout_.type);
        const std::string header = file_.header.value_or("");
        output_.write_at(part_.end, std::as_bytes(std::span(header)));
        part_.begin = part_.end + header.size();
        part_.end = part_.begin + layout_.bytes();
    }

    void encode(Range elements, const std::byte* bytes) override {
        const uint64_t size = layout_.type->size;
        if (padding_->empty())
            return output_.write_at(part_.begin + elements.begin * size, {bytes, elements.size() * size});
        // What a device leaves in padding differs from run to run, and the file should not.
        for_each_piece(elements, 4 * piece_length(size), [&](Range piece) {
            const std::byte* const first = bytes + (piece.begin - elements.begin) * size;
            std::vector<std::byte> cleared(first, first + piece.size() * size);
            padding_->clear(cleared.data(), piece.size());
            output_.write_at(part_.begin + piece.begin * size, cleared);
        });
    }

    void commit() override { output_.commit(); }

private:
    AtomicFile output_;
    /// Where the current array lies in the file.
    Range part_;
    std::optional<Padding> padding_;
};

uint64_t skipped_bytes(const InputFile& input) {
    return input.declared().skip.value_or(0);
}

[[noreturn]] void fail_with_raw_size(const InputFile& input, const TypeInfo& type, const std::string& but) {
    Diagnostic problem =
        error("wrong-shape", input.span(),
              fmt::format("{} has {}, {}", input.name(), counted(input.size(), "byte"), but));
    if (!Padding(type).empty()) {
        problem.note(
            fmt::format("raw elements have their padding, so each {} takes {} bytes", type.name, type.size));
    }
    fail(problem.help("check the type and the shape; if the file is not raw bytes, set `format`"));
}

/// Binary data is made only of such characters by a rare chance, unless it is very short.
bool looks_like_text(std::string start, bool is_for_floats) {
    constexpr size_t shortest_prose = 16;
    // Windows writes UTF-16 when a program's output is redirected.
    if (start.starts_with("\xff\xfe")) std::erase(start.erase(0, 2), '\0');
    // A character that the end of the sample cuts in two must not count against it.
    while (!start.empty() && (start.back() & 0x80) != 0) start.pop_back();
    std::replace(start.begin(), start.end(), '\r', '\n');
    const size_t digits = std::ranges::count_if(start, [](char c) { return c >= '0' && c <= '9'; });
    // Where the numbers begin. A header above them may be in any encoding.
    const size_t body = start.find_last_not_of("0123456789+-.eE,; \t\n") + 1;
    if (digits > 0 && body == 0) return start.size() > sizeof(short);
    if (start.size() < shortest_prose) return false;
    if (2 * body <= start.size() && 4 * digits >= start.size() && start.find('\n', body) != std::string::npos)
        return true;
    // Kernels that hash or search text may well take prose as integers.
    return printable(start) == start && start.find_first_of(", \t\n") != std::string::npos &&
           (is_for_floats || 4 * digits >= start.size());
}

/// For a file that is raw only because its extension is unknown.
void warn_unless_raw(const InputFile& input, const DataTarget& target) {
    const std::vector<Member> leaves = leaves_of(target.layout.type);
    // Any file may be meant as bytes.
    if (std::ranges::all_of(leaves, [](const Member& leaf) { return leaf.type->size == 1; })) return;
    const bool has_floats =
        std::ranges::any_of(leaves, [](const Member& leaf) { return is_floating(leaf.type->scalar); });
    const std::string start = input.read_text(0, 4096);
    const auto doubt = [&](std::string_view contents, std::string_view format) {
        target.warn(
            warning("not-raw-bytes", input.span(),
                    fmt::format("{} looks like {}, but its bytes are read as raw {} values", input.name(),
                                contents, target.layout.type->name))
                .help(fmt::format("add `format: {}` to read it as that, or `format: raw` if the bytes are "
                                  "meant as they are",
                                  format)));
    };
    if (const auto format = format_by_signature(start)) return doubt(format->noun, format->name);
    if (looks_like_text(start, has_floats)) doubt("text", "table");
}

ArrayLayout raw_layout(const InputPtr& input, const Type& type) {
    if (input->size() == 0) fail(input->damaged("is empty").help("copy or save the file again"));
    const Type element = type ? type : numeric_type(Scalar::u8);
    const uint64_t skip = skipped_bytes(*input);
    if (skip >= input->size()) fail_with_raw_size(*input, *element, fmt::format("but `skip` is {}", skip));
    const uint64_t bytes = input->size() - skip;
    if (element->size > 0 && bytes % element->size == 0) return {element, {bytes / element->size}};
    fail_with_raw_size(*input, *element,
                       fmt::format("{} not a multiple of the {} bytes of one {}",
                                   skip > 0 ? fmt::format("and the {} after `skip` are", bytes) : "which is",
                                   element->size, element->name));
}

/// A file with a header has parts of several types, so only the part that is read has to fit.
std::shared_ptr<const DataSource> open_raw_part(const FileRequest& request) {
    const InputFile& input = *request.input;
    const ArrayLayout& wanted = request.target.layout;
    const uint64_t start = saturating_add(skipped_bytes(input),
                                          saturating_multiply(request.offset.value_or(0), wanted.type->size));
    const uint64_t end = saturating_add(start, wanted.bytes());
    if (end > input.size()) {
        fail_with_raw_size(input, *wanted.type,
                           fmt::format("but '{}' is {} and needs {}: {} after the first {}",
                                       request.target.name, to_string(wanted), end, wanted.bytes(), start));
    }
    return converted(
        {wanted, file_elements(request.input, start, wanted.type->size), input.name(), input.span()},
        request.target, {{}, request.scale});
}

std::shared_ptr<const DataSource> open_raw(const FileRequest& request) {
    const InputFile& input = *request.input;
    const ArrayLayout& wanted = request.target.layout;
    if (input.declared().skip) return open_raw_part(request);
    if (!input.declared().format && request.target.warn) warn_unless_raw(input, request.target);
    if (request.offset && input.size() % wanted.type->size != 0) return open_raw_part(request);
    if (!request.offset && input.size() != wanted.bytes()) {
        const bool is_whole = input.size() % wanted.type->size == 0;
        const std::string shape =
            is_whole ? "which is " + to_string(raw_layout(request.input, wanted.type)) + ", " : "";
        fail_with_raw_size(input, *wanted.type,
                           fmt::format("{}but '{}' is {} and takes {}", shape, request.target.name,
                                       to_string(wanted), wanted.bytes()));
    }
    return converted({raw_layout(request.input, wanted.type),
                      file_elements(request.input, 0, wanted.type->size), input.name(), input.span()},
                     request.target, {request.offset, request.scale});
}

}  // namespace

const Codec raw_codec{raw_layout, open_raw, nullptr, make_writer<RawWriter>};

}  // namespace clpipe
