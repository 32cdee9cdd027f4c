#include "formats/npy/npy_header.hpp"

#include <fmt/format.h>

#include <array>
#include <charconv>

#include "base/words.hpp"
#include "formats/convert/elements.hpp"

namespace clpipe {
namespace {

/// Reads the Python strings, natural numbers, booleans, tuples, lists and dicts that a header is made of.
class LiteralParser {
public:
    explicit LiteralParser(std::string_view text) : rest_(text) {}

    std::optional<Value> value(unsigned depth) {
        constexpr unsigned max_depth = 64;
        if (depth > max_depth) return std::nullopt;
        if (take("True")) return Value::boolean(true);
        if (take("False")) return Value::boolean(false);
        if (take("(")) return items(")", depth);
        if (take("[")) return items("]", depth);
        if (take("{")) return items("}", depth);
        // Python 2 marked text with u, and long integers with L.
        take("u");
        if (take("'")) return text('\'');
        if (take("\"")) return text('"');
        uint64_t number = 0;
        const auto [end, problem] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), number);
        if (problem != std::errc()) return std::nullopt;
        rest_.remove_prefix(end - rest_.data());
        take("L");
        return Value::integer(number);
    }

    bool at_end() const { return trimmed(rest_).empty(); }

private:
    bool take(std::string_view token) {
        rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
        if (!rest_.starts_with(token)) return false;
        rest_.remove_prefix(token.size());
        return true;
    }

    /// Escapes are kept as they are, so that a name is saved as it was read.
    std::optional<Value> text(char quote) {
        size_t length = 0;
        while (length < rest_.size() && rest_[length] != quote) length += rest_[length] == '\\' ? 2 : 1;
        if (length >= rest_.size()) return std::nullopt;
        Value words = Value::text(std::string(rest_.substr(0, length)));
        rest_.remove_prefix(length + 1);
        return words;
    }

    std::optional<Value> items(std::string_view closer, unsigned depth) {
        Composite parts;
        for (bool may_go_on = true; !take(closer); may_go_on = take(",")) {
            std::optional<Value> item = may_go_on ? value(depth + 1) : std::nullopt;
            if (item && closer == "}") {
                const auto* key = std::get_if<Text>(&item->data);
                if (key == nullptr || !take(":")) return std::nullopt;
                parts.names.push_back(key->text);
                item = value(depth + 1);
            }
            if (!item) return std::nullopt;
            parts.items.push_back(std::move(*item));
        }
        return Value::composite(std::move(parts));
    }

    std::string_view rest_;
};

constexpr std::string_view npy_magic = "\x93NUMPY";
constexpr uint64_t max_header_bytes = 1 << 20;
constexpr uint64_t max_element_bytes = 1 << 20;
constexpr size_t max_npy_axes = 64;
/// In the order of `Scalar`.
constexpr std::array<std::string_view, 11> npy_codes{"i1", "u1", "i2", "u2", "i4", "u4",
                                                     "i8", "u8", "f2", "f4", "f8"};

/// Headers are Latin-1 before version 3, and UTF-8 from then on.
std::string latin1_to_utf8(std::string_view text) {
    std::string wide;
    for (const unsigned char letter : text) {
        if (letter >= 0x80) wide += static_cast<char>(0xc0 | letter >> 6);
        wide += static_cast<char>(letter >= 0x80 ? letter & 0xbf : letter);
    }
    return wide;
}

class HeaderReader {
public:
    explicit HeaderReader(const InputFile& file) : file_(file) {}

    NpyHeader read() {
        const std::string text = read_dictionary();
        LiteralParser parser(text);
        const std::optional<Value> dictionary = parser.value(0);
        require(dictionary && parser.at_end() && dictionary->parts() != nullptr);
        header_.layout = {type_from(entry(*dictionary, "descr"), 0), shape_from(entry(*dictionary, "shape"))};
        if (header_.layout.type->size == 0) {
            fail(error("data-type", file_.span(), "the elements of " + file_.name() + " hold no data")
                     .help("save an array of numbers"));
        }
        header_.fortran_order = get<bool>(entry(*dictionary, "fortran_order"));
        return header_;
    }

private:
    void require(bool condition) const {
        if (!condition)
            fail(
                file_.damaged("has a .npy header that cannot be read").help("save it again with numpy.save"));
    }

    template <typename T>
    const T& get(const Value& value) const {
        require(std::holds_alternative<T>(value.data));
        return std::get<T>(value.data);
    }

    const Value& entry(const Value& dictionary, std::string_view key) const {
        const Value* found = dictionary.parts()->field(key);
        require(found != nullptr);
        return *found;
    }

    std::string read_dictionary() {
        const std::string start = file_.read_text(0, npy_magic.size() + 2);
        if (start.size() < npy_magic.size() + 2 || !start.starts_with(npy_magic)) {
            fail(file_.damaged(start.empty() ? "is empty" : "is not a .npy file")
                     .help(start.starts_with("PK")
                               ? "it is a zip archive, as .npz files are; unzip it, or use numpy.save"
                               : "write it with numpy.save, or set `format` to what it holds"));
        }
        const int version = static_cast<unsigned char>(start[npy_magic.size()]);
        if (version < 1 || version > 3) {
            fail(file_.damaged(fmt::format("is a .npy file of version {}, but clpipe reads 1 to 3", version))
                     .help("save it again with numpy.save"));
        }
        uint32_t length = 0;
        const size_t length_bytes = version == 1 ? 2 : 4;
        file_.read(start.size(), {reinterpret_cast<std::byte*>(&length), length_bytes});
        require(length <= max_header_bytes);
        std::string text(length, '\0');
        file_.read(start.size() + length_bytes, std::as_writable_bytes(std::span(text)));
        header_.data_start = start.size() + length_bytes + length;
        return version < 3 ? latin1_to_utf8(text) : text;
    }

    Shape shape_from(const Value& tuple) const {
        Shape shape;
        for (const Value& extent : get<CompositePtr>(tuple)->items)
            shape.push_back(static_cast<uint64_t>(get<Int>(extent)));
        require(shape.size() <= max_npy_axes);
        return shape;
    }

    void limit_size(uint64_t bytes) const {
        if (bytes <= max_element_bytes) return;
        fail(error("data-type", file_.span(),
                   fmt::format("an element of {} has {} bytes, but the limit is {}", file_.name(), bytes,
                               max_element_bytes))
                 .help("save large fields as arrays of their own"));
    }

    /// `offset` is where the value lies in an element.
    Type type_from(const Value& descr, uint64_t offset) {
        if (descr.parts() == nullptr) return plain_type(get<Text>(descr).text, offset);
        std::vector<Field> fields;
        uint64_t size = 0;
        for (const Value& item : descr.parts()->items) {
            Field field = field_from(get<CompositePtr>(item)->items, offset + size);
            field.offset = size;
            size += field.type->size;
            limit_size(offset + size);
            // NumPy writes padding as fields with no name. OpenCL has no field of no bytes.
            if (!field.name.empty() && field.type->size > 0) fields.push_back(std::move(field));
        }
        require(!fields.empty() || size == 0);
        TypeInfo record{TypeInfo::Kind::record, "struct", size};
        record.fields = std::move(fields);
        return std::make_shared<TypeInfo>(std::move(record));
    }

    /// From (name, type) or (name, type, shape), where the name may be (title, name).
    Field field_from(const std::vector<Value>& parts, uint64_t offset) {
        require(parts.size() == 2 || parts.size() == 3);
        const Composite* titled = parts[0].parts();
        require(titled == nullptr || titled->items.size() == 2);
        const size_t first_swap = header_.swapped.size();
        Field field{get<Text>(titled != nullptr ? titled->items[1] : parts[0]).text,
                    type_from(parts[1], offset)};
        const Shape shape = parts.size() == 3 ? shape_from(parts[2]) : Shape();
        const uint64_t count = element_count(shape);
        limit_size(saturating_add(offset, saturating_multiply(count, field.type->size)));
        if (count == 0) header_.swapped.resize(first_swap);
        const size_t swaps = header_.swapped.size() - first_swap;
        for (size_t i = 0; i < (count - 1) * swaps; ++i) {
            const Range earlier = header_.swapped[first_swap + i];
            header_.swapped.push_back({earlier.begin + field.type->size, earlier.end + field.type->size});
        }
        for (size_t axis = shape.size(); axis-- > 0;) field.type = array_type(field.type, shape[axis]);
        return field;
    }

    /// From a code such as "<f4".
    Type plain_type(std::string_view descr, uint64_t offset) {
        const std::string_view code = descr.substr(descr.find_first_of("<>|=") == 0 ? 1 : 0);
        if (Type type = npy_number_type(code == "b1" ? "u1" : code)) {
            const uint64_t size = size_of(type->scalar);
            for (uint64_t at = offset; descr[0] == '>' && at < offset + type->size; at += size) {
                header_.swapped.push_back({at, at + size});
            }
            return type;
        }
        if (code.starts_with('O')) {
            fail(error("data-type", file_.span(), file_.name() + " holds Python objects, not numbers")
                     .help("convert it with astype(numpy.float32) before saving it"));
        }
        uint32_t length = 0;
        require(!code.empty() &&
                std::from_chars(code.data() + 1, code.data() + code.size(), length).ec == std::errc());
        const uint64_t size = uint64_t{length} * (code[0] == 'U' ? sizeof(char32_t) : 1);
        return std::make_shared<TypeInfo>(TypeInfo{TypeInfo::Kind::unshareable, std::string(descr), size});
    }

    const InputFile& file_;
    NpyHeader header_;
};

std::string python_tuple(const Shape& shape) {
    return fmt::format("({}{})", fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
}

/// `type` is a scalar or a struct.
std::string npy_descr(const TypeInfo& type) {
    if (type.kind == TypeInfo::Kind::scalar) {
        return fmt::format("'{}{}'", type.size == 1 ? '|' : '<', npy_code_of(type.scalar));
    }
    std::vector<std::string> fields;
    for (const Field& field : type.fields) {
        const ArrayLayout part = unpacked({field.type, {}});
        const std::string name = field.name.empty() ? fmt::format("f{}", fields.size()) : field.name;
        // A name from a header still has its escapes, so it needs the quotes that Python chose for it.
        const char quote =
            name.find('\'') != std::string::npos && name.find('"') == std::string::npos ? '"' : '\'';
        fields.push_back(fmt::format("({0}{1}{0}, {2}{3})", quote, name, npy_descr(*part.type),
                                     part.shape.empty() ? "" : ", " + python_tuple(part.shape)));
        if (type.is_union) break;
    }
    return fmt::format("[{}]", fmt::join(fields, ", "));
}

}  // namespace

Type npy_number_type(std::string_view code) {
    if (code == "c8" || code == "c16") return numeric_type(code == "c8" ? Scalar::f32 : Scalar::f64, 2);
    const auto* const found = std::find(npy_codes.begin(), npy_codes.end(), code);
    return found == npy_codes.end() ? nullptr : numeric_type(static_cast<Scalar>(found - npy_codes.begin()));
}

std::string_view npy_code_of(Scalar scalar) {
    return npy_codes[static_cast<size_t>(scalar)];
}

NpyHeader read_npy_header(const InputFile& file) {
    NpyHeader header = HeaderReader(file).read();
    const uint64_t found = file.size() - header.data_start;
    const uint64_t needed = header.layout.bytes();
    if (found == needed) return header;
    fail(file.damaged(fmt::format("is {}: {} takes {} bytes, but it has {}",
                                  found < needed ? "cut short" : "too long", to_string(header.layout), needed,
                                  found))
             .help(found < needed ? "copy or save the file again" : "save one array in each file"));
}

std::string format_npy_header(const ArrayLayout& layout) {
    constexpr size_t alignment = 64;
    constexpr size_t longest_extent = 21;
    const ArrayLayout parts = unpacked(layout);
    std::string dictionary = fmt::format("{{'descr': {}, 'fortran_order': False, 'shape': {}, }}",
                                         npy_descr(*parts.type), python_tuple(parts.shape));
    Shape later_axes = parts.shape;
    if (!layout.shape.empty()) later_axes.erase(later_axes.begin());
    const size_t fixed =
        dictionary.size() - python_tuple(parts.shape).size() + python_tuple(later_axes).size();
    const size_t longest = fixed + longest_extent + 3;
    const bool is_ascii =
        std::all_of(dictionary.begin(), dictionary.end(), [](char c) { return (c & 0x80) == 0; });
    const char version = is_ascii && longest + alignment <= UINT16_MAX ? 1 : 3;
    const size_t length_bytes = version == 1 ? 2 : 4;
    const size_t prefix = npy_magic.size() + 2 + length_bytes;
    const auto length = static_cast<uint32_t>(round_up(prefix + longest, alignment) - prefix);
    dictionary.resize(length - 1, ' ');
    return std::string(npy_magic) + version + '\0' +
           std::string(reinterpret_cast<const char*>(&length), length_bytes) + dictionary + '\n';
}

}  // namespace clpipe
