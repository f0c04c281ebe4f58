#pragma once

// Calls by name that allocate their outputs, for work that is done once, such as packing a weight:
//
//     MKI_ASSIGN_OR_RETURN(const auto packed, Call(context, "PackWeight", R"({"format": "int8"})", {weight}));
//     MKI_RETURN_IF_ERROR(context.Run("Linear", Linear{}, {x, packed[0].tensor}, {y}));

#include <string_view>
#include <vector>

#include "asdops/context.h"
#include "op_desc/tensor_spec.h"

namespace Mki {

/// The outputs are row-major, and on the context's device. On a GPU the work is only queued. An input that the
/// operation would update in place, such as a KV cache, stays as it is, and its output is a copy.
MKI_API Result<std::vector<OwnedTensor>> Call(Context &context, std::string_view opName, const Any &param,
                                              const std::vector<Tensor> &inputs);
/// The same with the parameters as a JSON object. Fields that it leaves out keep their defaults.
MKI_API Result<std::vector<OwnedTensor>> Call(Context &context, std::string_view opName, std::string_view paramJson,
                                              const std::vector<Tensor> &inputs);

} // namespace Mki
