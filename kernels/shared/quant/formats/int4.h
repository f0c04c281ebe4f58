#pragma once

#include "kernels/shared/quant/formats/symmetric.h"

namespace AsdOps::Quant {

struct Int4 : Symmetric<Mki::TENSOR_FORMAT_PACKED_INT4> {
    /// The largest magnitude of a group maps to −8, as in Q4_0. Its sign goes into the scale.
    static constexpr int kExtreme = -8;
    /// With a larger scale, a weight would overflow.
    static constexpr float kMaxScale = 0x1.FEp124F;
};

} // namespace AsdOps::Quant
