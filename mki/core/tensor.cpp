#include "mki/tensor.h"

#include <algorithm>

#include "mki/formats/packed_layout.h"

namespace Mki {
namespace {

// Leaves room for the sum of a few offsets, so that code past validation needs no overflow checks.
constexpr int64_t kMaxBytes = int64_t{1} << 60;

bool ProductFits(int64_t a, int64_t b, int64_t &product)
{
    return !__builtin_mul_overflow(a, b, &product) && product <= kMaxBytes;
}

// An extent of 0 counts as 1: the strides of an empty tensor must not overflow either.
bool SizeFits(const TensorDesc &desc)
{
    int64_t bytes = ElementSize(desc.dtype);
    int64_t reach = 0;
    for (size_t axis = 0; axis < desc.Rank(); ++axis) {
        const int64_t extent = std::max<int64_t>(desc.dims[axis], 1);
        int64_t step = 0;
        if (!ProductFits(bytes, extent, bytes) ||
            (!desc.strides.empty() && !ProductFits(desc.strides[axis], extent - 1, step))) {
            return false;
        }
        reach = std::min(reach + step, kMaxBytes + 1);
    }
    return ProductFits(reach, ElementSize(desc.dtype), reach);
}

} // namespace

Status TensorDesc::Validate() const
{
    const auto isNegative = [](int64_t value) { return value < 0; };
    if (ElementSize(dtype) == 0) {
        return InvalidArgument("dtype is ", dtype, ", needs ", kAllDtypes);
    }
    if (format >= kFormatInfos.size()) {
        return InvalidArgument("format is ", static_cast<int>(format), ", needs TENSOR_FORMAT_ND or a packed one");
    }
    if (groupSize != 0 && !IsQuantised()) {
        return InvalidArgument("groupSize is ", groupSize, ", but the format is not quantised");
    }
    if (layout != WeightLayout() && !IsPacked()) {
        return InvalidArgument("layout is ", layout, ", but the format is not packed");
    }
    if (Rank() > kMaxRank) {
        return InvalidArgument("rank is ", Rank(), ", above the limit of ", kMaxRank);
    }
    if (std::ranges::any_of(dims, isNegative)) {
        return InvalidArgument("dims ", dims, " have a negative extent");
    }
    if (!strides.empty() && strides.size() != Rank()) {
        return InvalidArgument("strides ", strides, " need one entry for each of dims ", dims);
    }
    if (std::ranges::any_of(strides, isNegative)) {
        return InvalidArgument("strides ", strides, " have a negative entry");
    }
    if (!SizeFits(*this)) {
        return InvalidArgument("the size of ", *this, " overflows the limit of 2^60 bytes");
    }
    return IsPacked() ? PackedLayout::Validate(*this) : Status();
}

int64_t TensorDesc::Numel() const
{
    int64_t count = 1;
    for (const int64_t extent : dims) {
        count *= extent;
    }
    return count;
}

Dims TensorDesc::Strides() const
{
    if (!strides.empty()) {
        return strides;
    }
    Dims rowMajor(Rank(), 1);
    for (size_t axis = Rank(); axis > 1; --axis) {
        rowMajor[axis - 2] = rowMajor[axis - 1] * dims[axis - 1];
    }
    return rowMajor;
}

bool TensorDesc::IsContiguous() const
{
    int64_t expected = 1;
    for (size_t axis = strides.size(); axis-- > 0;) {
        if (dims[axis] != 1 && strides[axis] != expected) {
            return Numel() == 0;
        }
        expected *= dims[axis];
    }
    return true;
}

size_t TensorDesc::ByteSize() const
{
    if (!IsPresent()) { // the other members of an absent descriptor are not validated
        return 0;
    }
    if (IsPacked()) {
        return static_cast<size_t>(PackedLayout::ExpertsOf(*this) * PackedLayout::Of(*this).MatrixBytes());
    }
    int64_t elements = Numel();
    if (elements != 0 && !strides.empty()) {
        elements = 1;
        for (size_t axis = 0; axis < Rank(); ++axis) {
            elements += (dims[axis] - 1) * strides[axis];
        }
    }
    return static_cast<size_t>(elements * ElementSize(dtype));
}

std::string ToString(WeightLayout layout)
{
    switch (layout) {
    case WeightLayout::PANELS_V1: return "panels, version 1";
    case WeightLayout::ROWS_V1: return "rows, version 1";
    }
    return StrCat("number ", static_cast<int>(layout), ", of another version of mki");
}

std::string ToString(const TensorDesc &desc)
{
    if (!desc.IsPresent()) {
        return "absent";
    }
    const std::string packing = desc.IsQuantised()
                                    ? StrCat(" packed as ", InfoOf(desc.format).name, " in groups of ", desc.groupSize)
                                    : std::string(desc.IsPacked() ? " packed" : "");
    const std::string layout = desc.layout != WeightLayout() ? StrCat(" (", desc.layout, ")") : "";
    return StrCat(desc.dtype, desc.dims, packing, layout,
                  desc.strides.empty() ? "" : StrCat(" with strides ", desc.strides));
}

} // namespace Mki
