#pragma once

// What an operation tells the conformance sweep: how to draw one valid call. The sweep adds strides, misalignment,
// in-place use, special values and thread counts by itself. test_utils/ops/<op>/samples.cpp has each generator.

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <random>
#include <string_view>
#include <vector>

#include "mki/export.h"
#include "mki/kernel_table.h"
#include "op_desc/case.h"

namespace Mki::Test {

/// One input of a sample. The default is an absent optional one.
struct SampleInput {
    TensorSpec spec = {};              ///< Only an input with a `RandomSource` is given other layouts.
    std::vector<Scalar> specials = {}; ///< Special values, such as NaN, that some cases put among its elements.
};

/// Floats in [−4, 4] and small integers. The specials are NaN, infinities, zeros, and the ends of an integer dtype.
MKI_API SampleInput AnyValues(TensorDType dtype, const Dims &dims);
/// The same with the largest and the smallest floats too, for operations in which nothing accumulates.
MKI_API SampleInput ExtremeValues(TensorDType dtype, const Dims &dims);
/// Uniform, with both ends for integers, and no specials.
MKI_API SampleInput ValuesBetween(TensorDType dtype, const Dims &dims, Scalar low, Scalar high);
/// Indices into an axis. The specials lie outside it, so the sample needs a `dataError`.
MKI_API SampleInput IndicesInto(TensorDType dtype, const Dims &dims, int64_t extent, bool mayBeNegative = false);

/// One call, with row-major tensors. A sample that is invalid, or that the kernel entry refuses, is drawn again.
struct MKI_API Sample {
    Any param = {};
    std::vector<SampleInput> inputs = {};
    /// Needed to test the promise `batchInvariant`.
    BatchAxes batch = {};
    /// The error that bad values in the inputs give. The golden decides whether it was due.
    ErrorCode dataError = ErrorCode::OK;
    /// The kernel entry needs a library or hardware that may be missing, so it is skipped if it refuses every sample.
    bool isRowOptional = false;

    /// Makes the batch the first axis of the outputs, and of the inputs that have the highest rank.
    Sample &BatchOnFirstAxis();
};

/// Seeded choices for one sample. Dtypes and ranks are chosen round-robin, so that a few samples cover them all.
class MKI_API SampleSource {
public:
    struct Request {
        const KernelRow *row = nullptr;
        Target target = {};
        int64_t elements = 0; ///< How many a shape of 4-byte elements should have; 0 asks for an empty one.
        uint64_t turn = 0;
        bool realSizes = false;
    };

    SampleSource(const Request &request, std::mt19937_64 &generator) : request_(request), generator_(generator) {}

    /// The kernel entry that the sample is for. A generator may aim at the shapes of `Row().family`.
    const KernelRow &Row() const { return *request_.row; }
    const Target &GetTarget() const { return request_.target; }
    /// Whether the device is quick enough for a model's sizes, which a generator may then draw.
    bool WantsRealSizes() const { return request_.realSizes; }

    /// Returns the kernel entry's function, or any enumerator if the entry serves them all.
    template <class Enum> Enum Variant() { return static_cast<Enum>(VariantAmong(MkiEnumerators(Enum()))); }
    /// Returns a dtype that the kernel entry takes for that tensor, and that is in `allowed`.
    TensorDType InputDtype(size_t input, DtypeSet allowed = kAllDtypes);
    TensorDType OutputDtype(size_t output, DtypeSet allowed = kAllDtypes);
    /// Returns a weight format that the kernel entry takes.
    TensorFormat Format();

    size_t Rank(size_t least = 0, size_t most = kMaxRank);
    /// Extents at the edges of vectors and tiles, whose product is the size that the sweep wants, or 0. Draw all
    /// independent extents of a call as one shape. `scale` multiplies the size, for products such as M·N·K.
    Dims Shape(size_t rank, int64_t scale = 1);
    /// From 1 to `most`, often next to a power of two.
    int64_t Extent(int64_t most);
    /// Usually `dims` itself, otherwise dims that broadcast to it.
    Dims BroadcastingTo(const Dims &dims);
    /// An axis from the start, and often the last. It is 0 for rank 0.
    size_t Axis(size_t rank);
    /// That axis as a parameter: half the time it counts from the end.
    int64_t EitherSign(size_t axis, size_t rank);
    /// The numbers below `count`, in any order.
    Dims Permutation(size_t count);
    /// A value that the dtype can hold.
    Scalar Value(TensorDType dtype);

    /// Both ends are included.
    int64_t Integer(int64_t low, int64_t high);
    bool OneIn(int64_t times) { return Integer(1, times) == 1; }
    template <class T> T OneOf(std::initializer_list<T> choices) { return choices.begin()[Index(choices.size())]; }
    size_t Index(size_t count) { return static_cast<size_t>(Integer(0, static_cast<int64_t>(count) - 1)); }

private:
    size_t Deal(size_t count);
    TensorDType DtypeAmong(std::span<const DtypeSet> signature, size_t index, DtypeSet allowed);
    int64_t VariantAmong(std::span<const Enumerator> enumerators);

    Request request_;
    std::mt19937_64 &generator_;
    uint64_t deals_ = 0;
    int64_t elementSize_ = 0; // the element size of the first dtype that was drawn
};

using SampleGenerator = Sample (*)(SampleSource &);

/// Adds or replaces the generator of an operation, or of one kernel, by its full name.
MKI_API void RegisterSamples(std::string_view name, SampleGenerator generator);
/// The registered generator, else the exported one, else null.
MKI_API SampleGenerator FindSamples(std::string_view name);

} // namespace Mki::Test

/// `MKI_EXPORT_SAMPLES(GatherOperation, Draw)`. With a kernel's name, the generator serves that kernel entry alone.
#define MKI_EXPORT_SAMPLES(name, generator)                                                                            \
    extern "C" MKI_API void MkiSamplesOf##name(::Mki::Test::SampleGenerator &exported) { exported = generator; }
