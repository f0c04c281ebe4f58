#include "examples/llm/matrix_loader.h"

#include <algorithm>

#include "examples/llm/quantised_reader.h"

namespace Llm {

using namespace Mki;

Result<Projection> MatrixLoader::Load(const LinearSource &source)
{
    const std::vector<Part> &parts = source.parts;
    const Range read = source.ownInputs.value_or(Range{0, source.inputs});
    const auto isQuantised = [&](const Part &part) { return IsQuantised(checkpoint_, config_, part.name); };
    Projection projection;
    for (auto begin = parts.begin(); begin != parts.end();) {
        const auto end = std::find_if(begin, parts.end(),
                                      [&](const Part &part) { return isQuantised(part) != isQuantised(*begin); });
        MKI_RETURN_IF_ERROR(isQuantised(*begin) ? AddQuantised({begin, end}, source.inputs, read, projection)
                                                : AddFloats(source, {begin, end}, read, projection));
        begin = end;
    }
    // Older GPTQ checkpoints give every module a bias.
    if (source.hasBias || (isQuantised(parts[0]) && !config_.isGguf && checkpoint_.Has(parts[0].name + ".bias"))) {
        MKI_RETURN_IF_ERROR(AddBiases(parts, read.start == 0, projection));
    }
    return projection;
}

// The first expert decides what tensors there are. Each is allocated for all experts, and every expert fills its slice.
Result<Projection> MatrixLoader::LoadExperts(const LinearSource &source)
{
    const Range own = weights_.share.experts;
    std::vector<Tensor> stacks;
    Projection projection;
    for (int64_t expert = 0; expert < config_.experts; ++expert) {
        LinearSource ofExpert = source;
        for (Part &part : ofExpert.parts) {
            MKI_ASSIGN_OR_RETURN(part.name, NameOfExpert(part.name, expert));
        }
        if (expert < own.start || expert >= own.start + own.count) {
            std::ranges::for_each(ofExpert.parts, [&](const Part &part) { checkpoint_.Skip(part.name + "."); });
            continue;
        }
        size_t placed = 0;
        const Status differs =
            checkpoint_.Refuse(ofExpert.parts[0].name, "is stored otherwise than that of the first expert");
        uploader_.place = [&](const TensorDesc &desc) -> Result<Tensor> {
            if (expert == own.start) {
                MKI_ASSIGN_OR_RETURN(stacks.emplace_back(), weights_.arena.Allocate(WithFirstAxis(desc, own.count)));
            }
            if (placed == stacks.size() || stacks[placed].desc != WithFirstAxis(desc, own.count)) {
                return differs;
            }
            return stacks[placed++].Select(0, expert - own.start);
        };
        const Result<Projection> loaded = Load(ofExpert);
        uploader_.place = {};
        MKI_RETURN_IF_ERROR(loaded.Ok() && placed != stacks.size() ? differs : loaded.GetStatus());
        projection = expert == own.start ? *loaded : projection;
    }
    // The weights come first, and then one bias for all parts.
    for (int64_t part = 0, start = 0; part < std::ssize(projection); ++part) {
        const int64_t width = stacks[part].desc.dims[1];
        projection[part] = {stacks[part],
                            stacks.size() > projection.size() ? stacks.back().Narrow(1, start, width) : Tensor()};
        start += width;
    }
    return projection;
}

Result<std::string> MatrixLoader::NameOfExpert(std::string pattern, int64_t expert)
{
    const size_t at = pattern.find("{}");
    if (at == std::string::npos) {
        return checkpoint_.SelectExpert(pattern, expert, config_.experts);
    }
    return pattern.replace(at, 2, ToString(expert));
}

Status MatrixLoader::AddFloats(const LinearSource &source, std::span<const Part> parts, Range read,
                               Projection &projection)
{
    const bool isTransposed = source.isTransposed;
    const int64_t inputs = source.inputs;
    const size_t outputAxis = isTransposed ? 1 : 0;
    std::vector<Stored> matrices;
    for (const auto &[name, outputs, own] : parts) {
        const Dims dims = isTransposed ? Dims{inputs, outputs} : Dims{outputs, inputs};
        MKI_ASSIGN_OR_RETURN(const Stored matrix, checkpoint_.Get(name + ".weight", dims));
        matrices.push_back(
            matrix.Slices(outputAxis, own.start, own.count).Slices(1 - outputAxis, read.start, read.count));
    }
    MKI_ASSIGN_OR_RETURN(projection.emplace_back().weight,
                         uploader_.JoinAndPack(parts[0].name, matrices, isTransposed,
                                               source.keepsFloats ? AsdOps::OpParam::PackWeight() : options_.packing));
    return {};
}

Status MatrixLoader::AddQuantised(std::span<const Part> parts, int64_t inputs, Range read, Projection &projection)
{
    std::vector<QuantisedMatrix> matrices;
    for (const auto &[name, outputs, own] : parts) {
        MKI_ASSIGN_OR_RETURN(const QuantisedMatrix whole, ReadQuantised(checkpoint_, config_, name, outputs, inputs));
        Result<QuantisedMatrix> cut = whole.Cut(own, read);
        MKI_RETURN_IF_ERROR(cut.GetStatus().At(name));
        matrices.push_back(std::move(*cut));
    }
    for (size_t begin = 0, end = 1; begin < parts.size(); ++end) {
        if (end == parts.size() || !matrices[end - 1].CanJoin(matrices[end])) {
            MKI_ASSIGN_OR_RETURN(projection.emplace_back().weight,
                                 uploader_.Import(parts[begin].name, std::span(matrices).subspan(begin, end - begin)));
            begin = end;
        }
    }
    return {};
}

Status MatrixLoader::AddBiases(const std::vector<Part> &parts, bool isAdded, Projection &projection)
{
    std::vector<Stored> biases;
    for (const auto &[name, outputs, own] : parts) {
        MKI_ASSIGN_OR_RETURN(const Stored bias, checkpoint_.Get(name + ".bias", {outputs}));
        biases.push_back(bias.Slices(0, own.start, own.count));
    }
    if (!isAdded) {
        return {};
    }
    MKI_ASSIGN_OR_RETURN(const Tensor joined, uploader_.Allocate(Desc(options_.activations, {WidthOf(projection)})));
    int64_t start = 0;
    for (Affine &linear : projection) {
        linear.bias = joined.Narrow(0, start, linear.weight.desc.dims[0]);
        start += linear.weight.desc.dims[0];
    }
    return uploader_.Join(biases, false, joined);
}

} // namespace Llm
