#include <cmath>

#include "support/arrays.hpp"
#include "support/scratch.hpp"

namespace clpipe::test {
namespace {

/// The elements, or else the failure without the folder's name.
std::string loaded(const Path& path, const ArrayLayout& layout, std::optional<uint64_t> offset = {}) {
    std::string text;
    std::string failure = failure_of([&] {
        text = text_of(produced(*open_file({path}, {layout, "b"}, offset), layout));
    });
    const std::string folder = path.parent_path().string() + "/";
    if (const size_t at = failure.find(folder); at != std::string::npos) failure.erase(at, folder.size());
    return failure == "no failure" ? text : failure;
}

/// Integers spread over all those below `limit`.
std::function<Value(uint64_t)> scattered(uint64_t limit) {
    return [=](uint64_t i) { return Value::integer((i + 1) * 2654435761 % limit); };
}

std::string npy_with(const std::string& dictionary, const std::string& data = "") {
    return std::string("\x93NUMPY\x01\x00", 8) + static_cast<char>(dictionary.size()) + '\0' + dictionary +
           data;
}

}  // namespace

TEST_CASE("every type reads back bit for bit") {
    const Scratch scratch;
    for (const std::string type :
         {"char", "ushort", "long", "half", "float", "double", "uchar2", "float3", "Body"}) {
        for (const Shape& shape : {Shape{1}, Shape{300}, Shape{1, 4}, Shape{3, 5}, Shape{2, 3, 4}}) {
            const HostArray array = array_of(layout_of(type, shape), scattered(127));
            for (const char* name : {"a.npy", "a.bin", "a.csv", "a.tsv", "a.txt"}) {
                INFO(to_string(array.layout) << " in " << name);
                const DataFile file{scratch.folder() / name};
                save_array(file, array, {});
                REQUIRE(same_bytes(produced(*open_file(file, {array.layout}), array.layout), array));
            }
        }
    }
}

TEST_CASE("tables keep extreme values, and headers that look like numbers") {
    const Scratch scratch;
    const DataFile file{scratch.folder() / "a.csv"};
    const auto round_trip = [&](const HostArray& array) {
        save_array(file, array, {});
        CHECK(loaded(file.path, array.layout) == text_of(array));
    };
    round_trip(listed(layout_of("float", {4, 2}),
                      {NAN, INFINITY, -INFINITY, -0.0, 0x1p-149, 3.4028235e38, 7.038531e-26, 1.234}));
    round_trip(listed(layout_of("double", {4}), {NAN, -INFINITY, 0x1p-1074, 1.7976931348623157e308}));
    round_trip(array_of(layout_of("ulong", {2}), [](uint64_t i) { return Value::integer(i * max_int); }));
    round_trip(listed(layout_of("long", {2}), {-0x1p63}));
    const Type odd = struct_type({"Odd"}, {{"nan", builtin_type("int")}, {"NaN", builtin_type("int")}});
    round_trip(listed({odd, {2}}, {1, 2, 3, 4}));
}

TEST_CASE("appended arrays read back by offset") {
    const Scratch scratch;
    for (const char* name : {"a.npy", "a.raw", "a.csv"}) {
        const DataFile file{scratch.folder() / name};
        const auto writer = create_file(file, {});
        for (uint64_t pass = 0; pass < 3; ++pass) {
            const HostArray part = array_of(layout_of("int", {500, 2}),
                                            [&](uint64_t i) { return Value::integer(i + 1000 * pass); });
            writer->begin_array(part.layout, 1);
            writer->write({10, 1000}, part.element(10));
            writer->write({0, 10}, part.data());
        }
        writer->commit();
        CHECK(element_count(buffer_layout_of(file, builtin_type("int")).shape) == 3000);
        CHECK(loaded(file.path, layout_of("int", {4}), 1998) == "1998 1999 2000 2001");
        CHECK(loaded(file.path, layout_of("int2", {1}), 1499) == "[2998, 2999]");
        CHECK(contains(loaded(file.path, layout_of("int", {4}), 2998),
                       "but 'b' is int[4] and starts at element 2998"));
    }
}

TEST_CASE("a file of the wrong shape is refused with both shapes") {
    const Scratch scratch;
    const HostArray array = listed(layout_of("int", {2, 3}), {0, 1, 2, 3, 4, 5});
    const Path npy = scratch.folder() / "a.npy";
    const Path raw = scratch.folder() / "a.bin";
    save_array({npy}, array, {});
    save_array({raw}, array, {});
    CHECK(loaded(npy, layout_of("float", {6})) == "0 1 2 3 4 5");
    CHECK(loaded(npy, layout_of("int", {3, 2})) ==
          "wrong-shape: 'a.npy' holds int[2, 3], but 'b' is int[3, 2]");
    CHECK(loaded(npy, layout_of("int2", {3})) == "wrong-shape: 'a.npy' holds int[2, 3], but 'b' is int2[3]");
    CHECK(loaded(raw, layout_of("int", {5})) ==
          "wrong-shape: 'a.bin' has 24 bytes, which is int[6], but 'b' is int[5] and takes 20");
    CHECK(loaded(raw, layout_of("int4", {1}), 1) ==
          "wrong-shape: 'a.bin' has 24 bytes, but 'b' is int4[1] and needs 32: 16 after the first 16");
    CHECK(loaded(scratch.folder() / "b.npy", array.layout) ==
          "cannot-read: cannot read 'b.npy': No such file or directory");
    CHECK(loaded(scratch.write("a.gif", "x"), array.layout) ==
          "file-format: clpipe does not read or write .gif files");
}

TEST_CASE("a damaged .npy file is refused") {
    const Scratch scratch;
    const auto load_npy = [&](const std::string& bytes) {
        return loaded(scratch.write("a.npy", bytes), layout_of("int", {2}));
    };
    const std::string header = "{'descr': '>u2', 'fortran_order': False, 'shape': (2L,)}";
    CHECK(load_npy(npy_with(header, "\1\2\3\4")) == "258 772");
    CHECK(load_npy(npy_with(header, "\1\2\3")) ==
          "damaged-file: 'a.npy' is cut short: ushort[2] takes 4 bytes, but it has 3");
    CHECK(load_npy("") == "damaged-file: 'a.npy' is empty");
    CHECK(load_npy("1,2,3,4,5") == "damaged-file: 'a.npy' is not a .npy file");
    CHECK(load_npy(npy_with("{'descr': [], 'fortran_order': False, 'shape': ()}")) ==
          "data-type: the elements of 'a.npy' hold no data");
    for (const char* bad : {"{'descr': '<i4'}", "{'descr': '', 'fortran_order': False, 'shape': ()}", "[[[",
                            "{'descr': '<i4', 'fortran_order': False, 'shape': (-1,)}"}) {
        CHECK(load_npy(npy_with(bad)) == "damaged-file: 'a.npy' has a .npy header that cannot be read");
    }
}

TEST_CASE("pictures read back in every image format") {
    const Scratch scratch;
    const DataFile file{scratch.folder() / "a.png"};
    const auto round_trip = [&](const char* order, const char* type,
                                const std::function<Value(uint64_t)>& data) {
        const ImageInfo image{
            ImageKind::image2d, {find_channel_order(order), find_channel_type(type)}, {3, 5, 1}};
        const DataTarget target{image.layout(), "b", image.format};
        const HostArray array = array_of(target.layout, data);
        save_array(file, array, image.format);
        INFO(to_string(image.format));
        CHECK(text_of(produced(*open_file(file, target), target.layout)) == text_of(array));
    };
    const auto levels = [](uint64_t i) { return Value::real(static_cast<double>(i) * 4 / 255); };
    for (const char* order : {"r", "a", "rg", "ra", "rgba", "bgra", "argb", "luminance", "srgba"}) {
        round_trip(order, "unorm_int8", scattered(256));
        round_trip(order, "unorm_int16", scattered(65536));
        round_trip(order, "snorm_int8", scattered(128));
        round_trip(order, "signed_int32", scattered(65536));
        round_trip(order, "float", levels);
        round_trip(order, "half_float", levels);
    }
    round_trip("rgb", "unorm_short_565", scattered(65536));
    round_trip("rgbx", "unorm_int_101010", scattered(1ULL << 30));
    round_trip("rgba", "unorm_int_101010_2", scattered(1ULL << 32));
}

TEST_CASE("a buffer saved as a picture rounds, and never wraps") {
    const Scratch scratch;
    DataFile file{scratch.folder() / "a.png"};
    const auto saved = [&](const std::vector<double>& values, const Shape& shape) {
        const std::string failure =
            failure_of([&] { save_array(file, listed(layout_of("float", shape), values), {}); });
        return failure == "no failure" ? loaded(file.path, layout_of("int", shape)) : failure;
    };
    CHECK(saved({-0.4, 0.6, 255.4}, {1, 3}) == "0 1 255");
    CHECK(saved({0, 256}, {1, 2}) ==
          "value-does-not-fit: 256 does not fit in a picture's sample, which is from 0 to 255, at pixel [0, "
          "1]");
    CHECK(saved({0}, {6}) ==
          "cannot-save: cannot save float[6] as a picture: a picture is [height, width], with up to 4 "
          "channels");
    file.scale = 255;
    CHECK(saved({0.2, 1}, {2, 1}) == "51 255");
    const std::string whole = read_file(file.path, {}, 1000);
    CHECK(contains(loaded(scratch.write("a.png", whole.substr(0, 45)), layout_of("int", {2})),
                   "damaged-file: 'a.png' is cut short"));
}

}  // namespace clpipe::test
