// The native half of the Python package: values and dtypes in, replies out. clpipe/__init__.py is the rest.
// It does without pybind11's NumPy header, whose older versions do not work with NumPy 2.

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <list>
#include <nlohmann/json.hpp>

#include "formats/convert/elements.hpp"
#include "formats/npy/npy_header.hpp"
#include "library/runner.hpp"
#include "report/json.hpp"

namespace py = pybind11;

namespace clpipe {
namespace {

/// The bytes of a contiguous array, which cannot move while this lives. Destroy it with the GIL held.
class ArrayBytes {
public:
    ArrayBytes(py::handle array, int flags) {
        if (PyObject_GetBuffer(array.ptr(), &view_, flags) != 0) throw py::error_already_set();
    }
    ArrayBytes(const ArrayBytes&) = delete;
    ArrayBytes& operator=(const ArrayBytes&) = delete;
    ~ArrayBytes() { PyBuffer_Release(&view_); }

    std::byte* data() const { return static_cast<std::byte*>(view_.buf); }
    Shape shape() const { return {view_.shape, view_.shape + view_.ndim}; }

private:
    Py_buffer view_{};
};

Type type_of_dtype(py::handle dtype) {
    const char kind = dtype.attr("kind").cast<char>();
    const auto size = dtype.attr("itemsize").cast<uint64_t>();
    if (Type number = npy_number_type(kind + std::to_string(size))) return number;
    if (const py::object inner = dtype.attr("subdtype"); !inner.is_none()) {
        const auto [base, shape] = inner.cast<std::pair<py::object, Shape>>();
        Type type = type_of_dtype(base);
        for (size_t axis = shape.size(); axis-- > 0;) type = array_type(type, shape[axis]);
        return type;
    }
    TypeInfo record{TypeInfo::Kind::record, "", size};
    if (const py::object names = dtype.attr("names"); !names.is_none()) {
        for (const py::handle name : names) {
            const py::tuple field = dtype.attr("fields")[name];
            record.fields.push_back(
                {name.cast<std::string>(), type_of_dtype(field[0]), field[1].cast<uint64_t>()});
        }
    }
    if (record.fields.empty()) record = {TypeInfo::Kind::unshareable, py::str(dtype), size};
    return std::make_shared<TypeInfo>(std::move(record));
}

/// What `numpy.dtype` takes for it. A vector of 3 lanes gets a fourth where nothing else could skip its
/// padding.
py::object dtype_of(const TypeInfo& type, bool is_field = false) {
    if (type.kind == TypeInfo::Kind::scalar) return py::str(std::string(npy_code_of(type.scalar)));
    if (type.element)
        return py::make_tuple(dtype_of(*type.element),
                              py::make_tuple(is_field ? type.count : type.size / type.element->size));
    py::list names;
    py::list formats;
    py::list offsets;
    for (const Field& field : type.fields) {
        names.append(field.name.empty() ? "f" + std::to_string(names.size()) : field.name);
        formats.append(dtype_of(*field.type, true));
        offsets.append(field.offset);
    }
    return py::dict(py::arg("names") = names, py::arg("formats") = formats, py::arg("offsets") = offsets,
                    py::arg("itemsize") = type.size);
}

Value integer_of(py::handle number) {
    int overflow = 0;
    const int64_t small = PyLong_AsLongLongAndOverflow(number.ptr(), &overflow);
    if (overflow == 0) return Value::integer(small);
    const auto bits = number.attr("bit_length")().cast<int>();
    if (overflow > 0 && bits == 64) return Value::integer(number.cast<uint64_t>());
    // The pipeline then says where it does not fit.
    return Value::real(bits < std::numeric_limits<double>::max_exponent
                           ? number.cast<double>()
                           : overflow * std::numeric_limits<double>::infinity());
}

/// Those of one call. Its arrays are contiguous, and in the machine's byte order.
struct Arguments {
    explicit Arguments(const py::dict& values) {
        for (const auto& [name, value] : values) all.push_back({name.cast<std::string>(), convert(value)});
    }

    decltype(Given::what) convert(py::handle value) {
        if (py::isinstance<py::bool_>(value)) return Value::boolean(value.cast<bool>());
        if (py::isinstance<py::int_>(value)) return integer_of(value);
        if (py::isinstance<py::float_>(value)) return Value::real(value.cast<double>());
        if (py::isinstance<py::bytes>(value)) return Value{Text{value.cast<std::string>(), true}, {}};
        if (py::isinstance<GivenMemory>(value)) return value.cast<GivenMemory>();
        const ArrayBytes& bytes = held.emplace_back(value, PyBUF_ND);
        return GivenArray{{type_of_dtype(value.attr("dtype")), bytes.shape()}, bytes.data()};
    }

    std::list<ArrayBytes> held;
    std::vector<Given> all;
    std::atomic<bool> is_stopped = false;
};

/// Paths and the text of sources need not be valid UTF-8.
py::object decoded(const std::string& text) {
    return py::bytes(text).attr("decode")("utf-8", "replace");
}

const NamedMemory& named(const Reply& reply, const std::string& name) {
    const NamedMemory* found = reply.find(name);
    if (found == nullptr) throw py::key_error(name);
    return *found;
}

void define_reply(py::module_& module) {
    py::class_<Reply>(module, "Reply")
        .def_property_readonly("status", [](const Reply& reply) { return static_cast<int>(reply.status); })
        .def("text", [](const Reply& reply) { return decoded(reply.text()); })
        .def("output", [](const Reply& reply) { return decoded(reply.output); })
        .def("findings",
             [](const Reply& reply) {
                 const Json both{{"diagnostics", diagnostics_json(reply.diagnostics)},
                                 {"not_checked", reply.diagnostics.unchecked()}};
                 return both.dump(-1, ' ', false, Json::error_handler_t::replace);
             })
        .def("names", &Reply::names)
        .def("on_device",
             [](const Reply& reply, const std::string& name) { return named(reply, name).as_argument(); })
        .def("layout", [](const Reply& reply, const std::string& name) {
            const ArrayLayout& layout = named(reply, name).resource->layout;
            const Shape lanes = unpacked({layout.type, {}}).shape;
            return py::make_tuple(layout.shape, dtype_of(*layout.type), !lanes.empty() && lanes.back() == 3);
        });
}

void define_runner(py::module_& module) {
    const auto without_gil = py::call_guard<py::gil_scoped_release>();
    py::class_<Runner, std::shared_ptr<Runner>>(module, "Runner")
        .def(
            "run", [](Runner& runner, Arguments& given) { return runner.run(given.all, &given.is_stopped); },
            without_gil)
        .def(
            "run_if_short", [](Runner& runner, Arguments& given) { return runner.run_if_short(given.all); },
            without_gil)
        .def(
            "validate",
            [](Runner& runner, Arguments& given, const std::vector<std::string>& profiles) {
                return runner.validate(profiles, given.all);
            },
            without_gil)
        .def("read", [](Runner& runner, const Reply& reply, const std::string& name, py::handle array) {
            const NamedMemory& from = named(reply, name);
            const ArrayBytes out(array, PyBUF_ND | PyBUF_WRITABLE);
            const py::gil_scoped_release released;
            return runner.read(reply, from, out.data());
        });
    module.def(
        "load",
        [](const std::string& file, const std::optional<std::string>& text, const std::string& device,
           const std::string& out, bool poison) {
            Reply reply;
            const auto runner = std::make_shared<Runner>(text ? text_file_name : file, text,
                                                         RunnerOptions{device, nullptr, out, poison}, reply);
            return std::pair(runner, reply);
        },
        without_gil);
}

}  // namespace
}  // namespace clpipe

PYBIND11_MODULE(_native, module) {
    using namespace clpipe;
    module.attr("version") = CLPIPE_VERSION;
    const py::class_<GivenMemory> on_device(
        module, "OnDevice", "A buffer or an image of a result, to be the argument of another run.");
    py::class_<Arguments>(module, "Arguments")
        .def(py::init<const py::dict&>())
        .def("stop", [](Arguments& given) { given.is_stopped = true; });
    define_reply(module);
    define_runner(module);
}
