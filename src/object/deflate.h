/* Compression in zlib's format. */
#pragma once
#include "support/buffer.h"

/* Appends the compressed stream to `out`. The input has less than 4 GiB. */
void put_compressed(Buffer *out, Text input);
