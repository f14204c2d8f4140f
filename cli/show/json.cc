#include "cli/show/json.h"

#include <nlohmann/json.hpp>

namespace copyproof::cli {

using Value = nlohmann::ordered_json;

Json::Json(std::unique_ptr<Value> value) : value_(std::move(value)) {}
Json::Json() : value_(std::make_unique<Value>()) {}
Json::Json(bool value) : value_(std::make_unique<Value>(value)) {}
Json::Json(double value) : value_(std::make_unique<Value>(value)) {}
Json::Json(std::int64_t value) : value_(std::make_unique<Value>(value)) {}
Json::Json(std::uint64_t value) : value_(std::make_unique<Value>(value)) {}
Json::Json(std::string_view value) : value_(std::make_unique<Value>(value)) {}
Json::Json(const Json& other) : value_(std::make_unique<Value>(*other.value_)) {}
Json::Json(Json&& other) noexcept = default;
Json::~Json() = default;

Json& Json::operator=(Json other) noexcept {
  value_ = std::move(other.value_);
  return *this;
}

Json Json::Array() { return Json(std::make_unique<Value>(Value::value_t::array)); }

Json Json::Object(std::initializer_list<std::pair<std::string_view, Json>> members) {
  Json object(std::make_unique<Value>(Value::value_t::object));
  // Growing the object would copy every member, since its keys are const.
  object.value_->get_ref<Value::object_t&>().reserve(2 * members.size());
  for (const auto& [key, value] : members) object.Set(key, value);
  return object;
}

void Json::Append(Json value) { value_->push_back(std::move(*value.value_)); }

void Json::Set(std::string_view key, Json value) { (*value_)[std::string(key)] = std::move(*value.value_); }

std::string Json::Dump() const {
  return value_->dump(-1, ' ', /*ensure_ascii=*/true, Value::error_handler_t::replace);
}

}  // namespace copyproof::cli
