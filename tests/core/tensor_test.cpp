// Descriptors, and whether views overlap.
#include <algorithm>
#include <random>
#include <set>
#include <vector>

#include "mki/internal/overlap.h"
#include "tests/core/expect.h"

namespace Mki {
namespace {

TensorDesc Floats(Dims dims, Dims strides = {})
{
    return {TENSOR_DTYPE_FLOAT, TENSOR_FORMAT_ND, std::move(dims), std::move(strides)};
}

TEST(TensorDesc, KnowsItsSizeAndLayout)
{
    const std::tuple<TensorDesc, int64_t, size_t, bool> cases[] = {
        {Floats({}), 1, 4, true},
        {Floats({2, 3, 4}), 24, 96, true},
        {Floats({2, 1, 4}, {4, 99, 1}), 8, 32, true},
        {Floats({2, 3}, {1, 2}), 6, 24, false},
        {Floats({2, 3}, {10, 2}), 6, 60, false},
        {Floats({5, 3}, {0, 1}), 15, 12, false},
        {Floats({5, 0}, {7, 7}), 0, 0, true},
        {Floats({1 << 20, 1 << 20}), int64_t{1} << 40, size_t{1} << 42, true},
    };
    for (const auto &[desc, elements, bytes, isContiguous] : cases) {
        ASSERT_TRUE(Succeeds(desc.Validate()));
        EXPECT_EQ(std::tuple(desc.Numel(), desc.ByteSize(), desc.IsContiguous()),
                  std::tuple(elements, bytes, isContiguous))
            << ToString(desc);
    }
    EXPECT_EQ(Floats({2, 3, 4}).Strides(), (Dims{12, 4, 1}));
}

TEST(TensorDesc, RefusesNonsenseAndSizesThatOverflow)
{
    constexpr int64_t kHuge = int64_t{1} << 32;
    const std::pair<TensorDesc, const char *> refusals[] = {
        {{}, "dtype is undefined"},
        {{static_cast<TensorDType>(200)}, "dtype is 200"},
        {{TENSOR_DTYPE_FLOAT, static_cast<TensorFormat>(99)}, "format is 99"},
        {Floats(Dims(9, 1)), "rank is 9, above the limit of 8"},
        {Floats({2, -1}), "negative extent"},
        {Floats({2, 3}, {1}), "one entry for each"},
        {Floats({2}, {-1}), "negative entry"},
        {Floats({kHuge, kHuge}), "overflows"},
        {Floats({0, kHuge, kHuge}), "overflows"},
        {Floats({kHuge, kHuge}, {0, 0}), "overflows"},
        {Floats({(int64_t{1} << 58) + 1}), "overflows"},
        {Floats({3}, {INT64_MAX}), "overflows"},
        {Floats(Dims(8, 2), Dims(8, int64_t{1} << 60)), "overflows"},
    };
    for (const auto &[desc, message] : refusals) {
        EXPECT_TRUE(IsInvalid(desc.Validate(), message));
    }
    EXPECT_TRUE(Succeeds(Floats({int64_t{1} << 58}).Validate()));
}

TEST(ViewOf, TakesDtypeAndSizeFromTheRange)
{
    const std::vector<int16_t> elements(7);
    const Tensor view = ViewOf(elements, {2, 3});
    EXPECT_EQ(ToString(view.desc), "int16[2, 3]");
    EXPECT_EQ(view.data, elements.data());
    EXPECT_EQ(view.dataSize, 14U);
}

// Every byte of every element, in the order of the indices.
std::vector<const std::byte *> BytesOf(const Tensor &view)
{
    const int64_t width = ElementSize(view.desc.dtype);
    std::vector<const std::byte *> bytes;
    for (int64_t i = 0; i < view.Numel() * width; ++i) {
        int64_t offset = i % width;
        int64_t rest = i / width;
        for (size_t axis = view.desc.Rank(); axis-- > 0; rest /= view.desc.dims[axis]) {
            offset += rest % view.desc.dims[axis] * view.desc.strides[axis] * width;
        }
        bytes.push_back(static_cast<const std::byte *>(view.data) + offset);
    }
    return bytes;
}

Tensor RandomView(std::mt19937 &random, std::vector<std::byte> &memory)
{
    Tensor view = {{kDtypes.at(random() % kDtypes.size())}};
    view.data = memory.data() + random() % 12 * ElementSize(view.desc.dtype);
    for (size_t rank = random() % 4; rank > 0; --rank) {
        view.desc.dims.push_back(static_cast<int64_t>(random() % 5));
        view.desc.strides.push_back(static_cast<int64_t>(random() % 14));
    }
    return view;
}

TEST(Overlap, AgreesWithListingEveryByte)
{
    std::mt19937 random(2);
    std::vector<std::byte> memory(2048);
    int overlapping = 0;
    int interleaved = 0;
    for (int trial = 0; trial < 20000; ++trial) {
        const Tensor a = RandomView(random, memory);
        const Tensor b = RandomView(random, memory);
        const std::vector<const std::byte *> ofA = BytesOf(a);
        const std::vector<const std::byte *> ofB = BytesOf(b);
        const std::set<const std::byte *> inA(ofA.begin(), ofA.end());
        const bool share = std::ranges::any_of(ofB, [&inA](const std::byte *byte) { return inA.contains(byte); });
        ASSERT_EQ(MayOverlap(a, b), share) << trial << ": " << StrCat(a.desc, " and ", b.desc);
        ASSERT_EQ(MayOverlapItself(a.desc), inA.size() != ofA.size()) << ToString(a.desc);
        ASSERT_TRUE(!IsSameView(a, b) || ofA == ofB) << trial;
        overlapping += share ? 1 : 0;
        interleaved += !share && !ofA.empty() && !ofB.empty() && ofA[0] < ofB[0] && ofB[0] < ofA.back() ? 1 : 0;
    }
    EXPECT_GT(overlapping, 500);
    EXPECT_GT(interleaved, 500);
}

TEST(Overlap, DecidesLargeInterleavedViewsExactly)
{
    // q and k of fused rows [tokens, 40 heads, 128]. Only the addresses matter.
    std::vector<float> row(5120);
    const Tensor q = {Floats({1 << 24, 32, 128}, {5120, 128, 1}), row.data()};
    Tensor k = {Floats({1 << 24, 8, 128}, {5120, 128, 1}), &row[4096]};
    EXPECT_FALSE(MayOverlap(q, k));
    k.data = &row[4095];
    EXPECT_TRUE(MayOverlap(q, k));
    k.data = &row[4097];
    EXPECT_TRUE(MayOverlap(q, k));
}

TEST(Overlap, ASameViewIgnoresOnlyAxesOfExtentOne)
{
    float memory[2];
    const Tensor view = {Floats({2, 2}), memory};
    EXPECT_TRUE(IsSameView(view, {Floats({2, 1, 2}, {2, 77, 1}), memory}));
    EXPECT_FALSE(IsSameView(view, {Floats({2, 2}, {1, 2}), memory}));
    EXPECT_FALSE(IsSameView(view, {Floats({2, 2}), memory + 1}));
}

} // namespace
} // namespace Mki
