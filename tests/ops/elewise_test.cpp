#include <algorithm>
#include <numbers>

#include "asdops/params/elewise.h"
#include "tests/ops/support/common_rules.h"

namespace Mki::Test::ElewiseTests {
namespace {

using AsdOps::OpParam::Elewise;
using enum Elewise::ElewiseType;
using enum ErrorCode;

struct Function {
    Elewise param;
    size_t arity;
    DtypeSet dtypes;
};

std::vector<Function> Functions()
{
    std::vector<Function> functions;
    const auto add = [&](std::initializer_list<Elewise::ElewiseType> types, size_t arity, DtypeSet dtypes) {
        for (const Elewise::ElewiseType type : types) {
            functions.push_back({{type}, arity, dtypes});
        }
    };
    add({ELEWISE_ADD, ELEWISE_SUB, ELEWISE_MUL, ELEWISE_DIV, ELEWISE_POW}, 2, kArithmeticDtypes);
    add({ELEWISE_MAX, ELEWISE_MIN, ELEWISE_LESS, ELEWISE_GREATER}, 2, kArithmeticDtypes);
    add({ELEWISE_EQUAL, ELEWISE_AND, ELEWISE_OR}, 2, {kArithmeticDtypes, kBool});
    add({ELEWISE_NOT}, 1, {kArithmeticDtypes, kBool});
    add({ELEWISE_NEG, ELEWISE_ABS}, 1, kArithmeticDtypes);
    add({ELEWISE_EXP, ELEWISE_LOG, ELEWISE_SQRT, ELEWISE_RSQRT, ELEWISE_RECIPROCAL}, 1, kRealDtypes);
    add({ELEWISE_SIN, ELEWISE_COS, ELEWISE_TANH, ELEWISE_ERF}, 1, kRealDtypes);
    add({ELEWISE_WHERE}, 3, kAllDtypes);
    for (const TensorDType dtype : kDtypes) {
        const DtypeSet others = kFloatDtypes.Contains(dtype) ? kAllDtypes : kComputeDtypes;
        functions.push_back(
            {{ELEWISE_CAST, dtype}, 1, InfoOf(dtype).isStorageOnly ? DtypeSet{kFloatDtypes, dtype} : others});
    }
    return functions;
}

void PrintTo(const Function &function, std::ostream *out)
{
    const Elewise &param = function.param;
    *out << StrCat(param.elewiseType, param.elewiseType == ELEWISE_CAST ? StrCat("_", param.outDtype) : "");
}

// Ordinary values for input `index`: few results are NaN, which an unwritten element also is, and few are alike.
HostTensor Operand(Elewise::ElewiseType type, size_t index, TensorDType dtype, const Dims &dims)
{
    const TensorDesc desc = Desc(type == ELEWISE_WHERE && index == 0 ? kBool : dtype, dims);
    switch (type) {
    case ELEWISE_EQUAL:
    case ELEWISE_AND:
    case ELEWISE_OR:
    case ELEWISE_NOT: return WholeNumbers(desc, -1, 1);
    case ELEWISE_DIV: return index == 0 ? Uniform(desc, -99, 99) : Uniform(desc, 1, 9);
    case ELEWISE_POW:
    case ELEWISE_LOG:
    case ELEWISE_SQRT:
    case ELEWISE_RSQRT: return Uniform(desc, 0, 5);
    default: return Uniform(desc, -9, 9);
    }
}

// Input i has the dims `dims[i]`, or the last of them.
Call CallOf(const Function &function, TensorDType dtype, const std::vector<Dims> &dims)
{
    Call call = {function.param};
    for (size_t i = 0; i < function.arity; ++i) {
        call.inputs.push_back(Operand(function.param.elewiseType, i, dtype, dims[std::min(i, dims.size() - 1)]));
    }
    return call;
}

Call Multiply(TensorDType dtype, const Dims &a, const Dims &b) { return CallOf({{ELEWISE_MUL}, 2, {}}, dtype, {a, b}); }

class ElewiseFunction : public testing::TestWithParam<Function> {
protected:
    static std::vector<TensorDType> Dtypes() { return Each(GetParam().dtypes); }
    static Call Ordinary(TensorDType dtype, const std::vector<Dims> &dims) { return CallOf(GetParam(), dtype, dims); }

    // On these values as the last inputs, which may hold zero divisors.
    static AssertionResult HoldsFor(std::vector<HostTensor> values)
    {
        const HostTensor &last = values.back();
        const bool dividesByZero = GetParam().param.elewiseType == ELEWISE_DIV &&
                                   kIndexDtypes.Contains(last.desc.dtype) && std::ranges::count(ValuesOf(last), 0) > 0;
        if (GetParam().arity == 3) {
            values.insert(values.begin(), RandomBits(Desc(kBool, last.desc.dims)));
        }
        const Call call = {GetParam().param, values};
        return dividesByZero ? FindsBadData(call, INVALID_ARGUMENT, "zero") : Passes(call);
    }
};

TEST_P(ElewiseFunction, RepeatsAnyInputsAlongShortAndLongRows)
{
    for (const TensorDType dtype : Dtypes()) {
        for (unsigned repeating = 0; repeating < 1U << GetParam().arity; ++repeating) {
            for (const int64_t columns : {3, 77}) {
                Call call = Ordinary(dtype, {{5, columns + 1}});
                for (size_t i = 0; i < call.inputs.size(); ++i) {
                    call.inputs[i] = View(call.inputs[i], {5, columns}, {columns + 1, (repeating >> i & 1) ^ 1});
                }
                ASSERT_TRUE(Passes(call));
            }
        }
    }
}

TEST_P(ElewiseFunction, WorksInPlaceOnEachInputAsWideAsItsOutput)
{
    for (const TensorDType dtype : Dtypes()) {
        Call call = Ordinary(dtype, {{3, 45}});
        const TensorDType result = call.GetOperation().Explain(call.ToLaunch()).outTensors.at(0).dtype;
        for (size_t i = 0; i < call.inputs.size(); ++i) {
            call.layout.inPlace = {{0, i}};
            const bool isAsWide = ElementSize(call.inputs[i].desc.dtype) == ElementSize(result);
            ASSERT_TRUE(isAsWide ? Passes(call) : IsRefused(call, INVALID_ARGUMENT));
        }
    }
}

TEST_P(ElewiseFunction, HoldsForEveryPairOfSpecialValues)
{
    for (const TensorDType dtype : Dtypes()) {
        const HostTensor row = SpecialValues(dtype);
        const HostTensor column = View(row, {row.Numel(), 1});
        if (GetParam().arity == 1) {
            EXPECT_TRUE(HoldsFor({row}));
            // Each also with no other in its vector, since one odd lane may send them all down a slower path.
            EXPECT_TRUE(HoldsFor({Relaid(View(row, {row.Numel(), 16}, {1, 0}), {})}));
        } else {
            EXPECT_TRUE(HoldsFor({column, row}));
            EXPECT_TRUE(HoldsFor({row, column}));
        }
    }
}

TEST_P(ElewiseFunction, HoldsOverTheWholeRangeOfEachDtype)
{
    for (const TensorDType dtype : Dtypes()) {
        const bool isExhaustive = GetParam().arity == 1 && ElementSize(dtype) == 2;
        std::vector<HostTensor> values = {isExhaustive ? EveryValue(dtype) : RandomBits(Desc(dtype, {5000}))};
        if (GetParam().arity > 1) {
            values.push_back(RandomBits(values[0].desc));
        }
        EXPECT_TRUE(HoldsFor(values));
    }
}

TEST_P(ElewiseFunction, RefusesOtherDtypesAndArities)
{
    for (const TensorDType dtype : kDtypes) {
        if (!GetParam().dtypes.Contains(dtype)) {
            EXPECT_TRUE(
                IsRefused(Ordinary(dtype, {{4}}), UNSUPPORTED,
                          GetParam().param.elewiseType == Elewise::ELEWISE_CAST ? "output 0 is" : ToString(dtype)));
        }
    }
    Call call = Ordinary(kF32, {{4}});
    call.inputs.push_back(call.inputs.back());
    EXPECT_TRUE(IsRefused(call, INVALID_ARGUMENT, "input"));
    call.inputs.resize(GetParam().arity - 1);
    EXPECT_TRUE(IsRefused(call, INVALID_ARGUMENT, "input"));
}

INSTANTIATE_TEST_SUITE_P(Elewise, ElewiseFunction, testing::ValuesIn(Functions()), testing::PrintToStringParamName());

Call Sample() { return CallOf({{ELEWISE_WHERE}, 3, {}}, kF32, {{3, 1, 20}, {3, 4, 20}}); }
MKI_TEST_COMMON_RULES(Elewise, Sample);

TEST(Elewise, ApproximationsHoldAtEveryScale)
{
    for (const auto type : {ELEWISE_EXP, ELEWISE_LOG, ELEWISE_SIN, ELEWISE_COS, ELEWISE_TANH, ELEWISE_ERF}) {
        for (const TensorDType dtype : {kF32, kF64}) {
            for (const double reach : {1e-3, 1.0, 6.0, 25.0, 110.0, 750.0, 3e4, 1e6, 1e10}) {
                EXPECT_TRUE(Passes({Elewise{type}, {Uniform(Desc(dtype, {3000}), -reach, reach)}}));
            }
            EXPECT_TRUE(Passes({Elewise{type}, {Uniform(Desc(dtype, {1000}), 0.999, 1.001)}}));
        }
    }
}

TEST(Elewise, SineAndCosineKeepTheirDigitsNearTheirZeros)
{
    for (const int64_t first : {1, 20'000, 600'000, 1'000'000'000}) {
        std::vector<double> angles(4000);
        for (int64_t i = 0; i < std::ssize(angles); ++i) {
            angles[i] = static_cast<double>((first + i) * std::numbers::pi_v<long double> / 2);
        }
        for (const TensorDType dtype : {kF32, kF64}) {
            EXPECT_TRUE(Passes({Elewise{ELEWISE_SIN}, {Values(dtype, {4000}, angles)}}));
            EXPECT_TRUE(Passes({Elewise{ELEWISE_COS}, {Values(dtype, {4000}, angles)}}));
        }
    }
}

TEST(Elewise, PowersHoldForLargeExponentsAndNegativeBases)
{
    const Elewise power = {ELEWISE_POW};
    for (const TensorDType dtype : Each(kRealDtypes)) {
        const TensorDesc desc = Desc(dtype, {3000});
        EXPECT_TRUE(Passes({power, {Uniform(desc, 0.99, 1.01), Uniform(desc, -60'000, 60'000)}}));
        EXPECT_TRUE(Passes({power, {Uniform(desc, 0, 100), Uniform(desc, -150, 150)}}));
        EXPECT_TRUE(Passes({power, {Uniform(desc, -5, 0), WholeNumbers(desc, -30, 30)}}));
    }
}

TEST(Elewise, IntegersFollowTheDocumentedRules)
{
    const auto ints = [](const std::vector<double> &values) { return Values(kI32, {std::ssize(values)}, values); };
    EXPECT_TRUE(Gives({Elewise{ELEWISE_ADD}, {ints({0x1p31 - 1}), ints({1})}}, {-0x1p31}));
    EXPECT_TRUE(Gives({Elewise{ELEWISE_DIV}, {ints({-7, 7, -0x1p31}), ints({2, -2, -1})}}, {-3, -3, -0x1p31}));
    EXPECT_TRUE(Gives({Elewise{ELEWISE_POW}, {ints({2, 1, -1, 0}), ints({-3})}}, {0, 1, -1, 0}));
    EXPECT_TRUE(Gives({Elewise{ELEWISE_CAST, kI8}, {ints({130})}}, {-126}));
    EXPECT_TRUE(Gives({Elewise{ELEWISE_CAST, kI8}, {Values(kF32, {3}, {130, -1.9, kNaN})}}, {127, -1, 0}));
}

TEST(Elewise, ReportsAZeroDivisorWhereverItIsAndStillDividesTheRest)
{
    for (const int64_t position : {0, 20'000, 39'999}) {
        Call call = CallOf({{ELEWISE_DIV}, 2, {}}, kI32, {{40'000}});
        call.target = TinyCacheTarget();
        Set(call.inputs[1], position, 0);
        EXPECT_TRUE(FindsBadData(call, INVALID_ARGUMENT, "zero"));
        call.layout.inPlace = {{0, 1}};
        EXPECT_TRUE(FindsBadData(call, INVALID_ARGUMENT, "zero"));
    }
}

TEST(Elewise, SeesNoZeroDivisorInAGapOrInItsOwnResult)
{
    const Elewise divide = {ELEWISE_DIV};
    EXPECT_TRUE(Gives({divide, {Int64s({2}, {6, 8}), View(Int64s({3}, {3, 0, 2}), {2}, {2})}}, {2, 4}));
    EXPECT_TRUE(Gives({divide, {Int64s({2}, {1, 8}), Int64s({2}, {3, 2})}, {.inPlace = {{0, 1}}}}, {0, 4}));
    EXPECT_TRUE(Gives({divide, {Int64s({0}, {}), Int64s({1}, {0})}}, {}));
}

TEST(Elewise, BroadcastsRowsOfEveryShortLength)
{
    for (const TensorDType dtype : {kF16, kF32, kF64}) {
        for (int64_t columns = 1; columns <= 34; ++columns) {
            ASSERT_TRUE(Passes(Multiply(dtype, {3, 1, columns}, {3, 19, columns})));
            ASSERT_TRUE(Passes(Multiply(dtype, {3, 19, columns}, {19, columns})));
            ASSERT_TRUE(Passes(Multiply(dtype, {19, 1}, {columns})));
        }
    }
}

// With so many rows, a CPU computes several as one, and then those that are left.
TEST(Elewise, BroadcastsARowOverManyShortOnes)
{
    for (const TensorDType dtype : {kBF16, kF32, kI64}) {
        for (const int64_t columns : {3, 21, 32}) {
            ASSERT_TRUE(Passes(Multiply(dtype, {135, columns}, {columns})));
            ASSERT_TRUE(Passes(Multiply(dtype, {columns}, {64, columns})));
        }
    }
    const HostTensor row = Uniform(Desc(kF64, {13}), -1, 1);
    const HostTensor mask = WholeNumbers(Desc(kBool, {70, 13}), 0, 1);
    EXPECT_TRUE(Passes({Elewise{ELEWISE_WHERE}, {mask, row, Values(kF64, {1}, {5})}}));
    EXPECT_TRUE(Passes({Elewise{ELEWISE_LESS}, {Uniform(Desc(kF64, {70, 13}), -1, 1), row}}));
}

TEST(Elewise, GivesTheSameBitsWithAnyWorkers)
{
    for (const auto type : {ELEWISE_EXP, ELEWISE_LOG, ELEWISE_SIN, ELEWISE_TANH, ELEWISE_ERF, ELEWISE_RSQRT}) {
        const HostTensor x = Uniform(Desc(kF32, {20'011}), -30, 30);
        for (int64_t position = 0; position < x.Numel(); position += 37) {
            Set(x, position, 1e30); // its neighbours must not depend on sharing a vector with it
        }
        EXPECT_TRUE(PassesAlikeWithAnyWorkers({Elewise{type}, {x}}));
    }
    Call call = Multiply(kF16, {7, 1, 1201}, {7, 11, 1201});
    EXPECT_TRUE(PassesAlikeWithAnyWorkers(call));
    EXPECT_TRUE(PassesAlikeWithAnyWorkers(call.Scattered()));
    call.target = TinyCacheTarget();
    EXPECT_TRUE(PassesAlikeWithAnyWorkers(call));
    call.layout.inPlace = {{0, 1}};
    EXPECT_TRUE(PassesAlikeWithAnyWorkers(call));

    Call transposed = Multiply(kF32, {131, 173}, {131, 173});
    transposed.inputs[1] = Relaid(transposed.inputs[1], ColumnMajor({131, 173}));
    EXPECT_TRUE(PassesAlikeWithAnyWorkers(transposed));
    EXPECT_TRUE(PassesAlikeWithAnyWorkers(Multiply(kF32, {301, 1, 5}, {301, 13, 5})));
}

TEST(Elewise, PrefersTheFastKernelWhereItsRowsAreContiguous)
{
    const auto chosenFor = [](const Call &call) {
        return RunGuarded(call.GetOperation(), call.ToLaunch(), call.layout).kernel;
    };
    Call call = Multiply(kF16, {6, 1, 8}, {6, 4, 8});
    EXPECT_EQ(chosenFor(call), "MulF16Kernel");
    call.inputs[1] = Relaid(call.inputs[1], {64, 16, 2});
    EXPECT_EQ(chosenFor(call), "MulF16StridedKernel");
}

TEST(Elewise, AKernelSupportsItsOwnFunctionDtypeAndArityOnly)
{
    const auto supports = [](Elewise::ElewiseType type, const std::vector<TensorDType> &inputs,
                             const std::vector<TensorDType> &outputs) {
        const Call call = {Elewise{type}};
        LaunchParam launch = call.ToLaunch();
        std::ranges::for_each(inputs, [&](TensorDType dtype) { launch.AddInTensor({Desc(dtype, {2, 7})}); });
        std::ranges::for_each(outputs, [&](TensorDType dtype) { launch.AddOutTensor({Desc(dtype, {2, 7})}); });
        return call.GetOperation().GetKernelByName("SubBF16Kernel")->CanSupport(launch);
    };
    EXPECT_TRUE(supports(ELEWISE_SUB, {kBF16, kBF16}, {kBF16}));
    EXPECT_FALSE(supports(ELEWISE_ADD, {kBF16, kBF16}, {kBF16}));
    EXPECT_FALSE(supports(ELEWISE_SUB, {kF16, kF16}, {kF16}));
    EXPECT_FALSE(supports(ELEWISE_SUB, {kBF16, kF32}, {kBF16}));
    EXPECT_FALSE(supports(ELEWISE_SUB, {kBF16, kBF16}, {kF32}));
    EXPECT_FALSE(supports(ELEWISE_SUB, {kBF16}, {kBF16}));
    EXPECT_FALSE(supports(ELEWISE_SUB, {kBF16, kBF16}, {kBF16, kBF16}));
}

TEST(Elewise, DoesNotRoundAFloat32ScalarBeside16Bits)
{
    const HostTensor three = Values(kBF16, {2}, {3});
    const HostTensor nearOne = Values(kF32, {}, {1.003}); // 1 as a bfloat16
    EXPECT_TRUE(Gives({Elewise{ELEWISE_MUL}, {three, nearOne}}, {3.015625, 3.015625}));
    EXPECT_TRUE(Gives({Elewise{ELEWISE_SUB}, {nearOne, Values(kBF16, {1}, {1})}}, {0x1.8Ap-9}));
    EXPECT_TRUE(Gives({Elewise{ELEWISE_MUL}, {Values(kF16, {1}, {0x1p-10}), Values(kF32, {}, {0x1p20})}}, {1024}));
    EXPECT_TRUE(IsRefused({Elewise{ELEWISE_MUL}, {three, Values(kF32, {1}, {1})}}, INVALID_ARGUMENT, "cast one"));
}

TEST(Elewise, RefusesInputsThatDoNotFitTogether)
{
    const HostTensor x = Values(kF32, {2, 3}, {1});
    const HostTensor mask = Values(kBool, {2, 3}, {1});
    EXPECT_TRUE(IsRefused(Multiply(kF32, {2, 3}, {2}), INVALID_ARGUMENT, "[2, 3]"));
    EXPECT_TRUE(IsRefused(Multiply(kF32, {0}, {2}), INVALID_ARGUMENT, "broadcast"));
    EXPECT_TRUE(IsRefused({Elewise{ELEWISE_MUL}, {x, Values(kF16, {2, 3}, {1})}}, INVALID_ARGUMENT, "float16"));
    EXPECT_TRUE(IsRefused({Elewise{ELEWISE_WHERE}, {x, x, x}}, INVALID_ARGUMENT, "bool"));
    EXPECT_TRUE(IsRefused({Elewise{ELEWISE_WHERE}, {mask, x, mask}}, INVALID_ARGUMENT, "float32"));
    constexpr int64_t kHuge = int64_t{1} << 40;
    EXPECT_TRUE(IsRefused({Elewise{ELEWISE_MUL}, {View(x, {kHuge, 1}, {0, 0}), View(x, {kHuge}, {0})}},
                          INVALID_ARGUMENT, "overflows"));
}

TEST(Elewise, RefusesParametersThatNameNoFunction)
{
    const HostTensor x = Values(kF32, {3}, {1});
    EXPECT_TRUE(IsRefused({Elewise{}, {x}}, INVALID_ARGUMENT, "elewiseType"));
    EXPECT_TRUE(IsRefused({Elewise{static_cast<Elewise::ElewiseType>(200)}, {x}}, INVALID_ARGUMENT, "elewiseType"));
    EXPECT_TRUE(IsRefused({Elewise{ELEWISE_CAST}, {x}}, INVALID_ARGUMENT, "outDtype"));
    EXPECT_TRUE(IsRefused({Elewise{ELEWISE_CAST, static_cast<TensorDType>(200)}, {x}}, INVALID_ARGUMENT));
    EXPECT_TRUE(IsRefused({Elewise{ELEWISE_EXP, kF16}, {x}}, INVALID_ARGUMENT, "outDtype"));
}

} // namespace
} // namespace Mki::Test::ElewiseTests
