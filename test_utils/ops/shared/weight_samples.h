#pragma once

#include <vector>

#include "kernels/common/extents.h"
#include "kernels/shared/quant/packed_weight.h"
#include "test_utils/sample.h"

namespace Mki::Test::WeightSamples {

inline int32_t DrawGroupSize(SampleSource &source) { return source.OneOf({32, 32, 64, 96, 128}); }

/// A weight in one of the kernel entry's formats, which are all packed. For a GGUF type, K is rounded up to whole
/// blocks.
inline SampleInput DrawPackedWeight(SampleSource &source, TensorDType dtype, Dims dims)
{
    const FormatInfo &info = InfoOf(source.Format());
    TensorDesc desc = {
        .dtype = TENSOR_DTYPE_FLOAT, .format = info.format, .dims = dims, .groupSize = DrawGroupSize(source)};
    if (!info.IsImported()) {
        SampleInput weight = AnyValues(dtype, dims);
        weight.spec.pack = AsdOps::Quant::PackingOf(desc);
        return weight;
    }
    if (info.IsGguf()) {
        desc.groupSize = info.gguf.weights;
        desc.dims.back() = AsdOps::RoundUp(dims.back(), info.gguf.weights);
    } else if (info.format == TENSOR_FORMAT_FP8) {
        desc.groupSize *= PackedLayout::kFloat8Group / PackedLayout::kQuantisedChunk;
    }
    return {TensorSpec::OfImported(desc)};
}

} // namespace Mki::Test::WeightSamples
