#include "test_utils/goldens/aten.h"

#include <ATen/Parallel.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/scalar_tensor.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <limits>

#include "test_utils/float_util.h"

namespace Mki::Test {
namespace {

TensorDType FromAten(at::ScalarType dtype)
{
    const auto *found = std::ranges::find(kDtypes, dtype, &ToAten);
    return found != kDtypes.end() ? *found : TENSOR_DTYPE_UNDEFINED;
}

at::Tensor View(const Tensor &tensor)
{
    const Dims &dims = tensor.desc.dims;
    const Dims strides = tensor.desc.Strides();
    return at::from_blob(tensor.data, {dims.data(), dims.size()}, {strides.data(), strides.size()},
                         at::TensorOptions(ToAten(tensor.desc.dtype)));
}

Tensor View(const at::Tensor &tensor)
{
    if (!tensor.defined()) {
        return {};
    }
    const TensorDesc desc = {FromAten(tensor.scalar_type()),
                             TENSOR_FORMAT_ND,
                             {tensor.sizes().begin(), tensor.sizes().end()},
                             {tensor.strides().begin(), tensor.strides().end()}};
    return {desc, tensor.data_ptr(), desc.ByteSize()};
}

// Rounds to whole units in the last place, so that the conversion that follows is exact. `Exact` holds every `Wide`.
template <class Wide, class Exact> at::Tensor RoundToUlps(const at::Tensor &values, TensorDType dtype)
{
    const at::Tensor packed = values.contiguous();
    at::Tensor rounded = at::empty(packed.sizes(), at::kDouble);
    const Wide *first = packed.const_data_ptr<Wide>();
    std::transform(first, first + packed.numel(), rounded.data_ptr<double>(), [dtype](Wide value) {
        const auto nearby = static_cast<double>(value);
        const Exact ulp = std::isfinite(nearby) ? Ulp(dtype, nearby) : 1;
        return static_cast<double>(std::rint(static_cast<Exact>(value) / ulp) * ulp);
    });
    return rounded;
}

template <class T> at::Tensor Saturate(const at::Tensor &values, at::ScalarType dtype)
{
    using Limits = std::numeric_limits<T>;
    const at::Tensor isAbove = values.ge(std::ldexp(1.0, Limits::digits));
    const at::Tensor isBelow = values.lt(static_cast<double>(Limits::min()));
    const at::Tensor held = values.masked_fill(isAbove.logical_or(isBelow).logical_or(values.isnan()), 0).to(dtype);
    return held.masked_fill(isAbove, Limits::max()).masked_fill(isBelow, Limits::min());
}

} // namespace

at::ScalarType ToAten(TensorDType dtype)
{
    return dtype != TENSOR_DTYPE_UNDEFINED ? static_cast<at::ScalarType>(InfoOf(dtype).torchCode)
                                           : at::ScalarType::Undefined;
}

at::Tensor Input(const GoldenContext &context, size_t index)
{
    const bool isPresent = index < context.hostInTensors.size() && context.hostInTensors[index].desc.IsPresent();
    return isPresent ? View(context.hostInTensors[index]) : at::Tensor();
}

at::Tensor Output(const GoldenContext &context, size_t index) { return View(context.hostOutTensors.at(index)); }

at::Tensor Widen(const at::Tensor &values) { return values.to(values.is_floating_point() ? at::kDouble : at::kLong); }

at::Tensor Convert(const at::Tensor &values, at::ScalarType dtype)
{
    static_assert(std::numeric_limits<long double>::digits >= std::numeric_limits<int64_t>::digits);
    const at::Tensor wide = Widen(values);
    const TensorDType target = FromAten(dtype);
    if (at::isReducedFloatingType(dtype)) {
        return (wide.is_floating_point() ? RoundToUlps<double, double>(wide, target)
                                         : RoundToUlps<int64_t, long double>(wide, target))
            .to(dtype);
    }
    if (!wide.is_floating_point() || !at::isIntegralType(dtype, /*includeBool=*/false)) {
        return wide.to(dtype);
    }
    at::Tensor saturated;
    VisitDtype<DtypeSet{kIndexDtypes, TENSOR_DTYPE_INT8, TENSOR_DTYPE_UINT8, TENSOR_DTYPE_INT16}>(
        target, [&]<class T>() { saturated = Saturate<T>(wide, dtype); });
    return saturated;
}

at::Tensor Convert(const Scalar &value, at::ScalarType dtype)
{
    const auto exactly = []<class T>(T number) {
        return at::scalar_tensor(number, c10::CppTypeToScalarType<T>::value);
    };
    return Convert(std::visit(exactly, value.Value()), dtype);
}

bool AnyOf(const at::Tensor &mask) { return mask.any().item<bool>(); }

Status ExpectOutput(const GoldenContext &context, size_t index, const at::Tensor &expected,
                    const at::Tensor &magnitudes)
{
    return context.ExpectOutput(index, View(expected), View(magnitudes));
}

Result<Baseline> Fastest(std::initializer_list<Baseline> ways)
{
    using Clock = std::chrono::steady_clock;
    constexpr int kRounds = 7;
    const Baseline *fastest = ways.begin();
    Clock::duration least = Clock::duration::max();
    for (int round = 0; round < kRounds; ++round) {
        for (const Baseline &way : ways) {
            const Clock::time_point start = Clock::now();
            MKI_RETURN_IF_ERROR(way());
            if (const Clock::duration taken = Clock::now() - start; taken < least) {
                least = taken;
                fastest = &way;
            }
        }
    }
    return *fastest;
}

extern "C" void MkiSetBaselineThreads(int32_t threads) { at::set_num_threads(threads); }

} // namespace Mki::Test
