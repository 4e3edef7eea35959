#include "plan/chain.h"

#include <algorithm>
#include <limits>

namespace tflpipe::c {
namespace {

constexpr std::int64_t beyond_all = std::numeric_limits<std::int64_t>::max();

class Rehearsal {
 public:
  Rehearsal(const Dataflow& flow, int first, int last)
      : flow_(flow), needs_{.chain = {first, last}}, first_(first), last_(last), done_(last - first + 1) {
    for (int node = first; node <= last; ++node) {
      for (const Dataflow::Input& input : flow.inputs[node]) readers_[input.buffer].emplace_back(node, &input.read);
    }
    for (int node = first; node <= last; ++node) {
      for (const int output : flow.outputs[node]) {
        if (can_be_ring(output)) needs_.rings[output] = 1;
        else offer_trails(output);
      }
    }
  }

  ChainNeeds run() && {
    // The last nodes pull what they need; then come the rows that nothing asked for.
    std::vector<int> ends;
    for (int node = first_; node <= last_; ++node) {
      if (std::ranges::none_of(flow_.outputs[node], [&](int output) { return readers_.contains(output); }))
        ends.push_back(node);
    }
    const auto progress = [&](int node) { return static_cast<double>(done(node)) / flow_.nodes[node].rows; };
    for (int behind = ends.front(); progress(behind) < 1; behind = std::ranges::min(ends, {}, progress)) call(behind);
    for (int node = last_; node >= first_; --node) pull(node, flow_.nodes[node].rows);
    settle_rings();
    std::erase_if(needs_.trails, [&](const auto& trail) { return trail.lead >= flow_.buffers[trail.output].bytes; });
    return std::move(needs_);
  }

 private:
  std::int64_t& done(int node) { return done_[node - first_]; }

  bool can_be_ring(int buffer) const {
    const Dataflow::Buffer& facts = flow_.buffers[buffer];
    const Node& writer = flow_.nodes[facts.writer];
    if (facts.last_use > last_ || writer.rows == 1 || writer.accumulates || !readers_.contains(buffer)) return false;
    return std::ranges::all_of(readers_.at(buffer), [&](const auto& read) { return read.second->rows == writer.rows; });
  }

  void offer_trails(int output) {
    const Dataflow::Buffer& written = flow_.buffers[output];
    for (const auto& entry : readers_) {
      const Dataflow::Buffer& read = flow_.buffers[entry.first];
      // A C compiler may take pointers of different types to be apart, unless one is to bytes.
      const DType from = read.root.dtype();
      const DType to = written.root.dtype();
      const bool may_alias = from == to || bit_width(from) == 8 || bit_width(to) == 8;
      if (read.writer < first_ && read.last_use <= last_ && may_alias) needs_.trails.push_back({output, entry.first});
    }
  }

  void pull(int node, std::int64_t rows) {
    while (done(node) < rows) call(node);
  }

  void call(int node) {
    const Node& facts = flow_.nodes[node];
    const std::int64_t end = std::min(done(node) + facts.band, facts.rows);
    for (const auto& [buffer, read] : flow_.inputs[node]) {
      const int writer = flow_.buffers[buffer].writer;
      if (writer < first_) continue;
      const Node& source = flow_.nodes[writer];
      const std::int64_t rows = std::clamp(((end - 1) * read.stride) - read.pad + read.extent, {}, read.rows);
      pull(writer, source.accumulates ? source.rows : ((rows * source.rows) + read.rows - 1) / read.rows);
    }
    for (const int output : flow_.outputs[node]) measure(node, output, end);
    done(node) = end;
    needs_.chain.calls.push_back(node);
  }

  /// Takes note of `node` writing `output` up to row `end`.
  void measure(int node, int output, std::int64_t end) {
    const Node& facts = flow_.nodes[node];
    if (facts.accumulates && end < facts.rows) return;
    const std::int64_t bytes = flow_.buffers[output].bytes;
    if (const auto ring = needs_.rings.find(output); ring != needs_.rings.end()) {
      const std::int64_t oldest = first_byte_needed(output, -1, 0) / std::max<std::int64_t>(bytes / facts.rows, 1);
      ring->second = std::max(ring->second, end - std::min(oldest, done(node)));
    }
    const int past = facts.overwrites == Overwrites::SameRows ? node : -1;
    for (ChainNeeds::Trail& trail : needs_.trails) {
      if (trail.output != output) continue;
      const auto overrun = [&](std::int64_t rows) {
        return (bytes * rows / facts.rows) - first_byte_needed(trail.input, past, rows);
      };
      trail.lead = std::max({trail.lead, overrun(done(node)), overrun(end)});
    }
  }

  /// The lowest byte of `buffer` that is still to be read, if `node` has done `rows` of those that it reads row for
  /// row.
  std::int64_t first_byte_needed(int buffer, int node, std::int64_t rows) {
    std::int64_t lowest = beyond_all;
    for (const auto& [reader, read] : readers_[buffer]) {
      if (done(reader) == flow_.nodes[reader].rows) continue;
      const std::int64_t next = reader == node && read->stride == 1 ? rows : done(reader);
      const std::int64_t row = std::max<std::int64_t>((next * read->stride) - read->pad, 0);
      lowest = std::min(lowest, row * (flow_.buffers[buffer].bytes / read->rows));
    }
    return lowest;
  }

  /// No band that is written, or read row for row, may go round the end of a ring.
  void settle_rings() {
    for (auto& [buffer, slots] : needs_.rings) {
      std::int64_t band = flow_.nodes[flow_.buffers[buffer].writer].band;
      for (const auto& [reader, read] : readers_[buffer]) {
        if (read->extent == 1 && read->stride == 1) band = std::max(band, flow_.nodes[reader].band);
      }
      slots = rounded_up(slots, band);
    }
    std::erase_if(needs_.rings,
                  [&](const auto& ring) { return ring.second >= flow_.nodes[flow_.buffers[ring.first].writer].rows; });
  }

  const Dataflow& flow_;
  ChainNeeds needs_;
  int first_;
  int last_;
  std::vector<std::int64_t> done_;
  std::map<int, std::vector<std::pair<int, const Read*>>> readers_;
};

}  // namespace

std::int64_t ChainNeeds::bytes_of(const Dataflow& flow, int buffer) const {
  const Dataflow::Buffer& facts = flow.buffers[buffer];
  const auto ring = rings.find(buffer);
  return rounded_up(ring == rings.end() ? facts.bytes : facts.bytes / flow.nodes[facts.writer].rows * ring->second);
}

ChainNeeds rehearse_chain(const Dataflow& flow, int first, int last) { return Rehearsal(flow, first, last).run(); }

}  // namespace tflpipe::c
