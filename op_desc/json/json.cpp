#include "op_desc/json.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <iterator>
#include <nlohmann/json.hpp>
#include <set>

#include "op_desc/json/json_text.h"

namespace Mki {
namespace {

constexpr size_t kLineWidth = 120;

// The parser reports no positions, so its input iterator publishes how far it has read.
struct TrackingIterator {
    // NOLINTBEGIN(readability-identifier-naming)
    using iterator_category = std::input_iterator_tag;
    using value_type = char;
    using difference_type = std::ptrdiff_t;
    using pointer = const char *;
    using reference = const char &;
    // NOLINTEND(readability-identifier-naming)

    std::string_view::iterator position;
    size_t *consumed;

    reference operator*() const { return *position; }
    TrackingIterator &operator++()
    {
        ++position;
        ++*consumed;
        return *this;
    }
    bool operator==(const TrackingIterator &other) const { return position == other.position; }
};

class TreeBuilder final : public nlohmann::json::json_sax_t {
public:
    explicit TreeBuilder(std::string_view text) : text_(text) {}

    Result<Json> Build()
    {
        const TrackingIterator first = {text_.begin(), &consumed_};
        try {
            if (!nlohmann::json::sax_parse(first, {text_.end(), &consumed_}, this)) {
                return failure_;
            }
        } catch (const std::bad_alloc &) { // a tree can take 50 times the memory of its text
            open_.clear();
            return Fail(ErrorCode::RESOURCE_EXHAUSTED, "out of memory");
        }
        return std::move(root_);
    }
    size_t FailureOffset() const { return tokenStart_; }

    bool null() override { return Add({}); }
    bool boolean(bool value) override { return Add(value); }
    // Only numbers with a minus sign come here, so 0 is -0.
    bool number_integer(int64_t value) override { return value == 0 ? Add(-0.0) : Add(value); }
    bool number_unsigned(uint64_t value) override
    {
        return std::in_range<int64_t>(value) ? Add(value) : Add(static_cast<double>(value));
    }
    bool number_float(double value, const std::string &spelling) override
    {
        // The library's own conversion follows the locale, and drops the fraction where the point has several bytes.
        const std::string_view written = text_.substr(NextTokenStart(), spelling.size());
        if (std::from_chars(written.data(), written.data() + written.size(), value).ec != std::errc() && value != 0) {
            NextToken();
            return Refuse(InvalidArgument("invalid JSON: the number is outside the range of float64"));
        }
        // An integer just below int64's range must not round into it.
        const bool roundedIn = value == -0x1p63 && spelling.find_first_of(".eE") == std::string::npos;
        return Add(roundedIn ? std::nextafter(value, -HUGE_VAL) : value);
    }
    bool string(std::string &value) override { return Add(value); }
    bool binary(binary_t & /*unused*/) override { return Refuse(InvalidArgument("JSON has no binary values")); }
    bool start_array(size_t /*unused*/) override { return Open(Json::Array()); }
    bool start_object(size_t /*unused*/) override { return Open(Json::Object()); }
    bool end_array() override { return Close(); }
    bool end_object() override { return Close(); }

    bool key(std::string &name) override
    {
        NextToken();
        if (!open_.back().keys.insert(name).second) {
            return Refuse(InvalidArgument("the key \"", name, "\" is repeated"));
        }
        std::get<Json::Object>(open_.back().container.value).push_back({name, {}, tokenStart_});
        return true;
    }

    bool parse_error(size_t /*unused*/, const std::string & /*unused*/, const nlohmann::json::exception &error) override
    {
        NextToken();
        for (const std::string_view word : {"nan", "inf", "-inf"}) {
            if (EqualsIgnoringCase(text_.substr(tokenStart_, word.size()), word)) {
                return Refuse(InvalidArgument("JSON has no such number; write \"", word, "\" with the quotes"));
            }
        }
        // The library's own place, and its echo of the input, which may be huge or binary, are left out.
        std::string_view cause = error.what();
        if (cause.find("ill-formed UTF-8") != std::string_view::npos) {
            return Refuse(InvalidArgument("invalid JSON: the string is not UTF-8; save the file in that encoding"));
        }
        const size_t dash = cause.find(" - ");
        cause.remove_prefix(dash != std::string_view::npos ? dash + 3 : cause.find("] ") + 2);
        return Refuse(
            InvalidArgument("invalid JSON: ", cause.substr(0, std::min(cause.find("; last read"), kLineWidth))));
    }

private:
    struct Level {
        Json container;
        std::set<std::string> keys = {};
    };

    size_t NextTokenStart() const { return std::min(text_.find_first_not_of(" \t\r\n,:", tokenEnd_), text_.size()); }

    void NextToken()
    {
        tokenStart_ = NextTokenStart();
        tokenEnd_ = consumed_;
    }

    bool Refuse(Status failure)
    {
        failure_ = std::move(failure);
        return false;
    }

    bool Add(Json json)
    {
        NextToken();
        json.offset = tokenStart_;
        Attach(std::move(json));
        return true;
    }

    void Attach(Json json)
    {
        if (open_.empty()) {
            root_ = std::move(json);
        } else if (auto *elements = std::get_if<Json::Array>(&open_.back().container.value)) {
            elements->push_back(std::move(json));
        } else {
            std::get<Json::Object>(open_.back().container.value).back().value = std::move(json);
        }
    }

    bool Open(Json container)
    {
        NextToken();
        if (open_.size() == kMaxJsonDepth) {
            return Refuse(Fail(ErrorCode::RESOURCE_EXHAUSTED, "nesting is above the limit of ", kMaxJsonDepth));
        }
        container.offset = tokenStart_;
        open_.push_back({std::move(container)});
        return true;
    }

    bool Close()
    {
        tokenEnd_ = consumed_;
        Json container = std::move(open_.back().container);
        open_.pop_back();
        Attach(std::move(container));
        return true;
    }

    std::string_view text_;
    size_t consumed_ = 0;
    size_t tokenStart_ = 0;
    size_t tokenEnd_ = text_.starts_with(Detail::kUtf8Mark) ? Detail::kUtf8Mark.size() : 0; // the parser skips it
    std::vector<Level> open_;
    Json root_;
    Status failure_;
};

Status CheckJsonSize(std::string_view bytes)
{
    if (bytes.size() > kMaxJsonBytes) {
        return Fail(ErrorCode::RESOURCE_EXHAUSTED, "it is above the limit of ", kMaxJsonBytes >> 20, " MiB of JSON");
    }
    return {};
}

template <class T> std::string WriteLeaf(const T &leaf)
{
    if constexpr (std::same_as<T, double>) {
        if (!std::isfinite(leaf)) {
            return StrCat("\"", std::isnan(leaf) ? std::fabs(leaf) : leaf, "\"");
        }
    }
    return nlohmann::json(leaf).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

// Lists of plain values stay on one line however long they are: a number on each line helps nobody.
std::string Enclose(std::string_view brackets, const std::vector<std::string> &items, size_t indent, bool mayBreak)
{
    size_t width = indent;
    for (const std::string &item : items) {
        width += item.size() + 2;
    }
    const bool breaks = mayBreak && width > kLineWidth;
    const std::string newLine = breaks ? '\n' + std::string(indent + 2, ' ') : "";
    const std::string separator = breaks ? "," + newLine : ", ";
    std::string text(1, brackets[0]);
    for (size_t i = 0; i < items.size(); ++i) {
        text.append(i == 0 ? newLine : separator).append(items[i]);
    }
    return text + newLine.substr(0, indent + 1) + brackets[1];
}

std::string Write(const Json &json, size_t indent)
{
    return std::visit(
        [indent]<class T>(const T &held) -> std::string {
            std::vector<std::string> items;
            if constexpr (std::same_as<T, Json::Array>) {
                for (const Json &element : held) {
                    items.push_back(Write(element, indent + 2));
                }
                const auto isObject = [](const Json &element) { return element.GetIf<Json::Object>() != nullptr; };
                return Enclose("[]", items, indent, std::ranges::any_of(held, isObject));
            } else if constexpr (std::same_as<T, Json::Object>) {
                for (const JsonMember &member : held) {
                    items.push_back(WriteLeaf(member.key) + ": " + Write(member.value, indent + 2));
                }
                return Enclose("{}", items, indent, !items.empty());
            } else if constexpr (std::same_as<T, std::monostate>) {
                return "null";
            } else {
                return WriteLeaf(held);
            }
        },
        json.value);
}

} // namespace

Json::Json() = default;
Json::Json(Array elements) : value(std::move(elements)) {}
Json::Json(Object members) : value(std::move(members)) {}

const Json *Json::Find(std::string_view key) const
{
    const auto *members = GetIf<Object>();
    if (members == nullptr) {
        return nullptr;
    }
    const auto found = std::ranges::find(*members, key, &JsonMember::key);
    return found == members->end() ? nullptr : &found->value;
}

std::string ToString(const Json &json) { return Write(json, 0); }

Result<JsonDocument> JsonDocument::Parse(std::string_view text, std::string name)
{
    MKI_RETURN_IF_ERROR(CheckJsonSize(text).At(name));
    return Build(text, text, std::move(name));
}

Result<JsonDocument> JsonDocument::ParseTyped(std::string_view bytes, std::string name)
{
    MKI_RETURN_IF_ERROR(CheckJsonSize(bytes).At(name));
    const Result<std::string> text = Detail::DecodeText(bytes);
    if (!text.Ok()) {
        return text.GetStatus().At(name);
    }
    return Build(*text, Detail::BlankCommentsAndTrailingCommas(*text), std::move(name));
}

Result<JsonDocument> JsonDocument::Build(std::string_view text, std::string_view strict, std::string name)
{
    JsonDocument document;
    document.name_ = std::move(name);
    document.text_ = text;
    document.lineStarts_ = Detail::LineStarts(text);
    if (const size_t zero = strict.find('\0'); zero != std::string::npos) { // the parser would take it for the end
        return InvalidArgument(document.Place(zero),
                               ": invalid JSON: a zero byte; if the text is UTF-16, save it as UTF-8");
    }
    if (strict.find_first_not_of(" \t\r\n") == std::string::npos) {
        return InvalidArgument(document.Place(0), ": invalid JSON: it is empty");
    }
    TreeBuilder builder(strict);
    Result<Json> root = builder.Build();
    if (!root.Ok()) {
        return root.GetStatus().At(document.Place(builder.FailureOffset()));
    }
    document.root_ = std::move(*root);
    return document;
}

std::string JsonDocument::Place(size_t offset) const
{
    constexpr size_t kLongestCountedLine = 1024; // past this, columns are bytes, so that one huge line stays quick
    const auto nextLine = std::ranges::upper_bound(lineStarts_, offset);
    const size_t start = *std::prev(nextLine);
    const auto continuesCharacter = [](unsigned char byte) { return (byte & 0xC0U) == 0x80; };
    const std::string_view before =
        std::string_view(text_).substr(start, std::min(offset - start, kLongestCountedLine));
    const size_t column = 1 + offset - start - std::ranges::count_if(before, continuesCharacter);
    return StrCat(name_, ":", nextLine - lineStarts_.begin(), ":", column);
}

} // namespace Mki
