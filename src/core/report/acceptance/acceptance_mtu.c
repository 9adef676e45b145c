/* The document of mtu. */
#include "report/acceptance/acceptance_json.h"
#include "report/ports.h"

static json_t *path_row(const pks_mtu_path *path)
{
    static const char *const limits[] = {NULL, "link", "tester", "option"};
    static const char *const fates[] = {NULL, "black_hole", "dropped", "answered", "fragmented", "damaged"};
    json_t *row =
        json_pack("{s:o, s:s, s:s, s:n, s:n, s:s?}", "name", pks_json_text(path->stream->spec->name),
                  "direction", path->from->direction, "verdict", pks_verdict_name(path->verdict),
                  "max_frame_bytes", "mtu", "limited_by", limits[path->limit]);
    if (!path->limit)
        return row;
    g_autofree char *finding = pks_mtu_finding(path);
    json_object_update_new(row, json_pack("{s:I, s:I, s:s?, s:o, s:I}", "max_frame_bytes",
                                          (json_int_t)path->max_frame_bytes, "mtu",
                                          (json_int_t)path->max_frame_bytes - path->header_bytes,
                                          "larger_frames", fates[path->fate], "finding",
                                          pks_json_text(finding), "flows", (json_int_t)path->flows));
    if (path->limit == PKS_MTU_OF_LINK)
        json_object_update_new(row, json_pack("{s:I, s:b}", "narrow_flows", (json_int_t)path->narrow_flows,
                                              "fragments", path->fragments_if_allowed));
    if (path->icmp_error)
        json_object_update_new(row, json_pack("{s:o, s:I}", "icmp_error", pks_json_text(path->icmp_error),
                                              "icmp_mtu", (json_int_t)path->icmp_mtu));
    return row;
}

json_t *pks_mtu_json(const pks_session *session, const pks_mtu *result)
{
    static const char *const headline[] = {"max_frame_bytes", "mtu", "limited_by", "larger_frames",
                                           "finding"};
    json_t *report =
        pks_acceptance_json_new(session, result->procedure.verdict, result->procedure.reasons, NULL);
    json_t *paths = json_array();
    const json_t *narrowest = NULL; /* a path with no figure leaves the whole with none */
    for (guint i = 0; i < result->paths->len; i++) {
        const pks_mtu_path *path = &g_array_index(result->paths, pks_mtu_path, i);
        json_t *row = path_row(path);
        if (session->config->has_named_ports)
            pks_json_set_way(row, session->config, path->from->config, path->stream->to);
        json_array_append_new(paths, row);
        if (!narrowest || pks_json_get_count(row, "mtu") < pks_json_get_count(narrowest, "mtu"))
            narrowest = row;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(headline); i++)
        json_object_set(report, headline[i], json_object_get(narrowest, headline[i]) ?: json_null());
    uint32_t least_mtu = session->config->method.least_mtu;
    json_object_set_new(report, "min_mtu", least_mtu ? json_integer(least_mtu) : json_null());
    json_object_set_new(report, "paths", paths);
    return report;
}
