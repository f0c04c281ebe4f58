// One layer of a Llama-like model as a program, with random weights. It is compiled once, then reads a prompt in one
// step and again in steps of other sizes, which must agree.
#include <algorithm>
#include <array>
#include <cmath>
#include <iostream>
#include <map>
#include <numeric>
#include <random>

#include "asdops/program_ops.h"

namespace {

using namespace Mki;
using Floats = std::vector<float>;

constexpr int64_t kHeads = 4;
constexpr int64_t kKeyHeads = 2;
constexpr int64_t kHeadSize = 16;
constexpr int64_t kHidden = kHeads * kHeadSize;
constexpr int64_t kInner = 96;
constexpr int64_t kPages = 3;
constexpr int64_t kPageSize = 4;
constexpr int64_t kContext = kPages * kPageSize;

// The tensors that stay bound from step to step.
class Model {
public:
    Value Constant(Program &program, const std::string &name, const Dims &dims, Floats values)
    {
        return program.Input(name, Keep(name, dims, std::move(values)));
    }

    Value Weight(Program &program, const std::string &name, const Dims &dims)
    {
        return Constant(program, name, dims, Random(TensorDesc{.dims = dims}.Numel()));
    }

    Value Cache(Program &program, const std::string &name)
    {
        const Dims dims = {kPages, kPageSize, kKeyHeads, kHeadSize};
        return program.State(name, Keep(name, dims, Floats(kContext * kKeyHeads * kHeadSize)));
    }

    Floats Random(int64_t count)
    {
        Floats values(count);
        std::ranges::generate(values, [this] { return std::uniform_real_distribution(-0.3F, 0.3F)(random_); });
        return values;
    }

    Status BindTo(CompiledProgram &layer) const
    {
        for (const auto &[name, kept] : tensors_) {
            MKI_RETURN_IF_ERROR(layer.Bind(name, kept.view));
        }
        return {};
    }

private:
    struct Kept {
        Floats values;
        Tensor view = {};
    };

    TensorDesc Keep(const std::string &name, const Dims &dims, Floats values)
    {
        Kept &kept = tensors_[name] = {std::move(values)};
        kept.view = ViewOf(kept.values, dims);
        return kept.view.desc;
    }

    std::mt19937 random_;
    std::map<std::string, Kept> tensors_;
};

Floats RopeTable(double (*function)(double))
{
    Floats table;
    for (int64_t position = 0; position < kContext; ++position) {
        for (int64_t pair = 0; pair < kHeadSize / 2; ++pair) {
            table.push_back(static_cast<float>(function(position * std::pow(1e4, -2.0 * pair / kHeadSize))));
        }
    }
    return table;
}

Program RecordLayer(Model &model)
{
    using namespace Ops;
    Program program("layer", {.max = kContext});
    const auto weight = [&](const char *name, const Dims &dims) { return model.Weight(program, name, dims); };
    const auto indices = [&](const char *name, const ProgramDims &dims) {
        return program.Input(name, TENSOR_DTYPE_INT32, dims);
    };
    const Value x = program.Input("x", TENSOR_DTYPE_FLOAT, {kTokens, kHidden});
    const Value cos = model.Constant(program, "cos", {kContext, kHeadSize / 2}, RopeTable(std::cos));
    const Value sin = model.Constant(program, "sin", {kContext, kHeadSize / 2}, RopeTable(std::sin));
    const Value kCache = model.Cache(program, "kCache");
    const Value vCache = model.Cache(program, "vCache");

    // q, k and v are views of one product.
    const Value heads =
        Linear(Norm(x, weight("norm1", {kHidden})), weight("qkv", {(kHeads + 2 * kKeyHeads) * kHeadSize, kHidden}))
            .Reshape({kTokens, -1, kHeadSize});
    const auto [q, k] = Rope(heads.Narrow(1, 0, kHeads), heads.Narrow(1, kHeads, kKeyHeads), cos, sin,
                             indices("positions", {kTokens}), {Param::Rope::ROPE_HALVES});
    KvCacheWrite(k, heads.Narrow(1, -kKeyHeads, kKeyHeads), kCache, vCache, indices("slots", {kTokens}));
    const Value attended = PagedAttention(q, kCache, vCache, indices("pageTable", {1, kPages}),
                                          indices("queryStarts", {2}), indices("kvLengths", {1}));

    // Compiling fuses this sum with the norm after it.
    const Value h = Add(x, Linear(attended.Reshape({kTokens, kHidden}), weight("out", {kHidden, kHidden})));
    const Value gated = SwiGlu(Linear(Norm(h, weight("norm2", {kHidden})), weight("gateUp", {2 * kInner, kHidden})));
    program.Output("y", Add(h, Linear(gated, weight("down", {kHidden, kInner}))));
    return program;
}

// The one sequence has the pages in their order, so a token's slot is its position.
Result<Floats> Read(CompiledProgram &layer, const Floats &prompt, const std::vector<int32_t> &steps)
{
    std::vector<int32_t> counting(kContext);
    std::iota(counting.begin(), counting.end(), 0);
    Floats result(prompt.size());
    int32_t done = 0;
    for (const int32_t tokens : steps) {
        const std::array queryStarts = {0, tokens};
        const std::array kvLengths = {done + tokens};
        const Tensor positions = ViewOf(std::span(counting).subspan(done), {tokens});
        MKI_RETURN_IF_ERROR(layer.Run({{"x", ViewOf(std::span(prompt).subspan(done * kHidden), {tokens, kHidden})},
                                       {"y", ViewOf(std::span(result).subspan(done * kHidden), {tokens, kHidden})},
                                       {"positions", positions},
                                       {"slots", positions},
                                       {"pageTable", ViewOf(counting, {1, kPages})},
                                       {"queryStarts", ViewOf(queryStarts, {2})},
                                       {"kvLengths", ViewOf(kvLengths, {1})}}));
        done += tokens;
    }
    return result;
}

Status Main()
{
    Model model;
    MKI_ASSIGN_OR_RETURN(CompiledProgram layer, RecordLayer(model).Compile({.required = Promise::BATCH_INVARIANT}));
    MKI_RETURN_IF_ERROR(model.BindTo(layer));
    const Floats prompt = model.Random(10 * kHidden);
    MKI_ASSIGN_OR_RETURN(const Floats inSteps, Read(layer, prompt, {5, 1, 1, 3}));
    MKI_ASSIGN_OR_RETURN(const Floats atOnce, Read(layer, prompt, {10}));
    std::cout << "The arena has " << layer.GetArenaBytes() << " bytes, and the last result is " << atOnce.back()
              << '\n';
    return atOnce == inSteps ? Status() : Fail(ErrorCode::CHECK_FAILED, "the steps give other bits than one pass");
}

} // namespace

int main()
{
    const Status status = Main();
    std::cout << status.ToString() << '\n';
    return status.Ok() ? 0 : 1;
}
