#include "examples/llm/request_lines.h"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <thread>

#include "mki/utils/hash.h"
#include "op_desc/json.h"

namespace Llm {

using namespace Mki;

void RequestLines::Digest::Add(std::string_view text)
{
    bytes += text.size();
    for (const char byte : text) {
        hash = HashWord(hash, static_cast<uint8_t>(byte));
    }
}

// Nothing if no input has come, and an empty text at its end.
Result<std::optional<std::string_view>> RequestLines::Poll(bool mayWait, uint64_t maxBytes)
{
    pollfd input = {.fd = STDIN_FILENO, .events = POLLIN, .revents = 0};
    if (poll(&input, 1, mayWait ? -1 : 0) <= 0) {
        return std::optional<std::string_view>();
    }
    const ssize_t count = read(STDIN_FILENO, block_.data(), std::min<uint64_t>(block_.size(), maxBytes));
    if (count < 0) {
        return InvalidArgument("cannot read standard input: ", std::generic_category().message(errno));
    }
    return std::optional(std::string_view(block_.data(), count));
}

// The launcher never closes the input of a rank that it gives none, so only one that has had some may wait for its end.
Status RequestLines::CompareOwnInput(std::string_view shared)
{
    ofFirstRank_.Add(shared);
    while (!isOpen_ || ofThisRank_.bytes < ofFirstRank_.bytes) {
        const uint64_t wanted = isOpen_ ? ofFirstRank_.bytes - ofThisRank_.bytes : block_.size();
        MKI_ASSIGN_OR_RETURN(const auto own, Poll(!isOpen_ && ofThisRank_.bytes != 0, wanted));
        if (!own || own->empty() || ofThisRank_.bytes > ofFirstRank_.bytes) {
            break;
        }
        ofThisRank_.Add(*own);
    }
    const bool isBehind = isOpen_ && ofThisRank_.bytes < ofFirstRank_.bytes;
    return ofThisRank_.bytes == 0 || isBehind || ofThisRank_ == ofFirstRank_
               ? Status()
               : InvalidArgument("its standard input differs from that of rank 0. The ranks split one model, and serve "
                                 "the same requests; to serve different ones, start the engines without mpiexec");
}

Status RequestLines::Read(bool isIdle, Take take)
{
    const bool isAlone = world_.Size() == 1;
    std::optional<std::string_view> input;
    if (world_.Rank() == 0) {
        MKI_ASSIGN_OR_RETURN(input, Poll(isIdle && isAlone, block_.size()));
    }
    std::vector<std::string> all;
    if (!isAlone) {
        MKI_ASSIGN_OR_RETURN(all, world_.GatherText(input ? StrCat("+", *input) : ""));
        input = all[0].empty() ? std::nullopt : std::optional(std::string_view(all[0]).substr(1));
    }
    if (!input) {
        if (isIdle && !isAlone) { // all doze together, since a rank that waited inside MPI would spin
            std::this_thread::sleep_for(std::chrono::milliseconds(5));
        }
        return {};
    }
    isOpen_ = !input->empty();
    if (!isAlone) {
        MKI_RETURN_IF_ERROR(world_.ShareFailure(world_.Rank() == 0 ? Status() : CompareOwnInput(*input)));
    }
    MKI_RETURN_IF_ERROR(Split(*input, take));
    if (!isOpen_) {
        EndLine(take);
    }
    return {};
}

Status RequestLines::Split(std::string_view text, Take take)
{
    for (const char byte : text) {
        if (byte == '\n') {
            EndLine(take);
        } else if (line_.size() <= kMaxJsonBytes) { // one more is enough to have it refused
            line_ += byte;
        }
        if (lineNumber_ == 0 && (line_ == "\xFF\xFE" || line_ == "\xFE\xFF")) {
            return InvalidArgument("standard input is UTF-16, needs UTF-8; in PowerShell, use Out-File -Encoding utf8");
        }
    }
    return {};
}

void RequestLines::EndLine(Take take)
{
    ++lineNumber_;
    if (line_.find_first_not_of(" \t\r\xEF\xBB\xBF") != std::string::npos) { // or a byte-order mark
        take(line_, lineNumber_);
    }
    line_.clear();
}

} // namespace Llm
