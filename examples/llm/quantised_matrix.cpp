#include "examples/llm/quantised_matrix.h"

#include <algorithm>

#include "asdops/context.h"
#include "asdops/params/copy.h"
#include "examples/llm/memory.h"

namespace Llm {
namespace {

using namespace Mki;

Status CutAxis(Tensor &tensor, const QuantisedMatrix::Spacing &spacing, Range range, int64_t extent)
{
    if (!tensor.desc.IsPresent() || spacing.weights == 0 || range.count == extent) {
        return {};
    }
    const int64_t end = range.start + range.count;
    if (range.start % spacing.weights != 0 || (end % spacing.weights != 0 && end != extent)) {
        return Fail(ErrorCode::UNSUPPORTED, "this rank's share, from ", range.start, " to ", end,
                    ", splits a group of ", spacing.weights, " quantised weights; use another number of ranks");
    }
    const int64_t first = range.start / spacing.weights * spacing.elements;
    tensor = tensor.Narrow(spacing.axis, first,
                           end == extent ? tensor.desc.dims[spacing.axis] - first
                                         : range.count / spacing.weights * spacing.elements);
    return {};
}

} // namespace

Result<QuantisedMatrix::Input> QuantisedMatrix::Input::Allocate(const TensorDesc &desc)
{
    MKI_ASSIGN_OR_RETURN(Buffer memory, Buffer::Allocate(desc.ByteSize()));
    return Input{{desc, memory.Data(), desc.ByteSize()}, std::make_shared<Buffer>(std::move(memory))};
}

Result<QuantisedMatrix> QuantisedMatrix::Cut(Range ofRows, Range ofColumns) const
{
    QuantisedMatrix part = {source, ofRows.count, ofColumns.count, inputs};
    for (Input &input : part.inputs) {
        MKI_RETURN_IF_ERROR(CutAxis(input.tensor, input.rows, ofRows, rows));
        MKI_RETURN_IF_ERROR(CutAxis(input.tensor, input.columns, ofColumns, columns));
    }
    return part;
}

bool QuantisedMatrix::CanJoin(const QuantisedMatrix &next) const
{
    return source == next.source && std::ranges::equal(inputs, next.inputs, [&](const Input &a, const Input &b) {
               const TensorDesc &desc = a.tensor.desc;
               return desc.dtype == b.tensor.desc.dtype &&
                      (!desc.IsPresent() ||
                       (a.rows.weights != 0 && a.rows.weights == b.rows.weights && rows % a.rows.weights == 0 &&
                        desc.dims[a.columns.axis] == b.tensor.desc.dims[b.columns.axis]));
           });
}

Result<QuantisedMatrix> QuantisedMatrix::Join(std::span<const QuantisedMatrix> parts)
{
    QuantisedMatrix whole = parts[0];
    for (const QuantisedMatrix &part : parts.subspan(1)) {
        whole.rows += part.rows;
    }
    for (size_t i = 0; i < whole.inputs.size(); ++i) {
        Input &input = whole.inputs[i];
        if (!input.tensor.desc.IsPresent() || (parts.size() == 1 && input.tensor.desc.IsContiguous())) {
            continue;
        }
        const size_t axis = input.rows.axis;
        Dims dims = input.tensor.desc.dims;
        for (const QuantisedMatrix &part : parts.subspan(1)) {
            dims[axis] += part.inputs[i].tensor.desc.dims[axis];
        }
        MKI_ASSIGN_OR_RETURN(const Input joined, Input::Allocate(Desc(input.tensor.desc.dtype, dims)));
        int64_t start = 0;
        for (const QuantisedMatrix &part : parts) {
            const Tensor &from = part.inputs[i].tensor;
            MKI_RETURN_IF_ERROR(Context().Run("Copy", AsdOps::OpParam::Copy(), {from},
                                              {joined.tensor.Narrow(axis, start, from.desc.dims[axis])}));
            start += from.desc.dims[axis];
        }
        input = {joined.tensor, joined.memory, input.rows, input.columns};
    }
    return whole;
}

} // namespace Llm
