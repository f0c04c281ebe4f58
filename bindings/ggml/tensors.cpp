#include "bindings/ggml/tensors.h"

#include <algorithm>

#include "bindings/ggml/weight_buffer.h"

namespace Mki::Ggml {
namespace {

TensorDType DtypeOf(ggml_type type)
{
    switch (type) {
    case GGML_TYPE_F32: return TENSOR_DTYPE_FLOAT;
    case GGML_TYPE_F16: return TENSOR_DTYPE_FLOAT16;
    case GGML_TYPE_BF16: return TENSOR_DTYPE_BF16;
    case GGML_TYPE_I32: return TENSOR_DTYPE_INT32;
    case GGML_TYPE_I64: return TENSOR_DTYPE_INT64;
    default: return TENSOR_DTYPE_UNDEFINED;
    }
}

} // namespace

Result<Tensor> ViewOf(const ggml_tensor *tensor, size_t rank)
{
    if (IsInWeightBuffer(tensor)) {
        return Fail(ErrorCode::UNSUPPORTED, "only a product reads a packed weight");
    }
    Tensor view = {{DtypeOf(tensor->type)}, tensor->data, ggml_nbytes(tensor)};
    if (!view.desc.IsPresent()) {
        return Fail(ErrorCode::UNSUPPORTED, "an operand has the type ", ggml_type_name(tensor->type));
    }
    const size_t width = ggml_type_size(tensor->type);
    for (size_t axis = GGML_MAX_DIMS; axis-- != 0;) {
        if (axis >= rank ? tensor->ne[axis] != 1 : tensor->nb[axis] % width != 0) {
            return Fail(ErrorCode::UNSUPPORTED, "an operand needs at most ", rank, " axes, with whole strides");
        }
        if (axis < rank) {
            view.desc.dims.push_back(tensor->ne[axis]);
            view.desc.strides.push_back(static_cast<int64_t>(tensor->nb[axis] / width));
        }
    }
    return view;
}

Result<Tensor> OptionalViewOf(const ggml_tensor *tensor, size_t rank)
{
    return tensor != nullptr ? ViewOf(tensor, rank) : Tensor();
}

bool AreSameOrApart(const ggml_tensor *a, const ggml_tensor *b)
{
    // Before the graph has memory, only views of one tensor are known to share any.
    const bool hasMemory = a->data != nullptr && b->data != nullptr;
    if (!hasMemory && RootOf(a) != RootOf(b)) {
        return true;
    }
    const size_t aStart = hasMemory ? reinterpret_cast<size_t>(a->data) : a->view_offs;
    const size_t bStart = hasMemory ? reinterpret_cast<size_t>(b->data) : b->view_offs;
    return aStart + ggml_nbytes(a) <= bStart || bStart + ggml_nbytes(b) <= aStart ||
           (aStart == bStart && a->type == b->type && std::ranges::equal(a->ne, b->ne) &&
            std::ranges::equal(a->nb, b->nb));
}

} // namespace Mki::Ggml
