#include "pipeline/python/passes.h"

#include <fmt/core.h>

#include "pipeline/python/lent_model.h"

namespace tflpipe {

/// An option of any type, as it was checked.
template <>
struct detail::OptionType<Value> {
  static void declare(OptionSpec& /*spec*/) {}
  static Value read(const Value& value) { return value; }
};

namespace python {
namespace {

OptionSpec declared_option(const Value& option) {
  using enum OptionSpec::Scalar;
  const std::map<std::string, OptionSpec::Scalar> scalars{
      {"bool", Bool}, {"int", Int}, {"float", Real}, {"str", String}, {"Path", OptionSpec::Scalar::Path}};
  OptionSpec spec{.name = option["name"].as_string(),
                  .help = option["help"].as_string(),
                  .scalar = scalars.at(option["scalar"].as_string()),
                  .required = option["required"].as_bool(),
                  .fallback = option["default"]};
  if (option["is_list"].as_bool()) spec.nesting = {OptionSpec::Nesting::List};
  for (const Value& word : option["words"].as_list()) spec.words.push_back(word.as_string());
  return spec;
}

Rewrite declared_rewrite(const Value& rewrite) {
  Rewrite declared{rewrite["name"].as_string(), rewrite["summary"].as_string(), {}, {}};
  for (const Value& kind : rewrite["kinds"].as_list()) {
    const std::optional<OpCode> code = parse_op_code(kind.as_string());
    if (!code) {
      throw UsageError(printable(fmt::format(
          "the rewrite {} is for '{}', which is no operator; write the format's name, such as CONV_2D, or CUSTOM",
          declared.name, kind.as_string())));
    }
    declared.roots.push_back(*code);
  }
  return declared;
}

/// One run of one pass.
class PythonStep {
 public:
  PythonStep(const Pass& pass, PassContext& context, Channel& channel)
      : pass_(pass), context_(context), channel_(channel), model_(context) {}

  void run() {
    Value::Map options;
    for (const OptionSpec& option : pass_.options)
      options.emplace_back(option.name, context_.get(Option<Value>(option.name, "")));
    call(Value::Map{{"call", "begin"}, {"pass", pass_.name}, {"options", options}, {"stem", context_.stem()}});
    if (pass_.rewrites.empty()) call(Value::Map{{"call", "pass"}});
    else context_.apply(bound_rewrites());
    try {
      if (model_.edit_count() > 0 || pass_.rewrites.empty()) model_.tidy(context_.model());
    } catch (const ModelError& error) {
      throw Error(error.what());
    }
  }

 private:
  std::vector<Rewrite> bound_rewrites() {
    std::vector<Rewrite> rewrites = pass_.rewrites;
    for (Rewrite& rewrite : rewrites) {
      rewrite.apply = [this, name = rewrite.name](Op op, Rewriter& rewriter) {
        const std::size_t edits = model_.edit_count();
        const Value reason =
            call(Value::Map{{"call", "rewrite"}, {"name", name}, {"graph", op.graph().id()}, {"id", op.id()}}, op,
                 &rewriter);
        if (model_.edit_count() > edits) return changed();
        return reason.is_null() ? no_match() : decline(reason.as_string());
      };
    }
    return rewrites;
  }

  Value call(Value body, Op offered = {}, const Rewriter* rewriter = nullptr) {
    Message message;
    message.body = std::move(body);
    return channel_.call(message, [&](const Message& request, Message& reply) {
      return request["call"].as_string().starts_with("context.") ? tell_context(request)
                                                                 : model_.answer(request, reply, offered, rewriter);
    })["result"];
  }

  Value tell_context(const Message& request) {
    const std::string& name = request["call"].as_string();
    const std::string& text = request["text"].as_string();
    if (name == "context.warn") context_.warn(text);
    else if (name == "context.note") context_.note(text);
    else if (name == "context.report") context_.report(text, request["value"]);
    else context_.add_product(text, request.bytes(request["contents"]));
    return {};
  }

  const Pass& pass_;
  PassContext& context_;
  Channel& channel_;
  LentModel model_;
};

}  // namespace

void add_passes(Registry& registry, const Value& descriptions, const ChannelLoan& with_channel) {
  const std::map<std::string, Fidelity> fidelities{{"exact", Fidelity::Exact},
                                                   {"close", Fidelity::Close},
                                                   {"lossy", Fidelity::Lossy},
                                                   {"reshapes-interface", Fidelity::ReshapesInterface}};
  for (const Value& description : descriptions.as_list()) {
    Pass pass{.name = description["name"].as_string(),
              .summary = description["summary"].as_string(),
              .fidelity = fidelities.at(description["fidelity"].as_string())};
    for (const Value& option : description["options"].as_list()) pass.options.push_back(declared_option(option));
    for (const Value& rewrite : description["rewrites"].as_list()) pass.rewrites.push_back(declared_rewrite(rewrite));
    pass.run = [declared = pass, with_channel](PassContext& context) {
      with_channel([&](Channel& channel) { PythonStep(declared, context, channel).run(); });
    };
    registry.add(std::move(pass));
  }
}

}  // namespace python
}  // namespace tflpipe
