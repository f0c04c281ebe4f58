// A product by oneDNN. It does no threading of its own here: each of our tasks gives it a slab of the product, so the
// call's thread count and executor hold.
#include "kernels/shared/gemm/onednn.h"

#ifndef MKI_WITH_ONEDNN
namespace AsdOps::Gemm {
Mki::KernelFunction OneDnnKernel() { return nullptr; }
Mki::Verdict CheckOneDnn(const Mki::LaunchParam &, const MatrixProduct &)
{
    return Mki::Verdict::Refuse("this build has no oneDNN");
}
Mki::Status OneDnnTiling(const Mki::LaunchParam &, const MatrixProduct &, Mki::KernelInfo &) { return {}; }
Mki::Status PrepareOneDnn(const Mki::LaunchParam &, Mki::KernelInfo &) { return {}; }
} // namespace AsdOps::Gemm
#else

#include <oneapi/dnnl/dnnl.h>
#include <oneapi/dnnl/dnnl_debug.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>

#include "kernels/common/cpu/amx_config.h"
#include "kernels/shared/gemm/library_layout.h"
#include "mki/internal/fork_guard.h"
#include "mki/internal/optional_library.h"
#include "mki/internal/serial_scope.h"

namespace AsdOps::Gemm {
using namespace Mki;
namespace {

struct OneDnn {
    Mki::Detail::OptionalLibrary library{StrCat("libdnnl.so.", DNNL_VERSION_MAJOR)};
    // NOLINTBEGIN(readability-identifier-naming)
    MKI_IMPORT(library, dnnl_version);
    MKI_IMPORT(library, dnnl_status2str);
    MKI_IMPORT(library, dnnl_get_effective_cpu_isa);
    MKI_IMPORT(library, dnnl_set_primitive_cache_capacity);
    MKI_IMPORT(library, dnnl_engine_create);
    MKI_IMPORT(library, dnnl_stream_create);
    MKI_IMPORT(library, dnnl_stream_wait);
    MKI_IMPORT(library, dnnl_stream_destroy);
    MKI_IMPORT(library, dnnl_memory_desc_create_with_strides);
    MKI_IMPORT(library, dnnl_memory_desc_get_size);
    MKI_IMPORT(library, dnnl_memory_desc_destroy);
    MKI_IMPORT(library, dnnl_memory_create);
    MKI_IMPORT(library, dnnl_memory_destroy);
    MKI_IMPORT(library, dnnl_primitive_attr_create);
    MKI_IMPORT(library, dnnl_primitive_attr_set_scratchpad_mode);
    MKI_IMPORT(library, dnnl_primitive_attr_set_fpmath_mode);
    MKI_IMPORT(library, dnnl_primitive_attr_destroy);
    MKI_IMPORT(library, dnnl_matmul_primitive_desc_create);
    MKI_IMPORT(library, dnnl_primitive_desc_query_md);
    MKI_IMPORT(library, dnnl_primitive_desc_destroy);
    MKI_IMPORT(library, dnnl_primitive_create);
    MKI_IMPORT(library, dnnl_primitive_execute);
    MKI_IMPORT(library, dnnl_primitive_destroy);
    // NOLINTEND(readability-identifier-naming)
    dnnl_engine_t engine = nullptr;

    // `SerialScope` cannot hold back a build that has other threads than OpenMP's.
    bool isUsable =
        library.IsComplete() &&
        (dnnl_version()->cpu_runtime == DNNL_RUNTIME_OMP || dnnl_version()->cpu_runtime == DNNL_RUNTIME_SEQ) &&
        dnnl_engine_create(&engine, dnnl_cpu, 0) == dnnl_success;

    // oneDNN would keep 1,024 primitives after their plans have gone. Our plans hold those that are in use.
    OneDnn()
    {
        constexpr int kKeptPrimitives = 16;
        if (isUsable && !library.IsHosts() && std::getenv("ONEDNN_PRIMITIVE_CACHE_CAPACITY") == nullptr) {
            dnnl_set_primitive_cache_capacity(kKeptPrimitives);
        }
    }
};

const OneDnn &Dnnl()
{
    return Mki::Detail::AtFirstUse([] { return OneDnn(); });
}

Status CheckDnnl(dnnl_status_t status)
{
    const ErrorCode code = status == dnnl_out_of_memory   ? ErrorCode::RESOURCE_EXHAUSTED
                           : status == dnnl_unimplemented ? ErrorCode::UNSUPPORTED
                                                          : ErrorCode::DEVICE_ERROR;
    return status == dnnl_success ? Status() : Fail(code, "oneDNN: ", Dnnl().dnnl_status2str(status));
}

// These are in the order of `MatrixProduct`'s operands, then the scratch.
constexpr std::array kArguments = {DNNL_ARG_DST, DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_BIAS, DNNL_ARG_SCRATCHPAD};
constexpr int64_t kScratchAlignment = 64;

struct Slab {
    std::shared_ptr<dnnl_primitive_desc> desc;
    std::shared_ptr<dnnl_primitive> primitive;

    // Returns null for an absent bias, or where it needs no scratch.
    const_dnnl_memory_desc_t Describe(int argument) const
    {
        const_dnnl_memory_desc_t memory =
            Dnnl().dnnl_primitive_desc_query_md(desc.get(), dnnl_query_exec_arg_md, argument);
        return Dnnl().dnnl_memory_desc_get_size(memory) != 0 ? memory : nullptr;
    }
};

struct Slabs {
    std::array<Slab, 8> ofKind;
    int64_t scratchPerTask = 0;
};

// Returns each operand's offset for that matrix, row and column of the output.
Offsets OffsetsOf(const MatrixProduct &product, const Triple &place)
{
    const auto [matrix, row, column] = place;
    const auto &batch = product.batch.strides;
    return {matrix * batch[MatrixProduct::kOut][0] + row * product.out.row + column,
            matrix * batch[MatrixProduct::kLeft][0] + row * product.left.row,
            matrix * batch[MatrixProduct::kRight][0] + column * product.right.column, column};
}

Result<Slab> CreateSlab(const LaunchParam &launch, const MatrixProduct &product, const Triple &extents)
{
    const OneDnn &api = Dnnl();
    const auto describe = [&](size_t operand, int64_t rows, int64_t columns, MatrixStrides strides) {
        const int64_t batchStride = product.batch.strides[operand][0];
        const bool isBatched = extents[0] > 1 && batchStride != 0;
        const dnnl_dims_t dims = {isBatched ? extents[0] : 1, rows, columns};
        const dnnl_dims_t steps = {isBatched ? batchStride : std::max(rows * strides.row, columns * strides.column),
                                   strides.row, strides.column};
        const bool isFactor = operand == MatrixProduct::kLeft || operand == MatrixProduct::kRight;
        const TensorDType dtype = (isFactor ? launch.GetInDesc(kLeftInput) : launch.GetOutDesc(0)).dtype;
        return Mki::Detail::Create<CheckDnnl>(api.dnnl_memory_desc_create_with_strides, api.dnnl_memory_desc_destroy, 3,
                                              dims, dtype == TENSOR_DTYPE_BF16 ? dnnl_bf16 : dnnl_f32, steps);
    };
    MKI_ASSIGN_OR_RETURN(const auto out, describe(MatrixProduct::kOut, extents[1], extents[2], product.out));
    MKI_ASSIGN_OR_RETURN(const auto left, describe(MatrixProduct::kLeft, extents[1], product.depth, product.left));
    MKI_ASSIGN_OR_RETURN(const auto right, describe(MatrixProduct::kRight, product.depth, extents[2], product.right));
    MKI_ASSIGN_OR_RETURN(const auto bias, describe(MatrixProduct::kBias, 1, extents[2], {extents[2], 1}));

    MKI_ASSIGN_OR_RETURN(const auto attributes, Mki::Detail::Create<CheckDnnl>(api.dnnl_primitive_attr_create,
                                                                               api.dnnl_primitive_attr_destroy));
    MKI_RETURN_IF_ERROR(
        CheckDnnl(api.dnnl_primitive_attr_set_scratchpad_mode(attributes.get(), dnnl_scratchpad_mode_user)));
    // The host or the environment may have made narrower arithmetic the default.
    MKI_RETURN_IF_ERROR(CheckDnnl(api.dnnl_primitive_attr_set_fpmath_mode(attributes.get(), dnnl_fpmath_mode_strict)));
    MKI_ASSIGN_OR_RETURN(
        auto desc, Mki::Detail::Create<CheckDnnl>(api.dnnl_matmul_primitive_desc_create,
                                                  api.dnnl_primitive_desc_destroy, api.engine, left.get(), right.get(),
                                                  launch.HasInTensor(kBiasInput) ? bias.get() : nullptr, out.get(),
                                                  attributes.get()));
    MKI_ASSIGN_OR_RETURN(auto primitive, Mki::Detail::Create<CheckDnnl>(api.dnnl_primitive_create,
                                                                        api.dnnl_primitive_destroy, desc.get()));
    return Slab{std::move(desc), std::move(primitive)};
}

Status RunSlab(const KernelArgs &args, int64_t task)
{
    const SerialScope serial;
    const AmxConfigScope amxConfig;
    const OneDnn &api = Dnnl();
    const auto &tiling = args.Tiling<OneDnnTilingData>();
    const Slabs &slabs = *args.info.GetState<Slabs>();
    const SlabPlace place = tiling.Place(task);
    const Slab &slab = slabs.ofKind[place.kind];
    const std::array<const std::byte *, kMaxOperands> starts = {args.Out(0), args.In(kLeftInput), args.In(kRightInput),
                                                                args.In(kBiasInput)};
    const Offsets offsets = OffsetsOf(tiling.product, place.first);
    const int64_t factorBytes = ElementSize(args.launch.GetInDesc(kLeftInput).dtype);
    const int64_t outBytes = ElementSize(args.launch.GetOutDesc(0).dtype);
    const Offsets widths = {outBytes, factorBytes, factorBytes, outBytes};

    std::vector<std::shared_ptr<dnnl_memory>> memories;
    std::vector<dnnl_exec_arg_t> arguments;
    for (size_t i = 0; i < kArguments.size(); ++i) {
        if (const_dnnl_memory_desc_t desc = slab.Describe(kArguments[i])) {
            const std::byte *data = i == kMaxOperands ? args.Scratch<std::byte>(task * slabs.scratchPerTask)
                                                      : starts[i] + offsets[i] * widths[i];
            MKI_ASSIGN_OR_RETURN(auto memory,
                                 Mki::Detail::Create<CheckDnnl>(api.dnnl_memory_create, api.dnnl_memory_destroy, desc,
                                                                api.engine, const_cast<std::byte *>(data)));
            arguments.push_back({kArguments[i], memory.get()});
            memories.push_back(std::move(memory));
        }
    }
    MKI_ASSIGN_OR_RETURN(const auto stream,
                         Mki::Detail::Create<CheckDnnl>(api.dnnl_stream_create, api.dnnl_stream_destroy, api.engine,
                                                        dnnl_stream_default_flags));
    MKI_RETURN_IF_ERROR(CheckDnnl(api.dnnl_primitive_execute(slab.primitive.get(), stream.get(),
                                                             static_cast<int>(arguments.size()), arguments.data())));
    return CheckDnnl(api.dnnl_stream_wait(stream.get()));
}

Status MultiplyByOneDnn(const KernelArgs &args)
{
    std::vector<Status> statuses(args.Tiling<OneDnnTilingData>().Tasks());
    args.ParallelFor(std::ssize(statuses), [&](int64_t task) { statuses[task] = RunSlab(args, task); });
    const auto failed = std::ranges::find(statuses, false, &Status::Ok);
    return failed == statuses.end() ? Status() : *failed;
}

} // namespace

KernelFunction OneDnnKernel() { return MultiplyByOneDnn; }

Verdict CheckOneDnn(const LaunchParam &launch, const MatrixProduct &product)
{
    // Below these, reordering the factors and entering the library cost more than its arithmetic saves.
    constexpr int64_t kMinExtent = 32;
    constexpr int64_t kMinMultiplyAdds = int64_t{1} << 20;
    if (std::min({product.rows, product.columns, product.depth}) < kMinExtent ||
        product.MultiplyAdds() < kMinMultiplyAdds) {
        return Verdict::Refuse("needs extents of at least {0}, and at least {1} multiply-adds", kMinExtent,
                               kMinMultiplyAdds);
    }
    const bool isBf16 = launch.GetInDesc(kLeftInput).dtype == TENSOR_DTYPE_BF16;
    // It takes terms in pairs, and an infinity in a last term that has no partner comes out as NaN.
    if (isBf16 && product.depth % 2 != 0) {
        return Verdict::Refuse("K is {0}, needs an even number for bfloat16", product.depth);
    }
    if (const Verdict verdict = CheckLibraryLayout(launch, product); !verdict.Accepted()) {
        return verdict;
    }
    if (!Dnnl().isUsable) {
        return Verdict::Refuse("no oneDNN {0} with OpenMP's threads, or with none, can be loaded", DNNL_VERSION_MAJOR);
    }
    if (isBf16 && (Dnnl().dnnl_get_effective_cpu_isa() & dnnl_cpu_isa_avx512_core) != dnnl_cpu_isa_avx512_core) {
        return Verdict::Refuse("oneDNN needs AVX-512 for bfloat16");
    }
    return Verdict::Accept();
}

Status OneDnnTiling(const LaunchParam &launch, const MatrixProduct &product, KernelInfo &info)
{
    // Slabs are multiples of oneDNN's own blocking.
    constexpr int64_t kRowUnit = 16;
    constexpr int64_t kColumnUnit = 64;
    auto &tiling = info.NewTiling<OneDnnTilingData>();
    tiling.product = product;
    Target share = launch.GetTarget();
    double bytes = BytesOfWork(launch, product);
    // Each axis is cut among the workers that the axes before it have left idle.
    const auto cut = [&](WorkSplit &split, int64_t items, int64_t multiple) {
        split = SplitWork(items, bytes / static_cast<double>(items), share, multiple);
        share.workers /= static_cast<int32_t>(split.tasks);
        bytes /= static_cast<double>(split.tasks);
    };
    const int64_t matrices = product.batch.Count();
    if (matrices % share.workers == 0 || matrices >= int64_t{4} * share.workers || share.workers % matrices == 0) {
        cut(tiling.batch, matrices, 1);
    } else {
        tiling.batch = {matrices, 1, matrices};
    }
    if (product.rows > product.columns) {
        cut(tiling.rows, product.rows, kRowUnit);
        cut(tiling.columns, product.columns, kColumnUnit);
    } else {
        cut(tiling.columns, product.columns, kColumnUnit);
        cut(tiling.rows, product.rows, kRowUnit);
    }
    if (tiling.batch.tasks == 1) {
        cut(tiling.batch, matrices, 1);
    }
    return {};
}

Status PrepareOneDnn(const LaunchParam &launch, KernelInfo &info)
{
    const SerialScope serial;
    const Mki::Detail::ForkGuard guard; // oneDNN locks its cache of primitives
    const auto &tiling = info.GetTiling<OneDnnTilingData>();
    constexpr size_t kPrimitiveBytes = size_t{1} << 20; // about what its generated code takes
    size_t stateBytes = 0;
    Slabs slabs;
    for (int64_t task = 0; task < tiling.Tasks(); ++task) {
        const SlabPlace place = tiling.Place(task);
        if (Slab &slab = slabs.ofKind[place.kind]; slab.primitive == nullptr) {
            MKI_ASSIGN_OR_RETURN(slab, CreateSlab(launch, tiling.product, place.extents));
            stateBytes += kPrimitiveBytes;
            const auto bytes =
                static_cast<int64_t>(Dnnl().dnnl_memory_desc_get_size(slab.Describe(DNNL_ARG_SCRATCHPAD)));
            slabs.scratchPerTask = std::max(slabs.scratchPerTask, RoundUp(bytes, kScratchAlignment));
        }
    }
    info.SetScratchBytes(slabs.scratchPerTask * tiling.Tasks()); // oneDNN leaves itself room to align its parts
    info.SetState(std::make_shared<const Slabs>(std::move(slabs)), stateBytes);
    return {};
}

} // namespace AsdOps::Gemm
#endif
