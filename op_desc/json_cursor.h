#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "mki/any.h"
#include "mki/export.h"
#include "mki/promises.h"
#include "mki/utils/function_ref.h"
#include "op_desc/json.h"

namespace Mki {

/// A value of a document, read by type. Every error starts with its place and its path, such as `inTensors[1].dims`.
class MKI_API JsonCursor {
public:
    explicit JsonCursor(const JsonDocument &document) : document_(&document), json_(&document.Root()) {}

    const Json &Get() const { return *json_; }
    std::string Place() const { return document_->Place(json_->offset); }
    /// The same status, said of this value.
    Status Locate(const Status &status) const { return LocateAt(json_->offset, status); }
    template <class... Parts> Status Refuse(const Parts &...parts) const { return Locate(InvalidArgument(parts...)); }
    /// As `it is "x", needs a number`.
    Status Needs(std::string_view what) const;

    /// Refuses a member `formatVersion` above `newest`. That would explain unknown keys, so it is checked before them.
    Status CheckFormatVersion(int64_t newest) const;
    /// Checks that this is an object whose keys are among `known`, in any letter case, and each there once.
    Status CheckKeys(std::span<const std::string_view> known) const;
    /// `child` is a part of this value.
    JsonCursor Child(const Json &child) const { return {*this, child}; }
    /// The member with that key in any letter case.
    std::optional<JsonCursor> Find(std::string_view key) const;
    Result<JsonCursor> Require(std::string_view key) const;
    /// Calls `visit` on each element of this list, until one fails.
    Status ForEach(FunctionRef<Status(const JsonCursor &)> visit) const;
    /// The elements of a list of two. `what` describes it, as `[low, high]`.
    Result<std::pair<JsonCursor, JsonCursor>> ReadPair(std::string_view what) const;

    // These read a member of this object. One that is absent or null takes the fallback, or without one is an error.
    Result<int64_t> Integer(std::string_view key, int64_t min, int64_t max, std::optional<int64_t> fallback = {}) const;
    Result<double> Number(std::string_view key, double min, double max, std::optional<double> fallback = {}) const;
    Result<bool> Flag(std::string_view key, std::optional<bool> fallback = {}) const;
    Result<std::string> Text(std::string_view key, std::optional<std::string> fallback = {}) const;
    /// A list of integers, or a single one.
    Result<Dims> Integers(std::string_view key, std::optional<Dims> fallback = {}) const;
    /// Like `Find`, but null counts as absent.
    std::optional<JsonCursor> FindValue(std::string_view key) const;

    Result<std::string> ReadText() const;
    Result<int64_t> ReadInteger(int64_t min = std::numeric_limits<int64_t>::min(),
                                int64_t max = std::numeric_limits<int64_t>::max()) const;
    Result<Dims> ReadIntegers() const;
    /// A number, or "nan", "inf" or "-inf".
    Result<Scalar> ReadNumber() const;
    Result<int64_t> ReadEnumerator(std::span<const Enumerator> enumerators) const;
    /// A list of their names.
    Result<Promises> ReadPromises() const;
    /// Sets the fields that this object names.
    Status ReadParam(Any &param) const;

private:
    JsonCursor(const JsonCursor &parent, const Json &json) : document_(parent.document_), json_(&json) {}

    Status LocateAt(size_t offset, const Status &status) const;
    Result<FieldValue> ReadFieldValue() const;
    Result<FieldValue> Coerce(FieldInfo field, std::string_view needs) const;

    const JsonDocument *document_;
    const Json *json_;
};

} // namespace Mki
