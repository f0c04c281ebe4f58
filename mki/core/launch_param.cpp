#include "mki/launch_param.h"

#include <algorithm>
#include <span>

namespace Mki {
namespace {

bool SameDescs(std::span<const Tensor> a, std::span<const Tensor> b)
{
    return std::ranges::equal(a, b, {}, &Tensor::desc, &Tensor::desc);
}

uint64_t HashDescs(uint64_t hash, std::span<const Tensor> tensors)
{
    for (const Tensor &tensor : tensors) {
        hash = HashBits(HashBits(HashBits(hash, tensor.desc.dtype), tensor.desc.dims), tensor.desc.strides);
    }
    return hash;
}

} // namespace

bool LaunchParam::PlansLike(const LaunchParam &other) const
{
    return SameDescs(inTensors_, other.inTensors_) && SameDescs(outTensors_, other.outTensors_) &&
           param_ == other.param_ && target_ == other.target_ && required_ == other.required_ && pin_ == other.pin_ &&
           tile_ == other.tile_;
}

uint64_t LaunchParam::PlanHash() const
{
    const uint64_t wishes = HashBits(HashText(HashBits(required_.bits, target_.workers), pin_), tile_);
    return HashDescs(HashDescs(param_.Hash(wishes), inTensors_), outTensors_);
}

} // namespace Mki
