#include "op_desc/tensor_spec.h"

#include <algorithm>
#include <cmath>

#include "asdops/context.h"
#include "kernels/shared/quant/packed_weight.h"
#include "kernels/shared/quant/stored_rows.h"
#include "op_desc/cases/random_data.h"
#include "op_desc/files.h"
#include "op_desc/tensor_file.h"

namespace Mki {
namespace {

constexpr int64_t kMaxOffset = int64_t{1} << 56;

double AsDouble(const Scalar &scalar)
{
    return std::visit([](auto number) { return static_cast<double>(number); }, scalar.Value());
}

// Each overload gives the elements of the storage, from the `needed` ones that the tensor reaches.
struct StorageCounter {
    const TensorSpec &spec;
    int64_t needed;

    Result<int64_t> Fit(int64_t given, std::string_view source) const
    {
        if (spec.IsView() ? given < needed : given != needed) {
            return InvalidArgument(source, " has ", given, " elements, but ", spec.desc,
                                   spec.offset != 0 ? StrCat(" at offset ", spec.offset) : "", " needs ", needed);
        }
        return given;
    }

    Result<int64_t> operator()(std::monostate /*none*/) const { return needed; }
    Result<int64_t> operator()(const DataSource &data) const { return Fit(std::ssize(data.values), "\"data\""); }

    Result<int64_t> operator()(const FillSource &fill) const { return Fit(fill.set); }

    Result<int64_t> Fit(const Exceptions &set) const
    {
        for (const auto &[index, value] : set) {
            if (index < 0 || index >= needed) {
                return InvalidArgument("\"set\" has the index ", index, ", but there are ", needed, " elements");
            }
        }
        return needed;
    }

    Result<int64_t> operator()(const RandomSource &random) const
    {
        for (const Scalar &bound : {random.low, random.high}) {
            MKI_RETURN_IF_ERROR(ElementBits(bound, spec.desc.dtype).GetStatus());
        }
        const bool sameType = random.low.Value().index() == random.high.Value().index();
        const double low = AsDouble(random.low);
        const double high = AsDouble(random.high);
        if (!std::isfinite(low) || !std::isfinite(high) ||
            (sameType ? random.low.Value() > random.high.Value() : low > high)) {
            return InvalidArgument("\"random\" is [", random.low, ", ", random.high,
                                   "], needs finite bounds with the low one first");
        }
        return Fit(random.set);
    }

    Result<int64_t> operator()(const FileSource &file) const
    {
        MKI_ASSIGN_OR_RETURN(const StoredTensor stored, FindInFile(file.path, file.key, spec.desc.dtype));
        const bool isFlat = spec.IsView() || HasExtension(file.path, ".bin");
        if (stored.desc.dtype != spec.desc.dtype || (!isFlat && stored.desc.dims != spec.desc.dims)) {
            return InvalidArgument(file.path.string(), " holds ", stored.desc.dtype, stored.desc.dims, ", not ",
                                   spec.desc);
        }
        return Fit(stored.desc.Numel(), file.path.string());
    }
};

struct StorageWriter {
    TensorDType dtype;
    std::byte *storage;
    int64_t count;
    uint64_t seed;
    uint64_t stream;

    Status Store(int64_t first, int64_t copies, const Scalar &value) const
    {
        MKI_ASSIGN_OR_RETURN(const uint64_t bits, ElementBits(value, dtype));
        VisitWidth(ElementSize(dtype), [&]<class Word>() {
            std::fill_n(reinterpret_cast<Word *>(storage) + first, copies, static_cast<Word>(bits));
        });
        return {};
    }

    Status Store(const Exceptions &set) const
    {
        for (const auto &[index, value] : set) {
            MKI_RETURN_IF_ERROR(Store(index, 1, value));
        }
        return {};
    }

    // Without a source, all but floats have only the storage before an empty view to set.
    Status operator()(std::monostate /*none*/) const
    {
        return kAnyFloatDtypes.Contains(dtype) ? (*this)(RandomSource()) : Store(0, count, 0);
    }

    Status operator()(const DataSource &data) const
    {
        for (int64_t i = 0; i < count; ++i) {
            MKI_RETURN_IF_ERROR(Store(i, 1, data.values[i]));
        }
        return {};
    }

    Status operator()(const FillSource &fill) const
    {
        MKI_RETURN_IF_ERROR(Store(0, count, fill.value));
        return Store(fill.set);
    }

    Status operator()(const RandomSource &random) const
    {
        Detail::FillRandom(dtype, storage, count, random, seed, stream);
        return Store(random.set);
    }

    Status operator()(const FileSource &file) const
    {
        MKI_ASSIGN_OR_RETURN(const StoredTensor stored, FindInFile(file.path, file.key, dtype));
        if (stored.desc.dtype != dtype || stored.desc.Numel() != count) {
            return InvalidArgument(file.path.string(), " changed while it was read");
        }
        return ReadElements(stored, storage);
    }
};

Result<OwnedTensor> Pack(const TensorSpec &spec, const Tensor &weight)
{
    const TensorDesc desc = spec.CallDesc();
    MKI_RETURN_IF_ERROR(desc.Validate());
    MKI_ASSIGN_OR_RETURN(Buffer storage, Buffer::Allocate(desc.ByteSize()));
    const Tensor packed = {desc, storage.Data(), desc.ByteSize()};
    MKI_RETURN_IF_ERROR(
        Context().Run("PackWeightOperation", spec.pack.value_or(AsdOps::OpParam::PackWeight()), {weight}, {packed}));
    return OwnedTensor{std::move(storage), packed};
}

Result<OwnedTensor> Import(const TensorSpec &spec, uint64_t seed, uint64_t stream)
{
    const TensorDesc desc = spec.CallDesc();
    MKI_RETURN_IF_ERROR(desc.Validate());
    if (!InfoOf(desc.format).IsImported() || spec.desc != AsdOps::Quant::StoredDesc(desc) || spec.pack) {
        return InvalidArgument(spec.desc, " cannot hold the rows of ", desc);
    }
    const bool isRandom = std::holds_alternative<std::monostate>(spec.source);
    MKI_ASSIGN_OR_RETURN(
        const OwnedTensor rows,
        Materialize({spec.desc, isRandom ? RandomSource{0, UINT8_MAX} : spec.source, spec.offset}, seed, stream));
    MKI_ASSIGN_OR_RETURN(Buffer storage, Buffer::Allocate(desc.ByteSize()));
    const Tensor packed = {desc, storage.Data(), desc.ByteSize()};
    AsdOps::Quant::LoadRows(static_cast<const uint8_t *>(rows.tensor.data), packed);
    if (isRandom) {
        AsdOps::Quant::TameRandomWeight(packed);
    }
    return OwnedTensor{std::move(storage), packed};
}

} // namespace

TensorSpec TensorSpec::OfImported(const TensorDesc &weight)
{
    return {.desc = AsdOps::Quant::StoredDesc(weight), .imported = weight};
}

TensorDesc TensorSpec::CallDesc() const
{
    return pack ? AsdOps::Quant::PackedDesc(desc, *pack) : imported.value_or(desc);
}

bool TensorSpec::LacksSource() const
{
    return std::holds_alternative<std::monostate>(source) && !imported && desc.Validate().Ok() && desc.Numel() != 0;
}

Result<uint64_t> ElementBits(const Scalar &value, TensorDType dtype)
{
    const double real = AsDouble(value);
    if (!kAnyFloatDtypes.Contains(dtype)) {
        if (real != std::trunc(real) || (dtype == TENSOR_DTYPE_BOOL && real != 0 && real != 1)) {
            return Fail(ErrorCode::OUT_OF_RANGE, dtype, " cannot hold ", value);
        }
        if (std::holds_alternative<double>(value.Value()) && std::fabs(real) >= 0x1p53 && value.ToBits(dtype).Ok()) {
            return Fail(ErrorCode::OUT_OF_RANGE, value, " may have lost digits; write it with no point or exponent");
        }
    }
    return value.ToBits(dtype);
}

Result<int64_t> CountStorage(const TensorSpec &spec)
{
    MKI_RETURN_IF_ERROR(spec.desc.Validate());
    if (spec.offset < 0 || spec.offset > kMaxOffset) {
        return InvalidArgument("the offset is ", spec.offset, ", outside 0..", kMaxOffset);
    }
    const int64_t reach = static_cast<int64_t>(spec.desc.ByteSize()) / ElementSize(spec.desc.dtype);
    return std::visit(StorageCounter{spec, spec.offset + reach}, spec.source);
}

Result<OwnedTensor> Materialize(const TensorSpec &spec, uint64_t seed, uint64_t stream)
{
    if (!spec.desc.IsPresent()) {
        return OwnedTensor();
    }
    if (spec.imported) {
        return Import(spec, seed, stream);
    }
    MKI_ASSIGN_OR_RETURN(const int64_t count, CountStorage(spec));
    const TensorDType dtype = spec.desc.dtype;
    if (spec.LacksSource() && !kAnyFloatDtypes.Contains(dtype)) {
        return InvalidArgument(spec.desc, R"( needs "data", "fill", "random" or "file")");
    }
    const int64_t width = ElementSize(dtype);
    MKI_ASSIGN_OR_RETURN(Buffer storage, Buffer::Allocate(count * width));
    MKI_RETURN_IF_ERROR(std::visit(StorageWriter{dtype, storage.Data(), count, seed, stream}, spec.source));
    const Tensor view = {spec.desc, storage.Data() + (spec.offset * width),
                         static_cast<size_t>((count - spec.offset) * width)};
    return spec.pack ? Pack(spec, view) : OwnedTensor{std::move(storage), view};
}

} // namespace Mki
