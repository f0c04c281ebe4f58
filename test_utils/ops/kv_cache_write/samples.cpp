#include <algorithm>

#include "asdops/params/kv_cache_write.h"
#include "test_utils/ops/shared/heads_samples.h"

namespace Mki::Test::KvCacheWriteOp {
using namespace HeadsSamples;
namespace {

// Slots are drawn with replacement, so several tokens often have the same.
Sample DrawSample(SampleSource &source)
{
    const bool hasScales = source.OneIn(3);
    const TensorDType drawn = source.InputDtype(2, hasScales || source.OneIn(2) ? kFloatDtypes : kAllDtypes);
    const TensorDType cached = hasScales ? TENSOR_DTYPE_INT8 : drawn;
    const TensorDType dtype = kFloatDtypes.Contains(cached) && source.OneIn(2) ? TENSOR_DTYPE_FLOAT : drawn;
    const Dims k = DrawHeads(source);
    const int64_t valueSize = source.OneIn(2) ? k[2] : source.Extent(k[2]);
    const int64_t pageSize = source.Extent(std::min<int64_t>(k[0], 16));
    const int64_t pages = source.Integer(0, k[0] / pageSize) + (source.OneIn(20) ? 0 : 1);
    SampleInput slots = IndicesInto(source.InputDtype(4, kIndexDtypes), {k[0]}, pages * pageSize);
    slots.spec.source = RandomSource{-1, pages * pageSize - 1};
    slots.specials.emplace_back(-2);
    const SampleInput scales = hasScales ? AnyValues(TENSOR_DTYPE_FLOAT, {pages, pageSize, k[1]}) : SampleInput();
    return {.param = AsdOps::OpParam::KvCacheWrite(),
            .inputs = {ExtremeValues(dtype, k), ExtremeValues(dtype, {k[0], k[1], valueSize}),
                       AnyValues(cached, {pages, pageSize, k[1], k[2]}),
                       AnyValues(cached, {pages, pageSize, k[1], valueSize}), slots, scales, scales},
            .dataError = ErrorCode::OUT_OF_RANGE};
}

} // namespace

MKI_EXPORT_SAMPLES(KvCacheWriteOperation, DrawSample)

} // namespace Mki::Test::KvCacheWriteOp
