#include <gmock/gmock.h>

#include "asdops/context.h"
#include "asdops/params/params.h"
#include "op_desc/case.h"
#include "tests/core/expect.h"
#include "tests/tuning/own_folder.h"

namespace Mki {
namespace {

using AsdOps::OpParam::Elewise;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr Elewise kMultiply = {Elewise::ELEWISE_MUL};

// Runs tasks in order, and notes for each element of `output` which of them wrote it.
class Witness : public Executor {
public:
    explicit Witness(const std::vector<float> &output) : output_(output), writers_(output.size(), '.') {}

    void ParallelFor(int64_t tasks, TaskFunction run) override
    {
        for (int64_t task = 0; task < tasks; ++task) {
            run(task);
            for (size_t i = 0; i < output_.size(); ++i) {
                writers_[i] = writers_[i] == '.' && output_[i] != 0 ? static_cast<char>('0' + task) : writers_[i];
            }
        }
    }

    const std::string &Writers() const { return writers_; }

private:
    const std::vector<float> &output_;
    std::string writers_;
};

// Who writes each element of a [3, 5] output, which must count from 1 with any tile.
std::string WritersOf(std::string_view opName, const Any &param, const std::vector<Tensor> &inputs, const Dims &tile)
{
    std::vector<float> y(15);
    Witness witness(y);
    LaunchParam launch;
    launch.SetTarget(Target::Cpu(4));
    launch.SetParam(param);
    launch.SetTile(tile);
    launch.GetInTensors().assign(inputs.begin(), inputs.end());
    launch.AddOutTensor(ViewOf(y, {3, 5}));
    EXPECT_TRUE(Succeeds(Context({.executor = &witness}).Run(opName, launch)));
    EXPECT_THAT(y, ElementsAre(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15));
    return witness.Writers();
}

TEST(Tiles, TwoShapesSplitTheWorkDifferentlyAndGiveTheSameResult)
{
    const std::vector<float> x = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    const std::vector<float> one = {1};
    const std::vector<int32_t> rows = {0, 1, 2};
    const std::tuple<const char *, Any, std::vector<Tensor>> calls[] = {
        {"Elewise", kMultiply, {ViewOf(x, {3, 5}), ViewOf(one, {1})}},
        {"Gather", AsdOps::OpParam::Gather(), {ViewOf(x, {3, 5}), ViewOf(rows, {3})}},
        {"Copy", AsdOps::OpParam::Copy(), {ViewOf(x, {3, 5})}},
        {"Reduce",
         AsdOps::OpParam::Reduce{.reduceType = AsdOps::OpParam::Reduce::REDUCE_SUM, .axes = {2}},
         {ViewOf(x, {3, 5, 1})}},
    };
    for (const auto &[opName, param, inputs] : calls) {
        EXPECT_EQ(WritersOf(opName, param, inputs, {2, 3}), "000110001122233") << opName;
        EXPECT_EQ(WritersOf(opName, param, inputs, {100, 2}), "001120011200112") << opName;
        EXPECT_EQ(WritersOf(opName, param, inputs, {1, 5}), "000001111122222") << opName;
    }
}

LaunchParam CallOf(const std::string &text)
{
    return *DescribeCall((*ParseCases(text, "text", CaseUse::PLAN))[0], Target::Cpu(2));
}

LaunchParam Product(int64_t left, int64_t right, const std::string &more = "")
{
    return CallOf(StrCat(R"({"opName": "Elewise", "specificParam": {"elewiseType": "mul"}, )", more,
                         R"("inTensors": [{"dtype": "f32", "dims": [)", left, R"(, 64]}, {"dtype": "f32", "dims": [)",
                         right, ", 64]}]}"));
}

Explanation Explain(const LaunchParam &launch, std::string_view opName = "Elewise")
{
    return AutoGen::GetOpByName(opName)->Explain(launch);
}

class Tunings : public OwnFolder {
protected:
    // The first machine of the version-1 file, as if it were this one.
    Status LoadVersion1()
    {
        MKI_ASSIGN_OR_RETURN(Tuning tuning, ReadTuning(VERSION_1_FILE));
        tuning[0].hardware = Hardware::Of(Target::Cpu());
        tuning.pop_back();
        MKI_RETURN_IF_ERROR(WriteTuning(file_, tuning));
        return LoadTuning(file_);
    }

    std::filesystem::path file_ = folder_ / "tuning.json";
};

TEST_F(Tunings, AVersion1FileIsReadAndWrittenWithoutLoss)
{
    const Result<Tuning> tuning = ReadTuning(VERSION_1_FILE);
    ASSERT_TRUE(Succeeds(tuning.GetStatus()));
    EXPECT_EQ(ToString(tuning->at(0).hardware), "Some Processor with avx2");
    EXPECT_EQ(tuning->at(1).hardware, Hardware::Of(*Target::Named("h100")));
    EXPECT_THAT(tuning->at(1).records.at(0).calls.inTensors,
                ElementsAre(TensorDesc(), TensorDesc{TENSOR_DTYPE_BF16, TENSOR_FORMAT_PACKED_INT4, {64, 64}, {}, 32}));

    ASSERT_TRUE(Succeeds(WriteTuning(file_, *tuning)));
    const Result<Tuning> again = ReadTuning(file_);
    ASSERT_TRUE(Succeeds(again.GetStatus()));
    EXPECT_EQ(again->at(0).records.at(0).calls, tuning->at(0).records.at(0).calls);
    EXPECT_EQ(again->at(1).records.at(0).calls, tuning->at(1).records.at(0).calls);
    EXPECT_THAT(ToString(again->at(0).records.at(0).measured), HasSubstr("defaultKernel"));
}

TEST_F(Tunings, ARecordDecidesTheKernelAndTileOverItsRangeOfTokens)
{
    ASSERT_TRUE(Succeeds(LoadVersion1()));
    const auto decision = [](const LaunchParam &launch) {
        const Explanation explanation = Explain(launch);
        return StrCat(explanation.decidedBy, " ", explanation.chosen->name, explanation.tile);
    };
    EXPECT_EQ(decision(Product(5, 5)), "tuning MulF32StridedKernel[2, 32]");
    EXPECT_EQ(decision(Product(8, 8)), "tuning MulF32StridedKernel[2, 32]");
    for (const LaunchParam &other : {Product(4, 4), Product(9, 9), Product(5, 1), Product(5, 5, R"("threads": 3, )"),
                                     Product(5, 5, R"("outStrides": [[70, 1]], )")}) {
        EXPECT_EQ(decision(other), "order MulF32Kernel[]");
    }
    EXPECT_EQ(decision(Product(5, 5, R"("kernel": "MulF32StridedKernel", )")), "pin MulF32StridedKernel[]");
    EXPECT_EQ(decision(Product(5, 5, R"("tile": [1, 1], )")), "order MulF32Kernel[1, 1]");

    const std::unique_ptr<Kernel> kernel = AutoGen::GetOpByName("Elewise")->GetBestKernel(Product(6, 6));
    ASSERT_TRUE(Succeeds(kernel->Init(Product(6, 6))));
    EXPECT_EQ(kernel->GetKernelInfo().GetTile(), Dims({2, 32}));
}

TEST_F(Tunings, ARecordNeverOverridesARequiredPromise)
{
    ASSERT_TRUE(Succeeds(LoadVersion1()));
    for (const char *promise : {"batchInvariant", "repeatable"}) {
        const Explanation explanation = Explain(Product(5, 5, StrCat(R"("require": [")", promise, R"("], )")));
        EXPECT_EQ(explanation.chosen->name, "MulF32Kernel");
        EXPECT_THAT(explanation.tuningNote, HasSubstr("required promise"));
    }
    LaunchParam gather = CallOf(R"({"opName": "Gather", "outStrides": [[10, 1]], "inTensors": [
        {"dtype": "f16", "dims": [1000, 8], "strides": [16, 1]}, {"dtype": "int32", "dims": [4]}]})");
    gather.SetRequired(Promise::BATCH_INVARIANT);
    EXPECT_EQ(Explain(gather, "Gather").tile, Dims({1, 8})) << "a tile changes no bits";
    gather.SetRequired(Promise::STRIDED);
    EXPECT_EQ(Explain(gather, "Gather").chosen->name, "GatherStridedKernel");
    EXPECT_THAT(Explain(gather, "Gather").tuningNote, HasSubstr("does not promise strided"));
}

TEST_F(Tunings, AContextPlansAgainOnceRecordsAreLoadedOrCleared)
{
    const std::vector<float> x(size_t{5} * 64, 3);
    std::vector<float> y(x.size());
    Context context({.target = Target::Cpu(2)});
    const auto missesAfterCall = [&] {
        EXPECT_TRUE(Succeeds(
            context.Run("Elewise", kMultiply, {ViewOf(x, {5, 64}), ViewOf(x, {5, 64})}, {ViewOf(y, {5, 64})})));
        EXPECT_THAT(std::exchange(y, std::vector<float>(x.size())), testing::Each(9));
        return context.GetPlanCacheStats().misses;
    };
    EXPECT_EQ(missesAfterCall(), 1);
    ASSERT_TRUE(Succeeds(LoadVersion1()));
    EXPECT_EQ(missesAfterCall(), 2);
    EXPECT_TRUE(Fails(LoadTuning(folder_ / "absent.json"), ErrorCode::NOT_FOUND, "absent.json"));
    EXPECT_EQ(missesAfterCall(), 2);
    ClearTuning();
    EXPECT_EQ(missesAfterCall(), 3);
}

TEST(CallPatterns, TokensAreFoundInTheActivationsAndNotInAWeightOfTheSameSize)
{
    const auto patternOf = [](const char *opName, const char *left, const char *right) {
        const CallPattern pattern = CallPattern::Around(
            *AutoGen::GetOpByName(opName),
            CallOf(StrCat(R"({"opName": ")", opName, R"(", "inTensors": [{"dtype": "f32", "dims": )", left, "}, ",
                          right, "]}")));
        return StrCat(pattern.inTensors[0].dims, pattern.inTensors[1].dims, pattern.leastTokens, "..",
                      pattern.mostTokens);
    };
    static_assert(CallPattern::kTokens == -1);
    EXPECT_EQ(patternOf("MatMul", "[24, 24]", R"({"dtype": "f32", "dims": [24, 24]})"), "[-1, 24][24, 24]17..32");
    EXPECT_EQ(patternOf("MatMul", "[1, 32, 8]", R"({"dtype": "f32", "dims": [8, 4]})"), "[1, -1, 8][8, 4]17..32");
    EXPECT_EQ(patternOf("MatMul", "[1, 8]", R"({"dtype": "f32", "dims": [8, 4]})"), "[1, 8][8, 4]0..0");
    EXPECT_EQ(patternOf("Gather", "[3, 8]", R"({"dtype": "int32", "dims": [3]})"), "[3, 8][-1]3..4");
}

} // namespace
} // namespace Mki
