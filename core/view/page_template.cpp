#include "view/page_template.h"

#include <kainjow/mustache.hpp>

#include "support/files/read.h"
#include "tflpipe/error.h"
#include "tflpipe/installation.h"

namespace tflpipe::view {
namespace {

using Datum = kainjow::mustache::data;

Datum as_data(const Value& value) {
  switch (value.kind()) {
    case Value::Kind::Null: return false;
    case Value::Kind::Bool: return value.as_bool();
    case Value::Kind::String: return value.as_string().empty() ? Datum(false) : Datum(value.as_string());
    case Value::Kind::List: {
      Datum list(Datum::type::list);
      for (const Value& item : value.as_list()) list.push_back(as_data(item));
      return list;
    }
    case Value::Kind::Map: {
      Datum object;
      for (const auto& [key, item] : value.as_map()) object.set(key, as_data(item));
      return object;
    }
    default: return to_json(value);
  }
}

}  // namespace

std::string page_file(const std::string& name) {
  return std::string(files::read_file(data_folder() + "/page/" + name).text());
}

std::string fill_template(const std::string& name, const Value& fields) {
  kainjow::mustache::mustache page(page_file(name));
  if (!page.is_valid()) throw Error(name + ": " + page.error_message());
  Datum context = as_data(fields);
  context.set("head", kainjow::mustache::partial([] { return page_file("head.html"); }));
  context.set(
      "linked", kainjow::mustache::partial([] {
        return R"({{#parts}}{{#address}}<a href="#{{address}}">{{text}}</a>{{/address}}{{^address}}{{text}}{{/address}}{{/parts}})";
      }));
  return page.render(context);
}

}  // namespace tflpipe::view
