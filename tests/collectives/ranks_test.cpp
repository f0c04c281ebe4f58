// A host that has its own MPI. Every rank runs every test, and the expected values follow from the definitions.
#include <gmock/gmock.h>
#include <mpi.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmath>
#include <cstdlib>
#include <limits>
#include <thread>

#include "asdops/context.h"
#include "asdops/params/params.h"
#include "mki/communicator.h"
#include "tests/core/expect.h"

namespace Mki {
namespace {

using namespace AsdOps::OpParam;
using testing::Each;
using testing::ElementsAre;

class Ranks : public testing::Test {
protected:
    Status Run(const Any &param, const Tensor &x, const Tensor &y)
    {
        return context_.Run(param.Type()->name, param, {x}, {y});
    }

    template <class T> std::vector<T> Reduced(std::vector<T> x, AllReduce::ReduceType type = AllReduce::REDUCE_SUM)
    {
        const Tensor view = ViewOf(x, {std::ssize(x)});
        EXPECT_TRUE(Succeeds(Run(AllReduce{size_, type}, view, view)));
        return x;
    }

    Status Verify(const Any &param, const TensorDesc &x) const
    {
        LaunchParam launch;
        launch.SetParam(param);
        launch.AddInTensor({x});
        return world_.Verify(**FindOperation(param.Type()->name), launch);
    }

    Communicator world_ = *Communicator::WrapMpi(MPI_COMM_WORLD);
    Context context_{{.communicator = &world_}};
    int64_t rank_ = world_.Rank();
    int64_t size_ = world_.Size();
    bool isLast_ = rank_ + 1 == size_;
};

TEST_F(Ranks, PartsLieInTheOrderOfTheRanks)
{
    ASSERT_GT(size_, 1);
    const std::vector<int64_t> own = {rank_, 10 + rank_};
    std::vector<int64_t> all(2 * size_);
    EXPECT_TRUE(Succeeds(Run(AllGather{size_, 1}, ViewOf(own, {2, 1}), ViewOf(all, {2, size_}))));
    for (int64_t rank = 0; rank < size_; ++rank) {
        EXPECT_EQ(all[rank], rank);
        EXPECT_EQ(all[size_ + rank], 10 + rank);
    }
    std::vector<int64_t> part(2);
    EXPECT_TRUE(Succeeds(Run(ReduceScatter{.ranks = size_, .axis = 1}, ViewOf(all, {2, size_}), ViewOf(part, {2, 1}))));
    EXPECT_THAT(part, ElementsAre(size_ * rank_, size_ * (10 + rank_)));
    EXPECT_TRUE(Succeeds(Run(Broadcast{size_, size_ - 1}, ViewOf(own, {2}), ViewOf(part, {2}))));
    EXPECT_THAT(part, ElementsAre(size_ - 1, 9 + size_));
}

// In 16 bits, `large` + 1 is `large`. The lengths reach both ways to share the work, and more than one round.
TEST_F(Ranks, SixteenBitSumsRoundOnce)
{
    const auto check = [&]<class T>(T large, int64_t length) {
        const std::vector<T> sums = Reduced(std::vector<T>(length, rank_ == 0 ? large : T(1.0F)));
        const T expected(static_cast<float>(large) + static_cast<float>(size_ - 1));
        EXPECT_EQ(std::ranges::count(sums, static_cast<float>(expected), [](T sum) { return float{sum}; }), length);
    };
    for (const int64_t length : {5, 300'001}) {
        check(bf16_t(256.0F), length);
        check(fp16_t(2048.0F), length);
    }
}

TEST_F(Ranks, OneRanksNaNReachesAllAndIntegersWrap)
{
    const float value = isLast_ ? std::numeric_limits<float>::quiet_NaN() : 1;
    for (const auto type : {AllReduce::REDUCE_SUM, AllReduce::REDUCE_MAX, AllReduce::REDUCE_MIN}) {
        EXPECT_THAT(Reduced(std::vector<float>(20, value), type), Each(testing::IsNan()));
    }
    EXPECT_THAT(Reduced<int32_t>({rank_ == 0 ? INT32_MAX : 1}), ElementsAre(INT32_MIN + size_ - 2));
}

TEST_F(Ranks, AHostsOwnGroupLeavesTheOthersOut)
{
    MPI_Comm group = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, static_cast<int>(rank_ % 2), 0, &group);
    Communicator alike = *Communicator::WrapMpi(group);
    std::vector<float> x = {1};
    Context context({.communicator = &alike});
    EXPECT_TRUE(Succeeds(context.Run("AllReduce", AllReduce{alike.Size()}, {ViewOf(x, {})}, {ViewOf(x, {})})));
    EXPECT_EQ(x[0], (size_ + 1 - rank_ % 2) / 2);
    MPI_Comm_free(&group);
    EXPECT_TRUE(IsInvalid(Communicator::WrapMpi(MPI_COMM_NULL).GetStatus(), "MPI_COMM_NULL"));
}

TEST_F(Ranks, TheWorldJoinsTheHostsMpiAndLeavesItRunning)
{
    EXPECT_EQ((*Communicator::World())->Rank(), rank_);
    EXPECT_TRUE(Succeeds(Communicator::FinishWorld()));
    EXPECT_THAT(Reduced<int64_t>({1}), ElementsAre(size_));
}

TEST_F(Ranks, AnErrorInTheWorldReturnsWhateverTheHostsHandlerIs)
{
    if (size_ != 2) {
        GTEST_SKIP() << "which of more ranks notice is up to MPI";
    }
    std::vector<float> x(2 - rank_);
    const Tensor view = ViewOf(x, {std::ssize(x)});
    const Status status = Context({.communicator = *Communicator::World(), .peerCheck = PeerCheck::NEVER})
                              .Run("Broadcast", Broadcast{2}, {view}, {view});
    EXPECT_TRUE(rank_ == 0 ? Succeeds(status) : Fails(status, ErrorCode::DEVICE_ERROR, "truncated"));
    EXPECT_TRUE(Succeeds(Communicator::FinishWorld()));
    MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
    MPI_Comm_get_errhandler(MPI_COMM_WORLD, &handler);
    EXPECT_EQ(handler, MPI_ERRORS_ARE_FATAL);
}

TEST_F(Ranks, CallsThatDifferFailOnEveryRankAndTheNextStillRuns)
{
    std::vector<float> x(6, 1);
    const Tensor view = ViewOf(x, {2, 3});
    const Tensor ofLast[] = {
        ViewOf(x, {3, 2}), ViewOf(x, {0}), {{TENSOR_DTYPE_INT32, {}, {2, 3}}, view.data, view.dataSize}};
    EXPECT_TRUE(Succeeds(Run(Broadcast{size_}, view, view)));
    for (const Tensor &other : ofLast) {
        const Tensor &own = isLast_ ? other : view;
        EXPECT_TRUE(IsInvalid(Run(Broadcast{size_}, own, own), "the ranks disagree"));
    }
    EXPECT_TRUE(IsInvalid(Run(isLast_ ? Any(AllReduce{size_}) : Any(Broadcast{size_}), view, view), "has AllReduce"));

    LaunchParam launch;
    launch.SetParam(AllReduce{size_, isLast_ ? AllReduce::REDUCE_MAX : AllReduce::REDUCE_MIN});
    launch.AddInTensor(view);
    launch.AddOutTensor(view);
    EXPECT_TRUE(IsInvalid(context_.Run(**(*FindOperation("AllReduce"))->Plan(launch), launch), "REDUCE_MAX"));
    EXPECT_THAT(x, Each(1));
    EXPECT_THAT(Reduced<int64_t>({1}), ElementsAre(size_));
}

TEST_F(Ranks, AnotherThreadIsRefusedAtTheHostsThreadLevel)
{
    std::thread([this] {
        EXPECT_TRUE(IsInvalid(world_.GatherText("").GetStatus(), "need MPI_THREAD_SERIALIZED"));
    }).join();
}

TEST_F(Ranks, TextsOfAnyLengthArriveWhole)
{
    const auto textOf = [](int64_t rank) { return std::string(rank * 249, static_cast<char>(rank)); };
    const std::vector<std::string> texts = *world_.GatherText(textOf(rank_));
    for (int64_t rank = 0; rank < size_; ++rank) {
        EXPECT_EQ(texts.at(rank), textOf(rank));
    }
}

TEST_F(Ranks, VerifyTellsEveryRankWhichOneDiffers)
{
    const TensorDesc usual = {.dtype = TENSOR_DTYPE_FLOAT, .dims = {2, 6}};
    const auto verifyWithLast = [&](const Any &param, const TensorDesc &x) {
        return isLast_ ? Verify(param, x) : Verify(AllReduce{size_}, usual);
    };
    const std::string last = StrCat("rank ", size_ - 1);
    EXPECT_TRUE(Succeeds(verifyWithLast(AllReduce{size_}, {.dtype = usual.dtype, .dims = {2, 6}, .strides = {1, 2}})));
    EXPECT_TRUE(IsInvalid(verifyWithLast(AllReduce{size_}, {.dtype = usual.dtype, .dims = {6, 2}}),
                          last + " has AllReduceKernel@cpu on float32[6, 2]"));
    EXPECT_TRUE(IsInvalid(verifyWithLast(AllReduce{size_}, {.dtype = TENSOR_DTYPE_INT32, .dims = {2, 6}}),
                          "rank 0 has AllReduceKernel@cpu on float32[2, 6]"));
    EXPECT_TRUE(IsInvalid(verifyWithLast(AllReduce{size_, AllReduce::REDUCE_MAX}, usual), "REDUCE_MAX"));
    EXPECT_TRUE(IsInvalid(verifyWithLast(Broadcast{size_}, usual), last + " has BroadcastKernel"));
    EXPECT_TRUE(IsInvalid(verifyWithLast(Broadcast{size_, -1}, usual), last + ": BroadcastOperation: root is -1"));
}

// More than 2^31 elements in little memory: all but the last stretch are the same pages, again and again.
template <class T> class Vast {
public:
    static constexpr int64_t kStretchBytes = int64_t{1} << 24;

    explicit Vast(int64_t count) : count_(count), bytes_(count * sizeof(T))
    {
        auto *data = static_cast<std::byte *>(
            mmap(nullptr, bytes_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
        const int file = memfd_create("stretch", 0);
        EXPECT_EQ(ftruncate(file, kStretchBytes), 0);
        for (int64_t start = 0; start + 2 * kStretchBytes <= bytes_; start += kStretchBytes) {
            EXPECT_EQ(mmap(data + start, kStretchBytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED | MAP_POPULATE,
                           file, 0),
                      data + start);
        }
        close(file);
        data_ = reinterpret_cast<T *>(data);
    }
    Vast(const Vast &) = delete;
    Vast &operator=(const Vast &) = delete;
    ~Vast() { munmap(data_, bytes_); }

    Tensor View() const { return ViewOf(std::span(data_, count_), {count_}); }
    T &Last() const { return data_[count_ - 1]; }

private:
    int64_t count_;
    int64_t bytes_;
    T *data_ = nullptr;
};

TEST_F(Ranks, CountsPast31BitsArriveToTheLastElement)
{
    if (std::getenv("MKI_TEST_FULL") == nullptr || size_ != 2) {
        GTEST_SKIP() << "It takes minutes, and runs between two ranks and with MKI_TEST_FULL alone";
    }
    constexpr int64_t kCount = (int64_t{1} << 31) + 6;
    const auto last = [&]<class T>(const Any &param, int64_t inputs, int64_t outputs, T own) {
        const Vast<T> x(inputs);
        const Vast<T> y(outputs);
        x.Last() = own;
        EXPECT_TRUE(Succeeds(Run(param, x.View(), y.View())));
        return static_cast<float>(y.Last());
    };
    const auto own = static_cast<float>(rank_ + 3);
    EXPECT_EQ(last(AllReduce{2}, kCount, kCount, own), 7);
    EXPECT_EQ(last(AllReduce{2}, kCount, kCount, bf16_t(own)), 7);
    EXPECT_EQ(last(AllGather{2}, kCount, 2 * kCount, static_cast<int8_t>(own)), 4);
    EXPECT_EQ(last(Broadcast{2, 1}, kCount, kCount, static_cast<int8_t>(own)), 4);
    EXPECT_EQ(last(ReduceScatter{2}, 2 * kCount, kCount, bf16_t(own)), isLast_ ? 7 : 0);
    EXPECT_EQ(last(ReduceScatter{2}, 2 * kCount, kCount, own), isLast_ ? 7 : 0);
}

} // namespace
} // namespace Mki

int main(int argc, char **argv)
{
    int level = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
    testing::InitGoogleTest(&argc, argv);
    const int status = RUN_ALL_TESTS();
    const Mki::Communicator outlived = *Mki::Communicator::WrapMpi(MPI_COMM_WORLD);
    MPI_Finalize();
    return Mki::IsInvalid(outlived.GatherText("").GetStatus(), "MPI has been finalised") ? status : 1;
}
