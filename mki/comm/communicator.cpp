// Control messages between ranks: gathering text, sharing failures and comparing calls.
#include "mki/communicator.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "mki/comm/transport.h"
#include "mki/operation.h"

namespace Mki {
namespace {

// Every rank gives the same number of bytes.
Result<std::string> GatherEqual(const Communicator &communicator, std::string_view own)
{
    std::string all(own.size() * communicator.Size(), '\0');
    MKI_ASSIGN_OR_RETURN(Stream stream, Stream::Create(communicator.GetDevice()));
    MKI_ASSIGN_OR_RETURN(const Buffer buffer, Buffer::Allocate(all.size(), communicator.GetDevice()));
    std::byte *part = buffer.Data() + own.size() * communicator.Rank();
    MKI_RETURN_IF_ERROR(CopyMemory(part, own.data(), own.size(), stream));
    MKI_RETURN_IF_ERROR(communicator.GetTransport().Run(
        {.pattern = Detail::Pattern::ALL_GATHER, .count = std::ssize(own)}, buffer.Data(), part, &stream));
    MKI_RETURN_IF_ERROR(CopyMemory(all.data(), buffer.Data(), all.size(), stream));
    MKI_RETURN_IF_ERROR(stream.Synchronize());
    return all;
}

// Describes everything that decides what a rank sends and expects. Strides and threads may differ, so they are left
// out.
Result<std::string> DescribeForPeers(const Operation &operation, LaunchParam launch)
{
    if (launch.GetOutTensorCount() == 0) {
        MKI_RETURN_IF_ERROR(operation.InferShape(launch));
    }
    MKI_ASSIGN_OR_RETURN(const std::unique_ptr<Kernel> kernel, operation.Plan(launch));
    std::string text = StrCat(kernel->GetName(), "@", launch.GetTarget().device.kind, " on");
    for (const Tensor &input : launch.GetInTensors()) {
        text += StrCat(" ", input.desc.dtype, input.desc.dims);
    }
    for (const NamedValue &field : launch.GetParam().Values()) {
        text += StrCat(", ", field.name, " ", Spell(field.value));
    }
    return text;
}

} // namespace

Communicator::Communicator(std::shared_ptr<const Detail::Transport> transport, int64_t rank, int64_t size,
                           const Device &device)
    : transport_(std::move(transport)), rank_(rank), size_(size), device_(device)
{
}

// The first exchange has each text's length and its beginning, which is usually all of it.
Result<std::vector<std::string>> Communicator::GatherText(std::string_view text) const
{
    struct Head {
        size_t length = 0;
        std::array<char, 248> beginning = {};
    };
    Head head = {text.size()};
    const size_t room = head.beginning.size();
    std::string rest(text.substr(text.copy(head.beginning.data(), room)));
    MKI_ASSIGN_OR_RETURN(const std::string bytes, GatherEqual(*this, {reinterpret_cast<char *>(&head), sizeof(head)}));
    std::vector<Head> heads(size_);
    std::ranges::copy(bytes, reinterpret_cast<char *>(heads.data()));

    std::string rests;
    if (const size_t longest = std::ranges::max(heads, {}, &Head::length).length; longest > room) {
        rest.resize(longest - room);
        MKI_ASSIGN_OR_RETURN(rests, GatherEqual(*this, rest));
    }
    std::vector<std::string> texts(size_);
    for (size_t rank = 0; rank < texts.size(); ++rank) {
        texts[rank].append(heads[rank].beginning.data(), room).append(rests, rank * rest.size(), rest.size());
        texts[rank].resize(heads[rank].length);
    }
    return texts;
}

Status Communicator::ShareFailure(const Status &own) const
{
    MKI_ASSIGN_OR_RETURN(const std::vector<std::string> texts,
                         GatherText(own.Ok() ? "" : static_cast<char>(own.Code()) + own.Message()));
    const auto failed = std::ranges::find_if_not(texts, &std::string::empty);
    if (failed == texts.end() || size_ == 1) {
        return own;
    }
    return Status::FailStatus(static_cast<ErrorCode>(failed->front()), failed->substr(1))
        .At(StrCat("rank ", failed - texts.begin()));
}

Status Communicator::Verify(std::string_view description) const
{
    constexpr int64_t kMaxListed = 4;
    MKI_ASSIGN_OR_RETURN(const std::vector<std::string> texts, GatherText(description));
    std::string others;
    int64_t differing = 0;
    for (size_t rank = 1; rank < texts.size(); ++rank) {
        if (texts[rank] != texts[0] && ++differing <= kMaxListed) {
            others += StrCat("; rank ", rank, " has ", texts[rank]);
        }
    }
    if (differing == 0) {
        return {};
    }
    return InvalidArgument("the ranks disagree: rank 0 has ", texts[0], others,
                           differing > kMaxListed ? StrCat("; and ", differing - kMaxListed, " more differ") : "");
}

Status Communicator::Verify(const Operation &operation, const LaunchParam &launch) const
{
    const Result<std::string> description = DescribeForPeers(operation, launch);
    MKI_RETURN_IF_ERROR(ShareFailure(description.GetStatus()));
    return Verify(*description).At(operation.GetName());
}

} // namespace Mki
