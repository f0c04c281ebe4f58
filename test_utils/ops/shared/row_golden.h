#pragma once

#include <ATen/TensorOperators.h>

#include "test_utils/goldens/aten.h"

namespace Mki::Test::RowGoldens {

inline Status ExpectRounded(const GoldenContext &context, const at::Tensor &exact, const at::Tensor &magnitudes = {})
{
    return ExpectOutput(context, 0, Convert(exact, Input(context, 0).scalar_type()), magnitudes);
}

} // namespace Mki::Test::RowGoldens
