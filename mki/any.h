#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <span>
#include <string_view>
#include <vector>

#include "mki/export.h"
#include "mki/fields.h"

namespace Mki {

inline constexpr size_t kMaxParamBytes = 384;

/// A parameter struct with its type erased.
struct MKI_API ParamType {
    std::string_view name;
    /// A hash of the names and size. Addresses cannot identify a type, because each shared library has its own copy of
    /// this object.
    uint64_t id;
    std::span<const FieldInfo> (*fields)();
    void (*construct)(void *object, const void *original); ///< It uses the defaults if `original` is null.
    void (*destroy)(void *object);
    bool (*equal)(const void *a, const void *b);
    uint64_t (*hash)(uint64_t hash, const void *object);
    /// The name of the first enum field whose value is no enumerator; empty if there is none.
    std::string_view (*findBadEnum)(const void *object);
};

template <HasFields T>
inline constexpr ParamType kParamTypeOf = {
    .name = MkiStructName(static_cast<const T *>(nullptr)),
    .id = std::apply(
        [](auto... field) {
            uint64_t id = HashText(sizeof(T), MkiStructName(static_cast<const T *>(nullptr)));
            ((id = HashText(id, field.name)), ...);
            return id;
        },
        kFieldsOf<T>),
    .fields = &FieldTable<T>,
    .construct =
        [](void *object, const void *original) {
            static_assert(sizeof(T) <= kMaxParamBytes && alignof(T) <= alignof(std::max_align_t));
            new (object) T(original != nullptr ? *static_cast<const T *>(original) : T());
        },
    .destroy = [](void *object) { std::destroy_at(static_cast<T *>(object)); },
    .equal = [](const void *a,
                const void *b) { return SameBits(*static_cast<const T *>(a), *static_cast<const T *>(b)); },
    .hash = [](uint64_t hash, const void *object) { return HashBits(hash, *static_cast<const T *>(object)); },
    .findBadEnum = [](const void *object) { return Detail::FindBadEnum(*static_cast<const T *>(object)); },
};

/// Holds the parameter struct of any operation, inline.
class MKI_API Any {
public:
    Any() {} // NOLINT(modernize-use-equals-default): `Any{}` must not zero the storage
    /// A struct of that type with its defaults.
    explicit Any(const ParamType &type) { Construct(&type, nullptr); }
    template <HasFields T> Any(const T &param)
    {
        new (storage_) T(param);
        type_ = &kParamTypeOf<T>;
    }
    Any(const Any &other) { Construct(other.type_, other.storage_); }
    Any &operator=(const Any &other);
    ~Any() { Reset(); }

    /// Null if it is empty.
    const ParamType *Type() const { return type_; }
    bool Holds(const ParamType &type) const { return type_ != nullptr && type_->id == type.id; }

    /// Null if it holds another type.
    template <HasFields T> const T *GetIf() const { return Holds(kParamTypeOf<T>) ? &Get<T>() : nullptr; }
    /// Unchecked: for shape, tiling and kernel functions, which the operation calls with the right type only.
    template <HasFields T> const T &Get() const { return *std::launder(reinterpret_cast<const T *>(storage_)); }

    /// Refuses an enum field whose value is no enumerator.
    Status Validate() const;

    /// Every field, in order.
    std::vector<NamedValue> Values() const;
    /// Sets the field called `name` in any letter case. An unknown name is NOT_FOUND, with the nearest valid one.
    Status SetField(std::string_view name, const FieldValue &value);

    uint64_t Hash(uint64_t hash) const { return type_ != nullptr ? type_->hash(hash, storage_) : hash; }
    friend bool operator==(const Any &a, const Any &b)
    {
        return b.type_ == nullptr ? a.type_ == nullptr : a.Holds(*b.type_) && a.type_->equal(a.storage_, b.storage_);
    }

private:
    void Construct(const ParamType *type, const void *original);
    void Reset();

    const ParamType *type_ = nullptr;
    alignas(std::max_align_t) std::byte storage_[kMaxParamBytes];
};

} // namespace Mki
