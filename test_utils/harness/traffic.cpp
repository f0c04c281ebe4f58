#include "test_utils/harness/traffic.h"

#include <algorithm>
#include <unordered_set>

#include "asdops/params/gather.h"
#include "test_utils/harness/attention_demand.h"

namespace Mki::Test {
namespace {

int64_t DistinctBytes(std::span<const Tensor> tensors)
{
    int64_t bytes = 0;
    for (const Tensor &tensor : tensors) {
        const TensorDesc &desc = tensor.desc;
        int64_t elements = desc.Numel();
        for (size_t axis = 0; axis < desc.strides.size() && elements != 0; ++axis) {
            elements /= desc.strides[axis] == 0 ? desc.dims[axis] : 1;
        }
        const auto storage = static_cast<int64_t>(desc.ByteSize());
        bytes += desc.IsPacked() ? storage : std::min(elements * ElementSize(desc.dtype), storage);
    }
    return bytes;
}

// The indices, and each slice that they name once.
Result<int64_t> BytesGathered(const AsdOps::OpParam::Gather &param, const TensorDesc &x, const Tensor &indices)
{
    const int64_t slices = x.dims[param.axis < 0 ? param.axis + x.Rank() : param.axis];
    MKI_ASSIGN_OR_RETURN(const HostTensor packed, RowMajor(indices));
    std::unordered_set<int64_t> named;
    VisitDtype<kIndexDtypes>(indices.desc.dtype, [&]<class Index>() {
        for (const int64_t given : StorageOf<Index>(packed)) {
            const int64_t index = param.wrapNegative && given < 0 ? given + slices : given;
            if (index >= 0 && index < slices) {
                named.insert(index);
            }
        }
    });
    const int64_t sliceBytes = slices == 0 ? 0 : x.Numel() / slices * ElementSize(x.dtype);
    return DistinctBytes({&indices, 1}) + (std::ssize(named) * sliceBytes);
}

} // namespace

Result<Traffic> DefaultTraffic(const GoldenContext &context)
{
    const SVector<Tensor> &inputs = context.hostInTensors;
    Traffic traffic = {DistinctBytes(inputs), DistinctBytes(context.hostOutTensors)};
    if (const auto *gather = context.opDesc.specificParam.GetIf<AsdOps::OpParam::Gather>()) {
        MKI_ASSIGN_OR_RETURN(const int64_t gathered, BytesGathered(*gather, inputs[0].desc, inputs[1]));
        traffic.bytesRead = std::min(traffic.bytesRead, gathered);
    }
    const TensorDesc output = context.hostOutTensors.empty() ? TensorDesc() : context.hostOutTensors[0].desc;
    if (const auto attention = CountAttention(context.opDesc.specificParam, inputs, output)) {
        traffic.bytesRead = attention->bytesRead;
    }
    return traffic;
}

} // namespace Mki::Test
