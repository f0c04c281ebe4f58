// float8 is a storage dtype: it is moved and cast, and nothing computes in it.
#include <numeric>

#include "asdops/params/elewise.h"
#include "asdops/params/fill.h"
#include "asdops/params/scatter_elements.h"
#include "tests/ops/support/checks.h"

namespace Mki::Test::Float8Tests {
namespace {

using AsdOps::OpParam::Elewise;
using AsdOps::OpParam::Fill;
using AsdOps::OpParam::ScatterElements;
using enum ErrorCode;

constexpr TensorDType kE4M3 = TENSOR_DTYPE_FLOAT8_E4M3;
constexpr TensorDType kE5M2 = TENSOR_DTYPE_FLOAT8_E5M2;

Elewise CastTo(TensorDType dtype) { return {Elewise::ELEWISE_CAST, dtype}; }

TEST(Float8, EveryValueCastsAsInLibTorch)
{
    for (const TensorDType dtype : kStorageOnlyDtypes) {
        std::vector<double> codes(256);
        std::iota(codes.begin(), codes.end(), 0);
        HostTensor every = Values(kU8, {256}, codes);
        every.desc.dtype = dtype;
        for (const TensorDType wide : kFloatDtypes) {
            EXPECT_TRUE(Passes({CastTo(wide), {every}}));
            EXPECT_TRUE(Passes({CastTo(dtype), {wide == kF32 ? RandomBits(Desc(kF32, {5000})) : EveryValue(wide)}}));
        }
    }
}

TEST(Float8, E4M3SaturatesAndE5M2Overflows)
{
    const HostTensor x = Values(kF32, {5}, {17, 19, 0x1p-9, 1e9, -kInfinity});
    EXPECT_TRUE(Gives({CastTo(kE4M3), {x}}, {16, 20, 0x1p-9, 448, -448}));
    EXPECT_TRUE(Gives({CastTo(kE5M2), {x}}, {16, 20, 0x1p-9, kInfinity, -kInfinity}));
}

TEST(Float8, ArithmeticAndValuesThatItCannotHoldAreRefused)
{
    const HostTensor x = Values(kE4M3, {2}, {1, 2});
    EXPECT_TRUE(IsRefused({Elewise{Elewise::ELEWISE_ADD}, {x, x}}, UNSUPPORTED, "is float8_e4m3fn"));
    EXPECT_TRUE(IsRefused({CastTo(kI32), {x}}, UNSUPPORTED, "output 0 is int32, needs float32"));
    EXPECT_TRUE(IsRefused({ScatterElements{.reduction = ScatterElements::SCATTER_ADD}, {x, Int64s({2}, {0, 0}), x}},
                          INVALID_ARGUMENT, "cannot add float8_e4m3fn"));
    EXPECT_TRUE(IsRefused({Fill{.value = 1000, .dims = {2}, .dtype = kE4M3}}, OUT_OF_RANGE, "cannot hold 1000"));
}

} // namespace
} // namespace Mki::Test::Float8Tests
