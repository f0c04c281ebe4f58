// Status, SVector, text, the 16-bit floats and Scalar.
#include <cmath>
#include <limits>
#include <memory>
#include <random>
#include <vector>

#include "mki/scalar.h"
#include "mki/utils/SVector/SVector.h"
#include "tests/core/expect.h"

namespace Mki {
namespace {

TEST(Status, CarriesItsCodeAndGainsPlaces)
{
    EXPECT_EQ(Status().At("here").ToString(), "OK");
    EXPECT_EQ(Status().Message(), "");
    const Status status = Fail(ErrorCode::OUT_OF_RANGE, "index ", 9, " of ", TENSOR_DTYPE_BF16, " is ", 0.1);
    EXPECT_FALSE(status.Ok());
    EXPECT_EQ(status.At("inner").At("outer").ToString(), "OUT_OF_RANGE: outer: inner: index 9 of bfloat16 is 0.1");
    EXPECT_EQ(Status::FailStatus(-1, "foreign code").ToString(), "-1: foreign code");
}

Result<std::unique_ptr<int>> Halve(int number)
{
    if (number % 2 != 0) {
        return InvalidArgument(number, " is odd");
    }
    return std::make_unique<int>(number / 2);
}

Result<int> Quarter(int number)
{
    MKI_ASSIGN_OR_RETURN(const std::unique_ptr<int> half, Halve(number));
    MKI_RETURN_IF_ERROR(Halve(*half).GetStatus());
    return *half / 2;
}

TEST(Result, PassesOnAValueOrTheFirstFailure)
{
    EXPECT_EQ(*Quarter(12), 3);
    EXPECT_TRUE(IsInvalid(Quarter(7).GetStatus(), "7 is odd"));
    EXPECT_TRUE(IsInvalid(Quarter(6).GetStatus(), "3 is odd"));
    EXPECT_THROW((void)*Quarter(7), std::bad_optional_access);
}

TEST(SVector, BehavesLikeAStandardVectorAndDestroysEachElementOnce)
{
    using Element = std::shared_ptr<int>;
    const std::vector<Element> pool = {std::make_shared<int>(), std::make_shared<int>(), std::make_shared<int>()};
    std::mt19937 random(1);
    {
        SVector<Element, 3> ours[2];
        std::vector<Element> standard[2];
        for (int step = 0; step < 5000; ++step) {
            const size_t action = random() % 7;
            const size_t i = random() % 2;
            const size_t count = random() % 9;
            const auto apply = [&]<class Vector>(Vector &a, Vector &b) {
                switch (action) {
                case 0: return a.push_back(a.empty() ? pool[count % 3] : a.front());
                case 1: return a.resize(count, pool[count % 3]);
                case 2: return a.empty() ? void() : a.pop_back();
                case 3: return void(a = b);
                case 4: return void(a = Vector(b));
                case 5: return std::swap(a, b);
                default: return void(a = Vector(pool.begin(), pool.end()));
                }
            };
            apply(ours[i], ours[1 - i]);
            apply(standard[i], standard[1 - i]);
            ASSERT_TRUE(std::ranges::equal(ours[0], standard[0]) && std::ranges::equal(ours[1], standard[1])) << step;
            ASSERT_EQ(ours[0] == ours[1], standard[0] == standard[1]);
        }
        EXPECT_THROW(ours[0].at(ours[0].size()), std::out_of_range);
    }
    for (const Element &element : pool) {
        EXPECT_EQ(element.use_count(), 1);
    }
}

TEST(Text, SubstitutesOnlyTheFieldsThatItHasValuesFor)
{
    const int64_t values[] = {7, -8};
    EXPECT_EQ(Substitute("{1}{0}", values), "-87");
    EXPECT_EQ(Substitute("{0} {x", values), "{0} {x");
    EXPECT_EQ(Substitute("{0}", values), "7");
}

TEST(Text, SuggestsTheNearestNameWithoutCountingItsAffixes)
{
    const std::string_view names[] = {"FillOperation", "GatherOperation", "ELEWISE_MUL", "x"};
    EXPECT_EQ(DidYouMean("gahter", names), R"(; did you mean "GatherOperation"?)");
    EXPECT_EQ(DidYouMean("mull", names), R"(; did you mean "ELEWISE_MUL"?)");
    EXPECT_EQ(DidYouMean("mull", {}), "");
}

TEST(Text, ListsTheChoicesUnlessOneIsANearMiss)
{
    const std::string_view norms[] = {"RMS_NORM", "LAYER_NORM"};
    for (const char *name : {"layer", "nrom", ""}) {
        EXPECT_EQ(DidYouMean(name, norms), "; the choices are RMS_NORM, LAYER_NORM");
    }
    std::vector<std::string_view> many(60, "far away");
    many.back() = "layer one";
    EXPECT_TRUE(DidYouMean("layer", many).starts_with("; of 60 choices the nearest are layer one, far away"));
}

// A binary format by its definition: a sign, an exponent and `Fraction` bits.
template <class T, int Fraction> struct Format {
    using Type = T;
    static constexpr int kBias = (1 << (14 - Fraction)) - 1;
    static constexpr int kInfinity = 0x7FFF >> Fraction << Fraction;

    // Of a positive pattern. That of infinity gives the value from which numbers round to it.
    static double Value(int bits)
    {
        const int exponent = bits >> Fraction;
        const int significand = bits % (1 << Fraction) + (exponent != 0 ? 1 << Fraction : 0);
        return std::ldexp(significand, std::max(exponent, 1) - kBias - Fraction);
    }
};

template <class> class SixteenBitFloat : public testing::Test {};
using Formats = testing::Types<Format<fp16_t, 10>, Format<bf16_t, 7>>;
TYPED_TEST_SUITE(SixteenBitFloat, Formats);

TYPED_TEST(SixteenBitFloat, DecodesEveryPatternExactly)
{
    for (int bits = 0; bits <= 0xFFFF; ++bits) {
        const float value = std::bit_cast<typename TypeParam::Type>(static_cast<uint16_t>(bits));
        const int magnitude = bits & 0x7FFF;
        ASSERT_EQ(std::signbit(value), bits != magnitude) << bits;
        ASSERT_EQ(std::isnan(value), magnitude > TypeParam::kInfinity) << bits;
        if (magnitude <= TypeParam::kInfinity) {
            ASSERT_EQ(std::abs(value), magnitude == TypeParam::kInfinity ? HUGE_VAL : TypeParam::Value(magnitude));
        }
    }
}

// Rounding is monotonic, so both sides of every midpoint settle it.
template <class Format, class From> void ExpectNearestEven()
{
    const auto encode = [](From value) { return typename Format::Type(value).bits; };
    for (int below = 0; below < Format::kInfinity; ++below) {
        const auto midpoint = static_cast<From>((Format::Value(below) + Format::Value(below + 1)) / 2);
        ASSERT_EQ(encode(static_cast<From>(Format::Value(below))), below);
        ASSERT_EQ(encode(std::nextafter(midpoint, From{0})), below);
        ASSERT_EQ(encode(midpoint), below + below % 2);
        ASSERT_EQ(encode(std::nextafter(midpoint, From{INFINITY})), below + 1);
        ASSERT_EQ(encode(-std::nextafter(midpoint, From{0})), 0x8000 + below);
        ASSERT_EQ(encode(-midpoint), 0x8000 + below + below % 2);
    }
    EXPECT_EQ(encode(std::numeric_limits<From>::max()), Format::kInfinity);
    EXPECT_EQ(encode(-std::numeric_limits<From>::infinity()), 0x8000 + Format::kInfinity);
    EXPECT_EQ(encode(-std::numeric_limits<From>::denorm_min()), 0x8000);
}

TYPED_TEST(SixteenBitFloat, RoundsAFloatToNearestEven) { ExpectNearestEven<TypeParam, float>(); }
TYPED_TEST(SixteenBitFloat, RoundsADoubleOnlyOnce) { ExpectNearestEven<TypeParam, double>(); }

TYPED_TEST(SixteenBitFloat, KeepsEveryNaNANaN)
{
    for (const uint32_t bits : {0x7F800001U, 0x7FC00000U, 0x7FFFFFFFU, 0xFFFFFFFFU}) {
        EXPECT_GT(typename TypeParam::Type(std::bit_cast<float>(bits)).bits & 0x7FFF, TypeParam::kInfinity) << bits;
    }
}

TEST(SixteenBitFloat, RoundsAWideIntegerOnlyOnce)
{
    const int64_t midpoint = (int64_t{1} << 62) + (int64_t{1} << 54);
    EXPECT_EQ(float{bf16_t(midpoint)}, 0x1p62F);
    EXPECT_EQ(float{bf16_t(midpoint + 1)}, 0x1.02p62F);
    EXPECT_EQ(float{bf16_t(-midpoint - 1)}, -0x1.02p62F);
    EXPECT_EQ(float{bf16_t(-midpoint + 1)}, -0x1p62F);
    EXPECT_EQ(float{bf16_t(INT64_MIN)}, -0x1p63F);
    EXPECT_EQ(float{bf16_t(2 * static_cast<uint64_t>(midpoint) + 1)}, 0x1.02p63F);
    EXPECT_EQ(float{bf16_t(UINT64_MAX)}, 0x1p64F);
}

TEST(Scalar, GivesTheBitsOfOneElement)
{
    const std::tuple<Scalar, TensorDType, uint64_t> cases[] = {
        {INT64_MAX, TENSOR_DTYPE_INT64, 0x7FFFFFFFFFFFFFFF},
        {-0x1p63, TENSOR_DTYPE_INT64, 0x8000000000000000},
        {5.99, TENSOR_DTYPE_INT32, 5},
        {-5.99, TENSOR_DTYPE_INT16, 0xFFFB},
        {-128, TENSOR_DTYPE_INT8, 0x80},
        {255.9, TENSOR_DTYPE_UINT8, 0xFF},
        {0.25, TENSOR_DTYPE_BOOL, 1},
        {-0.0, TENSOR_DTYPE_BOOL, 0},
        {true, TENSOR_DTYPE_FLOAT, 0x3F800000},
        {-0.0, TENSOR_DTYPE_FLOAT, 0x80000000},
        {0.1, TENSOR_DTYPE_DOUBLE, 0x3FB999999999999A},
        {UINT64_MAX, TENSOR_DTYPE_DOUBLE, 0x43F0000000000000},
        {65519, TENSOR_DTYPE_FLOAT16, 0x7BFF},
        {-HUGE_VAL, TENSOR_DTYPE_FLOAT16, 0xFC00},
        {-1e9, TENSOR_DTYPE_BF16, 0xCE6E},
    };
    for (const auto &[scalar, dtype, bits] : cases) {
        EXPECT_EQ(*scalar.ToBits(dtype), bits) << StrCat(scalar, " as ", dtype);
    }
}

TEST(Scalar, RefusesWhatTheDtypeCannotHold)
{
    const std::pair<Scalar, TensorDType> cases[] = {
        {0x1p63, TENSOR_DTYPE_INT64},   {UINT64_MAX, TENSOR_DTYPE_INT64}, {std::nan(""), TENSOR_DTYPE_INT32},
        {HUGE_VAL, TENSOR_DTYPE_INT64}, {128, TENSOR_DTYPE_INT8},         {-1, TENSOR_DTYPE_UINT8},
        {65520, TENSOR_DTYPE_FLOAT16},  {3.4e38, TENSOR_DTYPE_BF16},      {1e39, TENSOR_DTYPE_FLOAT},
    };
    for (const auto &[scalar, dtype] : cases) {
        EXPECT_TRUE(Fails(scalar.ToBits(dtype).GetStatus(), ErrorCode::OUT_OF_RANGE, StrCat(dtype, " cannot hold ")));
    }
}

} // namespace
} // namespace Mki
