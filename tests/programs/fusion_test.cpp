// What is fused, and that it keeps the bits of the unfused program.
#include <cmath>
#include <random>

#include "test_utils/compare.h"
#include "test_utils/harness/program_runner.h"
#include "tests/programs/support.h"

namespace Mki {
namespace {

using Ops::Param::Activation;
using Ops::Param::Elewise;
using testing::ElementsAre;

// Pointwise functions and norms over inputs that broadcast or have gaps, with values that no function likes.
class RandomProgram {
public:
    RandomProgram(uint32_t seed, int64_t longestRow) : random_(seed)
    {
        const int64_t most = Pick<int64_t>({1, 5, 9});
        program_ = std::make_shared<ProgramCase>(ProgramCase{Program("", {.max = most}), 1 + Below(most)});
        case_ = {.seed = seed, .threads = 1 + Below(3), .program = program_};
        dims_ = {kTokens, Pick<int64_t>({1, 2, 3}), Pick<int64_t>({1, 3, 16, 37, 260, longestRow})};
        std::vector<Value> values = {Input(AnyFloat(), dims_)};
        for (int64_t left = 2 + Below(14); left > 0; --left) {
            values.push_back(Step(values.back(), values[Below(std::ssize(values))]));
            if (left == 1 || Below(8) == 0) {
                program_->program.Output(program_->resultNames.emplace_back(StrCat("y", left)), values.back());
            }
        }
    }

    const Program &Get() const { return program_->program; }

    std::vector<Test::HostTensor> Run(const Target &target, bool fuse) const
    {
        program_->fuse = fuse;
        const std::vector<OwnedTensor> inputs = *MaterializeInputs(case_);
        Test::ResidentProgram resident = *Test::ResidentProgram::Prepare(case_, target, inputs);
        EXPECT_TRUE(Succeeds(resident.Get().Run()));
        return *resident.Download();
    }

private:
    int64_t Below(int64_t bound) { return static_cast<int64_t>(random_() % bound); }
    template <class T> T Pick(const std::vector<T> &choices) { return choices[Below(std::ssize(choices))]; }
    TensorDType AnyFloat() { return Pick<TensorDType>({kF32, TENSOR_DTYPE_FLOAT16, TENSOR_DTYPE_BF16}); }

    Value Input(TensorDType dtype, const ProgramDims &dims, const Dims &strides = {})
    {
        RandomSource source = {-3, 3};
        if (Below(6) == 0) {
            source.set = {{0, Pick<double>({NAN, INFINITY, -0.0, -90, 60000, 1e-7})}};
        }
        case_.inTensors.push_back(
            {{dtype, TENSOR_FORMAT_ND, DimsAt(dims, program_->tokens), strides}, source, Below(3)});
        const std::string &name = program_->inputNames.emplace_back(StrCat("x", case_.inTensors.size()));
        return program_->program.Input(name, dtype, dims, strides);
    }

    Value Operand(TensorDType dtype)
    {
        const int64_t row = dims_[2].fixed + 3;
        ProgramDims dims = dims_;
        for (Extent &extent : dims) {
            extent = Below(4) == 0 ? 1 : extent;
        }
        return Input(dtype, dims, Below(4) == 0 ? Dims{4 * row, row, 1} : Dims());
    }

    Value Step(const Value &last, const Value &earlier)
    {
        const TensorDType dtype = last.GetDtype();
        const auto other = [&] { return Below(4) == 0 && earlier.GetDtype() == dtype ? earlier : Operand(dtype); };
        switch (Below(8)) {
        case 0: return Ops::Cast(last, AnyFloat());
        case 1:
            return Ops::Activation(static_cast<Activation::ActivationType>(Activation::ACTIVATION_RELU + Below(5)),
                                   last);
        case 2: return Ops::Elewise(static_cast<Elewise::ElewiseType>(Elewise::ELEWISE_NEG + Below(11)), last);
        case 3: {
            const Value sum = Ops::Add(Ops::Copy(last), Input(dtype, dims_));
            const auto type =
                Pick<Ops::Param::Norm::NormType>({Ops::Param::Norm::RMS_NORM, Ops::Param::Norm::LAYER_NORM});
            return Ops::Sub(Ops::Norm(sum, Below(2) == 0 ? Input(dtype, {dims_[2]}) : Value(), {}, {type}), sum);
        }
        default: break;
        }
        const auto type = static_cast<Elewise::ElewiseType>(Elewise::ELEWISE_ADD + Below(7));
        return Below(2) == 0 ? Ops::Elewise(type, last, other()) : Ops::Elewise(type, other(), last);
    }

    std::mt19937 random_;
    std::shared_ptr<ProgramCase> program_;
    Case case_;
    ProgramDims dims_;
};

void ExpectSameBits(const Target &target, uint32_t programs, int64_t longestRow)
{
    size_t chains = 0;
    size_t norms = 0;
    for (uint32_t seed = 0; seed < programs; ++seed) {
        const RandomProgram program(seed, longestRow);
        ASSERT_TRUE(Succeeds(program.Get().GetStatus()));
        const ProgramExplanation explained = *program.Get().Explain({.target = target}, 1);
        for (const ProgramExplanation::Node &node : explained.nodes) {
            (node.outputs.size() == 1 ? chains : norms) += node.fused.empty() ? 0 : 1;
        }
        const std::vector<Test::HostTensor> fused = program.Run(target, true);
        const std::vector<Test::HostTensor> separate = program.Run(target, false);
        for (size_t i = 0; i < fused.size(); ++i) {
            ASSERT_TRUE(Succeeds(Test::CompareTensors(fused[i], separate[i], {.signedZeros = true})))
                << "seed " << seed;
        }
    }
    EXPECT_GT(chains, programs);
    EXPECT_GT(norms, programs / 2);
}

TEST(Fusion, KeepsTheBitsOfRandomPrograms) { ExpectSameBits(Target::Cpu(), 200, 2100); }

TEST(Fusion, KeepsTheBitsWhenItWritesPastTheCache)
{
    Target target = Target::Cpu();
    target.cacheBytes = 4096;
    ExpectSameBits(target, 40, 2100);
}

TEST(FusionOnCuda, KeepsTheBitsOfRandomPrograms)
{
    const Result<Target> target = Target::Of({DeviceKind::CUDA});
    if (!target.Ok()) {
        GTEST_SKIP() << target.GetStatus().Message();
    }
    ExpectSameBits(*target, 60, 130);
}

// With one token the rows of x become the columns of the walk, and then have gaps.
TEST(Fusion, ReadsAnInputThatIsStridedAtSomeTokenCounts)
{
    Program program("", {.max = 4});
    const Value x = program.Input("x", kF32, {3, kTokens}, {4, 1});
    program.Output("y", Ops::Add(Ops::Mul(x, x), x));
    ASSERT_THAT(KernelsOf(program), ElementsAre("ChainKernel"));
    const Floats values = {1, 0, 0, 0, 2, 0, 0, 0, 3};
    Floats y(3);
    ASSERT_TRUE(Succeeds(program.Compile()->Run({{"x", ViewOf(values, {3, 1}, {4, 1})}, {"y", ViewOf(y, {3, 1})}})));
    EXPECT_THAT(y, ElementsAre(2, 6, 12));
}

class WhatFuses : public testing::Test {
protected:
    Program program_;
    Value x_ = program_.Input("x", kF32, {4, 64});
    Value row_ = program_.Input("row", kF32, {64});
};

TEST_F(WhatFuses, AChainAcrossOtherNodes)
{
    const Value gate = Ops::Silu(x_);
    program_.Output("y", Ops::Cast(Ops::Mul(gate, Ops::Softmax(x_)), TENSOR_DTYPE_BF16));
    EXPECT_THAT(KernelsOf(program_), ElementsAre("SoftmaxF32Kernel", "ChainKernel"));
    EXPECT_THAT(program_.Explain({}, 1)->nodes[1].fused,
                ElementsAre("node 0 (ACTIVATION_SILU)", "node 2 (ELEWISE_MUL)", "node 3 (ELEWISE_CAST)"));
    EXPECT_EQ(KernelsOf(program_, {.fuse = false}).size(), 4U);
}

TEST_F(WhatFuses, NoResultThatIsNeededElsewhereOrBroadcast)
{
    const Value shared = Ops::Relu(x_);
    const Value kept = Ops::Mul(shared, Ops::Relu(row_));
    program_.Output("kept", kept);
    program_.Output("y", Ops::Sub(kept, shared));
    EXPECT_THAT(KernelsOf(program_), ElementsAre("ReluF32Kernel", "ReluF32Kernel", "MulF32Kernel", "SubF32Kernel"));
}

TEST_F(WhatFuses, NoNodeWithAPinOrATile)
{
    const Activation relu = {Activation::ACTIVATION_RELU};
    const Value pinned = program_.Call("Activation", relu, {Ops::Relu(x_)}, {.pin = "ReluF32StridedKernel"})[0];
    program_.Output("y", program_.Call("Activation", relu, {Ops::Relu(pinned)}, {.tile = {2, 8}})[0]);
    EXPECT_THAT(KernelsOf(program_),
                ElementsAre("ReluF32Kernel", "ReluF32StridedKernel", "ReluF32Kernel", "ReluF32Kernel"));
}

TEST_F(WhatFuses, AnAddAndANormThoughTheSumIsAnOutput)
{
    const Value sum = Ops::Add(x_, x_);
    program_.Output("sum", sum);
    program_.Output("y", Ops::Norm(sum, row_));
    EXPECT_THAT(KernelsOf(program_), ElementsAre("RmsNormF32Kernel"));
}

TEST_F(WhatFuses, NoAddThatBroadcastsOrIsReadBeforeItsNorm)
{
    const Value sum = Ops::Add(x_, x_);
    program_.Output("early", Ops::Softmax(sum));
    program_.Output("y", Ops::Norm(Ops::Add(Ops::Norm(sum), row_)));
    EXPECT_THAT(KernelsOf(program_), ElementsAre("AddF32Kernel", "SoftmaxF32Kernel", "RmsNormF32Kernel", "AddF32Kernel",
                                                 "RmsNormF32Kernel"));
}

} // namespace
} // namespace Mki
