// The selection half of Operation. Every path, `Explain` included, judges a kernel entry by the one function `Accepts`.
#include <algorithm>
#include <optional>

#include "mki/internal/hooks.h"
#include "mki/operation.h"

namespace Mki {
namespace {

// Always returns false. The reason is formatted only for a caller that asks for it, which keeps selection quick.
template <class... Parts> bool Refuse(std::string *reason, const Parts &...parts)
{
    if (reason != nullptr) {
        *reason = StrCat(parts...);
    }
    return false;
}

std::optional<size_t> FirstMisfit(std::span<const Tensor> tensors, std::span<const DtypeSet> wanted)
{
    for (size_t i = 0; i < std::min(tensors.size(), wanted.size()); ++i) {
        if (tensors[i].desc.IsPresent() && !wanted[i].Contains(tensors[i].desc.dtype)) {
            return i;
        }
    }
    return std::nullopt;
}

bool DtypesFit(const char *role, std::span<const Tensor> tensors, std::span<const DtypeSet> wanted, std::string *reason)
{
    const std::optional<size_t> i = FirstMisfit(tensors, wanted);
    return !i || Refuse(reason, role, *i, " is ", tensors[*i].desc.dtype, ", needs ", wanted[*i]);
}

// The first input that may be packed, and whose format is not among `wanted`.
std::optional<size_t> FormatMisfit(const OperationSpec &spec, const LaunchParam &launch, FormatSet wanted)
{
    for (size_t i = 0; i < spec.inputs.size(); ++i) {
        if (spec.inputs[i].mayBePacked && launch.HasInTensor(i) && !wanted.Contains(launch.GetInDesc(i).format)) {
            return i;
        }
    }
    return std::nullopt;
}

bool VariantFits(int64_t ofRow, int64_t ofCall) { return ofRow == ofCall || ofRow == Signature::kAnyVariant; }

std::string_view VariantName(const OperationSpec &spec, int64_t variant)
{
    const std::span<const FieldInfo> fields = spec.param->fields();
    const auto field = std::ranges::find(fields, spec.variantField, &FieldInfo::name);
    return field == fields.end() ? "" : EnumeratorName(field->enumerators, variant);
}

std::string TileNote(const Kernel &kernel, const LaunchParam &launch)
{
    const KernelInfo &info = kernel.GetKernelInfo();
    if (launch.GetTile().empty() || info.GetTile() == launch.GetTile()) {
        return {};
    }
    const char *note = info.GetTileNote();
    if (info.GetTile().empty()) {
        return StrCat(kernel.GetName(), " cannot take a tile", note != nullptr ? ": " : "",
                      note != nullptr ? note : "");
    }
    return StrCat(launch.GetTile(), " was asked for: ", note != nullptr ? note : "it exceeds the output");
}

} // namespace

std::string ToString(DecidedBy decidedBy)
{
    switch (decidedBy) {
    case DecidedBy::PIN: return "pin";
    case DecidedBy::TUNING: return "tuning";
    case DecidedBy::ORDER: break;
    }
    return "order";
}

bool Operation::Accepts(const KernelRow &row, const LaunchParam &launch, int64_t variant, std::string *reason) const
{
    if (!VariantFits(row.signature.variant, variant)) {
        return Refuse(reason, spec_.variantField, " is ", VariantName(spec_, variant), ", needs ",
                      VariantName(spec_, row.signature.variant));
    }
    if (!DtypesFit("input ", launch.GetInTensors(), row.signature.inputs, reason) ||
        !DtypesFit("output ", launch.GetOutTensors(), row.signature.outputs, reason)) {
        return false;
    }
    if (const std::optional<size_t> i = FormatMisfit(spec_, launch, row.signature.formats)) {
        return Refuse(reason, "the format of ", spec_.inputs[*i].name, " is ", InfoOf(launch.GetInDesc(*i).format).name,
                      ", needs ", row.signature.formats);
    }
    const DeviceKind device = launch.GetTarget().device.kind;
    if (row.On(device) == nullptr) {
        return Refuse(reason, "it has no ", device, " implementation in this build");
    }
    const KernelFamily &family = *row.family;
    if (!family.promises.Include(launch.GetRequired())) {
        Promises missing;
        missing.bits = launch.GetRequired().bits & ~family.promises.bits;
        return Refuse(reason, "it does not promise ", missing);
    }
    const Verdict verdict = family.check != nullptr ? family.check(launch) : Verdict::Accept();
    return verdict.Accepted() || (reason != nullptr && Refuse(reason, verdict.Reason()));
}

Status Operation::CheckRow(const KernelRow &row, const LaunchParam &launch) const
{
    std::string reason;
    if (!Accepts(row, launch, VariantOf(launch), &reason)) {
        return Fail(ErrorCode::UNSUPPORTED, row.name, ": ", reason);
    }
    return {};
}

int64_t Operation::VariantOf(const LaunchParam &launch) const
{
    return spec_.variantOf != nullptr ? spec_.variantOf(launch.GetParam()) : Signature::kAnyVariant;
}

Result<const KernelRow *> Operation::FindKernel(std::string_view name) const
{
    for (const KernelRow &row : spec_.kernels) {
        if (EqualsIgnoringCase(row.name, name)) {
            return &row;
        }
    }
    std::vector<std::string_view> names(spec_.kernels.size());
    std::ranges::transform(spec_.kernels, names.begin(), &KernelRow::name);
    return Fail(ErrorCode::NOT_FOUND, GetName(), ": no kernel is called \"", name, "\"", DidYouMean(name, names));
}

std::span<const std::string> Operation::PinsFor(const LaunchParam &launch) const
{
    return launch.GetPin().empty() ? std::span(pins_) : std::span(&launch.GetPin(), 1);
}

Result<const KernelRow *> Operation::Select(const LaunchParam &launch) const
{
    if (!PinsFor(launch).empty()) {
        return SelectPinned(launch);
    }
    MKI_ASSIGN_OR_RETURN(const TunedChoice tuned, SelectTuned(launch, nullptr));
    const KernelRow *row = tuned.row != nullptr ? tuned.row : FirstAccepting(launch);
    return row != nullptr ? Result<const KernelRow *>(row) : DescribeRefusals(launch);
}

const KernelRow *Operation::FirstAccepting(const LaunchParam &launch) const
{
    const int64_t variant = VariantOf(launch);
    for (size_t i = 0; i < variants_.size(); ++i) {
        if (VariantFits(variants_[i], variant) && Accepts(spec_.kernels[i], launch, variant, nullptr)) {
            return &spec_.kernels[i];
        }
    }
    return nullptr;
}

// The result names a kernel entry only if a tuning record decides the call.
Result<TunedChoice> Operation::SelectTuned(const LaunchParam &launch, std::string *note) const
{
    Result<TunedChoice> tuned = Detail::FindTuned(*this, launch, note);
    if (!tuned.Ok() || tuned->row == nullptr) {
        return tuned;
    }
    const KernelRow &row = *tuned->row;
    std::string reason;
    if (!PinsFor(launch).empty() || !launch.GetTile().empty()) {
        Refuse(note, "the call's own pin or tile comes before its record");
    } else if (!Accepts(row, launch, VariantOf(launch), note != nullptr ? &reason : nullptr)) {
        Refuse(note, "the record's ", row.name, " refuses: ", reason);
    } else if (!Detail::MayTuneKernel(launch.GetRequired()) && &row != FirstAccepting(launch)) {
        Refuse(note, "the record's ", row.name, " could break a required promise, since other calls get other kernels");
    } else if (!tuned->tile.empty() && tuned->tile.size() != launch.GetOutDesc(0).Rank()) {
        Refuse(note, "the record's tile ", tuned->tile, " has the wrong rank");
    } else {
        return tuned;
    }
    return TunedChoice();
}

Result<const KernelRow *> Operation::SelectPinned(const LaunchParam &launch) const
{
    std::string refusals;
    for (const std::string &pin : PinsFor(launch)) {
        MKI_ASSIGN_OR_RETURN(const KernelRow *row, FindKernel(pin));
        const Status status = CheckRow(*row, launch);
        if (status.Ok()) {
            return row;
        }
        refusals += StrCat(refusals.empty() ? "" : "; ", status.Message());
    }
    return Fail(ErrorCode::UNSUPPORTED, GetName(), ": the pinned kernel refuses. ", refusals);
}

// Lists why each kernel entry that matches the call's dtypes and format refused it. If none matches, it lists the
// dtypes or formats that have entries.
Status Operation::DescribeRefusals(const LaunchParam &launch) const
{
    const int64_t variant = VariantOf(launch);
    std::string refusals;
    size_t blamed = 0; // the furthest input at which an entry's signature stopped matching
    DtypeSet served;
    FormatSet formats;
    for (const KernelRow &row : spec_.kernels) {
        formats = {formats, row.signature.formats};
        if (!VariantFits(row.signature.variant, variant) || FormatMisfit(spec_, launch, row.signature.formats)) {
            continue;
        }
        if (const std::optional<size_t> misfit = FirstMisfit(launch.GetInTensors(), row.signature.inputs); !misfit) {
            refusals += StrCat(refusals.empty() ? "" : "; ", CheckRow(row, launch).Message());
        } else if (*misfit >= blamed) {
            served = {*misfit == blamed ? served : DtypeSet(), row.signature.inputs[*misfit]};
            blamed = *misfit;
        }
    }
    if (const std::optional<size_t> i = FormatMisfit(spec_, launch, formats)) {
        refusals = StrCat("The format of ", spec_.inputs[*i].name, " is ", InfoOf(launch.GetInDesc(*i).format).name,
                          ", and there are kernels for ", formats);
    } else if (refusals.empty() && launch.HasInTensor(blamed)) {
        refusals = StrCat("Input ", blamed, " (", spec_.inputs[std::min(blamed, spec_.inputs.size() - 1)].name, ") is ",
                          launch.GetInDesc(blamed).dtype, ", and there are kernels for ", served);
    }
    return Fail(ErrorCode::UNSUPPORTED, GetName(), ": no kernel accepts this call. ", refusals);
}

std::unique_ptr<Kernel> Operation::GetBestKernel(const LaunchParam &launch) const
{
    if (!Validate(launch).Ok()) {
        return nullptr;
    }
    const Result<const KernelRow *> row = Select(launch);
    return row.Ok() ? std::make_unique<Kernel>(*this, **row) : nullptr;
}

std::unique_ptr<Kernel> Operation::GetKernelByName(std::string_view name) const
{
    const Result<const KernelRow *> row = FindKernel(name);
    return row.Ok() ? std::make_unique<Kernel>(*this, **row) : nullptr;
}

Result<std::unique_ptr<Kernel>> Operation::Plan(const LaunchParam &launch) const
{
    MKI_RETURN_IF_ERROR(Validate(launch));
    MKI_ASSIGN_OR_RETURN(const KernelRow *row, Select(launch));
    auto kernel = std::make_unique<Kernel>(*this, *row);
    MKI_RETURN_IF_ERROR(kernel->Tile(launch));
    return kernel;
}

Explanation Operation::Explain(LaunchParam launch) const
{
    Explanation explanation = {.status = InferShape(launch),
                               .decidedBy = PinsFor(launch).empty() ? DecidedBy::ORDER : DecidedBy::PIN};
    if (!explanation.status.Ok()) {
        return explanation;
    }
    for (const Tensor &output : launch.GetOutTensors()) {
        explanation.outTensors.push_back(output.desc);
    }
    for (const KernelRow &row : spec_.kernels) {
        Candidate &candidate = explanation.candidates.emplace_back(Candidate{.row = &row});
        candidate.accepted = Accepts(row, launch, VariantOf(launch), &candidate.reason);
    }
    if (const Result<TunedChoice> tuned = SelectTuned(launch, &explanation.tuningNote);
        tuned.Ok() && tuned->row != nullptr) {
        explanation.decidedBy = DecidedBy::TUNING;
        explanation.tuningNote.clear();
    }
    const Result<std::unique_ptr<Kernel>> kernel = Plan(launch);
    explanation.status = kernel.GetStatus();
    if (kernel.Ok()) {
        explanation.chosen = &(*kernel)->GetRow();
        explanation.tiling = (*kernel)->GetKernelInfo().TilingValues();
        explanation.scratchBytes = (*kernel)->GetKernelInfo().GetScratchBytes();
        explanation.tile = (*kernel)->GetKernelInfo().GetTile();
        explanation.tileNote = TileNote(**kernel, launch);
    }
    return explanation;
}

} // namespace Mki
