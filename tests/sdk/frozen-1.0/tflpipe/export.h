#pragma once

/// Marks a name as part of the SDK. libtflpipe exports nothing else.
#define TFLPIPE_API __attribute__((visibility("default")))
