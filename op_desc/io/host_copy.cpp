#include "op_desc/host_copy.h"

#include <span>

namespace Mki {
namespace {

template <class T>
void CopyAxes(T *to, const T *from, std::span<const int64_t> dims, const int64_t *toStrides, const int64_t *fromStrides)
{
    if (dims.empty()) {
        *to = *from;
        return;
    }
    for (int64_t i = 0; i < dims[0]; ++i) {
        CopyAxes(to + i * *toStrides, from + i * *fromStrides, dims.subspan(1), toStrides + 1, fromStrides + 1);
    }
}

} // namespace

void CopyElements(const Tensor &to, const Tensor &from)
{
    if (from.Numel() == 0) {
        return;
    }
    VisitWidth(ElementSize(from.desc.dtype), [&]<class T>() {
        CopyAxes(static_cast<T *>(to.data), static_cast<const T *>(from.data), from.desc.dims, to.desc.Strides().data(),
                 from.desc.Strides().data());
    });
}

} // namespace Mki
