#include "examples/llm/memory.h"

#include <algorithm>

namespace Llm {

using namespace Mki;

Result<Tensor> Arena::Allocate(const TensorDesc &desc)
{
    constexpr size_t kBlockBytes = size_t{64} << 20;
    MKI_RETURN_IF_ERROR(desc.Validate());
    const size_t bytes = desc.ByteSize();
    const size_t aligned = (bytes + Buffer::kAlignment - 1) / Buffer::kAlignment * Buffer::kAlignment;
    bytes_ += bytes;
    if (aligned > free_.size()) {
        const bool isLarge = aligned > kBlockBytes / 8; // it gets a block of its own, so the present one is not wasted
        MKI_ASSIGN_OR_RETURN(blocks_.emplace_back(), Buffer::Allocate(isLarge ? bytes : kBlockBytes, device_));
        if (isLarge) {
            return Tensor{desc, blocks_.back().Data(), bytes};
        }
        free_ = {blocks_.back().Data(), kBlockBytes};
    }
    Tensor tensor = {desc, free_.data(), bytes};
    free_ = free_.subspan(aligned);
    return tensor;
}

TensorDesc Desc(TensorDType dtype, const Dims &dims) { return {.dtype = dtype, .dims = dims}; }

TensorDesc WithFirstAxis(TensorDesc desc, int64_t extent)
{
    desc.dims.push_back(extent);
    std::rotate(desc.dims.begin(), desc.dims.end() - 1, desc.dims.end());
    return desc;
}

Tensor SplitHeads(Tensor rows, int64_t headSize)
{
    rows.desc.strides = {rows.desc.Strides()[0], headSize, 1};
    rows.desc.dims = {rows.desc.dims[0], rows.desc.dims[1] / headSize, headSize};
    return rows;
}

} // namespace Llm
