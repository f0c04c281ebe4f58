#include <ATen/TensorOperators.h>

#include <optional>

#include "test_utils/goldens/aten.h"

namespace Mki::Test::KvCacheWriteOp {
namespace {

Status KvCacheWriteGolden(const GoldenContext &context)
{
    const at::Tensor slots = Widen(Input(context, 4)).contiguous();
    const int64_t pageSize = Input(context, 2).size(1);
    const int64_t slotCount = Input(context, 2).size(0) * pageSize;
    MKI_RETURN_IF_ERROR(context.ExpectDataError(AnyOf(slots.lt(-1) | slots.ge(slotCount)), ErrorCode::OUT_OF_RANGE));
    for (size_t i = 0; i < 2; ++i) {
        const at::Tensor cache = Input(context, 2 + i).clone();
        const at::Tensor x = Input(context, i).to(cache.scalar_type()); // from float32, LibTorch rounds only once
        for (int64_t token = 0; token < slots.numel(); ++token) {
            if (const int64_t slot = slots.data_ptr<int64_t>()[token]; slot >= 0 && slot < slotCount) {
                cache[slot / pageSize][slot % pageSize].copy_(x[token]);
            }
        }
        MKI_RETURN_IF_ERROR(ExpectOutput(context, i, cache));
    }
    return {};
}

// A skipped token is written to slot 0, since leaving it out would cost LibTorch a copy.
Result<Baseline> IndexCopy(const GoldenContext &context)
{
    const at::Tensor slots = Widen(Input(context, 4)).clamp_min(0);
    const int64_t pageSize = Input(context, 2).size(1);
    const c10::List<std::optional<at::Tensor>> places({slots.div(pageSize, "floor"), slots.remainder(pageSize)});
    return AsBaseline([=] {
        for (size_t i = 0; i < 2; ++i) {
            const at::Tensor cache = Output(context, i);
            if (const at::Tensor old = Input(context, 2 + i); old.data_ptr() != cache.data_ptr()) {
                cache.copy_(old);
            }
            const at::Tensor x = Input(context, i).to(cache.scalar_type());
            if (cache.is_contiguous()) {
                cache.flatten(0, 1).index_copy_(0, slots, x);
            } else {
                cache.index_put_(places, x);
            }
        }
    });
}

} // namespace

MKI_EXPORT_REFERENCE(KvCacheWriteOperation, .golden = &KvCacheWriteGolden, .baseline = &IndexCopy)

} // namespace Mki::Test::KvCacheWriteOp
