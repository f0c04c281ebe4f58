#include <ATen/ops/addmm.h>
#include <ATen/ops/matmul.h>

#include "asdops/params/mat_mul.h"
#include "test_utils/goldens/aten.h"

namespace Mki::Test::MatMulOp {
namespace {

struct Terms {
    at::Tensor a;
    at::Tensor b;
    at::Tensor bias;
};

Terms TermsOf(const GoldenContext &context)
{
    const auto &param = context.opDesc.specificParam.Get<AsdOps::OpParam::MatMul>();
    return {param.transposeA ? Input(context, 0).mT() : Input(context, 0),
            param.transposeB ? Input(context, 1).mT() : Input(context, 1), Input(context, 2)};
}

Status MatMulGolden(const GoldenContext &context)
{
    const auto [a, b, bias] = TermsOf(context);
    const at::Tensor sums = Widen(a).matmul(Widen(b));
    const at::Tensor magnitudes = Widen(a).abs().matmul(Widen(b).abs());
    if (bias.defined()) {
        sums.add_(Widen(bias));
        magnitudes.add_(Widen(bias).abs());
    }
    return ExpectOutput(context, 0, Convert(sums, Output(context, 0).scalar_type()), magnitudes);
}

void Multiply(const Terms &terms, at::Tensor &y)
{
    if (terms.bias.defined() && y.dim() == 2) {
        at::addmm_out(y, terms.bias, terms.a, terms.b);
        return;
    }
    at::matmul_out(y, terms.a, terms.b);
    if (terms.bias.defined()) {
        y.add_(terms.bias);
    }
}

Result<Baseline> AddMm(const GoldenContext &context)
{
    const Terms terms = TermsOf(context);
    at::Tensor y = Output(context, 0);
    if (y.scalar_type() == terms.a.scalar_type()) {
        return AsBaseline([terms, y]() mutable { Multiply(terms, y); });
    }
    // On a CPU, LibTorch keeps a product's float32 digits only if the factors are float32.
    const auto floats = [](const at::Tensor &tensor) { return tensor.defined() ? tensor.to(at::kFloat) : tensor; };
    return AsBaseline([terms, floats, y, sums = floats(y)]() mutable {
        Multiply({floats(terms.a), floats(terms.b), floats(terms.bias)}, sums);
        y.copy_(sums);
    });
}

} // namespace

MKI_EXPORT_REFERENCE(MatMulOperation, .golden = &MatMulGolden, .baseline = &AddMm)

} // namespace Mki::Test::MatMulOp
