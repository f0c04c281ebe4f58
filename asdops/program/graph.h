#pragma once

// Internal: a recorded program, as plain data.

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "asdops/program.h"
#include "asdops/program/forms.h"

namespace Mki::Detail {

/// The index of an absent input.
inline constexpr size_t kNoValue = SIZE_MAX;

struct Graph {
    struct Storage {
        std::string name;
        TensorRole role = TensorRole::INTERMEDIATE;
        size_t form = 0;
    };
    /// A value of the program: either a whole storage or a view of one.
    struct Slot {
        std::string name;
        size_t storage = 0;
        size_t form = 0;
    };
    struct Node {
        std::string name; ///< As `node 3 (Mul)`.
        const Operation *operation = nullptr;
        LaunchParam call = {};           ///< It has the maximum token count, and no particular target.
        std::vector<size_t> values = {}; ///< The values that are the call's inputs, then its outputs.
        std::vector<std::string> fused = {};

        std::span<const size_t> Inputs() const { return std::span(values).first(call.GetInTensorCount()); }
        std::span<const size_t> Outputs() const { return std::span(values).last(call.GetOutTensorCount()); }
    };

    std::string name;
    TokenRange tokens = {};
    std::vector<Form> forms = {};
    std::vector<Placement> largest = {}; ///< Each form, evaluated at the maximum token count.
    std::vector<Storage> storages = {};
    std::vector<Slot> values = {};
    std::vector<Node> nodes = {};

    const Form &FormOf(size_t value) const { return forms[values[value].form]; }
    const Storage &StorageOf(size_t value) const { return storages[values[value].storage]; }
    /// The value's descriptor at the maximum token count.
    TensorDesc LargestOf(size_t value) const
    {
        return value != kNoValue ? largest[values[value].form].desc : TensorDesc();
    }
    /// Whether it is all of a row-major storage, with the elements in their order.
    bool IsWhole(size_t value) const;
    bool IsWholeIntermediate(size_t value) const
    {
        return IsWhole(value) && StorageOf(value).role == TensorRole::INTERMEDIATE;
    }

    /// Puts the program's name before an error.
    Status Locate(const Status &status) const;
    /// Puts the token count before an error, if there is more than one.
    Status AtCount(const Status &status, int64_t count) const;
};

} // namespace Mki::Detail
