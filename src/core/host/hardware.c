#include "host/hardware.h"

#include "host/doctor/exam.h"
#include "host/transceiver.h"

#define PCI_NAMES "/usr/share/misc/pci.ids"

/* In that list a vendor's line starts with its id, and its devices' lines follow with a tab before theirs. */
static char *name_model(const pks_pci_device *device)
{
    g_autofree char *list = NULL;
    g_autofree char *ids = g_strdup_printf("%04x:%04x", device->vendor_id, device->device_id);
    g_autofree char *vendor_key = g_strdup_printf("\n%04x  ", device->vendor_id);
    g_autofree char *device_key = g_strdup_printf("\n\t%04x  ", device->device_id);
    const char *vendor = g_file_get_contents(PCI_NAMES, &list, NULL, NULL) ? strstr(list, vendor_key) : NULL;
    if (!vendor)
        return g_steal_pointer(&ids);
    vendor += strlen(vendor_key);
    const char *line = strchr(vendor, '\n');
    while (line && (line[1] == '\t' || line[1] == '#') && !g_str_has_prefix(line, device_key))
        line = strchr(line + 1, '\n');
    const char *model = line && g_str_has_prefix(line, device_key) ? line + strlen(device_key) : "device";
    return g_strdup_printf("%.*s %.*s (%s)", (int)strcspn(vendor, "\n"), vendor, (int)strcspn(model, "\n"),
                           model, ids);
}

static void set_known(json_t *card, const char *key, const char *text, size_t most_bytes)
{
    g_autofree char *valid = g_utf8_make_valid(text, (gssize)strnlen(text, most_bytes));
    if (*valid && !g_str_equal(valid, "N/A"))
        json_object_set_new(card, key, json_string(valid));
}

json_t *pks_hardware_describe(const char *port)
{
    pks_patient patient = {0};
    if (!pks_doctor_admit(&patient, &(pks_doctor_request){.port = port}, NULL))
        return json_object();
    json_t *card = json_object();
    pks_pci_device device;
    if (*patient.pci_address && pks_pci_read(NULL, patient.pci_address, &device)) {
        g_autofree char *model = name_model(&device);
        set_known(card, "model", model, strlen(model));
    }
    set_known(card, "bus", patient.pci_address, sizeof patient.pci_address);
    struct ethtool_drvinfo driver = {.cmd = ETHTOOL_GDRVINFO};
    if (patient.has_interface && pks_interface_ethtool(&patient.interface, &driver)) {
        set_known(card, "driver_version", driver.version, sizeof driver.version);
        set_known(card, "firmware", driver.fw_version, sizeof driver.fw_version);
    }
    return json_pack("{s:o, s:o*}", "card", card, "transceiver",
                     patient.has_interface ? pks_transceiver_read(&patient.interface) : NULL);
}
