// The C interface behind `tflpipe.load`. It needs no header of Python's, so one build serves every Python.

#include <algorithm>

#include "pipeline/malformed.h"
#include "pipeline/pass_library.h"
#include "pipeline/python/lent_model.h"
#include "pipeline/step_state.h"
#include "tflpipe/format.h"

namespace tflpipe::python {
namespace {

Model requested_model(const Message& request) {
  if (!request["path"].is_null()) return load_model(request.path(request["path"]));
  Model model =
      request["text"].is_null() ? read_tflite(request.bytes(request["file"])) : parse_text(request["text"].as_string());
  refuse_malformed_operators(model);
  return model;
}

// Plugins bring libraries with them, which most models need not have in the process.
void define_custom_operators(Model& model, const std::vector<std::string>& plugins) {
  const auto has_custom = [](Graph graph) { return std::ranges::count(graph.ops(), OpCode::Custom, &Op::code) > 0; };
  if (std::ranges::any_of(model.graphs(), has_custom)) PassLibrary(plugins).define_operators(model);
}

}  // namespace

/// One model, which is edited as by a pass that never ends.
class Session {
 public:
  /// The reply stays valid until the next call.
  std::span<const std::byte> call(std::span<const std::byte> wire) {
    const auto answer = [&](const Message& /*unread*/, Message& reply) {
      const Message request = Message::read([&](std::span<std::byte> part) {
        std::ranges::copy(wire.first(part.size()), part.begin());
        wire = wire.subspan(part.size());
      });
      return lent_ ? lent_->answer(request, reply) : open(request);
    };
    reply_ = std::vector<std::byte>();
    reply_to({}, answer).write([&](auto part) { reply_.insert(reply_.end(), part.begin(), part.end()); });
    return reply_;
  }

 private:
  Value open(const Message& request) {
    model_ = requested_model(request);
    define_custom_operators(model_, request.paths(request["plugins"]));
    lent_.emplace(context_);
    return {};
  }

  Model model_;
  Pass pass_;
  Value options_;
  RunOptions run_;
  detail::StepState step_{pass_, options_, run_, model_, Firings(model_, {})};
  PassContext context_{step_};
  std::optional<LentModel> lent_;
  std::vector<std::byte> reply_;
};

extern "C" {

TFLPIPE_API Session* tflpipe_open() { return new Session; }

TFLPIPE_API void tflpipe_close(Session* session) { delete session; }

/// The first request loads the model. Gives null if there is no memory for the reply.
TFLPIPE_API const std::byte* tflpipe_call(Session* session, const std::byte* request, std::size_t size,
                                          std::size_t* reply_size) try {
  const std::span<const std::byte> reply = session->call({request, size});
  *reply_size = reply.size();
  return reply.data();
} catch (const std::bad_alloc&) {
  return nullptr;
}
}

}  // namespace tflpipe::python
