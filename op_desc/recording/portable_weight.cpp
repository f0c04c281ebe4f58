#include "op_desc/recording/portable_weight.h"

#include <algorithm>

#include "kernels/shared/quant/packed_weight.h"
#include "kernels/shared/quant/stored_rows.h"

namespace Mki::Detail {

TensorSpec PortableSpecOf(const TensorDesc &packed)
{
    if (InfoOf(packed.format).IsImported()) {
        return TensorSpec::OfImported(packed);
    }
    // Only float32 holds a code times its scale exactly.
    return {.desc = {.dtype = packed.IsQuantised() ? TENSOR_DTYPE_FLOAT : packed.dtype, .dims = packed.dims},
            .pack = AsdOps::Quant::PackingOf(packed)};
}

Status CopyPortably(const ElementReader &reader, const Tensor &packed, const Tensor &to)
{
    Buffer storage;
    MKI_ASSIGN_OR_RETURN(const Tensor host, reader.OnHost(packed, storage));
    if (InfoOf(packed.desc.format).IsImported()) {
        AsdOps::Quant::StoreRows(host, static_cast<uint8_t *>(to.data));
        return {};
    }
    MKI_ASSIGN_OR_RETURN(const Buffer floats, Buffer::Allocate(packed.Numel() * sizeof(float)));
    auto *numbers = reinterpret_cast<float *>(floats.Data());
    AsdOps::Quant::UnpackWeight(host, numbers);
    VisitDtype<kFloatDtypes>(to.desc.dtype, [&]<class T>() {
        std::transform(numbers, numbers + packed.Numel(), static_cast<T *>(to.data),
                       [](float number) { return T(number); });
    });
    return {};
}

} // namespace Mki::Detail
