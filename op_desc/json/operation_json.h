#pragma once

// Operations and explanations as the command and the bindings report them.

#include <span>
#include <string>
#include <vector>

#include "mki/operation.h"
#include "op_desc/json.h"

namespace Mki::Detail {

const char *KindName(FieldKind kind);
/// Without aliases.
std::vector<std::string> EnumeratorsOf(const FieldInfo &field);
/// Those for which any of the rows has a function.
std::vector<std::string> DevicesOf(std::span<const KernelRow> rows);
FieldValue DefaultOf(const OperationSpec &spec, const FieldInfo &field);

/// Its inputs, parameters and kernels.
Json OperationToJson(const Operation *operation);
Json::Object ExplanationToJson(const Explanation &explanation, const Device &device);
/// Adds `errorKind` and `message`, which are null and empty for success.
void AddCause(Json::Object &members, const Status &cause);

} // namespace Mki::Detail
