#pragma once

#include <span>
#include <string_view>

#include "mki/any.h"
#include "mki/export.h"
#include "mki/promises.h"
#include "op_desc/json.h"

namespace Mki {

/// Reads an object such as `{"elewiseType": "mul"}`. Fields that it leaves out keep their defaults.
MKI_API Result<Any> ParseParam(const ParamType &type, std::string_view text);

/// An object of every field. `ParseParam` reads its `ToString` back to the same parameters.
MKI_API Json ToJson(const Any &param);

MKI_API Json ToJson(const FieldValue &value);
MKI_API Json ToJson(std::span<const NamedValue> values);
/// An object with `dtype`, `dims`, and `strides` if it has any.
MKI_API Json ToJson(const TensorDesc &desc);
/// A list of their names.
MKI_API Json ToJson(Promises promises);

} // namespace Mki
