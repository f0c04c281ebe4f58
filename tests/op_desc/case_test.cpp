#include "op_desc/case.h"

#include <gmock/gmock.h>

#include <random>

#include "asdops/params/elewise.h"
#include "asdops/params/fill.h"
#include "op_desc/param_json.h"

namespace Mki {
namespace {

using AsdOps::OpParam::Elewise;
using AsdOps::OpParam::Fill;
using testing::HasSubstr;

constexpr std::string_view kPlain = R"({"name": "µ // ,]", "opName": "ElewiseOperation",
"specificParam": {"elewiseType": "ELEWISE_MUL"},
"inTensors": [{"dtype": "float16", "dims": [4], "fill": 2}]})";

constexpr std::string_view kEveryKey = R"({"name": "n", "note": "\"\n", "opName": "Elewise", "formatVersion": 1,
"specificParam": {"elewiseType": "cast", "outDtype": "int8"},
"inTensors": [{"dtype": "int64", "dims": [2], "data": [9007199254740993, -9223372036854775808]}, null,
              {"dtype": "bool", "dims": [3], "fill": false, "set": [[1, true]]},
              {"dtype": "float32", "dims": [2], "strides": [3], "offset": 1, "random": [0.5, 2]}],
"outTensors": [{"dtype": "float64", "dims": [3], "data": ["nan", "-inf", 0.1]}],
"atol": 0.5, "rtol": 0, "seed": -3, "kernel": "K", "require": ["batchInvariant", "strided"],
"inPlace": [[0, 2]], "outStrides": [[2], null], "threads": 3, "minSpeedup": 1.5})";

Case Parse(std::string_view text)
{
    const Result<std::vector<Case>> cases = ParseCases(text);
    EXPECT_TRUE(cases.Ok()) << cases.GetStatus().Message();
    return cases->at(0);
}

std::string ErrorOf(std::string_view text) { return ParseCases(text, "a.json").GetStatus().Message(); }

std::string WithInput(std::string_view tensor) { return StrCat(R"({"opName": "Fill", "inTensors": [)", tensor, "]}"); }

std::string Utf16(std::u16string_view text, bool isBigEndian)
{
    std::string bytes;
    for (const char16_t unit : text) {
        const auto high = static_cast<char>(unit / 256);
        const auto low = static_cast<char>(unit % 256);
        bytes += {isBigEndian ? high : low, isBigEndian ? low : high};
    }
    return bytes;
}

TEST(CaseReader, ReadsEverySpellingAsMeant)
{
    const std::string spellings[] = {
        std::string(kPlain),
        StrCat("\xEF\xBB\xBF", kPlain),
        StrCat("[\r\n", kPlain, ",\r\n]\r\n"),
        StrCat("// it's \"quoted\r/* [, */", kPlain, " // the end"),
        R"({"NAME": "µ // ,]", "opname": "elewise", "SpecificParam": {"ELEWISETYPE": "mul", /* why */ },
            "intensors": [{"DType": "HALF", "dims": [4.0,], "fill": 2,},],})",
        R"({"inTensors": [{"fill": 2, "dims": [4e0], "dtype": "fp16"}], "name": "\u00b5 // ,]",
            "specificParam": {"elewiseType": "Elewise_Mul"}, "opName": "ELEWISEOPERATION"})",
    };
    for (const std::string &text : spellings) {
        SCOPED_TRACE(text);
        const Case read = Parse(text);
        EXPECT_EQ(read.name, "µ // ,]");
        EXPECT_EQ(read.opName, "ElewiseOperation");
        EXPECT_EQ(read.param.Get<Elewise>().elewiseType, Elewise::ELEWISE_MUL);
        ASSERT_EQ(read.inTensors.size(), 1);
        EXPECT_EQ(ToString(read.inTensors[0].desc), "float16[4]");
    }
}

TEST(CaseReader, ReadsUtf16InBothOrdersButOnlyWithAMark)
{
    const std::u16string text = uR"({"name": "µ😀", "opName": "Fill"})";
    for (const bool isBigEndian : {false, true}) {
        EXPECT_THAT(ErrorOf(Utf16(text, isBigEndian)), HasSubstr("if the text is UTF-16, save it as UTF-8"));
        EXPECT_EQ(Parse(Utf16(u"\uFEFF" + text, isBigEndian)).name, "µ😀");
        EXPECT_THAT(ErrorOf(Utf16(u"\uFEFF" + text, isBigEndian) + " "), HasSubstr("odd number of bytes"));
    }
}

TEST(Json, TakesCommentsAndTrailingCommasOnlyInTypedFiles)
{
    for (const std::string &text : {std::string("[1] // one"), std::string("[1,]"), Utf16(u"\uFEFF[1]", false)}) {
        EXPECT_FALSE(JsonDocument::Parse(text, "strict").Ok()) << text;
        EXPECT_EQ(ToString(JsonDocument::ParseTyped(text, "typed")->Root()), "[1]");
    }
}

TEST(CaseReader, GivesTheFileLineColumnPathAndNearestName)
{
    EXPECT_EQ(ErrorOf("[{\"opName\": \"Fill\", // µ\r\n\"name\": \"µ\", \"inTensors\": [{\"dim\": []}]}]"),
              R"(a.json:2:29: [0].inTensors[0]: unknown key "dim"; did you mean "dims"?)");
}

TEST(CaseReader, NamesTheCauseOfEachMistakeInACase)
{
    const std::pair<const char *, const char *> mistakes[] = {
        {" // nothing", "it is empty"},
        {"[,]", "invalid JSON"},
        {R"({"opName": "Fill"} {})", "invalid JSON"},
        {R"({"opName": "Fill"} /* open)", "invalid JSON"},
        {"[3]", "it is 3, needs an object"},
        {"{}", R"("opName" is missing)"},
        {R"({"opName": "Gahter"})", R"(did you mean "GatherOperation"?)"},
        {R"({"opName": "Fill", "opName": "Fill"})", R"("opName" is repeated)"},
        {R"({"opName": "Fill", "OPNAME": "Fill"})", R"("opName" is repeated)"},
        {R"({"opName": "Fill", "inTensor": []})", R"(did you mean "inTensors"?)"},
        {R"({"opName": "Gather", "specificParam": {"axes": 1}})", R"(did you mean "axis"?)"},
        {R"({"opName": "Gather", "specificParam": {"axis": 1.5}})", "axis is 1.5, needs an integer"},
        {R"({"opName": "Gather", "specificParam": {"axis": "1"}})", "needs an integer"},
        {R"({"opName": "Multinomial", "specificParam": {"numSamples": -1}})", "outside 0..4294967295"},
        {R"({"opName": "Elewise", "specificParam": {"elewiseType": "mull"}})", R"(did you mean "ELEWISE_MUL"?)"},
        {R"({"opName": "Fill", "specificParam": {"value": NaN}})", R"(write "nan" with the quotes)"},
        {R"({"opName": "Fill", "expectError": "OK"})", R"(unknown name "OK")"},
        {R"({"opName": "Fill", "atol": -1})", "not negative"},
        {R"({"opName": "Fill", "threads": 0})", "outside 1..4096"},
        {R"({"opName": "Fill", "require": ["batchInvarient"]})", R"(did you mean "batchInvariant"?)"},
        {R"({"opName": "Fill", "outTensors": []})", "it is empty"},
        {R"({"opName": "Fill", "outTensors": [{"dtype": "f32", "dims": [1]}]})", "an expected output needs"},
        {R"({"opName": "Fill", "formatVersion": 2, "later": 1})", "version 2 is newer"},
        {R"({"opName": "Fill", "tile": 4})", "tile"},
        {R"({"opName": "Fill", "atol": 1e999})", "1e999"},
        {"{\"opName\": \"Fill\", \"name\": \"caf\xE9\"}", "not UTF-8"},
    };
    for (const auto &[text, cause] : mistakes) {
        EXPECT_THAT(ErrorOf(text), testing::AllOf(testing::StartsWith("a.json:1:"), HasSubstr(cause))) << text;
    }
}

TEST(CaseReader, NamesTheCauseOfEachMistakeInATensor)
{
    const std::pair<const char *, const char *> mistakes[] = {
        {R"({"dims": [1]})", R"("dtype" is missing)"},
        {R"({"dtype": "flaot16", "dims": [1]})", R"(did you mean "float16"?)"},
        {R"({"dtype": "f32", "dims": 3})", "it is 3, needs a list"},
        {R"({"dtype": "i32", "dims": [1]})", R"(needs "data", "fill", "random" or "file")"},
        {R"({"dtype": "f32", "dims": [3], "data": [1, 2]})", "has 2 elements, but float32[3] needs 3"},
        {R"({"dtype": "f32", "dims": [2, 3], "data": [[1, 2], [3, 4], [5, 6]]})", "needs a list of 2 for axis 0"},
        {R"({"dtype": "f32", "dims": [2], "strides": [2], "data": [1, 2]})", "needs 3"},
        {R"({"dtype": "f32", "dims": [1], "data": [null]})", "data[0]: it is null"},
        {R"({"dtype": "i32", "dims": [1], "data": [1.5]})", "int32 cannot hold 1.5"},
        {R"({"dtype": "u8", "dims": [1], "data": [256]})", "256"},
        {R"({"dtype": "f16", "dims": [1], "data": [1e5]})", "float16"},
        {R"({"dtype": "bool", "dims": [1], "data": [2]})", "bool cannot hold 2"},
        {R"({"dtype": "i64", "dims": [1], "data": [9007199254740993.0]})", "may have lost digits"},
        {R"({"dtype": "i64", "dims": [1], "data": [9223372036854775808]})", "int64"},
        {R"({"dtype": "i64", "dims": [1], "data": [-9223372036854775809]})", "int64"},
        {R"({"dtype": "f32", "dims": [1], "data": [1], "fill": 1})", "one source"},
        {R"({"dtype": "f32", "dims": [2], "set": [[0, 1]]})", R"(needs "fill" or "random" beside it)"},
        {R"({"dtype": "f32", "dims": [2], "fill": 0, "set": [[2, 1]]})", "the index 2, but there are 2"},
        {R"({"dtype": "f32", "dims": [2], "random": [1, 0]})", "the low one first"},
        {R"({"dtype": "f32", "dims": [2], "random": [0, "inf"]})", "finite bounds"},
        {R"({"file": "absent.npy"})", "absent.npy: cannot read it"},
        {R"({"file": "x.pt"})", "must end in .npy, .safetensors, .gguf or .bin"},
        {R"({"dtype": "f32", "dims": [2, 2], "groupSize": 32})", R"(needs "pack" or "format" beside it)"},
    };
    for (const auto &[tensor, cause] : mistakes) {
        EXPECT_THAT(ErrorOf(WithInput(tensor)), testing::AllOf(HasSubstr("inTensors[0]"), HasSubstr(cause))) << tensor;
    }
}

TEST(CaseReader, NeedsNoElementsForPlanning)
{
    EXPECT_TRUE(ParseCases(WithInput(R"({"dtype": "i32", "dims": [1]})"), "a.json", CaseUse::PLAN).Ok());
}

TEST(CaseReader, RefusesInputPastItsLimits)
{
    std::string manyInputs = "null";
    for (int i = 0; i < 4096; ++i) {
        manyInputs += ",null";
    }
    std::string manyCases = "[";
    for (int i = 0; i <= 100'000; ++i) {
        manyCases += "{},";
    }
    for (const std::string &text :
         {manyCases + "]", std::string(100'000, '['), std::string(kMaxJsonBytes + 1, ' '), WithInput(manyInputs)}) {
        EXPECT_EQ(ParseCases(text).GetStatus().Code(), ErrorCode::RESOURCE_EXHAUSTED);
    }
}

TEST(CaseReader, ReadsOrRefusesDamagedTextWithItsPlace)
{
    constexpr std::string_view kLetters = "[]{}\",:/*\\-.e09 \xFF";
    std::mt19937 generator(1); // NOLINT(bugprone-random-generator-seed)
    for (int trial = 0; trial < 1000; ++trial) {
        std::string text(kEveryKey);
        const size_t at = generator() % text.size();
        const size_t removed = generator() % 3;
        text.replace(at, removed, 1, kLetters[generator() % kLetters.size()]);
        const Result<std::vector<Case>> cases = ParseCases(text, "a.json");
        ASSERT_TRUE(cases.Ok() || cases.GetStatus().Message().starts_with("a.json:")) << text;
    }
}

void ExpectEveryKey(const Case &read)
{
    EXPECT_EQ(read.note, "\"\n");
    EXPECT_EQ(read.param, Any(Elewise{Elewise::ELEWISE_CAST, TENSOR_DTYPE_INT8}));
    ASSERT_EQ(read.inTensors.size(), 4);
    EXPECT_EQ(ToString(std::get<DataSource>(read.inTensors[0].source).values.at(0)), "9007199254740993");
    EXPECT_FALSE(read.inTensors[1].desc.IsPresent());
    EXPECT_EQ(std::get<FillSource>(read.inTensors[2].source).set.at(0).first, 1);
    EXPECT_EQ(read.inTensors[3].desc.strides, Dims{3});
    EXPECT_EQ(read.inTensors[3].offset, 1);
    EXPECT_EQ(ToString(std::get<RandomSource>(read.inTensors[3].source).low), "0.5");
    EXPECT_EQ(ToString(std::get<DataSource>(read.outTensors.at(0).source).values.at(1)), "-inf");
    EXPECT_EQ(read.atol, 0.5);
    EXPECT_EQ(read.rtol, 0);
    EXPECT_EQ(read.seed, -3);
    EXPECT_EQ(read.kernel, "K");
    EXPECT_EQ(read.require, Promises({Promise::BATCH_INVARIANT, Promise::STRIDED}));
    EXPECT_THAT(read.inPlace, testing::ElementsAre(testing::Pair(0, 2)));
    EXPECT_EQ(read.outStrides, (std::vector<Dims>{{2}, {}}));
    EXPECT_EQ(read.threads, 3);
    EXPECT_EQ(read.minSpeedup, 1.5);
}

TEST(CaseWriter, WritesWhatReadsBackTheSame)
{
    const Case read = Parse(kEveryKey);
    ExpectEveryKey(read);
    ExpectEveryKey(Parse(ToString(ToJson(read))));
}

TEST(ParamJson, KeepsScalarsExact)
{
    for (const Scalar value : {Scalar(int64_t{9007199254740993}), Scalar(0.1), Scalar(-0.0), Scalar(-HUGE_VAL)}) {
        const Any param = Fill{value, {2, 0}, TENSOR_DTYPE_INT64};
        EXPECT_EQ(*ParseParam(kParamTypeOf<Fill>, ToString(ToJson(param))), param) << ToString(value);
    }
}

} // namespace
} // namespace Mki
