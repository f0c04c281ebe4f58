#pragma once

// Operations and explanations as the command and the bindings report them.

#include <span>
#include <string>
#include <vector>

#include "mki/export.h"
#include "mki/operation.h"
#include "op_desc/json.h"

namespace Mki::Detail {

MKI_INTERNAL_API const char *KindName(FieldKind kind);
/// Without aliases.
MKI_INTERNAL_API std::vector<std::string> EnumeratorsOf(const FieldInfo &field);
/// Those for which any of the rows has a function.
MKI_INTERNAL_API std::vector<std::string> DevicesOf(std::span<const KernelRow> rows);
MKI_INTERNAL_API FieldValue DefaultOf(const OperationSpec &spec, const FieldInfo &field);

/// Its inputs, parameters and kernels.
MKI_INTERNAL_API Json OperationToJson(const Operation *operation);
MKI_INTERNAL_API Json::Object ExplanationToJson(const Explanation &explanation, const Device &device);
/// Adds `errorKind` and `message`, which are null and empty for success.
MKI_INTERNAL_API void AddCause(Json::Object &members, const Status &cause);

} // namespace Mki::Detail
