#pragma once

#include <stdexcept>
#include <string>
#include <utility>

#include <tl/expected.hpp>

namespace copyproof {

// Bad input or bad usage. The message names the place and the cause; whoever knows the file adds it.
struct Error {
  std::string message;
};

template <typename T>
using Expected = tl::expected<T, Error>;

inline tl::unexpected<Error> Fail(std::string message) { return tl::unexpected(Error{std::move(message)}); }

// A fault in copyproof itself, such as its two judges disagreeing. It never stands for a verdict.
class InternalError : public std::logic_error {
 public:
  using std::logic_error::logic_error;
};

}  // namespace copyproof
