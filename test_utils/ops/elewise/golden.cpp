#include <ATen/TensorOperators.h>
#include <ATen/ops/abs.h>
#include <ATen/ops/add.h>
#include <ATen/ops/cos.h>
#include <ATen/ops/div.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/eq.h>
#include <ATen/ops/erf.h>
#include <ATen/ops/exp.h>
#include <ATen/ops/gt.h>
#include <ATen/ops/log.h>
#include <ATen/ops/logical_and.h>
#include <ATen/ops/logical_not.h>
#include <ATen/ops/logical_or.h>
#include <ATen/ops/lt.h>
#include <ATen/ops/maximum.h>
#include <ATen/ops/minimum.h>
#include <ATen/ops/mul.h>
#include <ATen/ops/neg.h>
#include <ATen/ops/pow.h>
#include <ATen/ops/reciprocal.h>
#include <ATen/ops/rsqrt.h>
#include <ATen/ops/sin.h>
#include <ATen/ops/sqrt.h>
#include <ATen/ops/sub.h>
#include <ATen/ops/tanh.h>
#include <ATen/ops/where.h>

#include <algorithm>
#include <cmath>

#include "asdops/params/elewise.h"
#include "test_utils/goldens/aten.h"

namespace Mki::Test::ElewiseOp {
namespace {

using AsdOps::OpParam::Elewise;

at::Tensor &Compute(Elewise::ElewiseType type, at::Tensor &y, const at::Tensor &a, const at::Tensor &b,
                    const at::Tensor &c = {})
{
    switch (type) {
    case Elewise::ELEWISE_ADD: return at::add_out(y, a, b);
    case Elewise::ELEWISE_SUB: return at::sub_out(y, a, b);
    case Elewise::ELEWISE_MUL: return at::mul_out(y, a, b);
    case Elewise::ELEWISE_DIV: return a.is_floating_point() ? at::div_out(y, a, b) : at::div_out(y, a, b, "trunc");
    case Elewise::ELEWISE_POW: return at::pow_out(y, a, b);
    case Elewise::ELEWISE_MAX: return at::maximum_out(y, a, b);
    case Elewise::ELEWISE_MIN: return at::minimum_out(y, a, b);
    case Elewise::ELEWISE_EQUAL: return at::eq_out(y, a, b);
    case Elewise::ELEWISE_LESS: return at::lt_out(y, a, b);
    case Elewise::ELEWISE_GREATER: return at::gt_out(y, a, b);
    case Elewise::ELEWISE_AND: return at::logical_and_out(y, a, b);
    case Elewise::ELEWISE_OR: return at::logical_or_out(y, a, b);
    case Elewise::ELEWISE_NEG: return at::neg_out(y, a);
    case Elewise::ELEWISE_ABS: return at::abs_out(y, a);
    case Elewise::ELEWISE_EXP: return at::exp_out(y, a);
    case Elewise::ELEWISE_LOG: return at::log_out(y, a);
    case Elewise::ELEWISE_SQRT: return at::sqrt_out(y, a);
    case Elewise::ELEWISE_RSQRT: return at::rsqrt_out(y, a);
    case Elewise::ELEWISE_RECIPROCAL: return at::reciprocal_out(y, a);
    case Elewise::ELEWISE_SIN: return at::sin_out(y, a);
    case Elewise::ELEWISE_COS: return at::cos_out(y, a);
    case Elewise::ELEWISE_TANH: return at::tanh_out(y, a);
    case Elewise::ELEWISE_ERF: return at::erf_out(y, a);
    case Elewise::ELEWISE_NOT: return at::logical_not_out(y, a);
    case Elewise::ELEWISE_CAST: return y.copy_(a);
    case Elewise::ELEWISE_WHERE: return at::where_out(y, a, b, c);
    case Elewise::ELEWISE_UNDEFINED: break;
    }
    throw std::invalid_argument("elewiseType is not set");
}

bool GivesBool(Elewise::ElewiseType type)
{
    return type == Elewise::ELEWISE_EQUAL || type == Elewise::ELEWISE_LESS || type == Elewise::ELEWISE_GREATER ||
           type == Elewise::ELEWISE_AND || type == Elewise::ELEWISE_OR || type == Elewise::ELEWISE_NOT;
}

bool IsIntegerDivision(const GoldenContext &context)
{
    return context.opDesc.specificParam.Get<Elewise>().elewiseType == Elewise::ELEWISE_DIV &&
           !Input(context, 0).is_floating_point();
}

// LibTorch throws on a zero divisor, and traps on the least integer over −1.
Status CheckIntegerDivision(const GoldenContext &context)
{
    const at::Tensor a = Input(context, 0);
    const at::Tensor b = Input(context, 1);
    const at::Tensor quotient = at::where(b.eq(-1), a.neg(), a.div(b.masked_fill(b.eq(0) | b.eq(-1), 1), "trunc"));
    const at::Tensor isByZero = b.eq(0).expand_as(quotient);
    MKI_RETURN_IF_ERROR(context.ExpectDataError(AnyOf(isByZero), ErrorCode::INVALID_ARGUMENT));
    // The contract leaves a division by zero unspecified, so only the other elements are checked.
    return ExpectOutput(context, 0, at::where(isByZero, Output(context, 0), quotient));
}

// The vector library behind LibTorch's float64 square root does not always round to nearest.
at::Tensor NearestSqrt(const at::Tensor &x)
{
    at::Tensor roots = x.clone(at::MemoryFormat::Contiguous);
    auto *first = roots.data_ptr<double>();
    std::transform(first, first + roots.numel(), first, [](double value) { return std::sqrt(value); });
    return roots;
}

at::Tensor Expected(const Elewise &param, const at::Tensor &a, const at::Tensor &b, const at::Tensor &c)
{
    switch (param.elewiseType) {
    case Elewise::ELEWISE_CAST: return Convert(a, ToAten(param.outDtype));
    case Elewise::ELEWISE_WHERE: return at::where(a, b, c);
    case Elewise::ELEWISE_SQRT: return Convert(NearestSqrt(a.to(at::kDouble)), a.scalar_type());
    default: break;
    }
    const at::Tensor wideA = Widen(a);
    at::Tensor y = at::empty({0}, wideA.options());
    Compute(param.elewiseType, y, wideA, b.defined() ? Widen(b) : b);
    if (GivesBool(param.elewiseType)) {
        return Convert(y, at::kBool);
    }
    if (b.defined() && b.scalar_type() != a.scalar_type()) { // the contract rounds to float32 first
        return Convert(Convert(y, at::kFloat), (b.element_size() < a.element_size() ? b : a).scalar_type());
    }
    return Convert(y, a.scalar_type());
}

Status ElewiseGolden(const GoldenContext &context)
{
    if (IsIntegerDivision(context)) {
        return CheckIntegerDivision(context);
    }
    const auto &param = context.opDesc.specificParam.Get<Elewise>();
    return ExpectOutput(context, 0, Expected(param, Input(context, 0), Input(context, 1), Input(context, 2)));
}

Result<Baseline> OneCall(const GoldenContext &context)
{
    const at::Tensor a = Input(context, 0);
    const at::Tensor b = Input(context, 1);
    // Only 0 and the least integer are their own negatives.
    if (IsIntegerDivision(context) && AnyOf(a.lt(0) & a.eq(a.neg()) & b.eq(-1))) {
        return Fail(ErrorCode::UNSUPPORTED, "LibTorch cannot divide the least integer by -1");
    }
    return AsBaseline([type = context.opDesc.specificParam.Get<Elewise>().elewiseType, y = Output(context, 0), a, b,
                       c = Input(context, 2)]() mutable { Compute(type, y, a, b, c); });
}

} // namespace

MKI_EXPORT_REFERENCE(ElewiseOperation, .golden = &ElewiseGolden, .baseline = &OneCall)

} // namespace Mki::Test::ElewiseOp
