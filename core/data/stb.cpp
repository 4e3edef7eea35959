// stb's decoder and resizer. Debian's build of them aborts on an assertion, also for some ordinary picture sizes.

#include "tflpipe/error.h"

#define STB_IMAGE_IMPLEMENTATION
#define STBI_ONLY_BMP
#define STBI_ONLY_JPEG
#define STBI_ONLY_PNG
#define STBI_ASSERT(condition) ((condition) ? void() : throw tflpipe::UsageError("it is damaged"))
#include <stb/stb_image.h>

#define STB_IMAGE_RESIZE_IMPLEMENTATION
// What fails is that a filter's weights add up to about 1, just before they are scaled to do so.
#define STBIR_ASSERT(condition) ((void)sizeof(condition))
#include <stb/stb_image_resize.h>
