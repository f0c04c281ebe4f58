#include "asdops/params/masked_fill.h"
#include "tests/ops/support/common_rules.h"

namespace Mki::Test::MaskedFillTests {
namespace {

using AsdOps::OpParam::MaskedFill;
using enum ErrorCode;

Call Masking(TensorDType dtype, const Dims &dims, const Dims &maskDims, Scalar value = 101.3)
{
    return {MaskedFill{value}, {RandomBits(Desc(dtype, dims)), RandomBits(Desc(kBool, maskDims))}};
}

Call Sample() { return Masking(kF16, {3, 4, 20}, {3, 1, 20}); }
MKI_TEST_COMMON_RULES(MaskedFill, Sample);

TEST(MaskedFill, HidesNaNAndWritesSpecialValues)
{
    const HostTensor mask = Values(kBool, {3}, {1, 0, 1});
    EXPECT_TRUE(Gives({MaskedFill{0}, {Values(kF32, {3}, {kNaN, 4, kInfinity}), mask}}, {0, 4, 0}));
    for (const double value : {-kInfinity, kNaN, -0.0}) {
        for (const TensorDType dtype : Each(kRealDtypes)) {
            EXPECT_TRUE(Passes(Masking(dtype, {40}, {40}, value)));
        }
    }
    EXPECT_TRUE(Passes(Masking(kI64, {40}, {40}, kMaxInt64 - 1)));
}

TEST(MaskedFill, RefusesAValueThatItsDtypeCannotHold)
{
    EXPECT_TRUE(IsRefused(Masking(kF16, {4}, {4}, -1e9), OUT_OF_RANGE, "float16"));
    EXPECT_TRUE(IsRefused(Masking(kI32, {4}, {4}, -kInfinity), OUT_OF_RANGE, "int32"));
    EXPECT_TRUE(IsRefused(Masking(kU8, {0}, {0}, 256), OUT_OF_RANGE, "uint8"));
}

TEST(MaskedFill, RefusesAMaskThatIsNotBoolOrWouldEnlargeX)
{
    const HostTensor x = Values(kF32, {4}, {1});
    EXPECT_TRUE(IsRefused({MaskedFill{}, {x, Values(kU8, {4}, {1})}}, INVALID_ARGUMENT, "bool"));
    EXPECT_TRUE(IsRefused(Masking(kF32, {4}, {3}), INVALID_ARGUMENT, "[3]"));
    EXPECT_TRUE(IsRefused(Masking(kF32, {4}, {1, 4}), INVALID_ARGUMENT, "[1, 4]"));
    EXPECT_TRUE(IsRefused(Masking(kF32, {1, 4}, {2, 4}), INVALID_ARGUMENT, "[2, 4]"));
}

} // namespace
} // namespace Mki::Test::MaskedFillTests
