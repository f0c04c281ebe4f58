#include "kernels/common/row_streams.h"

#include "kernels/common/shapes.h"

namespace AsdOps {
using namespace Mki;

RowStreams RowStreams::Of(const LaunchParam &launch, size_t rngInput, uint32_t seed)
{
    if (!launch.HasInTensor(rngInput)) {
        return {.seed = seed};
    }
    const Dims strides = launch.GetInDesc(rngInput).Strides();
    return {.rngRowStride = strides.size() == 2 ? strides[0] : 0, .rngStride = strides.back()};
}

Status ExpectRng(const LaunchParam &launch, size_t rngInput, int64_t rows)
{
    const bool isOnePair = rows == 1 && launch.HasInTensor(rngInput) && launch.GetInDesc(rngInput).Rank() == 1;
    return ExpectTensor(launch, rngInput, "rng", TENSOR_DTYPE_INT64, isOnePair ? Dims{2} : Dims{rows, 2},
                        "a seed and an offset for each row");
}

} // namespace AsdOps
