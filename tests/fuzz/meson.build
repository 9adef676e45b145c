foreach name : [
  'capture', 'dissect', 'far_end', 'plan', 'rules', 'settings', 'signature', 'stamp', 'iperf3',
]
  executable('fuzz_' + name, 'fuzz_' + name + '.c',
    name == 'rules' ? '../../src/cli/packeth/rules.c' : [],
    get_option('fuzz') ? [] : 'replay_corpus.c',
    link_args: get_option('fuzz') ? '-fsanitize=fuzzer' : [],
    dependencies: core_dep)
endforeach
