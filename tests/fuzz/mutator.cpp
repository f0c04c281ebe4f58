#include "tests/fuzz/mutator.h"

#include <cstdint>
#include <cstring>
#include <random>

#include "op_desc/json.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t maxSize);

namespace Mki::Fuzz {
namespace {

using Random = std::minstd_rand;

std::string MutateBytes(std::string bytes, size_t maxBytes)
{
    const size_t size = std::min(bytes.size(), maxBytes);
    bytes.resize(maxBytes);
    bytes.resize(LLVMFuzzerMutate(reinterpret_cast<uint8_t *>(bytes.data()), size, maxBytes));
    return bytes;
}

void Collect(Json &json, std::vector<Json *> &values)
{
    values.push_back(&json);
    if (auto *elements = std::get_if<Json::Array>(&json.value)) {
        for (Json &element : *elements) {
            Collect(element, values);
        }
    } else if (auto *members = std::get_if<Json::Object>(&json.value)) {
        for (JsonMember &member : *members) {
            Collect(member.value, values);
        }
    }
}

// Small, or next to a power of two.
int64_t EdgeInteger(Random &random)
{
    const uint64_t power = uint64_t{1} << (random() % (random() % 2 == 0 ? 3 : 64));
    const uint64_t magnitude = power + (random() % 3) - 1;
    return static_cast<int64_t>(random() % 4 == 0 ? -magnitude : magnitude);
}

Json EdgeValue(Random &random)
{
    const std::string extent = StrCat(EdgeInteger(random), "*tokens+", EdgeInteger(random));
    const Json::Array values = {{},    true,   -0.0,     0.5,   1e39, -1e308, 0x1p63,        5e-324,
                                "nan", "-inf", "tokens", "any", "",   extent, Json::Array(), Json::Object()};
    return values[random() % values.size()];
}

template <class List> void DropOrRepeat(List &list, Random &random)
{
    if (!list.empty()) {
        const auto chosen = list.begin() + (random() % list.size());
        random() % 2 == 0 ? list.erase(chosen) : list.insert(chosen, typename List::value_type(*chosen));
    }
}

// Members of earlier inputs, so that keys meet which no seed has together.
void Graft(Json::Object &members, Random &random)
{
    constexpr size_t kRemembered = 512;
    static Json::Object remembered;
    if (!members.empty()) {
        const JsonMember &member = members[random() % members.size()];
        (remembered.size() < kRemembered ? remembered.emplace_back() : remembered[random() % kRemembered]) = member;
    }
    if (!remembered.empty()) {
        const JsonMember &graft = remembered[random() % remembered.size()];
        std::erase_if(members, [&](const JsonMember &member) { return member.key == graft.key; });
        members.push_back(graft);
    }
}

void MutateValue(Json &root, Random &random)
{
    constexpr size_t kLongestText = 64;
    std::vector<Json *> values;
    Collect(root, values);
    Json &json = *values[random() % values.size()];
    const auto choice = random() % 8;
    if (choice == 0) {
        json = EdgeValue(random);
    } else if (choice == 1) {
        json = Json(*values[random() % values.size()]);
    } else if (auto *elements = std::get_if<Json::Array>(&json.value)) {
        DropOrRepeat(*elements, random);
    } else if (auto *members = std::get_if<Json::Object>(&json.value)) {
        choice < 4 ? DropOrRepeat(*members, random) : Graft(*members, random);
    } else if (const auto *text = json.GetIf<std::string>()) {
        json = MutateBytes(*text, kLongestText);
    } else {
        json = EdgeInteger(random);
    }
}

std::string MutateText(const std::string &text, size_t maxBytes, Random &random)
{
    if (random() % 4 != 0) {
        if (const Result<JsonDocument> document = JsonDocument::ParseTyped(text, ""); document.Ok()) {
            Json root = document->Root();
            MutateValue(root, random);
            return ToString(root);
        }
    }
    return MutateBytes(text, maxBytes);
}

} // namespace

std::string Mutate(const FuzzTarget &target, const std::string &bytes, size_t maxBytes, unsigned seed)
{
    Random random(seed);
    if (target.lengthBytes == 0) {
        return MutateText(bytes, maxBytes, random);
    }
    const size_t start = target.lengthOffset + target.lengthBytes;
    if (bytes.size() < start || random() % 4 == 0) {
        return MutateBytes(bytes, maxBytes);
    }
    size_t length = 0;
    std::memcpy(&length, &bytes[target.lengthOffset], target.lengthBytes);
    const std::string header = MutateText(bytes.substr(start, length), maxBytes, random);
    std::string mutated = std::string(bytes).replace(start, length, header);
    length = header.size();
    std::memcpy(&mutated[target.lengthOffset], &length, target.lengthBytes);
    return mutated;
}

} // namespace Mki::Fuzz
