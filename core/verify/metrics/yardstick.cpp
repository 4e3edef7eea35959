#include "verify/metrics/yardstick.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <mutex>

#include "tflpipe/error.h"
#include "tflpipe/eval.h"
#include "verify/metrics/choices.h"
#include "verify/metrics/detections.h"
#include "verify/metrics/parts.h"
#include "verify/metrics/tasks/task.h"
#include "verify/metrics/worst_samples.h"
#include "verify/model_change.h"

namespace tflpipe::metrics {
namespace {

// Sums depend on their order, so a block of samples is run side by side and then added up in turn.
constexpr std::size_t block_samples = 64;

/// A tensor that is compared: an output, or what a choice is made among.
struct Judged {
  Tensor tensor;
  std::string name;
  OutputForm form;
  /// Its place among the original's results.
  std::size_t result = 0;
  /// The operator and the index of its input, if it is not an output.
  Use candidate{};
  /// It is the first output, or what that is the top class of.
  bool leads = false;

  std::optional<ClassScores> class_scores(bool asked, bool labelled) const {
    const bool is_ranked = candidate.op.is(OpCode::ArgMax) && candidate.op.output().is_graph_output();
    const bool shows_classes = form.ends_in_softmax() || is_ranked || (leads && labelled);
    if (!(leads && asked) && !(form.is_one_row && shows_classes)) return std::nullopt;
    if (!is_real(tensor.type())) return ClassScores::ClassNumbers;
    return form.sources[0].is_probability() ? ClassScores::Probabilities : ClassScores::Logits;
  }
};

struct Tally {
  PartTally parts;
  ClassTally classes;
  /// For the samples on which it was the head of a detector; see detections.h.
  PartTally weighted;
  std::size_t weighted_samples = 0;

  Tally& operator+=(const Tally& other) {
    parts += other.parts;
    classes += other.classes;
    weighted += other.weighted;
    weighted_samples += other.weighted_samples;
    return *this;
  }
};
/// By graph, and by place in its list of judged tensors.
using Tallies = std::map<std::pair<int, std::size_t>, Tally>;

/// One graph of the original, which also gives out the operands and results of its choices.
struct OriginalGraph {
  explicit OriginalGraph(Graph graph) : inputs(graph.inputs()), choices(choices_in(graph)) {
    const std::vector<Tensor> outputs = graph.outputs();
    output_count = outputs.size();
    for (std::size_t index = 0; index < output_count; ++index) {
      const Tensor output = outputs[index];
      if (holds_numbers(output.dtype()))
        judged.push_back({output, "the output " + describe(output), OutputForm(output), index, {}, index == 0});
    }
    std::size_t result = output_count;
    for (const Op choice : choices) {
      for (const int index : candidate_inputs(choice)) {
        const Tensor input = choice.input(index);
        judged.push_back({input,
                          fmt::format("{}, which {} chooses from,", describe(input), printable(choice.kind())),
                          OutputForm(input),
                          result++,
                          {choice, index},
                          choice.is(OpCode::ArgMax) && choice.output() == outputs.at(0)});
        graph.add_output(input);
      }
      first_choice_result.push_back(result);
      for (const Tensor chosen : choice.outputs()) {
        graph.add_output(chosen);
        ++result;
      }
    }
  }

  std::vector<Tensor> inputs;
  std::size_t output_count = 0;
  std::vector<Op> choices;
  std::vector<std::size_t> first_choice_result;
  std::vector<Judged> judged;
};

/// The same graph of the changed model, which takes the original's choices as further inputs.
struct ChangedGraph {
  ChangedGraph(const OriginalGraph& original, Graph changed) : graph(changed) {
    if (!graph || graph.inputs().size() != original.inputs.size() || graph.outputs().size() != original.output_count)
      throw CheckError("a lossy pass changed the number of inputs or outputs, so its loss cannot be measured");
    std::vector<Op> kept;
    for (std::size_t index = 0; index < original.choices.size(); ++index) {
      const Op choice = original.choices[index];
      if (!is_same_choice(choice, graph.op(choice.id()))) continue;
      kept.push_back(choice);
      dictate(graph.op(choice.id()));
      for (int result = 0; result < choice.output_count(); ++result)
        dictated.emplace_back(original.first_choice_result[index] + result, choice.output(result));
    }
    const auto has_kept = [&](Op choice) { return std::ranges::count(kept, choice) > 0; };
    // Indices and flags say less than the values that they come from, if those are at hand.
    const bool has_reals = std::ranges::any_of(original.judged, [&](const Judged& judged) {
      return is_real(judged.tensor.type()) && (!judged.candidate.op || has_kept(judged.candidate.op));
    });
    std::size_t result = original.output_count;
    for (std::size_t index = 0; index < original.judged.size(); ++index) {
      const Judged& judged = original.judged[index];
      if (!judged.candidate.op) {
        if (is_real(judged.tensor.type()) || !has_reals) result_of[index] = judged.result;
      } else if (has_kept(judged.candidate.op)) {
        graph.add_output(graph.op(judged.candidate.op.id()).input(judged.candidate.index));
        result_of[index] = result++;
      }
    }
    inputs = graph.inputs();
    outputs = graph.outputs();
  }

  Graph graph;
  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;
  /// For each further input, its place among the original's results and the tensor there.
  std::vector<std::pair<std::size_t, Tensor>> dictated;
  /// For each judged tensor that this graph has, its place among the results.
  std::map<std::size_t, std::size_t> result_of;
};

/// Calls a model as an app would, which copies state as it is, whatever its scales.
class Caller {
 public:
  Caller(Evaluator evaluator, const std::vector<Feedback>& fed_back)
      : evaluator_(std::move(evaluator)), fed_back_(fed_back) {}

  std::vector<Array> call(Graph graph, std::vector<Array> inputs) {
    if (fed_back_.empty() || graph != graph.model().main()) return evaluator_.run(graph, inputs);
    for (std::size_t index = 0; index < fed_back_.size() && !last_.empty(); ++index) {
      const auto [output, input] = fed_back_[index];
      Array state = last_[output];
      if (state.dtype() != inputs[input].dtype())
        state = recoded(state, graph.outputs()[output].type(), graph.inputs()[input].type());
      feed(inputs[input], state);
    }
    return last_ = evaluator_.run(graph, inputs);
  }

  /// One for each thread that may work: a single one if the order of the calls matters.
  static std::vector<Caller> team(const Model& model, const Exam& exam, int jobs) {
    const Evaluator first(model);
    std::vector<Caller> callers;
    callers.reserve(jobs);
    while (std::ssize(callers) < jobs) callers.emplace_back(first.fork(), exam.fed_back);
    return callers;
  }

 private:
  Evaluator evaluator_;
  const std::vector<Feedback>& fed_back_;
  std::vector<Array> last_;
};

}  // namespace

struct Yardstick::Answer {
  Sample sample;
  /// The original's, for each call.
  std::vector<std::vector<Array>> results;
};

struct Yardstick::Original {
  explicit Original(Model source) : model(std::move(source)), has_state(is_stateful(model)) {
    for (const Graph graph : entry_graphs(model)) graphs.try_emplace(graph.id(), graph);
  }

  int threads(const Exam& exam, int jobs) const { return has_state || !exam.fed_back.empty() ? 1 : jobs; }

  Answer answer(Sample sample, Caller& caller) const {
    Answer answer{std::move(sample), {}};
    for (const Sample::Call& call : answer.sample.calls)
      answer.results.push_back(caller.call(model.graph(call.graph), call.inputs));
    return answer;
  }

  /// For the judged tensors that have one size in all of enough answers.
  Means means_of(const std::vector<Answer>& answers) const {
    constexpr std::size_t fewest_answers = 4;
    std::map<std::pair<int, std::size_t>, std::vector<Array>> seen;
    for (const Answer& answer : answers) {
      for (std::size_t call = 0; call < answer.results.size(); ++call) {
        const int graph = answer.sample.calls[call].graph;
        for (std::size_t place = 0; const Judged& judged : graphs.at(graph).judged)
          seen[{graph, place++}].push_back(
              dequantize(answer.results[call][judged.result], judged.tensor.quantization()));
      }
    }
    Means means;
    for (const auto& [place, values] : seen) {
      if (values.size() < fewest_answers ||
          std::ranges::count(values, values[0].size(), &Array::size) < std::ssize(values))
        continue;
      std::vector<float>& mean = means[place] = std::vector<float>(values[0].size());
      for (const Array& value : values) {
        for (std::size_t i = 0; const float element : value.view<float>())
          mean[i++] += is_ordinary(element) ? element / static_cast<float>(values.size()) : 0;
      }
    }
    return means;
  }

  Model model;
  bool has_state;
  std::map<int, OriginalGraph> graphs;
};

namespace {

Outputs real_outputs(std::span<const Tensor> outputs, const std::vector<Array>& results) {
  Outputs reals;
  for (const Tensor output : outputs) {
    const Array& result = results[reals.size()];
    reals.push_back(holds_numbers(output.dtype()) ? dequantize(result, output.quantization()) : Array());
  }
  return reals;
}

/// What one sample has shown.
struct Marks {
  Tallies tallies;
  Counts counts;
  /// Of the main graph; empty unless they are wanted.
  Answers answers;
};

/// A changed model that sits the exam.
class Candidate {
 public:
  Candidate(const Yardstick::Original& original, const Model& model, const Exam& exam, const Calling& calling,
            const Task* task)
      : original_(original), model_(model), exam_(exam), calling_(calling), task_(task) {
    const int threads = original.threads(exam, calling.jobs);
    if (wants_answers() && !original.graphs.at(model.main().id()).choices.empty()) {
      free_main_ = model.main();
      free_callers_ = Caller::team(model, exam, threads);
    }
    for (const auto& [id, graph] : original.graphs) {
      if (model_.graph(id)) graphs_.try_emplace(id, graph, model_.graph(id));
    }
    callers_ = Caller::team(model_, exam, threads);
  }

  /// Each worker may call it on a thread of its own.
  Marks compare(const Yardstick::Answer& answer, const Yardstick::Means& means, int worker) {
    Marks marks;
    Tallies& tallies = marks.tallies;
    for (std::size_t index = 0; index < answer.results.size(); ++index) {
      const Sample::Call& call = answer.sample.calls[index];
      const ChangedGraph& changed = graphs_.at(call.graph);
      const std::vector<Array> results =
          run(changed.graph, dictated_inputs(call, answer.results[index]), callers_[worker]);
      const bool is_main = call.graph == model_.main().id();
      if (is_main && wants_answers()) {
        const std::size_t count = original_.graphs.at(call.graph).output_count;
        const std::vector<Tensor> ports = original_.model.main().outputs();
        marks.answers = {real_outputs(std::span(ports).first(count), answer.results[index]),
                         real_outputs(std::span(changed.outputs).first(count),
                                      free_main_ ? run(free_main_, inputs_for(call), free_callers_[worker]) : results),
                         answer.sample.label};
        if (task_ != nullptr) marks.counts = task_->compare(marks.answers);
        if (calling_.worst_samples == 0) marks.answers = {};
      }
      std::vector<Compared> outputs;
      std::vector<Tally*> of_outputs;
      for (const auto& [place, result] : changed.result_of) {
        const Judged& judged = original_.graphs.at(call.graph).judged[place];
        const auto usual = means.find({call.graph, place});
        const Compared& output = outputs.emplace_back(
            Compared{&judged.form, dequantize(answer.results[index][judged.result], judged.tensor.quantization()),
                     dequantize(results[result], changed.outputs[result].quantization()),
                     usual == means.end() ? std::vector<float>() : usual->second});
        Tally& tally = *of_outputs.emplace_back(&tallies[{call.graph, place}]);
        tally.parts.add(judged.form, output.expected, output.actual, output.usual);
        const auto label = is_main ? answer.sample.label : std::nullopt;
        if (const auto scores = judged.class_scores(is_main && exam_.asks_for_classes, label.has_value()))
          tally.classes.add(*scores, output.expected, output.actual, label);
      }
      for (const std::size_t head : weigh_by_scores(outputs)) {
        const Compared& output = outputs[head];
        of_outputs[head]->weighted.add(*output.form, output.expected, output.actual, output.usual);
        ++of_outputs[head]->weighted_samples;
      }
    }
    return marks;
  }

 private:
  bool wants_answers() const { return task_ != nullptr || calling_.worst_samples > 0; }

  std::vector<Array> inputs_for(const Sample::Call& call) const {
    const ChangedGraph& changed = graphs_.at(call.graph);
    std::vector<Array> inputs;
    for (const Tensor input : original_.graphs.at(call.graph).inputs) {
      const std::size_t index = inputs.size();
      const TensorType& type = changed.inputs[index].type();
      const bool is_converted = call.graph == model_.main().id() && calling_.conversions.contains(index);
      inputs.push_back(is_converted ? calling_.conversions.at(index)(call.inputs[index])
                                    : recoded(call.inputs[index], input.type(), type));
    }
    return inputs;
  }

  std::vector<Array> dictated_inputs(const Sample::Call& call, const std::vector<Array>& original_results) const {
    const ChangedGraph& changed = graphs_.at(call.graph);
    std::vector<Array> inputs = inputs_for(call);
    for (const auto& [result, tensor] : changed.dictated)
      inputs.push_back(recoded(original_results[result], tensor.type(), changed.inputs[inputs.size()].type()));
    return inputs;
  }

  static std::vector<Array> run(Graph graph, std::vector<Array> inputs, Caller& caller) {
    try {
      return caller.call(graph, std::move(inputs));
    } catch (const NoKernelError&) {
      throw;
    } catch (const ModelError& error) {
      throw CheckError(std::string("the model no longer runs: ") + error.what());
    }
  }

  const Yardstick::Original& original_;
  Model model_;
  const Exam& exam_;
  const Calling& calling_;
  const Task* task_;
  std::map<int, ChangedGraph> graphs_;
  std::vector<Caller> callers_;
  /// A task is judged by the model's own choices, so a graph that makes any is also run as it is.
  Graph free_main_;
  std::vector<Caller> free_callers_;
};

void add_scores(const Judged& judged, const Tally& tally, Score& score) {
  const Energy& whole = tally.parts.whole();
  if (whole.count == 0) return score.blind.push_back(judged.name);
  if (tally.classes.rows() > 0)
    return score.parts.push_back({judged.name, whole.decibels(), whole.decibels(), Role::Classes, tally.classes});
  const auto name_of = [&](const Part& part) {
    return part.place.empty() ? judged.name : fmt::format("the part of {} {}", judged.name, part.place);
  };
  const bool is_detector = 2 * tally.weighted_samples > score.samples;
  bool shows_objects = false;
  for (const Part& part : is_detector ? tally.weighted.parts(judged.form) : std::vector<Part>()) {
    if (part.energy.peak < least_threshold) continue;
    shows_objects = true;
    score.parts.push_back({name_of(part) + ", where there are objects,", part.energy.decibels(),
                           part.energy.variation_decibels(), Role::Detections});
  }
  for (const Part& part : tally.parts.parts(judged.form)) {
    const Role role = shows_objects ? Role::AllAnchors : Role::Values;
    score.parts.push_back({name_of(part), part.energy.decibels(), part.energy.variation_decibels(),
                           part.is_negligible ? Role::Negligible : role});
  }
}

bool is_read_by(const Task* task, const Judged& judged) {
  if (task == nullptr) return false;
  const std::vector<Tensor> outputs = judged.tensor.graph().outputs();
  return std::ranges::any_of(task->outputs(), [&](std::size_t output) {
    return judged.candidate.op ? outputs[output].producer() == judged.candidate.op : output == judged.result;
  });
}

/// All but its index and its inputs. It has `most_decibels` if nothing has changed.
WorstSample rated(const Marks& marks, const OriginalGraph& main, int main_id, const Task* task) {
  WorstSample sample{.answers = marks.answers};
  if (task != nullptr) sample.task = task->score(marks.counts);
  for (const auto& [place, tally] : marks.tallies) {
    if (place.first != main_id) continue;
    const Judged& judged = main.judged[place.second];
    Score own{1};
    add_scores(judged, tally, own);
    std::erase_if(own.parts, [](const PartScore& part) { return !part.bears_on_task(); });
    if (own.sqnr_db() >= sample.sqnr_db || main.judged[0].candidate.op) continue;
    sample.sqnr_db = own.sqnr_db();
    sample.output = (judged.candidate.op ? main.judged[0] : judged).result;
    sample.holds_classes = own.classes() != nullptr && !judged.candidate.op && is_real(judged.tensor.type());
  }
  if (task != nullptr) sample.output = task->outputs()[0];
  return sample;
}

}  // namespace

Array recoded(const Array& value, const TensorType& from, const TensorType& to) {
  return from.same_encoding(to) ? value : quantize(dequantize(value, from.quantization), to.dtype, to.quantization);
}

Yardstick::Yardstick(const Model& original, Exam exam)
    : original_(std::make_shared<Original>(original)), exam_(std::move(exam)) {
  if (!exam_.task.empty()) task_ = read_task(original.main(), exam_.task);
}

Sample Yardstick::sample(std::size_t index) const { return answers_ ? (*answers_)[index].sample : exam_.sample(index); }

void Yardstick::remember(int jobs) {
  std::vector<Caller> callers = Caller::team(original_->model, exam_, original_->threads(exam_, jobs));
  std::vector<Answer> answers(size());
  parallel_for(size(), static_cast<int>(callers.size()), [&](std::size_t index, int worker) {
    answers[index] = original_->answer(exam_.sample(index), callers[worker]);
  });
  means_ = std::make_shared<Means>(original_->means_of(answers));
  answers_ = std::make_shared<std::vector<Answer>>(std::move(answers));
}

Yardstick Yardstick::first(std::size_t count) const {
  Yardstick part = *this;
  part.exam_.count = std::min(count, size());
  return part;
}

Score Yardstick::measure(const Model& model, const Calling& calling) const {
  Candidate candidate(*original_, model, exam_, calling, task());
  const int main_id = original_->model.main().id();
  const int threads = original_->threads(exam_, calling.jobs);
  std::vector<Caller> originals = Caller::team(original_->model, exam_, answers_ ? 0 : threads);
  std::atomic<std::size_t> done = 0;
  Tallies totals;
  Counts counts;
  Score score{size()};
  std::mutex worst_mutex;
  for (std::size_t first = 0; first < size(); first += block_samples) {
    std::vector<Marks> block(std::min(block_samples, size() - first));
    parallel_for(block.size(), threads, [&](std::size_t offset, int worker) {
      const std::size_t index = first + offset;
      const Answer answer = answers_ ? (*answers_)[index] : original_->answer(exam_.sample(index), originals[worker]);
      Marks& marks = block[offset] = candidate.compare(answer, *means_, worker);
      if (!marks.answers.expected.empty()) {
        WorstSample sample = rated(marks, original_->graphs.at(main_id), main_id, task());
        sample.index = index;
        sample.inputs = std::ranges::find(answer.sample.calls, main_id, &Sample::Call::graph)->inputs;
        marks.answers = {};
        const std::scoped_lock lock(worst_mutex);
        if (sample.sqnr_db < most_decibels) keep_worst(score.worst_samples, std::move(sample), calling.worst_samples);
      }
      if (calling.on_progress) calling.on_progress(++done);
    });
    for (const Marks& marks : block) {
      for (const auto& [place, tally] : marks.tallies) totals[place] += tally;
      counts += marks.counts;
    }
  }
  for (const auto& [place, tally] : totals) {
    const Judged& judged = original_->graphs.at(place.first).judged[place.second];
    const std::size_t first = score.parts.size();
    add_scores(judged, tally, score);
    for (PartScore& part : std::span(score.parts).subspan(first))
      part.is_read_by_task = place.first == main_id && is_read_by(task(), judged);
  }
  if (task_) score.task = task_->score(counts);
  return score;
}

}  // namespace tflpipe::metrics
