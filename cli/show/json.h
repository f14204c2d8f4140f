// Builds JSON. It hides nlohmann's header, which would add seconds to every file that included it.
#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <nlohmann/json_fwd.hpp>

namespace copyproof::cli {

// The constructors convert, so that `Json::Object({{"name", name}, {"bytes", bytes}})` works.
class Json {
 public:
  Json();  // null
  Json(bool value);
  Json(double value);
  Json(std::int64_t value);
  Json(std::uint64_t value);
  template <std::integral T>
  Json(T value) : Json(static_cast<std::int64_t>(value)) {}
  Json(std::string_view value);
  Json(const std::string& value) : Json(std::string_view(value)) {}
  Json(const char* value) : Json(std::string_view(value)) {}
  template <typename T>
  Json(const std::optional<T>& value) : Json(value ? Json(*value) : Json()) {}
  template <typename T>
  Json(const std::vector<T>& values) : Json(Array()) {
    for (const T& value : values) Append(value);
  }
  Json(const Json& other);
  Json(Json&& other) noexcept;
  Json& operator=(Json other) noexcept;
  ~Json();

  static Json Array();
  static Json Object(std::initializer_list<std::pair<std::string_view, Json>> members = {});

  void Append(Json value);
  void Set(std::string_view key, Json value);  // Keys keep the order in which they were first set.

  // On one line. Bytes that are not UTF-8 become U+FFFD, and no control character is left unescaped.
  std::string Dump() const;

 private:
  explicit Json(std::unique_ptr<nlohmann::ordered_json> value);

  std::unique_ptr<nlohmann::ordered_json> value_;
};

}  // namespace copyproof::cli
