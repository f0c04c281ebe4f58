#include <ATen/TensorOperators.h>
#include <ATen/ops/index_select.h>

#include <vector>

#include "asdops/params/gather.h"
#include "test_utils/ops/shared/weight_golden.h"

namespace Mki::Test::GatherOp {
namespace {

// The call with its indices as one flat list, which is what `index_select` takes.
struct Lookup {
    Lookup(const GoldenContext &context, at::Tensor table) : x(std::move(table)), indices(Input(context, 1).flatten())
    {
        const auto &param = context.opDesc.specificParam.Get<AsdOps::OpParam::Gather>();
        axis = param.axis < 0 ? param.axis + x.dim() : param.axis;
        if (param.wrapNegative) {
            indices = Widen(indices) + Widen(indices.lt(0)) * x.size(axis);
        }
        isValid = indices.ge(0) & Widen(indices).lt(x.size(axis));
    }

    std::vector<int64_t> DimsFor(at::IntArrayRef indexDims) const
    {
        std::vector<int64_t> dims = x.sizes().vec();
        dims.insert(dims.erase(dims.begin() + axis), indexDims.begin(), indexDims.end());
        return dims;
    }

    at::Tensor x;
    at::Tensor indices;
    at::Tensor isValid;
    int64_t axis = 0;
};

Status GatherGolden(const GoldenContext &context)
{
    MKI_ASSIGN_OR_RETURN(const at::Tensor table, WeightGoldens::UnpackedInput(context, 0));
    const Lookup lookup(context, table);
    MKI_RETURN_IF_ERROR(context.ExpectDataError(AnyOf(~lookup.isValid), ErrorCode::OUT_OF_RANGE));
    const at::Tensor x = Widen(lookup.x);
    const at::Tensor y = x.new_zeros(lookup.DimsFor(lookup.indices.sizes()));
    if (y.numel() > 0 && AnyOf(lookup.isValid)) {
        y.index_copy_(lookup.axis, lookup.isValid.nonzero().flatten(),
                      x.index_select(lookup.axis, lookup.indices.masked_select(lookup.isValid)));
    }
    return ExpectOutput(context, 0, y.to(lookup.x.dtype()).view(lookup.DimsFor(Input(context, 1).sizes())));
}

Result<Baseline> IndexSelect(const GoldenContext &context)
{
    MKI_ASSIGN_OR_RETURN(const at::Tensor table, WeightGoldens::UnpackedInput(context, 0));
    const Lookup lookup(context, table);
    const at::Tensor y = Output(context, 0);
    at::Tensor flat = y.reshape(lookup.DimsFor(lookup.indices.sizes()));
    return AsBaseline([=, isView = flat.is_alias_of(y)]() mutable {
        at::index_select_out(flat, lookup.x, lookup.axis, lookup.indices);
        if (!isView) {
            y.copy_(flat.view(y.sizes()));
        }
    });
}

} // namespace

MKI_EXPORT_REFERENCE(GatherOperation, .golden = &GatherGolden, .baseline = &IndexSelect)

} // namespace Mki::Test::GatherOp
