#pragma once

// The calls that `mki bench --sweep` times. Unlike those of the conformance sweep, they have the shapes of real models.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "mki/any.h"
#include "mki/export.h"
#include "op_desc/tensor_spec.h"

namespace Mki::Test {

/// Seeded choices for one case. It uses only integers, so that a seed gives the same choices on every machine. For the
/// same reason, make no two draws in one expression, unless in a braced list: compilers differ in which comes first.
class MKI_API ShapeSource {
public:
    /// The case's main tensor has that dtype, and a size between those numbers of bytes.
    ShapeSource(uint64_t seed, TensorDType dtype, int64_t leastBytes, int64_t mostBytes);

    TensorDType Dtype() const { return dtype_; }
    /// The approximate number of elements in the main tensor.
    int64_t Elements() const { return elements_; }

    /// Both ends are included.
    int64_t Integer(int64_t low, int64_t high);
    /// The same, with each order of magnitude as likely as any other. It is at least `low`.
    int64_t Magnitude(int64_t low, int64_t high);
    bool OneIn(int64_t times) { return Integer(1, times) == 1; }
    template <class T> T OneOf(std::initializer_list<T> choices)
    {
        return choices.begin()[Integer(0, std::ssize(choices) - 1)];
    }
    /// One of the ascending `choices` that is no more than `most`, or else the first.
    int64_t AtMost(int64_t most, std::initializer_list<int64_t> choices);

    /// An inner extent: short, a model's width, or any number.
    int64_t Width(int64_t most);
    Dims Shape(size_t rank, int64_t elements);
    /// Draws the main tensor's shape, with a rank from `leastRank` to 4.
    Dims Shape(size_t leastRank = 1);
    /// Draws an axis. The last one is as likely as all the others together.
    int64_t Axis(const Dims &dims);

    /// A row-major tensor of the case's dtype.
    TensorSpec Dense(const Dims &dims, double low = -4, double high = 4) const;
    /// Usually `Dense`, otherwise a transposed view or part of wider rows.
    TensorSpec View(const Dims &dims, double low = -4, double high = 4);
    /// Indices into an axis of that extent.
    TensorSpec Indices(const Dims &dims, int64_t extent);

private:
    std::mt19937_64 generator_;
    TensorDType dtype_;
    int64_t elements_;
};

MKI_API TensorSpec RandomBools(const Dims &dims);

/// How many times `part` goes into `whole`, and at least 1.
MKI_API int64_t TimesIn(int64_t whole, int64_t part);

/// As `512x33`.
MKI_API std::string Describe(const Dims &dims);
/// As `512x33 transposed`.
MKI_API std::string Describe(const TensorSpec &spec);

struct DrawnCall {
    Any param = {};
    std::vector<TensorSpec> inputs = {};
    std::string description = {}; ///< What sets it apart from the workload's other calls.
    std::vector<std::pair<size_t, size_t>> inPlace = {};
};

/// One operation, or one function of it.
struct Workload {
    std::string function; ///< Empty if the operation has only one.
    DtypeSet dtypes;
    int64_t casesPerDtype;
    std::function<DrawnCall(ShapeSource &)> draw;
};

/// A workload for each enumerator but the undefined one. `draw` takes the source and the enumerator.
template <NamedEnum Function, class Draw>
std::vector<Workload> EachFunction(DtypeSet dtypes, int64_t casesPerDtype, const Draw &draw)
{
    std::vector<Workload> workloads;
    for (const Enumerator &each : MkiEnumerators(Function())) {
        const auto function = static_cast<Function>(each.value);
        if (!each.name.ends_with("_UNDEFINED")) {
            workloads.push_back({std::string(each.name.substr(each.name.find('_') + 1)), dtypes, casesPerDtype,
                                 [=](ShapeSource &source) { return draw(source, function); }});
        }
    }
    return workloads;
}

} // namespace Mki::Test
