#include <vector>

#include "asdops/params/verify_draft.h"
#include "test_utils/ops/shared/draw_workloads.h"

namespace Mki::Test::VerifyDraftOp {
using namespace DrawWorkloads;
namespace {

// Every logit is the same, so a greedy sequence accepts its whole draft of zeros.
DrawnCall DrawWorkload(ShapeSource &source)
{
    const Dims rows = ShapeOfChoices(source, 256);
    const int64_t drafted = source.Integer(1, 7);
    const int64_t sequences = TimesIn(rows[0], drafted + 1);
    const Dims dims = {sequences, drafted + 1, rows[1]};
    const double temperature = source.OneOf({0.0, 0.7});
    return {AsdOps::OpParam::VerifyDraft{},
            {source.Dense(dims, temperature == 0 ? 1 : -10, 1),
             source.Indices({sequences, drafted}, 1),
             {},
             {},
             {{.dtype = TENSOR_DTYPE_FLOAT, .dims = {sequences}}, FillSource{temperature}}},
            StrCat(Describe(dims), ", temperature ", temperature)};
}

std::vector<Workload> Workloads() { return {{"", kFloatDtypes, 1, DrawWorkload}}; }

// Only the rows that count are read.
void CountRowsRead(const GoldenContext &context, Cost &cost)
{
    const TensorDesc &logits = context.hostInTensors[0].desc;
    const Tensor &counts = context.hostOutTensors[1];
    cost.bytesRead -= DistinctBytes(logits);
    for (int64_t sequence = 0; sequence < counts.Numel(); ++sequence) {
        const int64_t count = static_cast<const int64_t *>(counts.data)[sequence * counts.desc.Strides()[0]];
        cost.bytesRead += std::clamp<int64_t>(count, 1, logits.dims[1]) * logits.dims[2] * ElementSize(logits.dtype);
    }
}

} // namespace

MKI_EXPORT_PROFILE(VerifyDraftOperation, .accuracy = Always<Accuracy::MOVED>, .adjustCost = CountRowsRead,
                   .workloads = Workloads)

} // namespace Mki::Test::VerifyDraftOp
