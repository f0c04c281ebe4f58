#include "bindings/python/values.h"

#include <optional>

#include "bindings/python/helpers.h"

namespace Mki::Python {
namespace {

int64_t ToInteger(nb::handle value)
{
    const int64_t integer = PyLong_AsLongLong(value.ptr());
    if (integer == -1 && PyErr_Occurred() != nullptr) {
        nb::raise_python_error();
    }
    return integer;
}

std::optional<FieldValue> FromBuiltin(nb::handle value)
{
    if (PyUnicode_Check(value.ptr())) {
        return std::string(ToText(value, ""));
    }
    if (value.is_none()) {
        return FieldValue();
    }
    if (PyBool_Check(value.ptr())) {
        return value.is(Py_True);
    }
    if (PyLong_Check(value.ptr())) {
        return ToInteger(value);
    }
    if (PyFloat_Check(value.ptr())) {
        return PyFloat_AsDouble(value.ptr());
    }
    if (PyTuple_Check(value.ptr()) || PyList_Check(value.ptr())) {
        Dims integers;
        for (const nb::handle element : value) {
            integers.push_back(ToInteger(element));
        }
        return integers;
    }
    return std::nullopt;
}

} // namespace

std::string_view ToText(nb::handle value, std::string_view name)
{
    if (!PyUnicode_Check(value.ptr())) {
        Raise(PyExc_TypeError, name, " has the type ", nb::inst_name(value).c_str(), ", needs a str");
    }
    Py_ssize_t size = 0;
    const char *text = PyUnicode_AsUTF8AndSize(value.ptr(), &size);
    if (text == nullptr) {
        nb::raise_python_error();
    }
    return {text, static_cast<size_t>(size)};
}

FieldValue ToFieldValue(nb::handle value, std::string_view name)
{
    std::optional<FieldValue> converted;
    try {
        converted = FromBuiltin(value);
        if (!converted) {
            converted = FromBuiltin(helpers.toBuiltin(value));
        }
    } catch (nb::python_error &error) {
        RaiseAt(error, std::string(name));
    }
    if (!converted) {
        Raise(PyExc_TypeError, name, " has the type ", nb::inst_name(value).c_str(),
              ", needs a number, a name or a sequence of integers");
    }
    return std::move(*converted);
}

Dims ToDims(nb::handle value, std::string_view name)
{
    const FieldInfo field = {.name = name, .kind = FieldKind::INTEGER_LIST};
    return std::get<Dims>(Unwrap(field.Coerce(ToFieldValue(value, name))));
}

nb::tuple ToTuple(std::span<const int64_t> values)
{
    auto tuple = nb::steal<nb::tuple>(PyTuple_New(std::ssize(values)));
    if (!tuple.is_valid()) {
        nb::raise_python_error();
    }
    for (size_t i = 0; i < values.size(); ++i) {
        PyTuple_SET_ITEM(tuple.ptr(), i, nb::int_(values[i]).release().ptr());
    }
    return tuple;
}

} // namespace Mki::Python
