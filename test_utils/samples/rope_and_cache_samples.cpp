#include <algorithm>

#include "asdops/params/kv_cache_write.h"
#include "asdops/params/rope.h"
#include "test_utils/sample.h"

namespace Mki::Test {
namespace {

// [T, H, D]. Many tiny heads take long on an emulated GPU, and show nothing that a few hundred do not.
Dims DrawHeads(SampleSource &source)
{
    constexpr int64_t kMaxHeads = 400;
    Dims dims = source.Shape(3);
    while (dims[0] * dims[1] > kMaxHeads) {
        (dims[1] > 3 ? dims[1] : dims[0]) /= 2;
        dims[2] = 2 * dims[2] + source.Integer(0, 1);
    }
    return dims;
}

Sample DrawRope(SampleSource &source)
{
    using AsdOps::OpParam::Rope;
    const TensorDType dtype = source.InputDtype(0);
    const Dims q = DrawHeads(source);
    const Dims table = {source.Integer(1, 4), source.OneIn(2) ? q[2] / 2 : source.Integer(0, q[2] / 2)};
    const SampleInput angles = ValuesBetween(TENSOR_DTYPE_FLOAT, table, -1, 1);
    Sample sample = {.param = Rope{source.OneOf({Rope::ROPE_HALVES, Rope::ROPE_NEIGHBOURS})},
                     .inputs = {AnyValues(dtype, q),
                                source.OneIn(3) ? SampleInput() : AnyValues(dtype, {q[0], source.Extent(q[1]), q[2]}),
                                angles, angles, IndicesInto(source.InputDtype(4, kIndexDtypes), {q[0]}, table[0])},
                     .dataError = ErrorCode::OUT_OF_RANGE};
    sample.BatchOnFirstAxis().batch.inputs.back() = 0;
    return sample;
}

// Slots are drawn with replacement, so several tokens often have the same.
Sample DrawKvCacheWrite(SampleSource &source)
{
    const TensorDType cached = source.InputDtype(2, source.OneIn(2) ? kFloatDtypes : kAllDtypes);
    const TensorDType dtype = kFloatDtypes.Contains(cached) && source.OneIn(2) ? TENSOR_DTYPE_FLOAT : cached;
    const Dims k = DrawHeads(source);
    const int64_t valueSize = source.OneIn(2) ? k[2] : source.Extent(k[2]);
    const int64_t pageSize = source.Extent(std::min<int64_t>(k[0], 16));
    const int64_t pages = source.Integer(0, k[0] / pageSize) + (source.OneIn(20) ? 0 : 1);
    SampleInput slots = IndicesInto(source.InputDtype(4, kIndexDtypes), {k[0]}, pages * pageSize);
    slots.spec.source = RandomSource{-1, pages * pageSize - 1};
    slots.specials.emplace_back(-2);
    return {.param = AsdOps::OpParam::KvCacheWrite(),
            .inputs = {ExtremeValues(dtype, k), ExtremeValues(dtype, {k[0], k[1], valueSize}),
                       AnyValues(cached, {pages, pageSize, k[1], k[2]}),
                       AnyValues(cached, {pages, pageSize, k[1], valueSize}), slots},
            .dataError = ErrorCode::OUT_OF_RANGE};
}

} // namespace

MKI_EXPORT_SAMPLES(RopeOperation, DrawRope)
MKI_EXPORT_SAMPLES(KvCacheWriteOperation, DrawKvCacheWrite)

} // namespace Mki::Test
