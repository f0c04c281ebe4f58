#include "kernels/common/shapes.h"
#include "kernels/elewise/elewise/elewise_kernels.h"
#include "kernels/shared/pointwise/elewise_functions.h"
#include "mki/operation.h"

namespace AsdOps::ElewiseOp {
using namespace Mki;
using OpParam::Elewise;
namespace {

Status CheckArity(const LaunchParam &launch, Elewise::ElewiseType type, size_t arity)
{
    for (size_t i = 0; i < kMaxPointwiseInputs; ++i) {
        if (launch.HasInTensor(i) != (i < arity)) {
            return InvalidArgument(type, " takes ", arity, arity == 1 ? " input" : " inputs", ", but input ", i,
                                   i < arity ? " is missing" : " is given");
        }
    }
    return {};
}

bool IsScalarBeside16Bits(const TensorDesc &scalar, const TensorDesc &other)
{
    return scalar.dtype == TENSOR_DTYPE_FLOAT && scalar.Rank() == 0 && k16BitFloatDtypes.Contains(other.dtype);
}

Result<TensorDType> InferDtype(const LaunchParam &launch, const Elewise &param, const ElewiseTraits &traits)
{
    if (param.elewiseType == Elewise::ELEWISE_CAST) {
        if (!kAllDtypes.Contains(param.outDtype)) {
            return InvalidArgument("ELEWISE_CAST needs outDtype");
        }
        return param.outDtype;
    }
    if (param.elewiseType == Elewise::ELEWISE_WHERE) {
        MKI_RETURN_IF_ERROR(ExpectDtype(launch, A, "condition", TENSOR_DTYPE_BOOL));
    }
    const size_t last = traits.arity - 1;
    TensorDType dtype = launch.GetInDesc(last).dtype;
    const bool isScalarFirst = last == 1 && IsScalarBeside16Bits(launch.GetInDesc(A), launch.GetInDesc(B));
    if (last == 1 && IsScalarBeside16Bits(launch.GetInDesc(B), launch.GetInDesc(A))) {
        dtype = launch.GetInDesc(A).dtype;
    } else if (last > 0 && launch.GetInDesc(last - 1).dtype != dtype && !isScalarFirst) {
        return InvalidArgument("input ", last - 1, " is ", launch.GetInDesc(last - 1).dtype, " and input ", last,
                               " is ", dtype, "; cast one of them");
    }
    const TensorDType result = traits.givesBool ? TENSOR_DTYPE_BOOL : dtype;
    if (param.outDtype != TENSOR_DTYPE_UNDEFINED && param.outDtype != result) {
        return InvalidArgument("outDtype is ", param.outDtype, ", but ", param.elewiseType, " gives ", result);
    }
    return result;
}

Status InferShape(const LaunchParam &launch, Shapes &shapes)
{
    const auto &param = launch.GetParam<Elewise>();
    if (kElewiseTraits[param.elewiseType].arity == 0) {
        return InvalidArgument("elewiseType is ", param.elewiseType, ", needs a function such as ELEWISE_ADD");
    }
    const ElewiseTraits &traits = kElewiseTraits[param.elewiseType];
    MKI_RETURN_IF_ERROR(CheckArity(launch, param.elewiseType, traits.arity));
    MKI_ASSIGN_OR_RETURN(const TensorDType dtype, InferDtype(launch, param, traits));
    shapes.push_back({dtype, launch.GetInDesc(A).dims});
    for (size_t i = 1; i < traits.arity; ++i) {
        MKI_RETURN_IF_ERROR(BroadcastInto(shapes[0].dims, launch.GetInDesc(i).dims));
    }
    return {};
}

template <PointwiseKernel Select> Status Where(const KernelArgs &args)
{
    return Select(args, args.Tiling<ElewiseTilingData>().pointwise, ElewiseOperands(args));
}

// Adds kernel entries such as `MulByScalarKernel` and `ScalarMulKernel`.
void AddScalarEntries(std::vector<KernelRow> &entries, Elewise::ElewiseType type, std::string_view name)
{
    const auto add = [&](const std::string &stem, DtypeSet a, DtypeSet b) {
        PointwiseFamilies<ElewisePlanner>::AddEntries(entries, stem, {.inputs = {a, b}, .variant = type},
                                                      ElewiseScalarOnCpu, MKI_CUDA_KERNEL(ElewiseScalarOnCuda));
    };
    add(StrCat(name, "ByScalar"), k16BitFloatDtypes, TENSOR_DTYPE_FLOAT);
    add(StrCat("Scalar", name), TENSOR_DTYPE_FLOAT, k16BitFloatDtypes);
}

std::vector<KernelRow> Entries()
{
    std::vector<KernelRow> entries;
    const auto add = [&entries](Elewise::ElewiseType type, std::string_view name, DtypeSet dtypes, KernelFunction cpu,
                                KernelFunction cuda) {
        for (const TensorDType dtype : dtypes) {
            Signature signature = {.inputs = {dtype, dtype, dtype}, .variant = type};
            signature.inputs.resize(kElewiseTraits[type].arity);
            if (type == Elewise::ELEWISE_WHERE) {
                signature.inputs[A] = TENSOR_DTYPE_BOOL;
            } else if (type == Elewise::ELEWISE_CAST) {
                signature.outputs = {CastResults(dtype)};
            }
            PointwiseFamilies<ElewisePlanner>::AddEntries(entries, StrCat(name, KernelSuffix(dtype)), signature, cpu,
                                                          cuda);
        }
    };
    ForEachElewiseFunction([&]<class F, DtypeSet Dtypes>(ElewiseFunction<F, Dtypes> function) {
        add(function.type, function.name, Dtypes, ElewiseOnCpu, MKI_CUDA_KERNEL(ElewiseOnCuda));
        if constexpr (F::kArity == 2) {
            AddScalarEntries(entries, function.type, function.name);
        }
    });
    add(Elewise::ELEWISE_CAST, "Cast", kAllDtypes, CastOnCpu, MKI_CUDA_KERNEL(CastOnCuda));
    add(Elewise::ELEWISE_WHERE, "Where", kAllDtypes, Where<SelectOnCpu>, MKI_CUDA_KERNEL(Where<SelectOnCuda>));
    return entries;
}

} // namespace

OperationSpec ElewiseOperation()
{
    return {.name = "ElewiseOperation",
            .param = &kParamTypeOf<Elewise>,
            .inputs = {{"a"}, {"b", true}, {"c", true}},
            .inferShape = InferShape,
            .variantField = "elewiseType",
            .variantOf = [](const Any &param) -> int64_t { return param.Get<Elewise>().elewiseType; },
            .inPlace = {{0, 0}, {0, 1}, {0, 2}},
            .kernels = Entries()};
}

} // namespace AsdOps::ElewiseOp
