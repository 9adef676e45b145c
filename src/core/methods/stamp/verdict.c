/* The tests' judge, and what only a reflector calls for. */
#include "base/clock.h"
#include "methods/stamp/stamp.h"

#define MILD_GAP_NS (100 * PKS_NS_PER_MS)
#define SLOW_SHARE 0.95 /* of the rate asked */

/* Silence does not tell a dead link from a reflector that is off, or that does not serve this host. */
static void explain_silence(pks_stamp *stamp)
{
    const pks_socket_address *to = &stamp->config->socket.to;
    pks_procedure *procedure = &stamp->procedure;
    procedure->verdict = PKS_INCONCLUSIVE;
    if (stamp->rx->foreign) {
        pks_fail_system(
            &procedure->failure,
            "%s port %u answers, but not as a STAMP or TWAMP Light reflector; check --to-port, and "
            "that it is in unauthenticated mode",
            pks_socket_address_text(to).text, pks_socket_address_port(to));
        pks_warn(procedure->reasons, "%s", procedure->failure->message);
    } else if (stamp->rx->icmp_error) {
        pks_warn(procedure->reasons,
                 "no request reached the reflector (%s); check --to, --length and the routes",
                 stamp->rx->icmp_error);
    } else {
        pks_warn(
            procedure->reasons,
            "none of %s requests was answered, so either the path is down or the reflector is; check that "
            "it is on and allows %s",
            pks_format_count(stamp->book.sent).text, pks_socket_address_text(&stamp->from).text);
    }
}

static void explain_loss(pks_stamp *stamp, GPtrArray *warnings)
{
    pks_stamp_loss loss = pks_stamp_book_loss(&stamp->book);
    if (loss.forward + loss.reverse)
        pks_warn(stamp->procedure.reasons,
                 "by the reflector's count, %s were lost on the way there and %s on the way back",
                 pks_format_count(loss.forward).text, pks_format_count(loss.reverse).text);
    if (stamp->config->gap_ns < MILD_GAP_NS)
        pks_warn(warnings,
                 "a router may limit the rate of its reflector; see whether the loss remains at 10pps");
}

static void warn_of_times(const pks_stamp *stamp, GPtrArray *warnings)
{
    const pks_stamp_book *book = &stamp->book;
    if (book->untimed)
        pks_warn(
            warnings,
            "in %s replies the reflector's times cannot be true, so their round trip includes its own time",
            pks_format_count(book->untimed).text);
    else if (book->instant && book->instant == book->counts.frames)
        pks_warn(
            warnings,
            "the reflector gives one time for arrival and reply, so the round trip includes its own time");
    if (stamp->clock_was_set)
        pks_warn(warnings, "the clock was set during the run, so a delay may be wrong");
}

/* The samples are as good at a lower rate, so the verdict stands. */
static void warn_of_rate(const pks_stamp *stamp, GPtrArray *warnings)
{
    double asked_pps = (double)PKS_NS_PER_S / (double)stamp->config->gap_ns;
    double pps = (double)stamp->book.sent * PKS_NS_PER_S / (double)MAX(stamp->tx->elapsed_ns, 1);
    if (stamp->book.sent && pps < SLOW_SHARE * asked_pps)
        pks_warn(warnings, "this host sent %s of the %s asked; lower --rate, or leave it more of a CPU",
                 pks_format_pps(pps).text, pks_format_pps(asked_pps).text);
}

void pks_stamp_judge(pks_stamp *stamp, uint64_t in_flight, GPtrArray *warnings)
{
    const pks_stamp_config *config = stamp->config;
    pks_procedure *procedure = &stamp->procedure;
    if (stamp->book.counts.frames == 0 && stamp->book.sent && !stamp->tx->was_stopped) {
        explain_silence(stamp);
        return;
    }
    pks_stream_limits limits = {.name = "stamp",
                                .loss = config->limits.loss,
                                .duplicated = config->limits.duplicated,
                                .reordered = config->limits.reordered,
                                .latency_ns = config->limits.latency_ns,
                                .jitter_ns = config->limits.jitter_ns,
                                .pdv_ns = PKS_FOREVER};
    unsigned findings =
        pks_judge(&(pks_evidence){.tx = stamp->tx,
                                  .rx = stamp->rx,
                                  .limits = &limits,
                                  .percentile = config->percentile,
                                  .maybe_in_flight = stamp->book.counts.frames ? in_flight : stamp->book.sent,
                                  .clock_was_set = stamp->clock_was_set,
                                  .failure = procedure->failure ? procedure->failure->message : NULL},
                  procedure->reasons);
    if (findings & PKS_FOUND_LOSS)
        explain_loss(stamp, warnings);
    if (findings & PKS_FOUND_DELAY &&
        (stamp->book.untimed || stamp->book.instant == stamp->book.counts.frames)) {
        findings ^= PKS_FOUND_DELAY;
        findings |= PKS_FOUND_DOUBTFUL_DELAY;
        pks_warn(procedure->reasons, "the delay may be the reflector's own, which it does not report truly");
    }
    warn_of_times(stamp, warnings);
    warn_of_rate(stamp, warnings);
    procedure->verdict = pks_verdict_of(findings);
}
