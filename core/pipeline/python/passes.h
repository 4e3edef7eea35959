#pragma once

// Passes that are written in Python. The runner sees ordinary passes, whose work is a call over a channel.

#include "pipeline/python/channel.h"
#include "tflpipe/plugin.h"

namespace tflpipe::python {

/// Has the work done with the channel to the Python that holds the passes, and keeps other runs off it meanwhile.
using ChannelLoan = std::function<void(const std::function<void(Channel&)>& work)>;

/// `descriptions` is a list of what `Pass._describe` gives in Python.
void add_passes(Registry& registry, const Value& descriptions, const ChannelLoan& with_channel);

}  // namespace tflpipe::python
