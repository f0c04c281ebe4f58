#pragma once

#include <span>
#include <string_view>

#include "mki/any.h"
#include "mki/promises.h"
#include "op_desc/json.h"

namespace Mki {

/// Reads an object such as `{"elewiseType": "mul"}`. Fields that it leaves out keep their defaults.
Result<Any> ParseParam(const ParamType &type, std::string_view text);

/// An object of every field. `ParseParam` reads its `ToString` back to the same parameters.
Json ToJson(const Any &param);

Json ToJson(const FieldValue &value);
Json ToJson(std::span<const NamedValue> values);
/// An object with `dtype`, `dims`, and `strides` if it has any.
Json ToJson(const TensorDesc &desc);
/// A list of their names.
Json ToJson(Promises promises);

} // namespace Mki
