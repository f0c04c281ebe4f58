#pragma once

#include "kernels/shared/quant/formats/symmetric.h"

namespace AsdOps::Quant {

struct Int8 : Symmetric<Mki::TENSOR_FORMAT_PACKED_INT8> {
    /// The largest magnitude of a group maps to this. Its sign goes into the scale.
    static constexpr int kExtreme = -127;
    /// With a larger scale, a weight would overflow.
    static constexpr float kMaxScale = 0x1.02p121F;
};

} // namespace AsdOps::Quant
