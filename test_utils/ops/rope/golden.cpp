#include <ATen/TensorOperators.h>
#include <ATen/ops/index_select.h>
#include <ATen/ops/mul.h>

#include <utility>

#include "asdops/params/rope.h"
#include "test_utils/goldens/aten.h"

namespace Mki::Test::RopeOp {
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
Result<Baseline> SelectAndRotate(const GoldenContext &context)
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
                if (const int64_t rotated = 2 * cos.size(2); !isInPlace && rotated < x.size(2)) {
                    y.slice(2, rotated).copy_(x.slice(2, rotated));
                }
            }
        });
}

} // namespace

MKI_EXPORT_REFERENCE(RopeOperation, .golden = &RopeGolden, .baseline = &SelectAndRotate)

} // namespace Mki::Test::RopeOp
