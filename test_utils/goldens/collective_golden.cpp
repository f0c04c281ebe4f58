// AllReduce, AllGather, ReduceScatter and Broadcast. Each rank computes its own output from every rank's input.
#include <ATen/ops/cat.h>

#include "asdops/params/all_gather.h"
#include "asdops/params/broadcast.h"
#include "asdops/params/reduce_scatter.h"
#include "test_utils/goldens/aten.h"
#include "test_utils/harness/ranks.h"

namespace Mki::Test {
namespace {

using namespace AsdOps::OpParam;

Result<std::vector<at::Tensor>> InputsOfRanks(GoldenContext context, int64_t ranks)
{
    MKI_ASSIGN_OR_RETURN(const std::vector<HostTensor> all, FromEveryRank(context.hostInTensors[0], ranks));
    context.hostInTensors.assign(all.begin(), all.end());
    std::vector<at::Tensor> inputs(all.size());
    for (size_t rank = 0; rank < all.size(); ++rank) {
        inputs[rank] = Input(context, rank).clone();
    }
    return inputs;
}

Status ExpectCombined(const GoldenContext &context, AllReduce::ReduceType type, const std::vector<at::Tensor> &terms)
{
    at::Tensor total = Widen(terms[0]);
    at::Tensor magnitudes = total.abs();
    for (const at::Tensor &term : std::span(terms).subspan(1)) {
        const at::Tensor wide = Widen(term);
        switch (type) {
        case AllReduce::REDUCE_SUM: total = total.add(wide); break;
        case AllReduce::REDUCE_MAX: total = total.maximum(wide); break;
        case AllReduce::REDUCE_MIN: total = total.minimum(wide); break;
        }
        magnitudes = magnitudes.add(wide.abs());
    }
    return ExpectOutput(context, 0, Convert(total, terms[0].scalar_type()),
                        total.is_floating_point() ? magnitudes : at::Tensor());
}

Status AllReduceGolden(const GoldenContext &context)
{
    const auto &param = context.opDesc.specificParam.Get<AllReduce>();
    MKI_ASSIGN_OR_RETURN(const std::vector<at::Tensor> inputs, InputsOfRanks(context, param.ranks));
    MKI_ASSIGN_OR_RETURN(const std::vector<HostTensor> outputs, FromEveryRank(context.hostOutTensors[0], param.ranks));
    MKI_RETURN_IF_ERROR(ExpectCombined(context, param.reduceType, inputs));
    return CompareTensors(context.hostOutTensors[0], outputs[0], {.signedZeros = true}).At("against rank 0's output");
}

Status AllGatherGolden(const GoldenContext &context)
{
    const auto &param = context.opDesc.specificParam.Get<AllGather>();
    MKI_ASSIGN_OR_RETURN(const std::vector<at::Tensor> inputs, InputsOfRanks(context, param.ranks));
    return ExpectOutput(context, 0, at::cat(inputs, param.axis));
}

Status ReduceScatterGolden(const GoldenContext &context)
{
    const auto &param = context.opDesc.specificParam.Get<ReduceScatter>();
    MKI_ASSIGN_OR_RETURN(std::vector<at::Tensor> inputs, InputsOfRanks(context, param.ranks));
    for (at::Tensor &input : inputs) {
        const int64_t extent = input.size(param.axis) / param.ranks;
        input = input.narrow(param.axis, param.ranks == 1 ? 0 : JobRank() * extent, extent);
    }
    return ExpectCombined(context, param.reduceType, inputs);
}

Status BroadcastGolden(const GoldenContext &context)
{
    const auto &param = context.opDesc.specificParam.Get<Broadcast>();
    MKI_ASSIGN_OR_RETURN(const std::vector<at::Tensor> inputs, InputsOfRanks(context, param.ranks));
    return ExpectOutput(context, 0, inputs[param.root]);
}

} // namespace

MKI_EXPORT_REFERENCE(AllReduceOperation, .golden = &AllReduceGolden)
MKI_EXPORT_REFERENCE(AllGatherOperation, .golden = &AllGatherGolden)
MKI_EXPORT_REFERENCE(ReduceScatterOperation, .golden = &ReduceScatterGolden)
MKI_EXPORT_REFERENCE(BroadcastOperation, .golden = &BroadcastGolden)

} // namespace Mki::Test
