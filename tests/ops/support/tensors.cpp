#include "tests/ops/support/tensors.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "test_utils/float_util.h"

namespace Mki::Test {
namespace {

std::mt19937_64 generator; // NOLINT(bugprone-random-generator-seed): tests must repeat

HostTensor Allocate(const TensorDesc &desc) { return *HostTensor::Allocate(desc); }

template <class Number> HostTensor FromList(const TensorDesc &desc, const std::vector<Number> &values)
{
    HostTensor tensor = Allocate(desc);
    VisitDtype(desc.dtype, [&]<class T>() {
        size_t position = 0;
        for (T &element : StorageOf<T>(tensor)) {
            element = static_cast<T>(values.at(values.size() == 1 ? 0 : position++));
        }
    });
    return tensor;
}

std::vector<double> SpecialFloats(TensorDType dtype)
{
    const double leastNormal = std::ldexp(1.0, 1 - FormatOf(dtype).maxExponent);
    const std::vector<double> groups[] = {
        {0, Ulp(dtype, 0), leastNormal - Ulp(dtype, 0), leastNormal, LargestFinite(dtype), kInfinity},
        {1e-20, 0.1, 0.5, 1 - Ulp(dtype, 0.5), 1, 1 + Ulp(dtype, 1), 2, 2.5, 3, 10},
        // Exponentials overflow, turn subnormal or vanish.
        {11.09, 88.5, 89, 103.5, 709.5, 744},
        // Sines and cosines cancel, or need many digits of π.
        {std::numbers::pi / 2, std::numbers::pi, 39001, 1e22, 0x1.6ac5b262ca1ffp849},
        // Integers run out.
        {127.5, 128, 255.5, 256, 32767.5, 32769, 0x1p24 + 1, 0x1p31 - 0.5, 0x1p31, 0x1p32, 0x1p63 - 1024, 0x1p63},
        // Rounding first to float32 would give a tie of float16 or bfloat16.
        {2049, 2049 + 1e-9, 257, 257 + 1e-9, 65520 - 1e-9, 65520, 0x1.000000001p-25},
    };
    std::vector<double> values = {kNaN};
    for (const std::vector<double> &group : groups) {
        for (const double value : group) {
            values.insert(values.end(), {value, -value});
        }
    }
    return values;
}

// Narrower dtypes wrap these, which keeps their own limits among them.
std::vector<int64_t> SpecialIntegers()
{
    std::vector<int64_t> values = {0, kLeastInt64};
    const auto add = [&](int64_t value) { values.insert(values.end(), {value, -value}); };
    for (const int64_t value : {1, 2, 3, 7, 31, 63, 64, 65519, 65520}) {
        add(value);
    }
    for (const int bits : {7, 8, 15, 16, 31, 32, 53}) {
        for (const int64_t step : {-1, 0, 1}) {
            add((int64_t{1} << bits) + step);
        }
    }
    // Just past a tie of bfloat16 or float32, by less than a wider float keeps.
    for (const int64_t value : {int64_t{0x40400001}, 0x4040000000000001, 0x4000004000000001, kMaxInt64}) {
        add(value);
    }
    return values;
}

} // namespace

std::vector<TensorDType> Each(DtypeSet dtypes)
{
    std::vector<TensorDType> list(kDtypes.begin(), kDtypes.end());
    std::erase_if(list, [&](TensorDType dtype) { return !dtypes.Contains(dtype); });
    return list;
}

TensorDesc Desc(TensorDType dtype, const Dims &dims, const Dims &strides)
{
    return {dtype, TENSOR_FORMAT_ND, dims, strides};
}

void RestartRandomNumbers() { generator.seed(); } // NOLINT(bugprone-random-generator-seed)

int64_t RandomInteger(int64_t low, int64_t high)
{
    return low + static_cast<int64_t>(generator() % static_cast<uint64_t>(high - low + 1));
}

Dims RandomStrides(const Dims &dims)
{
    Dims order(dims.size(), 0);
    std::iota(order.begin(), order.end(), 0);
    for (int64_t i = 1; i < std::ssize(order); ++i) {
        std::swap(order[i], order[RandomInteger(0, i)]);
    }
    Dims strides(dims.size(), 0);
    int64_t stride = RandomInteger(1, 2);
    for (const int64_t axis : order) {
        strides[axis] = stride;
        stride = stride * std::max<int64_t>(dims[axis], 1) + RandomInteger(0, 1);
    }
    return strides;
}

Dims ColumnMajor(const Dims &dims)
{
    Dims strides(dims.size(), 0);
    std::exclusive_scan(dims.begin(), dims.end(), strides.begin(), int64_t{1}, std::multiplies());
    return strides;
}

HostTensor Uniform(const TensorDesc &desc, double low, double high)
{
    if (!kAnyFloatDtypes.Contains(desc.dtype)) {
        return WholeNumbers(desc, static_cast<int64_t>(low), static_cast<int64_t>(high));
    }
    HostTensor tensor = Allocate(desc);
    FillUniform(tensor, low, high, generator);
    return tensor;
}

HostTensor WholeNumbers(const TensorDesc &desc, int64_t low, int64_t high)
{
    HostTensor tensor = Allocate(desc);
    FillUniformIntegers(tensor, low, high, generator);
    return tensor;
}

HostTensor RandomBits(const TensorDesc &desc)
{
    HostTensor tensor = Allocate(desc);
    const Tensor bytes = {Desc(kU8, {static_cast<int64_t>(tensor.dataSize)}), tensor.data, tensor.dataSize};
    FillUniformIntegers(bytes, 0, desc.dtype == kBool ? 1 : 255, generator);
    return tensor;
}

HostTensor SpecialValues(TensorDType dtype)
{
    const auto asTensor = [dtype](const auto &values) { return FromList(Desc(dtype, {std::ssize(values)}), values); };
    return kAnyFloatDtypes.Contains(dtype) ? asTensor(SpecialFloats(dtype)) : asTensor(SpecialIntegers());
}

HostTensor EveryValue(TensorDType dtype)
{
    HostTensor tensor = Allocate(Desc(dtype, {65536}));
    const std::span<uint16_t> bits = StorageOf<uint16_t>(tensor);
    std::iota(bits.begin(), bits.end(), uint16_t{0});
    return tensor;
}

HostTensor Values(TensorDType dtype, const Dims &dims, const std::vector<double> &values)
{
    return FromList(Desc(dtype, dims), values);
}

HostTensor Int64s(const Dims &dims, const std::vector<int64_t> &values) { return FromList(Desc(kI64, dims), values); }

void Set(const HostTensor &tensor, int64_t position, double value)
{
    VisitDtype(tensor.desc.dtype, [&]<class T>() { StorageOf<T>(tensor)[position] = static_cast<T>(value); });
}

HostTensor View(HostTensor tensor, const Dims &dims, const Dims &strides)
{
    tensor.desc = Desc(tensor.desc.dtype, dims, strides);
    return tensor;
}

HostTensor Relaid(const Tensor &tensor, const Dims &strides, int64_t offset)
{
    HostTensor relaid = *HostTensor::Allocate(Desc(tensor.desc.dtype, tensor.desc.dims, strides), offset);
    std::ranges::fill(StorageOf<uint8_t>(relaid), uint8_t{0xFF});
    CopyElements(relaid, tensor);
    return relaid;
}

std::vector<double> ValuesOf(const Tensor &tensor)
{
    const HostTensor packed = *RowMajor(tensor);
    std::vector<double> values;
    VisitDtype(tensor.desc.dtype, [&]<class T>() {
        for (const T element : StorageOf<T>(packed)) {
            values.push_back(static_cast<double>(element));
        }
    });
    return values;
}

} // namespace Mki::Test
