#include <ATen/TensorOperators.h>

#include <cmath>
#include <optional>
#include <vector>

#include "test_utils/goldens/aten.h"

namespace Mki::Test::KvCacheWriteOp {
namespace {

// What goes into each output: k and v, or their codes and then their scales.
std::vector<at::Tensor> RowsToStore(const GoldenContext &context)
{
    std::vector<at::Tensor> rows;
    std::vector<at::Tensor> scales;
    for (size_t i = 0; i < 2; ++i) {
        at::Tensor x = Input(context, i);
        if (Input(context, 5).defined()) {
            x = x.to(at::kFloat);
            const at::Tensor largest = x.size(2) != 0 ? x.abs().amax(2, true) : x.sum(2, true);
            const at::Tensor scale = (largest / largest.new_full({1}, 127)).where(largest.isfinite(), NAN);
            x = (x / scale).round().clamp(-127, 127).where(scale.gt(0), 0);
            scales.push_back(scale.squeeze(2));
        }
        rows.push_back(x.to(Input(context, 2).scalar_type())); // from float32, LibTorch rounds only once
    }
    rows.insert(rows.end(), scales.begin(), scales.end());
    return rows;
}

at::Tensor OldCache(const GoldenContext &context, size_t output)
{
    return Input(context, output + (output < 2 ? 2 : 3));
}

Status KvCacheWriteGolden(const GoldenContext &context)
{
    const at::Tensor slots = Widen(Input(context, 4)).contiguous();
    const int64_t pageSize = Input(context, 2).size(1);
    const int64_t slotCount = Input(context, 2).size(0) * pageSize;
    MKI_RETURN_IF_ERROR(context.ExpectDataError(AnyOf(slots.lt(-1) | slots.ge(slotCount)), ErrorCode::OUT_OF_RANGE));
    for (size_t i = 0; const at::Tensor &x : RowsToStore(context)) {
        const at::Tensor cache = OldCache(context, i).clone();
        for (int64_t token = 0; token < slots.numel(); ++token) {
            if (const int64_t slot = slots.data_ptr<int64_t>()[token]; slot >= 0 && slot < slotCount) {
                cache[slot / pageSize][slot % pageSize].copy_(x[token]);
            }
        }
        MKI_RETURN_IF_ERROR(ExpectOutput(context, i++, cache));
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
        for (size_t i = 0; const at::Tensor &x : RowsToStore(context)) {
            const at::Tensor cache = Output(context, i);
            if (const at::Tensor old = OldCache(context, i++); old.data_ptr() != cache.data_ptr()) {
                cache.copy_(old);
            }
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
