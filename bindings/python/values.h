#pragma once

// Between Python's values and those of field tables. Each `name` is for the error.

#include <span>
#include <string_view>

#include "bindings/python/errors.h"
#include "mki/fields.h"

namespace Mki::Python {

/// The text of a `str`, for as long as that lives.
std::string_view ToText(nb::handle value, std::string_view name);
/// Also takes a library's dtypes and scalars, and any sequence of integers.
FieldValue ToFieldValue(nb::handle value, std::string_view name);
Dims ToDims(nb::handle value, std::string_view name);
nb::tuple ToTuple(std::span<const int64_t> values);

} // namespace Mki::Python
