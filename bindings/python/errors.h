#pragma once

// Statuses as Python's exceptions.

#include <nanobind/nanobind.h>

#include <string>
#include <utility>

#include "mki/status.h"

namespace Mki::Python {

namespace nb = nanobind;

template <class... Parts> [[noreturn, gnu::cold]] void Raise(PyObject *type, const Parts &...parts)
{
    PyErr_SetString(type, StrCat(parts...).c_str());
    nb::raise_python_error();
}

inline PyObject *ExceptionFor(ErrorCode code)
{
    switch (code) {
    case ErrorCode::INVALID_ARGUMENT:
    case ErrorCode::NOT_FOUND: return PyExc_ValueError;
    case ErrorCode::OUT_OF_RANGE: return PyExc_IndexError;
    case ErrorCode::UNSUPPORTED: return PyExc_NotImplementedError;
    case ErrorCode::RESOURCE_EXHAUSTED: return PyExc_MemoryError;
    default: return PyExc_RuntimeError;
    }
}

/// Raises a failure. In some places Python expects a TypeError for one of our codes, such as an unknown keyword.
inline void Check(const Status &status, ErrorCode typeError = ErrorCode::OK)
{
    if (!status.Ok()) [[unlikely]] {
        Raise(status.Code() == typeError ? PyExc_TypeError : ExceptionFor(status.Code()), status.Message());
    }
}

template <class T> T Unwrap(Result<T> result)
{
    Check(result.GetStatus());
    return std::move(*result);
}

/// Raises what Python code raised about an argument again, with the argument's name first.
[[noreturn]] inline void RaiseAt(nb::python_error &error, const std::string &name)
{
    if (!error.matches(PyExc_Exception)) {
        throw std::move(error); // such as KeyboardInterrupt
    }
    PyObject *type = PyExc_BufferError; // DLPack's exception for an array that cannot be shared
    for (PyObject *usual : {PyExc_TypeError, PyExc_ValueError, PyExc_OverflowError, PyExc_MemoryError}) {
        type = error.matches(usual) ? usual : type;
    }
    nb::raise_from(error, type, "%s: %s", name.c_str(), nb::str(error.value()).c_str());
}

} // namespace Mki::Python
