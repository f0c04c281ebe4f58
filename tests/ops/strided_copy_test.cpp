// Copy, Transpose, Slice, Expand, Concat and Split, which share their kernels.
#include "asdops/params/concat.h"
#include "asdops/params/copy.h"
#include "asdops/params/expand.h"
#include "asdops/params/slice.h"
#include "asdops/params/split.h"
#include "asdops/params/transpose.h"
#include "tests/ops/support/common_rules.h"

namespace Mki::Test::StridedCopyTests {
namespace {

using namespace AsdOps::OpParam;
using enum ErrorCode;

Call On(const Any &param, TensorDType dtype, const Dims &dims, const Dims &strides = {})
{
    return {param, {RandomBits(Desc(dtype, dims, strides))}};
}

Call Joining(int64_t axis, TensorDType dtype, Dims dims, const Dims &sizes)
{
    Call call = {Concat{axis}};
    for (const int64_t size : sizes) {
        dims[axis] = size;
        call.inputs.push_back(RandomBits(Desc(dtype, dims)));
    }
    return call;
}

std::string FamilyOf(const Call &call)
{
    const KernelRow *chosen = call.GetOperation().Explain(call.ToLaunch()).chosen;
    return chosen != nullptr ? std::string(chosen->family->name) : "none";
}

Call CopySample() { return On(Copy{}, kF32, {3, 5, 20}); }
Call TransposeSample() { return On(Transpose{{0, 2, 1}}, kF32, {2, 17, 20}); }
Call SliceSample() { return On(Slice{{-2}, {1}, {2}, {-3}}, kF32, {3, 5, 20}); }
Call ExpandSample() { return On(Expand{{5, 1}}, kF32, {3, 1, 20}); }
Call ConcatSample() { return Joining(1, kF32, {3, 0, 6}, {2, 5}); }
Call SplitSample() { return On(Split{1, {2, 3}}, kF32, {3, 5, 20}); }
MKI_TEST_COMMON_RULES(Copy, CopySample);
MKI_TEST_COMMON_RULES(Transpose, TransposeSample);
MKI_TEST_COMMON_RULES(Slice, SliceSample);
MKI_TEST_COMMON_RULES(Expand, ExpandSample);
MKI_TEST_COMMON_RULES(Concat, ConcatSample);
MKI_TEST_COMMON_RULES(Split, SplitSample);

TEST(StridedCopy, TransposesOnlyWhereTheTensorsRunAlongDifferentAxes)
{
    const Dims dims = {16, 300};
    for (const Any &param : {Any(Copy{}), Any(Slice{{1}, {299}, {1}}), Any(Expand{{2, 1, 1}})}) {
        const Call transposed = On(param, kF16, dims, ColumnMajor(dims));
        EXPECT_EQ(FamilyOf(On(param, kF16, dims)), "rows");
        EXPECT_EQ(FamilyOf(transposed), "transposing");
        EXPECT_TRUE(Passes(transposed));
    }
    EXPECT_EQ(FamilyOf(On(Transpose{}, kF16, dims)), "transposing");
    EXPECT_EQ(FamilyOf(On(Transpose{}, kF16, dims, ColumnMajor(dims))), "rows");
}

TEST(Transpose, TakesPlanesOfEveryWidthAndOutline)
{
    for (const TensorDType dtype : Each(kOneOfEachWidth)) {
        for (const int64_t few : {2, 3, 4, 5, 17, 67}) {
            ASSERT_TRUE(Passes(On(Transpose{}, dtype, {few, 131})));
            ASSERT_TRUE(Passes(On(Transpose{}, dtype, {131, few})));
        }
        ASSERT_TRUE(Passes(On(Transpose{{0, 2, 1}}, dtype, {100, 3, 2})));
        ASSERT_TRUE(Passes(On(Transpose{{0, 2, 1}}, dtype, {2, 13, 17})));
        ASSERT_TRUE(Passes(On(Transpose{{0, 2, 1}}, dtype, {2, 19, 17})));
    }
}

// Their accesses run on into the next row, which must neither spoil a gap nor pass the tensor's end.
TEST(Transpose, TakesSidesShorterThanASquareWithAndWithoutGaps)
{
    for (const TensorDType dtype : {kU8, kF16}) {
        for (const int64_t few : {2, 5, 7, 9, 15}) {
            for (const int64_t many : {16, 33}) {
                ASSERT_TRUE(Passes(On(Transpose{}, dtype, {many, few}, {few + 1, 1})));
                Call narrow = On(Transpose{}, dtype, {few, many});
                ASSERT_TRUE(Passes(narrow));
                narrow.layout.strides = {{few + 1, 1}};
                ASSERT_TRUE(Passes(narrow));
            }
        }
    }
}

TEST(Transpose, StreamsPastTheCacheWhereRowsAreAligned)
{
    for (const TensorDType dtype : Each(kOneOfEachWidth)) {
        Call call = On(Transpose{}, dtype, {256, 70});
        call.target = TinyCacheTarget();
        ASSERT_TRUE(Passes(call));
        call.layout.offset = 1;
        ASSERT_TRUE(Passes(call));
    }
}

TEST(Transpose, MovesShortRunsOfEveryLengthAsOne)
{
    for (const int64_t run : {2, 3, 4, 5, 8, 9, 16, 17, 32, 33, 513}) {
        Call call = On(Transpose{{1, 0, 2}}, kU8, {9, 11, run});
        call.layout.offset = 1;
        ASSERT_TRUE(Passes(call));
    }
}

TEST(Transpose, RefusesWhatIsNoPermutation)
{
    EXPECT_TRUE(IsRefused(On(Transpose{{1, -1}}, kF32, {2, 3}), INVALID_ARGUMENT, "perm [1, -1]: axis 1 comes twice"));
    EXPECT_TRUE(IsRefused(On(Transpose{{0, 2}}, kF32, {2, 3}), INVALID_ARGUMENT, "axis is 2, outside -2..1"));
    EXPECT_TRUE(IsRefused(On(Transpose{{0}}, kF32, {2, 3}), INVALID_ARGUMENT, "has 1 entries, needs 2"));
}

TEST(Slice, ClampsItsEndsAsOnnxDoes)
{
    const auto slicing = [](int64_t start, int64_t end, int64_t step) {
        return Call{Slice{{start}, {end}, {}, {step}}, {Values(kF32, {5}, {0, 1, 2, 3, 4})}};
    };
    EXPECT_TRUE(Gives(slicing(1, -1, 1), {1, 2, 3}));
    EXPECT_TRUE(Gives(slicing(kLeastInt64, kMaxInt64, 2), {0, 2, 4}));
    EXPECT_TRUE(Gives(slicing(kMaxInt64, kLeastInt64, -3), {4, 1}));
    EXPECT_TRUE(Gives(slicing(3, 0, -1), {3, 2, 1}));
    EXPECT_TRUE(Gives(slicing(-9, -9, -1), {0}));
    EXPECT_TRUE(Gives(slicing(2, 5, kMaxInt64), {2}));
    EXPECT_TRUE(Gives(slicing(2, 0, kLeastInt64), {2}));
    EXPECT_TRUE(Gives(slicing(3, 2, 1), {}));
    EXPECT_TRUE(Gives(slicing(2, -1, -1), {}));
}

TEST(StridedCopy, ReversesSkipsAndRepeatsRowsOfEveryWidth)
{
    for (const TensorDType dtype : Each(kOneOfEachWidth)) {
        for (const int64_t extent : {3, 17, 64, 131}) {
            ASSERT_TRUE(Passes(On(Slice{{-1}, {kLeastInt64}, {1}, {-1}}, dtype, {2, extent})));
            ASSERT_TRUE(Passes(On(Slice{{0}, {kMaxInt64}, {1}, {2}}, dtype, {2, 2 * extent - 1})));
            ASSERT_TRUE(Passes(On(Expand{{extent}}, dtype, {3, 1})));
        }
    }
}

TEST(Slice, RefusesListsThatDisagree)
{
    const auto refuses = [](const Slice &param, std::string_view text) {
        return IsRefused(On(param, kF32, {2, 3}), INVALID_ARGUMENT, text);
    };
    EXPECT_TRUE(refuses({{0, 0}, {1, 1}, {}, {1, 0}}, "steps[1] is 0"));
    EXPECT_TRUE(refuses({{0, 0}, {1}}, "differ in length"));
    EXPECT_TRUE(refuses({{0}, {1}, {0, 1}}, "differ in length"));
    EXPECT_TRUE(refuses({{0, 0}, {1, 1}, {0, -2}}, "axis 0 comes twice"));
    EXPECT_TRUE(refuses({{0}, {1}, {2}}, "axis is 2"));
    EXPECT_TRUE(refuses({{0, 0, 0}, {1, 1, 1}}, "rank 2"));
}

TEST(Expand, BroadcastsBothWaysOrSaysWhyNot)
{
    EXPECT_TRUE(Gives({Expand{{2, 1}}, {Values(kI8, {3}, {1, 2, 3})}}, {1, 2, 3, 1, 2, 3}));
    EXPECT_TRUE(IsRefused(On(Expand{{4}}, kF32, {3}), INVALID_ARGUMENT, "do not broadcast"));
    EXPECT_TRUE(IsRefused(On(Expand{{-1}}, kF32, {1}), INVALID_ARGUMENT, "negative"));
    EXPECT_TRUE(IsRefused(On(Expand{{kMaxInt64, 2}}, kF32, {1}), INVALID_ARGUMENT, "overflows"));
    EXPECT_TRUE(IsRefused(On(Expand{Dims(kMaxRank + 1, 1)}, kF32, {1}), INVALID_ARGUMENT, "rank"));
}

TEST(Parts, MayBeManyEmptyOrUneven)
{
    Dims sizes;
    for (int64_t part = 0; part < 150; ++part) {
        sizes.push_back(part % 3);
    }
    EXPECT_TRUE(Passes(Joining(1, kF16, {5, 0, 3}, sizes)));
    EXPECT_TRUE(Passes(On(Split{0, sizes}, kI64, {150, 4})));
    EXPECT_TRUE(PassesAlikeWithAnyWorkers(Joining(1, kF32, {2001, 0}, {1, 40, 0, 3})));
    EXPECT_TRUE(PassesAlikeWithAnyWorkers(On(Split{0, {1, 50, 2}}, kF32, {53, 1001})));
}

TEST(Parts, MustMakeUpTheWhole)
{
    const HostTensor x = Values(kF32, {2, 3}, {1});
    EXPECT_TRUE(IsRefused({Concat{0}, {x, View(x, {3, 2})}}, INVALID_ARGUMENT, "input 1 has dims [3, 2]"));
    EXPECT_TRUE(IsRefused({Concat{0}, {x, View(x, {3})}}, INVALID_ARGUMENT, "input 1 has dims [3]"));
    EXPECT_TRUE(IsRefused({Concat{0}, {x, Values(kI32, {2, 3}, {1})}}, INVALID_ARGUMENT, "int32, needs float32"));
    EXPECT_TRUE(IsRefused({Concat{2}, {x}}, INVALID_ARGUMENT, "axis is 2"));
    const std::vector<HostTensor> huge(9, View(Values(kI8, {1}, {1}), {int64_t{1} << 60, 0}));
    EXPECT_TRUE(IsRefused({Concat{0}, huge}, INVALID_ARGUMENT, "overflow"));
    EXPECT_TRUE(IsRefused({Split{1, {1, 1}}, {x}}, INVALID_ARGUMENT, "add up to 2, but axis 1 of x has extent 3"));
    EXPECT_TRUE(IsRefused({Split{1, {4, -1}}, {x}}, INVALID_ARGUMENT, "sizes[1] is -1"));
    EXPECT_TRUE(IsRefused({Split{1, {3, kMaxInt64}}, {x}}, INVALID_ARGUMENT, "sizes[1]"));
    EXPECT_TRUE(IsRefused({Split{}, {x}}, INVALID_ARGUMENT, "sizes is empty"));
}

} // namespace
} // namespace Mki::Test::StridedCopyTests
