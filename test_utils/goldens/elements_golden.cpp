// GatherElements and ScatterElements. A bad index is sent to a slice that is added at the end of the axis.
#include <ATen/TensorOperators.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/gather.h>
#include <ATen/ops/scatter.h>
#include <ATen/ops/scatter_add.h>

#include <algorithm>
#include <vector>

#include "asdops/params/gather_elements.h"
#include "asdops/params/scatter_elements.h"
#include "test_utils/goldens/aten.h"

namespace Mki::Test {
namespace {

using AsdOps::OpParam::GatherElements;
using AsdOps::OpParam::ScatterElements;

template <class Param> struct Call {
    explicit Call(const GoldenContext &context)
        : param(context.opDesc.specificParam.Get<Param>()), x(Input(context, 0)), indices(Widen(Input(context, 1))),
          axis(param.axis < 0 ? param.axis + x.dim() : param.axis), extent(x.size(axis))
    {
        if (param.wrapNegative) {
            indices = indices + Widen(indices.lt(0)) * extent;
        }
    }

    Status RedirectBadIndices(const GoldenContext &context)
    {
        const at::Tensor isBad = indices.lt(0) | indices.ge(extent);
        indices = indices.masked_fill(isBad, extent);
        std::vector<int64_t> slice = x.sizes().vec();
        slice[axis] = 1;
        x = at::cat({x, x.new_zeros(slice)}, axis);
        return context.ExpectDataError(AnyOf(isBad), ErrorCode::OUT_OF_RANGE);
    }

    Param param;
    at::Tensor x;
    at::Tensor indices;
    int64_t axis;
    int64_t extent;
};

Status GatherElementsGolden(const GoldenContext &context)
{
    Call<GatherElements> call(context);
    MKI_RETURN_IF_ERROR(call.RedirectBadIndices(context));
    return ExpectOutput(context, 0, call.x.gather(call.axis, call.indices));
}

Result<Baseline> Gather(const GoldenContext &context)
{
    return AsBaseline([call = Call<GatherElements>(context), y = Output(context, 0)]() mutable {
        at::gather_out(y, call.x, call.axis, call.indices);
    });
}

void ReadsOneElementPerIndex(const GoldenContext &context, Traffic &traffic)
{
    const auto indexBytes = static_cast<int64_t>(context.hostInTensors[1].desc.ByteSize());
    traffic.bytesRead = std::min(traffic.bytesRead, indexBytes + traffic.bytesWritten);
}

// On a CPU, LibTorch too makes the updates of a lane in order.
Status ScatterElementsGolden(const GoldenContext &context)
{
    Call<ScatterElements> call(context);
    MKI_RETURN_IF_ERROR(call.RedirectBadIndices(context));
    const at::Tensor updates = Input(context, 2);
    const at::Tensor y =
        call.param.reduction == ScatterElements::SCATTER_ADD
            ? Convert(Widen(call.x).scatter_add(call.axis, call.indices, Widen(updates)), updates.scalar_type())
            : call.x.scatter(call.axis, call.indices, updates);
    return ExpectOutput(context, 0, y.narrow(call.axis, 0, call.extent));
}

Result<Baseline> Scatter(const GoldenContext &context)
{
    return AsBaseline(
        [call = Call<ScatterElements>(context), updates = Input(context, 2), y = Output(context, 0)]() mutable {
            if (call.param.reduction == ScatterElements::SCATTER_ADD) {
                at::scatter_add_out(y, call.x, call.axis, call.indices, updates);
            } else {
                at::scatter_out(y, call.x, call.axis, call.indices, updates);
            }
        });
}

} // namespace

MKI_EXPORT_REFERENCE(GatherElementsOperation, .golden = &GatherElementsGolden, .baseline = &Gather,
                     .adjustTraffic = &ReadsOneElementPerIndex)
MKI_EXPORT_REFERENCE(ScatterElementsOperation, .golden = &ScatterElementsGolden, .baseline = &Scatter)

} // namespace Mki::Test
