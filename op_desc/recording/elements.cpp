#include "op_desc/recording/elements.h"

#include <algorithm>
#include <cmath>

#include "kernels/common/cpu/copy_tile.h"
#include "kernels/common/layout.h"
#include "mki/runtime/cuda/runtime.h"

namespace Mki::Detail {
namespace {

using AsdOps::Extents;
using AsdOps::Layout;
using AsdOps::Offsets;

constexpr DtypeSet kIntegerDtypes = {kIndexDtypes, TENSOR_DTYPE_INT8, TENSOR_DTYPE_UINT8, TENSOR_DTYPE_INT16};

Layout WalkOver(const TensorDesc &first, const TensorDesc &second)
{
    return Layout{Extents(first.dims), {Extents(first.Strides()), Extents(second.Strides())}}.Collapsed();
}

template <class T> void SurveyRun(const T *elements, int64_t count, int64_t stride, Survey &survey)
{
    for (int64_t i = 0; i < count; ++i) {
        const double value = std::conditional_t<std::same_as<T, double>, double, float>(elements[i * stride]);
        if (std::isfinite(value)) {
            survey.low = std::min(survey.low, value);
            survey.high = std::max(survey.high, value);
        } else {
            (std::isnan(value) ? survey.hasNan : survey.hasInfinity) = true;
        }
    }
}

} // namespace

Status ElementReader::CheckAccess() const
{
    if (device_.IsCpu()) {
        return {};
    }
    if (stream_ == nullptr || stream_->GetDevice() != device_) {
        return InvalidArgument("the call had no stream of its device");
    }
    return stream_->IsCapturing() ? Fail(ErrorCode::UNSUPPORTED, "a CUDA graph was being captured") : Status();
}

Status ElementReader::Check(const Tensor &tensor) const
{
    MKI_RETURN_IF_ERROR(tensor.desc.Validate());
    if (tensor.Numel() == 0) {
        return {};
    }
    if (tensor.data == nullptr || tensor.dataSize < tensor.desc.ByteSize() ||
        reinterpret_cast<uintptr_t>(tensor.data) % ElementSize(tensor.desc.dtype) != 0) {
        return InvalidArgument("its memory was null, too short or misaligned");
    }
    return CheckAccess();
}

Result<Tensor> ElementReader::OnHost(const Tensor &tensor, Buffer &storage) const
{
    MKI_RETURN_IF_ERROR(Check(tensor));
    if (device_.IsCpu() || tensor.Numel() == 0) {
        return tensor;
    }
    MKI_ASSIGN_OR_RETURN(storage, Buffer::Allocate(tensor.desc.ByteSize()));
    MKI_RETURN_IF_ERROR(CopyMemory(storage.Data(), tensor.data, storage.Size(), *stream_));
    MKI_RETURN_IF_ERROR(Cuda::Synchronize(device_.ordinal, stream_->Handle()));
    return Tensor{tensor.desc, storage.Data(), storage.Size()};
}

Status ElementReader::Copy(const Tensor &from, const Tensor &to) const
{
    Buffer storage;
    MKI_ASSIGN_OR_RETURN(const Tensor source, OnHost(from, storage));
    const Layout layout = WalkOver(to.desc, from.desc);
    const int64_t width = ElementSize(from.desc.dtype);
    ForEachBlock(layout, 0, layout.Count(), [&](const Offsets &first, int64_t rows, int64_t columns) {
        AsdOps::CopyTile(static_cast<std::byte *>(to.data) + first[0] * width,
                         {layout.RowStride(0), layout.ColumnStride(0)},
                         static_cast<const std::byte *>(source.data) + first[1] * width,
                         {layout.RowStride(1), layout.ColumnStride(1)}, rows, columns, width);
    });
    return {};
}

Result<Survey> ElementReader::SurveyFloats(const Tensor &tensor) const
{
    Buffer storage;
    MKI_ASSIGN_OR_RETURN(const Tensor host, OnHost(tensor, storage));
    const Layout layout = WalkOver(host.desc, host.desc);
    Survey survey;
    VisitDtype<kAnyFloatDtypes>(host.desc.dtype, [&]<class T>() {
        ForEachBlock(layout, 0, layout.Count(), [&](const Offsets &first, int64_t rows, int64_t columns) {
            for (int64_t row = 0; row < rows; ++row) {
                SurveyRun(static_cast<const T *>(host.data) + first[0] + row * layout.RowStride(0), columns,
                          layout.ColumnStride(0), survey);
            }
        });
    });
    return survey;
}

Result<std::vector<int64_t>> ElementReader::ReadIntegers(const Tensor &tensor) const
{
    MKI_RETURN_IF_ERROR(Check(tensor));
    const TensorDesc desc = {.dtype = tensor.desc.dtype, .dims = tensor.desc.dims};
    MKI_ASSIGN_OR_RETURN(const Buffer storage, Buffer::Allocate(desc.ByteSize()));
    MKI_RETURN_IF_ERROR(Copy(tensor, {desc, storage.Data()}));
    std::vector<int64_t> values;
    VisitDtype<kIntegerDtypes>(desc.dtype == TENSOR_DTYPE_BOOL ? TENSOR_DTYPE_UINT8 : desc.dtype, [&]<class T>() {
        const auto *elements = reinterpret_cast<const T *>(storage.Data());
        values.assign(elements, elements + desc.Numel());
    });
    return values;
}

Status ElementReader::PendingError() const
{
    if (device_.IsCpu() || !CheckAccess().Ok()) {
        return {};
    }
    MKI_RETURN_IF_ERROR(Cuda::Synchronize(device_.ordinal, stream_->Handle()));
    const ErrorRecord &record = *stream_->GetErrorRecord();
    return record.written != record.taken ? record.error.ToStatus() : Status();
}

} // namespace Mki::Detail
