#pragma once

#include <algorithm>
#include <cstddef>
#include <initializer_list>
#include <iterator>
#include <memory>
#include <stdexcept>
#include <utility>

namespace Mki {

/// A vector that holds its first N elements inline, so that shapes and tensor lists cost no allocation.
// NOLINTBEGIN(readability-identifier-naming): spelled like the standard containers
template <class T, size_t N = 8> class SVector {
public:
    using value_type = T;
    using iterator = T *;
    using const_iterator = const T *;

    // Written out, or `SVector{}` would zero the inline storage.
    SVector() {} // NOLINT(modernize-use-equals-default)
    SVector(std::initializer_list<T> values) { assign(values.begin(), values.end()); }
    SVector(size_t count, const T &value) { resize(count, value); }
    template <std::forward_iterator It> SVector(It first, It last) { assign(first, last); }
    SVector(const SVector &other) { assign(other.begin(), other.end()); }
    SVector(SVector &&other) noexcept { Take(other); }
    ~SVector() { Release(); }

    SVector &operator=(const SVector &other)
    {
        if (this != &other) {
            assign(other.begin(), other.end());
        }
        return *this;
    }

    SVector &operator=(SVector &&other) noexcept
    {
        if (this != &other) {
            Release();
            Take(other);
        }
        return *this;
    }

    size_t size() const { return size_; }
    bool empty() const { return size_ == 0; }
    T *data() { return data_; }
    const T *data() const { return data_; }
    T *begin() { return data_; }
    T *end() { return data_ + size_; }
    const T *begin() const { return data_; }
    const T *end() const { return data_ + size_; }
    T &front() { return data_[0]; }
    T &back() { return data_[size_ - 1]; }
    const T &front() const { return data_[0]; }
    const T &back() const { return data_[size_ - 1]; }
    T &operator[](size_t index) { return data_[index]; }
    const T &operator[](size_t index) const { return data_[index]; }
    T &at(size_t index) { return data_[Checked(index)]; }
    const T &at(size_t index) const { return data_[Checked(index)]; }

    /// The range must not lie in this vector.
    template <std::forward_iterator It> void assign(It first, It last)
    {
        clear();
        reserve(static_cast<size_t>(std::distance(first, last)));
        for (; first != last; ++first) {
            std::construct_at(data_ + size_, *first);
            ++size_;
        }
    }

    void push_back(T value)
    {
        reserve(size_ + 1);
        std::construct_at(data_ + size_, std::move(value));
        ++size_;
    }

    void pop_back() { std::destroy_at(data_ + --size_); }

    void resize(size_t count, T value = T()) // NOLINT(performance-unnecessary-value-param): it may be an element
    {
        while (size_ > count) {
            pop_back();
        }
        reserve(count);
        std::uninitialized_fill(data_ + size_, data_ + count, value);
        size_ = count;
    }

    void clear()
    {
        std::destroy_n(data_, size_);
        size_ = 0;
    }

    void reserve(size_t capacity)
    {
        if (capacity > capacity_) [[unlikely]] {
            Grow(std::max(capacity, 2 * capacity_));
        }
    }

    friend bool operator==(const SVector &a, const SVector &b)
    {
        // The predicate keeps this a short inline loop instead of a call to memcmp.
        return std::equal(a.begin(), a.end(), b.begin(), b.end(), [](const T &x, const T &y) { return x == y; });
    }

private:
    T *Inline() { return reinterpret_cast<T *>(inline_); }

    size_t Checked(size_t index) const
    {
        if (index >= size_) {
            throw std::out_of_range("SVector::at: index past the end");
        }
        return index;
    }

    [[gnu::noinline]] void Grow(size_t capacity)
    {
        T *grown = std::allocator<T>().allocate(capacity);
        const size_t size = size_;
        std::uninitialized_move_n(data_, size, grown);
        Release();
        data_ = grown;
        size_ = size;
        capacity_ = capacity;
    }

    void Release()
    {
        clear();
        if (capacity_ > N) {
            std::allocator<T>().deallocate(data_, capacity_);
            data_ = Inline();
            capacity_ = N;
        }
    }

    void Take(SVector &other)
    {
        if (other.capacity_ > N) {
            data_ = std::exchange(other.data_, other.Inline());
            size_ = std::exchange(other.size_, 0);
            capacity_ = std::exchange(other.capacity_, N);
        } else {
            std::uninitialized_move_n(other.data_, other.size_, data_);
            size_ = other.size_;
            other.clear();
        }
    }

    T *data_ = Inline();
    size_t size_ = 0;
    size_t capacity_ = N;
    alignas(T) std::byte inline_[N * sizeof(T)];
};
// NOLINTEND(readability-identifier-naming)

} // namespace Mki
