#pragma once

#include <cstdint>

#include "network.h"

namespace tflpipe::onnx {

/// A value of the graph in a formula: each operator adds a node. A number takes the type of the other operand.
class Term {
 public:
  Term(Network& net, Wire wire) : net_(&net), wire_(wire) {}

  operator Wire() const { return wire_; }  // NOLINT(google-explicit-constructor)
  Network& net() const { return *net_; }
  /// A scalar of this term's type.
  Term like(std::int64_t value) const { return {*net_, net_->integer(value, net_->dtype_of(wire_))}; }

  Term apply(const char* type, Value::Map attributes = {}) const {
    return {*net_, net_->add(type, {wire_}, std::move(attributes))};
  }
  Term with(const char* type, Wire other, Value::Map attributes = {}) const {
    return {*net_, net_->add(type, {wire_, other}, std::move(attributes))};
  }
  Term with(const char* type, std::int64_t other) const { return with(type, like(other)); }
  Term as(DType dtype) const { return {*net_, net_->cast(wire_, dtype)}; }
  /// Of a condition.
  Term choose(Wire if_so, Wire if_not) const { return {*net_, net_->add("Where", {wire_, if_so, if_not})}; }

  Term operator+(const auto& other) const { return with("Add", other); }
  Term operator-(const auto& other) const { return with("Sub", other); }
  Term operator*(const auto& other) const { return with("Mul", other); }
  /// Integers round towards zero.
  Term operator/(const auto& other) const { return with("Div", other); }
  /// For integers; it has the divisor's sign.
  Term operator%(const auto& other) const { return with("Mod", other); }
  Term operator<(const auto& other) const { return with("Less", other); }
  Term operator<=(const auto& other) const { return with("LessOrEqual", other); }
  Term operator>(const auto& other) const { return with("Greater", other); }
  Term operator>=(const auto& other) const { return with("GreaterOrEqual", other); }
  Term equals(const auto& other) const { return with("Equal", other); }
  Term operator&(Wire other) const { return with("And", other); }
  Term operator|(Wire other) const { return with("Or", other); }
  Term operator!() const { return apply("Not"); }
  /// Along the first axis.
  Term operator[](Wire indices) const { return with("Gather", indices); }

 private:
  Network* net_;
  Wire wire_;
};

}  // namespace tflpipe::onnx
