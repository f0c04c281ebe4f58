// MatMul by oneDNN. It does no threading of its own here: each of our tasks gives it a slab of the product, so the
// call's thread count and executor hold.
#include "kernels/mat_mul/libraries/libraries.h"

#ifndef MKI_ONEDNN_FOLDER
void AsdOps::AddOneDnnRows(std::vector<Mki::KernelRow> &) {}
#else

#include <oneapi/dnnl/dnnl.h>

#include <algorithm>
#include <array>
#include <memory>

#include "kernels/common/cpu/bf16_instructions.h"
#include "kernels/common/optional_library.h"
#include "kernels/mat_mul/blocks.h"
#include "kernels/mat_mul/operands.h"
#include "mki/fork_guard.h"
#include "mki/serial_scope.h"

namespace AsdOps {
using namespace Mki;
namespace {

struct OneDnn {
    OptionalLibrary library = {StrCat("libdnnl.so.", DNNL_VERSION_MAJOR), MKI_ONEDNN_FOLDER};
    // NOLINTBEGIN(readability-identifier-naming)
    MKI_IMPORT(library, dnnl_version);
    MKI_IMPORT(library, dnnl_get_effective_cpu_isa);
    MKI_IMPORT(library, dnnl_engine_create);
    MKI_IMPORT(library, dnnl_stream_create);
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
};

const OneDnn &Api()
{
    return Mki::Detail::AtFirstUse([] { return OneDnn(); });
}

Status Check(dnnl_status_t status)
{
    const ErrorCode code = status == dnnl_out_of_memory   ? ErrorCode::RESOURCE_EXHAUSTED
                           : status == dnnl_unimplemented ? ErrorCode::UNSUPPORTED
                                                          : ErrorCode::DEVICE_ERROR;
    return status == dnnl_success ? Status() : Fail(code, "oneDNN failed with status ", static_cast<int>(status));
}

using Triple = std::array<int64_t, 3>; // batch, rows, columns

struct OneDnnTilingData {
    MatrixProduct product = {};
    int32_t axis = 0; ///< That of the output's batch, rows and columns which is cut into slabs.
    WorkSplit split = {};
};
MKI_FIELDS(OneDnnTilingData, product, axis, split);

// In the order of `MatrixProduct`'s operands, then the scratch.
constexpr std::array kArguments = {DNNL_ARG_DST, DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_BIAS, DNNL_ARG_SCRATCHPAD};
constexpr int64_t kScratchAlignment = 64;

struct Slab {
    std::shared_ptr<dnnl_primitive_desc> desc;
    std::shared_ptr<dnnl_primitive> primitive;

    // Null for an absent bias, or where it needs no scratch.
    const_dnnl_memory_desc_t Describe(int argument) const
    {
        const_dnnl_memory_desc_t memory =
            Api().dnnl_primitive_desc_query_md(desc.get(), dnnl_query_exec_arg_md, argument);
        return Api().dnnl_memory_desc_get_size(memory) != 0 ? memory : nullptr;
    }
};

struct Slabs {
    Slab whole;
    Slab last;
    int64_t scratchPerTask = 0;
};

Verdict CheckOneDnn(const LaunchParam &launch)
{
    // Below these, reordering the factors and entering the library cost more than its arithmetic saves.
    constexpr int64_t kLeastExtent = 32;
    constexpr int64_t kLeastMultiplyAdds = int64_t{1} << 20;
    const MatrixProduct product = ProductOf(launch);
    if (std::min({product.rows, product.columns, product.depth}) < kLeastExtent ||
        product.MultiplyAdds() < kLeastMultiplyAdds) {
        return Verdict::Refuse("needs extents of at least {0}, and at least {1} multiply-adds", kLeastExtent,
                               kLeastMultiplyAdds);
    }
    const bool isBf16 = launch.GetInDesc(0).dtype == TENSOR_DTYPE_BF16;
    // It takes terms in pairs, and an infinity in a last term that has no partner comes out as NaN.
    if (isBf16 && product.depth % 2 != 0) {
        return Verdict::Refuse("K is {0}, needs an even number for bfloat16", product.depth);
    }
    if (const Verdict verdict = CheckLibraryLayout(launch, product); !verdict.Accepted()) {
        return verdict;
    }
    // It multiplies bfloat16 in pairs, and an infinity that ends an odd row then becomes NaN.
    if (launch.GetInDesc(0).dtype == TENSOR_DTYPE_BF16 && product.depth % 2 != 0) {
        return Verdict::Refuse("K is {0}, needs an even one for bfloat16", product.depth);
    }
    if (!Api().isUsable) {
        return Verdict::Refuse("no oneDNN {0} with OpenMP's threads, or with none, can be loaded", DNNL_VERSION_MAJOR);
    }
    if (isBf16 && (Api().dnnl_get_effective_cpu_isa() & dnnl_cpu_isa_avx512_core) != dnnl_cpu_isa_avx512_core) {
        return Verdict::Refuse("oneDNN needs AVX-512 for bfloat16");
    }
    return Verdict::Accept();
}

Status OneDnnTiling(const LaunchParam &launch, KernelInfo &info)
{
    constexpr int64_t kSlabUnit = 64; // the columns of oneDNN's own tiles
    auto &tiling = info.NewTiling<OneDnnTilingData>();
    const MatrixProduct &product = tiling.product = ProductOf(launch);
    const Triple extents = {product.batch.Count(), product.rows, product.columns};
    const int64_t workers = launch.GetTarget().workers;
    const bool sharesBatch = extents[0] % workers == 0 || extents[0] >= 4 * workers;
    tiling.axis = sharesBatch ? 0 : product.rows > product.columns ? 1 : 2;
    const int64_t items = extents[tiling.axis];
    tiling.split = SplitWork(items, BytesOfWork(launch, product) / static_cast<double>(items), launch.GetTarget(),
                             sharesBatch ? 1 : kSlabUnit);
    return {};
}

// Steps along the output's batch, rows and columns move each operand by this much.
std::array<Triple, kMaxOperands> StepsOf(const MatrixProduct &product)
{
    const auto &batch = product.batch.strides;
    return {{{batch[MatrixProduct::kOut][0], product.out.row, 1},
             {batch[MatrixProduct::kLeft][0], product.left.row, 0},
             {batch[MatrixProduct::kRight][0], 0, product.right.column},
             {0, 0, 1}}};
}

Result<Slab> CreateSlab(const LaunchParam &launch, const OneDnnTilingData &tiling, int64_t items)
{
    const OneDnn &api = Api();
    const MatrixProduct &product = tiling.product;
    Triple extents = {product.batch.Count(), product.rows, product.columns};
    extents[tiling.axis] = items;
    const auto describe = [&](size_t operand, int64_t rows, int64_t columns, MatrixStrides strides) {
        const int64_t batchStride = product.batch.strides[operand][0];
        const bool isBatched = extents[0] > 1 && batchStride != 0;
        const dnnl_dims_t dims = {isBatched ? extents[0] : 1, rows, columns};
        const dnnl_dims_t steps = {isBatched ? batchStride : std::max(rows * strides.row, columns * strides.column),
                                   strides.row, strides.column};
        const bool isFactor = operand == MatrixProduct::kLeft || operand == MatrixProduct::kRight;
        const TensorDType dtype = (isFactor ? launch.GetInDesc(0) : launch.GetOutDesc(0)).dtype;
        return Create<Check>(api.dnnl_memory_desc_create_with_strides, api.dnnl_memory_desc_destroy, 3, dims,
                             dtype == TENSOR_DTYPE_BF16 ? dnnl_bf16 : dnnl_f32, steps);
    };
    MKI_ASSIGN_OR_RETURN(const auto out, describe(MatrixProduct::kOut, extents[1], extents[2], product.out));
    MKI_ASSIGN_OR_RETURN(const auto left, describe(MatrixProduct::kLeft, extents[1], product.depth, product.left));
    MKI_ASSIGN_OR_RETURN(const auto right, describe(MatrixProduct::kRight, product.depth, extents[2], product.right));
    MKI_ASSIGN_OR_RETURN(const auto bias, describe(MatrixProduct::kBias, 1, extents[2], {extents[2], 1}));

    MKI_ASSIGN_OR_RETURN(const auto attributes,
                         Create<Check>(api.dnnl_primitive_attr_create, api.dnnl_primitive_attr_destroy));
    MKI_RETURN_IF_ERROR(
        Check(api.dnnl_primitive_attr_set_scratchpad_mode(attributes.get(), dnnl_scratchpad_mode_user)));
    // The host or the environment may have made narrower arithmetic the default.
    MKI_RETURN_IF_ERROR(Check(api.dnnl_primitive_attr_set_fpmath_mode(attributes.get(), dnnl_fpmath_mode_strict)));
    MKI_ASSIGN_OR_RETURN(auto desc, Create<Check>(api.dnnl_matmul_primitive_desc_create,
                                                  api.dnnl_primitive_desc_destroy, api.engine, left.get(), right.get(),
                                                  launch.HasInTensor(kBiasInput) ? bias.get() : nullptr, out.get(),
                                                  attributes.get()));
    MKI_ASSIGN_OR_RETURN(auto primitive,
                         Create<Check>(api.dnnl_primitive_create, api.dnnl_primitive_destroy, desc.get()));
    return Slab{std::move(desc), std::move(primitive)};
}

Status PrepareOneDnn(const LaunchParam &launch, KernelInfo &info)
{
    const SerialScope serial;
    const Mki::Detail::ForkGuard guard; // oneDNN locks its cache of primitives
    const auto &tiling = info.GetTiling<OneDnnTilingData>();
    const WorkSplit &split = tiling.split;
    MKI_ASSIGN_OR_RETURN(Slab whole, CreateSlab(launch, tiling, std::min(split.itemsPerTask, split.items)));
    MKI_ASSIGN_OR_RETURN(Slab last, CreateSlab(launch, tiling, split.items - (split.tasks - 1) * split.itemsPerTask));
    const auto bytesOf = [](const Slab &slab) {
        return static_cast<int64_t>(Api().dnnl_memory_desc_get_size(slab.Describe(DNNL_ARG_SCRATCHPAD)));
    };
    const int64_t scratchPerTask = RoundUp(std::max(bytesOf(whole), bytesOf(last)), kScratchAlignment);
    info.SetScratchBytes(scratchPerTask * split.tasks); // oneDNN leaves itself room to align its parts
    info.SetState(std::make_shared<const Slabs>(Slabs{std::move(whole), std::move(last), scratchPerTask}));
    return {};
}

Status RunSlab(const KernelArgs &args, int64_t task)
{
    const SerialScope serial;
    const OneDnn &api = Api();
    const auto &tiling = args.Tiling<OneDnnTilingData>();
    const Slabs &slabs = *args.info.GetState<Slabs>();
    const Slab &slab = task + 1 < tiling.split.tasks ? slabs.whole : slabs.last;
    const std::array<const std::byte *, kMaxOperands> starts = {args.Out(0), args.In(0), args.In(1),
                                                                args.In(kBiasInput)};
    const int64_t factorBytes = ElementSize(args.launch.GetInDesc(0).dtype);
    const int64_t outBytes = ElementSize(args.launch.GetOutDesc(0).dtype);
    const Offsets widths = {outBytes, factorBytes, factorBytes, outBytes};

    std::vector<std::shared_ptr<dnnl_memory>> memories;
    std::vector<dnnl_exec_arg_t> arguments;
    for (size_t i = 0; i < kArguments.size(); ++i) {
        if (const_dnnl_memory_desc_t desc = slab.Describe(kArguments[i])) {
            const std::byte *data = i == kMaxOperands
                                        ? args.Scratch<std::byte>(task * slabs.scratchPerTask)
                                        : starts[i] + task * tiling.split.itemsPerTask *
                                                          StepsOf(tiling.product)[i][tiling.axis] * widths[i];
            MKI_ASSIGN_OR_RETURN(auto memory, Create<Check>(api.dnnl_memory_create, api.dnnl_memory_destroy, desc,
                                                            api.engine, const_cast<std::byte *>(data)));
            arguments.push_back({kArguments[i], memory.get()});
            memories.push_back(std::move(memory));
        }
    }
    MKI_ASSIGN_OR_RETURN(const auto stream, Create<Check>(api.dnnl_stream_create, api.dnnl_stream_destroy, api.engine,
                                                          dnnl_stream_default_flags));
    return Check(api.dnnl_primitive_execute(slab.primitive.get(), stream.get(), static_cast<int>(arguments.size()),
                                            arguments.data()));
}

Status MatMulByOneDnn(const KernelArgs &args)
{
    std::vector<Status> statuses(args.Tiling<OneDnnTilingData>().split.tasks);
    args.ParallelFor(std::ssize(statuses), [&](int64_t task) { statuses[task] = RunSlab(args, task); });
    const auto failed = std::ranges::find(statuses, false, &Status::Ok);
    return failed == statuses.end() ? Status() : failed->At("MatMulOperation");
}

constexpr KernelFamily kOneDnn = {"oneDnn", CheckOneDnn, OneDnnTiling, sizeof(OneDnnTilingData), {}, PrepareOneDnn};

} // namespace

// Where oneDNN has no instructions that our kernels lack, its rows come last, and only a pin reaches them.
void AddOneDnnRows(std::vector<KernelRow> &rows)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512bw")) {
        rows.insert(HasBf16Instructions() ? rows.begin() : rows.end(),
                    {"MatMulBF16OneDnnKernel", &kOneDnn, {.inputs = {TENSOR_DTYPE_BF16}}, MatMulByOneDnn});
    }
#endif
    rows.push_back({"MatMulF32OneDnnKernel", &kOneDnn, {.inputs = {TENSOR_DTYPE_FLOAT}}, MatMulByOneDnn});
}

} // namespace AsdOps
#endif
