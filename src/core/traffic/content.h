/* Compiles what a program's streams send: their templates, replays, sizes and bodies. */
#pragma once

#include "traffic/compiled.h"

bool pks_content_compile(pks_program *program, GPtrArray *warnings, GError **error);

/* A template's frame at one size, with every field at its first value. */
pks_frame *pks_content_frame(const pks_compiled_stream *stream, uint32_t size, GError **error);

void pks_content_clear(pks_compiled_stream *stream);
