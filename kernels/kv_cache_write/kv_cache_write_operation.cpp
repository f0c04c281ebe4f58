#include "asdops/params/kv_cache_write.h"
#include "kernels/common/shapes.h"
#include "kernels/kv_cache_write/kv_cache_write/kv_cache_write_kernels.h"
#include "kernels/shared/copy/strided_copy.h"
#include "mki/operation.h"
#include "mki/paged_cache.h"

namespace AsdOps::KvCacheWriteOp {
using namespace Copy;
using namespace Mki;
namespace {

constexpr size_t kCaches[] = {K_CACHE, V_CACHE, K_SCALES, V_SCALES}; // in the order of the outputs

Status CheckDims(const LaunchParam &launch)
{
    const Dims &k = launch.GetInDesc(K).dims;
    const Dims &v = launch.GetInDesc(V).dims;
    const Dims &kCache = launch.GetInDesc(K_CACHE).dims;
    if (k.size() != 3) {
        return InvalidArgument("k has dims ", k, ", needs [T, Hk, D]");
    }
    if (v.size() != 3 || v[0] != k[0] || v[1] != k[1]) {
        return InvalidArgument("v has dims ", v, ", needs [", k[0], ", ", k[1], ", Dv] to match k");
    }
    if (kCache.size() != 4 || kCache[2] != k[1] || kCache[3] != k[2]) {
        return InvalidArgument("kCache has dims ", kCache, ", needs [pages, pageSize, ", k[1], ", ", k[2],
                               "] to match k");
    }
    MKI_RETURN_IF_ERROR(ExpectTensor(launch, V_CACHE, "vCache", launch.GetInDesc(K_CACHE).dtype,
                                     {kCache[0], kCache[1], v[1], v[2]}, "the pages of kCache with the heads of v"));
    return ExpectTensor(launch, SLOTS, "slots", kIndexDtypes, {k[0]}, "one for each token");
}

Status CheckDtypes(const LaunchParam &launch)
{
    const TensorDType dtype = launch.GetInDesc(K).dtype;
    MKI_RETURN_IF_ERROR(ExpectDtype(launch, V, "v", dtype));
    if (launch.HasInTensor(K_SCALES) || launch.HasInTensor(V_SCALES)) {
        return ExpectDtype(launch, K, "k, with scales,", kFloatDtypes);
    }
    if (kFloatDtypes.Contains(dtype) && launch.GetInDesc(K_CACHE).dtype == TENSOR_DTYPE_INT8) {
        return InvalidArgument("kCache is int8, which needs kScales and vScales");
    }
    return ExpectDtype(launch, K_CACHE, "kCache", dtype == TENSOR_DTYPE_FLOAT ? kFloatDtypes : dtype);
}

Status InferShape(const LaunchParam &launch, Shapes &shapes)
{
    MKI_RETURN_IF_ERROR(CheckDtypes(launch));
    MKI_RETURN_IF_ERROR(CheckDims(launch));
    MKI_RETURN_IF_ERROR(ExpectCacheScales(launch, K_CACHE, K_SCALES));
    for (const size_t cache : kCaches) {
        if (launch.HasInTensor(cache)) {
            shapes.push_back({launch.GetInDesc(cache).dtype, launch.GetInDesc(cache).dims});
        }
    }
    return {};
}

template <CopyKernel Copy, KernelFunction Write> Status CopyAndWrite(const KernelArgs &args)
{
    for (size_t output = 0; output < args.launch.GetOutTensorCount(); ++output) {
        MKI_RETURN_IF_ERROR(CopyUnlessInPlace(args, Copy, output, kCaches[output]));
    }
    return Write(args);
}

constexpr KernelFamily kWrite =
    Family<KvCacheWriteTilingData>("kv_cache_write", nullptr, KvCacheWriteTiling,
                                   {kOwnPromises, Promise::STRIDED, Promise::IN_PLACE, Promise::BATCH_INVARIANT});

Result<PageSelection> SelectWritten(const LaunchParam &launch, IntegerReader read)
{
    const Dims &cache = launch.GetInDesc(K_CACHE).dims;
    const int64_t pageSize = std::max<int64_t>(cache[1], 1);
    PageSelection selection;
    MKI_ASSIGN_OR_RETURN(selection.addresses, read(SLOTS));
    PageRenumbering renumber(cache[0], selection.pages);
    for (int64_t &slot : selection.addresses) {
        slot = slot < 0 ? slot : renumber(slot / pageSize) * pageSize + slot % pageSize;
    }
    return selection;
}

constexpr PagedCache kPaging = {kCaches, SLOTS, true, SelectWritten};

} // namespace

OperationSpec KvCacheWriteOperation()
{
    return {.name = "KvCacheWriteOperation",
            .param = &kParamTypeOf<OpParam::KvCacheWrite>,
            .inputs = {{"k"},
                       {"v"},
                       {"kCache"},
                       {"vCache"},
                       {.name = "slots", .isIndex = true},
                       {"kScales", true},
                       {"vScales", true}},
            .inferShape = InferShape,
            .inPlace = {{K, K_CACHE}, {V, V_CACHE}, {kScalesOutput + K, K_SCALES}, {kScalesOutput + V, V_SCALES}},
            .kernels = {{"KvCacheWriteKernel",
                         &kWrite,
                         {},
                         CopyAndWrite<CopyViewOnCpu, WriteSlotsOnCpu>,
                         MKI_CUDA_KERNEL((CopyAndWrite<CopyViewOnCuda, WriteSlotsOnCuda>))}},
            .updatesInPlace = true,
            .pagedCache = &kPaging};
}

} // namespace AsdOps::KvCacheWriteOp
