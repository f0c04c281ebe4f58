#include "test_utils/harness/guarded_region.h"

#include <algorithm>
#include <cstring>

namespace Mki::Test {
namespace {

// More than an unrolled loop of the widest vectors, or a block of GPU threads, writes in one step.
constexpr size_t kGuardBytes = 4096;

// `position` counts from the first byte between the guards, so that the pattern lines up with the elements.
std::byte PoisonAt(Poison poison, size_t position)
{
    return static_cast<std::byte>(static_cast<uint16_t>(poison) >> (position % 2 * 8));
}

// The pattern is copied in doubling blocks, since a loop over bytes is most of a small case's time under a sanitizer.
void FillWithPoison(std::span<std::byte> bytes, Poison poison, size_t firstPosition)
{
    for (size_t i = 0; i < std::min(sizeof(Poison), bytes.size()); ++i) {
        bytes[i] = PoisonAt(poison, firstPosition + i);
    }
    for (size_t done = sizeof(Poison); done < bytes.size(); done *= 2) {
        std::memcpy(bytes.data() + done, bytes.data(), std::min(done, bytes.size() - done));
    }
}

bool IsPoisoned(std::span<const std::byte> bytes, Poison poison, size_t firstPosition)
{
    const size_t head = std::min(sizeof(Poison), bytes.size());
    for (size_t i = 0; i < head; ++i) {
        if (bytes[i] != PoisonAt(poison, firstPosition + i)) {
            return false;
        }
    }
    return head == bytes.size() || std::memcmp(bytes.data(), bytes.data() + head, bytes.size() - head) == 0;
}

void Initialise(std::byte *bytes, const GuardedRegion::Spec &spec)
{
    if (spec.contents != nullptr && spec.bytes != 0) {
        std::memcpy(bytes, spec.contents, spec.bytes);
    } else {
        FillWithPoison({bytes, spec.bytes}, spec.poison, 0);
    }
}

Status CheckSameBytes(const std::byte *now, const void *before, size_t bytes, const char *what)
{
    if (bytes == 0 || std::memcmp(now, before, bytes) == 0) {
        return {};
    }
    const std::byte *first = std::mismatch(now, now + bytes, static_cast<const std::byte *>(before)).first;
    return Fail(ErrorCode::CHECK_FAILED, "the kernel changed ", what, ", at byte ", first - now);
}

} // namespace

Result<GuardedRegion> GuardedRegion::Create(const Spec &spec, Stream &stream)
{
    const size_t guard = spec.isExactSize ? 0 : kGuardBytes;
    GuardedRegion region;
    region.spec_ = spec;
    region.start_ = guard + spec.misalignment;
    MKI_ASSIGN_OR_RETURN(Buffer image, Buffer::Allocate(region.start_ + spec.bytes + guard));
    FillWithPoison({image.Data(), region.start_}, spec.poison, 0 - region.start_);
    Initialise(image.Data() + region.start_, spec);
    FillWithPoison({image.Data() + region.start_ + spec.bytes, guard}, spec.poison, spec.bytes);
    if (!stream.GetDevice().IsCpu()) {
        MKI_ASSIGN_OR_RETURN(region.device_, Buffer::Allocate(image.Size(), stream.GetDevice()));
        MKI_RETURN_IF_ERROR(CopyMemory(region.device_.Data(), image.Data(), image.Size(), stream));
    }
    region.image_ = std::make_shared<Buffer>(std::move(image));
    return region;
}

Status GuardedRegion::Download(Stream &stream) const
{
    return CopyMemory(image_->Data(), device_.Data(), device_.Size(), stream);
}

Status GuardedRegion::CheckGuards() const
{
    const std::span<const std::byte> image(image_->Data(), image_->Size());
    if (IsPoisoned(image.first(start_), spec_.poison, 0 - start_) &&
        IsPoisoned(image.subspan(start_ + spec_.bytes), spec_.poison, spec_.bytes)) {
        return {};
    }
    const auto isIntact = [&](size_t at) { return image_->Data()[at] == PoisonAt(spec_.poison, at - start_); };
    for (size_t at = start_ + spec_.bytes; at < image_->Size(); ++at) {
        if (!isIntact(at)) {
            return Fail(ErrorCode::CHECK_FAILED, "the kernel wrote past the end, at byte ", at - start_, " of ",
                        spec_.bytes);
        }
    }
    for (size_t at = start_; at-- > 0;) {
        if (!isIntact(at)) {
            return Fail(ErrorCode::CHECK_FAILED, "the kernel wrote before the start, at byte -", start_ - at);
        }
    }
    return {};
}

Status GuardedRegion::CheckUnchangedOutside(const TensorDesc &written) const
{
    const std::byte *now = image_->Data() + start_;
    if (!written.IsPresent() && spec_.contents != nullptr) {
        return CheckSameBytes(now, spec_.contents, spec_.bytes, "it");
    }
    if (written.IsPacked() ||
        (written.IsPresent() && std::cmp_equal(written.Numel() * ElementSize(written.dtype), spec_.bytes))) {
        return {};
    }
    MKI_ASSIGN_OR_RETURN(const Buffer expected, Buffer::Allocate(spec_.bytes));
    Initialise(expected.Data(), spec_);
    if (written.IsPresent()) {
        CopyElements({written, expected.Data()}, HostView(written));
    }
    return CheckSameBytes(now, expected.Data(), spec_.bytes, written.IsPresent() ? "a gap between its elements" : "it");
}

} // namespace Mki::Test
