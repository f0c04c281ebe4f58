#pragma once

#include <algorithm>

#include "test_utils/profile.h"

namespace Mki::Test::ProductWorkloads {

/// On most processors LibTorch multiplies 16-bit matrices slowly, and a larger call would take it seconds.
inline int64_t MaxMultiplyAdds(TensorDType dtype)
{
    return int64_t{1} << (dtype == TENSOR_DTYPE_FLOAT16 ? 26 : dtype == TENSOR_DTYPE_BF16 ? 29 : 30);
}

/// Draws M for a weight with that many elements: a decode, a small batch, or a prefill.
inline int64_t RowsAgainst(ShapeSource &source, int64_t elements)
{
    const int64_t most = std::min(TimesIn(MaxMultiplyAdds(source.Dtype()), elements), 4 * elements);
    switch (source.Integer(0, 3)) {
    case 0: return 1;
    case 1: return source.Integer(1, std::min<int64_t>(most, 16));
    case 2: return source.AtMost(most, {1, 32, 64, 128, 256, 512, 2048});
    default: return source.Magnitude(std::min<int64_t>(most, 17), std::min<int64_t>(most, 8192));
    }
}

/// [N, K], of which neither is more than 64 times the other unless one is short.
inline Dims ShapeOfWeight(ShapeSource &source, int64_t elements)
{
    for (;;) {
        const Dims dims = source.Shape(2, elements);
        const auto [shorter, longer] = std::minmax(dims[0], dims[1]);
        if (longer <= std::max<int64_t>(64 * shorter, 4096)) {
            return dims;
        }
    }
}

/// A weight of an imported format, with about as many weights as the main tensor has elements.
inline TensorSpec DrawImportedWeight(ShapeSource &source, TensorFormat format)
{
    constexpr int32_t kUsualGroup = 128;
    const int32_t block = InfoOf(format).IsGguf() ? InfoOf(format).gguf.weights : kUsualGroup;
    Dims dims = ShapeOfWeight(source, source.Elements());
    dims[1] = TimesIn(dims[1], block) * block;
    return TensorSpec::OfImported({TENSOR_DTYPE_FLOAT, format, dims, {}, block});
}

/// The keys and values together are the main tensor.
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
        const int64_t most = TimesIn(MaxMultiplyAdds(source.Dtype()), 2 * sequences * ofQueries * keys * size);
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

} // namespace Mki::Test::ProductWorkloads
