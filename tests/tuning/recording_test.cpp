#include <gmock/gmock.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmath>
#include <set>
#include <thread>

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

template <class T> std::vector<T> StorageOf(const OwnedTensor &owned)
{
    const auto *first = static_cast<const T *>(owned.tensor.data);
    return {first, first + owned.tensor.desc.ByteSize() / ElementSize(owned.tensor.desc.dtype)};
}

Status Apply(Elewise::ElewiseType type, const Tensor &a, const Tensor &b, const Tensor &y)
{
    return Context({.target = Target::Cpu(1)}).Run("Elewise", Elewise{type}, {a, b}, {y});
}

Status Square(int64_t count)
{
    std::vector<float> x(count, 2);
    const Tensor view = ViewOf(x, {count});
    return Apply(Elewise::ELEWISE_MUL, view, view, view);
}

class Recordings : public OwnFolder {
protected:
    void Start(RecordOptions options)
    {
        options.folder = folder_;
        ASSERT_TRUE(Succeeds(StartRecording(options)));
    }

    std::vector<Case> Recorded() const
    {
        const Result<std::vector<Case>> cases = ReadCases(folder_);
        EXPECT_TRUE(Succeeds(cases.GetStatus()));
        return cases.Ok() ? *cases : std::vector<Case>();
    }
};

TEST_F(Recordings, AnInputThatTheCallOverwritesIsSavedAsItWasAndWithoutItsGaps)
{
    Start({.when = RecordWhen::NONFINITE});
    std::vector<float> x = {1, 77, 2, 77, 3};
    const std::vector<float> fine = {1, 1, 1};
    const std::vector<float> withZero = {2, 0, 2};
    ASSERT_TRUE(Succeeds(Apply(Elewise::ELEWISE_DIV, ViewOf(x, {3}, {2}), ViewOf(fine, {3}), ViewOf(x, {3}, {2}))));
    ASSERT_TRUE(Succeeds(Apply(Elewise::ELEWISE_DIV, ViewOf(x, {3}, {2}), ViewOf(withZero, {3}), ViewOf(x, {3}, {2}))));

    const std::vector<Case> cases = Recorded();
    ASSERT_EQ(cases.size(), 1);
    EXPECT_THAT(cases[0].inPlace, ElementsAre(std::pair(0, 0)));
    EXPECT_THAT(StorageOf<float>((*MaterializeInputs(cases[0]))[0]), ElementsAre(1, 0, 2, 0, 3));
    EXPECT_THAT(ToString(cases[0].recorded),
                testing::AllOf(HasSubstr(R"("call": 2)"), HasSubstr("DivF32StridedKernel")));
}

TEST_F(Recordings, AMaskDoesNotHideTheCallThatMakesANanAndItsHeirsAreNotSaved)
{
    Start({.when = RecordWhen::NONFINITE});
    std::vector<float> x = {1, 2};
    const std::vector<float> mask = {0, -INFINITY};
    const Tensor view = ViewOf(x, {2});
    for (const auto type : {Elewise::ELEWISE_ADD, Elewise::ELEWISE_MUL, Elewise::ELEWISE_DIV, Elewise::ELEWISE_SUB}) {
        ASSERT_TRUE(Succeeds(Apply(type, view, ViewOf(type == Elewise::ELEWISE_ADD ? mask : x, {2}), view)));
    }
    const std::vector<Case> cases = Recorded();
    ASSERT_EQ(cases.size(), 2);
    EXPECT_THAT(cases[0].name, HasSubstr("ELEWISE_ADD"));
    EXPECT_THAT(cases[1].name, HasSubstr("ELEWISE_DIV"));
}

TEST_F(Recordings, ARefusedCallIsSavedAndUnreadableMemoryIsNotTouched)
{
    Start({.when = RecordWhen::ON_ERROR});
    std::vector<float> x = {1, 2, 3};
    ASSERT_FALSE(Apply(Elewise::ELEWISE_MUL, ViewOf(x, {3}), ViewOf(x, {2}), ViewOf(x, {3})).Ok());
    ASSERT_FALSE(Apply(Elewise::ELEWISE_MUL, ViewOf(x, {3000}), ViewOf(x, {1}), ViewOf(x, {3000})).Ok());
    ASSERT_TRUE(Succeeds(Square(3)));

    const std::vector<Case> cases = Recorded();
    ASSERT_EQ(cases.size(), 2);
    EXPECT_TRUE(IsInvalid(MaterializeInputs(cases[0]).GetStatus(), "incomplete: input 0 could not be read"));
    EXPECT_TRUE(IsInvalid(DescribeCall(cases[1]).GetStatus(), "[2]"));
    EXPECT_THAT(StorageOf<float>((*MaterializeInputs(cases[1]))[1]), ElementsAre(1, 2));
}

TEST_F(Recordings, ThreadsAndProcessesShareAFolderAndATrace)
{
    constexpr int64_t kShapes = 5;
    constexpr int64_t kCalls = 300; // enough to fill the trace's buffer
    const auto work = [] {
        for (int64_t call = 0; call < kCalls; ++call) {
            EXPECT_TRUE(Succeeds(Square(1 + call % kShapes)));
        }
    };
    const std::filesystem::path trace = folder_ / "trace.txt";
    Start({.savesFloats = true});
    ASSERT_TRUE(Succeeds(StartTracing(trace)));
    ASSERT_TRUE(Succeeds(Square(1))); // buffered, and so not the child's to write
    const pid_t child = fork();
    if (child == 0) {
        work();
        _exit(HasFailure() ? 1 : 0);
    }
    std::thread other(work);
    work();
    other.join();
    int status = 1;
    ASSERT_EQ(waitpid(child, &status, 0), child);
    EXPECT_EQ(status, 0);
    StopTracing();

    const std::vector<Case> cases = Recorded();
    EXPECT_EQ(cases.size(), kShapes);
    for (const Case &described : cases) {
        EXPECT_THAT(StorageOf<float>((*MaterializeInputs(described))[0]), testing::Each(2));
    }
    const Result<JsonDocument> document = JsonDocument::Parse(*ReadFile(trace, kMaxJsonBytes), "trace");
    ASSERT_TRUE(Succeeds(document.GetStatus()));
    const Json::Array &events = *document->Root().Find("traceEvents")->GetIf<Json::Array>();
    std::set<std::string> tracks;
    for (const Json &event : events) {
        tracks.insert(ToString(*event.Find("tid")));
    }
    EXPECT_EQ(events.size(), 3 * kCalls + 1);
    EXPECT_EQ(tracks.size(), 3);
}

} // namespace
} // namespace Mki
