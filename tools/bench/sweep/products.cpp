#include <algorithm>
#include <numeric>

#include "asdops/params/attention.h"
#include "asdops/params/linear.h"
#include "asdops/params/mat_mul.h"
#include "asdops/params/pack_weight.h"
#include "asdops/params/paged_attention.h"
#include "tools/bench/sweep/workloads.h"

namespace Mki::Tools {
namespace {

using namespace AsdOps::OpParam;

// On most processors LibTorch multiplies 16-bit matrices slowly, and a larger call would take it seconds.
int64_t MostMultiplyAdds(TensorDType dtype)
{
    return int64_t{1} << (dtype == TENSOR_DTYPE_FLOAT16 ? 26 : dtype == TENSOR_DTYPE_BF16 ? 29 : 30);
}

// The rows that meet an operand of that size: a decode, a small batch, or a prefill.
int64_t RowsAgainst(ShapeSource &source, int64_t elements)
{
    const int64_t most = std::min(TimesIn(MostMultiplyAdds(source.Dtype()), elements), 4 * elements);
    switch (source.Integer(0, 3)) {
    case 0: return 1;
    case 1: return source.Integer(1, std::min<int64_t>(most, 16));
    case 2: return source.AtMost(most, {1, 32, 64, 128, 256, 512, 2048});
    default: return source.Magnitude(std::min<int64_t>(most, 17), std::min<int64_t>(most, 8192));
    }
}

// [N, K], of which neither is more than 64 times the other unless one is short.
Dims ShapeOfWeight(ShapeSource &source, int64_t elements)
{
    for (;;) {
        const Dims dims = source.Shape(2, elements);
        const auto [shorter, longer] = std::minmax(dims[0], dims[1]);
        if (longer <= std::max<int64_t>(64 * shorter, 4096)) {
            return dims;
        }
    }
}

DrawnCall DrawMatMul(ShapeSource &source)
{
    const int64_t batch = source.OneIn(3) ? source.Magnitude(2, source.Elements() / 16) : 1;
    const Dims weight = ShapeOfWeight(source, TimesIn(source.Elements(), batch));
    const int64_t n = weight[0];
    const int64_t k = weight[1];
    const int64_t anyRows = RowsAgainst(source, batch * n * k);
    const int64_t m = batch > 1 ? std::min(anyRows, std::max(n, k)) : anyRows;
    const MatMul param = {source.OneIn(6), source.OneIn(3)};
    const auto operand = [&](int64_t rows, int64_t columns, bool isTransposed) {
        if (isTransposed) {
            std::swap(rows, columns);
        }
        return source.Dense(batch > 1 ? Dims{batch, rows, columns} : Dims{rows, columns}, -1, 1);
    };
    const bool hasBias = batch == 1 && source.OneIn(3);
    return {
        param,
        {operand(m, k, param.transposeA), operand(k, n, param.transposeB), hasBias ? source.Dense({n}) : TensorSpec()},
        StrCat(batch > 1 ? StrCat(batch, " of ") : "", m, "x", k, param.transposeA ? " transposed" : "", " by ", k, "x",
               n, param.transposeB ? " transposed" : "", hasBias ? " with a bias" : "")};
}

DrawnCall DrawLinear(ShapeSource &source, std::optional<PackWeight> pack)
{
    TensorSpec weight = source.Dense(ShapeOfWeight(source, source.Elements()), -1, 1);
    weight.pack = pack;
    const Dims &dims = weight.desc.dims;
    const TensorSpec x = source.Dense({RowsAgainst(source, dims[0] * dims[1]), dims[1]}, -1, 1);
    const bool hasBias = source.OneIn(3);
    return {Linear{},
            {x, weight, hasBias ? source.Dense({dims[0]}) : TensorSpec()},
            StrCat(Describe(x), " by weights ", Describe(dims), hasBias ? " with a bias" : "")};
}

DrawnCall DrawPackWeight(ShapeSource &source, PackWeight::Format format)
{
    const TensorSpec weight = source.Dense(ShapeOfWeight(source, source.Elements()), -1, 1);
    return {PackWeight{format}, {weight}, Describe(weight)};
}

// The keys and values together are the main tensor.
struct Heads {
    explicit Heads(ShapeSource &source)
        : size(source.AtMost(source.Elements() / 8, {16, 32, 64, 64, 80, 128, 128})),
          ofKeys(source.AtMost(source.Elements() / size / 32, {1, 2, 4, 8, 8, 12, 16})),
          ofQueries(ofKeys * source.OneOf({1, 1, 3, 4, 7})),
          sequences(source.AtMost(source.Elements() / size / ofKeys / 64, {1, 1, 2, 8, 32})),
          keys(TimesIn(source.Elements(), 2 * size * ofKeys * sequences))
    {
    }

    // A decode, a few tokens, or as much of a prefill as there is time for.
    int64_t DrawQueries(ShapeSource &source) const
    {
        const int64_t most = TimesIn(MostMultiplyAdds(source.Dtype()), 2 * sequences * ofQueries * keys * size);
        return std::min({source.OneOf<int64_t>({1, 1, 5, keys, keys}), keys, most});
    }

    std::string Describe(int64_t queries) const
    {
        return StrCat(sequences, " of ", queries, " queries over ", keys, " keys, ", ofQueries, "/", ofKeys,
                      " heads of ", size);
    }

    int64_t size;
    int64_t ofKeys;
    int64_t ofQueries;
    int64_t sequences;
    int64_t keys;
};

DrawnCall DrawAttention(ShapeSource &source)
{
    const Heads heads(source);
    const int64_t queries = heads.DrawQueries(source);
    const bool isTokenMajor = source.OneIn(2); // as a projection leaves it
    const auto operand = [&](int64_t count, int64_t length) {
        TensorSpec spec = source.Dense({heads.sequences, count, length, heads.size}, -1, 1);
        if (isTokenMajor) {
            spec.desc.strides = {length * count * heads.size, heads.size, count * heads.size, 1};
        }
        return spec;
    };
    const bool isCausal = source.OneIn(2);
    const bool hasMask = !isCausal && source.OneIn(2);
    const TensorSpec k = operand(heads.ofKeys, heads.keys);
    return {Attention{.causal = isCausal},
            {operand(heads.ofQueries, queries), k, k, hasMask ? source.Dense({queries, heads.keys}) : TensorSpec()},
            StrCat(heads.Describe(queries), isTokenMajor ? ", transposed" : "", isCausal ? ", causal" : "",
                   hasMask ? ", masked" : "")};
}

TensorSpec Integers(const Dims &dims, const std::vector<int64_t> &values)
{
    return {{.dtype = TENSOR_DTYPE_INT32, .dims = dims}, DataSource{{values.begin(), values.end()}}};
}

// The sequences are ragged, and their pages lie in any order.
DrawnCall DrawPagedAttention(ShapeSource &source)
{
    const Heads heads(source);
    const int64_t queries = heads.DrawQueries(source);
    const int64_t pageSize = source.AtMost(heads.keys, {16, 16, 64, 256});
    const int64_t pagesEach = (heads.keys + pageSize - 1) / pageSize;
    std::vector<int64_t> table(heads.sequences * pagesEach);
    std::iota(table.begin(), table.end(), 0);
    for (int64_t i = 1; i < std::ssize(table); ++i) {
        std::swap(table[i], table[source.Integer(0, i)]);
    }
    std::vector<int64_t> starts = {0};
    std::vector<int64_t> lengths;
    for (int64_t i = 0; i < heads.sequences; ++i) {
        starts.push_back(starts.back() + queries);
        lengths.push_back(i == 0 ? heads.keys : source.Integer(queries, heads.keys));
    }
    const TensorSpec cache = source.Dense({std::ssize(table), pageSize, heads.ofKeys, heads.size}, -1, 1);
    return {PagedAttention{},
            {source.Dense({starts.back(), heads.ofQueries, heads.size}, -1, 1), cache, cache,
             Integers({heads.sequences, pagesEach}, table), Integers({heads.sequences + 1}, starts),
             Integers({heads.sequences}, lengths)},
            StrCat(heads.Describe(queries), ", pages of ", pageSize)};
}

} // namespace

void AddProducts(std::vector<Workload> &workloads)
{
    const auto linear = [](std::optional<PackWeight> pack) {
        return [pack](ShapeSource &source) { return DrawLinear(source, pack); };
    };
    AddEachFunction<PackWeight::Format>(workloads, "PackWeight", kFloatDtypes, 1, DrawPackWeight);
    workloads.insert(workloads.end(),
                     {{"MatMul", "", kFloatDtypes, 6, DrawMatMul},
                      {"Linear", "UNPACKED", kFloatDtypes, 2, linear(std::nullopt)},
                      {"Linear", "NATIVE", kFloatDtypes, 2, linear(PackWeight{PackWeight::PACK_NATIVE})},
                      {"Linear", "INT8", kFloatDtypes, 1, linear(PackWeight{PackWeight::PACK_INT8})},
                      {"Linear", "INT4", kFloatDtypes, 1, linear(PackWeight{PackWeight::PACK_INT4})},
                      {"Attention", "", kFloatDtypes, 3, DrawAttention},
                      {"PagedAttention", "", kFloatDtypes, 3, DrawPagedAttention}});
}

} // namespace Mki::Tools
