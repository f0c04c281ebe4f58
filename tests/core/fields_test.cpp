// Field tables, through the Any that holds a parameter struct.
#include <cmath>

#include "mki/any.h"
#include "tests/core/expect.h"

namespace Mki {
namespace {

enum Edge : uint8_t { EDGE_CLAMP, EDGE_WRAP };
MKI_ENUM(Edge, EDGE_CLAMP, EDGE_WRAP);

struct Everything {
    bool flag = true;
    uint8_t count = 3;
    float gain = 0.5F;
    Scalar value = 0;
    Edge edge = EDGE_CLAMP;
    TensorDType dtype = TENSOR_DTYPE_FLOAT;
    Dims axes = {};
    std::optional<int64_t> limit = {};
};
MKI_FIELDS(Everything, flag, count, gain, value, edge, dtype, axes, limit);

struct Nothing {};
MKI_FIELDS(Nothing);

struct Nest {
    std::array<Dims, 2> strides = {};
    Everything untouched = {};
    Everything part = {};
};
MKI_FIELDS(Nest, strides, untouched, part);

std::string Text(const std::vector<NamedValue> &values)
{
    std::string text;
    for (const NamedValue &named : values) {
        text += StrCat(text.empty() ? "" : " ", named.name, "=", Spell(named.value));
    }
    return text;
}

TEST(Fields, AreListedInOrderWithTheirDefaults)
{
    EXPECT_EQ(Text(Any(kParamTypeOf<Everything>).Values()),
              R"(flag=true count=3 gain=0.5 value=0 edge="EDGE_CLAMP" dtype="float32" axes=[] limit=null)");
    EXPECT_EQ(Text(Any(Nothing()).Values()), "");
}

TEST(Fields, OfNestedStructsAreNamedByTheirPathUnlessTheyKeepTheirDefaults)
{
    std::vector<NamedValue> values;
    ListValues(Nest{.strides = {Dims(), Dims{4, 1}}, .part = {.count = 9}}, "", values);
    EXPECT_TRUE(Text(values).starts_with("strides[1]=[4, 1] part.flag=true part.count=9 ")) << Text(values);
}

TEST(Fields, ReadValuesAsPeopleMeanThem)
{
    Any any = Everything();
    const NamedValue values[] = {{"FLAG", false},  {"count", 4.0},    {"gain", "-Infinity"}, {"value", INT64_MAX},
                                 {"edge", "wrap"}, {"dtype", "Half"}, {"axes", Dims{1, -1}}, {"limit", int64_t{0}}};
    for (const NamedValue &named : values) {
        ASSERT_TRUE(Succeeds(any.SetField(named.name, named.value)));
    }
    EXPECT_TRUE(any == Any(Everything{false, 4, -INFINITY, INT64_MAX, EDGE_WRAP, TENSOR_DTYPE_FLOAT16, {1, -1}, 0}))
        << Text(any.Values());
    ASSERT_TRUE(Succeeds(any.SetField("limit", {})));
    EXPECT_FALSE(any.Get<Everything>().limit.has_value());
}

TEST(Fields, RefuseAnyOtherValueAndKeepTheirOwn)
{
    const std::pair<NamedValue, const char *> refusals[] = {
        {{"flag", int64_t{1}}, "flag is 1, needs true or false"},
        {{"count", 2.5}, "count is 2.5, needs an integer"},
        {{"count", true}, "needs an integer"},
        {{"count", {}}, "count is null"},
        {{"count", int64_t{256}}, "count is 256, outside 0..255"},
        {{"count", int64_t{-1}}, "outside 0..255"},
        {{"limit", 0x1p63}, "limit is 9223372036854775808"},
        {{"limit", std::nan("")}, "needs an integer"},
        {{"gain", "fast"}, R"(gain is "fast", needs a number)"},
        {{"gain", -1e39}, "gain is -1e+39, too large for float32"},
        {{"edge", "warp"}, R"(did you mean "EDGE_WRAP"?)"},
        {{"edge", int64_t{1}}, "needs the name of an enumerator"},
        {{"axes", int64_t{1}}, "needs a list of integers"},
    };
    Any any = Everything();
    for (const auto &[named, message] : refusals) {
        EXPECT_TRUE(IsInvalid(any.SetField(named.name, named.value), message));
    }
    EXPECT_TRUE(Fails(any.SetField("cuont", true), ErrorCode::NOT_FOUND, R"(did you mean "count"?)"));
    EXPECT_TRUE(any == Any(Everything()));
    EXPECT_TRUE(IsInvalid(Any().SetField("count", true), "empty parameter"));
}

TEST(Any, KnowsItsTypeAndOwnsItsCopy)
{
    const Dims spilled(20, 7);
    Any original = Everything{.axes = spilled};
    const Any copy = original;
    original = Nothing();
    EXPECT_EQ(original.GetIf<Everything>(), nullptr);
    EXPECT_NE(original.GetIf<Nothing>(), nullptr);
    EXPECT_EQ(Any().GetIf<Nothing>(), nullptr);
    ASSERT_NE(copy.GetIf<Everything>(), nullptr);
    EXPECT_EQ(copy.Get<Everything>().axes, spilled);
}

TEST(Any, IsEqualAndHashesAlikeOnlyWithTheSameBits)
{
    const Any distinct[] = {
        Any(),
        Nothing(),
        Everything(),
        Everything{.flag = false},
        Everything{.gain = 0.0F},
        Everything{.gain = -0.0F},
        Everything{.gain = NAN},
        Everything{.value = 0.0},
        Everything{.value = -0.0},
        Everything{.value = INT64_MAX},
        Everything{.value = INT64_MAX - 1},
        Everything{.axes = {0}},
        Everything{.axes = {0, 0}},
        Everything{.limit = 0},
    };
    for (const Any &a : distinct) {
        EXPECT_EQ(a.Hash(1), Any(a).Hash(1));
        for (const Any &b : distinct) {
            EXPECT_EQ(Any(a) == b, &a == &b) << Text(a.Values()) << "\n" << Text(b.Values());
        }
    }
}

} // namespace
} // namespace Mki
