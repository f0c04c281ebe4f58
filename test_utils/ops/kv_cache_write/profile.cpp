#include <vector>

#include "asdops/params/kv_cache_write.h"
#include "test_utils/ops/shared/row_workloads.h"

namespace Mki::Test::KvCacheWriteOp {
using namespace RowWorkloads;
namespace {

using AsdOps::OpParam::KvCacheWrite;

DrawnCall DrawWorkload(ShapeSource &source)
{
    const TensorSpec k = Projections(source, 2).second;
    const int64_t tokens = k.desc.dims[0];
    const int64_t pageSize = source.OneOf({16, 64, 256});
    const int64_t pages = (2 * tokens / pageSize) + 4;
    TensorSpec cache = source.Dense({pages, pageSize, k.desc.dims[1], k.desc.dims[2]});
    if (source.Dtype() == TENSOR_DTYPE_FLOAT && source.OneIn(2)) {
        cache.desc.dtype = TENSOR_DTYPE_FLOAT16;
    }
    if (source.OneIn(4)) {
        cache = {{.dtype = TENSOR_DTYPE_INT8, .dims = cache.desc.dims}, FillSource{0}};
        const TensorSpec scales = {{.dtype = TENSOR_DTYPE_FLOAT, .dims = {pages, pageSize, k.desc.dims[1]}},
                                   FillSource{0}};
        return {KvCacheWrite{},
                {k, k, cache, cache, source.Indices({tokens}, pages * pageSize), scales, scales},
                StrCat(Describe(k), " into int8 pages of ", pageSize),
                {{0, 2}, {1, 3}, {2, 5}, {3, 6}}};
    }
    return {KvCacheWrite{},
            {k, k, cache, cache, source.Indices({tokens}, pages * pageSize)},
            StrCat(Describe(k), " into ", cache.desc.dtype, " pages of ", pageSize),
            {{0, 2}, {1, 3}}};
}

std::vector<Workload> Workloads() { return {{"", kFloatDtypes, 2, DrawWorkload}}; }

// In place, the caches are not read, and only the slots are written.
void CountSlotsWritten(const GoldenContext &context, Cost &cost)
{
    const SVector<Tensor> &inputs = context.hostInTensors;
    cost.bytesRead -= cost.bytesWritten;
    cost.bytesWritten = (inputs[0].Numel() + inputs[1].Numel()) * ElementSize(inputs[2].desc.dtype);
}

} // namespace

MKI_EXPORT_PROFILE(KvCacheWriteOperation, .accuracy = Always<Accuracy::CORRECTLY_ROUNDED>,
                   .adjustCost = CountSlotsWritten, .workloads = Workloads)

} // namespace Mki::Test::KvCacheWriteOp
