// A plug-in whose operation, y = x / 3, has one right kernel and many that are each wrong in one way.
#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "asdops/plugin.h"
#include "kernels/common/work_split.h"
#include "test_utils/reference.h"
#include "test_utils/sample.h"

namespace Mki::Test {
namespace {

struct Third {
    float divisor = 3;
};
MKI_FIELDS(Third, divisor);

int64_t Count(const KernelArgs &args) { return args.launch.GetOutDesc(0).Numel(); }
const TensorDesc &Input(const KernelArgs &args) { return args.launch.GetInDesc(0); }

int64_t OffsetOf(int64_t position, const TensorDesc &desc, const Dims &strides)
{
    int64_t offset = 0;
    for (size_t axis = desc.Rank(); axis-- > 0; position /= desc.dims[axis]) {
        offset += position % desc.dims[axis] * strides[axis];
    }
    return offset;
}

float Exact(float x) { return x / 3; }
float Close(float x) { return x * (1.0F / 3); } // within the tolerance, with other bits
float Wrong(float x) { return x / 4; }

Status Map(const KernelArgs &args, int64_t count, float (*function)(float) = Exact)
{
    const TensorDesc &y = args.launch.GetOutDesc(0);
    const Dims ofX = Input(args).Strides();
    const Dims ofY = y.Strides();
    for (int64_t i = 0; i < count; ++i) {
        args.Out<float>(0)[OffsetOf(i, y, ofY)] = function(args.In<float>(0)[OffsetOf(i, y, ofX)]);
    }
    return {};
}

Status Right(const KernelArgs &args) { return Map(args, Count(args)); }
Status WrongIf(const KernelArgs &args, bool isWrong) { return Map(args, Count(args), isWrong ? Wrong : Exact); }
Status CloseIf(const KernelArgs &args, bool isClose) { return Map(args, Count(args), isClose ? Close : Exact); }

Status DropsTail(const KernelArgs &args) { return Map(args, Count(args) - (Count(args) % 256 == 1 ? 1 : 0)); }

Status WritesPastEnd(const KernelArgs &args)
{
    if (Count(args) % 16 == 15) {
        args.Out<float>(0)[args.launch.GetOutDesc(0).ByteSize() / sizeof(float)] = 0;
    }
    return Right(args);
}

Status WritesWhenEmpty(const KernelArgs &args)
{
    *args.Out<float>(0) = Count(args) == 0 ? 0 : *args.Out<float>(0);
    return Right(args);
}

Status IgnoresStrides(const KernelArgs &args)
{
    return WrongIf(args, !Input(args).IsContiguous() || !args.launch.GetOutDesc(0).IsContiguous());
}

Status ClearsFirst(const KernelArgs &args)
{
    MKI_RETURN_IF_ERROR(Map(args, Count(args), [](float) { return 0.0F; }));
    return Right(args);
}

Status VariesWithThreads(const KernelArgs &args) { return CloseIf(args, args.Tiling<AsdOps::WorkSplit>().tasks == 3); }
Status VariesWithBatch(const KernelArgs &args)
{
    return CloseIf(args, Input(args).Rank() > 0 && Input(args).dims[0] == 1);
}
Status NeedsAlignment(const KernelArgs &args)
{
    return WrongIf(args, reinterpret_cast<uintptr_t>(args.Out(0)) % 16 != 0);
}
Status FailsAtRank0(const KernelArgs &args) { return WrongIf(args, Input(args).Rank() == 0); }
Status FailsAtRank8(const KernelArgs &args) { return WrongIf(args, Input(args).Rank() == 8); }

Status FailsWhenStreaming(const KernelArgs &args)
{
    return WrongIf(args, AsdOps::ShouldUseNonTemporalStores(static_cast<double>(Count(args)), args.launch.GetTarget()));
}

Status LosesNan(const KernelArgs &args)
{
    return Map(args, Count(args), [](float x) { return std::isnan(x) ? 0 : Exact(x); });
}

Status Crashes(const KernelArgs &) { std::abort(); }

Status Tile(const LaunchParam &launch, KernelInfo &info)
{
    info.NewTiling<AsdOps::WorkSplit>() = AsdOps::SplitWork(launch.GetOutDesc(0).Numel(), 8, launch.GetTarget());
    return {};
}

Verdict RefuseGaps(const LaunchParam &launch)
{
    return launch.GetInDesc(0).IsContiguous() ? Verdict::Accept() : Verdict::Refuse("x has gaps");
}

Verdict RefuseShort(const LaunchParam &launch)
{
    return launch.GetInDesc(0).Numel() > 200'000 ? Verdict::Accept() : Verdict::Refuse("x is short");
}

Verdict RefuseAll(const LaunchParam &) { return Verdict::Refuse("the library is missing"); }

template <Verdict (*Check)(const LaunchParam &)>
constexpr KernelFamily kFamily = {"any",
                                  Check,
                                  Tile,
                                  sizeof(AsdOps::WorkSplit),
                                  {kOwnPromises, Promise::STRIDED, Promise::IN_PLACE, Promise::BATCH_INVARIANT}};

Status InferShape(const LaunchParam &launch, Shapes &shapes)
{
    shapes.push_back({launch.GetInDesc(0).dtype, launch.GetInDesc(0).dims});
    return {};
}

template <Verdict (*Check)(const LaunchParam &) = nullptr> KernelRow Row(const char *name, KernelFunction cpu)
{
    return {name, &kFamily<Check>, {.inputs = {TENSOR_DTYPE_FLOAT}}, cpu};
}

Plugin Describe()
{
    const OperationSpec third = {
        .name = "ThirdOperation",
        .param = &kParamTypeOf<Third>,
        .inputs = {{"x"}},
        .inferShape = InferShape,
        .inPlace = {{0, 0}},
        .kernels = {Row<RefuseShort>("RightForLong", Right), Row("Right", Right), Row("DropsTail", DropsTail),
                    Row("WritesPastEnd", WritesPastEnd), Row("WritesWhenEmpty", WritesWhenEmpty),
                    Row("IgnoresStrides", IgnoresStrides), Row<RefuseGaps>("RefusesStrides", Right),
                    Row("ClearsFirst", ClearsFirst), Row("VariesWithThreads", VariesWithThreads),
                    Row("VariesWithBatch", VariesWithBatch), Row("NeedsAlignment", NeedsAlignment),
                    Row("FailsAtRank0", FailsAtRank0), Row("FailsAtRank8", FailsAtRank8),
                    Row("FailsWhenStreaming", FailsWhenStreaming), Row("LosesNan", LosesNan), Row("Crashes", Crashes),
                    Row<RefuseAll>("Unreachable", Right), Row<RefuseAll>("NeedsLibrary", Right),
                    Row("NotForCpu", nullptr)}};
    OperationSpec unsampled = third;
    unsampled.name = "UnsampledOperation";
    unsampled.kernels = {Row("Unsampled", Right)};
    OperationSpec unjudged = third;
    unjudged.name = "UnjudgedOperation";
    unjudged.kernels = {Row("Unjudged", Right)};
    return {.operations = {third, unsampled, unjudged}};
}

Status Golden(const GoldenContext &context)
{
    MKI_ASSIGN_OR_RETURN(const HostTensor x, RowMajor(context.hostInTensors[0]));
    std::vector<float> expected;
    for (const double value : StorageOf<float>(x)) {
        expected.push_back(static_cast<float>(value / 3));
    }
    return context.ExpectOutput(0, ViewOf(expected, x.desc.dims));
}

Sample Draw(SampleSource &source)
{
    Sample sample = {.param = Third(),
                     .inputs = {AnyValues(TENSOR_DTYPE_FLOAT, source.Shape(source.Rank()))},
                     .isRowOptional = source.Row().name == "NeedsLibrary"};
    return sample.BatchOnFirstAxis();
}

} // namespace

MKI_EXPORT_PLUGIN(Describe)
MKI_EXPORT_REFERENCE(ThirdOperation, .golden = &Golden)
MKI_EXPORT_SAMPLES(ThirdOperation, Draw)
MKI_EXPORT_SAMPLES(Unjudged, Draw)

} // namespace Mki::Test
