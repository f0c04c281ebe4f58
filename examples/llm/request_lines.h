#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "mki/communicator.h"

namespace Llm {

/// The lines of standard input, in UTF-8, for every rank.
///
/// Rank 0 reads for all. Another rank may have no input of its own, or the same. Any other is an error, since its
/// requests would never be answered.
class RequestLines {
public:
    using Take = Mki::FunctionRef<void(std::string_view line, int64_t number)>;

    explicit RequestLines(const Mki::Communicator &world) : world_(world) {}

    bool IsOpen() const { return isOpen_; }
    /// Passes on the lines that have come, but for blank ones. If the engine is idle, it waits a while for them.
    Mki::Status Read(bool isIdle, Take take);

private:
    struct Digest {
        uint64_t bytes = 0;
        uint64_t hash = 0;

        void Add(std::string_view text);
        friend bool operator==(const Digest &, const Digest &) = default;
    };

    Mki::Result<std::optional<std::string_view>> Poll(bool mayWait, uint64_t maxBytes);
    Mki::Status CompareOwnInput(std::string_view shared);
    Mki::Status Split(std::string_view text, Take take);
    void EndLine(Take take);

    const Mki::Communicator &world_;
    std::array<char, size_t{1} << 16> block_ = {};
    bool isOpen_ = true;
    Digest ofFirstRank_;
    Digest ofThisRank_;
    std::string line_;
    int64_t lineNumber_ = 0;
};

} // namespace Llm
