#pragma once

#include <ATen/ExpandUtils.h>

#include "test_utils/goldens/aten.h"

namespace Mki::Test::CopyGoldens {

inline at::IntArrayRef ListOf(const Dims &dims) { return {dims.data(), dims.size()}; }

template <at::Tensor (*View)(const GoldenContext &)> Status ViewGolden(const GoldenContext &context)
{
    return ExpectOutput(context, 0, View(context));
}

template <at::Tensor (*View)(const GoldenContext &)> Result<Baseline> CopyOfView(const GoldenContext &context)
{
    return AsBaseline([y = Output(context, 0), view = View(context)] { y.copy_(view); });
}

} // namespace Mki::Test::CopyGoldens
