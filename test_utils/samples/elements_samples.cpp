#include "asdops/params/gather_elements.h"
#include "asdops/params/scatter_elements.h"
#include "test_utils/sample.h"

namespace Mki::Test {
namespace {

using AsdOps::OpParam::GatherElements;
using AsdOps::OpParam::ScatterElements;

// The dims of the indices, and x around them.
struct Geometry {
    explicit Geometry(SampleSource &source)
        : dtype(source.InputDtype(0)), dims(source.Shape(source.Rank(1))), axis(source.Axis(dims.size())),
          wrapNegative(source.OneIn(2)), x(dims)
    {
        const size_t larger = source.Index(2 * x.size());
        if (larger < x.size()) {
            ++x[larger];
        }
        x[axis] = source.Extent(source.OneIn(3) ? 12 * dims[axis] + 1 : dims[axis] + 1);
        indices = IndicesInto(source.InputDtype(1, kIndexDtypes), dims, x[axis], wrapNegative);
        if (source.Row().family->name == "runs" || source.OneIn(4)) { // one index for each row
            Dims rows = dims;
            rows.back() = 1;
            indices.spec.desc.strides = TensorDesc{.dims = rows}.Strides();
            indices.spec.desc.strides.back() = 0;
        }
        if (const size_t other = (axis + 1) % x.size(); other != axis && other != larger) {
            batchAxis = other;
        }
    }

    Sample ToSample(const Any &param, const std::vector<SampleInput> &inputs) const
    {
        return {param, inputs, batchAxis ? BatchAxes{std::vector(inputs.size(), batchAxis), *batchAxis} : BatchAxes(),
                ErrorCode::OUT_OF_RANGE};
    }

    TensorDType dtype;
    Dims dims;
    size_t axis;
    bool wrapNegative;
    Dims x;
    SampleInput indices;
    std::optional<size_t> batchAxis;
};

Sample DrawGather(SampleSource &source)
{
    const Geometry call(source);
    return call.ToSample(GatherElements{source.EitherSign(call.axis, call.x.size()), call.wrapNegative},
                         {ExtremeValues(call.dtype, call.x), call.indices});
}

Sample DrawScatter(SampleSource &source)
{
    const Geometry call(source);
    const ScatterElements param = {source.EitherSign(call.axis, call.x.size()),
                                   source.OneOf({ScatterElements::SCATTER_NONE, ScatterElements::SCATTER_ADD}),
                                   call.wrapNegative};
    Dims updates = call.dims;
    updates[call.axis] += source.Integer(0, 1);
    return call.ToSample(param, {ExtremeValues(call.dtype, call.x), call.indices, ExtremeValues(call.dtype, updates)});
}

} // namespace

MKI_EXPORT_SAMPLES(GatherElementsOperation, DrawGather)
MKI_EXPORT_SAMPLES(ScatterElementsOperation, DrawScatter)

} // namespace Mki::Test
