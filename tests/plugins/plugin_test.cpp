// The registry is the process's own, so each test adds operations with names of its own.
#include "asdops/plugin.h"

#include <array>
#include <thread>

#include "asdops/context.h"
#include "tests/core/expect.h"
#include "tests/core/scale_operation.h"

namespace Mki {
namespace {

OperationSpec ScaleCalled(std::string_view name)
{
    OperationSpec spec = ScaleOperation();
    spec.name = name;
    return spec;
}

template <int Value> KernelRow RowThatWrites(const char *name)
{
    return {name, &kDenseScale, {{TENSOR_DTYPE_FLOAT}}, [](const KernelArgs &args) {
                *args.Out<float>(0) = Value;
                return Status();
            }};
}

// Scale doubles the 21.
struct Call {
    std::array<float, 1> x = {21};
    std::array<float, 1> y = {};
    LaunchParam launch;

    Call()
    {
        launch.SetParam(Scale());
        launch.AddInTensor(ViewOf(x, {1}));
        launch.AddOutTensor(ViewOf(y, {1}));
    }

    float By(Context &context, std::string_view opName)
    {
        EXPECT_TRUE(Succeeds(context.Run(opName, launch)));
        return y[0];
    }
};

// This program is in bin/.
std::filesystem::path Library(const char *name)
{
    return std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path() / "lib" / name;
}

TEST(Plugin, AddsAnOperationInItsSortedPlace)
{
    ASSERT_TRUE(Succeeds(RegisterPlugin({.operations = {ScaleCalled("AaaOperation")}})));
    Context context;
    EXPECT_EQ(Call().By(context, "aaa"), 42);
    EXPECT_EQ(GetOperations()[0]->GetName(), "AaaOperation");
}

TEST(Plugin, RowsComeFirstAndReplaceWhatEveryContextHasCached)
{
    ASSERT_TRUE(Succeeds(RegisterPlugin({.operations = {ScaleCalled("Cached")}})));
    std::array<Context, 2> contexts;
    for (Context &context : contexts) {
        EXPECT_EQ(Call().By(context, "Cached"), 42);
    }
    ASSERT_TRUE(Succeeds(
        RegisterPlugin({.kernels = {{"Cached", RowThatWrites<1>("One")}, {"cached", RowThatWrites<2>("Two")}}})));
    for (Context &context : contexts) {
        EXPECT_EQ(Call().By(context, "Cached"), 1);
    }
    ASSERT_TRUE(Succeeds(RegisterPlugin({.kernels = {{"Cached", RowThatWrites<3>("Three")}}})));
    EXPECT_EQ(Call().By(contexts[0], "Cached"), 3);
}

TEST(Plugin, KeepsPinsOperationsAndKernelsValid)
{
    ASSERT_TRUE(Succeeds(RegisterPlugin({.operations = {ScaleCalled("Kept")}})));
    const std::span<Operation *const> operations = GetOperations();
    const Operation *operation = AutoGen::GetOpByName("Kept");
    Call call;
    const Result<std::unique_ptr<Kernel>> kernel = operation->Plan(call.launch);
    Context context;
    ASSERT_TRUE(Succeeds(context.Pin("Kept", "ScaleF32Kernel")));

    ASSERT_TRUE(Succeeds(RegisterPlugin({{ScaleCalled("AlsoKept")}, {{"Kept", RowThatWrites<1>("One")}}})));
    ASSERT_TRUE(Succeeds((*kernel)->Run(call.launch)));
    EXPECT_EQ(call.y[0], 42);
    EXPECT_EQ(Call().By(context, "Kept"), 42);
    EXPECT_EQ(std::ranges::count(operations, operation), 1);
    EXPECT_EQ(operation->GetBestKernel(call.launch)->GetName(), "ScaleF32Kernel");
    EXPECT_EQ(AutoGen::GetOpByName("Kept")->GetBestKernel(call.launch)->GetName(), "One");
}

TEST(Plugin, MayBeRegisteredWhileAnotherThreadCalls)
{
    ASSERT_TRUE(Succeeds(RegisterPlugin({.operations = {ScaleCalled("Busy")}})));
    const std::jthread registering(
        [] { EXPECT_TRUE(Succeeds(RegisterPlugin({.kernels = {{"Busy", RowThatWrites<1>("One")}}}))); });
    Context context;
    float result = 42;
    for (int i = 0; i < 10'000'000 && result == 42; ++i) {
        result = Call().By(context, "Busy");
    }
    EXPECT_EQ(result, 1);
}

TEST(Plugin, ARefusedOneAddsNothing)
{
    ASSERT_TRUE(Succeeds(RegisterPlugin({.operations = {ScaleCalled("TakenOperation")}})));
    const Operation *taken = AutoGen::GetOpByName("Taken");
    const auto refusal = [&](const Plugin &bad) {
        Plugin plugin = {{ScaleCalled("Half")}, {{"Taken", RowThatWrites<1>("Good")}}};
        std::ranges::copy(bad.operations, std::back_inserter(plugin.operations));
        std::ranges::copy(bad.kernels, std::back_inserter(plugin.kernels));
        const Status status = RegisterPlugin(plugin);
        EXPECT_EQ(AutoGen::GetOpByName("Half"), nullptr);
        EXPECT_EQ(AutoGen::GetOpByName("Taken"), taken);
        return status;
    };
    EXPECT_TRUE(IsInvalid(refusal({{ScaleCalled("taken")}}), "already an operation called taken"));
    EXPECT_TRUE(IsInvalid(refusal({{ScaleCalled("HalfOperation")}}), "already an operation called HalfOperation"));
    EXPECT_TRUE(IsInvalid(refusal({{{.name = "Hollow"}}}), "inferShape"));
    EXPECT_TRUE(IsInvalid(refusal({{}, {{"Taken", RowThatWrites<1>("scalef32kernel")}}}), "already a kernel called"));
    EXPECT_TRUE(IsInvalid(refusal({{}, {{"Taken", RowThatWrites<1>("Good")}}}), "already a kernel called Good"));
    EXPECT_TRUE(IsInvalid(refusal({{}, {{"Taken", {.name = "Orphan"}}}}), "family"));
    EXPECT_TRUE(Fails(refusal({{}, {{"Token", RowThatWrites<1>("Lost")}}}), ErrorCode::NOT_FOUND, "TakenOperation"));
}

TEST(Plugin, LoadsALibraryOnce)
{
    EXPECT_EQ(FindPluginSymbol("MkiSamplesOfThirdOperation"), nullptr);
    ASSERT_TRUE(Succeeds(LoadPlugin(Library("libwrong_kernels.so"))));
    EXPECT_TRUE(IsInvalid(LoadPlugin(Library("libwrong_kernels.so")), "already an operation called ThirdOperation"));
    EXPECT_EQ(AutoGen::GetOpByName("third")->GetName(), "ThirdOperation");
    EXPECT_NE(FindPluginSymbol("MkiSamplesOfThirdOperation"), nullptr);
}

TEST(Plugin, RefusesOtherVersionsAndOtherFiles)
{
    EXPECT_TRUE(Fails(LoadPlugin(Library("libother_version.so")), ErrorCode::UNSUPPORTED,
                      StrCat("built for mki 0.0.7, and this is ", kHeaderVersion)));
    EXPECT_TRUE(IsInvalid(LoadPlugin(Library("libmki.so")), "lacks MKI_EXPORT_PLUGIN"));
    EXPECT_TRUE(IsInvalid(LoadPlugin(Library("../CMakeCache.txt")), "cannot load it"));
    EXPECT_TRUE(Fails(LoadPlugin(Library("missing.so")), ErrorCode::NOT_FOUND, "missing.so"));
    EXPECT_TRUE(Fails(LoadPlugin(Library("")), ErrorCode::NOT_FOUND, "no file"));
}

} // namespace
} // namespace Mki
