// Rope and KvCacheWrite, the two steps between a token's projections and attention.
#include <ATen/TensorOperators.h>
#include <ATen/ops/index_select.h>
#include <ATen/ops/mul.h>

#include <utility>

#include "asdops/params/rope.h"
#include "test_utils/goldens/aten.h"

namespace Mki::Test {
namespace {

using AsdOps::OpParam::Rope;

// The views of the first and of the second element of each pair.
std::pair<at::Tensor, at::Tensor> PairsOf(const GoldenContext &context, const at::Tensor &x)
{
    const int64_t pairs = context.hostInTensors[2].desc.dims[1];
    if (context.opDesc.specificParam.Get<Rope>().pairing == Rope::ROPE_HALVES) {
        return {x.slice(2, 0, pairs), x.slice(2, pairs, 2 * pairs)};
    }
    return {x.slice(2, 0, 2 * pairs, 2), x.slice(2, 1, 2 * pairs, 2)};
}

Status RopeGolden(const GoldenContext &context)
{
    const at::Tensor positions = Widen(Input(context, 4));
    const at::Tensor isGood = positions.ge(0) & positions.lt(Input(context, 2).size(0));
    MKI_RETURN_IF_ERROR(context.ExpectDataError(AnyOf(~isGood), ErrorCode::OUT_OF_RANGE));
    const at::Tensor tokens = isGood.nonzero().squeeze(1);
    const at::Tensor rows = positions.index_select(0, tokens);
    const at::Tensor cos = Widen(Input(context, 2).index_select(0, rows)).unsqueeze(1);
    const at::Tensor sin = Widen(Input(context, 3).index_select(0, rows)).unsqueeze(1);
    for (size_t i = 0; i < context.hostOutTensors.size(); ++i) {
        const at::Tensor x = Input(context, i);
        const at::Tensor expected = Widen(x).clone(at::MemoryFormat::Contiguous);
        const at::Tensor magnitudes = expected.new_zeros(x.sizes());
        const auto put = [&](const at::Tensor &into, const at::Tensor &firsts, const at::Tensor &seconds) {
            PairsOf(context, into).first.index_copy_(0, tokens, firsts);
            PairsOf(context, into).second.index_copy_(0, tokens, seconds);
        };
        const auto [a, b] = PairsOf(context, expected.index_select(0, tokens));
        put(expected, a * cos - b * sin, b * cos + a * sin);
        put(magnitudes, (a * cos).abs() + (b * sin).abs(), (b * cos).abs() + (a * sin).abs());
        MKI_RETURN_IF_ERROR(ExpectOutput(context, i, Convert(expected, x.scalar_type()), magnitudes));
    }
    return {};
}

// It multiplies in the dtype of q, which is less accurate than Rope and quicker.
Result<Baseline> SelectAndTurn(const GoldenContext &context)
{
    const at::Tensor positions = Input(context, 4);
    const at::Tensor cosTable = Input(context, 2).to(Input(context, 0).scalar_type()).unsqueeze(1);
    const at::Tensor sinTable = Input(context, 3).to(cosTable.scalar_type()).unsqueeze(1);
    return AsBaseline(
        [=, cos = cosTable.index_select(0, positions), sin = sinTable.index_select(0, positions)]() mutable {
            at::index_select_out(cos, cosTable, 0, positions);
            at::index_select_out(sin, sinTable, 0, positions);
            for (size_t i = 0; i < context.hostOutTensors.size(); ++i) {
                const at::Tensor x = Input(context, i);
                const at::Tensor y = Output(context, i);
                const bool isInPlace = x.data_ptr() == y.data_ptr();
                auto [a, b] = PairsOf(context, x);
                auto [newA, newB] = PairsOf(context, y);
                const at::Tensor oldA = isInPlace ? a.clone() : a;
                at::mul_out(newA, a, cos).addcmul_(b, sin, -1);
                at::mul_out(newB, b, cos).addcmul_(oldA, sin);
                if (const int64_t turned = 2 * cos.size(2); !isInPlace && turned < x.size(2)) {
                    y.slice(2, turned).copy_(x.slice(2, turned));
                }
            }
        });
}

// Of the tables, only one row for each token is read.
void CountRowsRead(const GoldenContext &context, Traffic &traffic)
{
    const Dims &table = context.hostInTensors[2].desc.dims;
    const int64_t unread = std::max<int64_t>(table[0] - context.hostInTensors[4].Numel(), 0);
    traffic.bytesRead -= 2 * unread * table[1] * ElementSize(TENSOR_DTYPE_FLOAT);
}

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

// In place, the caches are not read, and only the slots are written.
void CountSlotsWritten(const GoldenContext &context, Traffic &traffic)
{
    const SVector<Tensor> &inputs = context.hostInTensors;
    traffic.bytesRead -= traffic.bytesWritten;
    traffic.bytesWritten = (inputs[0].Numel() + inputs[1].Numel()) * ElementSize(inputs[2].desc.dtype);
}

} // namespace

MKI_EXPORT_REFERENCE(RopeOperation, .golden = &RopeGolden, .baseline = &SelectAndTurn, .adjustTraffic = &CountRowsRead)
MKI_EXPORT_REFERENCE(KvCacheWriteOperation, .golden = &KvCacheWriteGolden, .baseline = &IndexCopy,
                     .adjustTraffic = &CountSlotsWritten)

} // namespace Mki::Test
