core_include = include_directories('.')
glib_dep = dependency('glib-2.0', version: '>= 2.74', include_type: 'system')

core_deps = [glib_dep, dependency('threads'), cc.find_library('m'), cc.find_library('net')]
foreach name : ['gio-unix-2.0', 'gmodule-no-export-2.0', 'libpcap', 'zlib', 'jansson', 'libmnl', 'libxdp',
                'libbpf', 'libcap', 'cairo']
  core_deps += dependency(name, include_type: 'system')
endforeach

core_sources = files(
  'accept/availability.c', 'accept/channel.c', 'accept/connection.c', 'accept/end.c', 'accept/link_test.c',
  'accept/load.c', 'accept/message.c', 'accept/progress.c', 'accept/remote_port.c', 'accept/rfc2544.c',
  'accept/rfc2544_procedures.c', 'accept/rfc2544_verdict.c',
  'accept/rig.c', 'accept/search.c', 'accept/station.c',
  'accept/station_run.c', 'accept/sums.c', 'accept/trial.c', 'accept/trial_watch.c', 'accept/verdict.c',
  'accept/y1564.c', 'accept/y1564_steps.c',
  'base/address.c', 'base/bits.c', 'base/checksum.c', 'base/error.c', 'base/format.c', 'base/nearest.c',
  'base/shuffle.c', 'base/units.c',
  'capture/frame_tally.c', 'capture/input.c', 'capture/link_type.c', 'capture/log.c', 'capture/output.c',
  'capture/reader.c', 'capture/writer.c',
  'engine/neighbour.c', 'engine/neighbour_frames.c', 'engine/neighbour_outlet.c',
  'engine/neighbour_resolve.c', 'engine/receiver.c', 'engine/receiver_pool.c', 'engine/recorder.c',
  'engine/reflector.c', 'engine/reflector_turn.c', 'engine/sender.c', 'engine/sender_setup.c',
  'engine/worker.c',
  'frame/build.c', 'frame/describe.c', 'frame/dissect.c', 'frame/draft.c', 'frame/edit.c', 'frame/layout.c',
  'frame/payload.c', 'frame/stack.c', 'frame/summary.c',
  'host/checks_dpdk.c', 'host/checks_link.c', 'host/checks_pci.c', 'host/checks_system.c',
  'host/checks_tcp.c', 'host/cpus.c', 'host/doctor.c', 'host/interface.c', 'host/netlink.c', 'host/nic.c',
  'host/pci.c', 'host/privilege.c', 'host/routes.c', 'host/sysfs.c',
  'measure/flows.c', 'measure/gap_analysis.c', 'measure/gap_bursts.c', 'measure/gap_flow_key.c',
  'measure/gap_flow_table.c', 'measure/gap_histogram.c', 'measure/gap_rates.c', 'measure/gap_set.c',
  'measure/histogram.c', 'measure/inspect.c', 'measure/ledger.c', 'measure/meter.c', 'measure/results.c',
  'measure/signature.c', 'measure/tally.c', 'measure/transfer.c',
  'plan/options.c', 'plan/paths.c', 'plan/plan.c', 'plan/plan_read.c', 'plan/plan_write.c',
  'plan/run_options.c', 'plan/series.c', 'plan/spec.c', 'plan/spec_settings.c', 'plan/standard_options.c',
  'plan/stream_settings.c', 'plan/test_options.c', 'plan/test_values.c', 'plan/values.c', 'plan/words.c',
  'port/bare.c', 'port/dpdk.c', 'port/dpdk_loader.c', 'port/dpdk_pci.c', 'port/dpdk_sockets.c',
  'port/file.c', 'port/netdev.c',
  'port/pool.c', 'port/port.c', 'port/raw.c', 'port/raw_clock.c', 'port/raw_filter.c', 'port/raw_ring.c',
  'port/raw_rx.c', 'port/raw_tx.c', 'port/raw_tx_ring.c',
  'port/rx_trim.c', 'port/xdp.c', 'port/xdp_program.c', 'port/xdp_rx.c',
  'port/xdp_socket.c', 'port/xdp_tx.c',
  'proto/ah.c', 'proto/arp.c', 'proto/checksum_only.c', 'proto/dhcp.c', 'proto/dns.c', 'proto/eth.c', 'proto/geneve.c', 'proto/gre.c',
  'proto/icmp.c', 'proto/icmpv6.c', 'proto/igmp.c', 'proto/ip.c', 'proto/ipv6.c', 'proto/ipv6_extensions.c',
  'proto/llc.c', 'proto/macc.c', 'proto/messages.c', 'proto/mpls.c', 'proto/nd.c', 'proto/ntp.c',
  'proto/numbers.c', 'proto/registry.c', 'proto/rtp.c', 'proto/stp.c', 'proto/tcp.c', 'proto/udp.c',
  'proto/value.c', 'proto/vlan.c', 'proto/vrrp.c', 'proto/vxlan.c',
  'report/acceptance_charts.c', 'report/acceptance_html.c', 'report/acceptance_json.c',
  'report/acceptance_standard.c', 'report/acceptance_tables.c', 'report/acceptance_text.c',
  'report/analysis_charts.c', 'report/analysis_findings.c', 'report/analysis_html.c',
  'report/analysis_json.c', 'report/analysis_parts.c', 'report/analysis_tables.c', 'report/analysis_text.c',
  'report/chart.c', 'report/chart_canvas.c', 'report/chart_layout.c', 'report/chart_scale.c',
  'report/chart_series.c', 'report/csv.c', 'report/doctor.c', 'report/html.c', 'report/json.c', 'report/rx.c',
  'report/rx_text.c', 'report/tx.c', 'report/tx_text.c',
  'traffic/content.c', 'traffic/demand.c', 'traffic/link.c', 'traffic/merge.c', 'traffic/program.c',
  'traffic/renderer.c', 'traffic/replay.c', 'traffic/replay_feed.c', 'traffic/replay_pass.c',
  'traffic/replay_survey.c', 'traffic/round.c', 'traffic/schedule.c', 'traffic/sequence.c', 'traffic/sizes.c',
  'traffic/stencil.c', 'traffic/stencil_fill.c', 'traffic/stock.c', 'traffic/timeline.c', 'traffic/timing.c',
)

core_lib = static_library('pktsmith-core', core_sources,
  include_directories: [core_include, config_include],
  dependencies: core_deps)
core_dep = declare_dependency(link_with: core_lib,
  include_directories: [core_include, config_include],
  dependencies: core_deps)
