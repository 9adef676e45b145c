/* Signs a batch of frames, a column of their signatures at a time. */
#pragma once

#include "measure/signature.h"
#include "traffic/render/buffer.h"

/* Writes what pks_signature_write would into each buffer that has a signature_offset. `common` holds all but
 * the stream and the sequence. Those of one stream have consecutive sequences. The count is at most
 * PKS_BATCH_FRAMES. */
void pks_sign_batch(const pks_signature *common, const uint32_t *streams, bool is_one_stream,
                    const uint64_t *sequences, pks_buffer *const *buffers, size_t count);
