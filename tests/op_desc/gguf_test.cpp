#include "op_desc/gguf.h"

#include <gmock/gmock.h>
#include <unistd.h>

#include "kernels/shared/quant/packed_weight.h"
#include "op_desc/case.h"

namespace Mki::GgufTests {
namespace {

using testing::HasSubstr;

template <class T> std::string Bytes(T value) { return {reinterpret_cast<const char *>(&value), sizeof(value)}; }
std::string U32(uint32_t value) { return Bytes(value); }
std::string U64(uint64_t value) { return Bytes(value); }
std::string Text(const std::string &text) { return U64(text.size()) + text; }
std::string Listed(const std::string &name, uint64_t columns, uint64_t rows, uint32_t type, uint64_t offset)
{
    return Text(name) + U32(2) + U64(columns) + U64(rows) + U32(type) + U64(offset);
}

// By default it has one row of Q8_0, whose scale is 0.5 and whose codes are all 6.
struct Gguf {
    std::vector<std::string> keys = {};
    std::vector<std::string> tensors = {Listed("w", 32, 1, 8, 0)};
    std::string data = Bytes(fp16_t(0.5F)) + std::string(32, 6);
    uint32_t version = 3;
    size_t alignment = 32;

    std::string Whole() const
    {
        std::string bytes = "GGUF" + U32(version) + U64(tensors.size()) + U64(keys.size());
        for (const auto &entries : {keys, tensors}) {
            for (const std::string &entry : entries) {
                bytes += entry;
            }
        }
        return bytes + std::string((alignment - bytes.size() % alignment) % alignment, 0) + data;
    }
};

class GgufTest : public testing::Test {
protected:
    ~GgufTest() override { std::filesystem::remove(path_); }

    Result<GgufFile> Read(const std::string &bytes) const
    {
        EXPECT_TRUE(WriteFile(path_, bytes).Ok());
        return GgufFile::Read(path_);
    }
    std::string Refusal(const Gguf &file) const { return Read(file.Whole()).GetStatus().Message(); }

    const std::filesystem::path path_ = std::filesystem::path(testing::TempDir()) / StrCat("mki-", getpid(), "-x.gguf");
};

TEST_F(GgufTest, ReadsMetadataAndFindsDataAtItsAlignment)
{
    const Gguf gguf = {.keys = {Text("general.alignment") + U32(4) + U32(256), Text("name") + U32(8) + Text("µ"),
                                Text("half") + U32(6) + Bytes(0.5F),
                                Text("list") + U32(9) + U32(1) + U64(2) + "\x01\xFF"},
                       .version = 2,
                       .alignment = 256};
    const Result<GgufFile> file = Read(gguf.Whole());
    ASSERT_TRUE(file.Ok()) << file.GetStatus().Message();
    EXPECT_EQ(*file->Text("name"), "µ");
    EXPECT_EQ(*file->Number("half", 0, 1), 0.5);
    EXPECT_EQ(ToString(file->metadata.at("list")), "[1, -1]");
    EXPECT_THAT(file->Integer("name", 0, 9).GetStatus().Message(), HasSubstr("name is \"µ\", needs an integer"));
    EXPECT_EQ(file->tensors.at("w")->byteOffset, 256);
    EXPECT_EQ(file->tensors.at("w")->quantised.format, TENSOR_FORMAT_Q8_0);
}

TEST_F(GgufTest, RefusesEveryShorterFile)
{
    const std::string whole = Gguf{.keys = {Text("name") + U32(8) + Text("x")}}.Whole();
    for (size_t size = 0; size < whole.size(); ++size) {
        EXPECT_THAT(Read(whole.substr(0, size)).GetStatus().Message(), HasSubstr("x.gguf")) << size;
    }
}

TEST_F(GgufTest, NamesTheKeyOrTensorThatLies)
{
    const std::string flag = Text("flag") + U32(7);
    EXPECT_THAT(Refusal({.keys = {flag + "\x02"}}), HasSubstr("the key flag: it is 2"));
    EXPECT_THAT(Refusal({.keys = {flag + "\x01", flag + "\x01"}}), HasSubstr("the key flag: it is repeated"));
    EXPECT_THAT(Refusal({.keys = {Text("k") + U32(13)}}), HasSubstr("the key k: it has the type 13"));
    EXPECT_THAT(Refusal({.keys = {Text("k") + U32(8) + U64(UINT64_MAX)}}), HasSubstr("the key k: it needs"));
    EXPECT_THAT(Refusal({.keys = {Text("general.alignment") + U32(4) + U32(24)}}), HasSubstr("needs a power of two"));
    EXPECT_THAT(Refusal({.tensors = {Listed("w", 33, 1, 8, 0)}}), HasSubstr("the tensor w: the rows of [1, 33]"));
    EXPECT_THAT(Refusal({.tensors = {Listed("w", 32, 2, 8, 0)}}), HasSubstr("the tensor w: it has 68 bytes"));
    EXPECT_THAT(Refusal({.tensors = {Listed("w", 1ULL << 62, 8, 0, 0)}}), HasSubstr("the tensor w"));
    EXPECT_THAT(Refusal({.tensors = {Listed("w", 1, 1, 0, 4)}}), HasSubstr("the tensor w: its offset is 4"));
    EXPECT_THAT(Refusal({.tensors = {Listed("a", 1, 1, 0, 0), Listed("b", 1, 1, 0, 0)}}),
                HasSubstr("the tensor b: its offset"));
    EXPECT_THAT(Refusal({.version = 3U << 24}), HasSubstr("big-endian"));
}

TEST_F(GgufTest, RefusesWhatIsPastALimit)
{
    std::string nested = Text("k") + U32(9);
    for (int depth = 0; depth < GgufFile::kMaxNesting; ++depth) {
        nested += U32(9) + U64(1);
    }
    const std::string many =
        Text("k") + U32(9) + U32(0) + U64(GgufFile::kMaxValues) + std::string(GgufFile::kMaxValues, 0);
    for (const std::string &bytes : {Gguf{.keys = {nested}}.Whole(), Gguf{.keys = {many}}.Whole(),
                                     "GGUF" + U32(3) + U64(GgufFile::kMaxTensors + 1)}) {
        EXPECT_EQ(Read(bytes).GetStatus().Code(), ErrorCode::RESOURCE_EXHAUSTED);
    }
}

TEST_F(GgufTest, ATypeThatIsLackedSpoilsOnlyItsTensor)
{
    ASSERT_TRUE(Read(Gguf{.tensors = {Listed("a", 1, 1, 0, 0), Listed("b", 256, 1, 16, 32)}}.Whole()).Ok());
    EXPECT_TRUE(FindInGguf(path_, "a").Ok());
    EXPECT_THAT(FindInGguf(path_, "b").GetStatus().Message(), HasSubstr("the tensor b: it has the type IQ2_XXS"));
}

TEST_F(GgufTest, ACaseNamesAWeightOrItsBytes)
{
    ASSERT_TRUE(Read(Gguf().Whole()).Ok());
    const std::string file = ToString(Json(path_.string()));
    const auto cases = ParseCases(StrCat(R"({"opName": "Linear", "inTensors": [{"dtype": "u8", "file": )", file,
                                         R"(}, {"key": "w", "file": )", file, "}]}"),
                                  "case.json");
    ASSERT_TRUE(cases.Ok()) << cases.GetStatus().Message();
    const auto again = ParseCases(ToString(ToJson(cases->at(0))), "written.json");
    ASSERT_TRUE(again.Ok()) << again.GetStatus().Message();
    EXPECT_EQ(ToString(again->at(0).inTensors[0].CallDesc()), "uint8[1, 34]");
    const Result<OwnedTensor> weight = Materialize(again->at(0).inTensors[1]);
    ASSERT_TRUE(weight.Ok());
    std::vector<float> numbers(32);
    AsdOps::Quant::UnpackWeight(weight->tensor, numbers.data());
    EXPECT_THAT(numbers, testing::Each(3.0F));
}

} // namespace
} // namespace Mki::GgufTests
