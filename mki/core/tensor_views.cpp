#include <algorithm>
#include <stdexcept>

#include "mki/formats/packed_layout.h"
#include "mki/tensor.h"

namespace Mki {

int64_t TensorDesc::ByteOffset(size_t axis, int64_t index) const
{
    if (!IsPacked()) {
        return index * Strides().at(axis) * ElementSize(dtype);
    }
    if (axis != 0 || Rank() != 3) {
        throw std::out_of_range(StrCat(*this, " can be cut only between its experts"));
    }
    return index * PackedLayout::Of(*this).MatrixBytes();
}

Tensor Tensor::Narrow(size_t axis, int64_t start, int64_t count) const
{
    if (start < 0 || count < 0 || start > desc.dims.at(axis) - count) {
        throw std::out_of_range(StrCat(count, " slices from ", start, " on are outside axis ", axis, " of ", desc));
    }
    const int64_t offset = desc.ByteOffset(axis, start);
    Tensor view = *this;
    if (axis != 0) {
        view.desc.strides = desc.Strides();
    }
    view.desc.dims[axis] = count;
    if (data != nullptr && view.Numel() != 0) {
        const size_t skipped = std::min<size_t>(offset, dataSize); // a launch then refuses a buffer that was too short
        view.data = static_cast<std::byte *>(data) + skipped;
        view.dataSize -= skipped;
    }
    return view;
}

Tensor Tensor::Select(size_t axis, int64_t index) const
{
    Tensor view = Narrow(axis, index, 1);
    for (Dims *list : {&view.desc.dims, &view.desc.strides}) {
        if (!list->empty()) {
            std::shift_left(list->begin() + axis, list->end(), 1);
            list->pop_back();
        }
    }
    return view;
}

Tensor Tensor::Transpose(size_t first, size_t second) const
{
    if (desc.IsPacked()) {
        throw std::out_of_range(StrCat(desc, " cannot be transposed"));
    }
    Tensor view = *this;
    view.desc.strides = desc.Strides();
    std::swap(view.desc.dims.at(first), view.desc.dims.at(second));
    std::swap(view.desc.strides[first], view.desc.strides[second]);
    return view;
}

} // namespace Mki
