#include "traffic/schedule/steering.h"

#include "base/clock.h"
#include "traffic/intended_load.h"
#include "traffic/schedule/timing.h"

bool pks_steering_check(const pks_program *program, uint32_t stream, GError **error)
{
    const pks_compiled_stream *own = &program->streams[stream];
    const char *obstacle = !program->options.is_steerable           ? "the run takes no commands"
                           : program->link.is_offline               ? "no time passes in a file"
                           : program->order != PKS_ORDER_INTERLEAVE ? "--order ties it to the other streams"
                           : own->timing.step_count                 ? "it is a ramp"
                           : own->turns                             ? "it is one half of a split capture"
                           : pks_stream_is_empty(own)               ? "it has no frame to send"
                                                                    : NULL;
    return !obstacle ||
           pks_fail_input(error,
                          "stream %s cannot be changed while it runs, since %s; stop the run, and "
                          "start it as it should be",
                          own->spec->name, obstacle);
}

bool pks_steering_set_pace(pks_steering *change, const pks_program *program, const pks_stream_spec *spec,
                           uint32_t copies, GError **error)
{
    pks_compiled_stream stream = program->streams[change->stream];
    stream.spec = spec;
    if (spec->rates->len > 1)
        return pks_fail_input(error, "a ramp cannot begin during a run; give one rate");
    bool ok = pks_timing_compile_pace(&stream, &program->link, error);
    g_autofree pks_pace *pace = stream.timing.paces;
    change->pace = (pks_pace){pace->per_frame * copies, pace->per_byte * copies};
    double gap_ns = pks_fine_to_ns(change->pace.per_frame) +
                    pks_fine_to_ns(change->pace.per_byte) * stream.mean_frame_bytes;
    change->wire_bps =
        gap_ns > 0
            ? (uint64_t)CLAMP(8e9 * (stream.mean_frame_bytes + PKS_WIRE_OVERHEAD_BYTES) / gap_ns, 1, 0x1p62)
            : 0;
    return ok;
}
