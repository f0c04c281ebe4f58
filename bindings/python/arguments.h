#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "bindings/common/call.h"
#include "bindings/python/own_arrays.h"
#include "mki/communicator.h"

namespace Mki::Python {

/// What a function accepts besides arrays, `out`, `stream` and `communicator`.
enum class Use : uint8_t {
    RUN,      ///< Parameters and wishes.
    PLAN,     ///< Those, a `target`, and descriptors in place of arrays.
    RUN_PLAN, ///< Nothing.
};

/// Reads the arguments of a Python call into `call`, and keeps their memory alive.
class Arguments {
public:
    Arguments(Bindings::Call &call, Use use, const nb::args &inputs, const nb::kwargs &keywords);
    /// For a typed function, which has set the call's parameters, those in `setFields` from its own arguments. It has
    /// checked that `options` has no other keys.
    Arguments(Bindings::Call &call, const nb::tuple &inputs, const nb::dict &options,
              std::span<const std::string_view> setFields);

    std::string_view GetTarget() const { return target_; }
    /// Where a call on a GPU is queued: the caller's choice, or else the current stream of the first array's library.
    StreamHandle GetStream() const { return stream_.value_or(nullptr); }
    const std::optional<Communicator> &GetCommunicator() const { return communicator_; }
    /// The first array, whose kind new outputs get. It is null if there is none.
    nb::handle GetFirstArray() const { return firstArray_; }
    const ArrayKind &GetFirstKind() const { return firstKind_; }
    /// What `out` has for that output, or null.
    nb::handle GetOutput(size_t index) const { return index < outputs_.size() ? outputs_[index].ptr() : nullptr; }
    /// Whether the operation draws random numbers, and the call says neither `randSeed` nor `rng`.
    bool LacksSeed() const;

private:
    void NoteField(std::string_view name);
    void ReadTensors();
    void ReadKeyword(std::string_view name, nb::handle value, Any &param);
    bool ReadOption(std::string_view name, nb::handle value);
    bool ReadNamedInput(std::string_view name, nb::handle value);
    void ReadOut(nb::handle value);
    void ReadTensor(Bindings::Slot slot, nb::handle value);
    void UpdateInputsInPlace();
    void ReadNumbers();
    bool TakesFloat32Numbers() const;

    Bindings::Call &call_;
    Use use_;
    bool hasSeed_ = false;
    bool hasRanks_ = false;
    std::optional<Communicator> communicator_;
    std::string_view target_;
    std::optional<StreamHandle> stream_;
    SVector<nb::handle> inputs_;
    SVector<nb::object> outputs_;
    SVector<nb::object> keepers_;
    nb::handle firstArray_;
    ArrayKind firstKind_;
    SVector<size_t> numberInputs_;
    std::vector<uint64_t> numberBits_; // the one element of each
};

inline constexpr std::string_view kSeedField = "randSeed";

bool IsOption(std::string_view name, Use use);
/// The `communicator` keyword: one of mpi4py, an `MPI_Comm` as an integer, or nothing for None.
std::optional<Communicator> ToCommunicator(nb::handle value);
/// The `stream` keyword: a `cudaStream_t` as an integer, or nothing for None.
std::optional<StreamHandle> ToStream(nb::handle value);

} // namespace Mki::Python
