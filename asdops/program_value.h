#pragma once

// The tensors of a program that is being recorded.

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "mki/export.h"
#include "mki/tensor.h"

namespace Mki {

namespace Detail {
class Recorder;
} // namespace Detail

/// `fixed + perToken * tokens`. An integer converts to one, and arithmetic on `kTokens` gives the others.
struct Extent {
    int64_t fixed = 0;
    int64_t perToken = 0;

    constexpr Extent(int64_t constant = 0, int64_t ofEachToken = 0) : fixed(constant), perToken(ofEachToken) {}
    constexpr int64_t At(int64_t tokens) const { return fixed + perToken * tokens; }

    friend constexpr Extent operator+(Extent a, Extent b) { return {a.fixed + b.fixed, a.perToken + b.perToken}; }
    friend constexpr Extent operator-(Extent a, Extent b) { return a + b * -1; }
    friend constexpr Extent operator*(Extent a, int64_t factor) { return {a.fixed * factor, a.perToken * factor}; }
    friend constexpr Extent operator*(int64_t factor, Extent a) { return a * factor; }
    friend constexpr bool operator==(Extent, Extent) = default;
};

/// The token count of a run.
inline constexpr Extent kTokens = {0, 1};

using ProgramDims = SVector<Extent>;

MKI_API ProgramDims ToProgramDims(const Dims &dims);
MKI_API Dims DimsAt(const ProgramDims &dims, int64_t tokens);

/// As `64`, `tokens` or `2*tokens+1`.
MKI_API std::string ToString(const Extent &extent);
/// As `[tokens, 64]`.
MKI_API std::string ToString(const ProgramDims &dims);

/// Names a tensor of a `Program`, which must outlive it. It is cheap to copy. The default is absent, and so is every
/// value that a program gives after an error.
class MKI_API Value {
public:
    Value() = default;

    bool IsPresent() const { return id_ != kAbsent; }
    TensorDType GetDtype() const;
    ProgramDims GetDims() const;
    /// Gives it a name in errors and reports. Inputs, states and outputs keep their own.
    Value Named(std::string_view name) const;

    // Views share their tensor's memory, and cost nothing when the program runs. Negative axes count from the end.

    /// The same elements in the same order. One extent may be −1. A layout that would need a copy is an error.
    Value Reshape(const ProgramDims &dims) const;
    /// `length` elements of one axis. A negative `start` counts from the end.
    Value Narrow(int64_t axis, Extent start, Extent length) const;
    /// Axis i of the view is `axes[i]` of this.
    Value Permute(const Dims &axes) const;

private:
    friend class Detail::Recorder;
    static constexpr size_t kAbsent = SIZE_MAX;

    Value(Detail::Recorder *recorder, size_t id) : recorder_(recorder), id_(id) {}

    Detail::Recorder *recorder_ = nullptr;
    size_t id_ = kAbsent;
};

/// The outputs of a node. Those past the end are absent, so a failed recording needs no check here either.
class Values {
public:
    Values() = default;
    explicit Values(std::vector<Value> values) : values_(std::move(values)) {}

    size_t size() const { return values_.size(); }
    Value operator[](size_t index) const { return index < size() ? values_[index] : Value(); }

private:
    std::vector<Value> values_;
};

} // namespace Mki
