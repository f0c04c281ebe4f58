#include "test_utils/harness/magnitudes.h"

#include <algorithm>
#include <cmath>

#include "test_utils/float_util.h"

namespace Mki::Test {
namespace {

// Returns absolute values in row-major order. NaN and non-float elements become 0, and an infinity becomes 0 or the
// largest finite number.
Result<std::vector<double>> AbsoluteValues(const Tensor &tensor, bool keepsInfinities)
{
    MKI_ASSIGN_OR_RETURN(const HostTensor plain, Unpacked(tensor));
    MKI_ASSIGN_OR_RETURN(const HostTensor packed, RowMajor(plain));
    std::vector<double> values(packed.Numel());
    VisitDtype<kRealDtypes>(plain.desc.dtype, [&]<class T>() {
        const double infinite = keepsInfinities ? LargestFinite(tensor.desc.dtype) : 0;
        std::ranges::transform(StorageOf<T>(packed), values.begin(), [infinite](T element) {
            const double value = std::abs(static_cast<double>(element));
            return std::isnan(value) ? 0 : std::isinf(value) ? infinite : value;
        });
    });
    return values;
}

// With a quantised weight, a kernel may round x to 8 bits, an error of 1/253. Scaling the magnitudes by this factor
// makes the tolerance of a sum, 8 float32 epsilons, allow for that.
constexpr double kGrowthForRoundedX = 1 / (253 * 8 * 0x1p-23);

} // namespace

Result<std::vector<HostTensor>> EstimateMagnitudes(const Operation &operation, const LaunchParam &call,
                                                   std::span<const HostTensor> outputs)
{
    double largest = 0;
    LaunchParam absolute = call;
    const bool isQuantised =
        std::ranges::any_of(call.GetInTensors(), [](const Tensor &input) { return input.desc.IsQuantised(); });
    std::vector<HostTensor> inputs;
    for (Tensor &input : absolute.GetInTensors()) {
        if (kRealDtypes.Contains(input.desc.dtype)) {
            MKI_ASSIGN_OR_RETURN(std::vector<double> values, AbsoluteValues(input, false));
            if (isQuantised && inputs.empty() && !values.empty()) { // the rounding follows the largest of a group
                std::ranges::fill(values, std::ranges::max(values));
            }
            const TensorDType dtype = (input.desc.IsQuantised() ? call.GetInDesc(0) : input.desc).dtype;
            MKI_ASSIGN_OR_RETURN(inputs.emplace_back(),
                                 HostTensor::Allocate({.dtype = dtype, .dims = input.desc.dims}));
            input = inputs.back();
            VisitDtype<kRealDtypes>(input.desc.dtype, [&]<class T>() {
                std::ranges::transform(values, StorageOf<T>(input).begin(), [](double x) { return static_cast<T>(x); });
            });
            largest = values.empty() ? largest : std::max(largest, std::ranges::max(values));
        }
    }
    const GuardedResult run = RunGuarded(operation, absolute);
    if (run.outputs.size() != outputs.size()) {
        return run.status.At("on absolute values");
    }
    std::vector<HostTensor> magnitudes;
    for (size_t i = 0; i < outputs.size(); ++i) {
        MKI_ASSIGN_OR_RETURN(const std::vector<double> own, AbsoluteValues(outputs[i], false));
        MKI_ASSIGN_OR_RETURN(const std::vector<double> sums, AbsoluteValues(run.outputs[i], true));
        MKI_ASSIGN_OR_RETURN(magnitudes.emplace_back(),
                             HostTensor::Allocate({.dtype = TENSOR_DTYPE_DOUBLE, .dims = outputs[i].desc.dims}));
        const double floor = own.empty() ? largest : std::max(largest, std::ranges::max(own));
        // Each of the two kernels may be off by the allowed amount.
        std::ranges::transform(sums, StorageOf<double>(magnitudes.back()).begin(), [&](double sum) {
            return 2 * std::max(sum, floor) + (isQuantised ? sum * kGrowthForRoundedX : 0);
        });
    }
    return magnitudes;
}

} // namespace Mki::Test
