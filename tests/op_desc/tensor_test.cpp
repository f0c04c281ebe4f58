// Files that NumPy and safetensors really wrote are read in tests/command.
#include <gmock/gmock.h>
#include <unistd.h>

#include <fstream>
#include <set>
#include <thread>

#include "op_desc/case.h"
#include "op_desc/files.h"
#include "op_desc/io/file_stamp.h"
#include "op_desc/tensor_file.h"

namespace Mki {
namespace {

namespace Fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;

// The storage of the last of `tensors`, from its first element on.
template <class T> std::vector<T> ElementsOf(std::string_view tensors, int seed = 0)
{
    const auto cases = ParseCases(StrCat(R"({"opName": "Fill", "seed": )", seed, R"(, "inTensors": [)", tensors, "]}"));
    EXPECT_TRUE(cases.Ok()) << cases.GetStatus().Message();
    const std::vector<OwnedTensor> inputs = *MaterializeInputs(cases->at(0));
    const Tensor &tensor = inputs.back().tensor;
    const auto *first = static_cast<const T *>(tensor.data);
    return {first, first + (tensor.dataSize / sizeof(T))};
}

TEST(TensorSource, DataIsFlatOrNestedAndExact)
{
    EXPECT_THAT(ElementsOf<int64_t>(R"({"dtype": "i64", "dims": [2, 1], "data": [[9223372036854775807], [-4.0]]})"),
                ElementsAre(INT64_MAX, -4));
    EXPECT_THAT(ElementsOf<uint16_t>(R"({"dtype": "f16", "dims": [2, 2], "data": [1, "-inf", -0, 65504]})"),
                ElementsAre(0x3C00, 0xFC00, 0x8000, 0x7BFF));
    EXPECT_THAT(ElementsOf<uint8_t>(R"({"dtype": "bool", "dims": [3], "data": [true, 0, 1]})"), ElementsAre(1, 0, 1));
}

TEST(TensorSource, FillReachesTheLastElementOfAViewAndSetCountsInItsStorage)
{
    EXPECT_THAT(ElementsOf<int32_t>(
                    R"({"dtype": "i32", "dims": [2], "strides": [3], "offset": 2, "fill": 7, "set": [[3, 1]]})"),
                ElementsAre(7, 1, 7, 7));
}

TEST(TensorSource, RandomIntegersIncludeBothEnds)
{
    const auto elements = ElementsOf<int16_t>(R"({"dtype": "i16", "dims": [500], "random": [-1, 2]})");
    EXPECT_THAT(std::set(elements.begin(), elements.end()), ElementsAre(-1, 0, 1, 2));
}

TEST(TensorSource, FloatsWithoutASourceAreUniformFromMinusOneToOne)
{
    constexpr double kCount = 200'000; // enough for several threads
    double sum = 0;
    double squares = 0;
    for (const float element : ElementsOf<float>(R"({"dtype": "f32", "dims": [200000]})")) {
        ASSERT_LE(std::abs(element), 1);
        sum += element;
        squares += element * element;
    }
    EXPECT_NEAR(sum / kCount, 0, 0.01);
    EXPECT_NEAR(squares / kCount, 1.0 / 3, 0.01);
}

TEST(TensorSource, RandomElementsDependOnTheSeedAndTheInput)
{
    const std::string tensor = R"({"dtype": "f32", "dims": [8]})";
    EXPECT_EQ(ElementsOf<float>(tensor, 1), ElementsOf<float>(tensor, 1));
    EXPECT_NE(ElementsOf<float>(tensor, 1), ElementsOf<float>(tensor, 2));
    EXPECT_NE(ElementsOf<float>(tensor), ElementsOf<float>("null, " + tensor));
}

class TensorFile : public testing::Test {
protected:
    ~TensorFile() override { Fs::remove_all(folder_); }

    Fs::path Write(const char *name, std::string_view bytes) const
    {
        EXPECT_TRUE(WriteFile(folder_ / name, bytes).Ok());
        return folder_ / name;
    }

    std::string ErrorOf(const char *name, std::string_view bytes) const
    {
        return FindInFile(Write(name, bytes), "", TENSOR_DTYPE_INT32).GetStatus().Message();
    }

    const Fs::path folder_ = Fs::path(testing::TempDir()) / StrCat("mki-tensor-file-", getpid());
};

std::string WithLength(std::string_view header, size_t lengthBytes)
{
    const uint64_t length = header.size();
    return StrCat(std::string_view(reinterpret_cast<const char *>(&length), lengthBytes), header);
}

std::string Npy(std::string_view descr, std::string_view shape, std::string_view data)
{
    const std::string dict = StrCat("{'descr': '", descr, "', 'fortran_order': False, 'shape': ", shape, ", }\n");
    return StrCat(std::string_view("\x93NUMPY\1\0", 8), WithLength(dict, 2), data);
}

std::string Safetensors(std::string_view shape, std::string_view offsets, std::string_view data)
{
    const std::string header =
        StrCat(R"({"x": {"dtype": "U8", "shape": )", shape, R"(, "data_offsets": )", offsets, "}}");
    return StrCat(WithLength(header, 8), data);
}

TEST_F(TensorFile, EveryTruncationIsRefused)
{
    for (const auto &[name, bytes] :
         {std::pair("x.npy", Npy("|u1", "(3,)", "abc")), {"x.safetensors", Safetensors("[3]", "[0, 3]", "abc")}}) {
        ASSERT_EQ(ErrorOf(name, bytes), "");
        for (size_t length = 0; length < bytes.size(); ++length) {
            EXPECT_THAT(ErrorOf(name, bytes.substr(0, length)), HasSubstr(name)) << length;
        }
    }
}

TEST_F(TensorFile, AHeaderThatDisagreesWithTheDataIsRefused)
{
    EXPECT_THAT(ErrorOf("x.npy", Npy("|u1", "(2,)", "abc")), HasSubstr("3 bytes of data"));
    EXPECT_THAT(ErrorOf("x.npy", Npy("<c8", "()", "abcdefgh")), HasSubstr("convert it with astype"));
    EXPECT_THAT(ErrorOf("x.npy", Npy("|u1", "(4294967296, 4294967296)", "")), HasSubstr("shape"));
    EXPECT_THAT(ErrorOf("x.npy", "version https://git-lfs"), HasSubstr("no NumPy file"));
    EXPECT_THAT(ErrorOf("x.safetensors", Safetensors("[2]", "[0, 3]", "abc")), HasSubstr("are not the 2"));
    EXPECT_THAT(ErrorOf("x.safetensors", Safetensors("[-3]", "[0, 3]", "abc")), HasSubstr("shape"));
    EXPECT_THAT(ErrorOf("x.safetensors", Safetensors("[3]", "[3, 0]", "abc")), HasSubstr("data_offsets[1]"));
    EXPECT_THAT(ErrorOf("x.bin", "abcde"), HasSubstr("no whole number of int32"));
}

TEST_F(TensorFile, AnNpyHeaderMayBeSpeltInAnyWayThatItsFormatAllows)
{
    const std::pair<const char *, const char *> headers[] = {
        {"{'descr': '<i2', 'fortran_order': False, 'shape': (2L, 1L), }", "int16[2, 1]"},
        {R"({"shape":(4,),"fortran_order":False,"descr":"B"})", "uint8[4]"},
        {"{'descr': 'float32', 'fortran_order': False, 'shape': ()}   \n", "float32[]"},
        {"{'descr': '=e', 'fortran_order': False, 'shape': (2,)}", "float16[2]"},
    };
    for (const auto &[dict, expected] : headers) {
        const std::string bytes = StrCat(std::string_view("\x93NUMPY\1\0", 8), WithLength(dict, 2), "abcd");
        const Result<StoredTensor> stored = FindInNpy(Write("x.npy", bytes));
        ASSERT_TRUE(stored.Ok()) << stored.GetStatus().Message();
        EXPECT_EQ(ToString(stored->desc), expected);
    }
    EXPECT_THAT(ErrorOf("x.npy", Npy("F", "()", "abcd")), HasSubstr("convert it with astype")); // complex, unlike f
    EXPECT_THAT(ErrorOf("x.npy", Npy("|u1", "(), 'strides': ()", "a")), HasSubstr(R"(unknown key "strides")"));
    EXPECT_THAT(ErrorOf("x.npy", Npy("|u1", "()", "a").replace(7, 1, "\1")), HasSubstr("version is 1.1"));
}

std::string TwoTensors(std::string_view secondDtype, std::string_view secondOffsets, std::string_view data)
{
    const std::string header =
        StrCat(R"({"y": {"dtype": ")", secondDtype, R"(", "shape": [2], "data_offsets": )", secondOffsets,
               R"(}, "x": {"dtype": "U8", "shape": [2], "data_offsets": [0, 2]}})");
    return StrCat(WithLength(header, 8), data);
}

TEST_F(TensorFile, SafetensorsMustCoverTheirDataExactly)
{
    EXPECT_THAT(ErrorOf("x.safetensors", TwoTensors("U8", "[1, 3]", "abc")), HasSubstr("begins at byte 1"));
    EXPECT_THAT(ErrorOf("x.safetensors", TwoTensors("U8", "[3, 5]", "abcde")), HasSubstr("begins at byte 3"));
    EXPECT_THAT(ErrorOf("x.safetensors", TwoTensors("U8", "[2, 4]", "abcde")), HasSubstr("the file has 5 bytes"));
}

TEST_F(TensorFile, ATensorOfAnUnknownDtypeSpoilsNoOther)
{
    const Fs::path path = Write("x.safetensors", TwoTensors("F8_E8M0", "[2, 4]", "abcd"));
    EXPECT_TRUE(FindInSafetensors(path, "x").Ok());
    EXPECT_THAT(FindInSafetensors(path, "y").GetStatus().Message(), HasSubstr("F8_E8M0"));
}

TEST_F(TensorFile, ARememberedHeaderGivesWayToAChangeOfTheSameSize)
{
    const Fs::path path = Write("x.safetensors", TwoTensors("U8", "[2, 4]", "abcd"));
    while (!Detail::FileStamp::Of(path)) { // only then is it remembered
        std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    EXPECT_EQ(FindInSafetensors(path, "y")->desc.dtype, TENSOR_DTYPE_UINT8);
    std::ofstream(path) << TwoTensors("I8", "[2, 4]", "abcd");
    EXPECT_EQ(FindInSafetensors(path, "y")->desc.dtype, TENSOR_DTYPE_INT8);
}

TEST_F(TensorFile, HeadersPastTheirLimitsAreRefused)
{
    const std::string longDict = StrCat(std::string_view("\x93NUMPY\2\0", 8), WithLength(std::string(65537, ' '), 4));
    EXPECT_THAT(ErrorOf("x.npy", longDict), HasSubstr("limit of 65536 bytes"));
    EXPECT_THAT(ErrorOf("x.npy", Npy("|u1", "(1, 1, 1, 1, 1, 1, 1, 1, 1)", "a")), HasSubstr("limit of 8"));
    EXPECT_THAT(ErrorOf("x.safetensors", WithLength(std::string(kMaxJsonBytes + 1, ' '), 8)), HasSubstr("limit"));
}

TEST_F(TensorFile, ABoolIsZeroOrOne)
{
    std::byte elements[2];
    EXPECT_THAT(ReadElements(*FindInBin(Write("x.bin", "\1\2"), TENSOR_DTYPE_BOOL), elements).Message(),
                HasSubstr("element 1 is 2"));
}

TEST_F(TensorFile, AViewIsSavedRowMajor)
{
    const std::vector<int32_t> storage = {0, 1, 2, 3, 4, 5};
    const NamedTensor tensors[] = {{"plain", ViewOf(storage, {6})}, {"view", ViewOf(storage, {2, 3}, {1, 2})}};
    const Fs::path path = folder_ / "new" / "x.safetensors";
    ASSERT_TRUE(WriteSafetensors(path, tensors).Ok());
    std::vector<int32_t> read(6);
    ASSERT_TRUE(ReadElements(*FindInSafetensors(path, "view"), reinterpret_cast<std::byte *>(read.data())).Ok());
    EXPECT_THAT(read, ElementsAre(0, 2, 4, 1, 3, 5));
    EXPECT_THAT(FindInSafetensors(path, "veiw").GetStatus().Message(), HasSubstr(R"(did you mean "view"?)"));
    EXPECT_THAT(FindInSafetensors(path, "").GetStatus().Message(), HasSubstr("give a key"));
}

TEST_F(TensorFile, AFailedWriteLeavesWhatWasThere)
{
    const Fs::path kept = Write("taken/kept", "old");
    EXPECT_FALSE(WriteFile(folder_ / "taken", "new").Ok());
    EXPECT_EQ(*ReadFile(kept, 3), "old");
    EXPECT_EQ(std::distance(Fs::directory_iterator(folder_), {}), 1);
}

} // namespace
} // namespace Mki
