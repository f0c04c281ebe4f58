#include "test_utils/compare.h"

#include <cmath>
#include <cstring>
#include <limits>
#include <utility>

#include "test_utils/float_util.h"
#include "test_utils/harness/comparison_observer.h"
#include "test_utils/host_tensor.h"

namespace Mki::Test {
namespace {

thread_local const ComparisonObserver *currentObserver = nullptr;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

struct Miss {
    double excess = 0; // above 0 if the element fails
    double allowed = 0;
};

Miss MeasureFloat(TensorDType dtype, double actual, double expected, double magnitude, const Tolerance &tolerance)
{
    if (!std::isfinite(actual) || !std::isfinite(expected)) {
        return {actual == expected || (std::isnan(actual) && std::isnan(expected)) ? 0 : kInfinity};
    }
    if (tolerance.signedZeros && actual == expected && std::signbit(actual) != std::signbit(expected)) {
        return {std::numeric_limits<double>::denorm_min()};
    }
    const double allowed = tolerance.atol + tolerance.rtol * std::abs(expected) +
                           tolerance.ulps * Ulp(dtype, expected) +
                           (std::isfinite(magnitude) ? tolerance.ofMagnitude * magnitude : 0);
    const double error = std::abs(actual - expected);
    return {error <= allowed ? 0 : allowed > 0 ? error / allowed : error, allowed};
}

Dims IndexAt(size_t position, const Dims &dims)
{
    Dims index = dims;
    auto rest = static_cast<int64_t>(position);
    for (size_t axis = dims.size(); axis-- > 0; rest /= dims[axis]) {
        index[axis] = rest % dims[axis];
    }
    return index;
}

template <class T>
Status ComparePacked(const Tensor &actualTensor, const Tensor &expectedTensor, const Tolerance &tolerance,
                     const double *magnitudes)
{
    using Printed = std::conditional_t<IsFloat<T>, double, int64_t>;
    const std::span<const T> actual = StorageOf<T>(actualTensor);
    const std::span<const T> expected = StorageOf<T>(expectedTensor);
    size_t count = 0;
    size_t worstAt = 0;
    Miss worst;
    for (size_t i = 0; i < actual.size(); ++i) {
        if (std::ranges::equal(std::as_bytes(actual.subspan(i, 1)), std::as_bytes(expected.subspan(i, 1)))) {
            continue;
        }
        const auto got = static_cast<double>(actual[i]);
        const auto wanted = static_cast<double>(expected[i]);
        // Large integers that differ can be the same double.
        const Miss miss = IsFloat<T> ? MeasureFloat(actualTensor.desc.dtype, got, wanted,
                                                    magnitudes != nullptr ? magnitudes[i] : 0, tolerance)
                                     : Miss{std::max(1.0, std::abs(got - wanted))};
        count += miss.excess > 0 ? 1 : 0;
        if (miss.excess > worst.excess) {
            worst = miss;
            worstAt = i;
        }
    }
    if (count == 0) {
        return {};
    }
    return Fail(ErrorCode::CHECK_FAILED, count, " of ", actual.size(), " elements differ; the worst, at ",
                IndexAt(worstAt, actualTensor.desc.dims), ", is ", static_cast<Printed>(actual[worstAt]), ", expected ",
                static_cast<Printed>(expected[worstAt]), worst.allowed > 0 ? StrCat(" within ", worst.allowed) : "");
}

Status ComparePlain(const Tensor &actual, const Tensor &expected, const Tolerance &tolerance, const Tensor &magnitudes)
{
    if (actual.desc.dtype != expected.desc.dtype || actual.desc.dims != expected.desc.dims) {
        return Fail(ErrorCode::CHECK_FAILED, "it is ", actual.desc.dtype, actual.desc.dims, ", expected ",
                    expected.desc.dtype, expected.desc.dims);
    }
    HostTensor packedMagnitudes;
    if (magnitudes.desc.IsPresent()) {
        if (magnitudes.desc.dtype != TENSOR_DTYPE_DOUBLE || magnitudes.desc.dims != actual.desc.dims) {
            return InvalidArgument("the magnitudes are ", magnitudes.desc, ", need float64", actual.desc.dims);
        }
        MKI_ASSIGN_OR_RETURN(packedMagnitudes, RowMajor(magnitudes));
    }
    MKI_ASSIGN_OR_RETURN(const HostTensor packedActual, RowMajor(actual));
    MKI_ASSIGN_OR_RETURN(const HostTensor packedExpected, RowMajor(expected));
    if (actual.Numel() == 0 || std::memcmp(packedActual.data, packedExpected.data, packedActual.desc.ByteSize()) == 0) {
        return {};
    }
    Status status;
    // Bools are read as bytes: one that was never written may hold neither 0 nor 1.
    const TensorDType dtype = actual.desc.dtype == TENSOR_DTYPE_BOOL ? TENSOR_DTYPE_UINT8 : actual.desc.dtype;
    VisitDtype(dtype, [&]<class T>() {
        status = ComparePacked<T>(packedActual, packedExpected, tolerance,
                                  static_cast<const double *>(packedMagnitudes.data));
    });
    return status;
}

} // namespace

Status ObserveComparisons(ComparisonObserver observer, FunctionRef<Status()> check)
{
    struct Scope {
        const ComparisonObserver *outer;
        ~Scope() { currentObserver = outer; }
    };
    const Scope scope = {std::exchange(currentObserver, &observer)};
    return check();
}

Status CompareTensors(const Tensor &actual, const Tensor &expected, const Tolerance &tolerance,
                      const Tensor &magnitudes)
{
    if (currentObserver != nullptr) {
        (*currentObserver)({actual, expected, tolerance, magnitudes});
    }
    MKI_ASSIGN_OR_RETURN(const HostTensor plainActual, Unpacked(actual));
    MKI_ASSIGN_OR_RETURN(const HostTensor plainExpected, Unpacked(expected));
    return ComparePlain(plainActual, plainExpected, tolerance, magnitudes);
}

} // namespace Mki::Test
